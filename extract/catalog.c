#include "extract/catalog.h"

constexpr size_t LEAST_BUCKETS = 32;
/* Each new index is a mapping, which holds up all workers. So a small one grows fourfold, from a fair size.
 */
constexpr size_t FIRST_INDEX_BYTES = 256 * KIB;
constexpr size_t SMALL_INDEX_BYTES = 512 * KIB;
constexpr size_t EAGER_INDEX_DIVISOR = 8;
constexpr size_t MOST_FILLED_SLOTS = 6;
constexpr size_t MOST_CHUNKS = (size_t)1 << (32 - CATALOG_OFFSET_BITS);
/* With its slack, a chunk is a power of two. */
constexpr size_t MOST_CHUNK_BYTES = (sizeof(uint32_t) << CATALOG_OFFSET_BITS) - SLACK_BYTES;
constexpr size_t LEAST_CHUNKS_IN_ROOM = 16;
/* The name_bytes of an entry that has no name, or was replaced. */
constexpr uint32_t NAMELESS = UINT32_MAX;

/* Place 0 is a nameless entry, so that a guess is never null. Nothing writes to it. */
static const uint32_t NAMELESS_ENTRY[SLACK_BYTES] = {0, NAMELESS};
static const allotment NAMELESS_CHUNK = {.data = (uint8_t *)NAMELESS_ENTRY};
static const catalog_bucket EMPTY_BUCKET;

catalog catalog_make(catalog_room room)
{
    return (catalog){.room = room,
                     .buckets = &EMPTY_BUCKET,
                     .bucket_count = 1,
                     .chunks = &NAMELESS_CHUNK,
                     .walked_chunks = 1,
                     .freed_chunks = 1};
}

static size_t chunk_count(const catalog *self)
{
    return BUFFER_COUNT(&self->chunk_list, allotment);
}

static void free_index(catalog *self)
{
    self->held_bytes -= self->index.bytes;
    pool_refund(self->room.memory, self->index.bytes);
    pool_give_workspace(self->room.memory, &self->index);
}

void catalog_release_walked(catalog *self)
{
    free_index(self);
    for (; self->freed_chunks < self->walked_chunks; self->freed_chunks++)
        pool_give(self->room.memory, self->chunks[self->freed_chunks].owner);
}

void catalog_clear(catalog *self)
{
    self->walked_chunks = chunk_count(self);
    catalog_release_walked(self);
    buffer_free(&self->chunk_list);
    *self = catalog_make(self->room);
}

static const catalog_bucket *next_bucket(const catalog *self, const catalog_bucket *full)
{
    return full + 1 == self->buckets + self->bucket_count ? self->buckets : full + 1;
}

/* Slots fill from the first, so a search ends at a bucket whose last one is free. */
static uint32_t *find_slot(const catalog *self, span name, uint32_t hash)
{
    for (const catalog_bucket *bucket = catalog_home(self, hash);; bucket = next_bucket(self, bucket)) {
        for (uint32_t matches = lanes_equal_quads(VECTOR_PORTABLE, bucket->hashes, hash) & 0x11111111;
             matches; matches &= matches - 1) {
            const uint32_t *place = &bucket->places[__builtin_ctz(matches) / 4];
            if (catalog_entry_is(VECTOR_PORTABLE, catalog_entry_at(self, *place), name))
                return (uint32_t *)place;
        }
        if (!bucket->hashes[CATALOG_SLOTS - 1])
            return nullptr;
    }
}

catalog_entry *catalog_find(const catalog *self, span name, uint32_t hash)
{
    const uint32_t *place = find_slot(self, name, hash);
    return place ? catalog_entry_at(self, *place) : nullptr;
}

ALWAYS_INLINE void fill_slot(catalog *self, uint32_t hash, uint32_t place)
{
    const catalog_bucket *bucket = catalog_home(self, hash);
    while (UNLIKELY(bucket->hashes[CATALOG_SLOTS - 1]))
        bucket = next_bucket(self, bucket);
    int slot = __builtin_ctz(lanes_equal_quads(VECTOR_PORTABLE, bucket->hashes, 0)) / 4;
    ((catalog_bucket *)bucket)->hashes[slot] = hash;
    ((catalog_bucket *)bucket)->places[slot] = place;
}

static bool may_take(const catalog *self, size_t bytes)
{
    return self->held_bytes + bytes <= self->room.most_bytes && bytes <= pool_free_bytes(self->room.memory);
}

static size_t next_bucket_count(const catalog *self)
{
    size_t bytes = self->index.bytes;
    size_t eager_bytes = bytes < SMALL_INDEX_BYTES ? size_max(4 * bytes, FIRST_INDEX_BYTES) : 0;
    eager_bytes = size_min(eager_bytes, self->room.most_bytes / EAGER_INDEX_DIVISOR);
    return size_max(size_max(eager_bytes, 2 * bytes) / sizeof(catalog_bucket), LEAST_BUCKETS);
}

/* A hash's top bits choose its bucket, so both indexes are passed through in order. */
static status grow_index(catalog *self, bool *has_room, error *err)
{
    size_t count = next_bucket_count(self), bytes = count * sizeof(catalog_bucket);
    *has_room = may_take(self, bytes);
    if (!*has_room)
        return STATUS_OK;
    workspace grown = {};
    TRY(pool_fit_workspace(self->room.memory, self->room.node, bytes, &grown, err));
    pool_charge(self->room.memory, bytes);
    const catalog_bucket *old = self->buckets, *end = old + self->bucket_count;
    self->buckets = memset(grown.data, 0, bytes);
    self->bucket_count = count;
    for (; old < end; old++)
        for (size_t slot = 0; slot < CATALOG_SLOTS && old->hashes[slot]; slot++)
            fill_slot(self, old->hashes[slot], old->places[slot]);
    free_index(self);
    self->index = grown;
    self->held_bytes += bytes;
    return STATUS_OK;
}

/* An entry that is larger than a chunk has one to itself. */
static status add_chunk(catalog *self, size_t entry_bytes, bool *has_room, error *err)
{
    size_t usual_bytes = size_min(self->room.most_bytes / LEAST_CHUNKS_IN_ROOM, MOST_CHUNK_BYTES);
    size_t bytes = size_max(entry_bytes, usual_bytes / SLACK_BYTES * SLACK_BYTES);
    *has_room = false;
    if (self->held_bytes + bytes > self->room.most_bytes || chunk_count(self) == MOST_CHUNKS)
        return STATUS_OK;
    if (!buffer_reserve(&self->chunk_list, 2 * sizeof(allotment)))
        return error_no_memory(err);
    if (!chunk_count(self))
        buffer_append(&self->chunk_list, &NAMELESS_CHUNK, sizeof NAMELESS_CHUNK);
    allotment *chunks = BUFFER_ITEMS(&self->chunk_list, allotment), taken;
    self->chunks = chunks;
    TRY(pool_take(self->room.memory, (pool_request){self->room.node, self->room.shelf, bytes, bytes}, &taken,
                  err));
    if (!taken.data)
        return STATUS_OK;
    chunks[chunk_count(self) - 1].bytes = self->filled_bytes;
    buffer_append(&self->chunk_list, &taken, sizeof taken);
    self->held_bytes += bytes;
    self->filled_bytes = 0;
    *has_room = true;
    return STATUS_OK;
}

status catalog_add(catalog *self, span name, uint32_t hash, size_t value_bytes, catalog_entry *replaced,
                   catalog_entry **added, error *err)
{
    size_t bytes = size_round_up(sizeof **added + name.bytes + value_bytes, alignof(catalog_entry));
    bool has_room = bytes < NAMELESS;
    *added = nullptr;
    if (UNLIKELY(has_room && (!self->index.data || self->count >= self->bucket_count * MOST_FILLED_SLOTS)))
        TRY(grow_index(self, &has_room, err));
    if (UNLIKELY(has_room && (!chunk_count(self) ||
                              self->filled_bytes + bytes > self->chunks[chunk_count(self) - 1].bytes)))
        TRY(add_chunk(self, bytes, &has_room, err));
    if (!has_room)
        return STATUS_OK;

    uint32_t place =
        (uint32_t)((chunk_count(self) - 1) << CATALOG_OFFSET_BITS | self->filled_bytes / sizeof(uint32_t));
    self->filled_bytes += bytes;
    catalog_entry *entry = *added = catalog_entry_at(self, place);
    entry->bytes = (uint32_t)bytes;
    entry->name_bytes = (uint32_t)name.bytes;
    lanes_copy(entry->name, name.data, name.bytes);
    uint32_t *slot = replaced ? find_slot(self, name, hash) : nullptr;
    if (slot) {
        *slot = place;
        replaced->name_bytes = NAMELESS;
    } else {
        fill_slot(self, hash, place);
        self->count++;
    }
    return STATUS_OK;
}

catalog_entry *catalog_walk(catalog *self)
{
    for (; self->walked_chunks < chunk_count(self); self->walked_chunks++, self->walked_bytes = 0) {
        const allotment *chunk = &self->chunks[self->walked_chunks];
        size_t end = self->walked_chunks + 1 < chunk_count(self) ? chunk->bytes : self->filled_bytes;
        while (self->walked_bytes < end) {
            catalog_entry *entry = (catalog_entry *)(void *)(chunk->data + self->walked_bytes);
            __builtin_prefetch(chunk->data + size_min(self->walked_bytes + KIB, end));
            self->walked_bytes += entry->bytes;
            if (entry->name_bytes != NAMELESS)
                return entry;
        }
    }
    return nullptr;
}
