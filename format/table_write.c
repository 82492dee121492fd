/* Writing csv and tsv. A group's added columns are escaped once, and then copied behind each of its records.
 */
#include "base/order.h"
#include "base/show.h"
#include "format/table.h"

static void write_table_head(const format *self, const char *const *added_names, size_t added_count,
                             buffer *head)
{
    kept_lines_write(&self->above, head);
    if (self->names.bytes && !self->has_implied_names) {
        buffer_append(head, self->header.data, self->header.bytes);
        for (size_t i = 0; i < added_count; i++) {
            buffer_append_byte(head, self->dialect.delimiter);
            table_append_value(self->dialect, span_of_text(added_names[i]), head);
        }
        buffer_append_text(head, self->line_end);
    }
    kept_lines_write(&self->below, head);
}

static void write_summary_head(const format *self, const char *const *names, size_t count, buffer *head)
{
    if (!self->names.bytes || self->has_implied_names)
        return;
    for (size_t i = 0; i < count; i++) {
        if (i)
            buffer_append_byte(head, self->dialect.delimiter);
        table_append_value(self->dialect, span_of_text(names[i]), head);
    }
    buffer_append_text(head, self->line_end);
}

/* A lone null would be a blank line, which many readers skip. */
static span enclose_row(const format *self, span, buffer *encoded)
{
    if (encoded->bytes == 1 && self->dialect.quotes)
        buffer_append_text(encoded, "\"\"");
    return format_end_line(self, encoded);
}

/* Nothing in tsv can hide a separator. */
static bool can_hold(table_dialect dialect, span value)
{
    for (size_t i = 0; !dialect.quotes && i < value.bytes; i++) {
        if (value.data[i] == dialect.delimiter || value.data[i] == dialect.terminator)
            return false;
    }
    return true;
}

static bool can_name_column(const format *self, const char *name)
{
    return self->dialect.quotes || (can_hold(self->dialect, span_of_text(name)) && !strpbrk(name, "\r\n"));
}

/* Takes a short value that has nothing to quote or escape. */
static bool append_plain(table_dialect dialect, span value, buffer *encoded)
{
    bytes16 lanes = (bytes16)lanes_first_bytes(value);
    uint32_t odd = lanes_mask16((bytes16)((lanes == '"') | (lanes == dialect.delimiter) | (lanes < ' ')));
    if (value.bytes > sizeof lanes || odd & first_bits(value.bytes) || !dialect_is_plain(dialect))
        return false;
    uint8_t *to = buffer_reserve(encoded, 1 + sizeof lanes);
    if (!to)
        return false;
    to[0] = dialect.delimiter;
    *(bytes16 *)(to + 1) = lanes;
    encoded->bytes += 1 + value.bytes;
    return true;
}

static status encode_table(const format *self, const added_column *column, buffer *encoded, error *err)
{
    if (column->has_slack && append_plain(self->dialect, column->value, encoded))
        return STATUS_OK;
    if (!can_hold(self->dialect, column->value))
        return error_set(err, STATUS_BAD_INPUT,
                         "the label %s holds the delimiter or a line end, which TSV cannot quote; use "
                         "--format csv with -t",
                         show_value(column->value).text);
    buffer_append_byte(encoded, self->dialect.delimiter);
    table_append_value(self->dialect, column->value, encoded);
    return STATUS_OK;
}

/* The fields of a record's body, if every quote opens or closes one; else 0. */
ALWAYS_INLINE size_t count_fields(vector_path path, table_dialect dialect, span body)
{
    size_t count = 1;
    uint64_t inside = 0, may_open = 1, odd = 0;
    for (size_t at = 0; at < body.bytes; at += 64) {
        uint64_t valid = first_bits(body.bytes - at);
        uint64_t marks = lanes_equal(path, body.data + at, dialect.delimiter) & valid;
        uint64_t quotes = dialect.quotes ? lanes_equal(path, body.data + at, '"') & valid : 0;
        inside = bits_prefix_xor(path, quotes) ^ -(inside >> 63);
        odd |= quotes & inside & ~((marks | quotes) << 1 | may_open);
        may_open = (marks | quotes) >> 63;
        count += count_bits(marks & ~inside);
    }
    return odd ? 0 : count;
}
VECTOR_VARIANTS(size_t, return, count_fields, (table_dialect dialect, span body), dialect, body);

/* Behind the last column, which is before any extra empty fields; `missing` counts the columns left out. */
static const uint8_t *find_table_place(const format *self, span record, size_t *missing)
{
    span body = line_body(record, self->dialect.terminator);
    const uint8_t *place = body.data + body.bytes;
    if (self->any_width || (!self->dialect.escape && count_fields_variants[self->options.path](
                                                         self->dialect, body) == self->column_count))
        return place;
    *missing = self->column_count;
    for (field_walk walk = field_walk_start(self->dialect, record); !walk.done && *missing; --*missing) {
        span field = field_walk_next(&walk);
        place = field.data + field.bytes;
    }
    return place;
}

[[gnu::noinline]] static uint8_t *splice_table(const format *self, span record, span encoded, uint8_t *to)
{
    size_t missing = 0;
    const uint8_t *place = find_table_place(self, record, &missing);
    to = put(to, span_between(record.data, place));
    while (missing--)
        *to++ = self->dialect.delimiter;
    return put(put(to, encoded), span_between(place, record.data + record.bytes));
}

ALWAYS_INLINE size_t splice_rows(vector_path path, const format *self, const row *rows, size_t count,
                                 span encoded, splice_room *room)
{
    const table_dialect dialect = self->dialect;
    /* An escape makes any count untrue. */
    const size_t width = dialect.escape ? SIZE_MAX : self->column_count;
    uint8_t *to = room->at;
    size_t done = 0;
    for (; done < count && to < room->full && rows[done].record_bytes <= room->most_record_bytes; done++) {
        row_prefetch_record(rows, done, count);
        span record = row_record(&rows[done]), body = line_body(record, dialect.terminator);
        if (UNLIKELY(count_fields(path, dialect, body) != width)) {
            to = splice_table(self, record, encoded, to);
            continue;
        }
        to = put(put(to, body), encoded);
        store32(to, load32(body.data + body.bytes));
        to += record.bytes - body.bytes;
    }
    room->at = to;
    return done;
}
VECTOR_VARIANTS(size_t, return, splice_rows,
                (const format *self, const row *rows, size_t count, span encoded, splice_room *room), self,
                rows, count, encoded, room);

static size_t splice_table_rows(const format *self, const row *rows, size_t count, span encoded,
                                splice_room *room)
{
    return splice_rows_variants[self->options.path](self, rows, count, encoded, room);
}

const writing_methods TABLE_WRITING = {
    .head = write_table_head,
    .can_name = can_name_column,
    .encode = encode_table,
    .splice = splice_table,
    .enclose = enclose_row,
    .summary_head = write_summary_head,
    .splice_rows = splice_table_rows,
};
