/* Picks the encoder of each type, and words what is wrong with a value that does not fit. */
#include "key/value.h"

#include "key/binary.h"

#include "base/show.h"
#include "key/text.h"

enum { CACHED_VALUE_BYTES = 256 };

void value_tools_free(value_tools *self)
{
    memo_free(&self->collated);
    buffer_free(&self->scratch);
    if (self->c_locale)
        freelocale(self->c_locale);
}

status value_tools_need_c_locale(value_tools *self, error *err)
{
    if (!self->c_locale)
        self->c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return self->c_locale ? STATUS_OK : error_no_memory(err);
}

static bool collates_alike(const key_spec *a, const key_spec *b)
{
    return a->locale && strcmp(a->locale, b->locale) == 0 && a->nocase == b->nocase &&
           (a->type == TYPE_NATURAL) == (b->type == TYPE_NATURAL);
}

status value_coder_open(value_coder *self, const key_spec *spec, value_tools *tools, error *err)
{
    *self = (value_coder){.spec = spec, .tools = tools};
    if (!spec->locale)
        return STATUS_OK;
    while (self->collation_owner < key_list_count(tools->list) &&
           !collates_alike(key_list_spec(tools->list, self->collation_owner), spec))
        self->collation_owner++;
    return collator_open(spec->locale, spec->nocase, spec->type == TYPE_NATURAL, &self->collation, err);
}

void value_coder_close(value_coder *self)
{
    collator_close(self->collation);
    buffer_free(&self->bounds);
    buffer_free(&self->bound_ends);
}

bool value_is_null_word(span cell)
{
    static const char *const WORDS[] = {"", "NA", "N/A", "#N/A", "NaN", "NULL", "\\N", ".", "-"};
    span word = ascii_trim(cell);
    if (word.bytes > 4 || (word.bytes && ascii_is_digit(word.data[word.bytes - 1])))
        return false;
    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        if (ascii_is_word(word, WORDS[i]))
            return true;
    return false;
}

bool value_is_null(const value_coder *self, span cell)
{
    const key_spec *spec = self->spec;
    if (spec->type == TYPE_GNU)
        return false;
    if (spec->type == TYPE_BINARY)
        return cell.bytes != spec->binary.bytes || binary_is_nan(spec->binary, cell);
    if (spec->type == TYPE_TEXT && spec->fixed_bytes && cell.bytes)
        return false;
    return key_list_is_null(self->tools->list, cell) ||
           ((spec->type == TYPE_NUMBER || spec->type == TYPE_DATE) && value_is_null_word(cell));
}

status value_refuse(const key_spec *spec, span cell, status code, const char *fault, error *err)
{
    return error_set(err, code, "column %s: %s %s", show_value(span_of_text(spec->name)).text,
                     show_value(cell).text, fault);
}

/* Ends a message with ways to write the key. */
static void offer_types(const key_spec *spec, const char *type, const char *other_type, error *err)
{
    const char *quote = strpbrk(spec->name, " ,;()") ? "\"" : "";
    shown name = show_value(span_of_text(spec->name));
    name.text[strlen(name.text) - 1] = '\0';
    error_append(err, "write --by '%s%s%s %s'", quote, name.text + 1, quote, type);
    if (other_type)
        error_append(err, " or --by '%s%s%s %s'", quote, name.text + 1, quote, other_type);
}

static status refuse_misfit(const key_spec *spec, span cell, const char *fault, error *err)
{
    status code = value_refuse(spec, cell, STATUS_BAD_RECORD, fault, err);
    if (spec->voted) {
        error_append(err, "; the type %s was inferred from the first values: to order as text, ",
                     spec->type == TYPE_NUMBER ? "num" : "date");
        offer_types(spec, "text", nullptr, err);
    }
    error_append(err, "; --null TEXT marks a missing value, and --reject FILE sets such records aside");
    return code;
}

static status refuse_ambiguous(const key_spec *spec, span cell, const char *type, const char *other_type,
                               error *err)
{
    status code = value_refuse(spec, cell, STATUS_BAD_INPUT, "can be read in two ways; ", err);
    offer_types(spec, type, other_type, err);
    return code;
}

static status refuse_zone_name(const key_spec *spec, span cell, error *err)
{
    status code =
        value_refuse(spec, cell, STATUS_BAD_INPUT,
                     "names its time zone, which does not fix an offset; export offsets such as +01:00, "
                     "or if all values share the zone, spell it out in a pattern, such as "
                     "date('%F %T CET'); to order as text, ",
                     err);
    offer_types(spec, "text", nullptr, err);
    return code;
}

status value_read_number(const key_spec *spec, span cell, decimal *value, error *err)
{
    value_reading reading = number_read(cell, spec->mark, value);
    if (reading == READING_DONE)
        return STATUS_OK;
    if (reading == READING_AMBIGUOUS)
        return refuse_ambiguous(spec, cell, "num(point)", "num(comma)", err);
    if (number_read(cell, MARK_OPEN, value) == READING_FAILED)
        return refuse_misfit(spec, cell, "is not a number", err);
    return refuse_misfit(spec, cell,
                         spec->mark == MARK_COMMA
                             ? "is not a number with a decimal comma, as num(comma) needs"
                             : "is not a number with a decimal point, as num(point) needs",
                         err);
}

status value_read_date(const key_spec *spec, span cell, civil_time *time, error *err)
{
    value_reading reading =
        spec->pattern ? date_read_pattern(cell, spec->pattern, time) : date_read(cell, spec->order, time);
    if (reading != READING_FAILED && time->has_zone_name)
        return refuse_zone_name(spec, cell, err);
    if (reading == READING_DONE)
        return STATUS_OK;
    if (reading == READING_AMBIGUOUS)
        return refuse_ambiguous(spec, cell, "date(dmy)", "date(mdy)", err);
    if (reading == READING_FAILED)
        return refuse_misfit(spec, cell,
                             spec->pattern
                                 ? "does not match the date pattern"
                                 : "is not a date in a known spelling (date('PATTERN') reads others)",
                             err);
    if (spec->pattern || date_read(cell, ORDER_OPEN, time) == READING_IMPOSSIBLE)
        return refuse_misfit(spec, cell, "is a date or time that does not exist", err);
    return refuse_misfit(spec, cell,
                         spec->order == ORDER_DAY_FIRST
                             ? "is not a date with the day first, as date(dmy) needs"
                             : "is not a date with the month first, as date(mdy) needs",
                         err);
}

static status put_collated(value_coder *self, key_sink *sink, span cell, error *err)
{
    key_memo *cache = &self->tools->collated;
    if (cell.bytes > CACHED_VALUE_BYTES)
        return collator_put(self->collation, sink, cell, err);
    span known = memo_find(cache, self->collation_owner, cell);
    if (known.bytes) {
        sink_span(sink, known);
        return STATUS_OK;
    }
    size_t start = sink->bytes;
    TRY(collator_put(self->collation, sink, cell, err));
    if (!sink_fits(sink, 0))
        return STATUS_OK;
    memo_outcome outcome =
        memo_add(cache, self->collation_owner, cell, (span){sink->data + start, sink->bytes - start});
    /* Starting afresh follows input whose values drift, and the frequent ones are soon back. */
    if (outcome == MEMO_FULL)
        memo_clear(cache);
    return outcome == MEMO_NO_MEMORY ? error_no_memory(err) : STATUS_OK;
}

status value_put_text(value_coder *self, key_sink *sink, span cell, error *err)
{
    if (self->collation)
        return put_collated(self, sink, cell, err);
    text_put_as(sink, cell, self->spec->nocase, self->spec->type == TYPE_NATURAL);
    return STATUS_OK;
}

/* The value is written as one that is not listed, which is also the form in which it is looked up. */
static void put_listed(const key_spec *spec, key_sink *sink, span cell)
{
    size_t start = sink->bytes;
    sink_byte(sink, LEAD_HIGHEST);
    text_put_as(sink, cell, spec->nocase, false);
    if (!sink_fits(sink, 0)) {
        sink->bytes += sizeof(uint64_t);
        return;
    }
    span rank = memo_find(&spec->places, 0, (span){sink->data + start + 1, sink->bytes - start - 1});
    if (rank.bytes) {
        sink->bytes = start;
        sink_span(sink, rank);
    }
}

status value_put(value_coder *self, key_sink *sink, span cell, bool with_spelling, error *err)
{
    const key_spec *spec = self->spec;
    uint8_t usual[NUMBER_PLAIN_BYTES];
    if (spec->type == TYPE_NUMBER) {
        decimal value;
        TRY(value_read_number(spec, cell, &value, err));
        number_put(sink, &value);
        if (with_spelling)
            text_put_spelling(sink, cell, number_spell(&value, usual));
    } else if (spec->type == TYPE_DATE) {
        civil_time time;
        TRY(value_read_date(spec, cell, &time, err));
        date_put(sink, &time);
        if (with_spelling)
            text_put_spelling(sink, cell, date_spell(&time, usual));
    } else if (spec->type == TYPE_LIST) {
        put_listed(spec, sink, cell);
    } else if (spec->type == TYPE_BINARY) {
        sink_big(sink, binary_ordered(spec->binary, cell) >> (64 - 8 * spec->binary.bytes),
                 spec->binary.bytes);
    } else if (spec->type == TYPE_GNU) {
        return gnu_put(self->tools, sink, spec->gnu, cell, err);
    } else {
        return value_put_text(self, sink, cell, err);
    }
    return STATUS_OK;
}

status value_append(value_coder *self, buffer *encoded, span cell, error *err)
{
    for (size_t wanted_bytes = 0;;) {
        uint8_t *room = buffer_reserve(encoded, wanted_bytes);
        if (!room)
            return error_no_memory(err);
        key_sink sink = {room, 0, encoded->capacity - encoded->bytes};
        TRY(value_put(self, &sink, cell, false, err));
        if (sink_fits(&sink, 0)) {
            encoded->bytes += sink.bytes;
            return STATUS_OK;
        }
        wanted_bytes = sink.bytes;
    }
}
