/* A file that takes its target's place only when it is whole. It has no name while it is written, so not even
 * KILL leaves a trace; where the file system cannot do that, or others must open it, it has a hidden one. */
#ifndef IO_STAGED_FILE_H
#define IO_STAGED_FILE_H

#include "base/buffer.h"

#include <sys/stat.h>

/* Set `name` and an `fd` of -1; the rest starts as zero. */
typedef struct staged_file {
    const char *name; /* For messages. */
    int fd;
    char *directory; /* Absolute, as the paths below are. */
    buffer target;
    buffer hidden;
    bool has_hidden_name;
    bool replaces;
    struct stat replaced;
} staged_file;

/* `target` is no symlink. `replaced` describes it, or is null if it does not exist. */
status staged_file_open(staged_file *self, const char *target, const struct stat *replaced, error *err);
/* Removes it unless it was committed. Also after a failed open. */
void staged_file_discard(staged_file *self);

/* Takes on the replaced file's owner and permissions. Call it after the writes, which may clear mode bits. */
status staged_file_inherit(staged_file *self, error *err);
/* Makes sure that `hidden` names it. */
status staged_file_name(staged_file *self, error *err);
/* Names and closes it. */
status staged_file_park(staged_file *self, error *err);
status staged_file_commit(staged_file *self, bool sync, error *err);

#endif
