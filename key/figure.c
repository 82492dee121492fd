/* Hexadecimal numbers and sizes. Both are long multiplications on the decimal digits in a figure's room. */
#include "key/figure.h"

#include "key/ascii.h"

/* These leave room for the products. */
constexpr size_t MOST_HEX_DIGITS = 128;
constexpr size_t MOST_SIZE_DIGITS = 120;
constexpr size_t MOST_COUNTING_HEX_DIGITS = 32;
constexpr size_t HEX_DIGITS_AT_ONCE = 14;

/* The `count` digits at the end of the room become digits x factor + addend. Returns their new count. */
static size_t multiply_add(figure *self, size_t count, uint64_t factor, uint64_t addend)
{
    size_t done = 0;
    for (uint64_t carry = addend; done < count || carry; done++, carry /= 10) {
        uint8_t *digit = &self->room[FIGURE_DIGITS - 1 - done];
        carry += done < count ? (*digit - (unsigned)'0') * factor : 0;
        *digit = (uint8_t)('0' + carry % 10);
    }
    return done;
}

static decimal value_of_room(const figure *self, size_t count, bool negative)
{
    return number_of_digits((span){self->room + FIGURE_DIGITS - count, count}, count, negative);
}

static bool read_hexadecimal(span text, figure *read)
{
    text_reader in = reader_of(ascii_trim(text));
    bool negative = reader_take(&in, '-');
    if (!negative)
        reader_take(&in, '+');
    if (!reader_take_text(&in, "0x") || in.at == in.end || reader_rest(&in).bytes > MOST_HEX_DIGITS)
        return false;
    read->is_weak = reader_rest(&in).bytes > MOST_COUNTING_HEX_DIGITS;
    size_t count = 0;
    while (in.at < in.end) {
        uint64_t word;
        size_t taken = reader_hex(&in, HEX_DIGITS_AT_ONCE, &word);
        if (!taken)
            return false;
        count = multiply_add(read, count, (uint64_t)1 << 4 * taken, word);
    }
    read->value = value_of_room(read, count, negative);
    return true;
}

value_reading figure_read_number(span text, decimal_mark mark, figure *read)
{
    read->is_weak = false;
    value_reading reading = number_read(text, mark, &read->value);
    return reading == READING_FAILED && read_hexadecimal(text, read) ? READING_DONE : reading;
}

bool size_find_unit(span letters, size_unit *unit)
{
    static const char PREFIXES[] = "KMGTPEZYRQ";
    uint8_t first = letters.data[0];
    const char *prefix = memchr(PREFIXES, ascii_upper(first), sizeof PREFIXES - 1);
    if (!prefix) {
        *unit = (size_unit){.is_weak = letters.bytes == 1};
        return (letters.bytes == 1 || letters.bytes >= 4) && ascii_abbreviates(letters, "bytes");
    }
    text_reader in = {letters.data + 1, letters.data + letters.bytes};
    bool has_i = reader_take(&in, 'i') || reader_take(&in, 'I');
    bool has_b = reader_take(&in, 'B') || reader_take(&in, 'b');
    *unit = (size_unit){.power = (unsigned)(prefix - PREFIXES) + 1, .is_binary = has_i || !has_b};
    /* A letter alone is what du -h and ls -h write. In lower case it is more often minutes or grams. */
    unit->is_weak = letters.bytes == 1 && first != 'k' && (unit->power > 4 || first != (uint8_t)*prefix);
    return in.at == in.end;
}

static bool multiply_by_kibi(figure *self, unsigned power)
{
    decimal plain = self->value;
    size_t count = 0;
    for (size_t i = plain.digits.bytes; i-- && count <= MOST_SIZE_DIGITS;)
        if (ascii_is_digit(plain.digits.data[i]))
            self->room[FIGURE_DIGITS - ++count] = plain.digits.data[i];
    if (count > MOST_SIZE_DIGITS)
        return false;
    int64_t shift = plain.exponent - (int64_t)count;
    while (power--)
        count = multiply_add(self, count, KIB, 0);
    self->value = value_of_room(self, count, plain.negative);
    self->value.exponent += shift;
    self->value.far_power = plain.far_power;
    return true;
}

value_reading figure_read_size(span text, decimal_mark mark, figure *read)
{
    span number = ascii_trim(text), letters = {};
    for (; number.bytes && ascii_is_letter(number.data[number.bytes - 1]); number.bytes--)
        letters = (span){number.data + number.bytes - 1, letters.bytes + 1};
    size_unit unit = {};
    if (!number.bytes || (letters.bytes && !size_find_unit(letters, &unit)))
        return READING_FAILED;
    value_reading reading = number_read(number, mark, &read->value);
    if (reading == READING_FAILED || read->value.has_unit || read->value.infinite)
        return READING_FAILED;
    /* Bytes are whole, so the B of 1.2B is a billion. */
    if (letters.bytes && !unit.power && reading == READING_DONE && number_decimals(&read->value) > 0)
        return READING_FAILED;
    if (!unit.is_binary)
        read->value.exponent += 3 * (int64_t)unit.power;
    else if (!multiply_by_kibi(read, unit.power))
        return READING_FAILED;
    read->value.has_unit = letters.bytes != 0;
    read->is_weak = unit.is_weak && (unit.power || ascii_is_digit(number.data[number.bytes - 1]));
    return reading;
}
