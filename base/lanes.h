/* The few vector operations that the hot loops share, each written once for every path. `path` must be a
 * constant, and the caller one of VECTOR_VARIANTS. */
#ifndef BASE_LANES_H
#define BASE_LANES_H

#include "base/vector.h"

/* The compiler turns these into SSE2 or NEON on the portable path. */
typedef uint8_t bytes16 __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint8_t bytes32 __attribute__((vector_size(32), aligned(1), may_alias));
typedef uint64_t words2 __attribute__((vector_size(16), aligned(1), may_alias));

/* Bit i is the top bit of lane i. */
ALWAYS_INLINE uint32_t lanes_mask16(bytes16 lanes)
{
#if defined(__x86_64__)
    return (uint32_t)_mm_movemask_epi8((__m128i)lanes);
#else
    const uint64_t gather = 0x0002040810204081;
    words2 tops = (words2)lanes & 0x8080808080808080;
    return (uint32_t)(tops[0] * gather >> 56 | tops[1] * gather >> 56 << 8);
#endif
}

#if defined(__x86_64__)
TARGET_AVX512 static inline uint64_t lanes_equal_avx512(const uint8_t *data, uint8_t byte)
{
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(data), _mm512_set1_epi8((char)byte));
}

TARGET_AVX512 static inline uint64_t lanes_below_avx512(const uint8_t *data, uint8_t byte)
{
    return _mm512_cmplt_epu8_mask(_mm512_loadu_si512(data), _mm512_set1_epi8((char)byte));
}

TARGET_AVX2 static inline uint64_t lanes_equal_avx2(const uint8_t *data, uint8_t byte)
{
    const bytes32 *halves = (const bytes32 *)data;
    return (uint32_t)_mm256_movemask_epi8((__m256i)(halves[0] == byte)) |
           (uint64_t)(uint32_t)_mm256_movemask_epi8((__m256i)(halves[1] == byte)) << 32;
}

TARGET_AVX2 static inline uint64_t lanes_below_avx2(const uint8_t *data, uint8_t byte)
{
    const bytes32 *halves = (const bytes32 *)data;
    return (uint32_t)_mm256_movemask_epi8((__m256i)(halves[0] < byte)) |
           (uint64_t)(uint32_t)_mm256_movemask_epi8((__m256i)(halves[1] < byte)) << 32;
}

TARGET_AVX2 static inline uint32_t lanes_differ_avx2(const uint8_t *a, const uint8_t *b)
{
    return ~(uint32_t)_mm256_movemask_epi8((__m256i)(*(const bytes32 *)a == *(const bytes32 *)b));
}

TARGET_AVX2 static inline uint32_t lanes_either_or_below_avx2(const uint8_t *data, uint8_t one, uint8_t other,
                                                              uint8_t limit)
{
    bytes32 lanes = *(const bytes32 *)data;
    return (uint32_t)_mm256_movemask_epi8((__m256i)((lanes == one) | (lanes == other) | (lanes < limit)));
}

TARGET_AVX2 static inline uint32_t lanes_equal_quads_avx2(const uint32_t *data, uint32_t quad)
{
    return (uint32_t)_mm256_movemask_epi8(
        _mm256_cmpeq_epi32((__m256i) * (const bytes32 *)data, _mm256_set1_epi32((int)quad)));
}

TARGET_AVX2 static inline uint64_t bits_prefix_xor_avx2(uint64_t bits)
{
    __m128i product = _mm_clmulepi64_si128(_mm_cvtsi64_si128((long long)bits), _mm_set1_epi8(-1), 0);
    return (uint64_t)_mm_cvtsi128_si64(product);
}

TARGET_AVX2 static inline unsigned bits_lowest_avx2(uint64_t bits)
{
    return (unsigned)_tzcnt_u64(bits);
}

TARGET_AVX2 static inline uint64_t bits_deposit_avx2(uint64_t bits, uint64_t mask)
{
    return _pdep_u64(bits, mask);
}

TARGET_AVX2 static inline uint64_t bits_extract_avx2(uint64_t bits, uint64_t mask)
{
    return _pext_u64(bits, mask);
}
#define ON_AVX512(path, expression) \
    if ((path) == VECTOR_AVX512)    \
    return expression
#define ON_AVX2(path, expression) \
    if ((path) >= VECTOR_AVX2)    \
    return expression
#else
#define ON_AVX512(path, expression) (void)(path)
#define ON_AVX2(path, expression) (void)(path)
#endif

/* Bit i tells whether data[i] == byte, for 64 bytes. */
ALWAYS_INLINE uint64_t lanes_equal(vector_path path, const uint8_t *data, uint8_t byte)
{
    ON_AVX512(path, lanes_equal_avx512(data, byte));
    ON_AVX2(path, lanes_equal_avx2(data, byte));
    uint64_t bits = 0;
    for (int i = 0; i < 4; i++)
        bits |= (uint64_t)lanes_mask16((bytes16)(((const bytes16 *)data)[i] == byte)) << (16 * i);
    return bits;
}

/* Bit i tells whether data[i] < byte, for 64 bytes. */
ALWAYS_INLINE uint64_t lanes_below(vector_path path, const uint8_t *data, uint8_t byte)
{
    ON_AVX512(path, lanes_below_avx512(data, byte));
    ON_AVX2(path, lanes_below_avx2(data, byte));
    uint64_t bits = 0;
    for (int i = 0; i < 4; i++)
        bits |= (uint64_t)lanes_mask16((bytes16)(((const bytes16 *)data)[i] < byte)) << (16 * i);
    return bits;
}

/* Bit i tells whether a[i] != b[i], for 32 bytes. */
ALWAYS_INLINE uint32_t lanes_differ(vector_path path, const uint8_t *a, const uint8_t *b)
{
    ON_AVX2(path, lanes_differ_avx2(a, b));
    const bytes16 *x = (const bytes16 *)a, *y = (const bytes16 *)b;
    return ~(lanes_mask16((bytes16)(x[0] == y[0])) | lanes_mask16((bytes16)(x[1] == y[1])) << 16);
}

/* Bit i tells whether data[i] is one of two bytes or below a third, for 32 bytes. */
ALWAYS_INLINE uint32_t lanes_either_or_below(vector_path path, const uint8_t *data, uint8_t one,
                                             uint8_t other, uint8_t limit)
{
    ON_AVX2(path, lanes_either_or_below_avx2(data, one, other, limit));
    uint32_t bits = 0;
    for (int i = 0; i < 2; i++) {
        bytes16 lanes = ((const bytes16 *)data)[i];
        bits |= lanes_mask16((bytes16)((lanes == one) | (lanes == other) | (lanes < limit))) << (16 * i);
    }
    return bits;
}

/* Four bits for each of eight values that equals `quad`. */
ALWAYS_INLINE uint32_t lanes_equal_quads(vector_path path, const uint32_t *data, uint32_t quad)
{
    ON_AVX2(path, lanes_equal_quads_avx2(data, quad));
    typedef uint32_t quads4 __attribute__((vector_size(16), aligned(4), may_alias));
    const quads4 *halves = (const quads4 *)data;
    return lanes_mask16((bytes16)(halves[0] == quad)) | lanes_mask16((bytes16)(halves[1] == quad)) << 16;
}

/* Bit i is the parity of bits 0 to i. */
ALWAYS_INLINE uint64_t bits_prefix_xor(vector_path path, uint64_t bits)
{
    ON_AVX2(path, bits_prefix_xor_avx2(bits));
    for (int shift = 1; shift < 64; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

/* The place of the lowest set bit, without a branch. If there is none, it is 63 or 64. */
ALWAYS_INLINE unsigned bits_lowest(vector_path path, uint64_t bits)
{
    ON_AVX2(path, bits_lowest_avx2(bits));
    return (unsigned)__builtin_ctzll(bits | (uint64_t)1 << 63);
}

/* Only the set bit that has `rank` set bits below it, or 0 if there is none. `rank` is below 64. */
ALWAYS_INLINE uint64_t bits_select(vector_path path, uint64_t bits, unsigned rank)
{
    ON_AVX2(path, bits_deposit_avx2((uint64_t)1 << rank, bits));
    while (rank--)
        bits &= bits - 1;
    return bits & -bits;
}

/* The bits under `mask`, packed low. On the portable path the mask must be one stretch of ones, or empty. */
ALWAYS_INLINE uint64_t bits_extract(vector_path path, uint64_t bits, uint64_t mask)
{
    ON_AVX2(path, bits_extract_avx2(bits, mask));
    return (bits & mask) >> __builtin_ctzll(mask | (uint64_t)1 << 63);
}

/* The first 16 bytes, padded with zeros. */
ALWAYS_INLINE words2 lanes_first_bytes(span text)
{
    static const uint64_t EDGE[4] = {UINT64_MAX, UINT64_MAX, 0, 0};
    return *(const words2 *)text.data &
           *(const words2 *)((const uint8_t *)EDGE + 16 - size_min(text.bytes, 16));
}

/* Copies whole vectors, so it touches up to SLACK_BYTES past both ends. */
ALWAYS_INLINE void lanes_copy(uint8_t *to, const uint8_t *from, size_t bytes)
{
    const bytes32 *origin = (const bytes32 *)from;
    bytes32 *target = (bytes32 *)to;
    target[0] = origin[0];
    if (bytes <= 32)
        return;
    target[1] = origin[1];
    target[2] = origin[2];
    target[3] = origin[3];
    for (size_t i = 4; i * 32 < bytes; i += 2) {
        target[i] = origin[i];
        target[i + 1] = origin[i + 1];
    }
}

/* The same, where most are no longer than 64 bytes. */
ALWAYS_INLINE void lanes_copy_short(uint8_t *to, const uint8_t *from, size_t bytes)
{
    ((bytes32 *)to)[0] = ((const bytes32 *)from)[0];
    ((bytes32 *)to)[1] = ((const bytes32 *)from)[1];
    if (bytes > 64)
        lanes_copy(to + 64, from + 64, bytes - 64);
}

/* Two such texts, one behind the other. */
ALWAYS_INLINE void lanes_copy_joined(uint8_t *to, span front, span rest)
{
    lanes_copy_short(to, front.data, front.bytes);
    lanes_copy_short(to + front.bytes, rest.data, rest.bytes);
}

/* That many moves of `width`, which overlap as far as `bytes` is less than all of them. */
ALWAYS_INLINE void lanes_copy_overlapping(uint8_t *to, const uint8_t *from, size_t bytes, size_t width,
                                          size_t moves)
{
    size_t last = bytes - width;
#pragma GCC unroll 8
    for (size_t i = 0; i < moves; i++) {
        size_t at = i + 1 < moves ? size_min(i * width, last) : last;
        memcpy(to + at, from + at, width);
    }
}

/* Touches nothing past the ends, and has one branch for each fourfold of the length. */
ALWAYS_INLINE void lanes_copy_exactly(uint8_t *to, const uint8_t *from, size_t bytes)
{
    if (bytes - 32 <= 96)
        lanes_copy_overlapping(to, from, bytes, 32, 4);
    else if (bytes - 8 <= 24)
        lanes_copy_overlapping(to, from, bytes, 8, 4);
    else if (bytes - 2 <= 6)
        lanes_copy_overlapping(to, from, bytes, 2, 4);
    else if (bytes)
        memcpy(to, from, bytes);
}

#endif
