#include "extract/rule.h"

#include <strings.h>

__extension__ typedef unsigned __int128 wide;

/* Keeps value and divisor within 64 bits. */
#define MOST_VALUE 1000000000000000000u

status amount_parse(const char *option, const char *text, amount *parsed, error *err)
{
    amount result = {AMOUNT_ROWS, 0, 100};
    const char *at = text, *point = nullptr, *fault = nullptr;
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

grouping grouping_make(const key_list *keys, const key_style *style, bool has_fillers)
{
    size_t levels = style->groups ? key_list_level_count(keys) : 0;
    grouping self = {keys, key_note_layout(keys, style), levels, style->prefix_bytes, SIZE_MAX, has_fillers};
    bool is_cut = false;
    for (size_t i = 0; i < levels && self.sorted_depths == SIZE_MAX; i++) {
        level_kind kind = key_list_level(keys, i).kind;
        if (kind == LEVEL_NEIGHBOURS || (kind == LEVEL_ORDERED && is_cut))
            self.sorted_depths = i + 1;
        is_cut |= kind != LEVEL_ORDERED;
    }
    return self;
}

size_t grouping_next_break(const grouping *self, const row *rows, size_t start, size_t count, size_t depths)
{
    bool can_leap = depths <= self->sorted_depths;
    for (size_t step = 1; start + 1 < count;) {
        size_t next = size_min(start + step, count - 1);
        bool is_same = grouping_break(self, &rows[start], &rows[next], depths) >= depths;
        if (!is_same && next == start + 1)
            return next;
        can_leap &= is_same;
        step = can_leap ? 2 * step : size_max((next - start) / (is_same ? 1 : 2), 1);
        start = is_same ? next : start;
    }
    return count;
}
