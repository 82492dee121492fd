#include "extract/rule.h"

#include <strings.h>

__extension__ typedef unsigned __int128 wide;

/* Keeps value and divisor within 64 bits. */
#define MOST_VALUE 1000000000000000000u

status amount_parse(const char *option, const char *text, amount *parsed, error *err)
{
    amount result = {AMOUNT_ROWS, 0, 100};
    const char *at = text, *point = NULL, *fault = NULL;
    size_t digits = 0;
    for (; !fault && ((*at >= '0' && *at <= '9') || (*at == '.' && !point)); at++) {
        if (*at == '.') {
            point = at;
            continue;
        }
        result.value = result.value * 10 + (uint64_t)(*at - '0');
        result.divisor *= point ? 10 : 1;
        digits++;
        if (result.value > MOST_VALUE || result.divisor > MOST_VALUE)
            fault = at;
    }
    if (*at == '%')
        result.kind = strncasecmp(at, "%all", 4) == 0 ? AMOUNT_OF_ALL : AMOUNT_OF_GROUP;
    const char *end = at + (result.kind == AMOUNT_OF_ALL ? 4 : result.kind == AMOUNT_OF_GROUP);

    if (!fault && (!digits || (result.kind != AMOUNT_ROWS && result.value > result.divisor)))
        fault = text;
    if (!fault && *end)
        fault = end;
    if (!fault && result.kind == AMOUNT_ROWS)
        fault = point;
    if (fault)
        return error_set(
            err, STATUS_USAGE,
            "--%s takes a number of records, or a percentage up to 100, as in 3, 10%% or 2.5%%all\n"
            "  %s\n  %*s^",
            option, text, (int)(fault - text), "");
    *parsed = result;
    return STATUS_OK;
}

uint64_t amount_rows(amount self, uint64_t group_rows, uint64_t all_rows)
{
    if (self.kind == AMOUNT_NONE || self.kind == AMOUNT_ROWS)
        return self.value;
    wide whole = self.kind == AMOUNT_OF_ALL ? all_rows : group_rows;
    return (uint64_t)((whole * self.value + self.divisor - 1) / self.divisor);
}
