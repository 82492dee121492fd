/* A job's runs in input order, while workers still add some and merge others.
 *
 * Input is read on several tracks at once. Each is an unbroken stretch of it, and they are numbered in input
 * order. Runs may be merged only if no unread input lies between them, since the earlier run wins a tie.
 * While workers run, every call needs the queue's lock. */
#ifndef RUN_QUEUE_H
#define RUN_QUEUE_H

#include "run/run.h"

#include <pthread.h>

typedef struct run_standing {
    size_t first_track, last_track;
    unsigned level; /* How many merges its rows have been through. */
    bool is_busy;   /* It is being merged. */
    bool is_saved;  /* A checkpoint has its rows. */
    void *mark;     /* How far the input had been read at its end, if that was noted. On the heap. */
} run_standing;

typedef struct run_queue {
    pthread_mutex_t lock;
    run_list runs;
    buffer standings;
    buffer open_tracks; /* Those that have given runs, or have been passed by others that did, and may give
                           more. */
    size_t known_tracks;
    uint64_t added_bytes, added_record_bytes; /* Of all runs as they first came. */
    size_t largest_entry_bytes;               /* The same. */
} run_queue;

#define EMPTY_RUN_QUEUE ((run_queue){.lock = PTHREAD_MUTEX_INITIALIZER})

static inline size_t run_queue_count(const run_queue *self)
{
    return run_list_count(&self->runs);
}

static inline run *const *run_queue_runs(const run_queue *self)
{
    return run_list_runs(&self->runs);
}

static inline const run_standing *run_queue_standing(const run_queue *self, size_t index)
{
    return &BUFFER_ITEMS(&self->standings, const run_standing)[index];
}

/* Moves the runs behind the track's earlier ones. On failure they stay where they are. */
status run_queue_add(run_queue *self, size_t track, run_list *added, bool ends_track, error *err);
/* The last run takes the mark over. */
void run_queue_mark_last(run_queue *self, void *mark);
/* Notes that a checkpoint has the first `count` runs, and hands over the mark of the last of them. */
void *run_queue_save(run_queue *self, size_t count);
/* Once no more input will come between the runs, and no more will be saved: any neighbours may be merged. */
void run_queue_forget_bounds(run_queue *self);
/* Whether the run at `index` may be merged with the one before it. */
bool run_queue_adjoins(const run_queue *self, size_t index);

void run_queue_make_busy(run_queue *self, size_t first, size_t count);
size_t run_queue_find(const run_queue *self, const run *held);
/* Puts `merged` in the place of those runs, which are then the caller's. With null, they just leave. */
void run_queue_replace(run_queue *self, size_t first, size_t count, run *merged);
/* Destroys the runs. The tracks stay as they are. */
void run_queue_clear(run_queue *self);
void run_queue_free(run_queue *self);
/* Lets several threads share the work of that, which alone may follow. */
void run_queue_destroy_run(run_queue *self, size_t index);

#endif
