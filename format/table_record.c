/* One record of a table at a time, by the reference grammar. Every fault is worded here. */
#include "base/show.h"
#include "format/convention.h"
#include "format/table.h"

#include <stdio.h>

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

static bool is_empty_value(table_dialect dialect, span field)
{
    uint8_t room[16];
    field = field_less_padding(dialect, field);
    return field.bytes <= sizeof room && !field_value(dialect, field, room).bytes;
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
                                   "double the quotes inside a quoted field, give --escape '\\' if they are "
                                   "escaped, or use --format tsv with -t if "
                                   "quotes mean nothing here",
                                   column, field};
        else if (walk->fault == FIELD_ENDS_ESCAPED)
            fault = (record_fault){"ends the input with an escape", "double it, or remove it", column, field};
        else if (column >= owner->column_count && !owner->any_width && !is_empty_value(owner->dialect, field))
            fault = (record_fault){"is an extra field, past the last column",
                                   "quote values that hold the delimiter, or check -t and --header-line",
                                   column, field};
        else if (starts_quoted && !owner->dialect.quotes && !owner->any_width &&
                 !field_pass_quoted(owner->dialect, field.data, field.data + field.bytes))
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

    bool needs_room = false;
    for (size_t i = 0; i < owner->cell_count; i++)
        needs_room |= field_may_be_spelt(owner->dialect, cells[i]);
    if (needs_room && !fault.problem)
        TRY(scanner_fit_shadow(self, batch, walk.at, fits, err));
    if (!*fits)
        return STATUS_OK;

    self->cursor = walk.at;
    self->lines += count_byte(owner->options.path, record, owner->dialect.terminator);
    if (repeats_header(owner, record))
        return error_set(err, STATUS_BAD_RECORD,
                         "the header is repeated here; give joined files as separate inputs");
    if (owner->options.convention && convention_heads(owner->options.convention, body)) {
        TRY(convention_check_inner_line(owner->options.convention, body, err));
        for (size_t i = 0; i < owner->cell_count; i++)
            cells[i].bytes = 0;
    } else if (fault.problem)
        return refuse_record(owner, record, fault, err);
    for (size_t i = 0; needs_room && i < owner->cell_count; i++)
        cells[i] = field_value(owner->dialect, cells[i], self->shadow.data + (cells[i].data - batch->start));
    batch->count += owner->keeps_blank_rows || body.bytes;
    return STATUS_OK;
}
