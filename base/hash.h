/* Checksums and fingerprints, by XXH3. Their values are the same on every host and release. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include "base/bytes.h"

/* Spreads a word's bits towards the top when multiplied in: 2^64 over the golden ratio. */
#define HASH_FACTOR UINT64_C(0x9E3779B97F4A7C15)

/* Wide enough to stand in for the bytes themselves. */
typedef struct fingerprint {
    uint64_t low, high;
} fingerprint;

uint64_t hash_bytes(span data, uint64_t seed);
fingerprint hash_fingerprint(span data);

static inline bool fingerprint_equal(fingerprint a, fingerprint b)
{
    return ((a.low ^ b.low) | (a.high ^ b.high)) == 0;
}

#endif
