/* A row of a table as a record, which the ordinary runs hold. Checkpoints store these.
 *
 *   its size, as a u32 | a null bit for each slot | the slots | an item for each other column | added items
 *
 * A column of one width has a *slot*, which is zero for a null. Added columns are items of text. A summary's
 * record has only its size and added items. */
#ifndef FORMAT_COLUMNAR_ROWS_H
#define FORMAT_COLUMNAR_ROWS_H

#include "format/columnar/items.h"

constexpr size_t ROW_HEAD_BYTES = sizeof(uint32_t);
/* A bit beside the size. */
constexpr uint32_t ROW_IS_SUMMARY = (uint32_t)1 << 31;

typedef struct row_column {
    const column_type *type;
    bool has_slot;
    size_t place;   /* Its number among the slots, or among the items. */
    size_t slot_at; /* In the record. */
} row_column;

/* All zero is none. */
typedef struct row_layout {
    arrow_schema schema;
    column_type table;
    row_column *columns;
    size_t count, item_count;
    size_t slots_at, items_at;
} row_layout;

/* It takes the schema over, may not move, and must be freed even if this fails. */
status row_layout_make(row_layout *self, arrow_schema *schema, error *err);
void row_layout_free(row_layout *self);

ALWAYS_INLINE size_t row_bytes(const uint8_t *record)
{
    return load32(record) & ~ROW_IS_SUMMARY;
}

ALWAYS_INLINE span row_slot(const row_column *column, const uint8_t *record)
{
    return bit_at(record + ROW_HEAD_BYTES, column->place)
               ? (span){}
               : (span){record + column->slot_at, column->type->width};
}

/* For going through the columns in order: `items` starts at the record's `items_at`. */
ALWAYS_INLINE span row_take(const row_column *column, const uint8_t *record, const uint8_t **items)
{
    return column->has_slot ? row_slot(column, record) : item_take(items);
}

/* A column, and then fields of structs. */
typedef struct column_path {
    size_t *steps;
    size_t depth;
    const column_type *held, *type; /* Of the column or field at its end, and of the values in that. */
} column_path;

ALWAYS_INLINE span row_follow(const row_layout *layout, const column_path *path, const uint8_t *record)
{
    const row_column *column = &layout->columns[path->steps[0]];
    if (column->has_slot)
        return row_slot(column, record);
    span value = item_field((span){record + layout->items_at, 0}, column->place);
    for (size_t i = 1; i < path->depth; i++)
        value = item_field(value, path->steps[i]);
    return value;
}

typedef struct batch_rows {
    const arrow_array *batch;
    size_t first, count;
} batch_rows;

/* As items_measure. */
uint64_t rows_measure(const row_layout *layout, batch_rows rows);
/* Writes the records, and moves `*to` past them. It has room for their measure, and SLACK_BYTES. */
status rows_encode(const row_layout *layout, batch_rows rows, buffer *scratch, uint8_t **to, error *err);

#endif
