/* Exact decimal numbers. A value 0.DIGITS x 10^E becomes a tag byte that holds sign and E, then 8 bytes for
 * each 18 digits, whose lowest bit says that more follow. Negative values are complemented. */
#ifndef KEY_NUMBER_H
#define KEY_NUMBER_H

#include "key/ascii.h"
#include "key/sink.h"

constexpr uint8_t NUMBER_TAG_ZERO = 0x80;
constexpr uint8_t NUMBER_TAG_TINY = 0x81; /* The exponent follows, as for NUMBER_TAG_HUGE. */
constexpr uint8_t NUMBER_TAG_UNIT = 0xC0; /* Plus the exponent. */
constexpr uint8_t NUMBER_TAG_HUGE = 0xFD;
constexpr uint8_t NUMBER_TAG_INFINITE = 0xFE;
constexpr int NUMBER_WORD_DIGITS = 18;
constexpr size_t NUMBER_SHORT_BYTES = 9;
constexpr int NUMBER_PLAIN_BYTES = 40;

typedef enum decimal_mark {
    MARK_OPEN,     /* Not settled: 1.234 is a decimal, and 1,234 has two readings. */
    MARK_DOUBTFUL, /* Not settled, among semicolons: both have two readings. */
    MARK_POINT,
    MARK_COMMA,
} decimal_mark;

typedef enum value_reading {
    READING_FAILED,
    READING_DONE,
    READING_AMBIGUOUS,
    READING_IMPOSSIBLE, /* Spelled like a date, but not in the calendar. */
} value_reading;

typedef struct decimal {
    bool negative, infinite;
    bool has_unit;       /* A currency or a percent sign stood beside it. */
    bool has_comma_mark; /* It was read with the comma as its decimal mark. */
    uint32_t currency;   /* The letters of a code such as EUR, or 0. */
    span digits; /* From the first digit that is not 0 to the last, with any separators. Empty for zero. */
    int64_t exponent;
    /* The digits of a written exponent that is too long for `exponent`, where a huge stand-in takes its
     * place. */
    span far_power;
    int64_t written_decimals; /* With its last zeros, and less its exponent. */
} decimal;

extern const uint64_t NUMBER_POWERS[NUMBER_WORD_DIGITS + 1];

bool number_is_currency_code(span word);
value_reading number_read(span text, decimal_mark mark, decimal *value);
/* The value of the digits and separators in `body`, of which `whole_digits` stand before the decimal mark. */
decimal number_of_digits(span body, size_t whole_digits, bool negative);
void number_put(key_sink *sink, const decimal *value);
/* The next `count` of a value's digits as a number, with zeros for those that are missing. */
uint64_t number_take_word(text_reader *in, size_t count);
/* The count of digits after the decimal mark, which is negative for a multiple of ten. */
int64_t number_decimals(const decimal *value);
/* floor(value x 10^scale), held within 10^18 of zero. */
int64_t number_floor(const decimal *value, int64_t scale);
/* The ordinary spelling, filled with a point and zeros to NUMBER_PLAIN_BYTES; empty for an extreme value. */
span number_spell(const decimal *value, uint8_t *text);

#endif
