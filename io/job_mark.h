/* The name of a private temp directory says whose it is, so that a later job can tell whether its owner is
 * dead. Locks would not do: cluster file systems may lack them, and each would cost a descriptor. */
#ifndef IO_JOB_MARK_H
#define IO_JOB_MARK_H

#include "base/buffer.h"

typedef struct job_mark {
    uint64_t realm; /* The boot and the namespaces in which `process` has a meaning; 0 if they are unknown. */
    uint64_t process;
    uint64_t start_ticks; /* Tells the process from a later one with the same id. */
    uint64_t token;       /* Tells the jobs of one process apart. */
} job_mark;

job_mark job_mark_create(void);
/* The choice of -T is part of the name, since two choices may lead to one directory. */
void job_mark_append_name(const job_mark *self, size_t choice, size_t worker, buffer *path);
/* Removes the empty directories in `parent` whose owners are known to be dead. */
void job_mark_sweep(const job_mark *self, const char *parent);

#endif
