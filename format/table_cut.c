/* Cutting csv without a guess. Whatever came before a run of quotes:
 *
 *   an even run                                  leaves us inside or outside, as we were
 *   an odd run after a delimiter or a line end   swaps the two
 *   an odd run after any other byte              leaves us outside: it closes a field, or is text in one
 *
 * The last is a reset. A probe goes back to the last reset, which is seldom far, and forwards from there. */
#include "format/table.h"

static bool is_separator(table_dialect dialect, uint8_t byte)
{
    return byte == dialect.delimiter || byte == dialect.terminator;
}

static size_t skip_quotes(span text, size_t at)
{
    while (at < text.bytes && text.data[at] == '"')
        at++;
    return at;
}

static quote_state step_quotes(quote_state state, size_t count)
{
    return count % 2 ? quote_step(state, '"', false) : state;
}

/* Walks from `at`, where there is no quote, to the end of `text`. `quote` is the first quote, or that end. */
static quote_state walk_forwards(table_dialect dialect, span text, size_t at, size_t quote, bool inside,
                                 size_t *record_end)
{
    for (;;) {
        if (!inside)
            *record_end = size_max(*record_end, behind_last(text.data, at, quote, dialect.terminator));
        uint8_t last = text.data[quote - 1];
        quote_state state =
            quote_step(inside ? QUOTE_INSIDE : QUOTE_IS_TEXT, last, is_separator(dialect, last));
        at = skip_quotes(text, quote);
        state = step_quotes(state, at - quote);
        if (at == text.bytes)
            return state;
        inside = state == QUOTE_INSIDE;
        quote = (size_t)(find_byte(text.data + at, text.data + text.bytes, '"') - text.data);
    }
}

/* The byte behind the last reset after `first`, or 0, and the first quote after that. A run that reaches the
 * end of `text` may go on, so it is no reset. */
static size_t find_last_reset(table_dialect dialect, span text, size_t first, size_t *quote)
{
    *quote = text.bytes;
    for (size_t end; (end = behind_last(text.data, first, *quote, '"'));) {
        size_t start = end - 1;
        while (text.data[start - 1] == '"')
            start--;
        if ((end - start) % 2 && end < text.bytes && !is_separator(dialect, text.data[start - 1]))
            return end;
        *quote = start;
    }
    return 0;
}

/* Leading quotes may continue a run of the stretch before, so they are left to the cut. */
static cut_probe probe_quoted(const format *self, span stretch)
{
    const table_dialect dialect = self->dialect;
    if (!dialect_is_plain(dialect))
        return dialect_probe(dialect, stretch);
    cut_probe probe = {};
    size_t first = skip_quotes(stretch, 0);
    for (span text = stretch; first < text.bytes;) {
        size_t quote, reset = find_last_reset(dialect, text, first, &quote);
        for (int inside = 0; inside < 2; inside++) {
            quote_state state = walk_forwards(dialect, text, reset ? reset : first, quote, inside && !reset,
                                              &probe.end[inside]);
            if (text.bytes == stretch.bytes)
                probe.state[inside] = (uint8_t)state;
        }
        if (probe.end[0])
            break;
        text.bytes = reset;
    }
    return probe;
}

static size_t cut_quoted(const format *self, cutter *position, const cut_probe *probe, span stretch)
{
    if (!dialect_is_plain(self->dialect))
        return dialect_cut(self->dialect, position, probe, stretch);

    size_t quotes = skip_quotes(stretch, 0);
    position->state = step_quotes((quote_state)position->state, quotes);
    if (quotes == stretch.bytes)
        return 0;
    bool inside = position->state == QUOTE_INSIDE;
    position->state = probe->state[inside];
    return probe->end[inside];
}

static size_t cut_first_quoted(const format *self, cutter *position, span stretch)
{
    const table_dialect dialect = self->dialect;
    quote_state state = (quote_state)position->state;
    size_t end = 0;
    for (size_t at = 0; at < stretch.bytes && !end; at++) {
        uint8_t byte = stretch.data[at];
        bool separates = is_separator(dialect, byte);
        state = dialect_is_plain(dialect) ? quote_step(state, byte, separates)
                                          : dialect_step(dialect, state, byte, separates);
        if (byte == dialect.terminator && state == QUOTE_MAY_OPEN)
            end = at + 1;
    }
    position->state = state;
    return end;
}

static const char *left_open(const cutter *position)
{
    return quote_is_open((quote_state)position->state) ? "a quote" : nullptr;
}

const cutting_methods QUOTED_CUTTING = {probe_quoted, cut_quoted, cut_first_quoted, left_open};
