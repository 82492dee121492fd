/* Short byte strings, each with a short result: collation keys of values seen before, and the places of
 * listed values. Entries lie in order of arrival, which packs the frequent ones into few cache lines. */
#ifndef KEY_MEMO_H
#define KEY_MEMO_H

#include "base/hash.h"
#include "base/order.h"

/* All zero but for `limit_bytes` is an empty memo. It takes memory as it fills. */
typedef struct key_memo {
    size_t limit_bytes;
    uint32_t *slots; /* Where each entry starts, in MEMO_UNITs; 0 if the slot is free. */
    size_t slot_count, entry_count;
    uint8_t *entries;
    size_t entry_bytes, entry_capacity;
} key_memo;

/* The value and the result follow it. */
typedef struct memo_entry {
    uint16_t value_bytes, result_bytes, owner;
} memo_entry;

constexpr size_t MEMO_UNIT = alignof(memo_entry);
constexpr size_t MEMO_LONGEST_BYTES = UINT16_MAX;

ALWAYS_INLINE size_t memo_home(const key_memo *self, unsigned owner, span value)
{
    return (hash_name(value) + owner) & (self->slot_count - 1);
}

/* `owner` keeps the entries of several users apart. SLACK_BYTES follow a value and a result. The result is
 * empty if there is none. */
ALWAYS_INLINE span memo_find(const key_memo *self, unsigned owner, span value)
{
    if (!self->slot_count)
        return (span){nullptr, 0};
    size_t mask = self->slot_count - 1;
    for (size_t slot = memo_home(self, owner, value); self->slots[slot]; slot = (slot + 1) & mask) {
        const memo_entry *entry = (const void *)(self->entries + (size_t)self->slots[slot] * MEMO_UNIT);
        const uint8_t *stored = (const uint8_t *)(entry + 1);
        if (entry->owner == owner && order_equal(VECTOR_PORTABLE, (span){stored, entry->value_bytes}, value))
            return (span){stored + value.bytes, entry->result_bytes};
    }
    return (span){nullptr, 0};
}

/* Brings the entries of `count` values, which lie `stride` apart, into cache. Their misses overlap, as those
 * of single lookups would not. */
void memo_fetch(const key_memo *self, unsigned owner, const span *values, size_t stride, size_t count);

typedef enum memo_outcome { MEMO_ADDED, MEMO_TOO_LONG, MEMO_FULL, MEMO_NO_MEMORY } memo_outcome;

memo_outcome memo_add(key_memo *self, unsigned owner, span value, span result);
/* The heap that memo_reserve takes for `count` entries whose values and results fill `content_bytes`. */
size_t memo_bytes_for(size_t count, size_t content_bytes);
/* Gives an empty memo room for just those entries. False if there is no memory. */
bool memo_reserve(key_memo *self, size_t count, size_t content_bytes);
size_t memo_bytes(const key_memo *self);
/* Forgets the entries and keeps the memory. */
void memo_clear(key_memo *self);
void memo_free(key_memo *self);

#endif
