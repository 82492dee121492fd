/* Payloads to an Arrow array. A builder remembers a failure, so callers check once, at the end. */
#ifndef FORMAT_COLUMNAR_BUILDER_H
#define FORMAT_COLUMNAR_BUILDER_H

#include "format/columnar/rows.h"
#include "key/memo.h"

typedef struct vocabulary vocabulary;

/* All zero is closed. */
typedef struct builder {
    const column_type *type;
    size_t length, null_count;
    buffer
        validity;  /* It ends with the byte of the last null; later values are not. Of a union: the codes. */
    buffer values; /* Or offsets, views or indexes. */
    buffer data;   /* The bytes of text. Of a list of views: the sizes. Of runs: the last one's item. */
    struct builder *children;
    size_t child_count;
    key_memo added; /* Of a dictionary: the indexes of the values that its seed lacks. */
    bool has_failed, has_overflowed;
} builder;

/* It must be closed even if this fails. */
status builder_open(builder *self, const column_type *type, error *err);
void builder_close(builder *self);
/* Forgets the values, and keeps the memory. */
void builder_clear(builder *self);

/* A payload has SLACK_BYTES behind it. */
void builder_append(builder *self, span payload);
/* The faster ways to take one column of some records. The second passes each record's next item. */
void builder_append_slots(builder *self, const row_column *column, const uint8_t *const *records,
                          size_t count);
void builder_append_items(builder *self, const uint8_t **items, size_t count);
/* Makes room for that many values in all, like those so far, but with no more than `most_bytes` of text. */
void builder_expect(builder *self, size_t count, size_t most_bytes);
/* Whether a dictionary in it has more than its seed. */
bool builder_has_added(const builder *self);

/* With `gives`, the array takes the memory and the builder is left clear. Else it borrows. */
status builder_export(builder *self, bool gives, arrow_array *array, error *err);

/* Adds the values of an array's dictionaries to the seeds of its type, and their size to `bytes`. No builder
 * of that type may be open. */
status vocabulary_gather(column_type *type, const arrow_array *array, uint64_t *bytes, error *err);
/* Arrays share it, so it lasts until the last of them is released too. Accepts null. */
void vocabulary_release(vocabulary *self);

#endif
