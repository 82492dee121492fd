/* The sort kernel: a stable sort of as many rows as fit in cache. Both blocks and merge slices go through it.
 */
#ifndef RUN_SORT_H
#define RUN_SORT_H

#include "base/row.h"
#include "base/vector.h"

/* The caller fills `rows` or `items`; everything else is the kernel's. */
typedef struct sorter {
    vector_path path;
    size_t capacity;
    row *rows;
    row *sorted;
    uint64_t *items, *spare;
    uint8_t *item_room;
} sorter;

#define SORTER_MOST_ROWS ((size_t)1 << 24)
/* Items lie below this, so that they can be compared as doubles. Any item of ITEM_BITS does. */
constexpr uint64_t ITEM_LIMIT = ((uint64_t)1 << 63) - ((uint64_t)1 << 53);
constexpr unsigned ITEM_BITS = 62;

size_t sorter_bytes(size_t capacity);
/* `memory` holds sorter_bytes(capacity), aligned for a pointer, and stays the caller's. */
sorter sorter_at(void *memory, size_t capacity, vector_path path);
/* Returns the first `count` rows in order: `rows` itself if they already were, else `sorted`. */
row *sorter_sort(const sorter *self, size_t count);
/* The same, for keys that are known to start with the same `shared_bytes`. */
row *sorter_sort_behind(const sorter *self, size_t count, size_t shared_bytes);
/* Sorts the first `count` of `items` in place. */
void sorter_sort_items(const sorter *self, size_t count);
/* The same, where each is a value from 0 to `most` above `index_bits` that hold its place. */
void sorter_sort_indexed_items(const sorter *self, size_t count, unsigned index_bits, uint64_t most);
/* The index of the first row that sorts before its predecessor (if `strict`: not after it), or `count`. */
size_t sort_find_disorder(vector_path path, const row *rows, size_t count, bool strict);

#endif
