/* The proleptic Gregorian calendar, by arithmetic: the C library's functions follow TZ and take a lock. */
#include "key/date.h"

const char *const CALENDAR_MONTHS[12] = {"January",   "February", "March",    "April",
                                         "May",       "June",     "July",     "August",
                                         "September", "October",  "November", "December"};
const char *const CALENDAR_DAYS[7] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                      "Friday", "Saturday", "Sunday"};

void calendar_set_days(civil_time *time, int days)
{
    const int64_t days_in_400_years = 146097;
    time->year = 1971 + (int)((int64_t)days * 400 / days_in_400_years);
    while (calendar_days(time->year, 1, 1) > days)
        time->year--;
    time->month = 12;
    while (calendar_days(time->year, time->month, 1) > days)
        time->month--;
    time->day = days - calendar_days(time->year, time->month, 1) + 1;
}

int calendar_iso_start(int year)
{
    int fourth = calendar_days(year, 1, 4);
    return fourth - calendar_weekday(fourth);
}

bool calendar_set_ordinal(civil_time *time, int ordinal)
{
    if (ordinal < 1 || ordinal > 365 + calendar_is_leap(time->year))
        return false;
    calendar_set_days(time, calendar_days(time->year, 1, 1) + ordinal - 1);
    return true;
}

void calendar_set_seconds(civil_time *time, int64_t seconds)
{
    int second = (int)((seconds % DAY_SECONDS + DAY_SECONDS) % DAY_SECONDS);
    calendar_set_days(time, (int)((seconds - second) / DAY_SECONDS));
    time->hour = second / 3600;
    time->minute = second / 60 % 60;
    time->second = second % 60;
}

span date_spell(const civil_time *time, uint8_t *text)
{
    int64_t seconds = date_seconds(time);
    if (time->infinite || time->year < 0 || time->nanosecond || seconds % DAY_SECONDS)
        return (span){text, 0};
    civil_time day = *time;
    if (time->offset_seconds || time->hour)
        calendar_set_seconds(&day, seconds);
    unsigned digits = (unsigned)(day.year * 10000 + day.month * 100 + day.day);
    for (size_t at = ISO_DATE_BYTES; at--;) {
        bool is_dash = at == 4 || at == 7;
        text[at] = (uint8_t)(is_dash ? '-' : '0' + digits % 10);
        digits /= is_dash ? 1 : 10;
    }
    return (span){text, ISO_DATE_BYTES};
}
