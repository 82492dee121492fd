/* The random word that breaks ties. It is a keyed permutation of the record's number, so no two records tie,
 * and nothing depends on who reads a record. Checkpoints store these words, so they must never change. */
#ifndef KEY_SHUFFLE_H
#define KEY_SHUFFLE_H

#include "base/hash.h"

typedef struct shuffler {
    uint64_t salts[2];
    uint64_t origin; /* A record's number, less its address. */
} shuffler;

/* The finaliser of SplitMix64. */
ALWAYS_INLINE uint64_t shuffle_mix(uint64_t word)
{
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9;
    word = (word ^ word >> 27) * 0x94D049BB133111EB;
    return word ^ word >> 31;
}

static inline shuffler shuffler_make(uint64_t seed)
{
    return (shuffler){.salts = {shuffle_mix(seed + HASH_FACTOR), shuffle_mix(seed + 2 * HASH_FACTOR)}};
}

ALWAYS_INLINE uint64_t shuffler_word(const shuffler *self, const uint8_t *record)
{
    return shuffle_mix(shuffle_mix((self->origin + (uintptr_t)record) ^ self->salts[0]) + self->salts[1]);
}

#endif
