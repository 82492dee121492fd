/* date('PATTERN'), with the directives of strptime. That function itself follows the caller's locale and has
 * no fractions of a second. */
#include "key/date.h"

static const char DIRECTIVES[] = "YymdejbBhaAHkIlMSfNpzZsTFDR%";

/* strftime's flags, as in %-d, only choose a padding, and any is read. */
static const char *letter_of(const char *directive)
{
    return directive + 1 + (directive[1] == '-' || directive[1] == '_');
}

const char *date_pattern_fault(const char *pattern)
{
    for (const char *at = strchr(pattern, '%'); at; at = strchr(letter_of(at) + 1, '%'))
        if (!*letter_of(at) || !strchr(DIRECTIVES, *letter_of(at)))
            return at;
    return nullptr;
}

static bool has_directive(const char *pattern, const char *letters)
{
    for (const char *at = strchr(pattern, '%'); at; at = strchr(letter_of(at) + 1, '%'))
        if (strchr(letters, *letter_of(at)))
            return true;
    return false;
}

bool date_pattern_orders_weekdays(const char *pattern)
{
    return has_directive(pattern, "aA") && !has_directive(pattern, "dejsFD");
}

bool date_pattern_has_short_year(const char *pattern)
{
    return has_directive(pattern, "yD");
}

typedef struct pattern_match {
    text_reader in;
    civil_time *time;
    /* These are applied once the year is known. */
    int ordinal; /* The day of the year; -1 if there is none. */
    int weekday; /* From 1; 0 if there is none. */
} pattern_match;

static bool take_field(text_reader *in, int most_digits, int *field)
{
    reader_skip_spaces(in);
    return date_take_number(in, most_digits, field) > 0;
}

static bool take_epoch_seconds(text_reader *in, civil_time *time)
{
    const uint64_t past_any_year = (uint64_t)1 << 40;
    bool negative = reader_take(in, '-');
    span digits = reader_digits(in);
    uint64_t seconds = digits_value(digits);
    if (!digits.bytes ||
        seconds > (negative ? (uint64_t)-calendar_days(0, 1, 1) * DAY_SECONDS : past_any_year))
        return false;
    calendar_set_seconds(time, negative ? -(int64_t)seconds : (int64_t)seconds);
    return true;
}

static bool match_pattern(pattern_match *self, const char *pattern);

static bool match_directive(pattern_match *self, const char *directive)
{
    text_reader *in = &self->in;
    civil_time *time = self->time;
    time->lacks_year &= !strchr("Yys", *directive);
    time->lacks_day &= !strchr("mdejbBhs", *directive);
    switch (*directive) {
    case 'Y':
        time->has_short_year = false;
        return date_take_number(in, 4, &time->year) == 4;
    case 'y':
        time->has_short_year = true;
        return date_take_number(in, 2, &time->year) == 2;
    case 'm':
        return take_field(in, 2, &time->month);
    case 'd':
    case 'e':
        return take_field(in, 2, &time->day);
    case 'j':
        return take_field(in, 3, &self->ordinal);
    case 'b':
    case 'B':
    case 'h':
        time->month = date_take_name(in, CALENDAR_MONTHS, 12);
        return time->month != 0;
    case 'a':
    case 'A':
        self->weekday = date_take_name(in, CALENDAR_DAYS, 7);
        return self->weekday != 0;
    case 'H':
    case 'k':
    case 'I':
    case 'l':
        return take_field(in, 2, &time->hour);
    case 'M':
        return take_field(in, 2, &time->minute);
    case 'S':
        if (!take_field(in, 2, &time->second))
            return false;
        /* A fraction is read unasked, unless the pattern has its own use for the point. */
        return directive[1] == '.' || !reader_take(in, '.') || date_take_fraction(in, time);
    case 'f':
    case 'N':
        return date_take_fraction(in, time);
    case 'p':
        return date_take_meridiem(in, time);
    case 'z':
    case 'Z':
        return date_take_zone(in, time);
    case 's':
        time->has_short_year = false;
        return take_epoch_seconds(in, time);
    case 'T':
        return match_pattern(self, directive[1] == '.' ? "%H:%M:" : "%H:%M:%S") &&
               (directive[1] != '.' || take_field(in, 2, &time->second));
    case 'F':
        return match_pattern(self, "%Y-%m-%d");
    case 'D':
        return match_pattern(self, "%m/%d/%y");
    case 'R':
        return match_pattern(self, "%H:%M");
    default:
        return reader_take(in, '%');
    }
}

static bool match_pattern(pattern_match *self, const char *pattern)
{
    for (const char *at = pattern; *at; at++) {
        if (ascii_is_space((uint8_t)*at)) {
            reader_skip_spaces(&self->in);
        } else if (*at == '%') {
            at = letter_of(at);
            if (!match_directive(self, at))
                return false;
        } else if (!reader_take(&self->in, (uint8_t)*at)) {
            return false;
        }
    }
    return true;
}

value_reading date_read_pattern(span text, const char *pattern, int first_year, civil_time *time)
{
    *time = date_blank();
    pattern_match match = {reader_of(ascii_trim(text)), time, -1, 0};
    if (!match_pattern(&match, pattern) || match.in.at < match.in.end)
        return READING_FAILED;
    date_widen_year(time, first_year);
    time->has_weekday = match.weekday && date_pattern_orders_weekdays(pattern);
    if (time->has_weekday && calendar_has(time->year, time->month, 1))
        time->day = (7 - calendar_weekday(calendar_days(time->year, time->month, 1))) % 7 + match.weekday;
    if (match.ordinal >= 0 && !calendar_set_ordinal(time, match.ordinal))
        return READING_IMPOSSIBLE;
    return date_check(time);
}
