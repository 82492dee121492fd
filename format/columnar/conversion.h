/* Turns a columnar format's records into what one output is to hold: lines of text, or batches. It does not
 * change once it is made, so any thread may use it.
 *
 * Batches are made in *pieces*, each by one thread. A program gets the pieces themselves. A file gets
 * *groups* of them, each encoded by one thread into a body, and a note for the file's tail. */
#ifndef FORMAT_COLUMNAR_CONVERSION_H
#define FORMAT_COLUMNAR_CONVERSION_H

#include "format/format.h"
#include "key/stored.h"
#include "module/interface.h"

typedef struct conversion conversion;

/* All of it is borrowed. */
typedef struct conversion_options {
    const format *records;
    format_kind kind;
    const char *const *added_names;
    const column_origin *origins;
    size_t added_count;
    bool is_summary;      /* Records have only the added columns. */
    const key_list *keys; /* What each file is ordered by, or null. */
} conversion_options;

/* It must be destroyed even if this fails. */
status conversion_create(const conversion_options *options, conversion **created, error *err);
void conversion_destroy(conversion *self);
DEFINE_SCOPED(conversion)

/* Text. These append. */
void conversion_head_line(const conversion *self, buffer *text);
void conversion_line(const conversion *self, span record, buffer *text);

/* Batches. Bytes are those of records. */
typedef struct batch_sizes {
    uint64_t group_rows;
    size_t group_bytes, piece_bytes;
    size_t flight_bytes; /* Of all groups that are not yet written. */
} batch_sizes;

batch_sizes conversion_sizes(const conversion *self);
status conversion_schema(const conversion *self, struct ArrowSchema *schema, error *err);

/* Whether Arrow's freed blocks are kept for reuse. Threads that turn this off share the freeing. */
void conversion_keep_memory(const conversion *self, bool keeps);

typedef struct builder batch_piece;

/* Makes the piece if it is null, and else uses its memory again. The records have SLACK_BYTES behind them. */
status conversion_fill(const conversion *self, span records, size_t count, batch_piece **piece, error *err);
/* The batch takes the piece's memory. */
status batch_piece_give(batch_piece *self, struct ArrowArray *batch, error *err);
void batch_piece_destroy(batch_piece *self);

typedef struct file_sink {
    void *context;
    status (*write)(void *context, span data, error *err);
} file_sink;

/* These two append. */
status conversion_head(const conversion *self, buffer *head, error *err);
status conversion_encode(const conversion *self, batch_piece *const *pieces, size_t count, buffer *body,
                         buffer *note, error *err);
/* `offset` is where the tail starts. */
status conversion_tail(const conversion *self, const module_placed *groups, size_t count, uint64_t offset,
                       file_sink sink, error *err);

#endif
