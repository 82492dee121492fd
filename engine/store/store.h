/* The job's runs and where they are kept: the pool, the merges that spill and combine runs while reading goes
 * on, and those that then bring them down to what the last merge can take. */
#ifndef ENGINE_STORE_STORE_H
#define ENGINE_STORE_STORE_H

#include "engine/checkpoint/checkpoint.h"
#include "engine/plan/plan.h"
#include "engine/store/sizing.h"

typedef struct store_options {
    const plan *wanted;
    const sizing *sizes;
    uint64_t input_bytes; /* Or SOURCE_SIZE_UNKNOWN. */
    const format *records;
    team *workers;
    page_source pages;
    scratch *temp;
    checkpoint *saved; /* Or null. */
    tally *counts;
    stop_latch *stop;
} store_options;

typedef struct store store;

/* It must be destroyed even if this fails. */
status store_create(const store_options *options, store **created, error *err);
void store_destroy(store *self);

const run_context *store_context(const store *self);
merger *store_merger(const store *self);
run_queue *store_queue(store *self);
/* Each has one for every worker. */
run_writer *const *store_writers(const store *self);
workspace *store_desks(const store *self);
/* Where new runs go. */
run_medium store_medium(const store *self);

/* For a worker that begins to read. It must wind down later, or else stop the job. */
void store_enlist(store *self);
/* For a worker between two blocks: it takes its part in the merges that are due, and returns when it should
 * read on. */
status store_serve(store *self, size_t worker, error *err);
/* For a worker that has no more to read: it helps with the merges under way, and those that others may still
 * start. */
status store_wind_down(store *self, size_t worker, error *err);

/* The rest is for when no worker runs. */

merge_range store_range(const store *self);
/* Takes over runs that a checkpoint has, which follow all others. */
status store_adopt(store *self, run_list *saved, error *err);
/* Leaves runs that one merge can take, with `spare_bytes` of the pool free if that can be had. */
status store_prepare_merge(store *self, size_t spare_bytes, error *err);
/* Spills until that much of the pool is free, or nothing is left to spill. One merge can still take the runs.
 */
status store_make_room(store *self, size_t wanted_bytes, error *err);
/* Merges until there are at most `most_runs`. */
status store_reduce(store *self, size_t most_runs, error *err);
/* Gives back the workers' desks until they are needed again. */
void store_clear_desks(store *self);
/* Destroys the runs, so that the input can be read again. */
void store_forget(store *self);
/* Destroys the runs, and gives the memory back to the system. Each worker calls it, and they divide the work.
 */
void store_release(store *self, size_t worker);

/* The temp space that the whole input should take at most, before compression; 0 if none, or if it is
 * unknown. */
uint64_t store_expected_scratch_bytes(const store *self);

#endif
