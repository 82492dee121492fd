/* Cuts a merge into tasks: key ranges that workers take in order and merge on their own. */
#ifndef MERGE_SCHEDULE_H
#define MERGE_SCHEDULE_H

#include "run/cursor.h"

typedef enum cut_kind { CUT_START, CUT_KEY, CUT_END } cut_kind;

/* A place in the merged order. Among equal keys it stands before row `row` of run `run`, so even one hot key
 * can be divided. The key has SLACK_BYTES behind it. */
typedef struct merge_cut {
    cut_kind kind;
    span key;
    size_t run;
    uint64_t row;
} merge_cut;

typedef struct merge_range {
    run *const *runs;
    size_t run_count;
    merge_cut first, end;
} merge_range;

static inline merge_range merge_range_whole(run *const *runs, size_t count)
{
    return (merge_range){runs, count, {.kind = CUT_START}, {.kind = CUT_END}};
}

static inline run_cut merge_cut_in_run(const merge_cut *self, size_t run_index)
{
    return (run_cut){self->key, run_index < self->run ? UINT64_MAX : run_index == self->run ? self->row : 0};
}

/* The part of one run between two cuts. No other piece's reader touches what lies strictly between its
 * fences. */
typedef struct run_piece {
    run_position first, end;
    size_t first_fence, end_fence;
} run_piece;

/* Leaves the cursor at the piece's first row. */
status merge_seek_piece(cursor *reading, size_t run_index, const merge_cut *first, const merge_cut *end,
                        run_piece *piece, error *err);

typedef struct task_sizes {
    uint64_t least_bytes,
        most_bytes; /* Tasks shrink from the one to the other, so that workers end together. */
    size_t workers;
    size_t sample_limit_bytes;
    bool keeps_keys_whole;
} task_sizes;

/* The cuts borrow their keys from the range's runs. */
typedef struct schedule {
    merge_range range;
    buffer cuts; /* One more than there are tasks. */
} schedule;

status schedule_make(const merge_range *range, const task_sizes *sizes, schedule *made, error *err);
void schedule_free(schedule *self);

static inline size_t schedule_task_count(const schedule *self)
{
    return BUFFER_COUNT(&self->cuts, merge_cut) - 1;
}

static inline const merge_cut *schedule_cut(const schedule *self, size_t index)
{
    return &BUFFER_ITEMS(&self->cuts, const merge_cut)[index];
}

/* The work in merging rows, in bytes: their records, and something for each. */
static inline uint64_t merge_weight(run_position rows)
{
    return rows.record_bytes + 16 * rows.rows;
}

typedef struct sampling {
    uint64_t gap_bytes; /* Of weight, between samples of a run. */
    size_t first_run;   /* What the cuts call the range's first run. */
    bool keeps_keys_whole;
    bool shortens_keys; /* To FENCE_KEY_BYTES, which runs on disk need. */
} sampling;

/* Appends cuts at fences of the range. */
void schedule_sample(const merge_range *range, sampling how, buffer *samples);
/* Sorts cuts that are in run order. */
status schedule_sort_cuts(merge_cut *cuts, size_t count, vector_path path, error *err);

#endif
