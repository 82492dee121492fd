/* A builder's values as an ArrowArray. Each node owns its own memory, since a consumer may move children out
 * and release them apart. */
#include "format/columnar/vocabulary.h"

#include "base/show.h"

#include <stdlib.h>

constexpr size_t OWN_BUFFERS = 3;

typedef struct exported {
    void *owned[OWN_BUFFERS];
    vocabulary *held;
    const void *buffers[OWN_BUFFERS + 1];
    int64_t data_bytes; /* What the last buffer of views holds. */
    size_t part_count;
    arrow_array parts[]; /* The children or the dictionary; pointers to them follow. */
} exported;

static void release_exported(arrow_array *array)
{
    exported *self = array->private_data;
    for (size_t i = 0; i < self->part_count; i++)
        array_release(&self->parts[i]);
    for (size_t i = 0; i < OWN_BUFFERS; i++)
        free(self->owned[i]);
    vocabulary_release(self->held);
    free(self);
    array->release = nullptr;
}

static void hand_over_buffers(builder *from, bool gives, exported *to)
{
    alignas(64) static const uint8_t NOTHING[64];
    buffer *const buffers[OWN_BUFFERS] = {&from->validity, &from->values, &from->data};
    to->data_bytes = (int64_t)from->data.bytes;
    for (size_t i = 0; i < OWN_BUFFERS; i++) {
        to->buffers[i] = buffers[i]->data ? buffers[i]->data : NOTHING;
        if (gives) {
            to->owned[i] = buffers[i]->data;
            *buffers[i] = (buffer){};
        }
    }
    if (!from->null_count && !from->type->child_of_code)
        to->buffers[0] = nullptr;
    to->buffers[OWN_BUFFERS] = &to->data_bytes;
}

static status export_node(builder *from, bool gives, vocabulary *held, arrow_array *array, error *err)
{
    static const uint8_t BUFFERS[] = {
        [SHAPE_NULL] = 0,       [SHAPE_BITS] = 2,   [SHAPE_FIXED] = 2,        [SHAPE_BYTES] = 3,
        [SHAPE_VIEWS] = 4,      [SHAPE_LIST] = 2,   [SHAPE_LIST_VIEW] = 3,    [SHAPE_RUNS] = 0,
        [SHAPE_FIXED_LIST] = 1, [SHAPE_STRUCT] = 1, [SHAPE_SPARSE_UNION] = 1, [SHAPE_DENSE_UNION] = 2,
        [SHAPE_DICTIONARY] = 2};
    const column_type *type = from->type;
    if (from->has_failed || from->validity.failed || from->values.failed || from->data.failed)
        return error_no_memory(err);
    if (from->has_overflowed)
        return error_set(err, STATUS_BAD_INPUT,
                         "the column %s has more values in one batch than its type can number; give its "
                         "indexes or offsets a wider type",
                         show_value(span_of_text(column_type_name(type))).text);
    size_t count = from->child_count;
    exported *self = calloc(1, sizeof *self + count * (sizeof *self->parts + sizeof(void *)));
    if (!self)
        return error_no_memory(err);
    self->part_count = count;
    self->held = held;
    if (held)
        held->holders++;
    hand_over_buffers(from, gives, self);
    bool is_dictionary = type->shape == SHAPE_DICTIONARY;
    arrow_array **children = (arrow_array **)(void *)(self->parts + count);
    *array = (arrow_array){.length = (int64_t)from->length,
                           .null_count = (int64_t)from->null_count,
                           .n_buffers = BUFFERS[type->shape],
                           .n_children = is_dictionary ? 0 : (int64_t)count,
                           .buffers = self->buffers,
                           .children = children,
                           .dictionary = is_dictionary ? self->parts : nullptr,
                           .release = release_exported,
                           .private_data = self};
    if (is_dictionary && type->seed && !from->children->length)
        return export_node(&type->seed->values, false, type->seed, self->parts, err);
    for (size_t i = 0; i < count; i++) {
        children[i] = &self->parts[i];
        TRY(export_node(&from->children[i], gives, held, children[i], err));
    }
    return STATUS_OK;
}

status builder_export(builder *self, bool gives, arrow_array *array, error *err)
{
    *array = (arrow_array){};
    builder_finish(self);
    status result = export_node(self, gives, nullptr, array, err);
    if (result != STATUS_OK)
        array_release(array);
    if (gives)
        builder_clear(self);
    return result;
}
