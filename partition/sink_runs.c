#include "partition/sinks.h"

typedef struct run_sink {
    block_sink base;
    run_sink_options options;
} run_sink;

static status finish_run(const run_sink_options *options, held_rows *held, error *err)
{
    run *made = nullptr;
    TRY(run_writer_finish(options->writers[held->worker], &made, err));
    if (made && made->disk_bytes)
        made->context->counts->runs_spilled++;
    return run_list_add(&held->report->runs, made, err);
}

static bool follows_a_spill(const run_list *runs)
{
    return run_list_count(runs) && run_list_runs(runs)[run_list_count(runs) - 1]->disk_bytes;
}

static status sort_rows(const run_sink_options *options, held_rows *held, error *err)
{
    row *rows = held->is_sorted ? held->kernel->rows : sorter_sort(held->kernel, held->count);
    size_t count = held->count;
    SCOPED_BUFFER folded = {};
    TRY(prune_and_fold(options->prune, rows, &count, held->counts, &folded, err));
    TRY(prune_store_counts(options->prune, rows, count, held->counts, nullptr, err));
    /* What is left of a block would wait in vain for a neighbour in memory. */
    bool spills =
        held->must_spill ||
        (options->spill_rows && (count >= options->spill_rows || follows_a_spill(&held->report->runs)));
    TRY(run_writer_add(options->writers[held->worker], rows, count,
                       (run_place){spills ? MEDIUM_DISK : options->medium, held->seat}, err));
    return finish_run(options, held, err);
}

static status sort_items(const run_sink_options *options, held_rows *held, error *err)
{
    const sorter *kernel = held->kernel;
    for (size_t first = 0; first < held->item_count; first += kernel->capacity) {
        size_t count = size_min(held->item_count - first, kernel->capacity);
        memcpy(kernel->items, binning_items(kernel) + first, count * sizeof *kernel->items);
        sorter_sort_items(kernel, count);
        TRY(run_writer_add_items(options->writers[held->worker], kernel->items, count,
                                 (run_place){options->medium, held->seat}, err));
        TRY(finish_run(options, held, err));
    }
    return STATUS_OK;
}

static status write_run(block_sink *base, held_rows *held, error *err)
{
    const run_sink_options *options = &((run_sink *)base)->options;
    if ((!held->count && !held->item_count) || held->report->fault)
        return STATUS_OK;
    binning own = run_writer_binning(options->writers[held->worker], held->seat, held->kernel, held->counts);
    run *made = nullptr;
    /* A run may hold a key only once if duplicates are to go, and only sorting finds them. */
    if ((options->prune->unique == UNIQUE_NONE || held->are_distinct) && options->medium != MEDIUM_DISK &&
        !held->must_spill)
        TRY(held->count ? binning_take_rows(&own, held->count, &made, err)
                        : binning_take_items(&own, held->item_count, &made, err));
    if (made)
        return run_list_add(&held->report->runs, made, err);
    return held->count ? sort_rows(options, held, err) : sort_items(options, held, err);
}

status sink_push_runs(block_sink **chain, const run_sink_options *options, error *err)
{
    static const sink_methods METHODS = {.take = write_run};
    run_sink *self = sink_push(chain, &METHODS, sizeof *self);
    if (!self)
        return error_no_memory(err);
    self->options = *options;
    return STATUS_OK;
}
