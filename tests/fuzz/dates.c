/* One byte chooses a date key, and each line is a value. */
#include "encoding.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    static const char *const KEYS[] = {"x",
                                       "x date desc",
                                       "x date(dmy) group as g",
                                       "x date(mdy)",
                                       "x date('%d/%b/%Y:%H:%M:%S %z') group year(10) as g",
                                       "x date('%s.%f') group iso-year as g",
                                       "x date('%y %j %I%p %Z') group day-name(2) as g",
                                       "x group iso-week as g, x group iso-year as h",
                                       "x group week-of-year as g, x group week-of-month(2) as h",
                                       "x group hour(6) as g, x group second as h",
                                       "x group day-of-year as g, x group month-short(5) as h",
                                       "-1M",
                                       "x date(dmy, 1930) group iso-year as g",
                                       "x date('%b %a %y', 1900) group day-name as g"};
    span input = {data, bytes};
    const char *by = KEYS[take_choice(&input, COUNT_OF(KEYS))];
    require_same_encoding(by, input, bytes % 2);
    return 0;
}
