/* Finding a value's group. Ranges compare encoded values, so they serve every type; steps work in whole
 * multiples of their finest decimal place, so no boundary is rounded. */
#include "key/group.h"

#include "base/show.h"
#include "key/text.h"

enum { WHOLE_NAME = 16, SHORT_NAME = 3 };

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
    TRY(value_read_date(spec, cell, &time, err));
    date_unit unit = spec->rule.part->unit;
    bool needs_day = unit != UNIT_HOUR && unit != UNIT_MINUTE && unit != UNIT_SECOND;
    bool needs_year = needs_day && unit != UNIT_QUARTER && unit != UNIT_MONTH && unit != UNIT_DAY_OF_MONTH;
    if (needs_year ? time.lacks_year : needs_day && time.lacks_day) {
        status code = value_refuse(spec, cell, STATUS_BAD_RECORD, "does not tell its ", err);
        error_append(err, "%s; group by a part that the values have", spec->rule.part->word);
        return code;
    }
    sink_rank(sink, group_date_rank(&spec->rule, &time), spec->rule.rank_bytes);
    return STATUS_OK;
}

static uint64_t step_rank(const group_rule *rule, const decimal *value)
{
    const step_stretch *stretches = BUFFER_ITEMS(&rule->stretches, step_stretch);
    int64_t place = number_floor(value, rule->scale);
    if (place < stretches[0].start)
        return 0;
    for (size_t i = 0; i < BUFFER_COUNT(&rule->stretches, step_stretch); i++)
        if (place < stretches[i].stop)
            return stretches[i].first_rank + (uint64_t)((place - stretches[i].start) / stretches[i].step);
    return rule->ranks - 1;
}

/* Rules see a binary field as the number that it spells. */
static key_spec as_plain_number(const key_spec *spec)
{
    return (key_spec){.name = spec->name, .type = TYPE_NUMBER, .mark = MARK_POINT};
}

/* A bound may be spelled as the key's values are, but a decimal point and an ISO date are always understood.
 */
static status append_bound(value_coder *self, span bound, error *err)
{
    const key_spec *spec = self->spec;
    key_spec plain = as_plain_number(spec);
    if (spec->type == TYPE_DATE)
        plain.type = TYPE_DATE;
    value_coder plain_coder = {.spec = &plain, .tools = self->tools};

    decimal number;
    civil_time time;
    bool is_plain = spec->type == TYPE_BINARY;
    if (spec->type == TYPE_NUMBER)
        is_plain =
            !memchr(bound.data, ',', bound.bytes) && number_read(bound, MARK_POINT, &number) == READING_DONE;
    else if (spec->pattern)
        is_plain = date_read_pattern(bound, spec->pattern, &time) != READING_DONE;
    status result = value_append(is_plain ? &plain_coder : self, &self->bounds, bound, err);
    if (result != STATUS_BAD_RECORD && result != STATUS_BAD_INPUT)
        return result;
    return error_set(err, STATUS_USAGE, "the range bound %s is not %s, which the key %s %s",
                     show_value(bound).text,
                     spec->type == TYPE_DATE ? "a date such as 2024-03-01" : "a plain number",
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
        decimal value;
        TRY(value_read_number(self->spec, cell, &value, err));
        number_put(sink, &value);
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
    if (rule->kind == RULE_RANGE)
        return put_range(self, sink, cell, err);
    decimal value;
    TRY(value_read_number(spec, cell, &value, err));
    sink_rank(sink, step_rank(rule, &value), rule->rank_bytes);
    return STATUS_OK;
}
