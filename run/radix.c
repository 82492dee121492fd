#include "run/radix.h"

#include "base/lanes.h"
#include "run/extremes.h"

constexpr size_t BATCH_RECORDS = 512;
constexpr size_t SAMPLES = 256;
/* Deeper passes find the true range of their words, so that no input makes them many. */
constexpr unsigned SAMPLED_DEPTHS = 2;
/* A pass aims at buckets of this part of the kernel, since they are seldom even. */
constexpr size_t LEAF_DIVISOR = 8;
constexpr size_t CACHE_LINE_BYTES = 64;

static uint8_t *record_at(const radix *self, unsigned side, size_t index)
{
    return self->sides[side] + index * self->keys->record_bytes;
}

static void make_words(const radix *self, radix_stretch stretch, size_t skipped, size_t count,
                       uint64_t *words)
{
    key_words_make(self->keys, self->kernel.path, stretch.word,
                   record_at(self, stretch.side, stretch.first + skipped), count, words);
}

ALWAYS_INLINE extremes widen(extremes range, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        range = extremes_with(range, words[i]);
    return range;
}

radix_digit radix_choose_digit(const radix *self, radix_stretch whole)
{
    bool samples = whole.depth < SAMPLED_DEPTHS;
    size_t step = samples ? size_divide_up(whole.count, SAMPLES) : BATCH_RECORDS;
    extremes range = NO_EXTREMES;
    for (size_t at = 0; at < whole.count; at += step) {
        uint64_t words[BATCH_RECORDS];
        size_t count = samples ? 1 : size_min(whole.count - at, step);
        make_words(self, whole, at, count, words);
        range = widen(range, words, count);
    }
    size_t wanted = size_clamp(whole.count * LEAF_DIVISOR / self->kernel.capacity, 2, RADIX_MOST_BUCKETS - 2);
    unsigned shift = 0;
    while ((range.most - range.least) >> shift >= wanted)
        shift++;
    return (radix_digit){range.least, shift, ((range.most - range.least) >> shift) + 3};
}

ALWAYS_INLINE size_t bucket_of(radix_digit digit, uint64_t word)
{
    return word < digit.least ? 0 : size_min((word - digit.least) >> digit.shift, digit.buckets - 2) + 1;
}

ALWAYS_INLINE void copy_record(uint8_t *to, const uint8_t *from, size_t bytes)
{
    if (bytes == 8)
        memcpy(to, from, 8);
    else if (bytes == 16)
        memcpy(to, from, 16);
    else if (bytes == 4)
        memcpy(to, from, 4);
    else
        lanes_copy_exactly(to, from, bytes);
}

/* Without `moves`, it only counts. */
ALWAYS_INLINE void deal(vector_path path, const radix *self, radix_stretch part, radix_digit digit,
                        bool moves, size_t *places)
{
    (void)path;
    const size_t bytes = self->keys->record_bytes;
    uint8_t *other = self->sides[!part.side];
    uint64_t words[BATCH_RECORDS] = {};
    for (size_t done = 0; done < part.count; done += BATCH_RECORDS) {
        size_t count = size_min(part.count - done, BATCH_RECORDS);
        make_words(self, part, done, count, words);
        for (size_t i = 0; i < BATCH_RECORDS; i++)
            words[i] = bucket_of(digit, words[i]);
        const uint8_t *from = record_at(self, part.side, part.first + done);
        for (size_t i = 0; !moves && i < count; i++)
            places[words[i]]++;
        for (size_t i = 0; moves && i < count; i++, from += bytes) {
            uint8_t *to = other + places[words[i]]++ * bytes;
            __builtin_prefetch(to + CACHE_LINE_BYTES, 1);
            copy_record(to, from, bytes);
        }
    }
}
VECTOR_VARIANTS(void, , deal,
                (const radix *self, radix_stretch part, radix_digit digit, bool moves, size_t *places), self,
                part, digit, moves, places);

void radix_count(const radix *self, radix_stretch part, radix_digit digit, size_t *counts)
{
    deal_variants[self->kernel.path](self, part, digit, false, counts);
}

void radix_scatter(const radix *self, radix_stretch part, radix_digit digit, size_t *places)
{
    deal_variants[self->kernel.path](self, part, digit, true, places);
}

radix_stretch radix_bucket(radix_stretch whole, radix_digit digit, size_t bucket, size_t first, size_t end)
{
    bool is_one_value = !digit.shift && bucket && bucket + 1 < digit.buckets;
    return (radix_stretch){first, end - first, whole.word + is_one_value, !whole.side,
                           is_one_value ? 0 : whole.depth + 1};
}

bool radix_is_leaf(const radix *self, radix_stretch stretch)
{
    return stretch.count <= self->kernel.capacity || stretch.word == self->keys->count;
}

void radix_put_back(const radix *self, radix_stretch stretch)
{
    if (stretch.side)
        memcpy(record_at(self, 0, stretch.first), record_at(self, 1, stretch.first),
               stretch.count * self->keys->record_bytes);
}

/* Sorts by as many of a word's bits as fit beside the index, from the spare array into the array, and leaves
 * those bits in `tops`. Returns how many were left out. */
ALWAYS_INLINE unsigned sort_by_word(vector_path path, const radix *self, radix_stretch leaf, uint64_t *tops)
{
    (void)path;
    uint64_t *items = self->kernel.items;
    make_words(self, leaf, 0, leaf.count, items);
    extremes range = widen(NO_EXTREMES, items, leaf.count);
    unsigned index_bits = bit_length(leaf.count);
    unsigned bits = bit_length(range.most - range.least) + index_bits;
    unsigned dropped = bits > ITEM_BITS ? bits - ITEM_BITS : 0;
    for (size_t i = 0; i < leaf.count; i++)
        items[i] = (items[i] - range.least) >> dropped << index_bits | i;
    sorter_sort_indexed_items(&self->kernel, leaf.count, index_bits, (range.most - range.least) >> dropped);

    const size_t bytes = self->keys->record_bytes, index_mask = ((size_t)1 << index_bits) - 1;
    const uint8_t *from = record_at(self, 1, leaf.first);
    uint8_t *to = record_at(self, 0, leaf.first);
    for (size_t i = 0; i < leaf.count; i++, to += bytes) {
        copy_record(to, from + (items[i] & index_mask) * bytes, bytes);
        tops[i] = items[i] >> index_bits;
    }
    return dropped;
}
VECTOR_VARIANTS(unsigned, return, sort_by_word, (const radix *self, radix_stretch leaf, uint64_t *tops), self,
                leaf, tops);

/* A group of ties uses only its own part of `tops`. */
static void finish(const radix *self, radix_stretch leaf, uint64_t *tops)
{
    if (!leaf.side)
        memcpy(record_at(self, 1, leaf.first), record_at(self, 0, leaf.first),
               leaf.count * self->keys->record_bytes);
    leaf.side = 1;
    size_t word = leaf.word + !sort_by_word_variants[self->kernel.path](self, leaf, tops);
    for (size_t end = 1; word < self->keys->count && end < leaf.count; end++) {
        if (tops[end - 1] != tops[end])
            continue;
        size_t start = end - 1;
        while (end < leaf.count && tops[end] == tops[start])
            end++;
        finish(self, (radix_stretch){.first = leaf.first + start, .count = end - start, .word = word},
               tops + start);
    }
}

void radix_finish(const radix *self, radix_stretch leaf)
{
    if (leaf.count < 2 || leaf.word == self->keys->count)
        radix_put_back(self, leaf);
    else
        finish(self, leaf, (uint64_t *)self->kernel.rows);
}
