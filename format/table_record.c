/* One record of a table at a time: the reference grammar, which also words every fault. */
#include "base/show.h"
#include "format/table.h"

#include <stdio.h>

/* Behind the quote that closes the field at `at`, or null. */
static const uint8_t *pass_quoted(const uint8_t *at, const uint8_t *end)
{
    for (;;) {
        at = find_byte(at + 1, end, '"');
        if (at == end)
            return nullptr;
        at++;
        if (at == end || *at != '"')
            return at;
    }
}

span field_walk_next(field_walk *self)
{
    const uint8_t *start = self->at, *at = start, *end = self->end, *closed = nullptr;
    table_dialect dialect = self->dialect;
    self->fault = FIELD_SOUND;
    if (dialect.quotes && at < end && *at == '"') {
        closed = pass_quoted(at, end);
        at = closed ? closed : end;
        if (!closed)
            self->fault = FIELD_NEVER_CLOSED;
    }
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
        span value = field_unquote(field_walk_next(&walk), room);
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
        span value = field_unquote(field, room);
        memmove(room, value.data, value.bytes);
        room[value.bytes] = '\0';
        fields->bytes += value.bytes + 1;
    }
}

void table_append_value(table_dialect dialect, span value, buffer *to)
{
    bool needs_quotes = false;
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
        if (byte == '"' && needs_quotes)
            *at++ = '"';
        *at++ = byte;
    }
    if (needs_quotes)
        *at++ = '"';
    to->bytes = (size_t)(at - to->data);
}

typedef struct record_fault {
    const char *problem, *cure;
    size_t column;
    span field;
} record_fault;

/* What follows the first line of a field, less any line ends at its end. */
static span later_lines(span field, uint8_t terminator)
{
    const uint8_t *end = field.data + field.bytes;
    while (end > field.data && (end[-1] == terminator || end[-1] == '\r'))
        end--;
    const uint8_t *first_end = find_byte(field.data, end, terminator);
    return span_between(first_end + (first_end < end), end);
}

/* Whether a whole line inside the field has as many columns as a row. */
static bool holds_row(const format *owner, span field)
{
    span rest = later_lines(field, owner->dialect.terminator);
    size_t columns = 1;
    for (size_t i = 0; i < rest.bytes; i++) {
        if (rest.data[i] != owner->dialect.terminator)
            columns += rest.data[i] == owner->dialect.delimiter;
        else if (columns == owner->column_count)
            return true;
        else
            columns = 1;
    }
    return false;
}

/* Blocks were cut on trust in the quote, so its line alone cannot be set aside. */
static status refuse_to_reject(error *err)
{
    error_append(
        err, "; a stray quote seems to have taken later rows into this record, so it cannot be set aside");
    err->code = STATUS_BAD_INPUT;
    return STATUS_BAD_INPUT;
}

status table_check_reject(const format *self, span record, error *err)
{
    for (field_walk walk = field_walk_start(self->dialect, record); !walk.done;) {
        span field = field_walk_next(&walk);
        if (walk.fault ? later_lines(field, self->dialect.terminator).bytes != 0 : holds_row(self, field))
            return refuse_to_reject(err);
    }
    return STATUS_OK;
}

static status refuse_record(const format *owner, span record, record_fault fault, error *err)
{
    span name = format_column_name(owner, fault.column);
    shown column = show_value(name);
    if (!name.bytes)
        snprintf(column.text, sizeof column.text, "%zu", fault.column + 1);
    error_word(err, STATUS_BAD_RECORD, "column %s: %s %s; %s", column.text, show_value(fault.field).text,
               fault.problem, fault.cure);
    TRY(table_check_reject(owner, record, err));
    return STATUS_BAD_RECORD;
}

static bool repeats_header(const format *owner, span record)
{
    span body = line_body(record, owner->dialect.terminator);
    if (span_starts_with(body, UTF8_BOM))
        body = (span){body.data + BOM_BYTES, body.bytes - BOM_BYTES};
    return owner->column_count > 1 && owner->header_line && span_equal(body, buffer_span(&owner->header));
}

/* Leaves the keys' fields in `cells` as they are spelt. */
static record_fault walk_record(const format *owner, field_walk *walk, span *cells)
{
    record_fault fault = {}, open_quote = {};
    const table_key *key = owner->keys, *keys_end = key + owner->cell_count;
    size_t column = 0;
    for (; !walk->done; column++) {
        span field = field_walk_next(walk);
        for (; key < keys_end && key->column == column; key++)
            cells[key->cell] = field;
        if (fault.problem || !field.bytes)
            continue;
        bool starts_quoted = field.data[0] == '"';
        if (walk->fault == FIELD_NEVER_CLOSED)
            fault = (record_fault){"opens a quote that is never closed", "close it", column, field};
        else if (walk->fault == FIELD_TEXT_AFTER_QUOTE)
            fault = (record_fault){"has text after its closing quote",
                                   "double the quotes inside a quoted field, or use --format tsv with -t if "
                                   "quotes mean nothing here",
                                   column, field};
        else if (column >= owner->column_count && !owner->any_width &&
                 !(starts_quoted && field.bytes == 2 && field.data[1] == '"'))
            fault = (record_fault){"is an extra field, past the last column",
                                   "quote values that hold the delimiter, or check -t and --header-line",
                                   column, field};
        else if (starts_quoted && !owner->dialect.quotes &&
                 !pass_quoted(field.data, field.data + field.bytes))
            open_quote =
                (record_fault){"opens a quote in a record that ends too soon",
                               "if quoted fields hold line breaks, use --format csv -t '\\t'", column, field};
    }
    for (; key < keys_end; key++)
        cells[key->cell] = (span){walk->at, 0};
    return fault.problem || column >= owner->column_count ? fault : open_quote;
}

status table_scan_record(scanner *self, scan_batch *batch, bool *fits, error *err)
{
    const format *owner = self->owner;
    row *found = &batch->rows[batch->count];
    span *cells = batch->cells + batch->count * owner->cell_count;
    field_walk walk = field_walk_start(owner->dialect, span_between(self->cursor, self->end));
    record_fault fault = walk_record(owner, &walk, cells);
    span record = span_between(self->cursor, walk.at);
    *fits = true;
    if (record.bytes > owner->options.record_limit_bytes)
        return scanner_refuse_long(self, found, record, err);
    found->record = record.data;
    found->record_bytes = (uint32_t)record.bytes;
    /* The cutter saw no line end behind an open quote, so the input was given a second one. */
    span body = line_body(record, owner->dialect.terminator);
    if (walk.fault == FIELD_NEVER_CLOSED && body.data[body.bytes - 1] == owner->dialect.terminator)
        found->record_bytes = (uint32_t)body.bytes;

    bool has_quotes = false;
    for (size_t i = 0; i < owner->cell_count; i++)
        has_quotes |= cells[i].bytes && cells[i].data[0] == '"';
    if (has_quotes && !fault.problem)
        TRY(scanner_fit_shadow(self, batch, walk.at, fits, err));
    if (!*fits)
        return STATUS_OK;

    self->cursor = walk.at;
    self->lines += count_byte(owner->options.path, record, owner->dialect.terminator);
    if (repeats_header(owner, record))
        return error_set(err, STATUS_BAD_RECORD,
                         "the header is repeated here; give joined files as separate inputs");
    if (fault.problem)
        return refuse_record(owner, record, fault, err);
    for (size_t i = 0; has_quotes && i < owner->cell_count; i++)
        cells[i] = field_unquote(cells[i], self->shadow.data + (cells[i].data - batch->start));
    batch->count += owner->keeps_blank_rows || body.bytes;
    return STATUS_OK;
}
