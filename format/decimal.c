/* Most stored reals were once short decimals, and one exact division proves that. Only the rest meet printf.
 */
#include "format/decimal.h"

#include "key/ascii.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

constexpr int MOST_DIGITS = 24;
constexpr int EXACT_DIGITS = 15;
constexpr int ROUND_TRIP_DIGITS = 17;

/* At least `least` digits, with zeros in front. */
static uint8_t *put_digits(uint8_t *to, uint64_t value, size_t least)
{
    uint8_t digits[2 * MOST_DIGITS] = "000000000000000000000000", *end = digits + MOST_DIGITS, *first = end;
    do {
        unsigned four = (unsigned)(value % 10000), high = four / 100, low = four % 100;
        first -= 4;
        store32(first, 0x30303030 + (high / 10 | high % 10 << 8 | low / 10 << 16 | low % 10 << 24));
        if (value < 10000)
            first += (four < 1000) + (four < 100) + (four < 10);
    } while (value /= 10000);
    size_t count = size_max((size_t)(end - first), least);
    memcpy(to, end - count, MOST_DIGITS);
    return to + count;
}

uint8_t *decimal_put_integer(uint8_t *to, int64_t value)
{
    *to = '-';
    return put_digits(to + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value, 1);
}

/* printf and strtod agree on the locale's decimal mark, which is then replaced. */
static uint8_t *put_long_real(uint8_t *to, double value, bool is_float)
{
    char text[DECIMAL_BYTES];
    int exact_digits = is_float ? FLT_DIG : EXACT_DIGITS;
    for (int digits = value >= (is_float ? FLT_MIN : DBL_MIN) ? exact_digits : 1; digits <= ROUND_TRIP_DIGITS;
         digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if ((is_float ? strtof(text, nullptr) : strtod(text, nullptr)) == value)
            break;
    }
    bool is_whole = !strchr(text, 'e');
    for (const char *at = text; *at; at++) {
        if (strchr("0123456789e+-", *at)) {
            *to++ = (uint8_t)*at;
        } else if (to[-1] != '.') {
            *to++ = '.';
            is_whole = false;
        }
    }
    return is_whole ? mempcpy(to, ".0", 2) : to;
}

ALWAYS_INLINE uint8_t *put_real(uint8_t *to, double value, bool is_float)
{
    if (signbit(value))
        *to++ = '-';
    value = fabs(value);
    if (isinf(value))
        return mempcpy(to, "Inf", 3);
    uint64_t scale = 1;
    for (size_t places = 0; places <= EXACT_DIGITS && value * (double)scale < (is_float ? 1e7 : 1e15);
         places++, scale *= 10) {
        uint64_t scaled = (uint64_t)llrint(value * (double)scale);
        double read = (double)scaled / (double)scale;
        if ((is_float ? (float)read : read) == value) {
            to = put_digits(to, scaled / scale, 1);
            *to++ = '.';
            return put_digits(to, scaled % scale, places);
        }
    }
    return put_long_real(to, value, is_float);
}

uint8_t *decimal_put_real(uint8_t *to, double value)
{
    return put_real(to, value, false);
}

uint8_t *decimal_put_float(uint8_t *to, float value)
{
    return put_real(to, value, true);
}

/* strtod would want the locale's mark, so it is given the digits and an exponent. */
double decimal_read_real(span text)
{
    constexpr size_t MOST_READ_DIGITS = 800;
    char digits[MOST_READ_DIGITS + DECIMAL_BYTES];
    size_t count = 0;
    long exponent = 0;
    text_reader in = reader_of(text);
    for (bool is_fraction = false; in.at < in.end && *in.at != 'e'; in.at++) {
        bool is_kept = *in.at != '.' && count < MOST_READ_DIGITS;
        digits[count] = (char)*in.at;
        count += is_kept;
        exponent += *in.at == '.' ? 0 : !is_kept - is_fraction;
        is_fraction |= *in.at == '.';
    }
    if (reader_take(&in, 'e')) {
        bool is_small = reader_take(&in, '-');
        reader_take(&in, '+');
        exponent += (is_small ? -1 : 1) * (long)digits_value(reader_digits(&in));
    }
    snprintf(digits + count, DECIMAL_BYTES, "e%ld", exponent);
    return strtod(digits, nullptr);
}

void decimal_append_blob(span blob, buffer *text)
{
    uint8_t *to = buffer_reserve(text, 2 + 2 * blob.bytes);
    if (!to)
        return;
    to = mempcpy(to, "\\x", 2);
    for (size_t i = 0; i < blob.bytes; i++) {
        *to++ = (uint8_t)"0123456789abcdef"[blob.data[i] >> 4];
        *to++ = (uint8_t)"0123456789abcdef"[blob.data[i] & 15];
    }
    text->bytes += 2 + 2 * blob.bytes;
}
