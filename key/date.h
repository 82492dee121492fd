/* Dates and times. An instant becomes 4 bytes for its day in UTC, then 3 for the second and 4 for the
 * nanosecond; the lowest bit of each part says whether the next follows. */
#ifndef KEY_DATE_H
#define KEY_DATE_H

#include "key/ascii.h"
#include "key/number.h"

constexpr int DAY_SECONDS = 86400;
constexpr size_t ISO_DATE_BYTES = 10;
constexpr int YEAR_LIMIT = 9999;
constexpr int DATE_DAY_ZERO = 0x20000000;
constexpr uint32_t DATE_BEFORE_ALL = 0x02000000;
constexpr uint32_t DATE_AFTER_ALL = 0x7E000000;
/* Two-digit years run from here unless the key gives a year. Below it, from OPEN_CENTURY_YEAR up, programs
 * disagree on the century. */
constexpr int USUAL_FIRST_YEAR = 1969;
constexpr int OPEN_CENTURY_YEAR = 1950;

typedef enum day_order {
    ORDER_OPEN,
    ORDER_DAY_FIRST,
    ORDER_MONTH_FIRST,    /* As the values showed: dots still mean day first. */
    ORDER_MONTH_DECLARED, /* date(mdy), which holds for dots too. */
} day_order;

/* As written, before any zone conversion. The year 0 is 1 BC. */
typedef struct civil_time {
    int year, month, day, hour, minute, second, nanosecond;
    int offset_seconds;
    bool lacks_year : 1, lacks_day : 1;
    bool has_short_year : 1;
    bool has_weekday : 1; /* It names a weekday but no day, and stands in the month's first whole week. */
    bool infinite : 1, before_all : 1;
    bool has_zone_name : 1;  /* Such as CST, which stands for several offsets. */
    bool like_version : 1;   /* Such as 1.2.10, which is no evidence of a date. */
    bool is_day_or_year : 1; /* Such as Jan-24. */
    bool is_cut_short : 1;   /* It opens a bracket that it does not close. */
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

/* Days since 1970-01-01. Years are counted from March, which puts the leap day last, and from the year
 * -10,400, which keeps them positive. */
ALWAYS_INLINE int calendar_days(int year, int month, int day)
{
    static const uint16_t SINCE_MARCH[12] = {306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275};
    const int epoch = 4517991;
    unsigned years = (unsigned)(year + 10400 - (month < 3)), centuries = years / 100;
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

/* Since 1970 in UTC. */
static inline int64_t date_seconds(const civil_time *time)
{
    return (int64_t)calendar_days(time->year, time->month, time->day) * DAY_SECONDS + time->hour * 3600 +
           time->minute * 60 + time->second - time->offset_seconds;
}

/* The time is not infinite. */
ALWAYS_INLINE void date_put(key_sink *sink, const civil_time *time)
{
    int day = DATE_DAY_ZERO + calendar_days(time->year, time->month, time->day);
    int second = time->hour * 3600 + time->minute * 60 + time->second - time->offset_seconds;
    if (UNLIKELY((unsigned)second >= (unsigned)DAY_SECONDS)) {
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

/* `first_year` starts the hundred years that two digits can name. */
value_reading date_read_since(span text, day_order order, int first_year, civil_time *time);
/* Whether the text starts with a day and a time, but not with their year, so that its bytes do not order it.
 */
bool date_starts_out_of_order(span text);
value_reading date_read_pattern(span text, const char *pattern, int first_year, civil_time *time);

static inline value_reading date_read(span text, day_order order, civil_time *time)
{
    return date_read_since(text, order, USUAL_FIRST_YEAR, time);
}

/* Whether the pattern has a weekday but no day of the month or year, so that the weekday gives the order. */
bool date_pattern_orders_weekdays(const char *pattern);
bool date_pattern_has_short_year(const char *pattern);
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

static inline void date_widen_year(civil_time *time, int first_year)
{
    if (time->has_short_year)
        time->year = first_year + (time->year + 100 - first_year % 100) % 100;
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
