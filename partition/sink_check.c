/* The sink that checks the order within a block. The ledger checks it between blocks. */
#include "partition/sinks.h"

typedef struct check_sink {
    block_sink base;
    check_sink_options options;
} check_sink;

static uint64_t line_of(const check_sink_options *options, const held_rows *held, size_t index)
{
    return options->moves_records ? held->report->records - held->count + index
                                  : scanner_lines_before(held->scanning, held->kernel->rows[index].record);
}

static void shift_keys(row *rows, size_t count, ptrdiff_t bytes)
{
    for (size_t i = 0; bytes && i < count; i++) {
        rows[i].key += bytes;
        rows[i].key_bytes -= (uint32_t)bytes;
    }
}

static status check_rows(const check_sink_options *options, const held_rows *held, error *err)
{
    order_ends *order = &held->report->order;
    const row *rows = held->kernel->rows;
    size_t count = held->count, misplaced = 0;
    if (!order->has_keys) {
        buffer_append(&order->first_key, rows->key, rows->key_bytes);
        order->first_line = line_of(options, held, 0);
        order->first_record = scanner_show(held->scanning, row_record(rows));
    }
    if (!order->has_keys || order_compare(VECTOR_PORTABLE, buffer_span(&order->last_key), row_key(rows)) <
                                (options->is_strict ? 0 : 1))
        misplaced = sort_find_disorder(held->kernel->path, rows, count, options->is_strict);
    order->last_key.bytes = 0;
    buffer_append(&order->last_key, rows[count - 1].key, rows[count - 1].key_bytes);
    if (order->first_key.failed || order->last_key.failed)
        return error_no_memory(err);
    order->has_keys = true;
    if (misplaced == count)
        return STATUS_OK;
    shown record = scanner_show(held->scanning, row_record(&rows[misplaced]));
    return block_report_disorder(held->report, options->is_strict, &record, line_of(options, held, misplaced),
                                 err);
}

static status take(block_sink *base, held_rows *held, error *err)
{
    const check_sink_options *options = &((check_sink *)base)->options;
    if (!held->count)
        return STATUS_OK;
    shift_keys(held->kernel->rows, held->count, (ptrdiff_t)options->ignored_bytes);
    TRY(check_rows(options, held, err));
    shift_keys(held->kernel->rows, held->count, -(ptrdiff_t)options->ignored_bytes);
    held->is_sorted = !options->ignored_bytes;
    return STATUS_OK;
}

status sink_push_check(block_sink **chain, const check_sink_options *options, error *err)
{
    static const sink_methods METHODS = {.take = take};
    check_sink *self = sink_push(chain, &METHODS, sizeof *self);
    if (!self)
        return error_no_memory(err);
    self->options = *options;
    return STATUS_OK;
}
