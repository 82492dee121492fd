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

/* Negative, zero or positive. */
static inline int fingerprint_compare(fingerprint a, fingerprint b)
{
    return a.low != b.low ? (a.low > b.low) - (a.low < b.low) : (a.high > b.high) - (a.high < b.high);
}

static inline bool fingerprint_equal(fingerprint a, fingerprint b)
{
    return ((a.low ^ b.low) | (a.high ^ b.high)) == 0;
}

ALWAYS_INLINE uint64_t hash_mix(uint64_t a, uint64_t b)
{
    __extension__ unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* For tables in memory. It has no branch on the length of a short name, which has SLACK_BYTES behind it. */
ALWAYS_INLINE uint32_t hash_name(span name)
{
    static const uint64_t EDGE[8] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    constexpr uint64_t SALTS[] = {0xA0761D6478BD642F, 0xE7037ED1A0B428DB, 0x8EBC6AF09C88C6E3};
    if (UNLIKELY(name.bytes > sizeof EDGE / 2))
        return (uint32_t)hash_bytes(name, 0);
    const uint8_t *mask = (const uint8_t *)EDGE + sizeof EDGE / 2 - name.bytes;
    uint64_t low = hash_mix((load64(name.data) & load64(mask)) ^ SALTS[0],
                            (load64(name.data + 8) & load64(mask + 8)) ^ SALTS[1]);
    uint64_t high = hash_mix((load64(name.data + 16) & load64(mask + 16)) ^ SALTS[2],
                             (load64(name.data + 24) & load64(mask + 24)) ^ SALTS[0]);
    return (uint32_t)((low + high + name.bytes) * HASH_FACTOR >> 32);
}

#endif
