#include "format/columnar/spell.h"

#include "format/decimal.h"
#include "format/json.h"
#include "key/date.h"

#include <math.h>

constexpr int64_t ERA_DAYS = 146097;
constexpr int ERA_YEARS = 400;
constexpr size_t LIMBS = WIDEST_NUMBER_BYTES / sizeof(uint64_t);
/* A scale beyond this, or below 0, is spelt as an exponent. */
constexpr int MOST_DECIMALS = 80;

typedef struct wide {
    uint64_t limbs[LIMBS];
} wide;

static void wide_negate(wide *self)
{
    bool carry = true;
    for (size_t i = 0; i < LIMBS; i++) {
        self->limbs[i] = ~self->limbs[i] + carry;
        carry = carry && !self->limbs[i];
    }
}

/* Returns the remainder. */
static uint64_t wide_divide(wide *self, uint64_t divisor)
{
    unsigned __int128 rest = 0;
    for (size_t i = LIMBS; i--;) {
        rest = rest << 64 | self->limbs[i];
        self->limbs[i] = (uint64_t)(rest / divisor);
        rest %= divisor;
    }
    return (uint64_t)rest;
}

/* Returns whether it still fits, with a bit for the sign. */
static bool wide_append_digit(wide *self, unsigned digit)
{
    unsigned __int128 carry = digit;
    for (size_t i = 0; i < LIMBS; i++, carry >>= 64) {
        carry += (unsigned __int128)self->limbs[i] * 10;
        self->limbs[i] = (uint64_t)carry;
    }
    return !carry && !(self->limbs[LIMBS - 1] >> 63);
}

static int64_t signed_of(const uint8_t *payload, size_t width)
{
    unsigned spare = 64 - 8 * (unsigned)width;
    return (int64_t)(number_at(payload, width, 0) << spare) >> spare;
}

static uint8_t *put_padded(uint8_t *to, uint64_t value, size_t digits)
{
    for (size_t i = digits; i--; value /= 10)
        to[i] = (uint8_t)('0' + value % 10);
    return to + digits;
}

static uint8_t *spell_scaled(const uint8_t *payload, size_t width, bool is_signed, int scale, uint8_t *to)
{
    bool is_negative = is_signed && payload[width - 1] >> 7;
    wide size;
    memset(&size, -is_negative, sizeof size);
    memcpy(&size, payload, width);
    if (is_negative) {
        wide_negate(&size);
        *to++ = '-';
    }
    uint8_t digits[SPELLING_BYTES], *end = digits + sizeof digits, *first = end;
    while (size.limbs[1] | size.limbs[2] | size.limbs[3]) {
        first -= NUMBER_WORD_DIGITS;
        put_padded(first, wide_divide(&size, NUMBER_POWERS[NUMBER_WORD_DIGITS]), NUMBER_WORD_DIGITS);
    }
    size_t decimals = scale > 0 && scale <= MOST_DECIMALS ? (size_t)scale : 0;
    for (uint64_t rest = size.limbs[0]; rest || (size_t)(end - first) <= decimals; rest /= 10)
        *--first = (uint8_t)('0' + rest % 10);
    to = mempcpy(to, first, (size_t)(end - first) - decimals);
    if (!scale)
        return to;
    *to++ = decimals ? '.' : 'e';
    uint8_t exponent[DECIMAL_BYTES];
    return decimals ? mempcpy(to, end - decimals, decimals)
                    : mempcpy(to, exponent, (size_t)(decimal_put_integer(exponent, -scale) - exponent));
}

double float_of(const column_type *type, const uint8_t *payload)
{
    union {
        _Float16 half;
        float single;
        double whole;
    } value;
    memcpy(&value, payload, size_min(type->width, sizeof value));
    return type->width == 8 ? value.whole : type->width == 4 ? (double)value.single : (double)value.half;
}

static int64_t floor_divide(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

static int64_t floor_rest(int64_t value, int64_t divisor)
{
    return value % divisor + (value % divisor < 0 ? divisor : 0);
}

/* The calendar repeats every 400 years, which takes it beyond the years that dates in text may have. */
static uint8_t *spell_date(int64_t days, uint8_t *to)
{
    civil_time time = {};
    calendar_set_days(&time, (int)floor_rest(days, ERA_DAYS));
    int64_t year = time.year + floor_divide(days, ERA_DAYS) * ERA_YEARS;
    if (year < 0)
        *to++ = '-';
    year = year < 0 ? -year : year;
    to = year > YEAR_LIMIT ? decimal_put_integer(to, year) : put_padded(to, (uint64_t)year, 4);
    *to++ = '-';
    to = put_padded(to, (uint64_t)time.month, 2);
    *to++ = '-';
    return put_padded(to, (uint64_t)time.day, 2);
}

static uint8_t *spell_clock(uint64_t ticks, int scale, uint8_t *to)
{
    uint64_t seconds = ticks / NUMBER_POWERS[scale];
    to = put_padded(to, seconds / 3600, 2);
    *to++ = ':';
    to = put_padded(to, seconds / 60 % 60, 2);
    *to++ = ':';
    to = put_padded(to, seconds % 60, 2);
    *to = '.';
    return scale ? put_padded(to + 1, ticks % NUMBER_POWERS[scale], (size_t)scale) : to;
}

static int64_t day_ticks(const column_type *type)
{
    return type->meaning == MEANING_DATE && !type->scale ? 1
                                                         : DAY_SECONDS * (int64_t)NUMBER_POWERS[type->scale];
}

/* As ISO 8601 has it: P1M2DT3.5S. */
static uint8_t *spell_interval(const column_type *type, const uint8_t *payload, uint8_t *to)
{
    const uint8_t *end = payload + type->width;
    *to++ = 'P';
    for (const char *unit = type->width == 4 ? "M" : type->width == 8 ? "D" : "MD"; *unit; payload += 4) {
        to = spell_scaled(payload, 4, true, 0, to);
        *to++ = (uint8_t)*unit++;
    }
    if (payload == end)
        return to;
    *to++ = 'T';
    to = spell_scaled(payload, (size_t)(end - payload), true, type->scale, to);
    *to++ = 'S';
    return to;
}

uint8_t *spell_value(const column_type *type, const uint8_t *payload, uint8_t *to)
{
    int64_t ticks = type->width <= sizeof ticks ? signed_of(payload, type->width) : 0;
    switch (type->meaning) {
    case MEANING_BOOLEAN:
        return (uint8_t *)stpcpy((char *)to, ticks ? "true" : "false");
    case MEANING_SIGNED:
        return decimal_put_integer(to, ticks);
    case MEANING_FLOAT: {
        double value = float_of(type, payload);
        return isnan(value)                  ? (uint8_t *)stpcpy((char *)to, "NaN")
               : type->width == sizeof value ? decimal_put_real(to, value)
                                             : decimal_put_float(to, (float)value);
    }
    case MEANING_DATE:
        return spell_date(floor_divide(ticks, day_ticks(type)), to);
    case MEANING_TIME:
        return spell_clock((uint64_t)ticks, type->scale, to);
    case MEANING_TIMESTAMP:
        to = spell_date(floor_divide(ticks, day_ticks(type)), to);
        *to++ = 'T';
        to = spell_clock((uint64_t)floor_rest(ticks, day_ticks(type)), type->scale, to);
        *to = 'Z';
        return to + type->is_zoned;
    case MEANING_INTERVAL:
        return spell_interval(type, payload, to);
    default:
        return spell_scaled(payload, type->width, type->meaning != MEANING_UNSIGNED, type->scale, to);
    }
}

static bool unspell_scaled(const column_type *type, text_reader in, uint8_t *payload)
{
    bool is_negative = reader_take(&in, '-'), fits = true;
    span whole = reader_digits(&in), fraction = reader_take(&in, '.') ? reader_digits(&in) : (span){};
    int64_t zeros = type->scale - (int64_t)fraction.bytes, digits = 0;
    if (reader_take(&in, 'e'))
        zeros += (reader_take(&in, '-') ? -1 : 1) * (int64_t)digits_value(reader_digits(&in));
    wide size = {};
    for (int64_t i = 0, count = (int64_t)(whole.bytes + fraction.bytes); fits && i < count + zeros; i++) {
        size_t at = (size_t)i;
        unsigned digit = i >= count         ? '0'
                         : at < whole.bytes ? whole.data[at]
                                            : fraction.data[at - whole.bytes];
        digits += digits || digit != '0';
        fits = wide_append_digit(&size, digit - '0');
    }
    if (is_negative)
        wide_negate(&size);
    memcpy(payload, &size, sizeof size);
    bool has_sign = type->meaning != MEANING_UNSIGNED && payload[type->width - 1] >> 7;
    for (size_t i = type->width; i < sizeof size; i++)
        fits &= payload[i] == (has_sign ? UINT8_MAX : 0);
    return fits && in.at == in.end && (!type->precision || digits <= type->precision);
}

/* Passes the digits and the mark behind them. */
static int64_t take_part(text_reader *in)
{
    int64_t value = (int64_t)digits_value(reader_digits(in));
    in->at += in->at < in->end;
    return value;
}

static uint64_t unspell_ticks(const column_type *type, text_reader in)
{
    uint64_t ticks = 0;
    if (type->meaning != MEANING_TIME) {
        int64_t year = reader_take(&in, '-') ? -take_part(&in) : take_part(&in),
                month = (int64_t)size_clamp((size_t)take_part(&in), 1, 12);
        int64_t days = calendar_days((int)floor_rest(year, ERA_YEARS), (int)month, (int)take_part(&in));
        ticks = (uint64_t)(days + floor_divide(year, ERA_YEARS) * ERA_DAYS) * (uint64_t)day_ticks(type);
    }
    int64_t seconds = 0;
    for (int part = 0; part < 3; part++)
        seconds = seconds * 60 + take_part(&in);
    return ticks + (uint64_t)seconds * NUMBER_POWERS[type->scale] + (uint64_t)take_part(&in);
}

bool unspell_value(const column_type *type, span text, uint8_t *payload)
{
    if (type->meaning == MEANING_BOOLEAN) {
        *payload = text.data[0] == 't';
    } else if (type->meaning >= MEANING_DATE) {
        store64(payload, unspell_ticks(type, reader_of(text)));
    } else if (type->meaning != MEANING_FLOAT) {
        return unspell_scaled(type, reader_of(text), payload);
    } else if (type->width == sizeof(double)) {
        memcpy(payload, &(double){decimal_read_real(text)}, sizeof(double));
    } else if (type->width == sizeof(float)) {
        memcpy(payload, &(float){(float)decimal_read_real(text)}, sizeof(float));
    } else {
        memcpy(payload, &(_Float16){(_Float16)decimal_read_real(text)}, sizeof(_Float16));
    }
    return true;
}

static void spell_nested(const column_type *type, span payload, buffer *to)
{
    const uint8_t *at = payload.data;
    if (type->child_of_code) {
        const column_type *chosen = &type->children[type->child_of_code[*at++ & 0x7F]];
        spell_json(chosen, item_take(&at), to);
        return;
    }
    bool is_struct = type->shape == SHAPE_STRUCT;
    buffer_append_byte(to, is_struct ? '{' : '[');
    for (const column_type *child = type->children; at < payload.data + payload.bytes; child += is_struct) {
        if (at != payload.data)
            buffer_append_byte(to, ',');
        if (is_struct) {
            json_append_string(span_of_text(column_type_name(child)), to);
            buffer_append_byte(to, ':');
        }
        spell_json(child, item_take(&at), to);
    }
    buffer_append_byte(to, is_struct ? '}' : ']');
}

void spell_plainly(const column_type *type, span payload, buffer *to)
{
    type = column_type_of_values(type);
    if (column_type_is_nested(type)) {
        spell_nested(type, payload, to);
    } else if (type->meaning == MEANING_TEXT) {
        buffer_append(to, payload.data, payload.bytes);
    } else if (type->meaning == MEANING_BINARY) {
        decimal_append_blob(payload, to);
    } else {
        uint8_t *end = buffer_reserve(to, SPELLING_BYTES);
        to->bytes += end ? (size_t)(spell_value(type, payload.data, end) - end) : 0;
    }
}

void spell_json(const column_type *type, span payload, buffer *to)
{
    type = column_type_of_values(type);
    if (!payload.data) {
        buffer_append_text(to, "null");
    } else if (type->meaning == MEANING_TEXT) {
        json_append_string(payload, to);
    } else if (column_type_is_nested(type) ||
               (type->meaning == MEANING_FLOAT ? isfinite(float_of(type, payload.data))
                                               : type_is_literal(type))) {
        spell_plainly(type, payload, to);
    } else {
        /* The backslash that leads hexadecimal digits is the only byte to escape. */
        buffer_append_text(to, type->meaning == MEANING_BINARY ? "\"\\" : "\"");
        spell_plainly(type, payload, to);
        buffer_append_byte(to, '"');
    }
}
