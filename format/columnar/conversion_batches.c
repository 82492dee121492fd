/* Rows to columns, a tile at a time; and columns to a file, through the module. */
#include "format/columnar/conversion_state.h"

#include "base/show.h"
#include "format/columnar/builder.h"
#include "format/columnar/files.h"
#include "format/columnar/spell.h"

/* A tile's records stay in the nearest cache while each column passes over them. */
constexpr size_t MOST_TILE_ROWS = 128;
constexpr size_t LEAST_TILE_ROWS = 16;
constexpr size_t TILE_RECORD_BYTES = 16 * KIB;

typedef struct tile {
    const uint8_t *records[MOST_TILE_ROWS], *items[MOST_TILE_ROWS];
    size_t count;
} tile;

static status append_added(const conversion *self, size_t index, tile *rows, builder *column, error *err)
{
    for (size_t i = 0; i < rows->count; i++) {
        span text = conversion_take_added(self, index, rows->records[i], &rows->items[i]);
        uint8_t payload[WIDEST_NUMBER_BYTES + SLACK_BYTES];
        bool is_spelt = text.data && !type_is_bytes(column->type);
        if (is_spelt && !unspell_value(column->type, text, payload))
            return error_set(
                err, STATUS_BAD_INPUT,
                "%s is too large for the type of the column %s; write .csv or .jsonl, which hold "
                "any number",
                show_value(text).text, show_value(span_of_text(self->options.added_names[index])).text);
        builder_append(column, is_spelt ? (span){payload, column->type->width} : text);
    }
    return STATUS_OK;
}

static status append_tile(const conversion *self, tile *rows, builder *table, error *err)
{
    for (size_t i = 0; i < self->kept_count; i++) {
        if (self->layout->columns[i].has_slot)
            builder_append_slots(&table->children[i], &self->layout->columns[i], rows->records, rows->count);
        else
            builder_append_items(&table->children[i], rows->items, rows->count);
    }
    for (size_t i = 0; i < self->options.added_count; i++)
        TRY(append_added(self, i, rows, &table->children[self->kept_count + i], err));
    table->length += rows->count;
    return STATUS_OK;
}

status conversion_fill(const conversion *self, span records, size_t count, batch_piece **piece, error *err)
{
    if (*piece) {
        builder_clear(*piece);
    } else {
        *piece = calloc(1, sizeof **piece);
        TRY(*piece ? builder_open(*piece, &self->table, err) : error_no_memory(err));
    }
    builder *table = *piece;
    size_t tile_rows =
        size_clamp(TILE_RECORD_BYTES * count / (records.bytes + 1), LEAST_TILE_ROWS, MOST_TILE_ROWS);
    for (const uint8_t *at = records.data; table->length < count;) {
        tile rows;
        rows.count = size_min(tile_rows, count - table->length);
        for (size_t i = 0; i < rows.count; i++, at += row_bytes(at)) {
            rows.records[i] = at;
            rows.items[i] = at + self->items_at;
        }
        TRY(append_tile(self, &rows, table, err));
        for (size_t i = 0; table->length == tile_rows && i < table->child_count; i++)
            builder_expect(&table->children[i], count, records.bytes);
    }
    return STATUS_OK;
}

status batch_piece_give(batch_piece *self, arrow_array *batch, error *err)
{
    return builder_export(self, true, batch, err);
}

void batch_piece_destroy(batch_piece *self)
{
    if (self)
        builder_close(self);
    free(self);
}
DEFINE_SCOPED(batch_piece)

static const table_files *files_of(const conversion *self)
{
    return self->options.records->columnar->files;
}

static status word_fault(const conversion *self, const module_fault *fault, error *err)
{
    return module_word_fault(
        fault, self->options.kind == &KIND_PARQUET ? "cannot write Parquet" : "cannot write Arrow", err);
}

/* The keys, as far as they order just as their types do. */
static void list_keys(const conversion *self, buffer *listed)
{
    const key_list *keys = self->options.keys;
    stored_order order;
    for (size_t i = 0; keys && i < key_list_order_count(keys) && key_list_orders_as_stored(keys, i, &order);
         i++) {
        const column_path *path = self->options.records->columnar->cells[i].path;
        module_key key = {path->steps, path->depth, order.is_descending, order.has_nulls_first};
        buffer_append(listed, &key, sizeof key);
    }
}

status conversion_start_file(conversion *self, error *err)
{
    const table_files *files = files_of(self);
    SCOPED_BUFFER keys = {};
    SCOPED(batch_piece) *piece = nullptr;
    [[gnu::cleanup(schema_release)]] arrow_schema schema = {};
    [[gnu::cleanup(array_release)]] arrow_array blank = {};
    list_keys(self, &keys);
    TRY(buffer_status(&keys, err));
    TRY(conversion_schema(self, &schema, err));
    TRY(conversion_fill(self, (span){}, 0, &piece, err));
    TRY(batch_piece_give(piece, &blank, err));
    module_writing writing = {.container = module_container_of(self->options.kind),
                              .like = files->first->file,
                              .kept_columns = self->kept_count,
                              .schema = &schema,
                              .blank = &blank,
                              .keys = BUFFER_ITEMS(&keys, module_key),
                              .key_count = BUFFER_COUNT(&keys, module_key)};
    module_fault fault;
    self->writer = files->calls->start_writing(&writing, &fault);
    return self->writer ? STATUS_OK : word_fault(self, &fault, err);
}

void conversion_keep_memory(const conversion *self, bool keeps)
{
    const table_files *files = self->options.records->columnar->files;
    if (files)
        files->calls->keep_memory(keeps ? files->kept_bytes : 0);
}

static bool append_to_buffer(void *context, const void *data, size_t bytes)
{
    buffer *to = context;
    buffer_append(to, data, bytes);
    return !to->failed;
}

status conversion_head(const conversion *self, buffer *head, error *err)
{
    module_fault fault;
    if (files_of(self)->calls->write_head(self->writer, (module_sink){head, append_to_buffer}, &fault))
        return STATUS_OK;
    return head->failed ? error_no_memory(err) : word_fault(self, &fault, err);
}

static void release_batches(buffer *batches)
{
    for (size_t i = 0; i < BUFFER_COUNT(batches, arrow_array); i++)
        array_release(&BUFFER_ITEMS(batches, arrow_array)[i]);
    buffer_free(batches);
}

status conversion_encode(const conversion *self, batch_piece *const *pieces, size_t count, buffer *body,
                         buffer *note, error *err)
{
    [[gnu::cleanup(release_batches)]] buffer batches = {};
    if (!buffer_reserve(&batches, count * sizeof(arrow_array)))
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++, batches.bytes += sizeof(arrow_array)) {
        if (self->options.kind == &KIND_ARROW && builder_has_added(pieces[i]))
            return error_set(err, STATUS_BAD_INPUT,
                             "a dictionary with values of 64 KiB or more cannot go to an Arrow file; write "
                             ".parquet");
        TRY(builder_export(pieces[i], false, &BUFFER_ITEMS(&batches, arrow_array)[i], err));
    }
    module_fault fault;
    if (files_of(self)->calls->write_group(self->writer, BUFFER_ITEMS(&batches, arrow_array), count,
                                           (module_sink){body, append_to_buffer},
                                           (module_sink){note, append_to_buffer}, &fault))
        return STATUS_OK;
    return body->failed || note->failed ? error_no_memory(err) : word_fault(self, &fault, err);
}

typedef struct tail_sink {
    file_sink to;
    error *err;
} tail_sink;

static bool pass_on(void *context, const void *data, size_t bytes)
{
    const tail_sink *self = context;
    return self->to.write(self->to.context, (span){data, bytes}, self->err) == STATUS_OK;
}

status conversion_tail(const conversion *self, const module_placed *groups, size_t count, uint64_t offset,
                       file_sink sink, error *err)
{
    module_fault fault;
    module_sink passing = {&(tail_sink){sink, err}, pass_on};
    return files_of(self)->calls->write_tail(self->writer, groups, count, offset, passing, &fault)
               ? STATUS_OK
               : word_fault(self, &fault, err);
}
