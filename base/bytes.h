/* Byte strings, and the unaligned loads and copies that the hot paths are built from. */
#ifndef BASE_BYTES_H
#define BASE_BYTES_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numasort needs a little-endian host");

/* Every buffer of records or keys has this many spare bytes behind it, so that hot loops may read and write
 * whole vectors past the end of a value. What they read there is unspecified. */
constexpr size_t SLACK_BYTES = 128;

/* Borrowed bytes. */
typedef struct span {
    const uint8_t *data;
    size_t bytes;
} span;

static inline span span_of_text(const char *text)
{
    return (span){(const uint8_t *)text, strlen(text)};
}

static inline bool span_equal(span a, span b)
{
    return a.bytes == b.bytes && (a.bytes == 0 || memcmp(a.data, b.data, a.bytes) == 0);
}

static inline size_t size_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t size_clamp(size_t value, size_t least, size_t most)
{
    return size_max(least, size_min(value, most));
}

static inline size_t size_divide_up(size_t value, size_t divisor)
{
    return value / divisor + (value % divisor != 0);
}

static inline size_t size_round_up(size_t value, size_t unit)
{
    return size_divide_up(value, unit) * unit;
}

/* These two stand in for <stdbit.h>, which glibc has only from 2.39. */

ALWAYS_INLINE unsigned bit_length(uint64_t value)
{
    return 64 - (unsigned)__builtin_clzg(value, 64);
}

/* The greatest power of two that is not above it, or 0. */
ALWAYS_INLINE uint64_t bit_floor(uint64_t value)
{
    return value ? (uint64_t)1 << (63 - __builtin_clzll(value)) : 0;
}

ALWAYS_INLINE uint32_t load32(const void *from)
{
    uint32_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

ALWAYS_INLINE uint64_t load64(const void *from)
{
    uint64_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

ALWAYS_INLINE void store32(void *to, uint32_t value)
{
    memcpy(to, &value, sizeof value);
}

ALWAYS_INLINE void store64(void *to, uint64_t value)
{
    memcpy(to, &value, sizeof value);
}

ALWAYS_INLINE uint64_t load64_big(const void *from)
{
    return __builtin_bswap64(load64(from));
}

ALWAYS_INLINE void store32_big(void *to, uint32_t value)
{
    store32(to, __builtin_bswap32(value));
}

ALWAYS_INLINE void store64_big(void *to, uint64_t value)
{
    store64(to, __builtin_bswap64(value));
}

#endif
