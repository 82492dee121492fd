/* Picks the encoder of each type. */
#include "key/value.h"

#include "key/binary.h"
#include "key/reading.h"
#include "key/text.h"

constexpr size_t CACHED_VALUE_BYTES = 256;

void value_tools_free(value_tools *self)
{
    memo_free(&self->collated);
    buffer_free(&self->scratch);
    if (self->c_locale)
        freelocale(self->c_locale);
}

void value_tools_start_large(value_tools *self)
{
    pthread_mutex_lock(self->list->large_value_lock);
}

void value_tools_end_large(value_tools *self)
{
    buffer_free(&self->scratch);
    pthread_mutex_unlock(self->list->large_value_lock);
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

bool value_count(value_coder *self, span cell)
{
    value_senses senses = self->spec->type == TYPE_TEXT ? sense_value(cell) : (value_senses){};
    sense_count(&self->found.senses, &senses);
    return !senses.number && !senses.date && !senses.address && !senses.size;
}

value_findings value_coder_take_findings(value_coder *self)
{
    value_findings taken = self->found;
    self->found = (value_findings){};
    return taken;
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
           (key_type_reads_values(spec->type) && value_is_null_word(cell));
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
    if (self->collation || self->spec->nocase)
        TRY(reading_unicode(self->spec, cell, err));
    if (self->collation)
        return put_collated(self, sink, cell, err);
    text_put_as(sink, cell, self->spec->nocase, self->spec->type == TYPE_NATURAL);
    return STATUS_OK;
}

/* The value is written as one that is not listed, which is also the form in which it is looked up. */
static status put_listed(value_coder *self, key_sink *sink, span cell, error *err)
{
    size_t start = sink->bytes;
    sink_byte(sink, LEAD_HIGHEST);
    TRY(value_put_text(self, sink, cell, err));
    if (!sink_fits(sink, 0)) {
        sink->bytes += sizeof(uint64_t);
        return STATUS_OK;
    }
    span rank = memo_find(&self->spec->places, 0, (span){sink->data + start + 1, sink->bytes - start - 1});
    if (rank.bytes) {
        sink->bytes = start;
        sink_span(sink, rank);
        self->found.listed++;
    }
    return STATUS_OK;
}

static void put_other_spelling(key_sink *sink, span cell)
{
    sink_byte(sink, SPELLING_OTHER);
    text_put(sink, cell);
}

static status put_figure(const key_spec *spec, key_sink *sink, span cell, bool with_spelling, error *err)
{
    figure read;
    uint8_t usual[NUMBER_PLAIN_BYTES];
    TRY(reading_figure(spec, cell, &read, err));
    number_put(sink, &read.value);
    if (with_spelling && spec->type == TYPE_NUMBER)
        text_put_spelling(sink, cell, number_spell(&read.value, usual));
    else if (with_spelling)
        put_other_spelling(sink, cell);
    return STATUS_OK;
}

static status put_date(const key_spec *spec, key_sink *sink, span cell, bool with_spelling, error *err)
{
    civil_time time;
    uint8_t usual[ISO_DATE_BYTES];
    TRY(reading_date(spec, cell, &time, err));
    if (time.infinite)
        sink_big(sink, time.before_all ? DATE_BEFORE_ALL : DATE_AFTER_ALL, sizeof DATE_AFTER_ALL);
    else
        date_put(sink, &time);
    if (with_spelling)
        text_put_spelling(sink, cell, date_spell(&time, usual));
    return STATUS_OK;
}

static status put_address(const key_spec *spec, key_sink *sink, span cell, bool with_spelling, error *err)
{
    ip_address read;
    uint32_t bits;
    TRY(reading_address(spec, cell, &read, err));
    address_put(sink, &read);
    if (with_spelling && address_is_plain_ipv4(cell, true, &bits))
        sink_byte(sink, SPELLING_USUAL);
    else if (with_spelling)
        put_other_spelling(sink, cell);
    return STATUS_OK;
}

status value_put(value_coder *self, key_sink *sink, span cell, bool with_spelling, error *err)
{
    const key_spec *spec = self->spec;
    switch (spec->type) {
    case TYPE_NUMBER:
    case TYPE_SIZE:
    case TYPE_DURATION:
        return put_figure(spec, sink, cell, with_spelling, err);
    case TYPE_DATE:
        return put_date(spec, sink, cell, with_spelling, err);
    case TYPE_ADDRESS:
        return put_address(spec, sink, cell, with_spelling, err);
    case TYPE_LIST:
        return put_listed(self, sink, cell, err);
    case TYPE_BINARY:
        sink_big(sink, binary_ordered(spec->binary, cell) >> (64 - 8 * spec->binary.bytes),
                 spec->binary.bytes);
        return STATUS_OK;
    case TYPE_GNU:
        return gnu_put(&spec->gnu, sink, cell, &self->tools->scratch, err);
    default:
        return value_put_text(self, sink, cell, err);
    }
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
