/* One worker's part in a merge: it walks a task's key range a cache-sized slice at a time. Private to this
 * folder.
 *
 * A slice takes from every run the rows up to one bound, and the sort kernel orders them. For hundreds of
 * runs that is quicker than a tree of losers, and it reads each run in sequence. */
#ifndef MERGE_SLICER_H
#define MERGE_SLICER_H

#include "merge/schedule.h"
#include "run/sort.h"

typedef struct lane lane;

typedef struct slicer {
    const run_context *context;
    bool keeps_keys_whole;
    size_t slice_bytes, most_slice_rows;

    sorter kernel;
    segment_decoder decoder;
    lane *lanes;
    lane **active; /* Those with rows left, in run order. */
    size_t lane_count, active_count;
    uint64_t rows_left;
    size_t target_rows;
    lane *pilot; /* Its row `pilot_rows` is the next bound. */
    size_t pilot_rows;
} slicer;

/* The memory that slicer_open needs for these runs, and for slices of `most_slice_rows`. */
size_t slicer_lane_bytes(run *const *runs, size_t count);
size_t slicer_capacity(size_t most_slice_rows, size_t run_count);

/* The caller sets the first four members and the kernel. */
void slicer_open(slicer *self, const merge_range *range, uint8_t *lane_memory);
void slicer_close(slicer *self);

/* Moves to a task, and tells how much of all runs lies before it and in it. */
status slicer_seek(slicer *self, const merge_cut *first, const merge_cut *end, run_position *before,
                   run_position *size, error *err);
/* The task's next rows, in order, valid until the next call; `count` is 0 at its end. */
status slicer_next(slicer *self, row **rows, size_t *count, error *err);
/* Gives back the temp space that only this task reads. */
void slicer_release(const slicer *self);

#endif
