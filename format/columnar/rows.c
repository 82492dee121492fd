/* Columns to rows, a tile at a time. Each column's payloads are found by a loop of its own. They are then
 * copied in the order of the records, so that a copy may run past its end, and the slots are filled last. */
#include "format/columnar/rows.h"

#include "base/lanes.h"
#include "base/scoped.h"

/* A tile's records and payloads stay in the nearest caches. */
constexpr size_t MOST_TILE_ROWS = 128;
constexpr size_t LEAST_TILE_ROWS = 8;
constexpr size_t TILE_PAYLOADS = 1024;

status row_layout_make(row_layout *self, arrow_schema *schema, error *err)
{
    *self = (row_layout){.schema = *schema};
    schema->release = nullptr;
    TRY(column_type_parse(&self->schema, &self->table, err));
    if (self->table.shape != SHAPE_STRUCT)
        return error_set(err, STATUS_BAD_INPUT, "the batches must be tables, whose Arrow type is a struct");
    self->count = self->table.child_count;
    self->columns = calloc(self->count + 1, sizeof *self->columns);
    if (!self->columns)
        return error_no_memory(err);
    size_t slots = 0;
    for (size_t i = 0; i < self->count; i++) {
        const column_type *type = &self->table.children[i];
        bool has_slot = type->shape == SHAPE_BITS || (type->shape == SHAPE_FIXED && type->width);
        self->columns[i] = (row_column){type, has_slot, has_slot ? slots++ : self->item_count++, 0};
    }
    self->items_at = self->slots_at = ROW_HEAD_BYTES + size_divide_up(slots, 8);
    for (row_column *column = self->columns; column < self->columns + self->count; column++) {
        column->slot_at = self->items_at;
        self->items_at += column->has_slot ? column->type->width : 0;
    }
    return STATUS_OK;
}

void row_layout_free(row_layout *self)
{
    column_type_free(&self->table);
    schema_release(&self->schema);
    free(self->columns);
    *self = (row_layout){};
}

uint64_t rows_measure(const row_layout *layout, batch_rows rows)
{
    uint64_t bytes = rows.count * layout->items_at;
    for (size_t i = 0; i < layout->count && bytes < ITEMS_DAMAGED_BYTES; i++)
        if (!layout->columns[i].has_slot)
            bytes += items_measure(layout->columns[i].type, rows.batch->children[i],
                                   (size_t)rows.batch->offset + rows.first, rows.count);
    return bytes;
}

typedef struct payload {
    const uint8_t *data;
    uint32_t number; /* Of its item. */
    bool is_quick;   /* It is no longer than a vector, and a whole one may be read there. */
} payload;

ALWAYS_INLINE payload payload_within(const uint8_t *data, size_t start, size_t bytes, size_t all_bytes)
{
    return (payload){data + start, (uint32_t)bytes + 1,
                     (bytes <= sizeof(bytes32)) & (start + sizeof(bytes32) <= all_bytes)};
}

static payload payload_of(span value)
{
    return (payload){value.data, (uint32_t)item_number(value), false};
}

/* One column's part of a tile. */
typedef struct strip {
    const column_type *type;
    const arrow_array *array;
    size_t first, count;
    payload *found;
    size_t stride;
} strip;

ALWAYS_INLINE void find_bytes(strip own, size_t width)
{
    const void *offsets = own.array->buffers[1];
    const uint8_t *data = own.array->buffers[2] ? own.array->buffers[2] : offsets;
    size_t at = (size_t)own.array->offset + own.first, start = number_at(offsets, width, at);
    size_t all_bytes = number_at(offsets, width, (size_t)(own.array->offset + own.array->length));
    for (size_t i = 0; i < own.count; i++) {
        size_t end = number_at(offsets, width, at + i + 1);
        own.found[i * own.stride] = payload_within(data, start, end - start, all_bytes);
        start = end;
    }
}

static void find_views(strip own)
{
    const void *const *buffers = own.array->buffers;
    const uint8_t *views = buffers[1], *validity = array_validity(own.array);
    const int64_t *sizes = buffers[own.array->n_buffers - 1];
    size_t at = (size_t)own.array->offset + own.first;
    size_t all_bytes = (size_t)(own.array->offset + own.array->length) * VIEW_BYTES;
    for (size_t i = 0; i < own.count; i++) {
        const uint8_t *view = views + (at + i) * VIEW_BYTES;
        size_t bytes = !validity || bit_at(validity, at + i) ? load32(view) : 0, held = load32(view + 8);
        own.found[i * own.stride] =
            bytes <= VIEW_INLINE_BYTES
                ? payload_within(views, (at + i) * VIEW_BYTES + sizeof(uint32_t), bytes, all_bytes)
                : payload_within(buffers[2 + held], load32(view + 12), bytes, (size_t)sizes[held]);
    }
}

static void find_flat(strip own)
{
    if (own.type->shape == SHAPE_VIEWS) {
        find_views(own);
    } else if (own.type->shape == SHAPE_BYTES && own.type->width == sizeof(uint32_t)) {
        find_bytes(own, sizeof(uint32_t));
    } else if (own.type->shape == SHAPE_BYTES) {
        find_bytes(own, sizeof(uint64_t));
    } else {
        for (size_t i = 0; i < own.count; i++)
            own.found[i * own.stride] = payload_of(item_find(own.type, own.array, own.first + i));
        return;
    }
    const uint8_t *validity = array_validity(own.array);
    for (size_t i = 0; validity && i < own.count; i++)
        own.found[i * own.stride].number &=
            -(uint32_t)bit_at(validity, (size_t)own.array->offset + own.first + i);
}

/* Nested values are encoded in `scratch` first, which may move until the last is there. */
static status find_payloads(const row_layout *layout, batch_rows tile, payload *found, buffer *scratch,
                            error *err)
{
    size_t first = (size_t)tile.batch->offset + tile.first, stride = layout->item_count;
    scratch->bytes = 0;
    for (size_t i = 0; i < layout->count; i++) {
        const row_column *column = &layout->columns[i];
        const arrow_array *array = tile.batch->children[i];
        if (column->has_slot)
            continue;
        if (!column_type_is_nested(column->type))
            find_flat((strip){column->type, array, first, tile.count, found + column->place, stride});
        else
            for (size_t k = 0; k < tile.count; k++)
                item_encode(column->type, array, first + k, scratch);
    }
    TRY(buffer_status(scratch, err));
    const uint8_t *at = scratch->data;
    for (size_t i = 0; scratch->bytes && i < layout->count; i++)
        for (size_t k = 0; column_type_is_nested(layout->columns[i].type) && k < tile.count; k++)
            found[k * stride + layout->columns[i].place] = payload_of(item_take(&at));
    return STATUS_OK;
}

static uint8_t *put_items(const row_layout *layout, const payload *next, size_t count, uint8_t **records,
                          uint8_t *to)
{
    const size_t items_at = layout->items_at, slots_at = layout->slots_at, item_count = layout->item_count;
    for (size_t i = 0; i < count; i++) {
        uint8_t *record = records[i] = to;
        for (size_t at = ROW_HEAD_BYTES; at < slots_at; at += sizeof(uint64_t))
            store64(record + at, 0);
        to += items_at;
        for (const payload *end = next + item_count; next < end; next++) {
            size_t bytes = next->number - (next->number != 0);
            if (LIKELY(next->is_quick)) {
                *to++ = (uint8_t)next->number;
                *(bytes32 *)to = *(const bytes32 *)next->data;
            } else {
                to = item_put_head(to, next->number);
                lanes_copy_exactly(to, next->data, bytes);
            }
            to += bytes;
        }
        store32(record, (uint32_t)(to - record));
    }
    return to;
}

ALWAYS_INLINE void copy_slots(uint8_t *const *records, size_t count, size_t slot_at, const uint8_t *values,
                              size_t width)
{
    for (size_t i = 0; i < count; i++)
        memcpy(records[i] + slot_at, values + i * width, width);
}

static void put_slots(const row_column *column, const arrow_array *array, size_t first, size_t count,
                      uint8_t *const *records)
{
    const size_t at = (size_t)array->offset + first, width = column->type->width, slot_at = column->slot_at;
    const uint8_t *values = array->buffers[1], *validity = array_validity(array);
    if (column->type->shape == SHAPE_BITS)
        for (size_t i = 0; i < count; i++)
            records[i][slot_at] = bit_at(values, at + i);
    else if (width == 4)
        copy_slots(records, count, slot_at, values + at * width, 4);
    else if (width == 8)
        copy_slots(records, count, slot_at, values + at * width, 8);
    else if (width == 16)
        copy_slots(records, count, slot_at, values + at * width, 16);
    else
        copy_slots(records, count, slot_at, values + at * width, width);
    for (size_t i = 0; validity && i < count; i++) {
        if (!bit_at(validity, at + i)) {
            records[i][ROW_HEAD_BYTES + column->place / 8] |= (uint8_t)(1 << column->place % 8);
            memset(records[i] + slot_at, 0, width);
        }
    }
}

status rows_encode(const row_layout *layout, batch_rows rows, buffer *scratch, uint8_t **to, error *err)
{
    size_t tile_rows = size_clamp(TILE_PAYLOADS / (layout->item_count + 1), LEAST_TILE_ROWS, MOST_TILE_ROWS);
    payload few[TILE_PAYLOADS] = {};
    bool are_many = tile_rows * layout->item_count > TILE_PAYLOADS;
    SCOPED_HEAP payload *many = are_many ? calloc(tile_rows * layout->item_count, sizeof *many) : nullptr;
    payload *found = are_many ? many : few;
    if (!found)
        return error_no_memory(err);
    for (size_t done = 0; done < rows.count; done += tile_rows) {
        batch_rows tile = {rows.batch, rows.first + done, size_min(tile_rows, rows.count - done)};
        uint8_t *records[MOST_TILE_ROWS];
        TRY(find_payloads(layout, tile, found, scratch, err));
        *to = put_items(layout, found, tile.count, records, *to);
        for (size_t i = 0; i < layout->count; i++)
            if (layout->columns[i].has_slot)
                put_slots(&layout->columns[i], tile.batch->children[i],
                          (size_t)tile.batch->offset + tile.first, tile.count, records);
    }
    return STATUS_OK;
}
