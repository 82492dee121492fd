/* Arrow's types, as a tree that the loops over rows can switch on. */
#ifndef FORMAT_COLUMNAR_TYPES_H
#define FORMAT_COLUMNAR_TYPES_H

#include "base/buffer.h"
#include "module/arrow_abi.h"

typedef struct ArrowSchema arrow_schema;
typedef struct ArrowArray arrow_array;
typedef struct ArrowArrayStream arrow_stream;

/* How an array holds its values. */
typedef enum column_shape : uint8_t {
    SHAPE_NULL,
    SHAPE_BITS,
    SHAPE_FIXED,
    SHAPE_BYTES,
    SHAPE_VIEWS,
    SHAPE_LIST,
    SHAPE_LIST_VIEW,
    SHAPE_FIXED_LIST,
    SHAPE_STRUCT,
    SHAPE_SPARSE_UNION,
    SHAPE_DENSE_UNION,
    SHAPE_DICTIONARY,
    SHAPE_RUNS,
} column_shape;

/* What they stand for. */
typedef enum column_meaning : uint8_t {
    MEANING_NONE,
    MEANING_TEXT,
    MEANING_BINARY,
    MEANING_BOOLEAN,
    MEANING_SIGNED,
    MEANING_UNSIGNED,
    MEANING_FLOAT,
    MEANING_DECIMAL,
    MEANING_DURATION,
    MEANING_DATE,
    MEANING_TIME,
    MEANING_TIMESTAMP,
    MEANING_INTERVAL,
    MEANING_MAP,
} column_meaning;

constexpr size_t VIEW_BYTES = 16;
constexpr size_t VIEW_INLINE_BYTES = 12;
constexpr size_t WIDEST_NUMBER_BYTES = 32;

typedef struct column_type {
    const arrow_schema *schema;
    column_shape shape;
    column_meaning meaning; /* Of a dictionary: that of its indexes. */
    bool is_nullable, is_zoned;
    size_t width;  /* The bytes of a value, an offset or an index; the length of a fixed list. */
    int scale;     /* The digits behind the point, of a decimal or of seconds. */
    int precision; /* Of a decimal. */
    struct column_type *children; /* A dictionary has one: the type of its values. */
    size_t child_count;
    uint8_t *child_of_code;  /* Of a union. */
    struct vocabulary *seed; /* Of a dictionary: the values that each one written starts with. Or null. */
} column_type;

/* It borrows the schema, and must be freed even if this fails. */
status column_type_parse(const arrow_schema *schema, column_type *parsed, error *err);
void column_type_free(column_type *self);

/* The type behind any dictionary or runs. */
static inline const column_type *column_type_of_values(const column_type *self)
{
    while (self->shape == SHAPE_DICTIONARY || self->shape == SHAPE_RUNS)
        self = &self->children[self->child_count - 1];
    return self;
}

static inline bool column_type_is_nested(const column_type *self)
{
    return column_type_of_values(self)->shape >= SHAPE_LIST;
}

static inline const char *column_type_name(const column_type *self)
{
    return self->schema->name ? self->schema->name : "";
}

/* A copy that owns all its parts. It has no `release` after a failure. */
status schema_copy(const arrow_schema *from, arrow_schema *to, error *err);

/* These accept one that has been released. */

static inline void schema_release(arrow_schema *self)
{
    if (self->release)
        self->release(self);
}

static inline void array_release(arrow_array *self)
{
    if (self->release)
        self->release(self);
}

/* Reading arrays. `at` counts from the start of the buffers, and so includes the array's offset. */

ALWAYS_INLINE bool bit_at(const void *bits, size_t at)
{
    return ((const uint8_t *)bits)[at / 8] >> at % 8 & 1;
}

/* Null if no value is. Only for shapes that have such a buffer. */
ALWAYS_INLINE const uint8_t *array_validity(const arrow_array *self)
{
    return self->null_count ? self->buffers[0] : nullptr;
}

/* An offset, an index or the end of a run, none of which is negative. */
ALWAYS_INLINE size_t number_at(const void *numbers, size_t width, size_t at)
{
    const uint8_t *from = (const uint8_t *)numbers + at * width;
    return width == 4   ? load32(from)
           : width == 8 ? load64(from)
           : width == 2 ? (size_t)(from[0] | from[1] << 8)
                        : *from;
}

#endif
