#include "format/columnar/vocabulary.h"

#include <stdlib.h>

constexpr size_t MOST_MEMO_BYTES = 4 * GIB;
constexpr size_t ENTRY_BYTES = 32;

static bool find_index(const key_memo *indexes, span payload, size_t *index)
{
    span found = memo_find(indexes, 0, payload);
    *index = found.bytes ? load32(found.data) : 0;
    return found.bytes != 0;
}

/* A value too long to be remembered is simply added again when it next comes. */
static size_t add_value(key_memo *indexes, builder *values, span payload)
{
    uint8_t index[SLACK_BYTES];
    store32(index, (uint32_t)values->length);
    indexes->limit_bytes = MOST_MEMO_BYTES;
    values->has_failed |= memo_add(indexes, 0, payload, (span){index, sizeof(uint32_t)}) == MEMO_NO_MEMORY;
    builder_append(values, payload);
    return load32(index);
}

size_t vocabulary_index(builder *dictionary, span payload)
{
    const vocabulary *seed = dictionary->type->seed;
    builder *own = dictionary->children;
    size_t index;
    if ((seed && find_index(&seed->indexes, payload, &index)) ||
        find_index(&dictionary->added, payload, &index))
        return index;
    if (seed && !own->length)
        for (const uint8_t *at = seed->items.data; own->length < seed->values.length;)
            builder_append(own, item_take(&at));
    return add_value(&dictionary->added, own, payload);
}

static status create_seed(column_type *type, error *err)
{
    type->seed = calloc(1, sizeof *type->seed);
    if (!type->seed)
        return error_no_memory(err);
    type->seed->holders = 1;
    return builder_open(&type->seed->values, type->children, err);
}

static status add_to_seed(column_type *type, const arrow_array *values, uint64_t *bytes, error *err)
{
    vocabulary *seed = type->seed;
    SCOPED_BUFFER item = {};
    if (items_measure(type->children, values, 0, (size_t)values->length) >= ITEMS_DAMAGED_BYTES)
        return error_set(err, STATUS_BAD_INPUT, "a dictionary is damaged");
    for (size_t i = 0, index; i < (size_t)values->length; i++) {
        item.bytes = 0;
        item_encode(type->children, values, i, &item);
        TRY(buffer_status(&item, err));
        span payload = item_take(&(const uint8_t *){item.data});
        if (!payload.data || find_index(&seed->indexes, payload, &index))
            continue;
        add_value(&seed->indexes, &seed->values, payload);
        item_append(&seed->items, payload);
        *bytes += ENTRY_BYTES + 3 * item.bytes;
    }
    builder_finish(&seed->values);
    return buffer_status(&seed->items, err);
}

status vocabulary_gather(column_type *type, const arrow_array *array, uint64_t *bytes, error *err)
{
    if (type->shape != SHAPE_DICTIONARY) {
        for (size_t i = 0; i < type->child_count; i++)
            TRY(vocabulary_gather(&type->children[i], array->children[i], bytes, err));
        return STATUS_OK;
    }
    if (!type->seed)
        TRY(create_seed(type, err));
    return add_to_seed(type, array->dictionary, bytes, err);
}

void vocabulary_release(vocabulary *self)
{
    if (!self || --self->holders)
        return;
    memo_free(&self->indexes);
    buffer_free(&self->items);
    builder_close(&self->values);
    free(self);
}
