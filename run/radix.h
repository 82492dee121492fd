/* The steps of a stable sort of short records themselves, with no rows or entries. A *pass* deals a stretch
 * of the array into buckets, by a digit of one word of the key, and moves it to the other of two arrays. A
 * stretch that fits in cache is finished by the sort kernel. Private to array_sort.c. */
#ifndef RUN_RADIX_H
#define RUN_RADIX_H

#include "key/words.h"
#include "run/sort.h"

constexpr size_t RADIX_MOST_BUCKETS = 2048 + 2;

/* One worker's means. */
typedef struct radix {
    const key_words *keys;
    uint8_t *sides[2]; /* The array, and the spare one. */
    sorter kernel;
} radix;

/* Records that are equal in all words before `word`. */
typedef struct radix_stretch {
    size_t first, count;
    size_t word;
    unsigned side, depth;
} radix_stretch;

/* The first bucket takes the words below `least`, and the last those that lie beyond the others. */
typedef struct radix_digit {
    uint64_t least;
    unsigned shift;
    size_t buckets;
} radix_digit;

radix_digit radix_choose_digit(const radix *self, radix_stretch whole);
/* Adds to each bucket's count. */
void radix_count(const radix *self, radix_stretch part, radix_digit digit, size_t *counts);
/* `places` has each bucket's next place on the other side. */
void radix_scatter(const radix *self, radix_stretch part, radix_digit digit, size_t *places);
radix_stretch radix_bucket(radix_stretch whole, radix_digit digit, size_t bucket, size_t first, size_t end);

/* Whether it takes no further pass. */
bool radix_is_leaf(const radix *self, radix_stretch stretch);
/* Leaves such a stretch sorted, in the array. */
void radix_finish(const radix *self, radix_stretch leaf);
/* Leaves any stretch in the array, in the order that it has. */
void radix_put_back(const radix *self, radix_stretch stretch);

#endif
