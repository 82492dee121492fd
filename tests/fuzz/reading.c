#include "reading.h"

#include "format/writer.h"
#include "fuzz.h"

typedef struct reading {
    format *format;
    format_writer *writer;
    size_t batch_rows, stretch_bytes;
    uint8_t filler;
    uint64_t lines;
    buffer story, label;
    error err;
} reading;

static void tell_span(reading *self, span text)
{
    buffer_append(&self->story, &text.bytes, sizeof text.bytes);
    buffer_append(&self->story, text.data, text.bytes);
}

static void tell_row(reading *self, const row *found, const span *cells)
{
    for (size_t i = 0; i < format_cell_count(self->format); i++)
        tell_span(self, cells[i]);
    size_t most = found->record_bytes + self->label.bytes + format_writer_extra_bytes(self->writer);
    uint8_t *to = buffer_reserve(&self->story, most);
    const uint8_t *end = format_writer_splice(self->writer, (span){found->record, found->record_bytes},
                                              buffer_span(&self->label), to);
    REQUIRE((size_t)(end - to) <= most);
    self->story.bytes += (size_t)(end - to);
}

/* False after a fault that ends the run. */
static bool scan_block(reading *self, span block)
{
    size_t stride = format_cell_count(self->format), count = 1;
    uint8_t *copy = copy_with_slack(block, self->filler);
    row *rows = calloc(self->batch_rows, sizeof *rows);
    span *cells = calloc(self->batch_rows * stride + 1, sizeof *cells);
    scanner *scan;
    REQUIRE(rows && cells);
    REQUIRE(scanner_create(self->format, &scan, &self->err) == STATUS_OK);
    scanner_start(scan, (span){copy, block.bytes});
    status result = STATUS_OK;
    while (result == STATUS_BAD_RECORD || (result == STATUS_OK && count)) {
        result = scanner_next(scan, rows, cells, self->batch_rows, &count, &self->err);
        for (size_t i = 0; i < count; i++)
            tell_row(self, &rows[i], cells + i * stride);
        if (result != STATUS_OK)
            buffer_printf(&self->story, "<%d: %s>",
                          (int)(self->lines + scanner_lines_before(scan, rows[count].record)),
                          self->err.message);
    }
    if (result == STATUS_OK)
        self->lines += scanner_lines(scan);
    scanner_destroy(scan);
    free(cells);
    free(rows);
    free(copy);
    return result == STATUS_OK;
}

static void scan_body(reading *self, const format_input *input, buffer *body)
{
    cutter position = {};
    size_t start = 0;
    for (size_t at = 0; at < body->bytes; at += self->stretch_bytes) {
        span stretch = {body->data + at, size_min(self->stretch_bytes, body->bytes - at)};
        cut_probe probe = format_probe(self->format, stretch);
        size_t whole = format_cut(self->format, &position, &probe, stretch);
        if (whole && !scan_block(self, (span){body->data + start, at + whole - start}))
            return;
        start = whole ? at + whole : start;
    }
    if (start == body->bytes && !input->marks_end)
        return;
    buffer_append(body, input->line_end, input->line_end_bytes);
    scan_block(self, (span){body->data + start, body->bytes - start});
}

static status read_body(source *from, buffer *body, error *err)
{
    source_reader *reader;
    TRY(source_reader_create(&reader, err));
    status result = STATUS_OK;
    for (size_t got = 1; got && result == STATUS_OK;) {
        result = source_claim(from, reader, buffer_reserve(body, 4 * KIB), 4 * KIB, &got, err);
        if (result == STATUS_OK && got) {
            result = source_fill(reader, err);
            body->bytes += got;
        }
    }
    source_reader_destroy(reader);
    return result;
}

static status read_input(reading *self, span text)
{
    source *given;
    format_input input;
    TRY(source_open_memory("input", text, &given, &self->err));
    TRY(format_open(self->format, 0, "input", given, &input, &self->err));
    buffer body = {};
    status result = read_body(input.source, &body, &self->err);
    source_destroy(input.source);
    if (result == STATUS_OK && format_is_settled(self->format)) {
        const added_column label = {.name = "label", .value = span_of_text("a,\"b")};
        if (format_expect_added(self->format, &label.name, 1, &self->err) != STATUS_OK)
            buffer_append_text(&self->story, self->err.message);
        REQUIRE(format_writer_create(self->format, format_kind_of(self->format)->written_as, &label.name, 1,
                                     &self->writer, &self->err) == STATUS_OK);
        format_writer_head(self->writer, &self->story);
        if (format_writer_encode(self->writer, &label, 1, &self->label, &self->err) != STATUS_OK)
            buffer_append_text(&self->story, self->err.message);
        scan_body(self, &input, &body);
        format_writer_destroy(self->writer);
    }
    buffer_free(&body);
    return result;
}

static buffer story_of(const format_options *options, span text, reading self)
{
    if (format_create(options, &self.format, &self.err) != STATUS_OK || read_input(&self, text) != STATUS_OK)
        buffer_append_text(&self.story, self.err.message);
    format_destroy(self.format);
    buffer_free(&self.label);
    return self.story;
}

void require_same_reading(format_options options, span text, size_t stretch_bytes)
{
    options.record_limit_bytes = MIB;
    options.path = VECTOR_PORTABLE;
    buffer plain = story_of(&options, text, (reading){.batch_rows = 1, .stretch_bytes = GIB});
    /* XML's frames are cut by their producer's sizes, so only a whole body is a valid stretch. */
    if (options.kind->has_scopes)
        stretch_bytes = GIB;
    for (; options.path < VECTOR_PATH_COUNT && vector_is_supported(options.path); options.path++) {
        reading varied = {.batch_rows = 3 + 30 * (size_t)options.path,
                          .stretch_bytes = stretch_bytes << options.path,
                          .filler = (uint8_t)"\"\n,"[options.path]};
        buffer other = story_of(&options, text, varied);
        REQUIRE(span_equal(buffer_span(&plain), buffer_span(&other)));
        buffer_free(&other);
    }
    buffer_free(&plain);
}
