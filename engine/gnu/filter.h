/* The program of --compress-program, as a child between a temp file and a pipe. */
#ifndef ENGINE_GNU_FILTER_H
#define ENGINE_GNU_FILTER_H

#include "base/error.h"

#include <sys/types.h>

/* All zero is closed. */
typedef struct filter {
    const char *program;
    bool is_open, unpacks;
    int fd;      /* Takes or gives the plain text. */
    pid_t child; /* 0 if `fd` is the file itself. */
} filter;

/* Takes over `file`. With no program the text goes to or from the file as it is, and so it does after a
 * failure, for which the errno is returned. */
int filter_open(filter *self, const char *program, bool unpacks, int file);
/* Waits for the child, which must have succeeded. */
status filter_finish(filter *self, error *err);
/* Ends a child that has not been waited for. */
void filter_close(filter *self);

#endif
