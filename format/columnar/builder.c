#include "format/columnar/vocabulary.h"

#include "base/lanes.h"

#include <stdlib.h>

status builder_open(builder *self, const column_type *type, error *err)
{
    *self = (builder){.type = type};
    self->children = type->child_count ? calloc(type->child_count, sizeof *self->children) : nullptr;
    if (type->child_count && !self->children)
        return error_no_memory(err);
    while (self->child_count < type->child_count) {
        size_t i = self->child_count++;
        TRY(builder_open(&self->children[i], &type->children[i], err));
    }
    return STATUS_OK;
}

void builder_close(builder *self)
{
    for (size_t i = 0; i < self->child_count; i++)
        builder_close(&self->children[i]);
    free(self->children);
    buffer_free(&self->validity);
    buffer_free(&self->values);
    buffer_free(&self->data);
    memo_free(&self->added);
    *self = (builder){};
}

void builder_clear(builder *self)
{
    for (size_t i = 0; i < self->child_count; i++)
        builder_clear(&self->children[i]);
    self->length = self->null_count = self->validity.bytes = self->values.bytes = self->data.bytes = 0;
    memo_free(&self->added);
}

static void append_filled(buffer *to, uint8_t byte, size_t bytes)
{
    uint8_t *end = buffer_reserve(to, bytes);
    if (end) {
        memset(end, byte, bytes);
        to->bytes += bytes;
    }
}

static void cover_validity(builder *self, size_t count)
{
    size_t bytes = size_divide_up(count, 8);
    if (bytes > self->validity.bytes)
        append_filled(&self->validity, UINT8_MAX, bytes - self->validity.bytes);
}

static void mark_null(builder *self, size_t index)
{
    cover_validity(self, index + 1);
    if (!self->validity.failed)
        self->validity.data[index / 8] &= (uint8_t)~(1 << index % 8);
    self->null_count++;
}

static void append_number(builder *self, buffer *to, size_t number, size_t width)
{
    uint8_t *end = buffer_reserve(to, sizeof(uint64_t));
    self->has_overflowed |=
        number >> (8 * width - 1 + (self->type->meaning == MEANING_UNSIGNED && width < 8));
    if (end) {
        store64(end, number);
        to->bytes += width;
    }
}

/* Offsets are one more than the values. */
static void start_offsets(builder *self)
{
    if (!self->values.bytes)
        append_number(self, &self->values, 0, self->type->width);
}

static void append_offset(builder *self, size_t offset)
{
    start_offsets(self);
    append_number(self, &self->values, offset, self->type->width);
}

static void append_bit(builder *self, bool bit)
{
    if (self->length % 8 == 0)
        buffer_append_byte(&self->values, 0);
    if (!self->values.failed)
        self->values.data[self->length / 8] |= (uint8_t)(bit << self->length % 8);
}

/* `data` has room for the payload, and slack. */
ALWAYS_INLINE void put_view(uint8_t *view, span payload, buffer *data)
{
    if (!payload.data || payload.bytes <= VIEW_INLINE_BYTES) {
        *(words2 *)(view + sizeof(uint32_t)) =
            payload.data && payload.bytes ? lanes_first_bytes(payload) : (words2){};
    } else {
        store32(view + 4, load32(payload.data));
        store64(view + 8, data->bytes << 32);
        lanes_copy(data->data + data->bytes, payload.data, payload.bytes);
        data->bytes += payload.bytes;
    }
    store32(view, (uint32_t)payload.bytes);
}

static void append_view(builder *self, span payload)
{
    uint8_t *view = buffer_reserve(&self->values, VIEW_BYTES);
    if (!view || !buffer_reserve(&self->data, payload.bytes))
        return;
    put_view(view, payload, &self->data);
    self->values.bytes += VIEW_BYTES;
    self->has_overflowed |= self->data.bytes > INT32_MAX;
}

static void append_value(builder *self, span payload, bool is_null);

/* What stands below a null. It is a null too, unless its field forbids that. */
static void append_blank(builder *self)
{
    append_value(self, (span){}, self->type->is_nullable);
}

static void append_member(builder *self, const uint8_t **items)
{
    if (*items)
        builder_append(self, item_take(items));
    else
        append_blank(self);
}

static void append_list(builder *self, span payload)
{
    builder *elements = self->children;
    size_t first = elements->length, width = self->type->width;
    const uint8_t *at = payload.data;
    if (self->type->shape == SHAPE_FIXED_LIST) {
        for (size_t i = 0; i < width; i++)
            append_member(elements, &at);
        return;
    }
    while (payload.bytes && at < payload.data + payload.bytes)
        builder_append(elements, item_take(&at));
    if (self->type->shape == SHAPE_LIST) {
        append_offset(self, elements->length);
    } else {
        append_number(self, &self->values, first, width);
        append_number(self, &self->data, elements->length - first, width);
    }
}

static void append_union(builder *self, span payload)
{
    const column_type *type = self->type;
    const char *first_code = type->schema->format + strlen("+us:");
    uint8_t code = payload.data ? *payload.data : (uint8_t)strtol(first_code, nullptr, 10);
    builder *chosen = &self->children[type->child_of_code[code & 0x7F]];
    const uint8_t *item = payload.data ? payload.data + 1 : nullptr;
    buffer_append_byte(&self->validity, code);
    if (type->shape == SHAPE_DENSE_UNION)
        append_number(self, &self->values, chosen->length, type->width);
    append_member(chosen, &item);
    for (size_t i = 0; type->shape == SHAPE_SPARSE_UNION && i < self->child_count; i++)
        if (&self->children[i] != chosen)
            append_blank(&self->children[i]);
}

static void append_to_runs(builder *self, span payload)
{
    builder *ends = &self->children[0];
    span last = self->data.bytes ? item_take(&(const uint8_t *){self->data.data}) : (span){};
    if (self->data.bytes && ends->values.bytes && !last.data == !payload.data && span_equal(last, payload)) {
        ends->values.bytes -= ends->type->width;
    } else {
        ends->length++;
        builder_append(&self->children[1], payload);
        self->data.bytes = 0;
        item_append(&self->data, payload);
    }
    append_number(ends, &ends->values, self->length + 1, ends->type->width);
}

/* A payload with no `data` is a blank one if it is not null. */
static void append_value(builder *self, span payload, bool is_null)
{
    const column_type *type = self->type;
    switch (type->shape) {
    case SHAPE_NULL:
        self->null_count = ++self->length;
        return;
    case SHAPE_BITS:
        append_bit(self, payload.data && *payload.data);
        break;
    case SHAPE_FIXED:
        if (payload.data)
            buffer_append(&self->values, payload.data, type->width);
        else
            append_filled(&self->values, 0, type->width);
        break;
    case SHAPE_BYTES:
        buffer_append(&self->data, payload.data, payload.bytes);
        append_offset(self, self->data.bytes);
        break;
    case SHAPE_VIEWS:
        append_view(self, payload);
        break;
    case SHAPE_LIST:
    case SHAPE_LIST_VIEW:
    case SHAPE_FIXED_LIST:
        append_list(self, payload);
        break;
    case SHAPE_STRUCT:
        for (size_t i = 0; i < self->child_count; i++)
            append_member(&self->children[i], &payload.data);
        break;
    case SHAPE_SPARSE_UNION:
    case SHAPE_DENSE_UNION:
        append_union(self, payload);
        is_null = false;
        break;
    case SHAPE_DICTIONARY:
        is_null |= !payload.data && !self->children->length && !(type->seed && type->seed->values.length);
        append_number(self, &self->values, payload.data ? vocabulary_index(self, payload) : 0, type->width);
        break;
    case SHAPE_RUNS:
        append_to_runs(self, payload);
        is_null = false;
        break;
    }
    if (is_null)
        mark_null(self, self->length);
    self->length++;
}

void builder_append(builder *self, span payload)
{
    append_value(self, payload, !payload.data);
}

ALWAYS_INLINE unsigned copy_slots(uint8_t *to, const row_column *column, const uint8_t *const *records,
                                  size_t count, size_t width)
{
    const size_t slot_at = column->slot_at, bits_at = ROW_HEAD_BYTES + column->place / 8;
    unsigned bits = 0;
    for (size_t i = 0; i < count; i++) {
        memcpy(to + i * width, records[i] + slot_at, width);
        bits |= records[i][bits_at];
    }
    return bits >> column->place % 8 & 1;
}

void builder_append_slots(builder *self, const row_column *column, const uint8_t *const *records,
                          size_t count)
{
    const size_t width = self->type->width;
    if (self->type->shape == SHAPE_BITS) {
        for (size_t i = 0; i < count; i++)
            builder_append(self, row_slot(column, records[i]));
        return;
    }
    uint8_t *to = buffer_reserve(&self->values, count * width);
    if (!to)
        return;
    bool has_nulls = width == 4    ? copy_slots(to, column, records, count, 4)
                     : width == 8  ? copy_slots(to, column, records, count, 8)
                     : width == 16 ? copy_slots(to, column, records, count, 16)
                                   : copy_slots(to, column, records, count, width);
    for (size_t i = 0; has_nulls && i < count; i++)
        if (!row_slot(column, records[i]).data)
            mark_null(self, self->length + i);
    self->values.bytes += count * width;
    self->length += count;
}

/* `width` is that of an offset, or of a view. */
ALWAYS_INLINE void append_texts(builder *self, const uint8_t **items, size_t count, size_t width)
{
    uint8_t *to = buffer_reserve(&self->values, count * width);
    if (!to || !buffer_reserve(&self->data, 0))
        return;
    buffer data = self->data;
    for (size_t i = 0; i < count; i++, to += width) {
        span payload = item_take(&items[i]);
        if (UNLIKELY(!payload.data))
            mark_null(self, self->length + i);
        if (UNLIKELY(payload.bytes > data.capacity - data.bytes)) {
            self->data = data;
            if (!buffer_reserve(&self->data, payload.bytes))
                return;
            data = self->data;
        }
        if (width == VIEW_BYTES) {
            put_view(to, payload, &data);
            continue;
        }
        lanes_copy(data.data + data.bytes, items[i] - payload.bytes, payload.bytes);
        data.bytes += payload.bytes;
        store64(to, data.bytes);
    }
    self->data = data;
    self->has_overflowed |= width != sizeof(uint64_t) && data.bytes > INT32_MAX;
    self->values.bytes += count * width;
    self->length += count;
}

void builder_append_items(builder *self, const uint8_t **items, size_t count)
{
    size_t length = self->length;
    if (self->type->shape == SHAPE_VIEWS) {
        append_texts(self, items, count, VIEW_BYTES);
    } else if (self->type->shape == SHAPE_BYTES) {
        start_offsets(self);
        if (self->type->width == sizeof(uint32_t))
            append_texts(self, items, count, sizeof(uint32_t));
        else
            append_texts(self, items, count, sizeof(uint64_t));
    } else {
        for (size_t i = 0; i < count; i++)
            builder_append(self, item_take(&items[i]));
    }
    self->has_failed |= self->length != length + count;
}

void builder_expect(builder *self, size_t count, size_t most_bytes)
{
    bool has_data = self->type->shape == SHAPE_BYTES || self->type->shape == SHAPE_VIEWS;
    if (!self->length || count <= self->length || self->type->shape >= SHAPE_LIST)
        return;
    buffer_reserve(&self->values, self->values.bytes * (count - self->length) / self->length);
    if (has_data)
        buffer_reserve(&self->data, size_min(self->data.bytes * (count - self->length) / self->length / 8 * 9,
                                             most_bytes));
}

bool builder_has_added(const builder *self)
{
    if (self->type->shape == SHAPE_DICTIONARY)
        return self->children->length != 0;
    for (size_t i = 0; i < self->child_count; i++)
        if (builder_has_added(&self->children[i]))
            return true;
    return false;
}

void builder_finish(builder *self)
{
    column_shape shape = self->type->shape;
    if (self->null_count && shape != SHAPE_NULL)
        cover_validity(self, self->length);
    if (shape == SHAPE_BYTES || shape == SHAPE_LIST)
        start_offsets(self);
    for (size_t i = 0; i < self->child_count; i++)
        builder_finish(&self->children[i]);
}
