/* Tables that come as Arrow batches: Parquet files, Arrow files, and a program's stream. Their rows become
 * records (rows.h), so the sort and the merge are the ordinary ones. A place in such an input counts rows.
 *
 * This is what the engine asks of such a format before it reads. */
#ifndef FORMAT_COLUMNAR_COLUMNAR_H
#define FORMAT_COLUMNAR_COLUMNAR_H

#include "format/format.h"
#include "key/stored.h"

/* Of a program's stream. */
extern const struct format_traits KIND_BATCHES;

/* Both may be SOURCE_SIZE_UNKNOWN. The second is an estimate, of all inputs as records. */
uint64_t columnar_input_rows(const format *self, size_t input);
uint64_t columnar_record_bytes(const format *self);
/* The rows past the first at which a file can be read from at no cost, far enough apart to be worth it. */
const uint64_t *columnar_splits(const format *self, size_t input, size_t *count);
/* How many stretches the memory lets it decode at once. */
size_t columnar_most_tracks(const format *self);

/* Gives the keys the types of their columns, from `first_cell` on. `are_hashed`: so their cells are spelt. */
status columnar_bind_keys(format *self, key_list *keys, size_t first_cell, bool are_hashed, error *err);

#endif
