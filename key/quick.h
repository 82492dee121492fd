/* Fast paths for common values. Each gives the general path's bytes, or declines and leaves the sink's count
 * alone. They load and store whole vectors, and do not branch on a value's sign or length. */
#ifndef KEY_QUICK_H
#define KEY_QUICK_H

#include "base/lanes.h"
#include "key/date.h"
#include "key/gnu_order.h"
#include "key/text.h"
#include "key/total.h"

typedef enum quick_case { CASE_KEPT, CASE_LOWER, CASE_UPPER } quick_case;

/* `flip` is all ones for a descending key. CASE_LOWER is Unicode's folding, so it declines all but ASCII. */
ALWAYS_INLINE uint32_t quick_text16(uint8_t *to, const uint8_t *from, quick_case folding, uint64_t flip)
{
    bytes16 lanes = *(const bytes16 *)from;
    bytes16 odd = text_odd_lanes(lanes);
    if (folding == CASE_LOWER) {
        odd |= lanes;
        lanes ^= (bytes16)((bytes16)(lanes - 'A') < 26) & 0x20;
    } else if (folding == CASE_UPPER) {
        lanes ^= (bytes16)((bytes16)(lanes - 'a') < 26) & 0x20;
    }
    *(words2 *)to = (words2)lanes ^ flip;
    return lanes_mask16(odd);
}

#if defined(__x86_64__)
TARGET_AVX2 static inline size_t quick_kept_text32_avx2(uint8_t *to, const uint8_t *from, uint64_t flip)
{
    typedef int8_t signed32 __attribute__((vector_size(32)));
    bytes32 lanes = *(const bytes32 *)from;
    *(bytes32 *)to = lanes ^ (uint8_t)flip;
    /* The escaped bytes become the lowest signed ones. */
    signed32 odd = (signed32)(lanes + (uint8_t)(0x80 - TEXT_ESCAPE_HIGH)) <=
                   INT8_MIN + (uint8_t)(TEXT_ESCAPE_LOW - TEXT_ESCAPE_HIGH);
    return _tzcnt_u32((uint32_t)_mm256_movemask_epi8((__m256i)odd));
}
#endif

/* Returns how many of the 32 bytes precede one that it declines. */
ALWAYS_INLINE size_t quick_text32(vector_path path, uint8_t *to, const uint8_t *from, quick_case folding,
                                  uint64_t flip)
{
    if (folding == CASE_KEPT) {
        ON_AVX2(path, quick_kept_text32_avx2(to, from, flip));
    }
    uint64_t odd = quick_text16(to, from, folding, flip) | quick_text16(to + 16, from + 16, folding, flip)
                                                               << 16;
    return (size_t)__builtin_ctzll(odd | (uint64_t)1 << 32);
}

ALWAYS_INLINE bool quick_text(vector_path path, key_sink *sink, span cell, quick_case folding, uint64_t flip)
{
    if (UNLIKELY(!sink_fits(sink, cell.bytes)))
        return false;
    uint8_t *to = sink->data + sink->bytes;
    size_t done = quick_text32(path, to, cell.data, folding, flip);
    for (size_t end = 32; UNLIKELY(done < cell.bytes); end += 32) {
        if (done < end)
            return false;
        done += quick_text32(path, to + end, cell.data + end, folding, flip);
    }
    to[cell.bytes] = (uint8_t)(TEXT_END ^ flip);
    sink->bytes += cell.bytes + 1;
    return true;
}

/* Up to 32 bytes. Each stretch of digits or of other bytes is one move. */
ALWAYS_INLINE bool quick_natural(key_sink *sink, span cell, quick_case folding, uint64_t flip)
{
    uint8_t text[64] = {};
    uint64_t odd = quick_text16(text, cell.data, folding, flip) |
                   quick_text16(text + 16, cell.data + 16, folding, flip) << 16;
    if (cell.bytes > 32 || (odd & (((uint64_t)1 << cell.bytes) - 1)) || !sink_fits(sink, 2 * cell.bytes))
        return false;
    const bytes16 *lanes = (const bytes16 *)cell.data;
    uint64_t end = (uint64_t)1 << cell.bytes;
    uint64_t digits = (lanes_mask16((bytes16)((bytes16)(lanes[0] - '0') <= 9)) |
                       lanes_mask16((bytes16)((bytes16)(lanes[1] - '0') <= 9)) << 16) &
                      (end - 1);
    uint64_t zeros =
        (lanes_mask16((bytes16)(lanes[0] == '0')) | lanes_mask16((bytes16)(lanes[1] == '0')) << 16) & digits;
    uint8_t *to = sink->data + sink->bytes;
    for (size_t at = 0;;) {
        size_t others = (size_t)__builtin_ctzll((digits | end) >> at);
        memcpy(to, text + at, 32);
        to += others;
        at += others;
        if (at == cell.bytes)
            break;
        at += (size_t)__builtin_ctzll(~zeros >> at);
        size_t count = (size_t)__builtin_ctzll(~digits >> at);
        to[0] = (uint8_t)('0' ^ flip);
        to[1] = (uint8_t)(count ^ flip);
        memcpy(to + 2, text + at, 32);
        to += 2 + count;
        at += count;
    }
    *to = (uint8_t)(TEXT_END ^ flip);
    sink->bytes = (size_t)(to + 1 - sink->data);
    return true;
}

ALWAYS_INLINE bool quick_copy(key_sink *sink, span bytes, uint64_t flip)
{
    if (UNLIKELY(!sink_fits(sink, bytes.bytes)))
        return false;
    size_t at = 0;
    do {
        words2 *to = (words2 *)(sink->data + sink->bytes + at);
        to[0] = *(const words2 *)(bytes.data + at) ^ flip;
        to[1] = *(const words2 *)(bytes.data + at + 16) ^ flip;
        at += 32;
    } while (at < bytes.bytes);
    sink->bytes += bytes.bytes;
    return true;
}

#if defined(__x86_64__)
TARGET_AVX2 static inline uint64_t quick_digit_halves_avx2(bytes16 digits)
{
    __m128i twos = _mm_maddubs_epi16((__m128i)digits, _mm_set1_epi16(10 | 1 << 8));
    __m128i fours = _mm_madd_epi16(twos, _mm_set1_epi32(100 | 1 << 16));
    __m128i eights = _mm_madd_epi16(_mm_packus_epi32(fours, fours), _mm_set1_epi32(10000 | 1 << 16));
    return (uint64_t)_mm_cvtsi128_si64(eights);
}
#endif

/* Sixteen lanes of 0 to 9 as two numbers: the first eight in the low half, and the others in the high. */
ALWAYS_INLINE uint64_t quick_digit_halves(vector_path path, bytes16 digits)
{
    ON_AVX2(path, quick_digit_halves_avx2(digits));
    uint64_t halves = 0;
    for (int half = 0; half < 2; half++) {
        uint64_t word = ((words2)digits)[half];
        word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
        word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
        halves |= ((word * 10000 + (word >> 32)) & UINT32_MAX) << 32 * half;
    }
    return halves;
}

/* The same as one number, the first most significant. */
ALWAYS_INLINE uint64_t quick_digits(vector_path path, bytes16 digits)
{
    uint64_t halves = quick_digit_halves(path, digits);
    return (halves & UINT32_MAX) * 100000000 + (halves >> 32);
}

/* All ones in the first `count` lanes, up to 16. */
ALWAYS_INLINE bytes16 quick_leading(size_t count)
{
    const words2 ones = {UINT64_MAX, UINT64_MAX};
    if (count > sizeof ones)
        unreachable();
    return (bytes16)lanes_first_bytes((span){(const uint8_t *)&ones, count});
}

typedef struct quick_figure {
    uint64_t negative;
    size_t bytes, whole; /* Behind the sign: all of them, and the digits before the mark. */
    bytes16 digits;      /* Left-aligned, which is the scaling that the encoding wants. */
} quick_figure;

/* [-]DIGITS[MARK DIGITS], in up to 16 bytes after the sign. */
ALWAYS_INLINE bool quick_read_figure(span cell, uint8_t mark, quick_figure *read)
{
    /* Not a comparison, whose result GCC spills as a byte and then stalls to load as a word. */
    uint64_t negative = ((uint64_t)(cell.data[0] ^ '-') - 1) >> 63;
    const uint8_t *text = cell.data + negative;
    size_t bytes = cell.bytes - negative;
    if (UNLIKELY(bytes - 1 >= 16))
        return false;
    bytes16 here = *(const bytes16 *)text - '0', next = *(const bytes16 *)(text + 1) - '0';
    uint32_t end = 1U << bytes;
    uint32_t others = ~lanes_mask16((bytes16)(here <= 9)) & (end - 1);
    uint32_t marks = lanes_mask16((bytes16)(here == (uint8_t)(mark - '0')));
    size_t whole = (size_t)__builtin_ctz(others | end);
    if (UNLIKELY((others & ((others - 1) | ~marks | 1)) != 0))
        return false;
    bytes16 before = quick_leading(whole);
    *read =
        (quick_figure){negative, bytes, whole, (here & before) | (next & ~before & quick_leading(bytes - 1))};
    return true;
}

/* Writes TOTAL_BYTES. The cell is not empty. */
ALWAYS_INLINE bool quick_total(vector_path path, uint8_t *to, span cell, uint8_t mark)
{
    /* The inverses of the powers of five, modulo 2^64. They divide a multiple exactly. */
    static const uint64_t FIFTHS[] = {
        0x0000000000000001, 0xCCCCCCCCCCCCCCCD, 0x8F5C28F5C28F5C29, 0x1CAC083126E978D5,
        0xD288CE703AFB7E91, 0x5D4E8FB00BCBE61D, 0x790FB65668C26139, 0xE5032477AE8D46A5,
        0xC767074B22E90E21, 0x8E47CE423A2E9C6D, 0x4FA7F60D3ED61F49, 0x0FEE64690C913975,
        0x3662E0E1CF503EB1, 0xA47A2CF9F6433FBD, 0x54186F653140A659, 0x7738164770402145};
    quick_figure read;
    if (!quick_read_figure(cell, mark, &read))
        return false;
    size_t digits = read.bytes - (read.whole < read.bytes), padding = 16 - digits;
    uint64_t units = (quick_digits(path, read.digits) >> padding) * FIFTHS[padding];
    total_put_small(to, (int64_t)((units ^ -read.negative) + read.negative), digits - read.whole);
    return true;
}

/* The sink must not have overflowed. */
ALWAYS_INLINE bool quick_number(vector_path path, key_sink *sink, span cell, uint8_t mark, bool with_spelling,
                                uint64_t flip)
{
    quick_figure read;
    if (!quick_read_figure(cell, mark, &read))
        return false;
    uint64_t negative = read.negative;
    size_t whole = read.whole;
    bytes16 digits = read.digits;
    size_t zeros = (size_t)__builtin_ctz(~lanes_mask16((bytes16)(digits == 0)));
    uint64_t word = quick_digits(path, digits) * NUMBER_POWERS[zeros + 2];
    if (with_spelling && UNLIKELY(zeros && (whole > 1 || (negative && !word))))
        return false;

    uint64_t nonzero = -(uint64_t)(word != 0), sign = (-negative & nonzero) ^ flip;
    uint64_t tag = NUMBER_TAG_ZERO + ((NUMBER_TAG_UNIT - NUMBER_TAG_ZERO + whole - zeros) & nonzero);
    uint8_t *to = sink->data + sink->bytes;
    to[0] = (uint8_t)(tag ^ sign);
    store64_big(to + 1, word << 1 ^ sign);
    if (with_spelling)
        to[NUMBER_SHORT_BYTES] = (uint8_t)(text_usual_spelling(cell.bytes) ^ flip);
    sink->bytes += NUMBER_SHORT_BYTES + (size_t)with_spelling;
    return true;
}

/* The same behind blanks, as GNU sort reads it. */
ALWAYS_INLINE bool quick_gnu_number(vector_path path, key_sink *sink, span cell, uint64_t flip)
{
    while (cell.bytes > 1 && cell.data[0] <= ' ' && gnu_is_blank(cell.data[0]))
        cell = (span){cell.data + 1, cell.bytes - 1};
    return quick_number(path, sink, cell, '.', false, flip);
}

/* Turns each two digits into a number, in the first one's byte. False unless every byte is a digit. */
ALWAYS_INLINE bool quick_pairs(uint64_t text, uint64_t *pairs)
{
    uint64_t digits = text ^ 0x3030303030303030;
    *pairs = digits * 10 + (digits >> 8);
    return !((digits | (digits + 0x7676767676767676)) & 0x8080808080808080);
}

/* HH:MM:SS after a T or a space, then any fraction and zone. */
ALWAYS_INLINE bool quick_time(span rest, civil_time *time)
{
    const uint64_t colons = (uint64_t)':' << 16 | (uint64_t)':' << 40, colon_bytes = 0xFF0000FF0000;
    const uint64_t zeros = (uint64_t)'0' << 16 | (uint64_t)'0' << 40;
    uint64_t text = load64(rest.data + 1), pairs;
    if (rest.bytes < 9 || (rest.data[0] != 'T' && rest.data[0] != ' ') || (text & colon_bytes) != colons ||
        !quick_pairs(text ^ colons ^ zeros, &pairs))
        return false;
    time->hour = (uint8_t)pairs;
    time->minute = (uint8_t)(pairs >> 24);
    time->second = (uint8_t)(pairs >> 48);
    text_reader in = {rest.data + 9, rest.data + rest.bytes};
    if (reader_take(&in, '.') && !date_take_fraction(&in, time))
        return false;
    if (in.at < in.end && !reader_take(&in, 'Z'))
        date_take_zone(&in, time);
    return in.at == in.end && time->hour < 24 && time->minute < 60 && time->second < 60;
}

/* D.M.YYYY, or with slashes once the order is settled, as the text YYYYMMDD. Returns its length, or 0. */
ALWAYS_INLINE size_t quick_day_and_month(span cell, day_order order, uint64_t *digits)
{
    const uint8_t *text = cell.data;
    size_t first_bytes = 1 + (size_t)ascii_is_digit(text[1]);
    const uint8_t *second = text + first_bytes + 1;
    size_t second_bytes = 1 + (size_t)ascii_is_digit(second[1]);
    uint8_t separator = second[-1];
    bool is_dotted = separator == '.';
    if (separator != second[second_bytes] ||
        (!is_dotted && (order == ORDER_OPEN || (separator != '/' && separator != '-'))))
        return 0;
    uint64_t a = ((load32(text) << 8 | '0') >> 8 * (first_bytes - 1)) & 0xFFFF;
    uint64_t b = ((load32(second) << 8 | '0') >> 8 * (second_bytes - 1)) & 0xFFFF;
    bool month_first = order == ORDER_MONTH_DECLARED || (order == ORDER_MONTH_FIRST && !is_dotted);
    *digits = load32(second + second_bytes + 1) | (month_first ? a | b << 16 : b | a << 16) << 32;
    return first_bytes + second_bytes + 6;
}

/* The date that starts a cell, if its year has four digits. Returns its length, or 0. */
ALWAYS_INLINE size_t quick_date(span cell, day_order order, civil_time *time)
{
    uint64_t head = load64(cell.data), digits = 0, pairs;
    size_t bytes = ISO_DATE_BYTES;
    if ((head & 0xFF0000FF00000000) == ((uint64_t)'-' << 56 | (uint64_t)'-' << 32))
        digits = (head & UINT32_MAX) | (head >> 8 & 0xFFFF00000000) | (uint64_t)load32(cell.data + 8) << 48;
    else
        bytes = quick_day_and_month(cell, order, &digits);
    if (UNLIKELY(cell.bytes < bytes || !quick_pairs(digits, &pairs)))
        return 0;
    int year = (uint8_t)pairs * 100 + (uint8_t)(pairs >> 16);
    *time = (civil_time){.year = year, .month = (uint8_t)(pairs >> 32), .day = (uint8_t)(pairs >> 48)};
    return calendar_has(time->year, time->month, time->day) ? bytes : 0;
}

/* These write an ascending value of up to 16 bytes, and return its length, or 0 to decline. */
size_t quick_size(uint8_t *to, span cell, uint8_t mark);
size_t quick_duration(uint8_t *to, span cell);
size_t quick_address(uint8_t *to, span cell, bool with_spelling);

#endif
