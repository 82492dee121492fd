/* Numbers as people write them. The digits are never copied or converted as a whole, so length costs only
 * time. */
#include "key/number.h"

const uint64_t NUMBER_POWERS[NUMBER_WORD_DIGITS + 1] = {1,
                                                        10,
                                                        100,
                                                        1000,
                                                        10000,
                                                        100000,
                                                        1000000,
                                                        10000000,
                                                        100000000,
                                                        1000000000,
                                                        10000000000,
                                                        100000000000,
                                                        1000000000000,
                                                        10000000000000,
                                                        100000000000000,
                                                        1000000000000000,
                                                        10000000000000000,
                                                        100000000000000000,
                                                        1000000000000000000};

constexpr size_t CODE_BYTES = 3;
constexpr int64_t WORD_LIMIT = 1'000'000'000'000'000'000;
constexpr int64_t FAR_POWER = 4 * WORD_LIMIT;

decimal number_of_digits(span body, size_t whole_digits, bool negative)
{
    decimal value = {.exponent = (int64_t)whole_digits};
    text_reader in = reader_of(body);
    for (; in.at < in.end && (*in.at == '0' || !ascii_is_digit(*in.at)); in.at++)
        value.exponent -= *in.at == '0';
    while (in.at < in.end && (in.end[-1] == '0' || !ascii_is_digit(in.end[-1])))
        in.end--;
    value.digits = reader_rest(&in);
    value.negative = negative && value.digits.bytes;
    return value;
}

/* The codes of ISO 4217, with those of the currencies that were withdrawn lately. The list is fixed here, so
 * that what is a number does not change with a library's version. */
bool number_is_currency_code(span word)
{
    static const char CODES[] =
        "AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP BYN BZD "
        "CAD CDF CHF CLP CNY COP CRC CUP CVE CZK DEM DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP "
        "GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW KRW KWD "
        "KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO "
        "NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SLL "
        "SOS SRD SSP STN SVC SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD UYU UZS VES VND VUV WST "
        "XAF XCD XCG XOF XPF YER ZAR ZMW ZWG ZWL ";
    size_t low = 0, high = word.bytes == CODE_BYTES ? (sizeof CODES - 1) / (CODE_BYTES + 1) : 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        int order = memcmp(word.data, CODES + middle * (CODE_BYTES + 1), CODE_BYTES);
        if (!order)
            return true;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return false;
}

static bool take_currency_sign(text_reader *in)
{
    static const char *const SIGNS[] = {"$",  "£",   "¥",  "¢",  "¤",   "฿",  "￥",
                                        "R$", "US$", "A$", "C$", "NZ$", "HK$"};
    span rest = reader_rest(in);
    if (!rest.bytes || ascii_is_digit(rest.data[0]))
        return false;
    /* Unicode's block of currency signs, U+20A0 to U+20BF, which holds the euro. */
    if (rest.bytes >= 3 && rest.data[0] == 0xE2 && rest.data[1] == 0x82 && (rest.data[2] & 0xE0) == 0xA0) {
        in->at += 3;
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++)
        if (rest.data[0] == (uint8_t)SIGNS[i][0] && reader_take_text(in, SIGNS[i]))
            return true;
    /* The euro, pound and yen of Windows-1252. */
    return reader_take(in, 0x80) || reader_take(in, 0xA3) || reader_take(in, 0xA5);
}

/* What stands around the digits. */
typedef struct trimmings {
    bool has_sign, negative, has_unit, in_brackets;
    uint32_t currency;
} trimmings;

static bool take_currency(text_reader *in, trimmings *seen)
{
    if (take_currency_sign(in))
        return true;
    text_reader ahead = *in;
    span word = reader_letters(&ahead);
    if (!number_is_currency_code(word))
        return false;
    memcpy(&seen->currency, word.data, CODE_BYTES);
    *in = ahead;
    return true;
}

static trimmings take_opening(text_reader *in)
{
    trimmings seen = {};
    for (;;) {
        reader_skip_spaces(in);
        if (ascii_is_digit(reader_peek(in)))
            return seen;
        if (!seen.has_sign && (reader_take(in, '-') || reader_take_text(in, "\u2212")))
            seen.has_sign = seen.negative = true;
        else if (!seen.has_sign && reader_take(in, '+'))
            seen.has_sign = true;
        else if (!seen.has_sign && reader_take(in, '('))
            seen.has_sign = seen.negative = seen.in_brackets = true;
        else if (!seen.has_unit && take_currency(in, &seen))
            seen.has_unit = true;
        else
            return seen;
    }
}

/* Accounting systems write 7.75- for a negative. Without decimals it may be a grade or an open range. */
static bool take_closing(text_reader *in, trimmings seen, bool may_end_in_minus, decimal *value)
{
    for (;;) {
        reader_skip_spaces(in);
        if (in->at == in->end) {
            value->has_unit = seen.has_unit;
            value->currency = seen.currency;
            return !seen.in_brackets;
        }
        if (seen.in_brackets && reader_take(in, ')')) {
            seen.in_brackets = false;
        } else if (!seen.has_unit && (reader_take(in, '%') || take_currency(in, &seen))) {
            seen.has_unit = true;
        } else if (!seen.has_sign && may_end_in_minus && reader_take(in, '-')) {
            seen.has_sign = true;
            value->negative = value->digits.bytes != 0;
        } else {
            return false;
        }
    }
}

/* Returns which kind of group separator was taken, or 0. */
static unsigned take_separator(text_reader *in, unsigned other_mark)
{
    if (reader_take(in, other_mark))
        return other_mark;
    if (reader_take(in, '\'') || (reader_peek(in) == 0xE2 && reader_take_text(in, "\u2019")))
        return '\'';
    return reader_take_space(in) ? ' ' : 0;
}

/* Takes the groups of three digits that follow the first, and counts their digits. Groups of two may come
 * between commas before the last, as in India. */
static size_t take_groups(text_reader *in, unsigned other_mark)
{
    text_reader ahead = *in;
    size_t taken = 0, seen = 0;
    unsigned first = take_separator(&ahead, other_mark);
    for (unsigned kind = first; kind && kind == first; kind = take_separator(&ahead, other_mark)) {
        size_t digits = reader_digits(&ahead).bytes;
        seen += digits;
        if (digits == 3) {
            *in = ahead;
            taken = seen;
        } else if (digits != 2 || kind != ',' || taken) {
            break;
        }
    }
    return taken;
}

static void take_exponent(text_reader *in, decimal *value)
{
    text_reader ahead = *in;
    if (!reader_take(&ahead, 'e') && !reader_take(&ahead, 'E'))
        return;
    bool negative = reader_take(&ahead, '-');
    if (!negative)
        reader_take(&ahead, '+');
    if (!ascii_is_digit(reader_peek(&ahead)))
        return;
    *in = ahead;
    while (reader_take(in, '0')) {
    }
    span digits = reader_digits(in);
    uint64_t power = digits_value(digits);
    if (power >= (uint64_t)FAR_POWER) {
        value->far_power = digits;
        power = FAR_POWER;
    }
    value->exponent += negative ? -(int64_t)power : (int64_t)power;
}

static bool read_with_mark(span text, unsigned mark, decimal *value)
{
    text_reader in = reader_of(text);
    trimmings seen = take_opening(&in);
    const uint8_t *start = in.at;
    size_t whole = reader_digits(&in).bytes;
    if (!whole && (reader_take_text(&in, "infinity") || reader_take_text(&in, "inf") ||
                   reader_take_text(&in, "\u221E"))) {
        *value = (decimal){.negative = seen.negative, .infinite = true};
        return take_closing(&in, seen, false, value);
    }
    if (whole >= 1 && whole <= 3 && *start != '0')
        whole += take_groups(&in, mark == '.' ? ',' : '.');
    size_t fraction = reader_take(&in, mark) ? reader_digits(&in).bytes : 0;
    if (whole + fraction == 0)
        return false;
    *value = number_of_digits(reader_since(&in, start), whole, seen.negative);
    value->has_comma_mark = mark == ',';
    int64_t plain_exponent = value->exponent;
    take_exponent(&in, value);
    value->written_decimals = (int64_t)fraction - (value->exponent - plain_exponent);
    return take_closing(&in, seen, fraction > 0, value);
}

value_reading number_read(span text, decimal_mark mark, decimal *value)
{
    if (mark == MARK_POINT || mark == MARK_COMMA)
        return read_with_mark(text, mark == MARK_POINT ? '.' : ',', value) ? READING_DONE : READING_FAILED;
    if (!read_with_mark(text, '.', value))
        return number_read(text, MARK_COMMA, value);

    decimal other;
    bool has_doubt =
        memchr(text.data, ',', text.bytes) || (mark == MARK_DOUBTFUL && memchr(text.data, '.', text.bytes));
    return has_doubt && read_with_mark(text, ',', &other) ? READING_AMBIGUOUS : READING_DONE;
}

uint64_t number_take_word(text_reader *in, size_t count)
{
    uint64_t word = 0;
    for (; count && in->at < in->end; in->at++) {
        if (ascii_is_digit(*in->at)) {
            word = word * 10 + (*in->at - (unsigned)'0');
            count--;
        }
    }
    return word * NUMBER_POWERS[count];
}

/* The count of digits of `digits` + `carry`, above any exponent that stands alone, and then those digits. */
static void put_carried(key_sink *sink, span digits, int carry)
{
    size_t rolled = 0;
    while (carry && rolled < digits.bytes &&
           digits.data[digits.bytes - 1 - rolled] == (carry > 0 ? '9' : '0'))
        rolled++;
    size_t kept = digits.bytes - rolled;
    unsigned last = kept ? (unsigned)(digits.data[kept - 1] + carry) : '1';
    bool has_last = kept > 1 || last != '0';
    span head = {digits.data, kept ? kept - 1 : 0};
    sink_big(sink, WORD_LIMIT + head.bytes + has_last + rolled, 8);
    sink_span(sink, head);
    if (has_last)
        sink_byte(sink, last);
    while (rolled--)
        sink_byte(sink, carry > 0 ? '0' : '9');
}

/* The size of an exponent that the tag cannot hold. From 10^18 up, its last 18 digits follow the others. */
static void put_exponent_size(key_sink *sink, const decimal *value)
{
    int64_t size = value->exponent < 0 ? -value->exponent : value->exponent;
    uint8_t top = (uint8_t)('0' + size / WORD_LIMIT);
    if (value->far_power.bytes) {
        span high = {value->far_power.data, value->far_power.bytes - NUMBER_WORD_DIGITS};
        size += (int64_t)digits_value((span){high.data + high.bytes, NUMBER_WORD_DIGITS}) - FAR_POWER;
        put_carried(sink, high, (size >= WORD_LIMIT) - (size < 0));
    } else if (size >= WORD_LIMIT) {
        put_carried(sink, (span){&top, 1}, 0);
    }
    sink_big(sink, (uint64_t)((size + WORD_LIMIT) % WORD_LIMIT), 8);
}

void number_put(key_sink *sink, const decimal *value)
{
    size_t start = sink->bytes;
    int64_t tag = NUMBER_TAG_UNIT + value->exponent;
    if (value->infinite) {
        sink_byte(sink, NUMBER_TAG_INFINITE);
    } else if (!value->digits.bytes) {
        sink_byte(sink, NUMBER_TAG_ZERO);
    } else if (tag > NUMBER_TAG_TINY && tag < NUMBER_TAG_HUGE) {
        sink_byte(sink, (unsigned)tag);
    } else {
        sink_byte(sink, value->exponent < 0 ? NUMBER_TAG_TINY : NUMBER_TAG_HUGE);
        put_exponent_size(sink, value);
        if (value->exponent < 0)
            sink_complement(sink, start + 1);
    }
    text_reader in = reader_of(value->digits);
    do {
        uint64_t word = number_take_word(&in, NUMBER_WORD_DIGITS);
        sink_big(sink, word << 1 | (in.at < in.end), 8);
    } while (in.at < in.end);
    if (value->negative)
        sink_complement(sink, start);
}

int64_t number_decimals(const decimal *value)
{
    int64_t digits = 0;
    for (size_t i = 0; i < value->digits.bytes; i++)
        digits += ascii_is_digit(value->digits.data[i]);
    return digits ? digits - value->exponent : 0;
}

int64_t number_floor(const decimal *value, int64_t scale)
{
    int64_t whole_digits = value->exponent + scale;
    int64_t size = (int64_t)NUMBER_POWERS[NUMBER_WORD_DIGITS];
    if (!value->infinite && (!value->digits.bytes || whole_digits <= NUMBER_WORD_DIGITS)) {
        text_reader in = reader_of(value->digits);
        size = whole_digits > 0 && value->digits.bytes ? (int64_t)number_take_word(&in, (size_t)whole_digits)
                                                       : 0;
        size += value->negative && in.at < in.end;
    }
    return value->negative ? -size : size;
}

span number_spell(const decimal *value, uint8_t *text)
{
    int64_t exponent = value->digits.bytes ? value->exponent : 0;
    if (value->infinite || exponent > NUMBER_PLAIN_BYTES - 4 || exponent < -NUMBER_WORD_DIGITS)
        return (span){text, 0};
    text_reader in = reader_of(value->digits);
    size_t used = 0;
    if (value->negative)
        text[used++] = '-';
    for (int64_t place = exponent > 0 ? exponent : 1; used < NUMBER_PLAIN_BYTES; place--) {
        if (place == 0)
            text[used++] = '.';
        text[used++] = (uint8_t)('0' + (place <= exponent ? number_take_word(&in, 1) : 0));
    }
    return (span){text, used};
}
