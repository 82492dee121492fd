/* A bitonic sorting network for a few thousand words, on AVX2. No branch depends on them, so skewed text and
 * ties cost no more than random numbers do. Private to items.c. */
#ifndef RUN_NETWORK_H
#define RUN_NETWORK_H

#include "base/vector.h"

/* It may read up to this many words more. */
constexpr size_t NETWORK_BUNDLE_WORDS = 32;
constexpr size_t NETWORK_ALIGNMENT_BYTES = 32;

/* The words are below ITEM_LIMIT, and `to` may be `from`. `room` is aligned, and has the next power of two of
 * words, or a bundle. */
void network_sort(const uint64_t *from, uint64_t *to, size_t count, void *room);

#endif
