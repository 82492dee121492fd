/* Most stored reals were once short decimals, and one exact division proves that. Only the rest meet printf.
 */
#include "format/decimal.h"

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
static uint8_t *put_long_real(uint8_t *to, double value)
{
    char text[DECIMAL_BYTES];
    for (int digits = isnormal(value) ? EXACT_DIGITS : 1; digits <= ROUND_TRIP_DIGITS; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, nullptr) == value)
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

uint8_t *decimal_put_real(uint8_t *to, double value)
{
    if (signbit(value))
        *to++ = '-';
    value = fabs(value);
    if (isinf(value))
        return mempcpy(to, "Inf", 3);
    uint64_t scale = 1;
    for (size_t places = 0; places <= EXACT_DIGITS && value * (double)scale < 1e15; places++, scale *= 10) {
        uint64_t scaled = (uint64_t)llrint(value * (double)scale);
        if ((double)scaled / (double)scale == value) {
            to = put_digits(to, scaled / scale, 1);
            *to++ = '.';
            return put_digits(to, scaled % scale, places);
        }
    }
    return put_long_real(to, value);
}
