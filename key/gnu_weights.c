#include "key/gnu_weights.h"

#include <langinfo.h>

/* One of the ways in which the bytes after a first one may go on. They are listed in the order in which they
 * are tried, and the last is empty. A negative `element` marks a range, whose members differ in their last
 * byte. */
typedef struct sequence {
    int32_t element;
    size_t bytes;
    const uint8_t *low, *high, *next;
} sequence;

ALWAYS_INLINE sequence sequence_at(const uint8_t *stored)
{
    sequence found = {.element = (int32_t)load32(stored), .bytes = stored[4], .low = stored + 5};
    found.high = found.low + (found.element < 0 ? found.bytes : 0);
    found.next = stored + ((size_t)(found.high + found.bytes - stored) + 3) / 4 * 4;
    return found;
}

gnu_weights gnu_weights_of(locale_t locale)
{
    /* A number is given in the first bytes of the pointer. */
    const char *count = nl_langinfo_l(_NL_COLLATE_NRULES, locale);
    uint32_t levels;
    memcpy(&levels, (const void *)&count, sizeof levels);
    return (gnu_weights){
        .levels = levels,
        .directions = (const void *)nl_langinfo_l(_NL_COLLATE_RULESETS, locale),
        .weights = (const void *)nl_langinfo_l(_NL_COLLATE_WEIGHTMB, locale),
        .sequences = (const void *)nl_langinfo_l(_NL_COLLATE_EXTRAMB, locale),
        .by_byte = (const void *)nl_langinfo_l(_NL_COLLATE_TABLEMB, locale),
        .by_range = (const void *)nl_langinfo_l(_NL_COLLATE_INDIRECTMB, locale),
    };
}

ALWAYS_INLINE bool starts_with(span text, const sequence *choice)
{
    if (choice->bytes > text.bytes)
        return false;
    for (size_t i = 0; i < choice->bytes; i++)
        if (text.data[i] < choice->low[i] || text.data[i] > choice->high[i])
            return false;
    return true;
}

gnu_element gnu_weights_take(const gnu_weights *self, text_reader *text)
{
    int32_t entry = self->by_byte[*text->at++];
    if (entry >= 0)
        return entry;
    sequence choice = sequence_at(self->sequences - entry);
    while (!starts_with(reader_rest(text), &choice))
        choice = sequence_at(choice.next);
    text->at += choice.bytes;
    return choice.element >= 0
               ? choice.element
               : self->by_range[-choice.element + text->at[-1] - choice.low[choice.bytes - 1]];
}

bool gnu_weights_may_contract(const gnu_weights *self, uint8_t byte)
{
    int32_t entry = self->by_byte[byte];
    if (entry >= 0)
        return false;
    for (sequence choice = sequence_at(self->sequences - entry); choice.bytes;
         choice = sequence_at(choice.next))
        if (choice.low[0] < 0x80)
            return true;
    return false;
}
