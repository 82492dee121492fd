/* A window is 8, 16, 32 or 64 bytes of a key, padded with zeros and arranged so that two compare in a few
 * steps without a branch. Its bytes are reversed, which makes numbers of its words. From 32 bytes on, those
 * are signed and lie in the order in which vectors compare them. Private to bins.c. */
#ifndef RUN_WINDOW_H
#define RUN_WINDOW_H

#include "base/lanes.h"

constexpr size_t WORD_WINDOW_BYTES = 8;
constexpr size_t WIDEST_WINDOW_BYTES = 64;
constexpr size_t WINDOW_UNIT_BYTES = 16;

/* Where the key's unit with that number lies. */
ALWAYS_INLINE size_t window_unit_at(size_t bytes, size_t unit)
{
    return WINDOW_UNIT_BYTES * (bytes == WIDEST_WINDOW_BYTES ? 3 - (unit >> 1 | (unit & 1) << 1)
                                                             : bytes / WINDOW_UNIT_BYTES - 1 - unit);
}

/* The text has SLACK_BYTES behind it. */
ALWAYS_INLINE void window_load(size_t bytes, span text, uint8_t *window)
{
    if (bytes == WORD_WINDOW_BYTES) {
        store64(window, __builtin_bswap64(lanes_first_bytes(text)[0]));
        return;
    }
    static const uint64_t EDGE[16] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX,
                                      UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    const bytes16 *kept =
        (const bytes16 *)((const uint8_t *)EDGE + WIDEST_WINDOW_BYTES - size_min(text.bytes, bytes));
    const uint64_t sign = (uint64_t)(bytes > WINDOW_UNIT_BYTES) << 63;
#pragma GCC unroll 4
    for (size_t unit = 0; unit < bytes / WINDOW_UNIT_BYTES; unit++) {
        bytes16 own = ((const bytes16 *)text.data)[unit] & kept[unit];
        own = __builtin_shufflevector(own, own, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
        *(words2 *)(window + window_unit_at(bytes, unit)) = (words2)own ^ sign;
    }
}

#if defined(__x86_64__)
/* A bit for each word of `a` that is above that of `b`. The key's first word has the highest. */
TARGET_AVX2 static inline unsigned window_above_avx2(size_t bytes, const uint8_t *a, const uint8_t *b)
{
    const __m256i *x = (const __m256i *)(const void *)a, *y = (const __m256i *)(const void *)b;
    __m256i low = _mm256_cmpgt_epi64(x[0], y[0]);
    if (bytes < WIDEST_WINDOW_BYTES)
        return (unsigned)_mm256_movemask_pd((__m256d)low);
    return (unsigned)_mm256_movemask_ps(
        _mm256_shuffle_ps((__m256)low, (__m256)_mm256_cmpgt_epi64(x[1], y[1]), 0x88));
}
#endif

/* `bytes` if `above` is less than `below`, else 0. They have a bit for each word. */
ALWAYS_INLINE size_t window_step_of(size_t bytes, unsigned above, unsigned below)
{
    return (above - below) >> (bytes == WIDEST_WINDOW_BYTES ? 8 : 0) & bytes;
}

/* `bytes` if `a` precedes `b`, else 0: a step in an array of windows. Both are aligned to their size. */
ALWAYS_INLINE size_t window_step(vector_path path, size_t bytes, const uint8_t *a, const uint8_t *b)
{
    if (bytes == WINDOW_UNIT_BYTES) {
        __extension__ unsigned __int128 x, y;
        memcpy(&x, a, sizeof x);
        memcpy(&y, b, sizeof y);
        return -(size_t)(x < y) & bytes;
    }
    ON_AVX2(path, window_step_of(bytes, window_above_avx2(bytes, a, b), window_above_avx2(bytes, b, a)));
    unsigned above = 0, below = 0;
#pragma GCC unroll 8
    for (size_t word = 0; word < bytes / sizeof(int64_t); word++) {
        size_t at = window_unit_at(bytes, word / 2) + (word % 2 ? 0 : sizeof(int64_t));
        above = 2 * above + ((int64_t)load64(a + at) > (int64_t)load64(b + at));
        below = 2 * below + ((int64_t)load64(a + at) < (int64_t)load64(b + at));
    }
    return window_step_of(bytes, above, below);
}

#endif
