/* Added columns. A group's are escaped once, and then spliced into each of its records by three copies. */
#include "base/order.h"
#include "format/table.h"
#include "format/xml.h"

void format_write_head(const format *self, const char *const *added_names, size_t added_count, buffer *head)
{
    if (self->has_bom)
        buffer_append_text(head, UTF8_BOM);
    kept_lines_write(&self->above, head);
    if (self->names.bytes) {
        buffer_append(head, self->header.data, self->header.bytes);
        for (size_t i = 0; i < added_count; i++) {
            buffer_append_byte(head, self->dialect.delimiter);
            table_append_value(self->dialect, span_of_text(added_names[i]), head);
        }
        buffer_append_text(head, self->line_end);
    }
    kept_lines_write(&self->below, head);
}

static void append_json_string(span value, buffer *to)
{
    buffer_append_byte(to, '"');
    for (size_t i = 0; i < value.bytes; i++) {
        uint8_t byte = value.data[i];
        if (byte == '"' || byte == '\\')
            buffer_append_byte(to, '\\');
        if (byte < ' ')
            buffer_printf(to, "\\u%04x", byte);
        else
            buffer_append_byte(to, byte);
    }
    buffer_append_byte(to, '"');
}

/* Unless the document is in UTF-8, all but ASCII is written as references, which any encoding can hold. */
static void append_xml_value(const format *self, span value, buffer *to)
{
    for (size_t i = 0; i < value.bytes; i++) {
        unsigned code = value.data[i];
        if (code >= 0xC0 && self->is_narrow) {
            code &= code >= 0xF0 ? 0x07 : code >= 0xE0 ? 0x0F : 0x1F;
            while (i + 1 < value.bytes && (value.data[i + 1] & 0xC0) == 0x80)
                code = code << 6 | (value.data[++i] & 0x3F);
            buffer_printf(to, "&#%u;", code);
        } else if (code == '\t' || code == '\n' || code == '\r') {
            buffer_printf(to, "&#%u;", code);
        } else if (code == '&' || code == '<' || code == '>' || code == '"') {
            buffer_append_text(to, code == '&'   ? "&amp;"
                                   : code == '<' ? "&lt;"
                                   : code == '>' ? "&gt;"
                                                 : "&quot;");
        } else {
            buffer_append_byte(to, code < ' ' ? ' ' : (uint8_t)code);
        }
    }
}

void format_encode_added(const format *self, const added_column *columns, size_t count, buffer *encoded)
{
    for (const added_column *column = columns; column < columns + count; column++) {
        span value = column->value;
        if (self->options.kind == FORMAT_JSONL) {
            buffer_append_byte(encoded, ',');
            append_json_string(span_of_text(column->name), encoded);
            buffer_append_byte(encoded, ':');
            if (column->is_number && !value.bytes)
                value = span_of_text("null");
            if (column->is_number)
                buffer_append(encoded, value.data, value.bytes);
            else
                append_json_string(value, encoded);
        } else if (self->options.kind == FORMAT_XML) {
            buffer_printf(encoded, " %s=\"", column->name);
            append_xml_value(self, value, encoded);
            buffer_append_byte(encoded, '"');
        } else if (format_is_table(self)) {
            buffer_append_byte(encoded, self->dialect.delimiter);
            table_append_value(self->dialect, value, encoded);
        } else {
            int delimiter = self->options.delimiter;
            buffer_append_byte(encoded, delimiter == DELIMITER_UNSET ? '\t' : (uint8_t)delimiter);
            buffer_append(encoded, value.data, value.bytes);
        }
    }
}

size_t format_splice_extra_bytes(const format *self)
{
    return self->column_count + 2;
}

ALWAYS_INLINE uint8_t *put(uint8_t *to, span text)
{
    lanes_copy(to, text.data, text.bytes);
    return to + text.bytes;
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
    if (self->any_width ||
        count_fields_variants[self->options.path](self->dialect, body) == self->column_count)
        return place;
    *missing = self->column_count;
    for (field_walk walk = field_walk_start(self->dialect, record); !walk.done && *missing; --*missing) {
        span field = field_walk_next(&walk);
        place = field.data + field.bytes;
    }
    return place;
}

span xml_start_tag(span record)
{
    const uint8_t *at = record.data, *end = at + record.bytes;
    while ((at = find_byte(at, end, '<')) < end && span_starts_with(span_between(at, end), "<!--")) {
        at = memmem(at + 4, (size_t)(end - at) - 4, "-->", 3);
        if (!at)
            return (span){end, 0};
    }
    for (const uint8_t *start = at; at < end; at++) {
        if (*at == '/' || *at == '>')
            return span_between(start, at);
        if ((*at == '"' || *at == '\'') && (at = find_byte(at + 1, end, *at)) == end)
            break;
    }
    return (span){end, 0};
}

static const uint8_t *before_space(const uint8_t *start, const uint8_t *at)
{
    while (at > start && at[-1] <= ' ')
        at--;
    return at;
}

/* An array takes the members as one more element. A lone value has no place for them. */
static uint8_t *splice_json(span record, span encoded, uint8_t *to)
{
    const uint8_t *end = record.data + record.bytes, *last = before_space(record.data, end) - 1;
    if (*last != '}' && *last != ']')
        return put(to, record);
    const uint8_t *place = before_space(record.data, last);
    to = put(to, span_between(record.data, place));
    if (place[-1] != '{' && place[-1] != '[')
        *to++ = ',';
    if (*last == ']')
        *to++ = '{';
    to = put(to, (span){encoded.data + 1, encoded.bytes - 1});
    if (*last == ']')
        *to++ = '}';
    return put(to, span_between(place, end));
}

__attribute__((noinline)) uint8_t *format_splice(const format *self, span record, span encoded, uint8_t *to)
{
    if (!encoded.bytes)
        return put(to, record);
    if (self->options.kind == FORMAT_JSONL)
        return splice_json(record, encoded, to);
    size_t missing = 0;
    const uint8_t *place = record.data + line_body(record, self->dialect.terminator).bytes;
    if (format_is_table(self)) {
        place = find_table_place(self, record, &missing);
    } else if (format_has_scopes(self)) {
        span tag = xml_start_tag(record);
        if (!tag.bytes)
            return put(to, record);
        place = tag.data + tag.bytes;
    }
    to = put(to, span_between(record.data, place));
    while (missing--)
        *to++ = self->dialect.delimiter;
    return put(put(to, encoded), span_between(place, record.data + record.bytes));
}

ALWAYS_INLINE size_t splice_rows(vector_path path, const format *self, const row *rows, size_t count,
                                 span encoded, splice_room *room)
{
    const table_dialect dialect = self->dialect;
    const bool is_table = format_is_table(self);
    uint8_t *to = room->at;
    size_t done = 0;
    for (; done < count && to < room->full && rows[done].record_bytes <= room->most_record_bytes; done++) {
        row_prefetch_record(rows, done, count);
        span record = row_record(&rows[done]), body = line_body(record, dialect.terminator);
        if (UNLIKELY(!is_table || count_fields(path, dialect, body) != self->column_count)) {
            to = format_splice(self, record, encoded, to);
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

size_t format_splice_rows(const format *self, const row *rows, size_t count, span encoded, splice_room *room)
{
    return splice_rows_variants[self->options.path](self, rows, count, encoded, room);
}
