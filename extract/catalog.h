/* One worker's hash table of named entries. It starts empty, and takes its memory from the pool as it grows.
 *
 * Entries lie side by side in chunks, and never move. The index has eight slots to a cache line, which are
 * searched at once. So a lookup is three steps without a branch, and a caller that has many lookups
 * under way overlaps their cache misses. */
#ifndef EXTRACT_CATALOG_H
#define EXTRACT_CATALOG_H

#include "base/buffer.h"
#include "base/hash.h"
#include "base/order.h"
#include "numa/pool.h"

typedef struct catalog_entry {
    uint32_t bytes; /* In all. */
    uint32_t name_bytes;
    uint32_t mark;  /* The caller's. */
    uint8_t name[]; /* The caller's value follows. */
} catalog_entry;

constexpr size_t CATALOG_SLOTS = 8;
constexpr unsigned CATALOG_OFFSET_BITS = 15;

typedef struct catalog_bucket {
    uint32_t hashes[CATALOG_SLOTS]; /* 0 if the slot is free. */
    uint32_t places[CATALOG_SLOTS]; /* A chunk's number, then an offset in words. */
} catalog_bucket;

typedef struct catalog_room {
    pool *memory;
    size_t node, shelf;
    size_t most_bytes;
} catalog_room;

typedef struct catalog {
    catalog_room room;
    size_t held_bytes, count;
    const catalog_bucket *buckets;
    size_t bucket_count;
    const allotment *chunks;
    workspace index;
    buffer chunk_list;
    size_t filled_bytes; /* Of the last chunk. */
    size_t walked_chunks, walked_bytes, freed_chunks;
} catalog;

catalog catalog_make(catalog_room room);
/* Gives all memory back, and leaves it empty. */
void catalog_clear(catalog *self);

/* Step one. The name has SLACK_BYTES behind it. */
ALWAYS_INLINE uint32_t catalog_hash(span name)
{
    return hash_name(name) | 1;
}

ALWAYS_INLINE const catalog_bucket *catalog_home(const catalog *self, uint32_t hash)
{
    return &self->buckets[hash * self->bucket_count >> 32];
}

ALWAYS_INLINE catalog_entry *catalog_entry_at(const catalog *self, uint32_t place)
{
    size_t offset = (place & ((1U << CATALOG_OFFSET_BITS) - 1)) * sizeof(uint32_t);
    return (catalog_entry *)(void *)(self->chunks[place >> CATALOG_OFFSET_BITS].data + offset);
}

/* Step two: the entry that most likely has the name, which may have none. Adding others leaves it valid. */
ALWAYS_INLINE catalog_entry *catalog_guess(const catalog *self, vector_path path, uint32_t hash)
{
    const catalog_bucket *home = catalog_home(self, hash);
    uint32_t matches = lanes_equal_quads(path, home->hashes, hash);
    __builtin_prefetch(home + (!matches & (home->hashes[CATALOG_SLOTS - 1] != 0)));
    return catalog_entry_at(self, home->places[__builtin_ctz(matches | 1U << 31) / 4] & -(uint32_t)!!matches);
}

/* Step three. If it fails, catalog_find has the answer. */
ALWAYS_INLINE bool catalog_entry_is(vector_path path, const catalog_entry *entry, span name)
{
    if (LIKELY(name.bytes < sizeof(bytes32)))
        return !((entry->name_bytes ^ name.bytes) |
                 (lanes_differ(path, entry->name, name.data) & ((1U << name.bytes) - 1)));
    return order_equal(path, (span){entry->name, entry->name_bytes}, name);
}

/* Null if there is none. */
catalog_entry *catalog_find(const catalog *self, span name, uint32_t hash);
/* Adds an entry, in the place of `replaced` unless that is null. Its mark and value are left unset, and
 * SLACK_BYTES follow it. `added` is null if there is no room. */
status catalog_add(catalog *self, span name, uint32_t hash, size_t value_bytes, catalog_entry *replaced,
                   catalog_entry **added, error *err);

ALWAYS_INLINE size_t catalog_value_bytes(const catalog_entry *entry)
{
    return entry->bytes - sizeof *entry - entry->name_bytes;
}

/* The entries in turn, and then null. Once a walk has started, nothing may be added until it is cleared. */
catalog_entry *catalog_walk(catalog *self);
/* Gives back the index, and the entries that have been walked. */
void catalog_release_walked(catalog *self);

#endif
