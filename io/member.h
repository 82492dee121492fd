/* What the compression formats have in common: a file is a series of members (gzip's word; zstd and lz4 say
 * frames, xz and bzip2 streams), each of which stands alone. One that states both its sizes can be set aside
 * and decoded by any thread. Any other is decoded step by step. */
#ifndef IO_MEMBER_H
#define IO_MEMBER_H

#include "base/buffer.h"
#include "io/codec.h"

typedef struct member_size {
    size_t packed_bytes; /* If more than was shown, measure again with at least this much. */
    size_t plain_bytes;  /* 0 if the member must be decoded step by step. */
} member_size;

/* What decoding a member step by step takes. */
typedef struct member_need {
    size_t header_bytes; /* If more than was shown, ask again with at least this much. */
    size_t decoder_bytes;
} member_need;

/* The zero bytes that may follow a member: none, any up to the end of the file, or whole 4-byte words. */
typedef enum member_padding { PADDING_NONE, PADDING_AT_END, PADDING_WORDS } member_padding;

/* One call of a decoder, which advances `packed`, and sets `got` and `ended`. */
typedef struct member_step {
    span packed;
    uint8_t *plain;
    size_t capacity;
    size_t decoder_bytes; /* The heap that it may take. One that needs more raises this, and stops. */
    size_t got;
    bool ended;
} member_step;

/* What `measure` must be shown, unless the input ends first. */
constexpr size_t MEMBER_HEADER_BYTES = 18;
/* A member of more is decoded step by step, which bounds the cost of measuring. */
constexpr size_t MEMBER_MOST_BLOCKS = 4096;

/* Small enough that several fit a block of input, and large enough for the fast levels' windows. */
constexpr size_t MEMBER_FRAME_BYTES = 512 * KIB;

/* `state` is the format's own, from block_coder_state. Errors do not name the file. */
typedef struct member_format {
    const char *name;
    size_t state_bytes;
    void (*release)(void *state);

    member_padding padding;

    /* Null for a format whose members do not state their sizes. */
    member_size (*measure)(span ahead);
    status (*decode)(void *state, span packed, uint8_t *plain, size_t plain_bytes, error *err);

    member_need (*need)(span ahead);
    status (*begin)(void *state, error *err);
    status (*step)(void *state, member_step *step, error *err);

    size_t own_decoder_bytes; /* The most that `need` gives for a member that `pack` makes. */
    size_t most_plain_bytes;  /* Of a member that `pack` makes. */
    size_t packing_bytes;     /* The heap that `pack` takes. */
    /* Appends one member. An empty one ends a file. */
    status (*pack)(void *state, span plain, buffer *packed, error *err);

    /* As block_compress and block_decompress. Only lz4 and zstd have them. */
    status (*compress_block)(void *state, span plain, uint8_t *packed, size_t capacity, size_t *packed_bytes,
                             error *err);
    status (*decompress_block)(void *state, span packed, uint8_t *plain, size_t plain_bytes, error *err);
} member_format;

extern const member_format gzip_member_format, lz4_member_format, zstd_member_format, xz_member_format,
    bzip2_member_format;

const member_format *member_format_of(codec kind);
#define member_damaged(err, format_name) \
    error_set(err, STATUS_BAD_INPUT, "the %s data is damaged", format_name)

static inline status member_name_failure(status result, const char *name, error *err)
{
    if (result == STATUS_BAD_INPUT)
        error_prepend(err, "%s: ", name);
    return result;
}

/* Room for members that did not compress, with their headers. */
static inline size_t member_most_packed_bytes(size_t plain_bytes)
{
    return plain_bytes + plain_bytes / 64 + KIB;
}

/* All zero is a coder with no contexts yet. */
struct block_coder {
    void *states[CODEC_COUNT];
};

status block_coder_state(block_coder *self, codec kind, void **state, error *err);
void block_coder_clear(block_coder *self);

#endif
