/* The columnar formats, and how added columns join their records. */
#include "format/columnar/builder.h"
#include "format/columnar/files.h"
#include "format/columnar/spell.h"
#include "format/table.h"

#include <errno.h>

/* A program gets batches that are large enough for their own cost not to count. */
constexpr size_t STREAM_BATCH_BYTES = 16 * MIB;
constexpr size_t STREAM_BATCHES_PER_THREAD = 2;

static status prepare_columnar(format *self, error *err)
{
    TRY(table_prepare(self, err));
    self->columnar = calloc(1, sizeof *self->columnar);
    return self->columnar ? STATUS_OK : error_no_memory(err);
}

static void release_columnar(format *self)
{
    columnar *table = self->columnar;
    if (!table)
        return;
    table_files_destroy(table->files);
    array_release(&table->first_batch);
    for (size_t i = 0; i < BUFFER_COUNT(&table->paths, column_path); i++)
        free(BUFFER_ITEMS(&table->paths, column_path)[i].steps);
    buffer_free(&table->paths);
    free(table->cells);
    row_layout_free(&table->layout);
    free(table);
}

static status check_stream(arrow_stream *stream, int code, error *err)
{
    if (!code)
        return STATUS_OK;
    const char *message = stream->get_last_error(stream);
    return error_set(err, code == ENOMEM ? STATUS_NO_MEMORY : STATUS_BAD_INPUT, "the input stream failed: %s",
                     message ? message : strerrordesc_np(code));
}

static status take_from_stream(void *context, arrow_array *batch, error *err)
{
    const format *self = context;
    arrow_stream *stream = self->options.stream;
    *batch = self->columnar->first_batch;
    self->columnar->first_batch = (arrow_array){};
    if (batch->release || !stream->release)
        return STATUS_OK;
    int code = stream->get_next(stream, batch);
    if (code)
        *batch = (arrow_array){};
    TRY(check_stream(stream, code, err));
    if (!batch->release)
        stream->release(stream);
    else if ((size_t)batch->n_children != self->columnar->layout.count)
        return error_set(err, STATUS_BAD_INPUT, "a batch has other columns than the stream's schema");
    else if (batch->null_count > 0)
        return error_set(err, STATUS_BAD_INPUT,
                         "a batch has null rows; only the values in a row may be null");
    return STATUS_OK;
}

static status prepare_stream(format *self, error *err)
{
    TRY(prepare_columnar(self, err));
    columnar *table = self->columnar;
    arrow_stream *stream = self->options.stream;
    arrow_schema schema = {};
    TRY(check_stream(stream, stream->get_schema(stream, &schema), err));
    TRY(columnar_set_schema(self, &schema, err));
    uint64_t seed_bytes = 0;
    for (bool is_empty = true; is_empty && stream->release;) {
        array_release(&table->first_batch);
        arrow_array batch;
        status result = take_from_stream(self, &batch, err);
        table->first_batch = batch;
        TRY(result);
        if (batch.release)
            TRY(vocabulary_gather(&table->layout.table, &batch, &seed_bytes, err));
        is_empty = !batch.length;
    }
    size_t flight_bytes = size_min(self->options.source.memory_bytes / 2,
                                   self->options.threads * STREAM_BATCHES_PER_THREAD * STREAM_BATCH_BYTES);
    size_t batch_bytes = size_min(STREAM_BATCH_BYTES, flight_bytes / STREAM_BATCHES_PER_THREAD);
    uint64_t rows = self->options.row_group_rows;
    table->sizes = (batch_sizes){rows ? rows : UINT64_MAX, batch_bytes, batch_bytes, flight_bytes};
    table->record_bytes = SOURCE_SIZE_UNKNOWN;
    table->most_tracks = 1;
    table->reserved_bytes = 2 * flight_bytes + seed_bytes;
    return STATUS_OK;
}

static status prepare_files(format *self, error *err)
{
    TRY(prepare_columnar(self, err));
    return table_files_survey(self, err);
}

static status open_columnar(format *self, size_t index, const char *path, bool, format_input *input,
                            error *err)
{
    batch_supply supply = {.context = self, .next = take_from_stream};
    if (self->columnar->files)
        TRY(table_files_supply(self, index, &supply, err));
    TRY(batch_source_open(self, path, supply, &input->source, err));
    *input = (format_input){.source = input->source};
    if (!self->settled)
        format_settle(self, input, false);
    return STATUS_OK;
}

uint64_t columnar_record_bytes(const format *self)
{
    return self->columnar->record_bytes;
}

size_t columnar_most_tracks(const format *self)
{
    return self->columnar->most_tracks;
}

static size_t count_reserved(const format *self)
{
    return self->columnar->reserved_bytes;
}

static void describe_columnar(const format *self, buffer *text)
{
    buffer_printf(text, ", %zu column%s", self->column_count, self->column_count == 1 ? "" : "s");
}

static void split_row(const format *self, span record, buffer *fields)
{
    const row_layout *layout = &self->columnar->layout;
    bool is_summary = load32(record.data) & ROW_IS_SUMMARY;
    const uint8_t *items = record.data + (is_summary ? ROW_HEAD_BYTES : layout->items_at);
    for (size_t i = 0; !is_summary && i < layout->count; i++) {
        span value = row_take(&layout->columns[i], record.data, &items);
        if (value.data)
            spell_plainly(layout->columns[i].type, value, fields);
        buffer_append_byte(fields, '\0');
    }
    while (items < record.data + record.bytes) {
        span added = item_take(&items);
        buffer_append(fields, added.data, added.bytes);
        buffer_append_byte(fields, '\0');
    }
}

static status encode_added(const format *, const added_column *column, buffer *encoded, error *)
{
    span empty = column->is_number ? (span){} : span_of_text("");
    item_append(encoded, column->value.bytes ? column->value : empty);
    return STATUS_OK;
}

static uint8_t *splice_added(const format *, span record, span encoded, uint8_t *to)
{
    uint8_t *end = put(put(to, record), encoded);
    store32(to, (uint32_t)(end - to));
    return end;
}

static span enclose_added(const format *, span, buffer *encoded)
{
    if (!buffer_reserve(encoded, ROW_HEAD_BYTES))
        return (span){};
    memmove(encoded->data + ROW_HEAD_BYTES, encoded->data, encoded->bytes);
    encoded->bytes += ROW_HEAD_BYTES;
    store32(encoded->data, (uint32_t)encoded->bytes | ROW_IS_SUMMARY);
    return buffer_span(encoded);
}

#define READING(preparing)                                      \
    &(const reading_methods){.prepare = (preparing),            \
                             .open = open_columnar,             \
                             .cutting = &ROW_CUTTING,           \
                             .scan = rows_scan,                 \
                             .lines_before = rows_count_before, \
                             .unescapes = true,                 \
                             .describe = describe_columnar,     \
                             .split = split_row,                \
                             .parser_bytes = count_reserved,    \
                             .release = release_columnar}

static const writing_methods WRITING = {
    .encode = encode_added, .splice = splice_added, .enclose = enclose_added};

#define COLUMNAR_TRAITS(kind)                                                                    \
    .place_word = "row", .written_as = &(kind), .keyless = KEYLESS_COLUMNS, .is_columnar = true, \
    .has_literals = true, .can_rekey = true, .writing = &WRITING
#define FILE_TRAITS \
    .can_divide = true, .can_resume = true, .reads_stored_bytes = true, .reading = READING(prepare_files)

const struct format_traits KIND_PARQUET = {
    .name = "parquet", .title = "Parquet", COLUMNAR_TRAITS(KIND_PARQUET), FILE_TRAITS};
const struct format_traits KIND_ARROW = {
    .name = "arrow", .title = "Arrow", COLUMNAR_TRAITS(KIND_ARROW), FILE_TRAITS};
const struct format_traits KIND_BATCHES = {.name = "Arrow stream",
                                           .title = "Arrow batches",
                                           COLUMNAR_TRAITS(KIND_BATCHES),
                                           .reading = READING(prepare_stream)};
