#include "partition/sink.h"

status sink_lead(block_sink *chain, size_t worker, key_encoder *encoder, key_batch *batch, error *err)
{
    for (block_sink *next = chain; next; next = next->next)
        if (next->methods->lead)
            TRY(next->methods->lead(next, worker, encoder, batch, err));
    return STATUS_OK;
}

status sink_await(block_sink *chain, const block_report *report, error *err)
{
    for (block_sink *next = chain; next; next = next->next)
        if (next->methods->await)
            TRY(next->methods->await(next, report, err));
    return STATUS_OK;
}

uint64_t sink_room_rows(const block_sink *chain)
{
    uint64_t rows = UINT64_MAX;
    for (const block_sink *next = chain; next; next = next->next)
        if (next->methods->room_rows)
            rows = size_min(rows, next->methods->room_rows(next));
    return rows;
}

status sink_take(block_sink *chain, held_rows *held, error *err)
{
    for (block_sink *next = chain; next; next = next->next)
        TRY(next->methods->take(next, held, err));
    return STATUS_OK;
}

void sink_destroy(block_sink *chain)
{
    for (block_sink *next; chain; chain = next) {
        next = chain->next;
        if (chain->methods->release)
            chain->methods->release(chain);
        free(chain);
    }
}

void *sink_push(block_sink **chain, const sink_methods *methods, size_t bytes)
{
    block_sink *added = calloc(1, bytes);
    if (added) {
        *added = (block_sink){methods, *chain};
        *chain = added;
    }
    return added;
}
