/* Each row becomes one 64-bit item: key bits above, its index below. Items are distinct, so any way of
 * sorting them is stable. A round takes a 16-byte excerpt of the keys, packs only the bits that differ among
 * them, sorts the items, and leaves each group of ties to a further round behind that excerpt. */
#include "run/sort.h"

#include "base/order.h"
#include "run/extremes.h"
#include "run/items.h"
#include "run/strays.h"

constexpr size_t EXCERPT_BYTES = 16;
constexpr size_t FEW_ITEMS = 7;
/* A shorter shared prefix leaves enough of the excerpt, and is not worth a pass of its own. */
constexpr size_t LEAST_SKIP_BYTES = 6;

typedef struct sort_state {
    const row *rows;
    words2 *excerpts;
    const sorter *kernel;
    unsigned index_bits;
    uint64_t index_mask;
} sort_state;

ALWAYS_INLINE span span_from(span whole, size_t skipped)
{
    return (span){whole.data + skipped, whole.bytes - skipped};
}

ALWAYS_INLINE span key_from(const sort_state *self, uint64_t item, size_t depth)
{
    const row *owner = &self->rows[item & self->index_mask];
    size_t skipped = size_min(depth, owner->key_bytes);
    return (span){owner->key + skipped, owner->key_bytes - skipped};
}

ALWAYS_INLINE size_t skip_shared_prefix(vector_path path, const sort_state *self, const uint64_t *items,
                                        size_t count, size_t depth)
{
    span first = key_from(self, items[0], depth);
    size_t shared = first.bytes;
    for (size_t i = count - 1; i > 0 && shared >= LEAST_SKIP_BYTES; i--) {
        span other = key_from(self, items[i], depth);
        shared = order_shared_bytes(path, first.data, other.data, size_min(shared, other.bytes));
    }
    return shared >= LEAST_SKIP_BYTES ? depth + shared : depth;
}

/* Stores each key's excerpt, padded with zeros, and returns the bits that differ among them. */
ALWAYS_INLINE words2 load_excerpts(const sort_state *self, const uint64_t *items, size_t count, size_t depth,
                                   extremes *lengths)
{
    words2 any = {0, 0}, all = ~any;
    for (size_t i = 0; i < count; i++) {
        const row *owner = &self->rows[items[i] & self->index_mask];
        words2 excerpt = lanes_first_bytes(key_from(self, items[i], depth));
        self->excerpts[i] = excerpt;
        any |= excerpt;
        all &= excerpt;
        *lengths = extremes_with(*lengths, owner->key_bytes);
    }
    return any ^ all;
}

/* Trims a word's differing bits to the first `*room`, and returns how many of its bytes that covers whole. */
ALWAYS_INLINE size_t fit_mask(vector_path path, uint64_t *mask, unsigned *room)
{
    if (path == VECTOR_PORTABLE && *mask)
        *mask = (UINT64_MAX >> __builtin_clzll(*mask)) & (UINT64_MAX << __builtin_ctzll(*mask));
    unsigned bits = (unsigned)__builtin_popcountll(*mask);
    if (bits <= *room) {
        *room -= bits;
        return 8;
    }
    uint64_t first_dropped = bits_select(path, *mask, bits - *room - 1);
    *mask &= ~(first_dropped | (first_dropped - 1));
    *room = 0;
    return (size_t)__builtin_clzll(first_dropped) / 8;
}

/* Sorts by the excerpts, and returns how many of their bytes tied items now share. */
ALWAYS_INLINE size_t sort_by_excerpts(vector_path path, const sort_state *self, uint64_t *items, size_t count,
                                      words2 differing)
{
    uint64_t high_mask = __builtin_bswap64(differing[0]), low_mask = __builtin_bswap64(differing[1]);
    unsigned room = ITEM_BITS - self->index_bits;
    size_t covered = fit_mask(path, &high_mask, &room);
    size_t low_covered = fit_mask(path, &low_mask, &room);
    unsigned low_bits = (unsigned)__builtin_popcountll(low_mask);

    for (size_t i = 0; i < count; i++) {
        const uint8_t *excerpt = (const uint8_t *)&self->excerpts[i];
        uint64_t bits = bits_extract(path, load64_big(excerpt), high_mask) << low_bits |
                        bits_extract(path, load64_big(excerpt + 8), low_mask);
        items[i] = bits << self->index_bits | (items[i] & self->index_mask);
    }
    items_sort(self->kernel, items, count, self->index_bits, ITEM_BITS - room);
    return covered < 8 ? covered : 8 + low_covered;
}

/* For keys that differ only in how many zero bytes they end with. */
static void sort_by_length(const sort_state *self, uint64_t *items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t index = items[i] & self->index_mask;
        items[i] = (uint64_t)self->rows[index].key_bytes << self->index_bits | index;
    }
    items_sort(self->kernel, items, count, self->index_bits, ITEM_BITS);
}

/* Compares each two, so it needs no further round and has no branch that depends on the keys. */
ALWAYS_INLINE void sort_few(vector_path path, const sort_state *self, uint64_t *items, size_t count,
                            size_t depth)
{
    uint64_t given[FEW_ITEMS];
    span keys[FEW_ITEMS];
    size_t places[FEW_ITEMS];
    for (size_t i = 0; i < count; i++) {
        keys[i] = key_from(self, given[i] = items[i], 0);
        size_t place = 0;
        for (size_t earlier = 0; earlier < i; earlier++) {
            size_t skipped = size_min(depth, size_min(keys[i].bytes, keys[earlier].bytes));
            bool is_above =
                order_compare(path, span_from(keys[earlier], skipped), span_from(keys[i], skipped)) > 0;
            places[earlier] += is_above;
            place += !is_above;
        }
        places[i] = place;
    }
    for (size_t i = 0; i < count; i++)
        items[places[i]] = given[i];
}

static void sort_nested(vector_path path, const sort_state *self, uint64_t *items, size_t count,
                        size_t depth);

/* Sorts items whose keys share `depth` bytes. It loops on a group of more than half, so nesting stays
 * shallow. */
ALWAYS_INLINE void sort_group(vector_path path, const sort_state *shared, uint64_t *items, size_t count,
                              size_t depth)
{
    const sort_state local = *shared, *self = &local;
    while (count) {
        depth = skip_shared_prefix(path, self, items, count, depth);
        extremes lengths = NO_EXTREMES;
        words2 differing = load_excerpts(self, items, count, depth, &lengths);
        if (!(differing[0] | differing[1])) {
            depth += EXCERPT_BYTES;
            if (depth < lengths.most)
                continue;
            if (lengths.least != lengths.most)
                sort_by_length(shared, items, count);
            return;
        }
        depth += sort_by_excerpts(path, self, items, count, differing);
        if (depth >= lengths.most && lengths.least == lengths.most)
            return;

        size_t major_start = 0, major_count = 0;
        for (size_t end = 1; end < count; end++) {
            if ((items[end - 1] ^ items[end]) > self->index_mask)
                continue;
            size_t start = end++ - 1;
            while (end < count && (items[start] ^ items[end]) <= self->index_mask)
                end++;
            if (end - start == 2) {
                sort_few(path, self, items + start, 2, depth);
            } else if (end - start <= FEW_ITEMS) {
                sort_few(path, self, items + start, end - start, depth);
            } else if (end - start > count / 2) {
                major_start = start;
                major_count = end - start;
            } else {
                sort_nested(path, shared, items + start, end - start, depth);
            }
        }
        items += major_start;
        count = major_count;
    }
}
VECTOR_VARIANTS(void, , sort_group, (const sort_state *self, uint64_t *items, size_t count, size_t depth),
                self, items, count, depth);

__attribute__((noinline)) static void sort_nested(vector_path path, const sort_state *self, uint64_t *items,
                                                  size_t count, size_t depth)
{
    sort_group_variants[path](self, items, count, depth);
}

ALWAYS_INLINE size_t find_disorder(vector_path path, const row *rows, size_t count, bool strict)
{
    size_t i = 1;
    while (i < count && order_compare(path, row_key(&rows[i - 1]), row_key(&rows[i])) < (strict ? 0 : 1))
        i++;
    return size_min(i, count);
}
VECTOR_VARIANTS(size_t, return, find_disorder, (const row *rows, size_t count, bool strict), rows, count,
                strict);

size_t sort_find_disorder(vector_path path, const row *rows, size_t count, bool strict)
{
    return find_disorder_variants[path](rows, count, strict);
}

void sorter_sort_items(const sorter *self, size_t count)
{
    items_sort(self, self->items, count, 0, bit_length(ITEM_LIMIT));
}

void sorter_sort_indexed_items(const sorter *self, size_t count, unsigned index_bits, uint64_t most)
{
    items_sort(self, self->items, count, index_bits, index_bits + bit_length(most));
}

size_t sorter_bytes(size_t capacity)
{
    return 2 * (capacity * sizeof(row) + (capacity + ITEMS_SLACK) * sizeof(uint64_t)) +
           items_room_bytes(capacity);
}

sorter sorter_at(void *memory, size_t capacity, vector_path path)
{
    sorter self = {.path = path, .capacity = capacity, .rows = memory};
    self.sorted = self.rows + capacity;
    self.items = (uint64_t *)(self.sorted + capacity);
    self.spare = self.items + capacity + ITEMS_SLACK;
    self.item_room = (uint8_t *)(self.spare + capacity + ITEMS_SLACK);
    return self;
}

row *sorter_sort(const sorter *self, size_t count)
{
    return sorter_sort_behind(self, count, 0);
}

row *sorter_sort_behind(const sorter *self, size_t count, size_t shared_bytes)
{
    size_t disorder = sort_find_disorder(self->path, self->rows, count, false);
    if (disorder == count)
        return self->rows;

    unsigned index_bits = bit_length(count - 1);
    /* The excerpts borrow the result's place until it is written. */
    sort_state first = {self->rows, (words2 *)self->sorted, self, index_bits,
                        ((uint64_t)1 << index_bits) - 1};
    size_t in_order = strays_set_apart(self, count, disorder);
    if (in_order) {
        sort_nested(self->path, &first, self->items + in_order, count - in_order, shared_bytes);
        strays_put_back(self, count, in_order, first.index_mask);
        return self->sorted;
    }
    for (size_t i = 0; i < count; i++)
        self->items[i] = i;
    sort_nested(self->path, &first, self->items, count, shared_bytes);
    for (size_t i = 0; i < count; i++)
        self->sorted[i] = self->rows[self->items[i] & first.index_mask];
    return self->sorted;
}
