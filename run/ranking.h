/* Finds a word's place among sorted ones, without a branch. A table by the word's top bits leaves only a few
 * steps of a binary search, unless the words crowd together. Private to bins.c. */
#ifndef RUN_RANKING_H
#define RUN_RANKING_H

#include "base/vector.h"

typedef struct ranking {
    uint64_t *edges; /* The first is 0. More than as many follow, all ones. */
    uint16_t *cells; /* The last edge that is not above each one's least word. */
    size_t count;
    uint64_t least;
    unsigned shift;
    size_t first_step;
} ranking;

size_t ranking_bytes(size_t count);
/* The caller then fills in the edges but for the first, and completes it. */
ranking ranking_at(void *memory, size_t count);
void ranking_complete(ranking *self);
/* For each word, the last edge that is not above it. */
void ranking_find(const ranking *self, vector_path path, const uint64_t *words, size_t count,
                  uint16_t *found);

#endif
