#include "key/sense.h"

#include "key/address.h"
#include "key/figure.h"

/* Identifiers such as UUIDs go from digits to letters again and again. Before its first space or colon, a
 * date does so at most three times, as in 01Mar2024T09Z, and a number only if it is hexadecimal. */
static bool looks_like_identifier(span cell)
{
    unsigned turns = 0;
    for (size_t i = 1; i < cell.bytes; i++) {
        uint8_t byte = cell.data[i];
        if (byte == ' ' || byte == ':' || ascii_lower(byte) == 'x')
            return false;
        turns += ascii_is_letter(byte) && ascii_is_digit(cell.data[i - 1]);
        if (turns > 3)
            return true;
    }
    return false;
}

bool sense_may_be_typed(span cell)
{
    constexpr size_t LONGEST_PLAIN_BYTES = 12;
    text_reader in = reader_of(cell);
    span word = reader_letters(&in);
    if (!word.bytes)
        return cell.bytes <= LONGEST_PLAIN_BYTES || !looks_like_identifier(cell);
    if (ascii_lower(word.data[0]) == 'i' && (ascii_is_word(word, "inf") || ascii_is_word(word, "infinity")))
        return true;
    /* What else starts with a letter is a currency, an IPv6 address, or a date that starts with a name. */
    if (in.at == in.end)
        return false;
    if (word.bytes <= 4 && (*in.at == '$' || memchr(cell.data, ':', size_min(cell.bytes, 5))))
        return true;
    in = reader_of(word);
    return word.bytes >= 3 && (number_is_currency_code(word) || date_take_name(&in, CALENDAR_MONTHS, 12) ||
                               date_take_name(&in, CALENDAR_DAYS, 7));
}

static bool sense_figure(span cell, value_senses *senses)
{
    figure read;
    bool point = figure_read_number(cell, MARK_POINT, &read) == READING_DONE;
    decimal other;
    bool comma = number_read(cell, MARK_COMMA, &other) == READING_DONE;
    if (point || comma) {
        const decimal *value = comma ? &other : &read.value;
        senses->is_hexadecimal = !comma && number_read(cell, MARK_POINT, &other) != READING_DONE;
        senses->number = comma || !read.is_weak;
        senses->size = !value->has_unit && !value->infinite && !senses->is_hexadecimal;
        senses->date = value->infinite;
        senses->currency = value->currency;
        comma |= senses->is_hexadecimal;
    } else if (figure_ends_in_letter(cell)) {
        point = figure_read_size(cell, MARK_POINT, &read) == READING_DONE;
        senses->has_size_unit = point && !read.is_weak;
        comma = figure_read_size(cell, MARK_COMMA, &read) == READING_DONE;
        senses->has_size_unit |= comma && !read.is_weak;
        senses->size = point || comma;
    }
    senses->needs_point = point && !comma;
    senses->needs_comma = comma && !point;
    return point || comma;
}

static void sense_date(span cell, value_senses *senses)
{
    civil_time time;
    value_reading reading = date_read(cell, ORDER_DAY_FIRST, &time);
    if (reading == READING_FAILED)
        return;
    bool day_first = reading != READING_IMPOSSIBLE, like_version = time.like_version;
    bool month_first = date_read(cell, ORDER_MONTH_FIRST, &time) != READING_IMPOSSIBLE;
    /* 12.23.2024 counts too, so that it stops the run and is not sorted as text. */
    senses->date = day_first || month_first ||
                   (!like_version && date_read(cell, ORDER_MONTH_DECLARED, &time) == READING_DONE);
    senses->like_version = senses->date && like_version;
    senses->needs_day_first = day_first && !month_first;
    senses->needs_month_first = month_first && !day_first;
}

value_senses sense_value(span cell)
{
    value_senses senses = {};
    if (!sense_may_be_typed(cell))
        return senses;
    /* 192.168.100.200 is also a number with a decimal comma. */
    senses.address = address_read(cell, &(ip_address){});
    if (!sense_figure(cell, &senses) && !senses.address)
        sense_date(cell, &senses);
    return senses;
}

void sense_count(sense_counts *counts, const value_senses *senses)
{
    counts->values++;
    counts->numbers += senses->number;
    counts->dates += senses->date;
    counts->addresses += senses->address;
    counts->sizes += senses->size;
    counts->size_units += senses->has_size_unit;
}

key_type sense_majority(const sense_counts *counts)
{
    /* A tie goes to the earlier type. */
    const struct {
        key_type type;
        uint64_t fitting;
    } choices[] = {{TYPE_ADDRESS, counts->addresses},
                   {TYPE_NUMBER, counts->numbers},
                   {TYPE_SIZE, counts->size_units ? counts->sizes : 0},
                   {TYPE_DATE, counts->dates}};
    key_type chosen = TYPE_TEXT;
    uint64_t most = counts->values / 2;
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (choices[i].fitting > most) {
            chosen = choices[i].type;
            most = choices[i].fitting;
        }
    }
    return chosen;
}
