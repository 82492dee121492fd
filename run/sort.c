/* Each row becomes one 64-bit item: key bits above, its index below. Items are distinct, so any way of
 * sorting them is stable. A round takes a 16-byte excerpt of the keys, packs only the bits that differ among
 * them, sorts the items, and leaves each group of ties to a further round behind that excerpt.
 *
 * Items are sorted by an MSD radix over the range that they really span, down to small buckets. One
 * branch-free pass then finishes all of those, since no item is further than a bucket from its place. */
#include "run/sort.h"

#include "base/hash.h"
#include "base/order.h"
#include "run/strays.h"

constexpr size_t EXCERPT_BYTES = 16;
/* Each item is compared with this many neighbours on both sides, so buckets of one more need no radix. */
constexpr size_t REACH = 11;
constexpr size_t PAD_ITEMS = 24;
constexpr size_t FEW_ITEMS = 7;
/* More buckets than this no longer keep their counts in cache. */
constexpr unsigned MOST_DIGIT_BITS = 15;
/* A shorter shared prefix leaves enough of the excerpt, and is not worth a pass of its own. */
constexpr size_t LEAST_SKIP_BYTES = 6;
constexpr size_t TIE_SAMPLES = 32;
constexpr size_t LEAST_REPEATS = 2;
constexpr size_t LEAST_TIED_ITEMS = 128;
constexpr size_t MOST_VALUES = 16383;

typedef struct sort_state {
    const row *rows;
    words2 *excerpts;
    uint64_t *spare;
    uint32_t *counts;
    unsigned index_bits;
    uint64_t index_mask;
} sort_state;

typedef struct extremes {
    uint64_t least, most;
} extremes;

ALWAYS_INLINE void extremes_add(extremes *self, uint64_t value)
{
    self->least = value < self->least ? value : self->least;
    self->most = value > self->most ? value : self->most;
}

static void refine_bucket(uint64_t *items, uint64_t *other, size_t count, unsigned index_bits,
                          uint32_t *counts);

/* Moves the items to `to`, so that they are sorted but for buckets within REACH. It spoils `from`. */
ALWAYS_INLINE void distribute(uint64_t *from, uint64_t *to, size_t count, extremes range, unsigned index_bits,
                              uint32_t *counts)
{
    uint64_t base = range.least >> index_bits << index_bits;
    unsigned range_bits = bit_length(range.most - base);
    unsigned digit_bits = (unsigned)size_min(bit_length(count) - 1, MOST_DIGIT_BITS);
    unsigned shift = range_bits > index_bits + digit_bits ? range_bits - digit_bits : index_bits;
    size_t buckets = ((range.most - base) >> shift) + 1;

    memset(counts, 0, buckets * sizeof *counts);
    for (size_t i = 0; i < count; i++)
        counts[(from[i] - base) >> shift]++;
    uint32_t filled = 0, largest = 0;
    for (size_t bucket = 0; bucket < buckets; bucket++) {
        uint32_t size = counts[bucket];
        largest = size > largest ? size : largest;
        counts[bucket] = filled;
        filled += size;
    }
    for (size_t i = 0; i < count; i++)
        to[counts[(from[i] - base) >> shift]++] = from[i];

    /* Equal keys arrive in index order and keep it. */
    if (largest <= REACH + 1 || shift == index_bits)
        return;
    for (size_t bucket = 0, start = 0; bucket < buckets; start = counts[bucket++])
        if (counts[bucket] - start > REACH + 1)
            refine_bucket(to + start, from, counts[bucket] - start, index_bits, counts + buckets);
}

__attribute__((noinline)) static void refine_bucket(uint64_t *items, uint64_t *other, size_t count,
                                                    unsigned index_bits, uint32_t *counts)
{
    extremes range = {UINT64_MAX, 0};
    for (size_t i = 0; i < count; i++) {
        other[i] = items[i];
        extremes_add(&range, items[i]);
    }
    if ((range.least ^ range.most) >> index_bits)
        distribute(other, items, count, range, index_bits, counts);
}

/* An item's place is its index, plus the smaller ones just after it, less the larger ones just before it. */
#define SETTLE_BY_NEIGHBOURS(lane_count)                                                           \
    typedef int64_t lanes __attribute__((vector_size(8 * (lane_count)), aligned(8), may_alias));   \
    for (size_t i = 0; i < count; i += (lane_count)) {                                             \
        lanes own = *(const lanes *)(from + i), moves = {};                                        \
        _Pragma("GCC unroll 16") for (size_t step = 1; step <= reach; step++) moves +=             \
            (*(const lanes *)(from + i - step) > own) - (own > *(const lanes *)(from + i + step)); \
        _Pragma("GCC unroll 8") for (size_t lane = 0; lane < (lane_count); lane++)                 \
            to[i + lane + (size_t)moves[lane]] = from[i + lane];                                   \
    }

/* Vectors are split to fit the function that spells them out, even if it is inlined into a wider one. */
TARGET_AVX512 static inline void settle_avx512(const uint64_t *from, uint64_t *to, size_t count,
                                               size_t reach){SETTLE_BY_NEIGHBOURS(8)}

TARGET_AVX2 static inline void settle_avx2(const uint64_t *from, uint64_t *to, size_t count,
                                           size_t reach){SETTLE_BY_NEIGHBOURS(4)}

/* Finishes the sort, from a padded array into `to`. */
ALWAYS_INLINE void settle(vector_path path, uint64_t *from, uint64_t *to, size_t count, size_t reach)
{
    if (path == VECTOR_PORTABLE) {
        for (size_t i = 0; i < count; i++) {
            size_t place = i;
            for (; place && to[place - 1] > from[i]; place--)
                to[place] = to[place - 1];
            to[place] = from[i];
        }
        return;
    }
    /* The last vector writes past `count`, where the next group's items are. */
    uint64_t neighbours[8];
    memcpy(neighbours, to + count, sizeof neighbours);
    for (size_t i = 0; i < PAD_ITEMS; i++)
        from[count + i] = INT64_MAX;
    if (path == VECTOR_AVX512)
        settle_avx512(from, to, count, reach);
    else
        settle_avx2(from, to, count, reach);
    memcpy(to + count, neighbours, sizeof neighbours);
}

/* The items' keys are packed in `items` if they are many, else in the spare array. */
ALWAYS_INLINE void sort_items(vector_path path, const sort_state *self, uint64_t *items, size_t count,
                              extremes range)
{
    if (count > REACH + 1)
        distribute(items, self->spare, count, range, self->index_bits, self->counts);
    if (count <= 4)
        settle(path, self->spare, items, count, 3);
    else
        settle(path, self->spare, items, count, REACH);
}

ALWAYS_INLINE uint64_t *packing_place(const sort_state *self, uint64_t *items, size_t count)
{
    return count > REACH + 1 ? items : self->spare;
}

/* Whether a few items, picked evenly, already repeat each other. */
ALWAYS_INLINE bool has_many_ties(const sort_state *self, const uint64_t *items, size_t count)
{
    uint64_t seen[TIE_SAMPLES * 4];
    memset(seen, 0xFF, sizeof seen);
    size_t repeats = 0;
    for (size_t i = 0, step = count / TIE_SAMPLES; i < TIE_SAMPLES; i++) {
        uint64_t bits = items[i * step] >> self->index_bits, *slot = &seen[bits * HASH_FACTOR >> 57];
        repeats += *slot == bits;
        *slot = bits;
    }
    return repeats >= LEAST_REPEATS;
}

/* Numbers the distinct keys as they appear, sorts only those, and deals the items out by their number. A
 * radix would take several passes to part a hot key from its neighbours. False if there are too many after
 * all. */
ALWAYS_INLINE bool sort_by_values(vector_path path, const sort_state *self, uint64_t *items, size_t count,
                                  extremes range)
{
    /* The excerpts have served, and their place has room for all of this. */
    size_t most_values = size_min(count / 3, MOST_VALUES);
    unsigned table_bits = bit_length(most_values) + 1;
    uint64_t *values = (uint64_t *)self->excerpts;
    uint32_t *places = (uint32_t *)(values + most_values + PAD_ITEMS);
    uint16_t *numbers = (uint16_t *)(places + most_values + 2), *table = numbers + count;
    memset(table, 0, sizeof *table << table_bits);

    size_t value_count = 0, table_mask = ((size_t)1 << table_bits) - 1;
    memset(places, 0, (most_values + 2) * sizeof *places);
    /* No branch tells a new key from a known one, as it could not be predicted. */
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = items[i] & ~self->index_mask;
        size_t slot = bits * HASH_FACTOR >> (64 - table_bits), number;
        values[0] = values[value_count + 1] = bits;
        while (UNLIKELY(values[number = table[slot]] != bits))
            slot = (slot + 1) & table_mask;
        size_t is_new = !number;
        value_count += is_new;
        if (UNLIKELY(value_count > most_values))
            return false;
        number |= value_count & -is_new;
        numbers[i] = table[slot] = (uint16_t)number;
        places[number]++;
    }

    uint64_t *packed = packing_place(self, values, value_count);
    for (size_t i = 0; i < value_count; i++)
        packed[i] = values[i + 1] | i;
    sort_items(path, self, values, value_count,
               (extremes){range.least & ~self->index_mask, range.most | self->index_mask});
    for (uint32_t i = 0, filled = 0; i < value_count; i++) {
        uint32_t *place = &places[(values[i] & self->index_mask) + 1], size = *place;
        *place = filled;
        filled += size;
    }
    for (size_t i = 0; i < count; i++)
        self->spare[places[numbers[i]]++] = items[i];
    memcpy(items, self->spare, count * sizeof *items);
    return true;
}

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
        extremes_add(lengths, owner->key_bytes);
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
    unsigned room = 63 - self->index_bits;
    size_t covered = fit_mask(path, &high_mask, &room);
    size_t low_covered = fit_mask(path, &low_mask, &room);
    unsigned low_bits = (unsigned)__builtin_popcountll(low_mask);

    uint64_t *packed = packing_place(self, items, count);
    extremes range = {UINT64_MAX, 0};
    for (size_t i = 0; i < count; i++) {
        const uint8_t *excerpt = (const uint8_t *)&self->excerpts[i];
        uint64_t bits = bits_extract(path, load64_big(excerpt), high_mask) << low_bits |
                        bits_extract(path, load64_big(excerpt + 8), low_mask);
        packed[i] = bits << self->index_bits | (items[i] & self->index_mask);
        extremes_add(&range, packed[i]);
    }
    if (count < LEAST_TIED_ITEMS || !has_many_ties(self, items, count) ||
        !sort_by_values(path, self, items, count, range))
        sort_items(path, self, items, count, range);
    return covered < 8 ? covered : 8 + low_covered;
}

/* For keys that differ only in how many zero bytes they end with. */
static void sort_by_length(const sort_state *self, uint64_t *items, size_t count)
{
    uint64_t *packed = packing_place(self, items, count);
    extremes range = {UINT64_MAX, 0};
    for (size_t i = 0; i < count; i++) {
        uint64_t index = items[i] & self->index_mask;
        packed[i] = (uint64_t)self->rows[index].key_bytes << self->index_bits | index;
        extremes_add(&range, packed[i]);
    }
    sort_items(VECTOR_PORTABLE, self, items, count, range);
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
        extremes lengths = {UINT64_MAX, 0};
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

/* Two sides halve the chain of comparisons. */
ALWAYS_INLINE extremes extremes_of(const uint64_t *items, size_t count)
{
    extremes front = {UINT64_MAX, 0}, back = front;
    for (size_t i = 0; i < (count + 1) / 2; i++) {
        extremes_add(&front, items[i]);
        extremes_add(&back, items[count - 1 - i]);
    }
    return (extremes){size_min(front.least, back.least), size_max(front.most, back.most)};
}

ALWAYS_INLINE void sort_bare_items(vector_path path, const sorter *kernel, size_t count, unsigned index_bits,
                                   extremes range)
{
    const sort_state self = {.spare = kernel->spare, .counts = kernel->counts, .index_bits = index_bits};
    if (!index_bits)
        range = extremes_of(kernel->items, count);
    if (count <= REACH + 1)
        memcpy(self.spare, kernel->items, count * sizeof *self.spare);
    sort_items(path, &self, kernel->items, count, range);
}
VECTOR_VARIANTS(void, , sort_bare_items,
                (const sorter *kernel, size_t count, unsigned index_bits, extremes range), kernel, count,
                index_bits, range);

void sorter_sort_items(const sorter *self, size_t count)
{
    sort_bare_items_variants[self->path](self, count, 0, (extremes){UINT64_MAX, 0});
}

void sorter_sort_indexed_items(const sorter *self, size_t count, unsigned index_bits, uint64_t most)
{
    sort_bare_items_variants[self->path](self, count, index_bits, (extremes){0, most << index_bits});
}

size_t sorter_bytes(size_t capacity)
{
    /* Nested digits take at most 64 bits in all. */
    size_t digit_bits = size_clamp(bit_length(capacity), 2, MOST_DIGIT_BITS + 1) - 1;
    size_t count_slots = (64 / digit_bits + 1) << digit_bits;
    return 2 * capacity * sizeof(row) + (2 * capacity + 3 * (size_t)PAD_ITEMS) * sizeof(uint64_t) +
           count_slots * sizeof(uint32_t);
}

sorter sorter_at(void *memory, size_t capacity, vector_path path)
{
    sorter self = {.path = path, .capacity = capacity, .rows = memory};
    self.sorted = self.rows + capacity;
    self.items = (uint64_t *)(self.sorted + capacity);
    self.spare = self.items + capacity + 2 * (size_t)PAD_ITEMS;
    self.counts = (uint32_t *)(self.spare + capacity + PAD_ITEMS);
    memset(self.spare - PAD_ITEMS, 0, PAD_ITEMS * sizeof *self.spare);
    return self;
}

row *sorter_sort(const sorter *self, size_t count)
{
    return sorter_sort_behind(self, count, 0);
}

row *sorter_sort_behind(const sorter *self, size_t count, size_t shared_bytes)
{
    size_t ordered = sort_find_disorder(self->path, self->rows, count, false);
    if (ordered == count)
        return self->rows;

    unsigned index_bits = bit_length(count - 1);
    /* The excerpts borrow the result's place until it is written. */
    sort_state first = {self->rows, (words2 *)self->sorted,         self->spare, self->counts,
                        index_bits, ((uint64_t)1 << index_bits) - 1};
    ordered = strays_set_apart(self, count, ordered);
    if (ordered) {
        sort_nested(self->path, &first, self->items + ordered, count - ordered, shared_bytes);
        strays_put_back(self, count, ordered, first.index_mask);
        return self->sorted;
    }
    for (size_t i = 0; i < count; i++)
        self->items[i] = i;
    sort_nested(self->path, &first, self->items, count, shared_bytes);
    for (size_t i = 0; i < count; i++)
        self->sorted[i] = self->rows[self->items[i] & first.index_mask];
    return self->sorted;
}
