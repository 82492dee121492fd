/* The least and the most of some words. Private to this folder. */
#ifndef RUN_EXTREMES_H
#define RUN_EXTREMES_H

#include "base/bytes.h"

typedef struct extremes {
    uint64_t least, most;
} extremes;

constexpr extremes NO_EXTREMES = {UINT64_MAX, 0};

ALWAYS_INLINE extremes extremes_with(extremes range, uint64_t word)
{
    return (extremes){size_min(range.least, word), size_max(range.most, word)};
}

#endif
