/* Cutting csv without a guess. Whatever came before a run of quotes:
 *
 *   an even run                                  leaves us inside or outside, as we were
 *   an odd run after a delimiter or a line end   swaps the two
 *   an odd run after any other byte              leaves us outside: it closes a field, or is text in one
 *
 * The last is a reset. A survey goes back to the last reset, which is seldom far, and forwards from there. */
#include "base/show.h"
#include "format/table.h"
#include "format/xml.h"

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

/* Behind the last such byte from `start` to `end`, or 0. */
static size_t behind_last(const uint8_t *data, size_t start, size_t end, uint8_t byte)
{
    const uint8_t *found = start < end ? memrchr(data + start, byte, end - start) : nullptr;
    return found ? (size_t)(found - data) + 1 : 0;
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
static cut_survey survey_quoted(table_dialect dialect, span stretch)
{
    cut_survey survey = {};
    size_t first = skip_quotes(stretch, 0);
    for (span text = stretch; first < text.bytes;) {
        size_t quote, reset = find_last_reset(dialect, text, first, &quote);
        for (int inside = 0; inside < 2; inside++) {
            quote_state state = walk_forwards(dialect, text, reset ? reset : first, quote, inside && !reset,
                                              &survey.end[inside]);
            if (text.bytes == stretch.bytes)
                survey.state[inside] = (uint8_t)state;
        }
        if (survey.end[0])
            break;
        text.bytes = reset;
    }
    return survey;
}

cut_survey format_survey(const format *self, span stretch)
{
    if (self->dialect.quotes)
        return survey_quoted(self->dialect, stretch);
    cut_survey survey = {};
    if (self->options.kind != FORMAT_FIXED && self->options.kind != FORMAT_XML)
        survey.end[0] = behind_last(stretch.data, 0, stretch.bytes, self->dialect.terminator);
    return survey;
}

/* The state's low half is what has been read of the frame's size, and then the bytes that the frame still
 * has. Its high half counts the bytes of the size. */
static size_t cut_frames(cutter *position, span stretch, bool stop_at_first)
{
    enum { SIZE_BYTES = sizeof(uint32_t) };
    uint32_t left = (uint32_t)position->state, known = (uint32_t)(position->state >> 32);
    size_t at = 0, end = 0;
    while (at < stretch.bytes && !(stop_at_first && end)) {
        if (known < SIZE_BYTES) {
            left |= (uint32_t)stretch.data[at++] << (8 * known++);
            left -= known == SIZE_BYTES ? SIZE_BYTES : 0;
            continue;
        }
        uint32_t step = (uint32_t)size_min(left, stretch.bytes - at);
        at += step;
        left -= step;
        if (!left) {
            known = 0;
            end = at;
        }
    }
    position->state = known * ((uint64_t)1 << 32) + left;
    return end;
}

size_t format_cut(const format *self, cutter *position, const cut_survey *survey, span stretch)
{
    if (self->options.kind == FORMAT_XML)
        return cut_frames(position, stretch, false);
    if (self->options.kind == FORMAT_FIXED) {
        position->state = (position->state + stretch.bytes) % self->options.fixed_bytes;
        return position->state < stretch.bytes ? stretch.bytes - position->state : 0;
    }
    if (!self->dialect.quotes)
        return survey->end[0];

    size_t quotes = skip_quotes(stretch, 0);
    position->state = step_quotes((quote_state)position->state, quotes);
    if (quotes == stretch.bytes)
        return 0;
    bool inside = position->state == QUOTE_INSIDE;
    position->state = survey->state[inside];
    return survey->end[inside];
}

size_t format_cut_first(const format *self, cutter *position, span stretch)
{
    if (self->options.kind == FORMAT_XML)
        return cut_frames(position, stretch, true);
    if (self->options.kind == FORMAT_FIXED) {
        size_t left = self->options.fixed_bytes - position->state;
        position->state = left <= stretch.bytes ? 0 : position->state + stretch.bytes;
        return left <= stretch.bytes ? left : 0;
    }
    table_dialect dialect = self->dialect;
    if (!dialect.quotes) {
        const uint8_t *last =
            stretch.bytes ? memchr(stretch.data, dialect.terminator, stretch.bytes) : nullptr;
        return last ? (size_t)(last - stretch.data) + 1 : 0;
    }
    quote_state state = (quote_state)position->state;
    size_t end = 0;
    for (size_t at = 0; at < stretch.bytes && !end; at++) {
        uint8_t byte = stretch.data[at];
        state = quote_step(state, byte, is_separator(dialect, byte));
        if (byte == dialect.terminator && state != QUOTE_INSIDE)
            end = at + 1;
    }
    position->state = state;
    return end;
}

status format_refuse_long_record(const format *self, const cutter *position, error *err)
{
    shown limit = show_size(self->options.record_limit_bytes);
    if (self->dialect.quotes && position->state == QUOTE_INSIDE)
        return error_set(
            err, STATUS_BAD_INPUT,
            "a quote is still open after %s, the limit for one record; close it, or raise --memory "
            "if the field is that long",
            limit.text);
    return error_set(err, STATUS_BAD_INPUT,
                     "a record is longer than the limit of %s (an eighth of --memory, and 1 GiB at most)",
                     limit.text);
}
