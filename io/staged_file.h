/* A file that takes its target's place only when it is whole. It has no name while it is written, so not even
 * KILL leaves a trace; where the file system cannot do that, or others must open it, it has a hidden one. */
#ifndef IO_STAGED_FILE_H
#define IO_STAGED_FILE_H

#include "io/path.h"

typedef struct staging {
    /* If not 0, the hidden name follows from this and the target, and a file left under it is removed. No two
     * running jobs may have the same token. */
    uint64_t token;
    bool makes_directories;
} staging;

/* Set `name`, `how`, and descriptors of -1; the rest starts as zero. */
typedef struct staged_file {
    const char *name; /* For messages. */
    staging how;
    int fd;
    int replaced_fd; /* Puts off the freeing of a large file, which takes long, until this one is discarded.
                      */
    bool has_hidden_name;
    bool replaces;
    buffer target; /* Absolute, with no symlink in it. */
    buffer hidden; /* In the same directory. */
    size_t made_directories;
    struct stat replaced;
} staged_file;

/* Refuses an existing regular file that may not be written, or that no rename can replace. */
status staged_file_check_target(const char *name, const char *target, error *err);

/* `target` is no symlink. `replaced` describes it, or is null if it does not exist. */
status staged_file_open(staged_file *self, const char *target, const struct stat *replaced, error *err);
/* Removes it, and the directories made for it, unless it is in place. Also after a failed open. Discard files
 * in the reverse of the order in which they were opened, so that those directories are empty. */
void staged_file_discard(staged_file *self);

/* Starts the file with the bytes of the one that it replaces, and gives their number. */
status staged_file_keep_contents(staged_file *self, uint64_t *bytes, error *err);
/* Takes on the replaced file's owner, permissions and attributes. Call it after the writes, which may clear
 * mode bits. */
status staged_file_inherit(staged_file *self, error *err);
/* Makes sure that `hidden` names it. */
status staged_file_name(staged_file *self, error *err);
/* Names and closes it. */
status staged_file_park(staged_file *self, error *err);
status staged_file_examine(const staged_file *self, struct stat *facts, error *err);

/* For commit_files. Another job that fails takes its empty directories with it, even if this one shares
 * them, so the first call makes them again. */
status staged_file_remake_directories(staged_file *self, error *err);
status staged_file_place(staged_file *self, error *err);

#endif
