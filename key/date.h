/* Dates and times. An instant becomes 4 bytes for its day in UTC, then 3 for the second and 4 for the
 * nanosecond; the lowest bit of each part says whether the next follows. */
#ifndef KEY_DATE_H
#define KEY_DATE_H

#include "key/ascii.h"
#include "key/number.h"

enum { DAY_SECONDS = 86400, ISO_DATE_BYTES = 10, YEAR_LIMIT = 9999, DATE_DAY_ZERO = 0x20000000 };

typedef enum day_order {
    ORDER_OPEN,
    ORDER_DAY_FIRST,
    ORDER_MONTH_FIRST,    /* As the values showed: dots still mean day first. */
    ORDER_MONTH_DECLARED, /* date(mdy), which holds for dots too. */
} day_order;

/* As written, before any zone conversion. */
typedef struct civil_time {
    int year, month, day, hour, minute, second, nanosecond;
    int offset_seconds;
    bool lacks_year, lacks_day;
    bool has_zone_name; /* Such as CST, which stands for several offsets. */
    bool like_version;  /* Such as 1.2.10, which is no evidence of a date. */
} civil_time;

extern const char *const CALENDAR_MONTHS[12];
extern const char *const CALENDAR_DAYS[7];

ALWAYS_INLINE bool calendar_is_leap(int year)
{
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

ALWAYS_INLINE bool calendar_has(int year, int month, int day)
{
    static const uint8_t LENGTHS[12] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    if ((unsigned)month - 1 >= 12)
        return false;
    return LIKELY((unsigned)day - 1 < LENGTHS[month - 1]) ||
           (month == 2 && day == 29 && calendar_is_leap(year));
}

/* Days since 1970-01-01. Years are counted from March, which puts the leap day last, and from the year -400,
 * which keeps them positive. */
ALWAYS_INLINE int calendar_days(int year, int month, int day)
{
    static const uint16_t SINCE_MARCH[12] = {306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275};
    const int epoch = 865566;
    unsigned years = (unsigned)(year + 400 - (month < 3)), centuries = years / 100;
    return (int)(years * 365 + years / 4 - centuries + centuries / 4) + SINCE_MARCH[month - 1] + day - epoch;
}

/* Monday is 0. */
ALWAYS_INLINE int calendar_weekday(int days)
{
    return (days % 7 + 10) % 7;
}

/* Sets the year, month and day. */
void calendar_set_days(civil_time *time, int days);
/* The day on which ISO week 1 starts. */
int calendar_iso_start(int year);
/* Sets the date to a day of time->year, counted from 1; false if there is none such. */
bool calendar_set_ordinal(civil_time *time, int ordinal);
/* Sets the date and the time of day. */
void calendar_set_seconds(civil_time *time, int64_t seconds);

ALWAYS_INLINE void date_put(key_sink *sink, const civil_time *time)
{
    int day = DATE_DAY_ZERO + calendar_days(time->year, time->month, time->day);
    int second = time->hour * 3600 + time->minute * 60 + time->second - time->offset_seconds;
    if (UNLIKELY((unsigned)second >= DAY_SECONDS)) {
        day += (second + DAY_SECONDS) / DAY_SECONDS - 1;
        second = (second + DAY_SECONDS) % DAY_SECONDS;
    }
    bool has_time = (second | time->nanosecond) != 0;
    sink_big(sink, (uint64_t)day << 1 | has_time, 4);
    if (has_time)
        sink_big(sink, (uint64_t)second << 1 | (time->nanosecond != 0), 3);
    if (time->nanosecond)
        sink_big(sink, (uint64_t)time->nanosecond, 4);
}

/* The day in UTC as ISO 8601, in ISO_DATE_BYTES; empty unless the instant is midnight. */
span date_spell(const civil_time *time, uint8_t *text);

value_reading date_read(span text, day_order order, civil_time *time);
value_reading date_read_pattern(span text, const char *pattern, civil_time *time);
/* The first directive that date_read_pattern does not know, or null. */
const char *date_pattern_fault(const char *pattern);

/* The pieces that both readers use. Each leaves the reader alone when it fails. */

/* Returns the count of digits taken, at most `most`. */
ALWAYS_INLINE int date_take_number(text_reader *in, int most, int *number)
{
    int count = 0, value = 0;
    for (; count < most && ascii_is_digit(reader_peek(in)); count++)
        value = value * 10 + (*in->at++ - '0');
    *number = value;
    return count;
}

ALWAYS_INLINE int date_widen_year(int two_digits)
{
    return two_digits + (two_digits >= 69 ? 1900 : 2000);
}

/* A name, or three letters or more of it. Returns its place from 1, or 0. */
int date_take_name(text_reader *in, const char *const *names, int count);
bool date_take_fraction(text_reader *in, civil_time *time);
/* AM or PM, applied to time->hour. */
bool date_take_meridiem(text_reader *in, civil_time *time);
bool date_take_zone(text_reader *in, civil_time *time);
/* What a reader starts from: a value with no year falls in a leap year, so that any day exists. */
civil_time date_blank(void);
value_reading date_check(const civil_time *time);

#endif
