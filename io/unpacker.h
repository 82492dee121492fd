/* Reads a series of compressed members. Those that state their sizes and fit the claim are only copied into a
 * batch. The rest are decoded on the spot, step by step. The decoder and the look-ahead stay within a limit.
 */
#ifndef IO_UNPACKER_H
#define IO_UNPACKER_H

#include "io/lookahead.h"
#include "io/member_batch.h"

/* All zero is one that was never started, and may be cleared. */
typedef struct unpacker {
    lookahead *stored;
    const char *name;
    size_t limit_bytes;
    size_t decoder_bytes; /* The most that `coder` holds now. */
    size_t wanted_bytes;  /* The most that any member so far has wanted, look-ahead included. */
    block_coder coder;
    codec last_kind;   /* Of the latest member. */
    bool is_under_way; /* That member is being decoded step by step. */
    bool must_go_on;   /* It was BGZF with content, and such a file ends with an empty member. */
} unpacker;

/* Waits for no byte that cannot matter. Where the file's name gives a codec, a magic number alone decides. */
status unpacker_recognise(lookahead *stored, codec named, bool *is_compressed, error *err);
/* Borrows `stored` and `name`. */
status unpacker_start(unpacker *self, lookahead *stored, const char *name, size_t limit_bytes, error *err);
void unpacker_clear(unpacker *self);

void unpacker_limit(unpacker *self, size_t limit_bytes);
/* Sets `wanted_bytes` from the next member's header, without making its decoder. */
status unpacker_probe(unpacker *self, error *err);

/* A source_producer's read. */
status unpacker_read(void *context, uint8_t *data, size_t capacity, size_t *got, error *err);
/* Adds to the `bytes` of `data` that are already claimed, leaving what it can to the empty batch. */
status unpacker_claim(unpacker *self, member_batch *batch, uint8_t *data, size_t capacity, size_t *bytes,
                      error *err);

#endif
