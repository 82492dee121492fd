/* Lines, with the fields of GNU sort's -k or of --by. Fields are counted in masks of 64 bytes, so a short
 * line costs the same few steps wherever its blanks fall. */
#include "base/show.h"
#include "format/state.h"
#include "key/ascii.h"

/* Keys from --by treat a BOM and a CR before the LF as the file's; to GNU sort they are text. */
static bool has_by(const format *self)
{
    return self->options.field_count && self->options.fields[0].kind != FIELD_GNU;
}

static status prepare_lines(format *self, error *err)
{
    for (size_t i = 0; i < self->options.field_count; i++) {
        const key_field *field = &self->options.fields[i];
        bool is_line = field->kind == FIELD_NAME && ascii_is_word(span_of_text(field->name), "line");
        bool is_span = field->kind == FIELD_NAME && field->number && field->number <= field->last_number &&
                       field->last_number <= INT32_MAX;
        if (!is_line && !is_span && field->kind != FIELD_GNU && !key_field_is_position(field))
            return format_refuse_field(
                self, field,
                "give a field's number, a span such as 4-5, or 'line', or use --format csv for named columns",
                err);
    }
    return STATUS_OK;
}

static status open_lines(format *self, size_t, const char *path, bool is_new, format_input *input, error *err)
{
    TRY(format_open_source(self, path, input, err));
    head_reader head = {
        .options = &self->options, .source = input->source, .terminator = self->dialect.terminator};
    size_t bom = 0;
    if (has_by(self) || source_encoding(input->source))
        TRY(head_bom(&head, &bom, err));
    TRY(head_need(&head, bom + 1, err));
    if (head.ahead.bytes == bom)
        return head_finish(&head, bom, input, err);

    size_t end = bom;
    if (has_by(self)) {
        TRY(head_line(&head, bom, &end, err));
        span first = head_span(&head, bom, end);
        if (head.terminator == '\n' && first.data[first.bytes - 1] != '\n' &&
            memchr(first.data, '\r', first.bytes - 1))
            return error_set(err, STATUS_BAD_INPUT,
                             "%s: its lines end in CR alone; read it as a table with --format csv or tsv, or "
                             "convert it with tr '\\r' '\\n'",
                             source_name(input->source));
        head_copy_line_end(first, head.terminator, input);
        end = bom;
    }
    TRY(head_pass_kept(&head, &end, err));
    if (is_new)
        TRY(kept_lines_add(&self->above, !self->settled, &head, head_span(&head, bom, end), input, err));
    if (!self->settled)
        format_settle(self, input, bom != 0);
    return head_finish(&head, end, input, err);
}

typedef enum splitting { SPLIT_AT_DELIMITER, SPLIT_AT_BLANKS, SPLIT_AT_BLANKS_AND_LF } splitting;

typedef struct line_splitter {
    vector_path path;
    splitting how;
    uint8_t delimiter;
} line_splitter;

/* Where field `number` ends, from 1, or the line's end if it has fewer. Without a delimiter, a field takes
 * the blanks before it. */
ALWAYS_INLINE size_t field_end(line_splitter by, span line, size_t number)
{
    uint64_t after_blank = 1;
    for (size_t at = 0;; at += 64) {
        const uint8_t *data = line.data + at;
        uint64_t ends;
        if (by.how == SPLIT_AT_DELIMITER) {
            ends = lanes_equal(by.path, data, by.delimiter);
        } else {
            uint64_t blanks = lanes_equal(by.path, data, ' ') | lanes_equal(by.path, data, '\t');
            if (by.how == SPLIT_AT_BLANKS_AND_LF)
                blanks |= lanes_equal(by.path, data, '\n');
            ends = blanks & ~(blanks << 1 | after_blank);
            after_blank = blanks >> 63;
        }
        size_t left = line.bytes - at;
        if (left < 64) {
            uint64_t last = (uint64_t)1 << left;
            unsigned rank = (unsigned)size_min(number - 1, 63);
            return at + bits_lowest(by.path, bits_select(by.path, ends & (last - 1), rank) | last);
        }
        if (number <= count_bits(ends))
            return at + bits_lowest(by.path, bits_select(by.path, ends, (unsigned)number - 1));
        number -= count_bits(ends);
    }
}

ALWAYS_INLINE size_t skip_blanks(span line, size_t at)
{
    while (at < line.bytes && (line.data[at] == ' ' || line.data[at] == '\t' || line.data[at] == '\n'))
        at++;
    return at;
}

/* The place that lies `characters` into a field. It may be in a later field, as in GNU sort. */
ALWAYS_INLINE size_t place_in_field(line_splitter by, span line, gnu_position position, size_t characters)
{
    size_t at = 0;
    if (position.field > 1)
        at = size_min(field_end(by, line, position.field - 1) + (by.how == SPLIT_AT_DELIMITER), line.bytes);
    if (position.skips_blanks)
        at = skip_blanks(line, at);
    return at + size_min(characters, line.bytes - at);
}

ALWAYS_INLINE void cut_fields(line_splitter by, const format *owner, const key_field *field,
                              const scan_batch *batch, span *cell)
{
    gnu_position start = field->start, end = field->end;
    if (field->kind != FIELD_GNU) {
        size_t number = field->number; /* 0 for `line`. */
        start = (gnu_position){number, 1, number && by.how != SPLIT_AT_DELIMITER};
        end = (gnu_position){field->kind == FIELD_NUMBER ? number : field->last_number, 0, false};
    }
    const size_t count = batch->count, stride = owner->cell_count,
                 skipped = start.character - !!start.character;
    const bool drops_cr = field->kind != FIELD_GNU && !owner->options.zero_terminated;
    const row *rows = batch->rows;
    if (start.field <= 1 && !skipped && !start.skips_blanks && !end.field && !drops_cr) {
        for (size_t i = 0; i < count; i++, cell += stride)
            *cell = (span){rows[i].record, rows[i].record_bytes - 1};
        return;
    }
    for (size_t i = 0; i < count; i++, cell += stride) {
        span line = {rows[i].record, rows[i].record_bytes - 1};
        if (drops_cr)
            line.bytes -= line.data[line.bytes - (line.bytes > 0)] == '\r';
        size_t from = place_in_field(by, line, start, skipped), to = line.bytes;
        if (end.field)
            to =
                end.character ? place_in_field(by, line, end, end.character) : field_end(by, line, end.field);
        *cell = (span){line.data + from, size_max(from, to) - from};
    }
}

ALWAYS_INLINE void cut_keys(vector_path path, const format *owner, const scan_batch *batch)
{
    const format_options *options = &owner->options;
    for (size_t i = 0; i < options->field_count; i++) {
        const key_field *field = &options->fields[i];
        span *cell = batch->cells + i;
        if (options->delimiter != DELIMITER_UNSET)
            cut_fields((line_splitter){path, SPLIT_AT_DELIMITER, (uint8_t)options->delimiter}, owner, field,
                       batch, cell);
        else if (options->zero_terminated)
            cut_fields((line_splitter){path, SPLIT_AT_BLANKS_AND_LF, 0}, owner, field, batch, cell);
        else
            cut_fields((line_splitter){path, SPLIT_AT_BLANKS, 0}, owner, field, batch, cell);
    }
}
VECTOR_VARIANTS(void, , cut_keys, (const format *owner, const scan_batch *batch), owner, batch);

static status scan_lines(scanner *self, scan_batch *batch, error *err)
{
    batch->count = scanner_find_lines(self, batch->rows, batch->capacity);
    if (!batch->count)
        return scanner_refuse_long(self, batch->rows, span_between(self->cursor, self->end), err);
    const row *last = &batch->rows[batch->count - 1];
    self->cursor = last->record + last->record_bytes;
    self->lines += batch->count;
    if (batch->cells)
        cut_keys_variants[self->owner->options.path](self->owner, batch);
    return STATUS_OK;
}

static void describe_lines(const format *self, buffer *text)
{
    format_describe_delimiter(self, text);
    if (self->options.zero_terminated)
        buffer_append_text(text, ", ended by NUL");
}

static void write_lines_head(const format *self, const char *const *, size_t, buffer *head)
{
    kept_lines_write(&self->above, head);
}

static status encode_field(const format *self, const added_column *column, buffer *encoded, error *err)
{
    span value = column->value;
    if (value.bytes && memchr(value.data, self->dialect.terminator, value.bytes))
        return error_set(err, STATUS_BAD_INPUT, "the label %s holds a line end, so it would split its line",
                         show_value(value).text);
    buffer_append_byte(encoded, self->delimiter == DELIMITER_UNSET ? '\t' : (uint8_t)self->delimiter);
    buffer_append(encoded, value.data, value.bytes);
    return STATUS_OK;
}

static uint8_t *splice_line(const format *self, span record, span encoded, uint8_t *to)
{
    return put_spliced(to, record, record.data + line_body(record, self->dialect.terminator).bytes, encoded);
}

static span enclose_line(const format *self, span, buffer *encoded)
{
    return format_end_line(self, encoded);
}

static const reading_methods READING = {
    .prepare = prepare_lines,
    .open = open_lines,
    .cutting = &LINE_CUTTING,
    .scan = scan_lines,
    .lines_before = scanner_count_lines,
    .describe = describe_lines,
};

static const writing_methods WRITING = {
    .head = write_lines_head, .encode = encode_field, .splice = splice_line, .enclose = enclose_line};

const struct format_traits KIND_LINES = {
    .name = "lines",
    .title = "plain lines",
    .place_word = "line",
    .written_as = &KIND_LINES,
    .keyless = KEYLESS_GNU,
    .has_line_ends = true,
    .can_divide = true,
    .can_resume = true,
    .can_reject = true,
    .can_rekey = true,
    .reads_stored_bytes = true,
    .uses = USES_LINE_OPTIONS | USES_ZERO | USES_ENCODING,
    .reading = &READING,
    .writing = &WRITING,
};
