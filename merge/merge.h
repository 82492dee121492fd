/* The one merge: spills, extra passes and departition differ only in their sink. */
#ifndef MERGE_MERGE_H
#define MERGE_MERGE_H

#include "extract/prune.h"
#include "merge/schedule.h"
#include "run/writer.h"

typedef struct merge_sizes {
    size_t slice_bytes, slice_rows; /* A slice aims at the first, and stays near or below the second. */
    size_t most_runs;               /* That one merge takes. */
    size_t least_task_bytes;        /* Less is not worth another worker. */
    size_t most_task_bytes;         /* Temp space is given back at the end of each task. */
    size_t tasks_per_worker;        /* At most, unless tasks would be too large. */
    size_t fences_per_task;         /* A task reads this many in each run, so that seeking hardly counts. */
    size_t sample_limit_bytes;
    bool expands_rows;  /* Runs may hold packed items or clipped entries. */
    size_t write_bytes; /* What a worker gathers for one write of the output. */
    size_t room_bytes;  /* That a task offers its sink. Whole pages. */
    /* A worker that must wait for its place in the output holds this much, and more for each run. */
    size_t least_hold_bytes, hold_bytes_per_memory_run, hold_bytes_per_disk_run;
} merge_sizes;

typedef struct merger_options {
    const run_context *context;
    team *workers;
    run_writer *const *writers; /* One for each worker. */
    workspace *desks;           /* The same. Others may use a worker's desk between its tasks. */
    size_t desk_bytes;          /* At least merger_desk_bytes. */
    pruning prune;
    merge_sizes sizes;
    stop_latch *stop;
} merger_options;

typedef struct merger merger;

/* What a worker needs to merge the most runs, if they are in memory. */
size_t merger_desk_bytes(const merge_sizes *sizes);
/* What each worker needs on top of that, from the pool, for the runs that are on disk or hold large entries.
 */
size_t merger_extra_bytes(run *const *runs, size_t count);

status merger_create(const merger_options *options, merger **created, error *err);
void merger_destroy(merger *self);
const merger_options *merger_settings(const merger *self);

/* The sizes of a merge's runs: all that the division into tasks depends on. */
typedef struct merge_load {
    uint64_t weight;
    uint64_t seek_bytes; /* The distance between fences, summed over the runs. */
    size_t extra_bytes;
    uint64_t disk_seek_bytes; /* The part of `seek_bytes` that a seek has to read from disk. */
} merge_load;

typedef struct merge_demands {
    uint64_t most_task_bytes; /* 0 if the sink does not care. */
    size_t most_workers;      /* The same. */
    schedule_parts parts;
} merge_demands;

/* How many of `workers` the pool's `free_bytes` can feed, and the size of their tasks. */
task_sizes merge_divide(const merge_sizes *sizes, merge_load load, size_t workers, size_t free_bytes,
                        uint64_t most_task_bytes);

typedef struct merge_pass {
    schedule tasks;
    size_t workers;     /* As many as the pool can feed and the tasks keep busy. */
    size_t extra_bytes; /* For all of them. */
} merge_pass;

status merger_prepare(const merger *self, const merge_range *range, merge_demands demands, merge_pass *pass,
                      error *err);
void merge_pass_free(merge_pass *self);
#define SCOPED_PASS [[gnu::cleanup(merge_pass_free)]] merge_pass

typedef struct merge_task {
    size_t index, part;
    run_position before, size; /* Of all runs, from their start, before any pruning. */
    /* For the sink, at the front of the desk. A direct write from a huge page is one piece to the disk, and
     * several times as quick as one from small pages. */
    workspace room;
} merge_task;

typedef struct merge_slice {
    const merge_task *task;
    row *rows;
    const uint64_t *counts; /* If notes hold counts: each row's total. */
    size_t count;
    /* For a sink that takes bins: the rows' bin; and if they are all of it and not sorted, their kernel. */
    size_t bin;
    const sorter *unsorted;
    bool records_adjoin; /* Each lies right behind the one before. */
    span clipped_text;   /* What all rows lack at their start, if the sink allows that. */
} merge_slice;

/* A worker calls `begin`, `take` for each slice that has rows, and `end`. Only `take` is required. */
typedef struct merge_sink {
    void *context;
    status (*begin)(void *context, size_t worker, const merge_task *task, error *err);
    /* Asked before that many rows are sorted: whether the sink has done with them unseen. */
    bool (*skips)(void *context, const merge_task *task, size_t rows);
    status (*take)(void *context, size_t worker, const merge_slice *slice, error *err);
    status (*end)(void *context, size_t worker, const merge_task *task, error *err);
    bool ignores_keys;
    bool takes_bins;    /* Each slice lies in one. The runs must have bins, and need no pruning. */
    bool consumes;      /* The runs are not read again, so their temp space is given back on the way. */
    bool takes_clipped; /* Rows may lack the text that their bin clips. */
} merge_sink;

/* Runs all tasks, on the team. */
status merger_run(merger *self, const merge_pass *pass, merge_sink sink, error *err);
/* Runs one, for a worker that is running already. The caller has charged the pass's extra bytes. */
status merger_run_task(merger *self, const merge_pass *pass, merge_sink sink, size_t worker, size_t task,
                       error *err);
/* Finds how much of all runs lies before each of the pass's parts, and last, in all of them. */
status merger_locate_parts(merger *self, const merge_pass *pass, run_position *starts, error *err);

#endif
