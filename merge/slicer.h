/* One worker's part in a merge: it walks a task's key range a cache-sized slice at a time. Private to this
 * folder.
 *
 * A slice takes from every run the rows up to one bound, and the sort kernel orders them. For hundreds of
 * runs that is quicker than a tree of losers, and it reads each run in sequence. */
#ifndef MERGE_SLICER_H
#define MERGE_SLICER_H

#include "merge/cut.h"
#include "run/sort.h"

/* One run, as far as it lies in the task. */
typedef struct strand {
    cursor reading;
    uint64_t rows_left;
    size_t first_fence, own_fence, end_fence;
    size_t task_own_fence, task_end_fence;
    size_t first, count; /* Its rows in the slice being gathered. */
    size_t count_in_now; /* Those of them in the cursor's first view. */
    size_t shared_bytes; /* On the ladder: of its next key with that of the rung above. */
} strand;

typedef struct slicer_options {
    const run_context *context;
    size_t worker;
    bool keeps_keys_whole;
    size_t slice_bytes, most_slice_rows;
    sorter kernel;
} slicer_options;

typedef struct slicer {
    slicer_options options;
    segment_decoder decoder;

    strand *strands; /* One for each run. */
    strand **active; /* Those with rows left, in run order. */
    size_t strand_count, active_count;
    uint64_t rows_left;
    size_t target_rows;
    strand *pilot; /* Its row `pilot_rows` is the next bound. */
    size_t pilot_rows;
    size_t contributors;         /* The runs that have rows in the last slice. */
    bool is_lean, has_long_rows; /* See ladder.h. */
    size_t rungs;
} slicer;

/* The memory that slicer_open needs, before the cursors' buffers. */
size_t slicer_strand_bytes(size_t run_count);
/* Those buffers, for the runs that are on disk and for the others. */
typedef struct cursor_room {
    size_t disk_bytes, memory_bytes;
} cursor_room;

cursor_room slicer_cursor_room(const merge_range *range);
/* The rows that its kernel must take. */
size_t slicer_capacity(size_t most_slice_rows, size_t run_count);

void slicer_open(slicer *self, const slicer_options *options, const merge_range *range,
                 uint8_t *strand_memory);
void slicer_close(slicer *self);

/* Tells how much of all runs lies before a cut. */
status slicer_locate(slicer *self, const merge_cut *cut, run_position *before, error *err);
/* Moves to a task, and tells how much of all runs lies before it and in it. */
status slicer_seek(slicer *self, const merge_cut *first, const merge_cut *end, run_position *before,
                   run_position *size, error *err);
/* Leaves the task with no more rows. */
static inline void slicer_stop(slicer *self)
{
    self->rows_left = 0;
}

/* Takes the task's next rows; `count` is 0 at its end. */
status slicer_gather(slicer *self, size_t *count, error *err);
/* Those rows in order, valid until the next are gathered. */
row *slicer_sort(slicer *self, size_t count);
/* Makes the range of the last seek the task, within which others may follow. */
void slicer_note_task(slicer *self);
/* Gives back the temp space that only this task reads. */
void slicer_release(const slicer *self);

#endif
