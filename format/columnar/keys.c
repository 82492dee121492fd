/* Finding keys in a schema. The format's names are those of its columns, and then the dotted paths into
 * structs, so that keys are matched as in any table. */
#include "base/show.h"
#include "format/columnar/spell.h"
#include "format/columnar/state.h"
#include "format/columnar/vocabulary.h"
#include "format/table.h"

/* Its name has no `data` yet, since the text may still move. */
static status add_path(format *self, size_t parent, size_t step, const column_type *type, error *err)
{
    buffer *paths = &self->columnar->paths;
    column_path above = parent == SIZE_MAX ? (column_path){} : BUFFER_ITEMS(paths, column_path)[parent];
    column_path path = {buffer_reserve(paths, sizeof path) ? calloc(above.depth + 1, sizeof step) : nullptr,
                        above.depth + 1, type, column_type_of_values(type)};
    if (!path.steps)
        return error_no_memory(err);
    for (size_t i = 0; i < above.depth; i++)
        path.steps[i] = above.steps[i];
    path.steps[above.depth] = step;
    buffer_append(paths, &path, sizeof path);

    size_t start = self->names_text.bytes;
    type = &self->columnar->layout.table;
    for (size_t i = 0; i < path.depth; i++) {
        type = &column_type_of_values(type)->children[path.steps[i]];
        buffer_printf(&self->names_text, "%s%s", i ? "." : "", column_type_name(type));
    }
    buffer_append(&self->names, &(span){.bytes = self->names_text.bytes - start}, sizeof(span));
    return self->names.failed || self->names_text.failed ? error_no_memory(err) : STATUS_OK;
}

static status name_paths(format *self, error *err)
{
    const columnar *table = self->columnar;
    for (size_t i = 0; i < table->layout.count; i++)
        TRY(add_path(self, SIZE_MAX, i, table->layout.columns[i].type, err));
    for (size_t parent = 0; parent < BUFFER_COUNT(&table->paths, column_path); parent++) {
        const column_type *type = BUFFER_ITEMS(&table->paths, column_path)[parent].type;
        for (size_t i = 0; type->shape == SHAPE_STRUCT && i < type->child_count; i++)
            TRY(add_path(self, parent, i, &type->children[i], err));
    }
    const uint8_t *text = self->names_text.data;
    for (size_t i = 0; i < BUFFER_COUNT(&self->names, span); i++) {
        BUFFER_ITEMS(&self->names, span)[i].data = text;
        text += BUFFER_ITEMS(&self->names, span)[i].bytes;
    }
    return STATUS_OK;
}

static status check_key(const format *self, size_t name, const column_type *type, error *err)
{
    if (!column_type_is_nested(type) && type->meaning != MEANING_INTERVAL)
        return STATUS_OK;
    return error_set(err, STATUS_USAGE, "the column %s is %s, which has no order; %s",
                     show_value(format_column_name(self, name)).text,
                     type->shape == SHAPE_STRUCT         ? "a struct"
                     : type->meaning == MEANING_MAP      ? "a map"
                     : type->meaning == MEANING_INTERVAL ? "an interval"
                     : type->child_of_code               ? "a union"
                                                         : "a list",
                     !self->options.field_count    ? "name the keys with --by"
                     : type->shape == SHAPE_STRUCT ? "name one of its fields, as in 'user.id'"
                                                   : "use other columns");
}

status columnar_set_schema(format *self, arrow_schema *schema, error *err)
{
    columnar *table = self->columnar;
    TRY(row_layout_make(&table->layout, schema, err));
    TRY(name_paths(self, err));
    TRY(table_set_columns(self, (span){}, table->layout.count, err));
    table->cells = calloc(self->cell_count + 1, sizeof *table->cells);
    if (!table->cells)
        return error_no_memory(err);
    for (const table_key *key = self->keys; key < self->keys + self->cell_count; key++) {
        table->cells[key->cell].path = &BUFFER_ITEMS(&table->paths, column_path)[key->column];
        TRY(check_key(self, key->column, table->cells[key->cell].path->type, err));
    }
    return STATUS_OK;
}

/* The values of a dictionary that is marked as ordered, as cells spell them, each with a NUL behind it. */
static void list_categories(const column_path *path, buffer *list)
{
    const vocabulary *seed = path->held->seed;
    if (!seed || !(path->held->schema->flags & ARROW_FLAG_DICTIONARY_ORDERED))
        return;
    const uint8_t *at = seed->items.data;
    for (size_t i = 0; i < seed->values.length; i++) {
        span value = item_take(&at);
        if (!type_is_bytes(path->type))
            spell_plainly(path->type, value, list);
        else if (!memchr(value.data, 0, value.bytes))
            buffer_append(list, value.data, value.bytes);
        else
            continue;
        buffer_append_byte(list, 0);
    }
}

status columnar_bind_keys(format *self, key_list *keys, size_t first_cell, bool are_hashed, error *err)
{
    for (size_t i = 0; i < key_list_count(keys); i++) {
        key_cell *cell = &self->columnar->cells[first_cell + i];
        const column_type *type = cell->path->type;
        bool is_date = type->meaning == MEANING_DATE || type->meaning == MEANING_TIMESTAMP;
        bool is_number = type_is_literal(type) && type->meaning != MEANING_BOOLEAN;
        stored_type stored = {is_date     ? STORED_DATE
                              : is_number ? STORED_NUMBER
                                          : STORED_TEXT,
                              are_hashed || type_is_bytes(type) ? 0 : 1 + type->width,
                              {}};
        SCOPED_BUFFER categories = {};
        list_categories(cell->path, &categories);
        TRY(buffer_status(&categories, err));
        stored.categories = buffer_span(&categories);
        TRY(key_list_adopt_type(keys, i, stored, &cell->is_ordered, err));
    }
    return STATUS_OK;
}
