/* The regular files that a job reads and writes, known by what they are and not by what they are called. */
#ifndef ENGINE_PLAN_FILE_USES_H
#define ENGINE_PLAN_FILE_USES_H

#include "base/hash.h"
#include "engine/plan/plan.h"

typedef enum file_role : uint8_t {
    ROLE_INPUT,
    ROLE_INPUT_LIST,
    ROLE_KEY_LIST,
    ROLE_JOB_FILE,
    ROLE_DATABASE_LOG,
    ROLE_OUTPUT,
    ROLE_REJECTS,
    ROLE_REJECT_LOG,
    ROLE_STATS,
    ROLE_CHECKPOINT,
} file_role;

bool file_role_is_written(file_role role);
/* As a message says it: "an input", "the --stats file". */
const char *file_role_words(file_role role);

typedef enum file_state : uint8_t {
    FILE_EXEMPT, /* A device, a pipe, a directory or a closed descriptor. */
    FILE_MISSING,
    FILE_NAMED,
    FILE_INHERITED, /* Reached by a descriptor, and so written in place. */
} file_state;

typedef struct file_use {
    fingerprint
        identity;     /* Its device and inode, or if it is missing, its directory's identity and its name. */
    const char *name; /* As given; of a part, its pattern. */
    union {
        uint32_t input, output; /* Its number. */
    };
    uint32_t part;
    file_role role;
    file_state state;
    bool is_empty;
} file_use;

/* Sets the identity, state and is_empty of the file at `path`. */
status file_use_identify(file_use *use, const char *path, error *err);

/* Visits each file that the options name, the inputs first. `use` is not yet identified. */
typedef status file_visitor(void *context, const char *path, file_use use, error *err);
status file_uses_visit(const plan *wanted, const plan_context *context, file_visitor *visit, void *visitor,
                       error *err);

/* Lists them, with the files that the database and the checkpoint keep, as an array of file_use in the order
 * of their identities, with a file's writers first. Refuses an output that cannot be replaced. */
status file_uses_list(const plan *wanted, const plan_context *context, buffer *uses, error *err);
/* A use of the file in that list, or null. It is one that writes the file, if any does. */
const file_use *file_uses_find(const buffer *uses, fingerprint identity);

#endif
