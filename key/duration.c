/* Lengths of time, as clocks (1:02:03), as terms with units (2h30m, PT2H30M), or as both (2 days 03:04:05).
 * They are summed exactly, in attoseconds. Months and years have no fixed length, and are not read. */
#include "key/ascii.h"
#include "key/figure.h"

#include <stdckdint.h>

typedef __int128 attoseconds;

constexpr uint64_t NANOSECOND = 1;
constexpr uint64_t SECOND = 1'000'000'000;
constexpr uint64_t MINUTE = 60 * SECOND;
constexpr uint64_t HOUR = 60 * MINUTE;
constexpr uint64_t DAY = 24 * HOUR;
constexpr size_t NANOSECOND_DECIMALS = 9;

typedef struct amount {
    span whole, fraction;
} amount;

static bool take_amount(text_reader *in, bool takes_comma, amount *taken)
{
    *taken = (amount){.whole = reader_digits(in)};
    if (reader_take(in, '.') || (takes_comma && reader_take(in, ','))) {
        taken->fraction = reader_digits(in);
        return taken->fraction.bytes != 0;
    }
    return taken->whole.bytes != 0;
}

/* False if the sum would not be exact. */
static bool add_amount(attoseconds *sum, amount count, uint64_t unit_nanoseconds)
{
    attoseconds unit = (attoseconds)unit_nanoseconds * NUMBER_POWERS[NANOSECOND_DECIMALS], part;
    uint64_t whole = digits_value(count.whole);
    if (whole == UINT64_MAX || ckd_mul(&part, unit, whole) || ckd_add(sum, *sum, part))
        return false;
    while (count.fraction.bytes && count.fraction.data[count.fraction.bytes - 1] == '0')
        count.fraction.bytes--;
    for (size_t i = 0; i < count.fraction.bytes; i++) {
        if (unit % 10)
            return false;
        unit /= 10;
        if (ckd_add(sum, *sum, unit * (count.fraction.data[i] - '0')))
            return false;
    }
    return true;
}

/* In nanoseconds; 0 if there is none. */
static uint64_t take_unit(text_reader *in)
{
    static const struct {
        const char *spellings[4];
        uint64_t nanoseconds;
    } UNITS[] = {{{"s", "sec", "second"}, SECOND},      {{"m", "min", "minute"}, MINUTE},
                 {{"h", "hr", "hour"}, HOUR},           {{"d", "day"}, DAY},
                 {{"w", "wk", "week"}, 7 * DAY},        {{"ms", "msec", "millisecond"}, 1'000'000},
                 {{"us", "usec", "microsecond"}, 1000}, {{"ns", "nsec", "nanosecond"}, NANOSECOND}};
    if (reader_take_text(in, "\u00B5s") || reader_take_text(in, "\u03BCs"))
        return 1000;
    span word = reader_letters(in);
    word.bytes -= word.bytes > 2 && ascii_lower(word.data[word.bytes - 1]) == 's';
    for (size_t i = 0; i < COUNT_OF(UNITS); i++)
        for (const char *const *spelling = UNITS[i].spellings; *spelling; spelling++)
            if (ascii_is_word(word, *spelling))
                return UNITS[i].nanoseconds;
    return 0;
}

/* H:MM:SS or M:SS. After days, two numbers are hours and minutes, as Slurm and PostgreSQL mean them. */
static bool take_clock(text_reader *in, bool after_days, attoseconds *sum)
{
    amount parts[3];
    size_t count = 0;
    do {
        amount *part = &parts[count];
        if (!take_amount(in, true, part) || !part->whole.bytes ||
            (count && (part->whole.bytes != 2 || part->whole.data[0] > '5')))
            return false;
        count++;
    } while (!parts[count - 1].fraction.bytes && count < COUNT_OF(parts) && reader_take(in, ':'));
    uint64_t unit = count == 3 || after_days ? HOUR : MINUTE;
    for (size_t i = 0; i < count; i++, unit /= 60)
        if (!add_amount(sum, parts[i], unit))
            return false;
    return count > 1;
}

/* What follows the P of ISO 8601's P1DT2H30M. An M before the T is months. */
static bool take_iso_terms(text_reader *in, attoseconds *sum)
{
    bool after_t = false;
    do {
        after_t = after_t || reader_take(in, 'T');
        amount count;
        if (!take_amount(in, true, &count) || in->at == in->end)
            return false;
        uint8_t letter = *in->at++;
        uint64_t unit = !after_t        ? (letter == 'W'   ? 7 * DAY
                                           : letter == 'D' ? DAY
                                                           : 0)
                        : letter == 'H' ? HOUR
                        : letter == 'M' ? MINUTE
                        : letter == 'S' ? SECOND
                                        : 0;
        if (!unit || !add_amount(sum, count, unit))
            return false;
    } while (in->at < in->end);
    return true;
}

static uint8_t byte_after_digits(text_reader in)
{
    reader_digits(&in);
    return reader_peek(&in);
}

/* Takes terms whose units fall, until the end or a clock. `last_unit` stays 0 if there were none. */
static bool take_terms(text_reader *in, attoseconds *sum, uint64_t *last_unit)
{
    while (ascii_is_digit(reader_peek(in)) ? byte_after_digits(*in) != ':' : reader_peek(in) == '.') {
        amount count;
        if (!take_amount(in, false, &count))
            return false;
        reader_skip_spaces(in);
        uint64_t unit = take_unit(in);
        if (!unit || (*last_unit && unit >= *last_unit) || !add_amount(sum, count, unit))
            return false;
        *last_unit = unit;
        reader_take(in, ',');
        reader_skip_spaces(in);
    }
    return true;
}

static bool take_sign(text_reader *in)
{
    return !reader_take(in, '+') && reader_take(in, '-');
}

static bool take_duration(text_reader *in, attoseconds *sum)
{
    bool negative = take_sign(in), is_read;
    uint64_t last_unit = 0;
    if (reader_take(in, 'P')) {
        is_read = take_iso_terms(in, sum);
    } else if (ascii_is_digit(reader_peek(in)) && byte_after_digits(*in) == '-') {
        is_read = add_amount(sum, (amount){.whole = reader_digits(in)}, DAY) && reader_take(in, '-') &&
                  take_clock(in, true, sum);
    } else {
        is_read = take_terms(in, sum, &last_unit) && (last_unit || take_clock(in, false, sum));
    }
    *sum = negative ? -*sum : *sum;
    if (!is_read || last_unit != DAY || in->at == in->end)
        return is_read;

    /* A clock after days has its own sign: Python writes minus one second as -1 day, 23:59:59. */
    attoseconds clock = 0;
    negative = take_sign(in);
    return take_clock(in, true, &clock) && !ckd_add(sum, *sum, negative ? -clock : clock);
}

value_reading figure_read_duration(span text, figure *read)
{
    text_reader in = reader_of(ascii_trim(text));
    attoseconds sum = 0;
    read->is_weak = false;
    if (!take_duration(&in, &sum) || in.at < in.end) {
        read->is_weak = true;
        bool is_seconds = !memchr(text.data, ',', text.bytes) &&
                          number_read(text, MARK_POINT, &read->value) == READING_DONE &&
                          !read->value.has_unit;
        return is_seconds ? READING_DONE : READING_FAILED;
    }
    size_t count = 0;
    for (attoseconds rest = sum; rest; rest /= 10)
        read->room[FIGURE_DIGITS - ++count] = (uint8_t)('0' + (sum < 0 ? -(rest % 10) : rest % 10));
    read->value = number_of_digits((span){read->room + FIGURE_DIGITS - count, count}, count, sum < 0);
    read->value.exponent -= (int64_t)NUMBER_WORD_DIGITS;
    return READING_DONE;
}
