/* Finding a value's group. Ranges compare encoded values, so they serve every type; steps work in whole
 * multiples of their finest decimal place, so no boundary is rounded. */
#include "key/group.h"

#include "base/show.h"
#include "key/reading.h"
#include "key/refusal.h"
#include "key/text.h"

constexpr int WHOLE_NAME = 16;
constexpr int SHORT_NAME = 3;

const date_part *group_find_date_part(span word)
{
    static const date_part PARTS[] = {
        {"year", UNIT_YEAR, 0, YEAR_LIMIT, 0, nullptr},
        {"quarter", UNIT_QUARTER, 1, 4, 0, nullptr},
        {"month", UNIT_MONTH, 1, 12, 0, nullptr},
        {"month-name", UNIT_MONTH, 1, 12, WHOLE_NAME, CALENDAR_MONTHS},
        {"month-short", UNIT_MONTH, 1, 12, SHORT_NAME, CALENDAR_MONTHS},
        {"day-of-year", UNIT_DAY_OF_YEAR, 1, 366, 0, nullptr},
        {"day-of-month", UNIT_DAY_OF_MONTH, 1, 31, 0, nullptr},
        {"day-of-week", UNIT_DAY_OF_WEEK, 1, 7, 0, nullptr},
        {"day-name", UNIT_DAY_OF_WEEK, 1, 7, WHOLE_NAME, CALENDAR_DAYS},
        {"day-short", UNIT_DAY_OF_WEEK, 1, 7, SHORT_NAME, CALENDAR_DAYS},
        {"hour", UNIT_HOUR, 0, 23, 0, nullptr},
        {"minute", UNIT_MINUTE, 0, 59, 0, nullptr},
        {"second", UNIT_SECOND, 0, 59, 0, nullptr},
        {"week-of-year", UNIT_WEEK_OF_YEAR, 1, 54, 0, nullptr},
        {"week-of-month", UNIT_WEEK_OF_MONTH, 1, 6, 0, nullptr},
        {"iso-year", UNIT_ISO_YEAR, 0, YEAR_LIMIT, 0, nullptr},
        {"iso-week", UNIT_ISO_WEEK, 1, 53, 0, nullptr},
    };
    for (size_t i = 0; i < COUNT_OF(PARTS); i++)
        if (ascii_is_word(word, PARTS[i].word))
            return &PARTS[i];
    return nullptr;
}

static int week_since(int first_day, int day)
{
    return (day - first_day + calendar_weekday(first_day)) / 7 + 1;
}

static int iso_year_of(int year, int day)
{
    return year - (day < calendar_iso_start(year)) + (day >= calendar_iso_start(year + 1));
}

static int counted_part(date_unit unit, const civil_time *time)
{
    int day = calendar_days(time->year, time->month, time->day);
    switch (unit) {
    case UNIT_DAY_OF_YEAR:
        return day - calendar_days(time->year, 1, 1) + 1;
    case UNIT_DAY_OF_WEEK:
        return calendar_weekday(day) + 1;
    case UNIT_WEEK_OF_YEAR:
        return week_since(calendar_days(time->year, 1, 1), day);
    case UNIT_WEEK_OF_MONTH:
        return week_since(day - time->day + 1, day);
    case UNIT_ISO_YEAR:
        return iso_year_of(time->year, day);
    default:
        return week_since(calendar_iso_start(iso_year_of(time->year, day)), day);
    }
}

static int part_of(date_unit unit, const civil_time *time)
{
    switch (unit) {
    case UNIT_YEAR:
        return time->year;
    case UNIT_QUARTER:
        return (time->month + 2) / 3;
    case UNIT_MONTH:
        return time->month;
    case UNIT_DAY_OF_MONTH:
        return time->day;
    case UNIT_HOUR:
        return time->hour;
    case UNIT_MINUTE:
        return time->minute;
    case UNIT_SECOND:
        return time->second;
    default:
        return counted_part(unit, time);
    }
}

uint64_t group_date_rank(const group_rule *rule, const civil_time *time)
{
    const date_part *part = rule->part;
    int value = part_of(part->unit, time);
    /* 24:00 and a leap second join the last hour and second. */
    value = value > part->last ? part->last : value < part->first ? part->first : value;
    unsigned rank = (unsigned)(value - part->first);
    return rule->interval == 1 ? rank : rank / (unsigned)rule->interval;
}

static status put_date_part(const key_spec *spec, key_sink *sink, span cell, error *err)
{
    civil_time time;
    TRY(reading_date(spec, cell, &time, err));
    date_unit unit = spec->rule.part->unit;
    bool lacks_part =
        date_unit_needs_year(unit) ? time.lacks_year : date_unit_needs_day(unit) && time.lacks_day;
    if (time.has_weekday && date_unit_needs_day(unit))
        lacks_part = unit != UNIT_DAY_OF_WEEK && (lacks_part || unit == UNIT_DAY_OF_MONTH);
    if (time.year < 0 && (unit == UNIT_YEAR || unit == UNIT_ISO_YEAR))
        return refusal_start(spec, cell, STATUS_BAD_RECORD,
                             "lies before the first year that has a group; group by a range of dates", err);
    if (lacks_part || time.infinite) {
        status code = refusal_start(spec, cell, STATUS_BAD_RECORD, "does not tell its ", err);
        error_append(err, "%s; group by a part that the values have", spec->rule.part->word);
        return code;
    }
    sink_rank(sink, group_date_rank(&spec->rule, &time), spec->rule.rank_bytes);
    return STATUS_OK;
}

static uint64_t step_rank(const group_rule *rule, int64_t place)
{
    const step_stretch *stretches = BUFFER_ITEMS(&rule->stretches, step_stretch);
    if (place < stretches[0].start)
        return 0;
    for (size_t i = 0; i < BUFFER_COUNT(&rule->stretches, step_stretch); i++)
        if (place < stretches[i].stop)
            return stretches[i].first_rank + (uint64_t)((place - stretches[i].start) / stretches[i].step);
    return rule->ranks - 1;
}

/* A bound may be spelled as the key's values are, but a decimal point and an ISO date are always understood.
 * Rules see a binary field as the number that it spells. */
static key_spec spec_for_bound(const key_spec *spec, span bound)
{
    key_spec reader = *spec;
    civil_time time;
    reader.reads_bounds = true;
    reader.type = spec->type == TYPE_BINARY ? TYPE_NUMBER : spec->type;
    if (spec->type == TYPE_BINARY ||
        (!memchr(bound.data, ',', bound.bytes) && !sense_value(bound).needs_comma))
        reader.mark = MARK_POINT;
    if (spec->pattern && key_spec_read_date(spec, bound, spec->order, &time) != READING_DONE)
        reader.pattern = nullptr;
    return reader;
}

static const char *bound_example(key_type type)
{
    switch (type) {
    case TYPE_DATE:
        return "a date such as 2024-03-01";
    case TYPE_SIZE:
        return "a size such as 1GiB";
    case TYPE_DURATION:
        return "a duration such as 2h30m";
    case TYPE_ADDRESS:
        return "an IP address";
    case TYPE_NUMBER:
    case TYPE_BINARY:
        return "a plain number";
    default:
        return "UTF-8 text";
    }
}

static status append_bound(value_coder *self, span bound, error *err)
{
    const key_spec *spec = self->spec;
    key_spec reader = spec_for_bound(spec, bound);
    value_coder coder = {.spec = &reader,
                         .tools = self->tools,
                         .collation = self->collation,
                         .collation_owner = self->collation_owner};
    status result = value_append(&coder, &self->bounds, bound, err);
    if (result != STATUS_BAD_RECORD && result != STATUS_BAD_INPUT)
        return result;
    return error_set(err, STATUS_USAGE, "the range bound %s is not %s, which the key %s %s",
                     show_value(bound).text, bound_example(spec->type),
                     show_value(span_of_text(spec->name)).text,
                     spec->voted ? "was inferred to be; add the type text to compare as text" : "is");
}

status group_prepare(value_coder *self, error *err)
{
    const buffer *cases = &self->spec->rule.cases;
    for (size_t i = 0; i < BUFFER_COUNT(cases, range_case); i++) {
        span bound = buffer_span(&BUFFER_ITEMS(cases, range_case)[i].bound);
        if (bound.bytes)
            TRY(append_bound(self, bound, err));
        buffer_append(&self->bound_ends, &self->bounds.bytes, sizeof(size_t));
    }
    return buffer_status(&self->bound_ends, err);
}

status group_check(const key_list *list, const key_spec *spec, error *err)
{
    if (spec->rule.kind != RULE_RANGE)
        return STATUS_OK;
    value_tools tools = {.list = list};
    value_coder coder;
    status result = value_coder_open(&coder, spec, &tools, err);
    if (result == STATUS_OK)
        result = group_prepare(&coder, err);
    value_coder_close(&coder);
    value_tools_free(&tools);
    return result;
}

/* The value is encoded where its rank will go, and compared there. */
static status put_range(value_coder *self, key_sink *sink, span cell, error *err)
{
    const group_rule *rule = &self->spec->rule;
    size_t start = sink->bytes;
    if (self->spec->type == TYPE_BINARY) {
        figure read;
        TRY(reading_figure(self->spec, cell, &read, err));
        number_put(sink, &read.value);
    } else {
        TRY(value_put(self, sink, cell, false, err));
    }
    if (!sink_fits(sink, 0)) {
        sink->bytes += rule->rank_bytes;
        return STATUS_OK;
    }
    span value = {sink->data + start, sink->bytes - start};
    sink->bytes = start;
    const size_t *ends = BUFFER_ITEMS(&self->bound_ends, size_t);
    for (size_t i = 0, from = 0; i < BUFFER_COUNT(&rule->cases, range_case); from = ends[i++]) {
        const range_case *tried = &BUFFER_ITEMS(&rule->cases, range_case)[i];
        size_t bytes = size_min(value.bytes, ends[i] - from);
        int order = bytes ? memcmp(value.data, self->bounds.data + from, bytes) : 0;
        if (tried->accepts & (order < 0 ? ACCEPTS_BELOW : order > 0 ? ACCEPTS_ABOVE : ACCEPTS_EQUAL)) {
            sink_rank(sink, tried->rank, rule->rank_bytes);
            break;
        }
    }
    return STATUS_OK;
}

/* Steps count IPv4 addresses, and all of IPv6 lies above them. */
static status put_step(const key_spec *spec, key_sink *sink, span cell, error *err)
{
    int64_t place;
    if (spec->type == TYPE_ADDRESS) {
        ip_address read;
        TRY(reading_address(spec, cell, &read, err));
        place = read.bytes == IPV4_BYTES ? address_ipv4_bits(&read) : INT64_MAX;
    } else {
        figure read;
        TRY(reading_figure(spec, cell, &read, err));
        place = number_floor(&read.value, spec->rule.scale);
    }
    sink_rank(sink, step_rank(&spec->rule, place), spec->rule.rank_bytes);
    return STATUS_OK;
}

status group_put(value_coder *self, key_sink *sink, span cell, error *err)
{
    const key_spec *spec = self->spec;
    const group_rule *rule = &spec->rule;
    if (rule->kind == RULE_DATE_PART)
        return put_date_part(spec, sink, cell, err);
    if (rule->kind == RULE_SUBSTRING) {
        span piece = text_characters(cell, rule->from, rule->to);
        return piece.bytes ? value_put_text(self, sink, piece, err) : STATUS_OK;
    }
    char text[BINARY_TEXT_BYTES];
    if (spec->type == TYPE_BINARY)
        TRY(binary_spell(self, &cell, text, err));
    return rule->kind == RULE_RANGE ? put_range(self, sink, cell, err) : put_step(spec, sink, cell, err);
}
