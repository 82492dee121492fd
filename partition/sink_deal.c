/* The sinks that deal records to parts, by a number in front of their keys. */
#include "partition/sinks.h"

#include "base/hash.h"
#include "base/turn.h"

static void set_part(const row *dealt, size_t part)
{
    store32_big((uint8_t *)dealt->key, (uint32_t)part);
}

typedef struct hash_sink {
    block_sink base;
    hash_sink_options options;
    key_encoder *hashers[]; /* For `hashed_keys`: one for each worker. */
} hash_sink;

static status deal_by_hash(block_sink *base, size_t worker, key_encoder *encoder, key_batch *batch,
                           error *err)
{
    hash_sink *self = (hash_sink *)base;
    const hash_sink_options *options = &self->options;
    size_t key_count = key_list_count(options->keys);
    const span *cells = batch->cells;
    if (options->hashed_keys) {
        if (!self->hashers[worker])
            TRY(key_encoder_create(options->hashed_keys, &options->style, &self->hashers[worker], err));
        encoder = self->hashers[worker];
        cells += key_count;
    }
    size_t count = batch->done;
    for (batch->done = 0; batch->done < count; batch->done++, cells += batch->cell_stride) {
        const row *next = &batch->rows[batch->done];
        uint64_t hash = 0;
        if (options->hashed_keys || key_count)
            TRY(key_hash(encoder, cells, &hash, err));
        else
            hash = hash_bytes((span){next->record, next->record_bytes - 1}, 0);
        set_part(next, hash % options->parts);
    }
    return STATUS_OK;
}

static status pass_on(block_sink *, held_rows *, error *)
{
    return STATUS_OK;
}

static void release_hashers(block_sink *base)
{
    hash_sink *self = (hash_sink *)base;
    for (size_t i = 0; i < self->options.workers; i++)
        key_encoder_destroy(self->hashers[i]);
}

status sink_push_hash(block_sink **chain, const hash_sink_options *options, error *err)
{
    static const sink_methods METHODS = {.lead = deal_by_hash, .take = pass_on, .release = release_hashers};
    hash_sink *self = sink_push(chain, &METHODS, sizeof *self + options->workers * sizeof *self->hashers);
    if (!self)
        return error_no_memory(err);
    self->options = *options;
    self->options.style.hashed_levels = 0;
    return STATUS_OK;
}

typedef struct round_robin_sink {
    block_sink base;
    size_t parts;
    const stop_latch *stop;
    waiting_room room;
    turn dealing;           /* A block that comes in several batches keeps it until its last. */
    uint64_t dealt_records; /* Belongs to whoever has the turn. */
} round_robin_sink;

static status await_turn(block_sink *base, const block_report *report, error *err)
{
    round_robin_sink *self = (round_robin_sink *)base;
    return turn_wait(&self->dealing, report->place.number, self->stop, err);
}

static status deal_in_turn(block_sink *base, held_rows *held, error *err)
{
    round_robin_sink *self = (round_robin_sink *)base;
    TRY(await_turn(base, held->report, err));
    size_t part = self->dealt_records % self->parts;
    self->dealt_records += held->count;
    if (held->ends_block)
        turn_pass(&self->dealing);
    for (size_t i = 0; i < held->count; i++) {
        set_part(&held->kernel->rows[i], part);
        part = part + 1 == self->parts ? 0 : part + 1;
    }
    return STATUS_OK;
}

static void release_room(block_sink *base)
{
    waiting_room_destroy(&((round_robin_sink *)base)->room);
}

status sink_push_round_robin(block_sink **chain, size_t parts, uint64_t earlier_records,
                             const stop_latch *stop, error *err)
{
    static const sink_methods METHODS = {.await = await_turn, .take = deal_in_turn, .release = release_room};
    round_robin_sink *self = sink_push(chain, &METHODS, sizeof *self);
    if (!self)
        return error_no_memory(err);
    self->parts = parts;
    self->stop = stop;
    waiting_room_init(&self->room);
    self->dealing.room = &self->room;
    self->dealt_records = earlier_records;
    return STATUS_OK;
}
