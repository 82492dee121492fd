/* Keys of a format that stores its values with types, so that nothing is inferred. */
#ifndef KEY_STORED_H
#define KEY_STORED_H

#include "key/key.h"

/* An empty cell that points here is empty text, and not a null. */
extern const uint8_t KEY_EMPTY_TEXT[SLACK_BYTES];

/* How a stored value is spelt in a cell. */
typedef enum stored_spelling { STORED_TEXT, STORED_NUMBER, STORED_DATE } stored_spelling;

typedef struct stored_type {
    stored_spelling spelling;
    /* If not 0: the format can also give cells of this size that order by their bytes. Such a cell starts
     * with STORED_LEAD. */
    size_t ordered_bytes;
    span categories; /* If its values have an order of their own: each one, and a NUL. */
} stored_type;

constexpr uint8_t STORED_LEAD = 0x80;

/* Gives a key the type, unless it has one. `is_ordered`: nothing reads its values, so that its cells are to
 * be those that order by their bytes. */
status key_list_adopt_type(key_list *self, size_t index, stored_type stored, bool *is_ordered, error *err);

typedef struct stored_order {
    bool is_descending, has_nulls_first;
} stored_order;

/* Whether a key that has adopted a type orders just as that type does. */
bool key_list_orders_as_stored(const key_list *self, size_t index, stored_order *order);

/* What the values of an added column, or a summary's, are. */
typedef enum origin_kind { ORIGIN_TEXT, ORIGIN_COUNT, ORIGIN_VALUE, ORIGIN_SUM, ORIGIN_MEAN } origin_kind;

typedef struct column_origin {
    origin_kind kind;
    size_t key; /* For the last three. */
} column_origin;

column_origin key_list_label_origin(const key_list *self, size_t level);
column_origin summary_column_origin(const summary *self, size_t view, size_t column);

#endif
