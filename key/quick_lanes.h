/* What quick_number does, for four cells at a time. Each half of a vector holds one cell's 16 bytes. Private
 * to slips.c. */
#ifndef KEY_QUICK_LANES_H
#define KEY_QUICK_LANES_H

#include "key/quick.h"
#include "key/slips.h"

#if defined(__x86_64__)
#define FIGURE_STEP TARGET_AVX2 ALWAYS_INLINE

constexpr size_t FIGURES_ABREAST = 4;

typedef struct figures {
    bytes16 digits[SLIP_ROWS + FIGURES_ABREAST]; /* Behind the sign, less '0', and padded with zeros. */
    int64_t bytes[SLIP_ROWS + FIGURES_ABREAST], signs[SLIP_ROWS + FIGURES_ABREAST];
    /* For each four: */
    __m256i halves[SLIP_ROWS / FIGURES_ABREAST], exponents[SLIP_ROWS / FIGURES_ABREAST];
} figures;

/* Returns how many of the cells fit their place. */
FIGURE_STEP size_t figures_load(figures *self, const span *cells, size_t stride, size_t count)
{
    size_t done = 0;
    for (; done < count; done++, cells += stride) {
        if (UNLIKELY(!cells->bytes))
            break;
        int64_t sign = -(int64_t)(cells->data[0] == '-');
        size_t bytes = cells->bytes + (size_t)sign;
        if (UNLIKELY(bytes - 1 >= sizeof(bytes16)))
            break;
        self->digits[done] = (*(const bytes16 *)(cells->data - sign) - '0') & quick_leading(bytes);
        self->bytes[done] = (int64_t)bytes;
        self->signs[done] = sign;
    }
    for (size_t i = 0; i < FIGURES_ABREAST; i++) {
        self->digits[done + i] = (bytes16){};
        self->bytes[done + i] = self->signs[done + i] = 0;
    }
    return done;
}

/* Keeps each half's first lanes, up to one that is not all ones. Adding one carries through just those. */
FIGURE_STEP __m256i figures_leading(__m256i lanes)
{
    const __m256i ones = _mm256_set1_epi8(-1);
    return _mm256_andnot_si256(
        _mm256_sub_epi64(lanes, _mm256_alignr_epi8(_mm256_cmpeq_epi64(lanes, ones), ones, 8)), lanes);
}

/* Minus the count of such lanes, in the low byte of both words of each half. */
FIGURE_STEP __m256i figures_minus_count(__m256i leading)
{
    __m256i sums = _mm256_sad_epu8(leading, _mm256_setzero_si256());
    return _mm256_add_epi8(sums, _mm256_shuffle_epi32(sums, _MM_SHUFFLE(1, 0, 3, 2)));
}

typedef struct figure_pair {
    __m256i fours; /* From the first digit that is not zero on, four digits to a lane. */
    __m256i minus_whole, minus_zeros;
} figure_pair;

/* `largest` takes any byte that is no digit. */
FIGURE_STEP figure_pair figures_read_pair(const bytes16 *low, const bytes16 *high, uint8_t mark,
                                          __m256i *largest)
{
    /* A shuffle gives zero where this passes 0x7F. */
    const __m256i places =
        _mm256_broadcastsi128_si256(_mm_set_epi64x(0x7F7E7D7C7B7A7978, 0x7776757473727170));
    __m256i digits = _mm256_set_m128i((__m128i)*high, (__m128i)*low);
    __m256i whole = figures_leading((__m256i)((bytes32)digits != (uint8_t)(mark - '0')) |
                                    _mm256_setr_epi64x(0xFF, 0, 0xFF, 0));
    digits = _mm256_blendv_epi8(_mm256_bsrli_epi128(digits, 1), digits, whole);
    *largest = _mm256_max_epu8(*largest, digits);
    __m256i minus_zeros = figures_minus_count(figures_leading((__m256i)((bytes32)digits == 0)));
    digits = _mm256_shuffle_epi8(
        digits, _mm256_sub_epi8(places, _mm256_shuffle_epi8(minus_zeros, _mm256_setzero_si256())));
    __m256i twos = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(10 | 1 << 8));
    return (figure_pair){_mm256_madd_epi16(twos, _mm256_set1_epi32(100 | 1 << 16)),
                         figures_minus_count(whole), minus_zeros};
}

/* False unless all are numbers. */
FIGURE_STEP bool figures_read(figures *self, size_t count, uint8_t mark)
{
    __m256i largest = {};
    for (size_t i = 0; i < count; i += FIGURES_ABREAST) {
        figure_pair even = figures_read_pair(&self->digits[i], &self->digits[i + 2], mark, &largest);
        figure_pair odd = figures_read_pair(&self->digits[i + 1], &self->digits[i + 3], mark, &largest);
        self->halves[i / FIGURES_ABREAST] = _mm256_packus_epi32(even.fours, odd.fours);
        __m256i whole = _mm256_abs_epi8(_mm256_unpacklo_epi64(even.minus_whole, odd.minus_whole));
        whole = _mm256_min_epu8(whole, _mm256_loadu_si256((const __m256i_u *)&self->bytes[i]));
        self->exponents[i / FIGURES_ABREAST] =
            _mm256_add_epi8(whole, _mm256_unpacklo_epi64(even.minus_zeros, odd.minus_zeros));
    }
    return !_mm256_movemask_epi8((__m256i)((bytes32)largest > 9));
}

FIGURE_STEP void figures_put(const figures *self, size_t count, uint64_t flip, bytes16 *values)
{
    /* A word is twice its 18 digits: 2 x 10^10 is 5^10 x 2^11. */
    const __m256i high_factor = _mm256_set1_epi64x(9'765'625), low_factor = _mm256_set1_epi64x(200);
    const __m256i tag_then_word =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(8, 7, 6, 5, 4, 3, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0));
    for (size_t i = 0; i < count; i += FIGURES_ABREAST) {
        __m256i halves =
            _mm256_madd_epi16(self->halves[i / FIGURES_ABREAST], _mm256_set1_epi32(10'000 | 1 << 16));
        __m256i words = _mm256_slli_epi64(_mm256_mul_epu32(halves, high_factor), 11) +
                        _mm256_mul_epu32(_mm256_srli_epi64(halves, 32), low_factor);
        __m256i nonzero = halves != 0;
        __m256i signs = (_mm256_loadu_si256((const __m256i_u *)&self->signs[i]) & nonzero) ^ (int64_t)flip;
        __m256i tags =
            (NUMBER_TAG_ZERO +
             ((self->exponents[i / FIGURES_ABREAST] + (NUMBER_TAG_UNIT - NUMBER_TAG_ZERO)) & nonzero)) ^
            signs;
        __m256i even = _mm256_shuffle_epi8(_mm256_unpacklo_epi64(words ^ signs, tags), tag_then_word);
        __m256i odd = _mm256_shuffle_epi8(_mm256_unpackhi_epi64(words ^ signs, tags), tag_then_word);
        *(bytes32 *)&values[i] = (bytes32)_mm256_permute2x128_si256(even, odd, 0x20);
        *(bytes32 *)&values[i + 2] = (bytes32)_mm256_permute2x128_si256(even, odd, 0x31);
    }
}

TARGET_AVX2 static inline size_t quick_numbers_avx2(const key_step *step, const span *cells, size_t stride,
                                                    size_t count, slips *made)
{
    uint8_t mark = step->kind == STEP_GNU_NUMBER ? '.' : step->mark;
    figures read;
    count = ascii_is_digit(mark) ? 0 : figures_load(&read, cells, stride, count);
    if (!figures_read(&read, count, mark))
        return 0;
    figures_put(&read, count, step->flip, made->values);
    memset(made->bytes, NUMBER_SHORT_BYTES, sizeof made->bytes);
    return count;
}
#endif

/* Makes the slips of the first cells, or of none, and returns how many. */
ALWAYS_INLINE size_t quick_numbers(vector_path path, [[maybe_unused]] const key_step *step,
                                   [[maybe_unused]] const span *cells, [[maybe_unused]] size_t stride,
                                   [[maybe_unused]] size_t count, [[maybe_unused]] slips *made)
{
    ON_AVX2(path, quick_numbers_avx2(step, cells, stride, count, made));
    return 0;
}

#endif
