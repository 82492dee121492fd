/* A *leaf* of items is sorted by the network, or by insertion where there is none. More are first dealt into
 * buckets, by an MSD radix over the range that they really span. */
#include "run/items.h"

#include "run/extremes.h"
#include "run/network.h"

/* The network stays in the first-level cache. */
constexpr size_t MOST_NETWORK_ITEMS = 4096;
/* Small buckets are sorted together, up to a size at which it is quickest for each item. */
constexpr size_t JOINT_NETWORK_ITEMS = 128;
constexpr size_t NETWORK_BUCKET_ITEMS = 16;
constexpr size_t MOST_INSERTED_ITEMS = 16;
/* More buckets than this no longer keep their counts in cache. */
constexpr unsigned MOST_DIGIT_BITS = 12;
/* With so many items for each possible value, one pass of the radix is quicker than a leaf. */
constexpr size_t LEAST_ITEMS_PER_VALUE = 2;
constexpr size_t LEAST_COUNTED_ITEMS = 256;

static_assert(ITEMS_SLACK >= NETWORK_BUNDLE_WORDS);

static size_t network_bytes(size_t capacity)
{
    return NETWORK_ALIGNMENT_BYTES +
           size_clamp(2 * capacity, NETWORK_BUNDLE_WORDS, MOST_NETWORK_ITEMS) * sizeof(uint64_t);
}

size_t items_room_bytes(size_t capacity)
{
    /* Nested digits take at most 64 bits in all. */
    size_t digit_bits = size_clamp(bit_length(capacity), 2, MOST_DIGIT_BITS + 1) - 1;
    return network_bytes(capacity) + ((64 / digit_bits + 1) << digit_bits) * sizeof(uint32_t);
}

ALWAYS_INLINE size_t most_leaf_items(vector_path path)
{
    return path == VECTOR_PORTABLE ? MOST_INSERTED_ITEMS : MOST_NETWORK_ITEMS;
}

ALWAYS_INLINE void sort_leaf(vector_path path, const sorter *kernel, const uint64_t *from, uint64_t *to,
                             size_t count)
{
#if defined(__x86_64__)
    if (path != VECTOR_PORTABLE) {
        network_sort(from, to, count,
                     kernel->item_room + -(uintptr_t)kernel->item_room % NETWORK_ALIGNMENT_BYTES);
        return;
    }
#endif
    for (size_t i = 0; i < count; i++) {
        uint64_t item = from[i];
        size_t place = i;
        for (; place && to[place - 1] > item; place--)
            to[place] = to[place - 1];
        to[place] = item;
    }
}

/* Two sides halve the chain of comparisons. */
ALWAYS_INLINE extremes extremes_of(const uint64_t *items, size_t count)
{
    extremes front = NO_EXTREMES, back = front;
    for (size_t i = 0; i < (count + 1) / 2; i++) {
        front = extremes_with(front, items[i]);
        back = extremes_with(back, items[count - 1 - i]);
    }
    return extremes_with(extremes_with(front, back.least), back.most);
}

typedef struct digit {
    uint64_t base;
    unsigned shift;
    size_t buckets;
} digit;

ALWAYS_INLINE digit choose_digit(vector_path path, extremes range, size_t count, unsigned index_bits)
{
    uint64_t base = range.least >> index_bits << index_bits;
    unsigned bits = bit_length(range.most - base),
             most_bits = (unsigned)size_min(bit_length(count) - 1, MOST_DIGIT_BITS);
    unsigned wanted_bits = path == VECTOR_PORTABLE
                               ? most_bits
                               : (unsigned)size_min(bit_length(count / NETWORK_BUCKET_ITEMS) - 1, most_bits);
    unsigned shift = bits <= index_bits + most_bits ? index_bits : bits - wanted_bits;
    return (digit){base, shift, ((range.most - base) >> shift) + 1};
}

/* Leaves the end of each bucket in `ends`. */
ALWAYS_INLINE void deal(const uint64_t *from, uint64_t *to, size_t count, digit by, uint32_t *ends)
{
    memset(ends, 0, by.buckets * sizeof *ends);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        ends[(from[i] - by.base) >> by.shift]++;
    for (uint32_t bucket = 0, filled = 0; bucket < by.buckets; bucket++) {
        uint32_t size = ends[bucket];
        ends[bucket] = filled;
        filled += size;
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        to[ends[(from[i] - by.base) >> by.shift]++] = from[i];
}

static void sort_many(const sorter *kernel, uint64_t *items, size_t count, unsigned index_bits,
                      uint32_t *ends);

ALWAYS_INLINE void sort_by_digit(vector_path path, const sorter *kernel, uint64_t *items, size_t count,
                                 unsigned index_bits, uint32_t *ends)
{
    uint64_t *spare = kernel->spare + (items - kernel->items);
    const digit by = choose_digit(path, extremes_of(items, count), count, index_bits);
    if (by.buckets == 1)
        return;
    deal(items, spare, count, by, ends);
    if (by.shift == index_bits) {
        memcpy(items, spare, count * sizeof *items);
        return;
    }
    const size_t joint_items = path == VECTOR_PORTABLE ? MOST_INSERTED_ITEMS : JOINT_NETWORK_ITEMS;
    for (size_t bucket = 0, start = 0; start < count; start = ends[bucket++]) {
        while (bucket + 1 < by.buckets && ends[bucket + 1] - start <= joint_items)
            bucket++;
        size_t size = ends[bucket] - start;
        if (size > most_leaf_items(path))
            sort_many(kernel, memcpy(items + start, spare + start, size * sizeof *items), size, index_bits,
                      ends + by.buckets);
        else if (size)
            sort_leaf(path, kernel, spare + start, items + start, size);
    }
}
VECTOR_VARIANTS(void, , sort_by_digit,
                (const sorter *kernel, uint64_t *items, size_t count, unsigned index_bits, uint32_t *ends),
                kernel, items, count, index_bits, ends);

[[gnu::noinline]] static void sort_many(const sorter *kernel, uint64_t *items, size_t count,
                                        unsigned index_bits, uint32_t *ends)
{
    sort_by_digit_variants[kernel->path](kernel, items, count, index_bits, ends);
}

void items_sort(const sorter *kernel, uint64_t *items, size_t count, unsigned index_bits, unsigned bits)
{
    bool has_few_values =
        count >= LEAST_COUNTED_ITEMS && count >> (bits - index_bits) >= LEAST_ITEMS_PER_VALUE;
    if (count > most_leaf_items(kernel->path) || has_few_values)
        sort_many(kernel, items, count, index_bits,
                  (uint32_t *)(void *)(kernel->item_room + network_bytes(kernel->capacity)));
    else if (count > 1)
        sort_leaf(kernel->path, kernel, items, items, count);
}
