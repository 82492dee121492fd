/* What the files of this folder share. */
#ifndef FORMAT_COLUMNAR_STATE_H
#define FORMAT_COLUMNAR_STATE_H

#include "format/columnar/columnar.h"
#include "format/columnar/conversion.h"
#include "format/columnar/rows.h"
#include "format/state.h"
#include "module/interface.h"

typedef struct key_cell {
    const column_path *path;
    bool is_ordered; /* See stored_type. */
} key_cell;

typedef struct columnar {
    row_layout layout;
    buffer paths; /* A column_path for each of the format's names. */
    key_cell *cells;

    struct table_files *files; /* Null for a stream. */
    arrow_array first_batch;   /* Of a stream, until its source takes it. */

    uint64_t record_bytes;
    size_t most_tracks, reserved_bytes;
    batch_sizes sizes;
} columnar;

/* Takes the schema over, and finds the keys in it. */
status columnar_set_schema(format *self, arrow_schema *schema, error *err);

extern const cutting_methods ROW_CUTTING;
status rows_scan(scanner *self, scan_batch *batch, error *err);
uint64_t rows_count_before(scanner *self, const uint8_t *record);

/* Where one source's batches come from. */
typedef struct batch_supply {
    void *context;
    /* At the end the batch has no `release`. */
    status (*next)(void *context, arrow_array *batch, error *err);
    /* Starts again, for those rows. Null for a stream. */
    void (*select)(void *context, uint64_t start, uint64_t end);
    void (*destroy)(void *context); /* May be null. */
} batch_supply;

/* A source of the batches' records. It takes over the supply, also on failure. */
status batch_source_open(const format *owner, const char *name, batch_supply supply, source **opened,
                         error *err);

#endif
