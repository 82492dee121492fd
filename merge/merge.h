/* The one merge: spills, extra passes, departition and the exchange between ranks differ only in their sink.
 */
#ifndef MERGE_MERGE_H
#define MERGE_MERGE_H

#include "extract/prune.h"
#include "merge/schedule.h"
#include "run/writer.h"

typedef struct merger_options {
    const run_context *context;
    team *workers;
    run_writer *const *writers; /* One for each worker. */
    pruning prune;
    size_t slice_bytes, slice_rows; /* A slice aims at the first, and stays near or below the second. */
    size_t task_bytes;              /* Less is not worth another worker. */
    size_t sample_limit_bytes;
    stop_latch *stop;
} merger_options;

typedef struct merger merger;

/* What a worker holds for slices of that many rows, from as many runs in memory as one merge takes. */
size_t merger_worker_bytes(size_t slice_rows);
size_t merger_most_runs(size_t slice_rows);
/* What each worker needs on top of that, from the pool, for the runs that are on disk or hold large entries.
 */
size_t merger_extra_bytes(run *const *runs, size_t count);

status merger_create(const merger_options *options, merger **created, error *err);
void merger_destroy(merger *self);
const merger_options *merger_settings(const merger *self);

typedef struct merge_task {
    size_t index;
    run_position before, size; /* Of all runs, from their start, before any pruning. */
} merge_task;

typedef struct merge_slice {
    size_t task;
    row *rows;
    const uint64_t *counts; /* If notes hold counts: each row's total. */
    size_t count;
} merge_slice;

/* A worker calls `begin`, `take` for each slice that has rows, and `end`. Only `take` is required. */
typedef struct merge_sink {
    void *context;
    status (*begin)(void *context, size_t worker, const merge_task *task, error *err);
    status (*take)(void *context, size_t worker, const merge_slice *slice, error *err);
    status (*end)(void *context, size_t worker, size_t task, error *err);
} merge_sink;

typedef struct merge_pass {
    schedule tasks;
    size_t workers; /* As many as the pool can feed and the tasks keep busy. */
} merge_pass;

/* `most_task_bytes` is 0 if the sink does not care. */
status merger_prepare(merger *self, const merge_range *range, uint64_t most_task_bytes, merge_pass *pass,
                      error *err);
/* `consumes`: the range is not read again, so its temp space is given back on the way. */
status merger_run(merger *self, const merge_pass *pass, merge_sink sink, bool consumes, error *err);
/* How much of all runs lies before the range, and in it. */
status merger_measure(merger *self, const merge_range *range, run_position *before, run_position *size,
                      error *err);

/* Merges the range, which it consumes, into a new run: each worker's share on its own node or in its own
 * file. */
status merge_to_run(merger *self, const merge_range *range, run_place place, run **merged, error *err);

#endif
