/* Reads a series of compressed members. Those that state their sizes and fit the claim are only copied into a
 * batch, which the worker decodes once it has let go of the source. The rest are decoded on the spot. */
#ifndef IO_UNPACKER_H
#define IO_UNPACKER_H

#include "io/lookahead.h"
#include "io/member.h"

/* Set the first three; the rest starts as zero. */
typedef struct unpacker {
    lookahead *stored;
    const char *name;
    size_t window_bytes;
    block_coder coder;
    codec streaming; /* The format of the member under way, if one is. */
    bool must_go_on; /* The last member was BGZF with content, and such a file ends with an empty one. */
} unpacker;

typedef struct member_batch {
    buffer packed;
    uint8_t *plain; /* Where the members go, one after another. */
    block_coder coder;
} member_batch;

/* Tells compressed data by its first bytes, and waits for no byte that cannot matter. Where the file's name
 * says that it is compressed, the magic number alone decides. */
status unpacker_recognise(lookahead *stored, bool named_so, bool *is_compressed, error *err);
void unpacker_clear(unpacker *self);

/* A source_producer's read. */
status unpacker_read(void *context, uint8_t *data, size_t capacity, size_t *got, error *err);
/* Adds to the `bytes` of `data` that are already claimed, leaving what it can to the empty batch. */
status unpacker_claim(unpacker *self, member_batch *batch, uint8_t *data, size_t capacity, size_t *bytes,
                      error *err);

/* Decodes and empties the batch. */
status member_batch_decode(member_batch *self, const char *name, error *err);
void member_batch_clear(member_batch *self);
size_t member_batch_bytes(size_t capacity);

#endif
