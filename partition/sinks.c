/* The sinks that need no more than a few lines. */
#include "partition/sinks.h"

#include <stdckdint.h>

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
