#include "key/reading.h"

#include "key/refusal.h"
#include "key/sense.h"
#include "key/unicode.h"

static value_reading read_marked(const key_spec *spec, span cell, decimal_mark mark, figure *read)
{
    return spec->type == TYPE_SIZE ? figure_read_size(cell, mark, read)
                                   : figure_read_number(cell, mark, read);
}

static status refuse_mark(const key_spec *spec, span cell, const char *fault, error *err)
{
    bool is_size = spec->type == TYPE_SIZE;
    return refusal_of_doubt(spec, cell, fault, is_size ? "size(point)" : "num(point)",
                            is_size ? "size(comma)" : "num(comma)", err);
}

static status refuse_figure(const key_spec *spec, span cell, error *err)
{
    figure read;
    bool is_size = spec->type == TYPE_SIZE, has_comma = spec->mark == MARK_COMMA;
    if (read_marked(spec, cell, MARK_OPEN, &read) == READING_FAILED) {
        if (spec->voted && !is_size && sense_value(cell).has_size_unit)
            return refusal_of_doubt(spec, cell, "is a size, but the first values were plain numbers", "size",
                                    "num", err);
        return refusal_of_misfit(spec, cell, is_size ? "is not a size such as 900 MB" : "is not a number",
                                 err);
    }
    if (!spec->mark_declared)
        return refuse_mark(spec, cell,
                           has_comma ? "needs a decimal point, but other values need a decimal comma"
                                     : "needs a decimal comma, but other values need a decimal point",
                           err);
    return refusal_of_misfit(spec, cell,
                             has_comma ? "is not a number with a decimal comma, as the key says"
                                       : "is not a number with a decimal point, as the key says",
                             err);
}

status reading_figure(const key_spec *spec, span cell, figure *read, error *err)
{
    if (spec->type == TYPE_DURATION)
        return figure_read_duration(cell, read) == READING_DONE
                   ? STATUS_OK
                   : refusal_of_misfit(spec, cell, "is not a duration such as 9:45, 1:02:03 or 2h30m", err);
    value_reading reading = read_marked(spec, cell, spec->mark, read);
    if (reading == READING_AMBIGUOUS)
        return refuse_mark(spec, cell, "can be read in two ways", err);
    if (reading != READING_DONE)
        return refuse_figure(spec, cell, err);
    if (spec->reads_bounds)
        return STATUS_OK;
    if (spec->mark == MARK_OPEN && read->value.has_comma_mark)
        return refuse_mark(spec, cell, "needs a decimal comma, of which the first values showed no sign",
                           err);
    if ((spec->voted || (spec->is_operand && !spec->declared)) && read->value.currency &&
        read->value.currency != spec->currency)
        return refusal_of_doubt(
            spec, cell, "is in another currency than the first values, and only amounts can be compared",
            "num", "text", err);
    return STATUS_OK;
}

static status refuse_century(const key_spec *spec, span cell, const char *fault, error *err)
{
    const char *form = spec->pattern                    ? "PATTERN in quotes, "
                       : spec->order == ORDER_OPEN      ? ""
                       : spec->order == ORDER_DAY_FIRST ? "dmy, "
                                                        : "mdy, ";
    status code = refusal_start(spec, cell, STATUS_BAD_INPUT, fault, err);
    error_append(err, "; give the first year of the hundred, as in date(%s1930) or date(%s1969)", form, form);
    return code;
}

static status check_detail(const key_spec *spec, span cell, const civil_time *time, error *err)
{
    date_detail detail = key_spec_date_detail(spec, time);
    /* A range's bounds and a year's label show the century, even if the order does not. */
    bool shows_century = spec->rule.kind == RULE_RANGE ||
                         (spec->rule.kind == RULE_DATE_PART && date_unit_needs_year(spec->rule.part->unit));
    if (detail == DETAIL_OPEN_CENTURY && (spec->detail != detail || shows_century))
        return refuse_century(spec, cell, "has a year that could be in either century", err);
    if (detail == spec->detail)
        return STATUS_OK;
    if (detail == DETAIL_WHOLE && spec->detail == DETAIL_OPEN_CENTURY)
        return refuse_century(spec, cell, "follows years from 50 to 68, which could be in either century",
                              err);
    static const char *const FAULTS[] = {
        [DETAIL_WHOLE] = "has a year, unlike the first values, so it has no place among them",
        [DETAIL_NO_YEAR] = "has a day but no year, unlike the first values, so it has no place among them",
        [DETAIL_NO_DAY] = "is a time with no day, unlike the first values, so it has no place among them"};
    return refusal_of_misfit(spec, cell, FAULTS[detail], err);
}

static status refuse_impossible(const key_spec *spec, span cell, error *err)
{
    civil_time time;
    if (spec->pattern || (key_spec_read_date(spec, cell, ORDER_DAY_FIRST, &time) != READING_DONE &&
                          key_spec_read_date(spec, cell, ORDER_MONTH_DECLARED, &time) != READING_DONE))
        return refusal_of_misfit(spec, cell, "is a date or time that does not exist", err);
    bool has_month_first = key_spec_read_date(spec, cell, ORDER_DAY_FIRST, &time) != READING_DONE;
    if (!spec->order_declared)
        return refusal_of_doubt(spec, cell,
                                has_month_first ? "has the month first, but the day first was inferred"
                                                : "has the day first, but the month first was inferred",
                                "date(dmy)", "date(mdy)", err);
    return refusal_of_misfit(spec, cell,
                             has_month_first ? "is not a date with the day first, as date(dmy) needs"
                                             : "is not a date with the month first, as date(mdy) needs",
                             err);
}

status reading_date(const key_spec *spec, span cell, civil_time *time, error *err)
{
    value_reading reading = key_spec_read_date(spec, cell, spec->order, time);
    if (reading == READING_FAILED)
        return refusal_of_misfit(spec, cell,
                                 spec->pattern
                                     ? "does not match the date pattern"
                                     : "is not a date in a known spelling (date('PATTERN') reads others)",
                                 err);
    if (time->has_zone_name)
        return refusal_of_doubt(spec, cell,
                                "names its time zone, which does not fix an offset; export offsets such as "
                                "+01:00, or if all values share the zone, spell it out in a pattern, such as "
                                "date('%F %T CET')",
                                "text", nullptr, err);
    if (time->is_cut_short)
        return refusal_start(spec, cell, STATUS_BAD_INPUT,
                             "is cut off before its closing bracket, and so lacks its zone; take in the next "
                             "field too, as in --by 4-5",
                             err);
    if (time->is_day_or_year)
        return refusal_of_doubt(spec, cell, "could end in a year or in a day", "date(%b-%y)", "date(%b-%d)",
                                err);
    if (reading == READING_AMBIGUOUS)
        return refusal_of_doubt(spec, cell, "can be read in two ways", "date(dmy)", "date(mdy)", err);
    if (reading == READING_IMPOSSIBLE)
        return refuse_impossible(spec, cell, err);
    return spec->reads_bounds || time->infinite ? STATUS_OK : check_detail(spec, cell, time, err);
}

status reading_address(const key_spec *spec, span cell, ip_address *read, error *err)
{
    return address_read(cell, read) ? STATUS_OK : refusal_of_misfit(spec, cell, "is not an IP address", err);
}

status reading_unicode(const key_spec *spec, span cell, error *err)
{
    if (unicode_is_valid(cell))
        return STATUS_OK;
    status code = refusal_start(spec, cell, STATUS_BAD_RECORD, "is not UTF-8", err);
    error_append(
        err,
        ", as %s needs; name the input's encoding, as in --encoding windows-1252, or set such records "
        "aside with --reject FILE",
        spec->locale ? "locale" : "nocase");
    return code;
}
