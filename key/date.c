/* Dates as people write them, read in one pass with no pattern: the first number or name tells which spelling
 * follows. */
#include "key/date.h"

civil_time date_blank(void)
{
    return (civil_time){.year = 2000, .month = 1, .day = 1, .lacks_year = true, .lacks_day = true};
}

value_reading date_check(const civil_time *time)
{
    bool ends_day = time->hour == 24 && (time->minute | time->second | time->nanosecond) == 0;
    bool exists = time->year >= -YEAR_LIMIT && time->year <= YEAR_LIMIT &&
                  calendar_has(time->year, time->month, time->day) && (time->hour < 24 || ends_day) &&
                  time->minute < 60 && time->second <= 60;
    return exists ? READING_DONE : READING_IMPOSSIBLE;
}

int date_take_name(text_reader *in, const char *const *names, int count)
{
    text_reader ahead = *in;
    span word = reader_letters(&ahead);
    for (int i = 0; word.bytes >= 3 && i < count; i++) {
        if (ascii_upper(word.data[0]) == (uint8_t)names[i][0] && ascii_abbreviates(word, names[i])) {
            *in = ahead;
            return i + 1;
        }
    }
    return 0;
}

bool date_take_fraction(text_reader *in, civil_time *time)
{
    const int nanosecond_digits = 9;
    int digits = date_take_number(in, nanosecond_digits, &time->nanosecond);
    time->nanosecond *= (int)NUMBER_POWERS[nanosecond_digits - digits];
    reader_digits(in);
    return digits > 0;
}

bool date_take_meridiem(text_reader *in, civil_time *time)
{
    text_reader ahead = *in;
    reader_skip_spaces(&ahead);
    uint8_t half = ascii_lower(reader_peek(&ahead));
    if ((half != 'a' && half != 'p') || time->hour > 12)
        return false;
    ahead.at++;
    if (!reader_take_text(&ahead, "m") && !reader_take_text(&ahead, ".m."))
        return false;
    if (ascii_is_letter(reader_peek(&ahead)))
        return false;
    time->hour = time->hour % 12 + (half == 'p' ? 12 : 0);
    *in = ahead;
    return true;
}

static bool take_offset(text_reader *in, civil_time *time)
{
    text_reader ahead = *in;
    bool west = reader_take(&ahead, '-');
    int hours, minutes = 0, seconds = 0;
    if ((!west && !reader_take(&ahead, '+')) || !date_take_number(&ahead, 2, &hours))
        return false;
    if ((reader_take(&ahead, ':') || ascii_is_digit(reader_peek(&ahead))) &&
        date_take_number(&ahead, 2, &minutes) != 2)
        return false;
    /* PostgreSQL writes local mean times so, as in +00:53:28. */
    if (reader_rest(&ahead).bytes >= 3 && ahead.at[0] == ':' && ahead.at[-3] == ':' &&
        ascii_is_digit(ahead.at[1]) && ascii_is_digit(ahead.at[2])) {
        ahead.at++;
        date_take_number(&ahead, 2, &seconds);
    }
    if (hours > 23 || minutes > 59 || seconds > 59)
        return false;
    time->offset_seconds = (hours * 3600 + minutes * 60 + seconds) * (west ? -1 : 1);
    *in = ahead;
    return true;
}

/* An abbreviation in capitals, such as CET or MSK, or a place, such as Europe/Paris. */
static bool take_zone_name(text_reader *in)
{
    text_reader ahead = *in;
    if (!reader_skip_spaces(&ahead))
        return false;
    span word = reader_letters(&ahead);
    bool is_name = word.bytes >= 2 && word.bytes <= 5;
    for (size_t i = 0; is_name && i < word.bytes; i++)
        is_name = word.data[i] <= 'Z';
    is_name = is_name && (word.data[word.bytes - 1] == 'T' || ascii_is_word(word, "MSK"));
    if (word.bytes >= 3 && reader_peek(&ahead) == '/')
        while (reader_take(&ahead, '/') || reader_take(&ahead, '_'))
            is_name = reader_letters(&ahead).bytes != 0;
    if (is_name)
        *in = ahead;
    return is_name;
}

/* Behind an offset a name adds nothing. Go writes +0100 CET, and JavaScript +0100 (Central European Time). */
static void skip_zone_remark(text_reader *in)
{
    text_reader ahead = *in;
    if (reader_take_text(&ahead, " (") && in->end[-1] == ')')
        in->at = in->end;
    else
        take_zone_name(in);
}

bool date_take_zone(text_reader *in, civil_time *time)
{
    text_reader ahead = *in;
    reader_skip_spaces(&ahead);
    if (ahead.at == ahead.end)
        return false;
    bool named =
        reader_take_text(&ahead, "Z") || reader_take_text(&ahead, "UTC") || reader_take_text(&ahead, "GMT");
    if (take_offset(&ahead, time)) {
        if (!named && ahead.at < ahead.end)
            reader_take_text(&ahead, " UTC");
    } else if (!named) {
        return false;
    }
    *in = ahead;
    return true;
}

/* `after_t`: ISO 8601's T came before, so the colons, or all but the hour, may be left out. */
static bool take_time(text_reader *in, bool after_t, civil_time *time)
{
    if (!date_take_number(in, 2, &time->hour))
        return false;
    bool colons = reader_take(in, ':');
    if (colons || (after_t && ascii_is_digit(reader_peek(in)))) {
        if (date_take_number(in, 2, &time->minute) != 2)
            return false;
        if (colons ? reader_take(in, ':') : ascii_is_digit(reader_peek(in))) {
            if (date_take_number(in, 2, &time->second) != 2)
                return false;
            if ((reader_take(in, '.') || reader_take(in, ',')) && !date_take_fraction(in, time))
                return false;
        }
    }
    if (!date_take_meridiem(in, time) && !colons && !after_t)
        return false;
    if (!date_take_zone(in, time))
        time->has_zone_name = take_zone_name(in);
    else if (in->at < in->end && ascii_is_digit(in->at[-1]))
        skip_zone_remark(in);
    return true;
}

/* Two digits or four, unless they are the hour of a time. */
static bool take_year(text_reader *in, civil_time *time)
{
    text_reader ahead = *in;
    int year, digits = date_take_number(&ahead, 5, &year);
    if (digits != 4 && (digits != 2 || reader_peek(&ahead) == ':'))
        return false;
    time->year = year;
    time->has_short_year = digits == 2;
    time->lacks_year = false;
    *in = ahead;
    return true;
}

static void skip_punctuation(text_reader *in)
{
    reader_take(in, '.');
    if (!reader_take(in, ',') && !reader_take(in, '-'))
        reader_take(in, '/');
    reader_skip_spaces(in);
}

static void skip_ordinal_suffix(text_reader *in)
{
    if (ascii_is_letter(reader_peek(in)) && !reader_take_text(in, "st") && !reader_take_text(in, "nd") &&
        !reader_take_text(in, "rd"))
        reader_take_text(in, "th");
}

static void take_year_after_name(text_reader *in, civil_time *time)
{
    text_reader ahead = *in;
    skip_punctuation(&ahead);
    if (take_year(&ahead, time))
        *in = ahead;
}

/* The end of Jan-24, which spreadsheets write for a month, and others for a day. */
static bool take_day_or_year(text_reader *in, civil_time *time)
{
    bool is_year = reader_take(in, '\'');
    if (reader_rest(in).bytes != 2 || (!is_year && in->at[-1] != '-' && in->at[-1] != '/') ||
        !take_year(in, time))
        return false;
    time->is_day_or_year = !is_year && calendar_has(2000, time->month, time->year);
    return true;
}

/* March 1, 2024; Mar 1; March 2024; Mar '24. */
static bool take_from_month_name(text_reader *in, civil_time *time)
{
    time->month = date_take_name(in, CALENDAR_MONTHS, 12);
    if (!time->month)
        return false;
    skip_punctuation(in);
    text_reader ahead = *in;
    if (take_day_or_year(&ahead, time)) {
        *in = ahead;
        return true;
    }
    ahead = *in;
    if (reader_digits(&ahead).bytes == 4)
        return take_year(in, time);
    if (!date_take_number(in, 2, &time->day) || ascii_is_digit(reader_peek(in)))
        return false;
    skip_ordinal_suffix(in);
    take_year_after_name(in, time);
    return true;
}

static bool take_iso_week(text_reader *in, civil_time *time)
{
    int week, weekday = 1;
    if (date_take_number(in, 2, &week) != 2 || (reader_take(in, '-') && !date_take_number(in, 1, &weekday)))
        return false;
    int monday = calendar_iso_start(time->year) + (week - 1) * 7;
    if (week >= 1 && weekday >= 1 && weekday <= 7 && monday < calendar_iso_start(time->year + 1))
        calendar_set_days(time, monday + weekday - 1);
    else
        time->day = 0;
    return true;
}

/* What follows 2024 in 2024-03-01, 2024/3/1, 2024-Mar-01, 2024-03, 2024-061 and 2024-W09-5. */
static bool take_after_year(text_reader *in, civil_time *time)
{
    uint8_t separator = reader_peek(in);
    if (separator != '-' && separator != '/' && separator != '.')
        return false;
    in->at++;
    if (separator == '-' && reader_take(in, 'W'))
        return take_iso_week(in, time);
    int digits = date_take_number(in, 3, &time->month);
    if (digits == 3)
        return separator == '-' && calendar_set_ordinal(time, time->month);
    if (!digits)
        time->month = date_take_name(in, CALENDAR_MONTHS, 12);
    if (!digits && !time->month)
        return false;
    if (!reader_take(in, separator))
        return separator != '.' && digits != 1 && in->at == in->end;
    return date_take_number(in, 2, &time->day);
}

/* What follows the first number of 1.3.2024, 3/1/24, 01/2024, 1 Mar 2024 and 01-Mar-24. */
static value_reading take_after_number(text_reader *in, int first, int first_digits, day_order order,
                                       civil_time *time)
{
    skip_ordinal_suffix(in);
    uint8_t separator = reader_peek(in);
    skip_punctuation(in);
    text_reader ahead = *in;
    if ((separator == '/' || separator == '-') && reader_digits(&ahead).bytes == 4 && ahead.at == ahead.end) {
        time->month = first;
        return first >= 1 && first <= 12 && take_year(in, time) ? READING_DONE : READING_FAILED;
    }
    time->day = first;
    int digits = date_take_number(in, 2, &time->month);
    if (!digits) {
        time->month = date_take_name(in, CALENDAR_MONTHS, 12);
        take_year_after_name(in, time);
        return time->month ? READING_DONE : READING_FAILED;
    }
    if ((separator != '/' && separator != '-' && separator != '.') || !reader_take(in, separator))
        return READING_FAILED;
    reader_skip_spaces(in);
    const uint8_t *year = in->at;
    if (!take_year(in, time))
        return READING_FAILED;
    time->like_version = separator == '.' && in->at - year == 2 && first_digits + digits < 4;

    int second = time->month;
    bool is_open = order == ORDER_OPEN && separator != '.';
    if (order == ORDER_MONTH_DECLARED || (order == ORDER_MONTH_FIRST && separator != '.') ||
        (is_open && second > 12)) {
        time->month = first;
        time->day = second;
    }
    return is_open && first <= 12 && second <= 12 && first != second ? READING_AMBIGUOUS : READING_DONE;
}

static value_reading take_day(text_reader *in, day_order order, civil_time *time)
{
    int number, digits = date_take_number(in, 9, &number);
    time->lacks_day = false;
    if (digits == 1 || digits == 2)
        return take_after_number(in, number, digits, order, time);
    if (digits == 0)
        return take_from_month_name(in, time) ? READING_DONE : READING_FAILED;
    time->lacks_year = false;
    if (digits == 8) {
        time->year = number / 10000;
        time->month = number / 100 % 100;
        time->day = number % 100;
        return READING_DONE;
    }
    time->year = number;
    return digits == 4 && take_after_year(in, time) ? READING_DONE : READING_FAILED;
}

static bool take_time_after_day(text_reader *in, civil_time *time)
{
    bool after_t = reader_take(in, 'T') || reader_take(in, 't');
    if (!after_t) {
        bool marked = reader_take(in, ',') || reader_take(in, ':') || reader_take(in, '_');
        if (!marked && date_take_zone(in, time))
            return true;
        if (!reader_skip_spaces(in) && !marked)
            return false;
        if (in->at == in->end)
            return !marked;
        reader_take_text(in, "at ");
    }
    if (!take_time(in, after_t, time))
        return false;
    if (reader_skip_spaces(in) && time->lacks_year)
        take_year(in, time);
    return true;
}

static void skip_weekday(text_reader *in)
{
    if (ascii_is_letter(reader_peek(in)) && date_take_name(in, CALENDAR_DAYS, 7))
        skip_punctuation(in);
}

static value_reading read_day_and_time(span text, day_order order, civil_time *time)
{
    text_reader start = reader_of(text);
    reader_skip_spaces(&start);
    skip_weekday(&start);

    text_reader in = start;
    *time = date_blank();
    value_reading reading = take_day(&in, order, time);
    if (reading == READING_FAILED) {
        in = start;
        *time = date_blank();
        reading = take_time(&in, false, time) ? READING_DONE : READING_FAILED;
    } else if (in.at < in.end && !take_time_after_day(&in, time)) {
        return READING_FAILED;
    }
    reader_skip_spaces(&in);
    return in.at < in.end ? READING_FAILED : reading;
}

bool date_starts_out_of_order(span text)
{
    constexpr size_t LONGEST_ENDING_BYTES = 24; /* With more, it is rather a line of a log. */
    text_reader in = reader_of(ascii_trim(text)), ahead = in;
    if (reader_digits(&ahead).bytes > 2)
        return false;
    skip_weekday(&in);
    civil_time time = date_blank();
    if (take_day(&in, ORDER_OPEN, &time) == READING_FAILED || date_check(&time) != READING_DONE)
        return false;
    while (reader_skip_spaces(&in) || reader_take(&in, ',') || reader_take(&in, '-') ||
           reader_take_text(&in, "at ")) {
    }
    if (!date_take_number(&in, 2, &time.hour) ||
        (!reader_take(&in, ':') && !reader_take(&in, '.') && !reader_take(&in, 'h')))
        return false;
    return date_take_number(&in, 2, &time.minute) == 2 && date_check(&time) == READING_DONE &&
           reader_rest(&in).bytes <= LONGEST_ENDING_BYTES;
}

/* PostgreSQL's ends of time. */
static bool read_infinity(span text, civil_time *time)
{
    text_reader in = reader_of(text);
    bool before_all = !reader_take(&in, '+') && reader_take(&in, '-');
    if (!ascii_is_word(reader_rest(&in), "infinity"))
        return false;
    *time = date_blank();
    time->infinite = true;
    time->before_all = before_all;
    return true;
}

static bool drop_ending(span *text, const char *ending)
{
    size_t bytes = strlen(ending);
    bool found =
        text->bytes > bytes && ascii_is_word((span){text->data + text->bytes - bytes, bytes}, ending);
    text->bytes -= found ? bytes : 0;
    return found;
}

value_reading date_read_since(span text, day_order order, int first_year, civil_time *time)
{
    text = ascii_trim(text);
    bool has_bracket = text.bytes && text.data[0] == '[';
    if (has_bracket)
        text = (span){text.data + 1, text.bytes - 1};
    bool is_cut_short = has_bracket && !drop_ending(&text, "]"), is_bc = false, has_era = false;
    if (text.bytes && ascii_is_letter(text.data[text.bytes - 1])) {
        if (!has_bracket && read_infinity(text, time))
            return READING_DONE;
        is_bc = drop_ending(&text, " BC");
        has_era = is_bc || drop_ending(&text, " AD");
    }
    value_reading reading = read_day_and_time(text, order, time);
    if (reading == READING_FAILED || (has_era && (time->lacks_year || !time->year)))
        return READING_FAILED;
    time->is_cut_short = is_cut_short;
    time->has_short_year &= !has_era;
    date_widen_year(time, first_year);
    time->year = is_bc ? 1 - time->year : time->year;
    return date_check(time) == READING_DONE ? reading : READING_IMPOSSIBLE;
}
