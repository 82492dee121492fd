/* One field of a table at a time: the reference grammar. */
#include "format/table.h"

const uint8_t *field_pass_quoted(table_dialect dialect, const uint8_t *at, const uint8_t *end)
{
    for (;;) {
        at++;
        if (!dialect.escape)
            at = find_byte(at, end, '"');
        while (at < end && *at != '"')
            at += *at == dialect.escape && at + 1 < end ? 2 : 1;
        if (at == end)
            return nullptr;
        at++;
        if (at == end || *at != '"')
            return at;
    }
}

static const uint8_t *pass_spaces(const uint8_t *at, const uint8_t *end)
{
    while (at < end && *at == ' ')
        at++;
    return at;
}

static bool ends_field(table_dialect dialect, const uint8_t *at, const uint8_t *end)
{
    return at == end || *at == dialect.delimiter || *at == dialect.terminator ||
           (*at == '\r' && at + 1 < end && at[1] == '\n');
}

/* Where padding is not skipped, the cutter takes a quote after spaces for text. It may still enclose the
 * field if that changes nothing for the cutter: it closes on its line, and no quote follows a delimiter. */
static const uint8_t *pass_harmless_quoted(table_dialect dialect, const uint8_t *quote, const uint8_t *end)
{
    for (const uint8_t *at = quote + 1; at < end && *at != dialect.terminator; at++) {
        if (dialect_escapes(dialect, *at) && at + 1 < end)
            at++;
        else if (*at == '"' && at[-1] == dialect.delimiter)
            break;
        else if (*at == '"' && (at + 1 == end || at[1] != '"'))
            return ends_field(dialect, at + 1, end) ? at + 1 : nullptr;
        else
            at += *at == '"';
    }
    return nullptr;
}

/* Behind the quoted part of a field that starts with a space or a quote; null if it has none. */
static const uint8_t *pass_quoted_part(field_walk *self)
{
    table_dialect dialect = self->dialect;
    const uint8_t *end = self->end, *quote = dialect.delimiter == ' ' ? self->at : pass_spaces(self->at, end);
    bool skips = dialect.padding == PADDING_SKIPPED;
    if (quote == end || *quote != '"')
        return nullptr;
    const uint8_t *closed = quote == self->at || skips ? field_pass_quoted(dialect, quote, end)
                                                       : pass_harmless_quoted(dialect, quote, end);
    self->is_padded_quote = quote > self->at && (closed || skips);
    if (closed)
        return skips ? pass_spaces(closed, end) : closed;
    if (quote > self->at && !skips)
        return nullptr;
    self->fault = FIELD_NEVER_CLOSED;
    return end;
}

static const uint8_t *pass_escaped_text(field_walk *self, const uint8_t *at)
{
    table_dialect dialect = self->dialect;
    for (; at < self->end && *at != dialect.delimiter && *at != dialect.terminator; at++) {
        if (*at != dialect.escape || at + 1 == self->end)
            continue;
        at++;
        if (at + 1 == self->end && *at == dialect.terminator)
            self->fault = FIELD_ENDS_ESCAPED;
    }
    return at;
}

span field_walk_next(field_walk *self)
{
    const uint8_t *start = self->at, *at = start, *end = self->end, *closed = nullptr;
    table_dialect dialect = self->dialect;
    self->fault = FIELD_SOUND;
    self->is_padded_quote = false;
    if (dialect.quotes && at < end && (*at == '"' || *at == ' ')) {
        closed = pass_quoted_part(self);
        at = closed ? closed : at;
    }
    if (UNLIKELY(dialect.escape))
        at = pass_escaped_text(self, at);
    while (at < end && *at != dialect.delimiter && *at != dialect.terminator)
        at++;
    self->done = at == end || *at == dialect.terminator;
    self->at = at + (at < end);
    if (at < end && at > start && *at == '\n' && at[-1] == '\r')
        at--;
    if (closed && at != closed)
        self->fault = FIELD_TEXT_AFTER_QUOTE;
    return span_between(start, at);
}

span field_unquote(span field, uint8_t *room)
{
    if (field.bytes < 2 || field.data[0] != '"' || field.data[field.bytes - 1] != '"')
        return field;
    span inner = {field.data + 1, field.bytes - 2};
    if (!memchr(inner.data, '"', inner.bytes))
        return inner;
    size_t bytes = 0;
    for (size_t at = 0; at < inner.bytes; at++) {
        room[bytes++] = inner.data[at];
        if (inner.data[at] != '"')
            continue;
        at++;
        if (at == inner.bytes || inner.data[at] != '"')
            return field;
    }
    return (span){room, bytes};
}

/* Before other bytes an escape stays, so that \N and C:\temp keep their spelling. */
static bool needs_escape(table_dialect dialect, uint8_t byte)
{
    return byte == '"' || byte == dialect.escape || byte == dialect.delimiter || byte == '\n' || byte == '\r';
}

static uint8_t *put_unescaped(table_dialect dialect, span text, bool is_quoted, uint8_t *to)
{
    for (size_t at = 0; at < text.bytes; at++) {
        uint8_t byte = text.data[at];
        if (at + 1 < text.bytes)
            at += dialect_escapes(dialect, byte) ? needs_escape(dialect, text.data[at + 1])
                                                 : is_quoted && byte == '"';
        *to++ = text.data[at];
    }
    return to;
}

span field_value(table_dialect dialect, span field, uint8_t *room)
{
    if (!field_may_be_spelt(dialect, field))
        return field;
    if (!dialect.quotes || (field.data[0] == '"' && dialect_is_plain(dialect)))
        return field_unquote(field, room);
    field_walk walk = field_walk_start(dialect, field);
    const uint8_t *closed = pass_quoted_part(&walk);
    if (closed != walk.end || walk.fault) {
        field = field_less_padding(dialect, field);
        return dialect.escape ? span_between(room, put_unescaped(dialect, field, false, room)) : field;
    }
    const uint8_t *quote = pass_spaces(field.data, closed);
    while (closed[-1] == ' ')
        closed--;
    size_t kept_bytes = dialect.padding == PADDING_KEPT ? (size_t)(quote - field.data) : 0;
    memset(room, ' ', kept_bytes);
    return span_between(room,
                        put_unescaped(dialect, span_between(quote + 1, closed - 1), true, room + kept_bytes));
}

status table_split(table_dialect dialect, span record, size_t most_values, buffer *text, buffer *values,
                   error *err)
{
    text->bytes = values->bytes = 0;
    uint8_t *room = buffer_reserve(text, record.bytes);
    if (!room)
        return error_no_memory(err);
    for (field_walk walk = field_walk_start(dialect, record); !walk.done;) {
        if (BUFFER_COUNT(values, span) == most_values)
            return error_set(err, STATUS_BAD_INPUT,
                             "the table has more than the limit of %zu columns; check -t, or raise --memory",
                             most_values);
        span value = field_value(dialect, field_walk_next(&walk), room);
        memmove(room, value.data, value.bytes);
        value.data = room;
        room += value.bytes;
        buffer_append(values, &value, sizeof value);
    }
    return buffer_status(values, err);
}

void table_split_fields(const format *self, span record, buffer *fields)
{
    for (field_walk walk = field_walk_start(self->dialect, record); !walk.done;) {
        span field = field_walk_next(&walk);
        uint8_t *room = buffer_reserve(fields, field.bytes + 1);
        if (!room)
            return;
        span value = field_value(self->dialect, field, room);
        memmove(room, value.data, value.bytes);
        room[value.bytes] = '\0';
        fields->bytes += value.bytes + 1;
    }
}

void table_append_value(table_dialect dialect, span value, buffer *to)
{
    bool needs_quotes = dialect.padding == PADDING_SKIPPED && value.bytes && value.data[0] == ' ';
    for (size_t i = 0; i < value.bytes; i++) {
        uint8_t byte = value.data[i];
        needs_quotes |= dialect.quotes
                            ? byte == '"' || byte == dialect.delimiter || byte == '\n' || byte == '\r'
                            : byte == '"' && i == 0;
    }
    uint8_t *at = buffer_reserve(to, 2 * value.bytes + 2);
    if (!at)
        return;
    if (needs_quotes)
        *at++ = '"';
    for (size_t i = 0; i < value.bytes; i++) {
        uint8_t byte = value.data[i];
        if ((byte == '"' && needs_quotes) || dialect_escapes(dialect, byte))
            *at++ = dialect.escape ? dialect.escape : '"';
        *at++ = byte;
    }
    if (needs_quotes)
        *at++ = '"';
    to->bytes = (size_t)(at - to->data);
}
