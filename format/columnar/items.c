#include "format/columnar/items.h"

/* What an empty payload points to, with slack; and the two booleans. */
static const uint8_t CONSTANTS[SLACK_BYTES] = {0, 1};

void item_append(buffer *to, span payload)
{
    uint8_t *at = buffer_reserve(to, ITEM_MOST_HEAD_BYTES + payload.bytes);
    if (!at)
        return;
    at = item_put_head(at, item_number(payload));
    if (payload.bytes)
        memcpy(at, payload.data, payload.bytes);
    to->bytes = (size_t)(at - to->data) + payload.bytes;
}

/* One value of an array. */
typedef struct place {
    const column_type *type; /* Null for a null. */
    const arrow_array *array;
    size_t at;
} place;

static size_t find_run(const column_type *type, const arrow_array *array, size_t at)
{
    const arrow_array *ends = array->children[0];
    size_t low = 0, high = (size_t)ends->length - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (number_at(ends->buffers[1], type->children[0].width, (size_t)ends->offset + middle) > at)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool is_union(const column_type *type)
{
    return type->child_of_code != nullptr;
}

/* Goes through dictionaries and runs. */
ALWAYS_INLINE place locate(const column_type *type, const arrow_array *array, size_t index)
{
    for (;;) {
        size_t at = (size_t)array->offset + index;
        if (type->shape == SHAPE_RUNS) {
            index = find_run(type, array, at);
            array = array->children[1];
            type = &type->children[1];
            continue;
        }
        if (type->shape == SHAPE_NULL ||
            (!is_union(type) && array_validity(array) && !bit_at(array->buffers[0], at)))
            return (place){};
        if (type->shape != SHAPE_DICTIONARY)
            return (place){type, array, at};
        index = number_at(array->buffers[1], type->width, at);
        array = array->dictionary;
        type = type->children;
    }
}

ALWAYS_INLINE span payload_at(place value)
{
    const void *const *buffers = value.array->buffers;
    size_t width = value.type->width, start = value.at * width, bytes = width;
    const uint8_t *data = buffers[1];
    if (value.type->shape == SHAPE_BITS)
        return (span){CONSTANTS + bit_at(data, value.at), 1};
    if (value.type->shape == SHAPE_BYTES) {
        start = number_at(data, width, value.at);
        bytes = number_at(data, width, value.at + 1) - start;
        data = buffers[2];
    } else if (value.type->shape == SHAPE_VIEWS) {
        const uint8_t *view = data + value.at * VIEW_BYTES;
        bytes = load32(view);
        data = bytes <= VIEW_INLINE_BYTES ? view : buffers[2 + load32(view + 8)];
        start = bytes <= VIEW_INLINE_BYTES ? sizeof(uint32_t) : load32(view + 12);
    }
    return (span){bytes ? data + start : CONSTANTS, bytes};
}

span item_find(const column_type *type, const arrow_array *array, size_t index)
{
    place value = locate(type, array, index);
    return value.type ? payload_at(value) : (span){};
}

/* The children's values that make up `count` values from `at` on. They lie together unless those are views or
 * unions, of which this takes one. */
typedef struct members {
    size_t first_child, child_count;
    size_t first, count;
} members;

static members members_of(const column_type *type, const arrow_array *array, size_t at, size_t count)
{
    const void *const *buffers = array->buffers;
    if (type->shape == SHAPE_STRUCT)
        return (members){0, type->child_count, at, count};
    if (type->shape == SHAPE_FIXED_LIST)
        return (members){0, 1, at * type->width, count * type->width};
    size_t first = type->width ? number_at(buffers[1], type->width, at) : at;
    if (is_union(type))
        return (members){type->child_of_code[((const uint8_t *)buffers[0])[at] & 0x7F], 1, first, 1};
    return (members){0, 1, first,
                     type->shape == SHAPE_LIST ? number_at(buffers[1], type->width, at + count) - first
                                               : number_at(buffers[2], type->width, at)};
}

void item_encode(const column_type *type, const arrow_array *array, size_t index, buffer *to)
{
    place value = locate(type, array, index);
    if (!value.type || value.type->shape < SHAPE_LIST) {
        item_append(to, value.type ? payload_at(value) : (span){});
        return;
    }
    /* One byte is left for the number, and the payload is moved if that takes more. */
    size_t start = to->bytes + 1;
    buffer_append_byte(to, 0);
    if (is_union(value.type))
        buffer_append_byte(to, ((const uint8_t *)value.array->buffers[0])[value.at]);
    members inside = members_of(value.type, value.array, value.at, 1);
    for (size_t child = inside.first_child; child < inside.first_child + inside.child_count; child++)
        for (size_t i = 0; i < inside.count; i++)
            item_encode(&value.type->children[child], value.array->children[child], inside.first + i, to);
    if (!buffer_reserve(to, ITEM_MOST_HEAD_BYTES))
        return;
    uint8_t head[ITEM_MOST_HEAD_BYTES];
    size_t bytes = to->bytes - start, head_bytes = (size_t)(item_put_head(head, bytes + 1) - head);
    if (head_bytes > 1)
        memmove(to->data + start - 1 + head_bytes, to->data + start, bytes);
    memcpy(to->data + start - 1, head, head_bytes);
    to->bytes += head_bytes - 1;
}

/* A number takes one byte, and at most one more for each 64 of its payload. */
static uint64_t with_heads(uint64_t payload_bytes, size_t count)
{
    return size_min(payload_bytes + count + payload_bytes / 64, ITEMS_DAMAGED_BYTES);
}

static uint64_t measure_nested(const column_type *type, const arrow_array *array, size_t at, size_t count)
{
    members inside = members_of(type, array, at, count);
    uint64_t bytes = is_union(type);
    for (size_t child = inside.first_child; child < inside.first_child + inside.child_count; child++)
        bytes += items_measure(&type->children[child], array->children[child], inside.first, inside.count);
    return with_heads(bytes, count);
}

static uint64_t measure_one(const column_type *type, const arrow_array *array, size_t at)
{
    if (type->shape == SHAPE_RUNS)
        return items_measure(&type->children[1], array->children[1], find_run(type, array, at), 1);
    if (!is_union(type) && array_validity(array) && !bit_at(array->buffers[0], at))
        return 1;
    if (type->shape != SHAPE_DICTIONARY)
        return measure_nested(type, array, at, 1);
    size_t index = number_at(array->buffers[1], type->width, at);
    return index < (size_t)array->dictionary->length
               ? items_measure(type->children, array->dictionary, index, 1)
               : ITEMS_DAMAGED_BYTES;
}

static uint64_t measure_views(const arrow_array *array, size_t at, size_t count)
{
    const uint8_t *views = array->buffers[1], *validity = array_validity(array);
    uint64_t bytes = 0;
    for (size_t i = at; i < at + count; i++)
        bytes += !validity || bit_at(validity, i) ? load32(views + i * VIEW_BYTES) : 0;
    return bytes;
}

uint64_t items_measure(const column_type *type, const arrow_array *array, size_t first, size_t count)
{
    size_t at = (size_t)array->offset + first;
    if (!count)
        return 0;
    switch (type->shape) {
    case SHAPE_NULL:
    case SHAPE_BITS:
    case SHAPE_FIXED:
        return with_heads(count * type->width, count);
    case SHAPE_BYTES:
        return with_heads(number_at(array->buffers[1], type->width, at + count) -
                              number_at(array->buffers[1], type->width, at),
                          count);
    case SHAPE_VIEWS:
        return with_heads(measure_views(array, at, count), count);
    case SHAPE_LIST:
    case SHAPE_FIXED_LIST:
    case SHAPE_STRUCT:
        return measure_nested(type, array, at, count);
    default:
        break;
    }
    uint64_t bytes = 0;
    for (size_t i = at; i < at + count && bytes < ITEMS_DAMAGED_BYTES; i++)
        bytes += measure_one(type, array, i);
    return size_min(bytes, ITEMS_DAMAGED_BYTES);
}
