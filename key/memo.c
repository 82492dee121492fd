/* Growing a memo. The slots are at most half full and take at most a third of the limit. */
#include "key/memo.h"

#include <stdlib.h>

constexpr size_t FIRST_SLOTS = 256;
/* Fewer stay in cache by themselves. */
constexpr size_t LEAST_FETCHED_ENTRIES = 2048;
constexpr size_t LONGEST_FETCHED_BYTES = 32;
constexpr size_t FETCHED_VALUES = 128;
constexpr size_t USUAL_ENTRY_BYTES = 40;
/* A slot counts MEMO_UNITs in 32 bits. */
constexpr size_t MOST_ENTRY_BYTES = UINT32_MAX * MEMO_UNIT;

static size_t entry_size(size_t value_bytes, size_t result_bytes)
{
    return size_round_up(sizeof(memo_entry) + value_bytes + result_bytes, MEMO_UNIT);
}

/* Gives the entry at `offset` a slot, and returns the offset of the next. */
static size_t index_entry(key_memo *self, size_t offset)
{
    const memo_entry *entry = (const void *)(self->entries + offset);
    size_t mask = self->slot_count - 1;
    size_t slot = memo_home(self, entry->owner, (span){(const uint8_t *)(entry + 1), entry->value_bytes});
    while (self->slots[slot])
        slot = (slot + 1) & mask;
    self->slots[slot] = (uint32_t)(offset / MEMO_UNIT);
    return offset + entry_size(entry->value_bytes, entry->result_bytes);
}

static memo_outcome grow_slots(key_memo *self)
{
    size_t count = size_max(FIRST_SLOTS, 2 * self->slot_count);
    if (count * sizeof *self->slots > self->limit_bytes / 3)
        return MEMO_FULL;
    uint32_t *slots = calloc(count, sizeof *slots);
    if (!slots)
        return MEMO_NO_MEMORY;
    free(self->slots);
    self->slots = slots;
    self->slot_count = count;
    for (size_t offset = MEMO_UNIT; offset < self->entry_bytes;)
        offset = index_entry(self, offset);
    return MEMO_ADDED;
}

static memo_outcome grow_entries(key_memo *self, size_t needed_bytes)
{
    size_t capacity = size_min(2 * needed_bytes, size_min(self->limit_bytes / 3 * 2, 2 * GIB));
    if (capacity < needed_bytes + SLACK_BYTES)
        capacity = needed_bytes + SLACK_BYTES;
    if (capacity > size_min(self->limit_bytes / 3 * 2, 2 * GIB))
        return MEMO_FULL;
    uint8_t *entries = realloc(self->entries, capacity);
    if (!entries)
        return MEMO_NO_MEMORY;
    self->entries = entries;
    self->entry_capacity = capacity - SLACK_BYTES;
    return MEMO_ADDED;
}

memo_outcome memo_add(key_memo *self, unsigned owner, span value, span result)
{
    if (value.bytes > MEMO_LONGEST_BYTES || result.bytes > MEMO_LONGEST_BYTES)
        return MEMO_TOO_LONG;
    size_t offset = size_max(self->entry_bytes, MEMO_UNIT);
    size_t end = offset + entry_size(value.bytes, result.bytes);
    memo_outcome outcome = 2 * self->entry_count >= self->slot_count ? grow_slots(self) : MEMO_ADDED;
    if (outcome == MEMO_ADDED && end > self->entry_capacity)
        outcome = grow_entries(self, end);
    if (outcome != MEMO_ADDED)
        return outcome;

    memo_entry *entry = (void *)(self->entries + offset);
    *entry = (memo_entry){(uint16_t)value.bytes, (uint16_t)result.bytes, (uint16_t)owner};
    memcpy(entry + 1, value.data, value.bytes);
    memcpy((uint8_t *)(entry + 1) + value.bytes, result.data, result.bytes);
    self->entry_bytes = index_entry(self, offset);
    self->entry_count++;
    return MEMO_ADDED;
}

void memo_fetch(const key_memo *self, unsigned owner, const span *values, size_t stride, size_t count)
{
    for (size_t first = 0; self->entry_count >= LEAST_FETCHED_ENTRIES && first < count;
         first += FETCHED_VALUES) {
        size_t taken = size_min(count - first, FETCHED_VALUES), homes[FETCHED_VALUES];
        for (size_t i = 0; i < taken; i++) {
            span value = values[(first + i) * stride];
            homes[i] = value.bytes - 1 < LONGEST_FETCHED_BYTES ? memo_home(self, owner, value) : 0;
            __builtin_prefetch(&self->slots[homes[i]]);
        }
        for (size_t i = 0; i < taken; i++) {
            const uint8_t *entry = self->entries + (size_t)self->slots[homes[i]] * MEMO_UNIT;
            __builtin_prefetch(entry);
            __builtin_prefetch(entry + USUAL_ENTRY_BYTES);
        }
    }
}

static size_t slots_for(size_t count)
{
    size_t slots = FIRST_SLOTS;
    while (slots <= 2 * count)
        slots *= 2;
    return slots;
}

static size_t capacity_for(size_t count, size_t content_bytes)
{
    return MEMO_UNIT + count * (sizeof(memo_entry) + MEMO_UNIT - 1) + content_bytes;
}

size_t memo_bytes_for(size_t count, size_t content_bytes)
{
    return slots_for(count) * sizeof(uint32_t) + capacity_for(count, content_bytes);
}

bool memo_reserve(key_memo *self, size_t count, size_t content_bytes)
{
    size_t capacity = capacity_for(count, content_bytes);
    if (capacity > MOST_ENTRY_BYTES)
        return false;
    *self = (key_memo){.slot_count = slots_for(count), .entry_capacity = capacity};
    self->slots = calloc(self->slot_count, sizeof *self->slots);
    self->entries = malloc(capacity + SLACK_BYTES);
    return self->slots && self->entries;
}

size_t memo_bytes(const key_memo *self)
{
    return self->slot_count * sizeof *self->slots + self->entry_capacity;
}

void memo_clear(key_memo *self)
{
    if (self->entry_count)
        memset(self->slots, 0, self->slot_count * sizeof *self->slots);
    self->entry_count = self->entry_bytes = 0;
}

void memo_free(key_memo *self)
{
    free(self->slots);
    free(self->entries);
    *self = (key_memo){};
}
