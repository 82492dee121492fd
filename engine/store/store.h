/* The job's runs, and where they are kept: when to spill, what to spill, and the passes that bring them down
 * to what one merge can take. Everything but store_is_full is called between phases. */
#ifndef ENGINE_STORE_STORE_H
#define ENGINE_STORE_STORE_H

#include "engine/plan/plan.h"
#include "engine/store/sizing.h"
#include "merge/merge.h"
#include "partition/rekey.h"

typedef struct store {
    const plan *wanted;
    const sizing *sizes;
    uint64_t input_bytes; /* Or SOURCE_SIZE_UNKNOWN. */
    run_context context;
    run_writer **writers;
    merger *merging;
    rekeyer *rekeying; /* Null if spilled runs must keep their keys. */
    run_list runs;

    uint64_t batch_bytes; /* If not 0, a phase ends once it has read this much. */
    uint64_t phase_start_bytes;
    uint64_t spilled_records; /* Read before the last spill of everything. */
    size_t
        compaction_bytes; /* With pruning: merge in memory at this size. SIZE_MAX once that stops paying. */
    double next_free_check_seconds;
    atomic_bool is_host_short;
} store;

typedef struct store_options {
    const plan *wanted;
    const sizing *sizes;
    uint64_t input_bytes;
    const format *records;
    team *workers;
    page_source pages;
    scratch *temp;
    tally *counts;
    stop_latch *stop;
} store_options;

/* The store must be closed even if this fails, and may not move. */
status store_open(store *self, const store_options *options, error *err);
void store_close(store *self);

static inline run_place store_place(const store *self)
{
    return self->wanted->limits.spill == SPILL_NEVER ? PLACE_MEMORY_ONLY : PLACE_MEMORY;
}

static inline merge_range store_range(const store *self)
{
    return merge_range_whole(run_list_runs(&self->runs), run_list_count(&self->runs));
}

/* Whether workers should stop reading. Any worker may ask. */
bool store_is_full(store *self, size_t worker);
/* Makes room for the next phase. */
status store_relieve(store *self, error *err);
/* Writes the runs from `first` on to disk anew, as few as may be. */
status store_spill_from(store *self, size_t first, error *err);
/* Keeps the number of runs on disk, and their index, in bounds. */
status store_tidy(store *self, error *err);
/* Leaves runs that one merge can take, with `spare_bytes` of the pool free if that can be had. */
status store_prepare_merge(store *self, size_t spare_bytes, error *err);
/* Spills until that much of the pool is free, or nothing is left to spill. One merge can still take the runs.
 */
status store_make_room(store *self, size_t wanted_bytes, error *err);
/* Merges until there are at most `most_runs`. */
status store_reduce(store *self, size_t most_runs, error *err);

/* The temp space that the whole input should take at most, before compression; 0 if none, or if it is
 * unknown. */
uint64_t store_expected_scratch_bytes(const store *self);

#endif
