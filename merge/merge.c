#include "merge/merge.h"

#include "merge/walker.h"

#include <stdlib.h>

/* Tasks are no larger than lets each worker have this many, unless seeking would then read as much as
 * merging. */
constexpr size_t LEAST_TASKS_PER_WORKER = 4;
constexpr size_t LEAST_FENCES_PER_TASK = 2;
/* A worker's share of fewer fences of each run on disk is one task, rounded up so that no crumb is left over.
 */
constexpr size_t LEAST_DIVIDED_FENCES = 8;

typedef struct merge_worker {
    walker way;
    uint64_t *counts;
    workspace extra; /* Holds the strands if the desk cannot. */
} merge_worker;

struct merger {
    merger_options options;
    merge_worker workers[];
};

/* A desk holds the sink's room, the counts and the kernel, what is unpacked, and then the strands. */
static size_t kernel_end(const merge_sizes *sizes, size_t capacity)
{
    return sizes->room_bytes +
           size_round_up(capacity * sizeof(uint64_t) + sorter_bytes(capacity), alignof(max_align_t));
}

static size_t sorting_bytes(const merge_sizes *sizes, size_t capacity)
{
    size_t unpacked_bytes = sizes->expands_rows ? capacity * UNPACKED_BYTES + SLACK_BYTES : 0;
    return kernel_end(sizes, capacity) + size_round_up(unpacked_bytes, alignof(max_align_t));
}

size_t merger_desk_bytes(const merge_sizes *sizes)
{
    return sorting_bytes(sizes, slicer_capacity(sizes->slice_rows, sizes->most_runs)) +
           slicer_strand_bytes(sizes->most_runs);
}

size_t merger_extra_bytes(run *const *runs, size_t count)
{
    cursor_room room = slicer_cursor_room(&(merge_range){runs, count});
    size_t disk_bytes = room.disk_bytes, piece_bytes = room.memory_bytes, largest = 0, kernel_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        if (runs[i]->most_piece_rows)
            kernel_bytes = size_max(kernel_bytes, segment_decoder_piece_bytes(runs[i]));
        largest = size_max(largest, runs[i]->largest_entry_bytes);
    }
    if (piece_bytes && !disk_bytes && piece_bytes <= runs[0]->context->spare_desk_bytes)
        piece_bytes = 0;
    /* The output may hold a copy of one large record. */
    return disk_bytes + piece_bytes + kernel_bytes + largest / 2;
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
    free(self);
}

const merger_options *merger_settings(const merger *self)
{
    return &self->options;
}

task_sizes merge_divide(const merge_sizes *sizes, merge_load load, size_t workers, size_t free_bytes,
                        uint64_t most_task_bytes)
{
    workers = size_clamp(load.extra_bytes ? free_bytes / load.extra_bytes : SIZE_MAX, 1, workers);
    /* Workers that seek for tasks too small would be slower together than if they took turns at large ones.
     */
    if (most_task_bytes * (workers - 1) <= load.disk_seek_bytes / 2)
        most_task_bytes = 0;
    uint64_t worth_seeking_bytes =
        size_max(sizes->least_task_bytes, size_min(sizes->fences_per_task * load.seek_bytes,
                                                   load.weight / (LEAST_TASKS_PER_WORKER * workers)));
    worth_seeking_bytes = size_max(worth_seeking_bytes, LEAST_FENCES_PER_TASK * load.disk_seek_bytes);
    uint64_t share_bytes = load.weight / workers;
    if (share_bytes < LEAST_DIVIDED_FENCES * load.disk_seek_bytes)
        worth_seeking_bytes = size_max(worth_seeking_bytes, share_bytes + load.disk_seek_bytes / 4);
    uint64_t most_bytes =
        most_task_bytes ? most_task_bytes : size_max(sizes->most_task_bytes, worth_seeking_bytes);
    uint64_t least_bytes = size_max(worth_seeking_bytes, load.weight / (sizes->tasks_per_worker * workers));
    return (task_sizes){.least_bytes = size_min(least_bytes, most_bytes),
                        .most_bytes = most_bytes,
                        .workers = workers,
                        .staggers = most_task_bytes != 0,
                        .sample_limit_bytes = sizes->sample_limit_bytes};
}

status merger_prepare(const merger *self, const merge_range *range, merge_demands demands, merge_pass *pass,
                      error *err)
{
    const merger_options *options = &self->options;
    merge_load load = {.extra_bytes = merger_extra_bytes(range->runs, range->run_count)};
    for (size_t i = 0; i < range->run_count; i++) {
        load.weight += merge_weight(range->runs[i]->size);
        const run *source = range->runs[i];
        uint64_t fence_bytes = merge_weight(source->size) / run_fence_count(source);
        load.seek_bytes += fence_bytes;
        load.disk_seek_bytes +=
            source->disk_bytes && !source->is_binned && run_fence_count(source) < source->size.rows
                ? fence_bytes
                : 0;
    }
    size_t workers =
        size_min(team_size(options->workers), demands.most_workers ? demands.most_workers : SIZE_MAX);
    task_sizes sizes = merge_divide(&options->sizes, load, workers, pool_free_bytes(options->context->memory),
                                    demands.most_task_bytes);
    sizes.keeps_keys_whole = options->prune.unique != UNIQUE_NONE;
    sizes.binning = walker_bins(range);
    TRY(schedule_make(range, &sizes, demands.parts, &pass->tasks, err));
    pass->workers = size_min(sizes.workers, schedule_task_count(&pass->tasks));
    pass->extra_bytes = pass->workers * load.extra_bytes;
    return STATUS_OK;
}

void merge_pass_free(merge_pass *self)
{
    schedule_free(&self->tasks);
}

static status open_worker(merger *self, size_t index, const merge_range *range, error *err)
{
    const merger_options *options = &self->options;
    pool *memory = options->context->memory;
    merge_worker *worker = &self->workers[index];
    workspace *desk = &options->desks[index];
    size_t node = team_node_of(options->workers, index);
    size_t capacity =
        slicer_capacity(options->sizes.slice_rows, size_max(range->run_count, options->sizes.most_runs));
    cursor_room room = slicer_cursor_room(range);
    size_t strand_bytes = slicer_strand_bytes(range->run_count) + room.disk_bytes + room.memory_bytes;
    TRY(pool_fit_workspace(
        memory, node, size_max(options->desk_bytes, sorting_bytes(&options->sizes, capacity)), desk, err));
    if (sorting_bytes(&options->sizes, capacity) + strand_bytes > desk->bytes)
        TRY(pool_fit_workspace(memory, node, strand_bytes, &worker->extra, err));

    worker->counts = (uint64_t *)(void *)(desk->data + options->sizes.room_bytes);
    slicer_options slicing = {
        .context = options->context,
        .worker = index,
        .keeps_keys_whole = options->prune.unique != UNIQUE_NONE,
        .slice_bytes = options->sizes.slice_bytes,
        .most_slice_rows = options->sizes.slice_rows,
        .kernel = sorter_at(worker->counts + capacity, capacity, options->context->path),
    };
    slicer_open(&worker->way.slices, &slicing, range,
                worker->extra.data ? worker->extra.data
                                   : desk->data + sorting_bytes(&options->sizes, capacity));
    walker_open(&worker->way, range, desk->data + kernel_end(&options->sizes, capacity));
    return STATUS_OK;
}

static status close_worker(merger *self, size_t index, status result)
{
    slicer_close(&self->workers[index].way.slices);
    pool_give_workspace(self->options.context->memory, &self->workers[index].extra);
    if (result != STATUS_OK)
        stop_set(self->options.stop);
    return result;
}

static status take_slices(merger *self, const merge_sink *sink, size_t index, const merge_task *task,
                          error *err)
{
    const merger_options *options = &self->options;
    merge_worker *worker = &self->workers[index];
    for (;;) {
        size_t count = 0;
        while (sink->skips && walker_count_next(&worker->way, &count) &&
               sink->skips(sink->context, task, count))
            walker_pass_next(&worker->way);
        TRY(stop_is_set(options->stop) ? error_stopped(err) : walker_gather(&worker->way, &count, err));
        if (!count)
            return STATUS_OK;
        if (sink->skips && sink->skips(sink->context, task, count))
            continue;
        const sorter *unsorted = sink->takes_bins ? walker_whole_bin(&worker->way) : nullptr;
        row *rows = unsorted ? unsorted->rows : walker_sort(&worker->way, count, !sink->ignores_keys);
        merge_slice slice = {.task = task,
                             .rows = rows,
                             .counts = options->prune.groups.note.counts ? worker->counts : nullptr,
                             .count = count,
                             .bin = walker_last_bin(&worker->way),
                             .unsorted = unsorted,
                             .records_adjoin = sink->ignores_keys && !pruning_is_set(&options->prune) &&
                                               walker_joins_records(&worker->way),
                             .clipped_text = walker_clipped_text(&worker->way)};
        SCOPED_BUFFER folded = {};
        TRY(prune_and_fold(&options->prune, rows, &slice.count, worker->counts, &folded, err));
        if (slice.count)
            TRY(sink->take(sink->context, index, &slice, err));
        options->context->counts->rows_merged += count;
        tally_report(options->context->counts, index);
    }
}

static status run_task(merger *self, const schedule *tasks, const merge_sink *sink, size_t index,
                       size_t task_index, error *err)
{
    walker *way = &self->workers[index].way;
    const merge_cut *cuts = schedule_cut(tasks, task_index);
    merge_task task = {.index = task_index,
                       .part = schedule_part_of(tasks, task_index),
                       .room = {self->options.desks[index].data, self->options.sizes.room_bytes, 0}};
    TRY(walker_seek(way, &cuts[0], &cuts[1], (walker_demands){sink->takes_bins, sink->takes_clipped},
                    &task.before, &task.size, err));
    if (sink->begin)
        TRY(sink->begin(sink->context, index, &task, err));
    TRY(take_slices(self, sink, index, &task, err));
    if (sink->end)
        TRY(sink->end(sink->context, index, &task, err));
    if (sink->consumes)
        slicer_release(&way->slices);
    return STATUS_OK;
}

status merger_run_task(merger *self, const merge_pass *pass, merge_sink sink, size_t worker, size_t task,
                       error *err)
{
    status result = open_worker(self, worker, &pass->tasks.range, err);
    return close_worker(
        self, worker, result == STATUS_OK ? run_task(self, &pass->tasks, &sink, worker, task, err) : result);
}

/* Numbered steps that the pass's workers take in order, each with its slicer open. */
typedef struct stepping {
    merger *owner;
    const merge_pass *pass;
    status (*step)(const struct stepping *self, size_t worker, size_t number, error *err);
    void *context;
    size_t count;
    atomic_size_t next;
} stepping;

static status take_open_steps(stepping *self, size_t worker, size_t number, error *err)
{
    TRY(open_worker(self->owner, worker, &self->pass->tasks.range, err));
    for (; number < self->count; number = self->next++)
        TRY(self->step(self, worker, number, err));
    return STATUS_OK;
}

static status take_steps(void *context, size_t worker, error *err)
{
    stepping *self = context;
    size_t first = self->next++;
    return first < self->count ? close_worker(self->owner, worker, take_open_steps(self, worker, first, err))
                               : STATUS_OK;
}

static status run_steps(stepping *self, error *err)
{
    const merger_options *options = &self->owner->options;
    pool_charge(options->context->memory, self->pass->extra_bytes);
    status result =
        team_run(options->workers, size_min(self->pass->workers, self->count), take_steps, self, err);
    pool_refund(options->context->memory, self->pass->extra_bytes);
    return result;
}

static status step_task(const stepping *self, size_t worker, size_t task, error *err)
{
    return run_task(self->owner, &self->pass->tasks, self->context, worker, task, err);
}

status merger_run(merger *self, const merge_pass *pass, merge_sink sink, error *err)
{
    return run_steps(&(stepping){self, pass, step_task, &sink, schedule_task_count(&pass->tasks), 0}, err);
}

static status step_part(const stepping *self, size_t worker, size_t earlier_part, error *err)
{
    const schedule *tasks = &self->pass->tasks;
    run_position *starts = self->context;
    return slicer_locate(&self->owner->workers[worker].way.slices,
                         schedule_cut(tasks, schedule_first_task(tasks, earlier_part + 1)),
                         &starts[earlier_part + 1], err);
}

status merger_locate_parts(merger *self, const merge_pass *pass, run_position *starts, error *err)
{
    size_t parts = schedule_part_count(&pass->tasks);
    starts[0] = (run_position){};
    starts[parts] = merge_range_size(&pass->tasks.range);
    return parts > 1 ? run_steps(&(stepping){self, pass, step_part, starts, parts - 1, 0}, err) : STATUS_OK;
}
