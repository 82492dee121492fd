/* Threads that run one function together. No shortage of threads or memory ends the process. */
#ifndef NUMA_CREW_H
#define NUMA_CREW_H

#include <semaphore.h>
#include <stdatomic.h>
#include <stddef.h>

typedef void crew_task(void *context, size_t thread, size_t threads);

typedef struct crew {
    struct squad *squads; /* In the order of their threads' numbers. */
    size_t started;       /* The threads besides the caller's. */
    bool is_full;         /* One could not start, so no more are tried. */
    atomic_bool is_busy;
    sem_t finished;
    /* The present run. */
    crew_task *task;
    void *context;
    size_t threads;
} crew;

/* Starts no thread. The crew must not move afterwards. */
void crew_init(crew *self);
/* Ends the threads. */
void crew_free(crew *self);

/* Calls `task` once on each of 1 to `wanted` threads, and returns when all are done. Number 0 is the caller.
 */
void crew_run(crew *self, size_t wanted, crew_task *task, void *context);

#endif
