/* An output's columns, and its rows as text. */
#include "format/columnar/conversion_state.h"

#include "format/columnar/files.h"
#include "format/columnar/spell.h"
#include "format/json.h"
#include "format/table.h"

#include <stdio.h>

static const table_dialect CSV = {.delimiter = ',', .terminator = '\n', .quotes = true};

typedef struct spelt_type {
    char text[32];
} spelt_type;

static const column_type *type_of_key(const conversion *self, size_t key)
{
    return self->options.records->columnar->cells[key].path->type;
}

static const char *type_of_sum(const column_type *summed, spelt_type *room)
{
    if (summed->meaning == MEANING_SIGNED || summed->meaning == MEANING_UNSIGNED)
        return summed->meaning == MEANING_SIGNED ? "l" : "L";
    if (summed->meaning != MEANING_DECIMAL)
        return summed->meaning == MEANING_DURATION ? summed->schema->format : "g";
    bool is_wide = summed->width == WIDEST_NUMBER_BYTES;
    snprintf(room->text, sizeof room->text, is_wide ? "d:76,%d,256" : "d:38,%d", summed->scale);
    return room->text;
}

static const char *type_of_added(const conversion *self, column_origin origin, spelt_type *room)
{
    switch (origin.kind) {
    case ORIGIN_COUNT:
        return "l";
    case ORIGIN_VALUE:
        return type_of_key(self, origin.key)->schema->format;
    case ORIGIN_SUM:
        return type_of_sum(type_of_key(self, origin.key), room);
    case ORIGIN_MEAN:
        return "g";
    default:
        return "u";
    }
}

static status make_schema(conversion *self, error *err)
{
    const conversion_options *options = &self->options;
    size_t count = self->kept_count + options->added_count;
    SCOPED_HEAP arrow_schema **children = calloc(count + 1, sizeof(void *));
    SCOPED_HEAP arrow_schema *added = calloc(options->added_count + 1, sizeof *added);
    SCOPED_HEAP spelt_type *rooms = calloc(options->added_count + 1, sizeof *rooms);
    if (!children || !added || !rooms)
        return error_no_memory(err);
    for (size_t i = 0; i < self->kept_count; i++)
        children[i] = self->layout->schema.children[i];
    for (size_t i = 0; i < options->added_count; i++) {
        added[i] = (arrow_schema){.format = type_of_added(self, options->origins[i], &rooms[i]),
                                  .name = options->added_names[i],
                                  .flags = ARROW_FLAG_NULLABLE};
        children[self->kept_count + i] = &added[i];
    }
    arrow_schema whole = {.format = "+s",
                          .metadata = options->is_summary ? nullptr : self->layout->schema.metadata,
                          .n_children = (int64_t)count,
                          .children = children};
    return schema_copy(&whole, &self->schema, err);
}

status conversion_create(const conversion_options *options, conversion **created, error *err)
{
    const row_layout *layout = &options->records->columnar->layout;
    conversion *self = *created = malloc(sizeof *self);
    if (!self)
        return error_no_memory(err);
    *self = (conversion){.options = *options,
                         .layout = layout,
                         .kept_count = options->is_summary ? 0 : layout->count,
                         .items_at = options->is_summary ? ROW_HEAD_BYTES : layout->items_at};
    TRY(make_schema(self, err));
    column_type *table = &self->table;
    size_t count = (size_t)self->schema.n_children;
    *table = (column_type){
        .schema = &self->schema, .shape = SHAPE_STRUCT, .children = calloc(count + 1, sizeof *table)};
    if (!table->children)
        return error_no_memory(err);
    while (table->child_count < count) {
        size_t i = table->child_count++;
        if (i < self->kept_count)
            table->children[i] = layout->table.children[i];
        else
            TRY(column_type_parse(self->schema.children[i], &table->children[i], err));
    }
    bool is_file = options->kind->is_columnar && options->kind != &KIND_BATCHES;
    return is_file ? conversion_start_file(self, err) : STATUS_OK;
}

void conversion_destroy(conversion *self)
{
    if (!self)
        return;
    if (self->writer)
        self->options.records->columnar->files->calls->end_writing(self->writer);
    for (size_t i = self->kept_count; i < self->table.child_count; i++)
        column_type_free(&self->table.children[i]);
    free(self->table.children);
    schema_release(&self->schema);
    free(self);
}

batch_sizes conversion_sizes(const conversion *self)
{
    return self->options.records->columnar->sizes;
}

status conversion_schema(const conversion *self, arrow_schema *schema, error *err)
{
    return schema_copy(&self->schema, schema, err);
}

span conversion_take_added(const conversion *self, size_t index, const uint8_t *record, const uint8_t **items)
{
    span text = item_take(items);
    if (text.bytes || self->options.is_summary)
        return text;
    /* A label does not tell empty text from a null, but the record does. */
    column_origin origin = self->options.origins[index];
    if (origin.kind != ORIGIN_VALUE)
        return (span){};
    span own = row_follow(self->layout, self->options.records->columnar->cells[origin.key].path, record);
    return own.bytes ? (span){} : own;
}

void conversion_head_line(const conversion *self, buffer *text)
{
    if (self->options.kind != &KIND_CSV)
        return;
    for (size_t i = 0; i < self->table.child_count; i++) {
        table_append_value(CSV, span_of_text(column_type_name(&self->table.children[i])), text);
        buffer_append_byte(text, i + 1 < self->table.child_count ? ',' : '\n');
    }
}

/* Empty text is in quotes, which tells it from a null. */
static void append_field(const column_type *type, span payload, buffer *text)
{
    type = column_type_of_values(type);
    if (!payload.data)
        return;
    if (type->meaning == MEANING_TEXT && !payload.bytes) {
        buffer_append_text(text, "\"\"");
    } else if (type->meaning == MEANING_TEXT) {
        table_append_value(CSV, payload, text);
    } else if (column_type_is_nested(type)) {
        SCOPED_BUFFER json = {};
        spell_plainly(type, payload, &json);
        table_append_value(CSV, buffer_span(&json), text);
        text->failed |= json.failed;
    } else {
        spell_plainly(type, payload, text);
    }
}

static void append_added(bool is_csv, const column_type *type, span spelt, buffer *text)
{
    if (!spelt.data || type_is_bytes(type))
        (is_csv ? append_field : spell_json)(type, spelt, text);
    else if (is_csv || (type_is_literal(type) && spelt.data[spelt.bytes - 1] != 'f')) /* Not Inf. */
        buffer_append(text, spelt.data, spelt.bytes);
    else
        json_append_string(spelt, text);
}

void conversion_line(const conversion *self, span record, buffer *text)
{
    bool is_csv = self->options.kind == &KIND_CSV;
    const uint8_t *items = record.data + self->items_at;
    if (!is_csv)
        buffer_append_byte(text, '{');
    for (size_t i = 0; i < self->table.child_count; i++) {
        const column_type *type = &self->table.children[i];
        if (i)
            buffer_append_byte(text, ',');
        if (!is_csv) {
            json_append_string(span_of_text(column_type_name(type)), text);
            buffer_append_byte(text, ':');
        }
        if (i < self->kept_count)
            (is_csv ? append_field
                    : spell_json)(type, row_take(&self->layout->columns[i], record.data, &items), text);
        else
            append_added(is_csv, type, conversion_take_added(self, i - self->kept_count, record.data, &items),
                         text);
    }
    buffer_append_text(text, is_csv ? "\n" : "}\n");
}
