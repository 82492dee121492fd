#include "key/total.h"

#include "base/digits.h"

__extension__ typedef unsigned __int128 magnitude;

constexpr uint64_t VALUES_MASK = ((uint64_t)1 << TOTAL_DECIMALS_SHIFT) - 1;
constexpr uint64_t HAS_COMMA = (uint64_t)1 << 56;
constexpr uint64_t IS_WIDE = (uint64_t)1 << 57;
/* Units hold any number of this many digits, and none of more than the second. */
constexpr size_t NARROW_DIGITS = 38;
constexpr size_t MOST_UNIT_DIGITS = 39;
constexpr size_t MEAN_DECIMALS = 6;

static uint64_t facts_of(const uint8_t *self)
{
    return load64(self + TOTAL_FACTS_AT);
}

static size_t narrow_decimals(const uint8_t *self)
{
    return (uint8_t)(facts_of(self) >> TOTAL_DECIMALS_SHIFT);
}

size_t total_bytes(const uint8_t *self)
{
    return TOTAL_BYTES + (facts_of(self) & IS_WIDE ? load64(self) : 0);
}

uint64_t total_values(const uint8_t *self)
{
    return facts_of(self) & VALUES_MASK;
}

bool total_has_comma(const uint8_t *self)
{
    return facts_of(self) & HAS_COMMA;
}

bool total_is_whole(const uint8_t *self)
{
    return !(facts_of(self) & IS_WIDE ? load64(self + 8) >> 1 : narrow_decimals(self));
}

static void put_narrow(uint8_t *to, total_units units, size_t decimals, uint64_t facts)
{
    memcpy(to, &units, sizeof units);
    store64(to + TOTAL_FACTS_AT, facts | decimals << TOTAL_DECIMALS_SHIFT);
}

/* Any total as digits, which may be fewer than its decimals. */
typedef struct numeral {
    span digits;
    size_t decimals;
    bool negative;
} numeral;

static void put_wide_head(uint8_t *to, numeral value, uint64_t facts)
{
    store64(to, value.digits.bytes);
    store64(to + 8, value.decimals << 1 | value.negative);
    store64(to + TOTAL_FACTS_AT, facts | IS_WIDE);
}

void total_put(key_sink *sink, const decimal *value, size_t decimals)
{
    uint64_t facts = 1 | (value->has_comma_mark ? HAS_COMMA : 0);
    size_t count = value->digits.bytes ? (size_t)(value->exponent + (int64_t)decimals) : 0;
    text_reader in = reader_of(value->digits);
    uint8_t head[TOTAL_BYTES];
    if (count <= NARROW_DIGITS && decimals <= NARROW_DIGITS) {
        total_units units = 0;
        for (size_t taken; count; count -= taken) {
            taken = size_min(count, NUMBER_WORD_DIGITS);
            units = units * NUMBER_POWERS[taken] + number_take_word(&in, taken);
        }
        put_narrow(head, value->negative ? -units : units, decimals, facts);
        sink_span(sink, (span){head, sizeof head});
        return;
    }
    /* With every decimal stored, no sum has more digits than its totals together. */
    size_t zeros = decimals - size_min(count, decimals);
    put_wide_head(head, (numeral){{nullptr, zeros + count}, decimals, value->negative}, facts);
    sink_span(sink, (span){head, sizeof head});
    for (size_t i = 0; i < zeros + count; i++)
        sink_byte(sink, '0' + (i < zeros ? 0 : (unsigned)number_take_word(&in, 1)));
}

/* `room` has MOST_UNIT_DIGITS. */
static numeral numeral_of(const uint8_t *self, uint8_t *room)
{
    if (facts_of(self) & IS_WIDE)
        return (numeral){{self + TOTAL_BYTES, load64(self)}, load64(self + 8) >> 1, load64(self + 8) & 1};
    total_units units = total_units_of(self);
    magnitude size = units < 0 ? -(magnitude)units : (magnitude)units;
    uint8_t *at = room + MOST_UNIT_DIGITS;
    for (; size > UINT64_MAX; size /= 10)
        *--at = (uint8_t)('0' + size % 10);
    const uint8_t *start = decimal_write((uint64_t)size, at).data;
    return (numeral){{start, (size_t)(room + MOST_UNIT_DIGITS - start)}, narrow_decimals(self), units < 0};
}

/* Places count from the last of `decimals`. */
static int digit_at(const numeral *self, size_t place, size_t decimals)
{
    size_t own = place - (decimals - self->decimals);
    return own < self->digits.bytes ? self->digits.data[self->digits.bytes - 1 - own] - '0' : 0;
}

static size_t whole_digits(const numeral *self)
{
    return self->digits.bytes - size_min(self->decimals, self->digits.bytes);
}

static size_t add_wide(numeral a, numeral b, uint64_t facts, uint8_t *to)
{
    size_t decimals = size_max(a.decimals, b.decimals);
    size_t count = size_max(whole_digits(&a), whole_digits(&b)) + decimals + 1;
    int order = 0;
    for (size_t place = count; !order && place--;)
        order = digit_at(&a, place, decimals) - digit_at(&b, place, decimals);
    const numeral *larger = order < 0 ? &b : &a, *smaller = order < 0 ? &a : &b;
    int sign = a.negative == b.negative ? 1 : -1, carry = 0;
    uint8_t *digits = to + TOTAL_BYTES;
    for (size_t place = 0; place < count; place++) {
        int digit = digit_at(larger, place, decimals) + sign * digit_at(smaller, place, decimals) + carry;
        carry = digit < 0 ? -1 : digit > 9;
        digits[count - 1 - place] = (uint8_t)('0' + digit - 10 * carry);
    }
    size_t zeros = 0;
    while (zeros + size_max(decimals, 1) < count && digits[zeros] == '0')
        zeros++;
    memmove(digits, digits + zeros, count - zeros);
    put_wide_head(to, (numeral){{digits, count - zeros}, decimals, larger->negative}, facts);
    return TOTAL_BYTES + count - zeros;
}

static bool scale_units(const uint8_t *self, size_t decimals, total_units *units)
{
    *units = total_units_of(self);
    for (size_t left = decimals - narrow_decimals(self), taken; left; left -= taken) {
        taken = size_min(left, NUMBER_WORD_DIGITS);
        /* This is a little early, but needs no division. */
        magnitude size = *units < 0 ? -(magnitude)*units : (magnitude)*units;
        if (size >> (62 + __builtin_clzll(NUMBER_POWERS[taken])))
            return false;
        *units *= NUMBER_POWERS[taken];
    }
    return true;
}

size_t total_add(const uint8_t *a, const uint8_t *b, uint8_t *to)
{
    uint64_t flags = facts_of(a) | facts_of(b),
             facts = (total_values(a) + total_values(b)) | (flags & HAS_COMMA);
    size_t decimals = size_max(narrow_decimals(a), narrow_decimals(b));
    total_units x, y;
    if (!(flags & IS_WIDE) && scale_units(a, decimals, &x) && scale_units(b, decimals, &y) &&
        !__builtin_add_overflow(x, y, &x)) {
        put_narrow(to, x, decimals, facts);
        return TOTAL_BYTES;
    }
    uint8_t rooms[2][MOST_UNIT_DIGITS];
    return add_wide(numeral_of(a, rooms[0]), numeral_of(b, rooms[1]), facts, to);
}

/* What spell_at writes at most. */
static size_t spelt_bytes(size_t digits, size_t decimals)
{
    return size_max(digits, decimals) + sizeof "-0.";
}

static uint8_t *spell_at(uint8_t *to, numeral value, uint8_t mark)
{
    const uint8_t *at = value.digits.data, *end = at + value.digits.bytes;
    while (at < end && *at == '0')
        at++;
    if (value.negative && at < end)
        *to++ = '-';
    if ((size_t)(end - at) <= value.decimals)
        *to++ = '0';
    while ((size_t)(end - at) > value.decimals)
        *to++ = *at++;
    if (value.decimals)
        *to++ = mark;
    for (size_t left = value.decimals; left; left--)
        *to++ = left > (size_t)(end - at) ? '0' : *at++;
    return to;
}

void total_spell(const uint8_t *self, uint8_t mark, buffer *text)
{
    uint8_t room[MOST_UNIT_DIGITS];
    numeral value = numeral_of(self, room);
    uint8_t *to = buffer_reserve(text, spelt_bytes(value.digits.bytes, value.decimals));
    if (to)
        text->bytes += (size_t)(spell_at(to, value, mark) - to);
}

/* Long division. The quotient has a zero in front, for rounding to carry into. */
static void divide(const numeral *sum, uint64_t divisor, uint8_t *quotient, size_t count)
{
    uint64_t rest = 0;
    quotient[0] = '0';
    for (size_t i = 1; i < count; i++) {
        rest = rest * 10 + (i <= sum->digits.bytes ? sum->digits.data[i - 1] - (unsigned)'0' : 0);
        quotient[i] = (uint8_t)('0' + rest / divisor);
        rest %= divisor;
    }
    uint8_t *last = quotient + count - 1;
    if (2 * rest + (*last & 1) <= divisor)
        return;
    for (; *last == '9'; last--)
        *last = '0';
    ++*last;
}

void total_spell_mean(const uint8_t *self, uint8_t mark, buffer *text)
{
    uint8_t room[MOST_UNIT_DIGITS];
    numeral sum = numeral_of(self, room);
    size_t count = 1 + sum.digits.bytes + MEAN_DECIMALS, decimals = sum.decimals + MEAN_DECIMALS;
    uint8_t *to = buffer_reserve(text, spelt_bytes(count, decimals) + count);
    if (!to)
        return;
    uint8_t *quotient = to + spelt_bytes(count, decimals);
    divide(&sum, total_values(self), quotient, count);
    uint8_t *end = spell_at(to, (numeral){{quotient, count}, decimals, sum.negative}, mark);
    while (end[-1] == '0')
        end--;
    text->bytes += (size_t)(end - to) - (end[-1] == mark);
}
