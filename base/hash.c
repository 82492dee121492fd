#include "base/hash.h"

#include <xxhash.h>
#if defined(__x86_64__)
/* Replaces the calls below with ones that pick their vector width at run time. */
#include <xxh_x86dispatch.h>
#endif

uint64_t hash_bytes(span data, uint64_t seed)
{
    return XXH3_64bits_withSeed(data.data, data.bytes, seed);
}

fingerprint hash_fingerprint(span data)
{
    XXH128_hash_t hash = XXH3_128bits(data.data, data.bytes);
    return (fingerprint){hash.low64, hash.high64};
}
