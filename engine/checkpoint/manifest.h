/* The text of a checkpoint's manifest, which docs/checkpoints.md describes. Every line ends in its own
 * checksum, and lines are only ever appended, so a kill at any moment leaves a good start and at worst one
 * bad line. */
#ifndef ENGINE_CHECKPOINT_MANIFEST_H
#define ENGINE_CHECKPOINT_MANIFEST_H

#include "io/scratch.h"

#define MANIFEST_NAME "numasort-checkpoint"
constexpr unsigned MANIFEST_VERSION = 2;

/* One commit: where reading had come to, and the runs that hold what was read since the last. */
typedef struct manifest_batch {
    uint64_t input, offset, lines, blocks;
    uint64_t records, rejected_records, rejected_bytes, rejected_checksum;
    buffer seen;     /* A '0' or a '1' for each field. */
    buffer findings; /* Of uint64_t. */
    buffer extents;  /* Of scratch_extent, in the batch's own files, from 0. One of no bytes ends a run. */
} manifest_batch;

void manifest_add_heading(buffer *text);
void manifest_add_line(buffer *text, const char *name, span value);
void manifest_add_batch(buffer *text, const manifest_batch *batch);

/* Takes the next line off `rest` if it is whole, undamaged and of that name. `value` is still escaped. */
bool manifest_take_line(span *rest, const char *name, span *value);
bool manifest_take_text(span *rest, const buffer *text);
bool manifest_parse_batch(span value, manifest_batch *batch);
status manifest_batch_status(const manifest_batch *self, error *err);
void manifest_batch_free(manifest_batch *self);

/* Appends the text with spaces, controls and % written as %XX. */
void manifest_escape(buffer *escaped, const char *text);

#endif
