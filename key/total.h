/* Exact sums of decimal numbers, as bytes that need no alignment. A total has the most decimals of its
 * values.
 *
 *   i128 units | u64 facts: 48 bits that count the values, then 8 of decimals, then flags
 *
 * One that outgrows this is wide: in place of its units it has a u64 count of digits, and a u64 of twice its
 * decimals plus its sign. Its digits follow, at least one. All zero is the total of no values. */
#ifndef KEY_TOTAL_H
#define KEY_TOTAL_H

#include "base/buffer.h"
#include "key/number.h"

__extension__ typedef __int128 total_units;

constexpr size_t TOTAL_BYTES = 24;
constexpr size_t TOTAL_FACTS_AT = 16;
constexpr unsigned TOTAL_DECIMALS_SHIFT = 48;
/* An exponent may stand for this many zeros. */
constexpr int64_t TOTAL_MOST_ZEROS = 10000;

ALWAYS_INLINE void total_put_small(uint8_t *to, int64_t units, size_t decimals)
{
    store64(to, (uint64_t)units);
    store64(to + 8, (uint64_t)(units >> 63));
    store64(to + TOTAL_FACTS_AT, decimals << TOTAL_DECIMALS_SHIFT | 1);
}

/* The total of one finite value, with that many decimals, which are at least those that it needs. */
void total_put(key_sink *sink, const decimal *value, size_t decimals);
size_t total_bytes(const uint8_t *self);
uint64_t total_values(const uint8_t *self);

ALWAYS_INLINE total_units total_units_of(const uint8_t *self)
{
    total_units units;
    memcpy(&units, self, sizeof units);
    return units;
}

/* For two totals that are not wide: whether total_add_quickly can add them. */
ALWAYS_INLINE bool totals_are_alike(const uint8_t *a, const uint8_t *b)
{
    total_units sum;
    return !((load64(a + TOTAL_FACTS_AT) ^ load64(b + TOTAL_FACTS_AT)) >> TOTAL_DECIMALS_SHIFT) &&
           !__builtin_add_overflow(total_units_of(a), total_units_of(b), &sum);
}

ALWAYS_INLINE void total_add_quickly(uint8_t *self, const uint8_t *added)
{
    total_units sum = total_units_of(self) + total_units_of(added);
    store64(self, (uint64_t)sum);
    store64(self + 8, (uint64_t)(sum >> 64));
    store64(self + TOTAL_FACTS_AT,
            load64(self + TOTAL_FACTS_AT) +
                (load64(added + TOTAL_FACTS_AT) & (((uint64_t)1 << TOTAL_DECIMALS_SHIFT) - 1)));
}

/* The most by which a sum is longer than its two totals. */
constexpr size_t TOTAL_GROWTH_BYTES = 96;
/* Writes their sum, and returns its length. */
size_t total_add(const uint8_t *a, const uint8_t *b, uint8_t *to);

/* Whether some value was read with a decimal comma. */
bool total_has_comma(const uint8_t *self);
bool total_is_whole(const uint8_t *self);
/* These take a total of some values. */
void total_spell(const uint8_t *self, uint8_t mark, buffer *text);
/* With up to six more decimals, rounded half to even. */
void total_spell_mean(const uint8_t *self, uint8_t mark, buffer *text);

#endif
