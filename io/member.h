/* What the compression formats have in common: a file is a series of members (gzip's word; zstd and lz4 say
 * frames), each of which stands alone. One that states both its sizes can be set aside and decoded by any
 * thread. Any other is decoded as a stream. */
#ifndef IO_MEMBER_H
#define IO_MEMBER_H

#include "base/buffer.h"
#include "io/codec.h"

typedef struct member_size {
    size_t packed_bytes; /* If more than was shown, measure again with at least this much. */
    size_t plain_bytes;  /* 0 if the member must be streamed. */
} member_size;

/* One call's worth of streaming. The decoder advances `packed`, and sets `got` and `ended`. */
typedef struct member_step {
    span packed;
    uint8_t *plain;
    size_t capacity;
    size_t got;
    bool ended;
} member_step;

enum {
    MEMBER_HEADER_BYTES = 18, /* What `measure` must be shown, unless the input ends first. */
    MEMBER_MOST_BLOCKS = 4096 /* A member of more is streamed, which bounds the cost of measuring. */
};

/* Small enough that several fit a block of input, and large enough for the fast levels' windows. */
constexpr size_t MEMBER_FRAME_BYTES = 512 * KIB;

/* `state` is the format's own, from block_coder_state. Errors do not name the file. */
typedef struct member_format {
    const char *name;
    size_t state_bytes;
    void (*release)(void *state);

    member_size (*measure)(span ahead);
    status (*decode)(void *state, span packed, uint8_t *plain, size_t plain_bytes, error *err);
    status (*stream_begin)(void *state, size_t window_bytes, error *err);
    status (*stream_step)(void *state, member_step *step, error *err);

    size_t most_plain_bytes; /* Of a member that `pack` makes. */
    size_t packing_bytes;    /* The heap that `pack` takes. */
    /* Appends one member. An empty one ends a file. */
    status (*pack)(void *state, span plain, buffer *packed, error *err);

    /* As block_compress and block_decompress. Null for gzip. */
    status (*compress_block)(void *state, span plain, uint8_t *packed, size_t capacity, size_t *packed_bytes,
                             error *err);
    status (*decompress_block)(void *state, span packed, uint8_t *plain, size_t plain_bytes, error *err);
} member_format;

extern const member_format gzip_member_format, lz4_member_format, zstd_member_format;

const member_format *member_format_of(codec kind);
#define member_damaged(err, format_name) \
    error_set(err, STATUS_BAD_INPUT, "the %s data is damaged", format_name)

/* All zero is a coder with no contexts yet. */
struct block_coder {
    void *states[CODEC_GZIP + 1];
};

status block_coder_state(block_coder *self, codec kind, void **state, error *err);
void block_coder_clear(block_coder *self);

#endif
