/* A conversion as its own files see it. */
#ifndef FORMAT_COLUMNAR_CONVERSION_STATE_H
#define FORMAT_COLUMNAR_CONVERSION_STATE_H

#include "format/columnar/state.h"

struct conversion {
    conversion_options options;
    const row_layout *layout;
    size_t kept_count; /* Of the input's columns: all or none. */
    size_t items_at;
    arrow_schema schema;
    column_type table; /* The kept columns' types are the layout's own. */
    module_writer *writer;
};

/* Takes the text of an added column from the record's `items`. */
span conversion_take_added(const conversion *self, size_t index, const uint8_t *record,
                           const uint8_t **items);
status conversion_start_file(conversion *self, error *err);

#endif
