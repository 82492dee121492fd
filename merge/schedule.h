/* Cuts a merge into tasks: key ranges that workers take in order and merge on their own. */
#ifndef MERGE_SCHEDULE_H
#define MERGE_SCHEDULE_H

#include "merge/cut.h"

typedef struct task_sizes {
    uint64_t least_bytes,
        most_bytes; /* Tasks shrink from the most to the least, so that workers end together. */
    size_t workers;
    size_t sample_limit_bytes;
    bool keeps_keys_whole;
    bool staggers; /* The first tasks grow one by one, so that workers do not all write at the same time. */
    const bins *binning; /* If set, tasks start at its edges where they can. */
} task_sizes;

/* The size of the task that starts when `left_bytes` are still to be given out. */
uint64_t task_sizes_next(const task_sizes *self, uint64_t left_bytes);

/* Cuts that no task may cross: where each part but the first starts, in order. All zero is one part. */
typedef struct schedule_parts {
    const merge_cut *starts;
    size_t count;
} schedule_parts;

/* The cuts borrow their keys from the range's runs and from the parts. Every part has at least one task. */
typedef struct schedule {
    merge_range range;
    buffer cuts;        /* One more than there are tasks. */
    buffer first_tasks; /* A size_t for each part, and last the number of tasks. */
} schedule;

/* It must be freed even if this fails. */
status schedule_make(const merge_range *range, const task_sizes *sizes, schedule_parts parts, schedule *made,
                     error *err);
void schedule_free(schedule *self);
size_t schedule_part_of(const schedule *self, size_t task);

static inline size_t schedule_task_count(const schedule *self)
{
    return BUFFER_COUNT(&self->cuts, merge_cut) - 1;
}

static inline const merge_cut *schedule_cut(const schedule *self, size_t index)
{
    return &BUFFER_ITEMS(&self->cuts, const merge_cut)[index];
}

static inline size_t schedule_part_count(const schedule *self)
{
    return BUFFER_COUNT(&self->first_tasks, size_t) - 1;
}

static inline size_t schedule_first_task(const schedule *self, size_t part)
{
    return BUFFER_ITEMS(&self->first_tasks, const size_t)[part];
}

typedef struct sampling {
    uint64_t gap_bytes; /* Of weight, between samples of a run. */
    size_t first_run;   /* What the cuts call the range's first run. */
    bool keeps_keys_whole;
    size_t most_key_bytes; /* Longer keys are shortened. Runs on disk need FENCE_KEY_BYTES. */
} sampling;

/* Appends cuts at fences of the range. */
void schedule_sample(const merge_range *range, sampling how, buffer *samples);
/* Sorts cuts that are in run order. */
status schedule_sort_cuts(merge_cut *cuts, size_t count, vector_path path, error *err);

#endif
