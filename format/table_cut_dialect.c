/* Cutting csv that has escapes, or spaces before its quotes. What a quote, an escape or a space does depends
 * on the bytes before it. But behind any other byte that follows no escape, all that is unknown is whether
 * quotes are open. The cut walks to the first such byte, and the probe from there, both ways. */
#include "format/table.h"

static quote_state step(table_dialect dialect, quote_state state, uint8_t byte)
{
    return dialect_step(dialect, state, byte, byte == dialect.delimiter || byte == dialect.terminator);
}

/* The place of that byte, or the end. */
static size_t find_anchor(table_dialect dialect, span text)
{
    for (size_t at = 1; at < text.bytes; at++) {
        uint8_t byte = text.data[at];
        if (byte != '"' && byte != ' ' && !dialect_escapes(dialect, byte) &&
            !dialect_escapes(dialect, text.data[at - 1]))
            return at;
    }
    return text.bytes;
}

/* Passes bytes outside quotes, none of which is a quote, an escape or escaped. */
static quote_state pass_text(table_dialect dialect, span text, size_t at, size_t end, quote_state state,
                             size_t *record_end)
{
    *record_end = size_max(*record_end, behind_last(text.data, at, end, dialect.terminator));
    while (dialect.padding == PADDING_SKIPPED && end > at + 1 && text.data[end - 1] == ' ')
        end--;
    return step(dialect, end > at + 1 ? QUOTE_IS_TEXT : state, text.data[end - 1]);
}

static size_t place_of(span text, size_t at, uint8_t byte)
{
    return (size_t)(find_byte(text.data + at, text.data + text.bytes, byte) - text.data);
}

/* Walks from `at`, which is not 0, to the end. */
static quote_state walk(table_dialect dialect, span text, size_t at, quote_state state, size_t *record_end)
{
    for (size_t quote = 0, escape = dialect.escape ? 0 : text.bytes; at < text.bytes;) {
        quote = quote < at ? place_of(text, at, '"') : quote;
        escape = escape < at ? place_of(text, at, dialect.escape) : escape;
        size_t end = size_min(quote, escape);
        if (end == at || state == QUOTE_ESCAPED_INSIDE || state == QUOTE_ESCAPED_OUTSIDE) {
            state = step(dialect, state, text.data[at++]);
            continue;
        }
        if (state != QUOTE_INSIDE)
            state = pass_text(dialect, text, at, end, state, record_end);
        at = end;
    }
    return state;
}

cut_probe dialect_probe(table_dialect dialect, span stretch)
{
    cut_probe probe = {};
    size_t anchor = find_anchor(dialect, stretch);
    for (int inside = 0; inside < 2 && anchor < stretch.bytes; inside++)
        probe.state[inside] = (uint8_t)walk(dialect, stretch, anchor, inside ? QUOTE_INSIDE : QUOTE_IS_TEXT,
                                            &probe.end[inside]);
    return probe;
}

size_t dialect_cut(table_dialect dialect, cutter *position, const cut_probe *probe, span stretch)
{
    quote_state state = (quote_state)position->state;
    size_t anchor = find_anchor(dialect, stretch), end = 0;
    for (size_t at = 0; at < anchor; at++) {
        state = step(dialect, state, stretch.data[at]);
        if (state == QUOTE_MAY_OPEN && stretch.data[at] == dialect.terminator)
            end = at + 1;
    }
    bool inside = state == QUOTE_INSIDE;
    position->state = anchor < stretch.bytes ? probe->state[inside] : state;
    return size_max(end, probe->end[inside]);
}
