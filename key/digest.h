/* The hash behind key_hash. Hash partitions are promised to stay the
 * same in every release, so its results must never change. */
#ifndef KEY_DIGEST_H
#define KEY_DIGEST_H

#include "base/bytes.h"

ALWAYS_INLINE uint64_t digest_mix(uint64_t state)
{
    state *= 0x9E3779B97F4A7C15;
    return state ^ state >> 32;
}

/* Reads up to 8 bytes past the value, and ignores them. */
ALWAYS_INLINE uint64_t digest_span(span value, uint64_t seed)
{
    uint64_t state = digest_mix(seed + value.bytes);
    size_t at = 0;
    for (; at + 8 <= value.bytes; at += 8)
        state = digest_mix(state ^ load64(value.data + at));
    uint64_t rest = load64(value.data + at) & (((uint64_t)1 << 8 * (value.bytes - at)) - 1);
    return digest_mix(digest_mix(state ^ rest));
}

#endif
