/* What sources, outputs and temp files all do with descriptors. */
#ifndef IO_DESCRIPTOR_H
#define IO_DESCRIPTOR_H

#include "base/bytes.h"
#include "base/error.h"

#include <signal.h>

void descriptor_grow_pipe(int fd);
/* Closes `*fd` if it is open, and sets it to -1. A network file system may report a failed write only now. */
status descriptor_close_written(int *fd, const char *name, error *err);

/* The path that names an open file, also one that has no other name. */
typedef struct descriptor_path {
    char text[32];
} descriptor_path;

descriptor_path descriptor_path_of(int fd);

/* Whether O_TMPFILE failed with this errno only because the file system or the kernel lacks it. */
bool nameless_is_unsupported(int code);
/* A number for file names that other jobs do not share and other users cannot foresee. */
uint64_t unique_name_token(void);

/* A write to a closed pipe, or past the limit on file size, also raises a signal that would kill the program
 * that we are a library of. Between these calls the thread only gets the error. The second returns `result`.
 */
sigset_t write_signals_hold(void);
status write_signals_release(const sigset_t *held, status result);

#endif
