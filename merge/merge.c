#include "merge/merge.h"

#include "merge/slicer.h"

#include <stdlib.h>

enum {
    ROWS_PER_RUN = 16,
    LEAST_MOST_RUNS = 64,
    LANE_BYTES = 256,
    /* Seeking costs about a fence's length in each run; a task reads this many, so that it hardly counts. */
    FENCES_PER_TASK = 12,
    TASKS_PER_WORKER = 48,
};
/* Temp space is given back at the end of each task. */
constexpr size_t MOST_TASK_BYTES = 256 * MIB;

typedef struct merge_worker {
    slicer slices;
    uint64_t *counts;
    workspace sorting, lanes;
} merge_worker;

struct merger {
    merger_options options;
    merge_worker workers[];
};

typedef struct running_pass {
    merger *owner;
    const merge_pass *pass;
    merge_sink sink;
    bool consumes;
    atomic_size_t next_task;
} running_pass;

size_t merger_most_runs(size_t slice_rows)
{
    return size_max(slice_rows / ROWS_PER_RUN, LEAST_MOST_RUNS);
}

static size_t sorting_bytes(size_t capacity)
{
    return capacity * sizeof(uint64_t) + sorter_bytes(capacity);
}

size_t merger_worker_bytes(size_t slice_rows)
{
    size_t runs = merger_most_runs(slice_rows);
    return sorting_bytes(slicer_capacity(slice_rows, runs)) + runs * LANE_BYTES;
}

size_t merger_extra_bytes(run *const *runs, size_t count)
{
    size_t bytes = 0, largest = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += cursor_buffer_bytes(runs[i]) + runs[i]->largest_segment_bytes;
        largest = size_max(largest, runs[i]->largest_entry_bytes);
    }
    /* The output may hold a copy of one large record. */
    return bytes + largest / 2;
}

status merger_create(const merger_options *options, merger **created, error *err)
{
    *created = calloc(1, sizeof **created + team_size(options->workers) * sizeof(merge_worker));
    if (!*created)
        return error_no_memory(err);
    (*created)->options = *options;
    return STATUS_OK;
}

void merger_destroy(merger *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < team_size(self->options.workers); i++) {
        pool_give_workspace(self->options.context->memory, &self->workers[i].sorting);
        pool_give_workspace(self->options.context->memory, &self->workers[i].lanes);
    }
    free(self);
}

const merger_options *merger_settings(const merger *self)
{
    return &self->options;
}

status merger_prepare(merger *self, const merge_range *range, uint64_t most_task_bytes, merge_pass *pass,
                      error *err)
{
    const merger_options *options = &self->options;
    const run_context *context = options->context;
    size_t extra_bytes = merger_extra_bytes(range->runs, range->run_count);
    size_t free_bytes = pool_limit_bytes(context->memory) -
                        size_min(pool_used_bytes(context->memory), pool_limit_bytes(context->memory));
    pass->workers =
        size_clamp(extra_bytes ? free_bytes / extra_bytes : SIZE_MAX, 1, team_size(options->workers));

    uint64_t weight = 0, seek_bytes = 0;
    for (size_t i = 0; i < range->run_count; i++) {
        weight += merge_weight(range->runs[i]->size);
        seek_bytes += merge_weight(range->runs[i]->size) / run_fence_count(range->runs[i]);
    }
    task_sizes sizes = {.workers = pass->workers,
                        .sample_limit_bytes = options->sample_limit_bytes,
                        .keeps_keys_whole = options->prune.unique != UNIQUE_NONE};
    sizes.least_bytes =
        size_max(options->task_bytes, size_min(FENCES_PER_TASK * seek_bytes, weight / (4 * pass->workers)));
    sizes.most_bytes = most_task_bytes ? most_task_bytes : size_max(MOST_TASK_BYTES, sizes.least_bytes);
    sizes.least_bytes =
        size_min(size_max(sizes.least_bytes, weight / (TASKS_PER_WORKER * pass->workers)), sizes.most_bytes);
    TRY(schedule_make(range, &sizes, &pass->tasks, err));
    pass->workers = size_min(pass->workers, schedule_task_count(&pass->tasks));
    return STATUS_OK;
}

static status fit_workspace(const merger *self, size_t worker, workspace *held, size_t bytes, error *err)
{
    pool *memory = self->options.context->memory;
    if (held->data && held->bytes >= bytes)
        return STATUS_OK;
    pool_give_workspace(memory, held);
    return pool_take_workspace(memory, team_node_of(self->options.workers, worker), bytes, held, err);
}

static status open_worker(merger *self, size_t index, const merge_range *range, error *err)
{
    const merger_options *options = &self->options;
    merge_worker *worker = &self->workers[index];
    size_t capacity = slicer_capacity(options->slice_rows,
                                      size_max(range->run_count, merger_most_runs(options->slice_rows)));
    TRY(fit_workspace(self, index, &worker->sorting, sorting_bytes(capacity), err));
    TRY(fit_workspace(self, index, &worker->lanes, slicer_lane_bytes(range->runs, range->run_count), err));
    worker->counts = (uint64_t *)(void *)worker->sorting.data;
    worker->slices = (slicer){
        .context = options->context,
        .keeps_keys_whole = options->prune.unique != UNIQUE_NONE,
        .decoder = {.worker = index},
        .slice_bytes = options->slice_bytes,
        .most_slice_rows = options->slice_rows,
        .kernel = sorter_at(worker->counts + capacity, capacity, options->context->path),
    };
    slicer_open(&worker->slices, range, worker->lanes.data);
    return STATUS_OK;
}

static void close_worker(merger *self, size_t index)
{
    merge_worker *worker = &self->workers[index];
    slicer_close(&worker->slices);
    /* Only the lanes of runs in memory are in the plan. */
    if (worker->lanes.bytes > merger_most_runs(self->options.slice_rows) * LANE_BYTES)
        pool_give_workspace(self->options.context->memory, &worker->lanes);
}

static status run_task(running_pass *self, size_t index, size_t task_index, error *err)
{
    const merger_options *options = &self->owner->options;
    merge_worker *worker = &self->owner->workers[index];
    const merge_sink *sink = &self->sink;
    const merge_cut *cuts = schedule_cut(&self->pass->tasks, task_index);
    merge_task task = {.index = task_index};
    TRY(slicer_seek(&worker->slices, &cuts[0], &cuts[1], &task.before, &task.size, err));
    if (sink->begin)
        TRY(sink->begin(sink->context, index, &task, err));

    for (;;) {
        row *rows = nullptr;
        size_t count = 0;
        TRY(stop_is_set(options->stop) ? error_stopped(err)
                                       : slicer_next(&worker->slices, &rows, &count, err));
        if (!count)
            break;
        merge_slice slice = {task_index, rows, options->prune.groups.note.counts ? worker->counts : nullptr,
                             prune_rows(&options->prune, rows, count, worker->counts)};
        if (slice.count)
            TRY(sink->take(sink->context, index, &slice, err));
        options->context->counts->rows_merged += count;
        tally_report(options->context->counts, index);
    }
    if (sink->end)
        TRY(sink->end(sink->context, index, task_index, err));
    if (self->consumes)
        slicer_release(&worker->slices);
    return STATUS_OK;
}

static status run_tasks(void *context, size_t index, error *err)
{
    running_pass *self = context;
    const schedule *tasks = &self->pass->tasks;
    status result = STATUS_OK;
    bool opened = false;
    while (result == STATUS_OK) {
        size_t task = self->next_task++;
        if (task >= schedule_task_count(tasks))
            break;
        if (!opened)
            result = open_worker(self->owner, index, &tasks->range, err);
        opened = true;
        if (result == STATUS_OK)
            result = run_task(self, index, task, err);
    }
    close_worker(self->owner, index);
    if (result != STATUS_OK)
        stop_set(self->owner->options.stop);
    return result;
}

status merger_run(merger *self, const merge_pass *pass, merge_sink sink, bool consumes, error *err)
{
    const merge_range *range = &pass->tasks.range;
    pool *memory = self->options.context->memory;
    size_t extra_bytes = pass->workers * merger_extra_bytes(range->runs, range->run_count);
    running_pass running = {self, pass, sink, consumes, 0};
    pool_charge(memory, extra_bytes);
    status result = team_run(self->options.workers, pass->workers, run_tasks, &running, err);
    pool_refund(memory, extra_bytes);
    return result;
}

status merger_measure(merger *self, const merge_range *range, run_position *before, run_position *size,
                      error *err)
{
    status result = open_worker(self, 0, range, err);
    if (result == STATUS_OK)
        result = slicer_seek(&self->workers[0].slices, &range->first, &range->end, before, size, err);
    close_worker(self, 0);
    return result;
}
