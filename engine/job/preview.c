#include "engine/job/preview.h"

#include "key/unicode.h"
#include "partition/sample.h"

#include <stdlib.h>

constexpr size_t MOST_COLUMN_WIDTH = 32;
constexpr size_t MOST_LINE_WIDTH = 120;
constexpr size_t MOST_COLUMNS = KEY_LIMIT;

/* Each cell is display text ended by NUL, and each row ends in a line feed. */
typedef struct table {
    buffer cells;
    size_t rows;
    size_t widths[MOST_COLUMNS];
} table;

struct preview {
    const format *records;
    uint64_t most_rows;
    table input, output;
    bool has_head;
    buffer fields;
};

/* Appends what a terminal can show of the text, within a width, and returns the columns that it fills. */
static size_t add_shown(buffer *to, span text, size_t most_width)
{
    size_t width = 0;
    while (text.bytes) {
        const uint8_t *start = text.data;
        int columns = unicode_take_columns(&text);
        size_t filled = columns < 0 ? 1 : (size_t)columns;
        if (width + filled + (text.bytes != 0) > most_width) {
            buffer_append_text(to, "\u2026");
            return width + 1;
        }
        if (columns < 0)
            buffer_append_text(to, *start == '\n'                     ? "\u21B5"
                                   : *start == '\t' || *start == '\r' ? " "
                                                                      : "\uFFFD");
        else
            buffer_append(to, start, (size_t)(text.data - start));
        width += filled;
    }
    return width;
}

static void add_fields(table *self, const buffer *fields, size_t most_width)
{
    for (size_t at = 0, column = 0; at < fields->bytes && column < MOST_COLUMNS; column++) {
        span field = {fields->data + at, strnlen((const char *)fields->data + at, fields->bytes - at)};
        self->widths[column] = size_max(self->widths[column], add_shown(&self->cells, field, most_width));
        buffer_append_byte(&self->cells, '\0');
        at += field.bytes + 1;
    }
    buffer_append_byte(&self->cells, '\n');
}

static bool has_names(const preview *self)
{
    for (size_t i = 0; i < format_column_count(self->records); i++)
        if (format_column_name(self->records, i).bytes)
            return true;
    return false;
}

static void add_names(preview *self, table *to, bool keeps_columns, const buffer *added_names)
{
    const format *records = self->records;
    self->fields.bytes = 0;
    for (size_t i = 0; keeps_columns && i < format_column_count(records); i++) {
        buffer_append(&self->fields, format_column_name(records, i).data,
                      format_column_name(records, i).bytes);
        buffer_append_byte(&self->fields, '\0');
    }
    for (size_t i = 0; i < BUFFER_COUNT(added_names, char *); i++)
        buffer_append(&self->fields, BUFFER_ITEMS(added_names, char *)[i],
                      strlen(BUFFER_ITEMS(added_names, char *)[i]) + 1);
    add_fields(to, &self->fields, MOST_COLUMN_WIDTH);
}

/* Returns whether the table has room for another. */
static bool add_record(preview *self, table *to, span record)
{
    const format *records = self->records;
    self->fields.bytes = 0;
    format_split(records, record, &self->fields);
    add_fields(to, &self->fields, format_column_count(records) > 1 ? MOST_COLUMN_WIDTH : MOST_LINE_WIDTH);
    return ++to->rows < self->most_rows;
}

static bool take_input(void *context, const row *record, const span *cells)
{
    (void)cells;
    preview *self = context;
    return add_record(self, &self->input, row_record(record));
}

static status take_output(void *context, span frames, error *err)
{
    preview *self = context;
    for (size_t at = 0; at < frames.bytes; self->has_head = true) {
        span record = {frames.data + at + sizeof(uint32_t), load32(frames.data + at)};
        at += sizeof(uint32_t) + record.bytes;
        if (self->has_head && !add_record(self, &self->output, record))
            return error_set(err, STATUS_CLOSED_PIPE, "the preview is full");
    }
    return STATUS_OK;
}

status preview_open(const plan *wanted, const intake *inputs, preview **opened, output **target, error *err)
{
    preview *self = *opened = calloc(1, sizeof *self);
    if (!self)
        return error_no_memory(err);
    self->records = inputs->records;
    self->most_rows = wanted->preview_rows;
    TRY(output_open_consumer((output_consumer){self, take_output}, target, err));
    if (!format_is_settled(inputs->records))
        return STATUS_OK;
    if (has_names(self)) {
        add_names(self, &self->input, true, &(buffer){});
        add_names(self, &self->output, !plan_output(wanted, 0)->wanted.summarizes,
                  &plan_output(wanted, 0)->added_names);
    }
    sample_result sampled;
    return sample_inputs(inputs->inputs, inputs->records, inputs->first_input, plan_input_count(wanted),
                         (sample_visitor){self, take_input, false}, &sampled, err);
}

static void write_table(const table *self, const size_t *widths, bool has_heading, buffer *text)
{
    size_t column = 0, padding = 0;
    for (size_t at = 0; at < self->cells.bytes;) {
        if (self->cells.data[at] == '\n') {
            for (size_t i = 0; has_heading && i < column; i++) {
                buffer_append_text(text, i ? "  " : "\n  ");
                for (size_t k = 0; k < widths[i]; k++)
                    buffer_append_byte(text, '-');
            }
            buffer_append_byte(text, self->cells.data[at++]);
            column = padding = 0;
            has_heading = false;
            continue;
        }
        span cell = span_of_text((const char *)self->cells.data + at);
        at += cell.bytes + 1;
        padding += 2;
        if (cell.bytes) {
            buffer_printf(text, "%*s", (int)padding, "");
            padding = 0;
        }
        padding += widths[column++] - add_shown(text, cell, SIZE_MAX);
    }
}

status preview_finish(preview *self, buffer *text, error *err)
{
    if (self->fields.failed || self->input.cells.failed || self->output.cells.failed)
        return error_no_memory(err);
    size_t *widths = self->input.widths;
    for (size_t i = 0; i < MOST_COLUMNS; i++)
        widths[i] = size_max(widths[i], self->output.widths[i]);
    bool has_heading = format_is_settled(self->records) && has_names(self);
    buffer_append_text(text, "input:\n");
    write_table(&self->input, widths, has_heading, text);
    buffer_append_text(text, "\noutput:\n");
    write_table(&self->output, widths, has_heading, text);
    return buffer_status(text, err);
}

void preview_destroy(preview *self)
{
    if (!self)
        return;
    buffer_free(&self->input.cells);
    buffer_free(&self->output.cells);
    buffer_free(&self->fields);
    free(self);
}
