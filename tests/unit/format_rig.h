/* Reads inputs through a format and writes down what came out: the head, then each row as [cell|cell], each
 * fault as <line: message>. */
#ifndef TESTS_FORMAT_RIG_H
#define TESTS_FORMAT_RIG_H

#include "format/writer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define NAMED(text) {.kind = FIELD_NAME, .name = (text)}
#define NUMBERED(n) {.kind = FIELD_NUMBER, .name = #n, .number = (n)}
#define KEYS(...) .fields = (key_field[]){__VA_ARGS__}, .field_count = COUNT_OF(((key_field[]){__VA_ARGS__}))
#define OPTIONS(...) ((format_options){__VA_ARGS__})

typedef struct rig {
    format *format;
    format_kind kind;
    const char *label; /* If set, `records` get a column "g" with this value. */
    buffer cells, records;
    bool seen[8];
    error err;
} rig;

static inline uint32_t rig_random(uint64_t *seed, size_t below)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((*seed >> 33) % below);
}

static inline format_writer *rig_writer(rig *self)
{
    static const char *const NAMES[] = {"g"};
    format_writer *writer;
    assert_int_equal(format_writer_create(self->format, self->kind->written_as, NAMES, self->label != nullptr,
                                          &writer, &self->err),
                     STATUS_OK);
    return writer;
}

static inline void rig_keep_row(rig *self, const row *found, const span *cells)
{
    size_t count = format_cell_count(self->format) - format_has_scopes(self->format);
    bool is_record = !format_has_scopes(self->format) || cells[count].data[SCOPE_BYTES - 1];
    if (format_has_scopes(self->format))
        buffer_printf(&self->cells, "%d", (int)load64_big(cells[count].data));
    for (size_t i = 0; is_record && i < count; i++) {
        buffer_append_byte(&self->cells, i ? '|' : '[');
        buffer_append(&self->cells, cells[i].data, cells[i].bytes);
    }
    buffer_append_byte(&self->cells, is_record ? ']' : ' ');

    SCOPED(format_writer) *writer = rig_writer(self);
    SCOPED_BUFFER encoded = {};
    buffer_reserve(&encoded, 0);
    added_column label = {.name = "g", .value = span_of_text(self->label ? self->label : "")};
    if (format_writer_encode(writer, &label, self->label && is_record, &encoded, &self->err) != STATUS_OK) {
        buffer_append_text(&self->records, "<refused>");
        return;
    }
    uint8_t *to = buffer_reserve(&self->records,
                                 found->record_bytes + encoded.bytes + format_writer_extra_bytes(writer));
    span record = {found->record, found->record_bytes};
    self->records.bytes += (size_t)(format_writer_splice(writer, record, buffer_span(&encoded), to) - to);
}

/* Returns the block's lines. Without `words`, a fault is written as <line>. */
static inline uint64_t rig_scan(rig *self, span block, uint64_t lines_above, size_t capacity, bool words)
{
    scanner *scan;
    assert_int_equal(scanner_create(self->format, &scan, &self->err), STATUS_OK);
    size_t stride = format_cell_count(self->format), count = 1;
    row *rows = calloc(capacity, sizeof *rows);
    span *cells = calloc(capacity * stride + 1, sizeof *cells);
    scanner_start(scan, block);
    for (status result = STATUS_OK; result == STATUS_BAD_RECORD || (result == STATUS_OK && count);) {
        result = scanner_next(scan, rows, cells, capacity, &count, &self->err);
        for (size_t i = 0; i < count; i++)
            rig_keep_row(self, &rows[i], cells + i * stride);
        /* Comparing with another parser goes on where a job would stop. */
        if (result == STATUS_BAD_INPUT && !words && strstr(self->err.message, "stray quote"))
            result = STATUS_BAD_RECORD;
        if (result != STATUS_OK)
            buffer_printf(&self->cells, "<%d%s%s>",
                          (int)(lines_above + scanner_lines_before(scan, rows[count].record) + 1),
                          words ? ": " : "", words ? self->err.message : "");
    }
    uint64_t lines = scanner_lines(scan);
    scanner_mark_seen(scan, self->seen);
    scanner_destroy(scan);
    free(rows);
    free(cells);
    return lines;
}

static inline status rig_read_all(rig *self, source *from, buffer *bytes)
{
    source_reader *reader;
    TRY(source_reader_create(&reader, &self->err));
    status result = STATUS_OK;
    for (size_t got = 1; got && result == STATUS_OK;) {
        result = source_claim(from, reader, buffer_reserve(bytes, 4096), 4096, &got, &self->err);
        if (result == STATUS_OK && got) {
            result = source_fill(reader, &self->err);
            bytes->bytes += got;
        }
    }
    source_reader_destroy(reader);
    return result;
}

/* For a database, `text` is the path. */
static inline status rig_read(rig *self, size_t index, const char *text, bool is_path)
{
    source *given = nullptr;
    if (!is_path)
        TRY(source_open_memory("in", span_of_text(text), &given, &self->err));
    format_input input;
    TRY(format_open(self->format, index, text, given, &input, &self->err));
    buffer block = {};
    status result = rig_read_all(self, input.source, &block);
    source_destroy(input.source);
    if (result == STATUS_OK && block.bytes) {
        cutter position = {};
        cut_probe probe = format_probe(self->format, buffer_span(&block));
        if (format_cut(self->format, &position, &probe, buffer_span(&block)) != block.bytes)
            buffer_append(&block, input.line_end, input.line_end_bytes);
        rig_scan(self, buffer_span(&block), input.lines_above, 7, true);
    }
    buffer_free(&block);
    return result;
}

/* A delimiter of 0 stands for none given. */
static inline status rig_create(rig *self, format_options options)
{
    options.delimiter = options.delimiter ? options.delimiter : DELIMITER_UNSET;
    self->kind = options.kind;
    return format_create(&options, &self->format, &self->err);
}

static inline void rig_free(rig *self)
{
    format_destroy(self->format);
    buffer_free(&self->cells);
    buffer_free(&self->records);
}

/* Leaves in `cells` the head and the rows, or the message that stopped the reading. */
static inline void rig_run(rig *self, format_options options, const char *first, const char *second)
{
    status result = rig_create(self, options);
    if (result == STATUS_OK)
        result = rig_read(self, 0, first, options.sql_table || options.sql_query);
    if (result == STATUS_OK && second)
        result = rig_read(self, 1, second, options.sql_table || options.sql_query);
    if (result == STATUS_OK && format_is_settled(self->format))
        result = format_check_seen(self->format, self->seen, &self->err);
    buffer all = {};
    if (result == STATUS_OK && format_is_settled(self->format)) {
        SCOPED(format_writer) *writer = rig_writer(self);
        format_writer_head(writer, &all);
    }
    buffer_append_text(&all, buffer_text(&self->cells));
    if (result != STATUS_OK)
        buffer_printf(&all, "<%s>", self->err.message);
    buffer_free(&self->cells);
    self->cells = all;
}

static inline void expect_both(format_options options, const char *first, const char *second,
                               const char *wanted)
{
    for (options.path = 0; options.path < VECTOR_PATH_COUNT && vector_is_supported(options.path);
         options.path++) {
        rig run = {};
        rig_run(&run, options, first, second);
        assert_string_equal(buffer_text(&run.cells), wanted);
        rig_free(&run);
    }
}

static inline void expect_cells(format_options options, const char *text, const char *wanted)
{
    expect_both(options, text, nullptr, wanted);
}

static inline void expect_fault(format_options options, const char *text, const char *part)
{
    rig run = {};
    rig_run(&run, options, text, nullptr);
    if (!strstr(buffer_text(&run.cells), part))
        fail_msg("no \"%s\" in: %s", part, buffer_text(&run.cells));
    rig_free(&run);
}

static inline void expect_records(format_options options, const char *text, const char *label,
                                  const char *wanted)
{
    rig run = {.label = label};
    rig_run(&run, options, text, nullptr);
    assert_string_equal(buffer_text(&run.records), wanted);
    rig_free(&run);
}

#endif
