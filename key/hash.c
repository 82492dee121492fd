/* The hashes that deal rows to parts. They must never change.
 *
 * Under a declared type, a value's encoding is hashed. Without one, the hash may not depend on what was
 * inferred, and yet values that are equal under any inference must hash alike. So it takes in only what all
 * readings of a value share: a number's sign and digits but not where its mark stands, and a date's day and
 * month but not which is which. */
#include "key/digest.h"
#include "key/encoder.h"
#include "key/reading.h"
#include "key/text.h"

constexpr size_t DATE_DIGITS = 8;

static uint64_t digest_infinity(bool negative)
{
    return digest_mix(UINT64_MAX - negative);
}

/* Orders the last two pairs of digits of YYYYMMDD. */
static uint64_t either_day_order(uint64_t digits)
{
    uint64_t month = digits / 100 % 100, day = digits % 100;
    return day < month ? digits - digits % 10000 + day * 100 + month : digits;
}

static uint64_t digest_decimal(const decimal *value)
{
    if (value->infinite)
        return digest_infinity(value->negative);
    /* 20240301 may be a date. */
    text_reader in = reader_of(value->digits);
    uint64_t head = number_take_word(&in, DATE_DIGITS);
    uint64_t state = digest_mix((in.at < in.end ? head : either_day_order(head)) << 1 | value->negative);
    while (in.at < in.end)
        state = digest_mix(state ^ number_take_word(&in, NUMBER_WORD_DIGITS));
    return state;
}

/* As digest_decimal, for a number of up to 12 digits. */
static uint64_t digest_whole(uint64_t number)
{
    size_t extra_digits = 0;
    while (number && number < NUMBER_POWERS[DATE_DIGITS - 1])
        number *= 10;
    while (number >= NUMBER_POWERS[DATE_DIGITS + extra_digits])
        extra_digits++;
    uint64_t head = number / NUMBER_POWERS[extra_digits], rest = number % NUMBER_POWERS[extra_digits];
    if (!rest)
        return digest_mix(either_day_order(head) << 1);
    return digest_mix(digest_mix(head << 1) ^ rest * NUMBER_POWERS[NUMBER_WORD_DIGITS - extra_digits]);
}

static uint64_t digest_date(civil_time time)
{
    if (time.infinite)
        return digest_infinity(time.before_all);
    if (time.offset_seconds || time.hour == 24 || time.second == 60)
        calendar_set_seconds(&time, date_seconds(&time));
    uint64_t day = either_day_order((unsigned)(abs(time.year) * 10000 + time.month * 100 + time.day));
    unsigned second = (unsigned)(time.hour * 3600 + time.minute * 60 + time.second);
    if (!second && !time.nanosecond)
        return digest_whole(day);
    return digest_mix(digest_mix(day << 32 | second) ^ (uint64_t)time.nanosecond);
}

static uint64_t digest_address(const ip_address *value)
{
    if (value->bytes == IPV6_BYTES)
        return digest_mix(digest_mix(load64(value->octets)) ^ load64(value->octets + 8));
    /* 192.168.100.200 may be a number. */
    uint64_t digits = 0;
    for (size_t i = 0; i < IPV4_BYTES; i++)
        digits = digits * 1000 + value->octets[i];
    return digest_whole(digits);
}

static bool digest_as_date(span cell, day_order order, uint64_t *digest)
{
    civil_time time;
    value_reading reading = date_read(cell, order, &time);
    if (reading == READING_IMPOSSIBLE)
        reading = date_read(cell, order == ORDER_MONTH_FIRST ? ORDER_DAY_FIRST : ORDER_MONTH_FIRST, &time);
    if (reading == READING_FAILED || reading == READING_IMPOSSIBLE)
        return false;
    *digest = digest_date(time);
    return true;
}

static bool read_as_figure(span cell, figure *read)
{
    if (figure_read_number(cell, MARK_OPEN, read) != READING_FAILED)
        return true;
    return figure_ends_in_letter(cell) && (figure_read_size(cell, MARK_POINT, read) == READING_DONE ||
                                           figure_read_size(cell, MARK_COMMA, read) == READING_DONE);
}

/* False for what can only be text. The inferred type is tried first, as the likeliest. */
static bool digest_any_reading(const key_spec *spec, span cell, uint64_t *digest)
{
    figure number;
    ip_address place;
    if (!sense_may_be_typed(cell))
        return false;
    if (spec->type == TYPE_DATE && digest_as_date(cell, spec->order, digest))
        return true;
    bool is_address = spec->type == TYPE_ADDRESS && address_read(cell, &place);
    if (!is_address && read_as_figure(cell, &number))
        *digest = digest_decimal(&number.value);
    else if (is_address || address_read(cell, &place))
        *digest = digest_address(&place);
    else
        return digest_as_date(cell, ORDER_OPEN, digest);
    return true;
}

static bool is_inferred(const key_spec *spec)
{
    return spec->voted || spec->type == TYPE_OPEN;
}

typedef enum hashed_form { HASHED_VALUE, HASHED_GROUP, HASHED_TEXT } hashed_form;

static status put_hashed(value_coder *coder, key_sink *sink, span cell, hashed_form form, error *err)
{
    if (form == HASHED_GROUP)
        return group_put(coder, sink, cell, err);
    if (form == HASHED_VALUE)
        return value_put(coder, sink, cell, false, err);
    text_put(sink, cell);
    return STATUS_OK;
}

static status digest_encoded(value_coder *coder, buffer *room, span cell, hashed_form form, uint64_t *hash,
                             error *err)
{
    key_sink sink = {};
    do {
        sink = (key_sink){.data = buffer_reserve(room, sink.bytes)};
        sink.capacity = room->capacity;
        if (!sink.data)
            return error_no_memory(err);
        TRY(put_hashed(coder, &sink, cell, form, err));
    } while (!sink_fits(&sink, 0));
    *hash = digest_span((span){sink.data, sink.bytes}, *hash + 1);
    return STATUS_OK;
}

static status hash_cell(key_encoder *self, value_coder *coder, span cell, bool by_group, uint64_t *hash,
                        error *err)
{
    static const uint8_t NOTHING[sizeof(uint64_t)];
    const key_spec *spec = coder->spec;
    bool ignores_type = is_inferred(spec) && !self->style.hashes_as_declared;
    hashed_form form = by_group && rule_hides_value(&spec->rule)   ? HASHED_GROUP
                       : ignores_type || spec->has_later_spellings ? HASHED_TEXT
                                                                   : HASHED_VALUE;
    bool takes_any_reading = form == HASHED_TEXT && ignores_type;
    bool is_null = form == HASHED_TEXT ? key_list_is_null(self->tools.list, cell) ||
                                             (ignores_type && value_is_null_word(cell))
                                       : value_is_null(coder, cell);
    uint64_t digest;
    if (is_null) {
        *hash = digest_span((span){NOTHING, 0}, *hash + 1);
    } else if (takes_any_reading && digest_any_reading(spec, cell, &digest)) {
        *hash = digest_mix(digest_mix(digest_mix(*hash + 1) ^ digest));
    } else if (cell.bytes < LARGE_VALUE_BYTES) {
        return digest_encoded(coder, &self->hashed, cell, form, hash, err);
    } else {
        buffer room = {};
        value_tools_start_large(&self->tools);
        status result = digest_encoded(coder, &room, cell, form, hash, err);
        buffer_free(&room);
        value_tools_end_large(&self->tools);
        return result;
    }
    return STATUS_OK;
}

status key_hash(key_encoder *self, const span *cells, uint64_t *hash, error *err)
{
    bool by_group = self->style.hashed_levels != 0;
    *hash = 0;
    for (size_t i = 0; i < self->hashed_key_count; i++)
        if (!by_group || !self->coders[i].spec->unordered)
            TRY(hash_cell(self, &self->coders[i], cells[i], by_group, hash, err));
    return STATUS_OK;
}

/* Whether cells that are equal under `key` hash alike under `hashed`. */
static bool hashes_equals_alike(const key_spec *key, const key_spec *hashed)
{
    bool compares_bytes = (key->type == TYPE_TEXT || key->type == TYPE_LIST) && !key->nocase && !key->locale;
    if (compares_bytes)
        return true;
    if (is_inferred(hashed))
        return key_type_reads_values(key->type) && key->type != TYPE_DURATION && !key->pattern &&
               !key->first_year;
    return key_specs_read_alike(key, hashed) && key->type != TYPE_GNU && (hashed->nocase || !key->nocase);
}

bool key_list_hash_keeps_together(const key_list *self, size_t levels, bool unique, const key_list *hashed)
{
    if (!levels && !unique)
        return true;
    size_t count = key_list_leading_keys(self, levels);
    for (size_t i = 0; i < key_list_count(hashed); i++) {
        bool is_fixed = false;
        for (size_t k = 0; k < count && !is_fixed; k++) {
            const key_spec *key = key_list_spec(self, k);
            is_fixed = !key->unordered && (!levels || !rule_hides_value(&key->rule)) &&
                       key_fields_are_same(&key_list_fields(self)[k], &key_list_fields(hashed)[i]) &&
                       hashes_equals_alike(key, key_list_spec(hashed, i));
        }
        if (!is_fixed)
            return false;
    }
    return true;
}
