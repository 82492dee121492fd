#include "partition/rekey.h"

#include <stdlib.h>

constexpr size_t BATCH_ROWS = 128;
constexpr size_t BATCH_CELLS = 2048;

typedef struct rekey_worker {
    scanner *scanning;
    key_encoder *encoder;
    buffer cells, keys;
} rekey_worker;

struct rekeyer {
    const format *records;
    const key_list *keys;
    key_style style;
    size_t worker_count;
    rekey_worker workers[];
};

bool rekey_is_possible(const key_style *style, const note_layout *note)
{
    return !style->shuffles && !style->summary && !style->prefix_bytes && !note->present &&
           (!style->unique || style->tail != TAIL_NONE);
}

status rekeyer_create(const format *records, const key_list *keys, const key_style *style, size_t workers,
                      rekeyer **created, error *err)
{
    *created = calloc(1, sizeof **created + workers * sizeof(rekey_worker));
    if (!*created)
        return error_no_memory(err);
    **created = (rekeyer){records, keys, *style, workers};

    return STATUS_OK;
}

void rekeyer_destroy(rekeyer *self)
{
    for (size_t i = 0; self && i < self->worker_count; i++) {
        scanner_destroy(self->workers[i].scanning);
        key_encoder_destroy(self->workers[i].encoder);
        buffer_free(&self->workers[i].cells);
        buffer_free(&self->workers[i].keys);
    }
    free(self);
}

static status write_batch(const run_context *context, rekey_worker *worker, key_batch batch, uint8_t **to,
                          size_t *room_bytes, error *err)
{
    for (batch.wanted_bytes = 16 * KIB; batch.count;) {
        batch.room = buffer_reserve(&worker->keys, batch.wanted_bytes);
        if (!batch.room)
            return error_no_memory(err);
        batch.room_end = batch.room + worker->keys.capacity;
        TRY(key_encode(worker->encoder, &batch, err));
        size_t bytes = *room_bytes;
        if (entries_write(context, batch.rows, batch.done, *to, &bytes, &(run_position){0, 0}) < batch.done)
            return run_refuse_damage(err);
        *to += bytes;
        *room_bytes -= bytes;
        batch.rows += batch.done;
        batch.cells += batch.done * batch.cell_stride;
        batch.count -= batch.done;
    }
    return STATUS_OK;
}

static status rebuild(const run_context *context, size_t index, span records, uint8_t *entries, size_t bytes,
                      error *err)
{
    rekeyer *self = context->rekeying.context;
    rekey_worker *worker = &self->workers[index];
    size_t stride = format_cell_count(self->records),
           most = size_clamp(BATCH_CELLS / (stride + 1), 1, BATCH_ROWS);
    span *cells = (span *)(void *)buffer_reserve(&worker->cells, (most + 1) * stride * sizeof *cells);
    if (!cells)
        return error_no_memory(err);
    if (!worker->scanning)
        TRY(scanner_create(self->records, &worker->scanning, err));
    if (!worker->encoder)
        TRY(key_encoder_create(self->keys, &self->style, &worker->encoder, err));

    scanner_start(worker->scanning, records);
    for (size_t count = 1; count;) {
        row rows[BATCH_ROWS + 1];
        TRY(scanner_next(worker->scanning, rows, cells, most, &count, err));
        key_batch batch = {.rows = rows, .cells = cells, .cell_stride = stride, .count = count};
        TRY(write_batch(context, worker, batch, &entries, &bytes, err));
    }
    return bytes ? run_refuse_damage(err) : STATUS_OK;
}

run_rekeying rekeyer_hook(rekeyer *self)
{
    return (run_rekeying){self, rebuild};
}
