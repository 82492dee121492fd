/* A slot holds a key's hash above its entry's place. An entry is written before its slot is, and then only
 * its block changes. */
#include "extract/roll.h"

#include <stdatomic.h>
#include <stdlib.h>

constexpr size_t INPUT_BYTES_PER_SLOT = 64;
/* The slots come in parts, for several nodes to hold and several workers to clear. */
constexpr size_t PARTS = 16;
constexpr size_t LEAST_SLOTS = 4 * PARTS;
constexpr size_t MOST_SLOTS = (size_t)1 << 27;
/* A search that is longer shows that the slots are about nine tenths full. */
constexpr size_t MOST_PROBES = 128;
/* A place is a chunk's number, then an offset in words. */
constexpr unsigned OFFSET_BITS = 14;
constexpr size_t MOST_CHUNKS = ((size_t)1 << (32 - OFFSET_BITS)) - 1;
constexpr size_t MOST_CHUNK_BYTES = (sizeof(uint64_t) << OFFSET_BITS) - SLACK_BYTES;
constexpr size_t CHUNKS_PER_WORKER = 8;
constexpr size_t MOST_BYTES_PER_SLOT = 128;

typedef struct roll_entry {
    _Atomic uint64_t block;
    uint32_t key_bytes;
    uint8_t key[]; /* In whole vectors, so that no comparison reads where a later entry is being written. */
} roll_entry;

struct roll {
    catalog_room room;
    team *workers;
    workspace parts[PARTS];
    size_t part_slots, chunk_bytes, most_chunks;
    atomic_size_t next_chunk;
    allotment chunks[]; /* The first is only there to be fetched in vain, so that no entry's place is 0. */
};

typedef _Atomic uint64_t slot;

static status open_part(void *context, size_t index, error *err)
{
    roll *self = context;
    size_t bytes = self->part_slots * sizeof(slot);
    TRY(pool_fit_workspace(self->room.memory, index % team_node_count(self->workers), bytes,
                           &self->parts[index], err));
    pool_charge(self->room.memory, bytes);
    memset(self->parts[index].data, 0, bytes);
    return STATUS_OK;
}

status roll_create(catalog_room room, team *workers, uint64_t input_bytes, roll **created, error *err)
{
    *created = nullptr;
    size_t slots = bit_floor(size_min(size_min(input_bytes / INPUT_BYTES_PER_SLOT, MOST_SLOTS),
                                      room.most_bytes / 3 / sizeof(slot)));
    if (slots < LEAST_SLOTS)
        return STATUS_OK;
    size_t entry_bytes = size_min(room.most_bytes - slots * sizeof(slot), slots * MOST_BYTES_PER_SLOT);
    size_t chunk_bytes =
        size_min(size_round_up(entry_bytes / CHUNKS_PER_WORKER / team_size(workers) + 1, SLACK_BYTES),
                 MOST_CHUNK_BYTES);
    size_t most_chunks = size_min(entry_bytes / (chunk_bytes + SLACK_BYTES) + 1, MOST_CHUNKS);
    roll *self = *created = calloc(1, sizeof *self + most_chunks * sizeof *self->chunks);
    if (!self)
        return error_no_memory(err);
    *self = (roll){.room = room,
                   .workers = workers,
                   .part_slots = slots / PARTS,
                   .chunk_bytes = chunk_bytes,
                   .most_chunks = most_chunks,
                   .next_chunk = 1};
    self->chunks[0].data = (uint8_t *)self;
    return spread(team_spreader(workers), PARTS, open_part, self, err);
}

static status close_part(void *context, size_t index, error *)
{
    roll *self = context;
    pool_refund(self->room.memory, self->parts[index].bytes);
    pool_give_workspace(self->room.memory, &self->parts[index]);
    for (size_t i = index; i < size_min(self->next_chunk, self->most_chunks); i += PARTS)
        if (self->chunks[i].owner)
            pool_give(self->room.memory, self->chunks[i].owner);
    return STATUS_OK;
}

void roll_destroy(roll *self)
{
    if (self)
        (void)spread(team_spreader(self->workers), PARTS, close_part, self, &(error){});
    free(self);
}

ALWAYS_INLINE slot *slot_at(const roll *self, uint32_t hash, size_t probe)
{
    return (slot *)(void *)self->parts[hash % PARTS].data +
           (((hash * self->part_slots >> 32) + probe) & (self->part_slots - 1));
}

ALWAYS_INLINE roll_entry *entry_at(const roll *self, uint32_t place)
{
    size_t offset = (place & ((1U << OFFSET_BITS) - 1)) * sizeof(uint64_t);
    return (roll_entry *)(void *)(self->chunks[place >> OFFSET_BITS].data + offset);
}

/* Writes an entry at the caller's next place, and gives its size in words; 0 if there is no room. */
ALWAYS_INLINE status prepare_entry(roll_caller *self, uint64_t block, span key, uint32_t *words, error *err)
{
    roll *shared = self->shared;
    size_t bytes = sizeof(roll_entry) + size_round_up(size_max(key.bytes, 1), sizeof(bytes32));
    *words = 0;
    if (bytes > (self->end_place - self->next_place) * sizeof(uint64_t)) {
        size_t number = self->is_full || bytes > shared->chunk_bytes ? SIZE_MAX : shared->next_chunk++;
        if (number >= shared->most_chunks)
            return STATUS_OK;
        TRY(pool_take(
            shared->room.memory,
            (pool_request){self->node, shared->room.shelf, shared->chunk_bytes, shared->chunk_bytes},
            &shared->chunks[number], err));
        if (!shared->chunks[number].data)
            return STATUS_OK;
        self->next_place = (uint32_t)(number << OFFSET_BITS);
        self->end_place = self->next_place + (uint32_t)(shared->chunk_bytes / sizeof(uint64_t));
    }
    roll_entry *entry = entry_at(shared, self->next_place);
    atomic_init(&entry->block, block);
    entry->key_bytes = (uint32_t)key.bytes;
    for (size_t at = 0; at < bytes - sizeof *entry; at += sizeof(bytes32))
        memcpy(entry->key + at, key.data + at, sizeof(bytes32));
    *words = (uint32_t)(bytes / sizeof(uint64_t));
    return STATUS_OK;
}

/* Whether the block is the earliest so far, and had not had the key itself. */
ALWAYS_INLINE bool comes_first(roll_entry *entry, uint64_t block)
{
    for (uint64_t seen = entry->block; block < seen;)
        if (atomic_compare_exchange_weak(&entry->block, &seen, block))
            return true;
    return false;
}

ALWAYS_INLINE status call_one(roll_caller *self, uint64_t block, span key, uint32_t hash, bool *passes,
                              error *err)
{
    const roll *shared = self->shared;
    *passes = true;
    for (size_t probe = 0; probe < MOST_PROBES; probe++) {
        slot *own = slot_at(shared, hash, probe);
        uint64_t held = *own;
        if (!held) {
            uint32_t words = 0;
            TRY(prepare_entry(self, block, key, &words, err));
            if (!words)
                break;
            if (atomic_compare_exchange_strong(own, &held, (uint64_t)hash << 32 | self->next_place)) {
                self->next_place += words;
                return STATUS_OK;
            }
        }
        if (held >> 32 != hash)
            continue;
        roll_entry *entry = entry_at(shared, (uint32_t)held);
        if (order_equal(VECTOR_PORTABLE, (span){entry->key, entry->key_bytes}, key)) {
            *passes = comes_first(entry, block);
            return STATUS_OK;
        }
    }
    self->is_full = true;
    return STATUS_OK;
}

/* Each step is a loop of its own, so that the cache misses of many rows overlap. */
status roll_call(roll_caller *self, uint64_t block, const row *rows, size_t count, row **to, error *err)
{
    const roll *shared = self->shared;
    uint32_t hashes[ROLL_BATCH_ROWS];
    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash_name(row_key(&rows[i]));
        __builtin_prefetch((const void *)slot_at(shared, hashes[i], 0));
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t first = *slot_at(shared, hashes[i], 0), second = *slot_at(shared, hashes[i], 1);
        uint64_t likely = first >> 32 == hashes[i] ? first : second >> 32 == hashes[i] ? second : 0;
        const roll_entry *entry = entry_at(shared, (uint32_t)likely);
        __builtin_prefetch(entry);
        __builtin_prefetch(entry->key + sizeof(bytes32) - 1);
    }
    row *kept = *to;
    for (size_t i = 0; i < count; i++) {
        bool passes = true;
        TRY(call_one(self, block, row_key(&rows[i]), hashes[i], &passes, err));
        *kept = rows[i];
        kept += passes;
    }
    *to = kept;
    return STATUS_OK;
}
