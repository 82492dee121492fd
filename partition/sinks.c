/* The sinks that need no more than a few lines. */
#include "partition/sinks.h"

#include <stdckdint.h>

typedef struct run_sink {
    block_sink base;
    run_sink_options options;
} run_sink;

static status write_run(block_sink *base, held_rows *held, error *err)
{
    const run_sink_options *options = &((run_sink *)base)->options;
    if (!held->count || held->report->fault)
        return STATUS_OK;
    row *rows = held->is_sorted ? held->kernel->rows : sorter_sort(held->kernel, held->count);
    size_t count = prune_rows(options->prune, rows, held->count, held->counts);
    TRY(prune_store_counts(options->prune, rows, count, held->counts, nullptr, err));
    bool spills = options->spill_rows && count >= options->spill_rows;
    run_writer *writer = options->writers[held->worker];
    run *made = nullptr;
    TRY(run_writer_add(writer, rows, count, (run_place){spills ? MEDIUM_DISK : options->medium, held->seat},
                       err));
    TRY(run_writer_finish(writer, &made, err));
    if (made && made->disk_bytes)
        made->context->counts->runs_spilled++;
    return run_list_add(&held->report->runs, made, err);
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

typedef struct digest_sink {
    block_sink base;
    record_sum *sum;
} digest_sink;

static status add_checksums(block_sink *base, held_rows *held, error *)
{
    record_sum *sum = ((digest_sink *)base)->sum;
    uint64_t own = 0, total = 0;
    for (size_t i = 0; i < held->count; i++)
        own += codec_crc32(row_record(&held->kernel->rows[i]));
    sum->high += ckd_add(&total, atomic_fetch_add(&sum->low, own), own);
    return STATUS_OK;
}

status sink_push_digest(block_sink **chain, record_sum *sum, error *err)
{
    static const sink_methods METHODS = {.take = add_checksums};
    digest_sink *self = sink_push(chain, &METHODS, sizeof *self);
    if (!self)
        return error_no_memory(err);
    self->sum = sum;
    return STATUS_OK;
}

typedef struct window_sink {
    block_sink base;
    uint64_t *left_rows;
} window_sink;

static uint64_t window_room(const block_sink *base)
{
    return *((const window_sink *)base)->left_rows;
}

static status fill_window(block_sink *base, held_rows *held, error *)
{
    *((window_sink *)base)->left_rows -= held->count;
    return STATUS_OK;
}

status sink_push_window(block_sink **chain, uint64_t *left_rows, error *err)
{
    static const sink_methods METHODS = {.room_rows = window_room, .take = fill_window};
    window_sink *self = sink_push(chain, &METHODS, sizeof *self);
    if (!self)
        return error_no_memory(err);
    self->left_rows = left_rows;
    return STATUS_OK;
}
