/* The fast paths of sizes, durations and addresses. They stay out of the row loop, which they would crowd. */
#include "key/address.h"
#include "key/figure.h"
#include "key/quick.h"

#include <stdckdint.h>

constexpr size_t MOST_QUICK_DIGITS = 9;

/* Adds up to MOST_QUICK_DIGITS digits to the end of `number`, and returns how many. */
ALWAYS_INLINE int take_digits(text_reader *in, uint64_t *number)
{
    int count = 0;
    for (; count < (int)MOST_QUICK_DIGITS && ascii_is_digit(reader_peek(in)); count++)
        *number = *number * 10 + (*in->at++ - (unsigned)'0');
    return count;
}

/* Writes whole x 10^exponent as number_put does. */
static size_t put_scaled(uint8_t *to, uint64_t whole, int exponent)
{
    if (whole >= NUMBER_POWERS[NUMBER_WORD_DIGITS])
        return 0;
    /* 1233 / 4096 is just below the logarithm of 2, so the estimate is the count of digits or one less. */
    int digits = (64 - __builtin_clzll(whole | 1)) * 1233 >> 12;
    digits += whole >= NUMBER_POWERS[digits];
    to[0] = whole ? (uint8_t)(NUMBER_TAG_UNIT + digits + exponent) : NUMBER_TAG_ZERO;
    store64_big(to + 1, whole * NUMBER_POWERS[(int)NUMBER_WORD_DIGITS - digits] << 1);
    return NUMBER_SHORT_BYTES;
}

size_t quick_size(uint8_t *to, span cell, uint8_t mark)
{
    text_reader in = reader_of(cell);
    uint64_t whole = 0;
    if (!take_digits(&in, &whole) || ascii_is_digit(reader_peek(&in)))
        return 0;
    int decimals = reader_take(&in, mark) ? take_digits(&in, &whole) : 0;
    reader_take(&in, ' ');
    size_unit unit = {};
    if ((in.at < in.end && !size_find_unit(reader_rest(&in), &unit)) || (decimals && !unit.power))
        return 0;
    if (!unit.is_binary)
        return put_scaled(to, whole, 3 * (int)unit.power - decimals);
    bool overflows = unit.power > 6 || ckd_mul(&whole, whole, (uint64_t)1 << 10 * unit.power);
    return overflows ? 0 : put_scaled(to, whole, -decimals);
}

/* What follows the first number of 1:02:03 or 9:45.5. */
static size_t put_clock(uint8_t *to, text_reader in, uint64_t total)
{
    for (int parts = 0; parts < 2 && reader_take(&in, ':'); parts++) {
        uint64_t sixtieths = 0;
        if (take_digits(&in, &sixtieths) != 2 || sixtieths >= 60)
            return 0;
        total = total * 60 + sixtieths;
    }
    int decimals = total <= UINT32_MAX && reader_take(&in, '.') ? take_digits(&in, &total) : 0;
    return in.at < in.end || in.end[-1] == '.' ? 0 : put_scaled(to, total, -decimals);
}

/* Clocks, and terms such as 1d2h30m, 1.5s or 20ms, of which only the last may have decimals. */
size_t quick_duration(uint8_t *to, span cell)
{
    text_reader in = reader_of(cell);
    uint64_t milliseconds = 0;
    for (uint64_t last_unit = UINT64_MAX;;) {
        uint64_t count = 0;
        if (!take_digits(&in, &count))
            return 0;
        if (last_unit == UINT64_MAX && (in.at == in.end || *in.at == ':'))
            return put_clock(to, in, count);
        int decimals = reader_take(&in, '.') ? take_digits(&in, &count) : 0;
        if (in.at[-1] == '.')
            return 0;
        uint64_t unit = reader_take(&in, 's')   ? 1000
                        : reader_take(&in, 'm') ? (reader_take(&in, 's') ? 1 : 60'000)
                        : reader_take(&in, 'h') ? 3'600'000
                        : reader_take(&in, 'd') ? 86'400'000
                                                : UINT64_MAX;
        if (unit >= last_unit || ckd_mul(&count, count, unit) ||
            ckd_mul(&milliseconds, milliseconds, NUMBER_POWERS[decimals]) ||
            ckd_add(&milliseconds, milliseconds, count))
            return 0;
        if (in.at == in.end)
            return put_scaled(to, milliseconds, -3 - decimals);
        if (decimals)
            return 0;
        last_unit = unit;
    }
}

/* The dots give each number's place, so nothing branches on a length. Padding zeros are declined. */
size_t quick_address(uint8_t *to, span cell, bool with_spelling)
{
    if (cell.bytes >= sizeof(bytes16))
        return 0;
    bytes16 lanes = *(const bytes16 *)cell.data;
    uint32_t end = 1U << cell.bytes;
    uint32_t digits = lanes_mask16((bytes16)((bytes16)(lanes - '0') <= 9)) & (end - 1);
    uint32_t stops = (lanes_mask16((bytes16)(lanes == '.')) & (end - 1)) | end, starts = stops << 1 | 1;
    uint32_t faults = ((digits | stops) ^ (2 * end - 1)) | (starts & stops) |
                      (digits & digits >> 1 & digits >> 2 & digits >> 3) |
                      (lanes_mask16((bytes16)(lanes == '0')) & starts & digits >> 1);
    uint64_t bits = IPV4_BYTES;
    unsigned start = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < IPV4_BYTES; i++, stops &= stops - 1) {
        unsigned stop = (unsigned)__builtin_ctz(stops | 2 * end);
        /* The last digit moves to the third byte, and what follows it is cut off. */
        uint64_t moved =
            (uint64_t)(load32(cell.data + start) & 0x0F0F0F) << ((24 - 8 * (stop - start)) & 31) & 0xFFFFFF;
        uint64_t octet = (moved & 0xFF) * 100 + (moved >> 8 & 0xFF) * 10 + (moved >> 16);
        faults |= (uint32_t)(octet >> 8);
        bits = bits << 8 | octet;
        start = stop + 1;
    }
    if (faults || start != cell.bytes + 1)
        return 0;
    store64_big(to, bits << 24 | 8 * IPV4_BYTES << 16 | SPELLING_USUAL << 8);
    return IPV4_BYTES + 2 + with_spelling;
}
