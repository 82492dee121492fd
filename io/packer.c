/* Text is converted a piece at a time, so a packer's memory does not depend on the stretch that it is given.
 */
#include "io/packer.h"

#include "io/member.h"
#include "io/transcoder.h"

constexpr size_t PIECE_BYTES = 128 * KIB;
/* UTF-32 takes four bytes for one, and a buffer may be half as large again as its contents. */
constexpr size_t ENCODED_PIECE_BYTES = 6 * PIECE_BYTES;

struct packer {
    codec kind;
    transcoder *converter;
    buffer encoded;
    block_coder coder;
};

status packer_create(codec kind, const char *encoding, packer **created, error *err)
{
    SCOPED(packer) *self = calloc(1, sizeof *self);
    if (!self)
        return error_no_memory(err);
    self->kind = kind;
    if (encoding)
        TRY(transcoder_create(encoding, &self->converter, err));
    *created = self;
    self = nullptr;
    return STATUS_OK;
}

void packer_destroy(packer *self)
{
    if (!self)
        return;
    transcoder_destroy(self->converter);
    buffer_free(&self->encoded);
    block_coder_clear(&self->coder);
    free(self);
}

size_t packer_bytes(codec kind, const char *encoding)
{
    size_t bytes = sizeof(packer) + (encoding ? TRANSCODER_BYTES : 0);
    if (kind != CODEC_NONE)
        bytes += member_format_of(kind)->packing_bytes + (encoding ? ENCODED_PIECE_BYTES : 0);
    return bytes;
}

static status pack_member(packer *self, span plain, buffer *packed, error *err)
{
    void *state;
    TRY(block_coder_state(&self->coder, self->kind, &state, err));
    return member_format_of(self->kind)->pack(state, plain, packed, err);
}

static status pack_members(packer *self, span plain, buffer *packed, error *err)
{
    size_t most_bytes = member_format_of(self->kind)->most_plain_bytes;
    for (size_t at = 0; at < plain.bytes; at += most_bytes)
        TRY(pack_member(self, (span){plain.data + at, size_min(most_bytes, plain.bytes - at)}, packed, err));
    return STATUS_OK;
}

/* The first piece of `text`, ending on a whole character. */
static span first_piece(span text)
{
    constexpr size_t MOST_CONTINUATION_BYTES = 3;
    if (text.bytes <= PIECE_BYTES)
        return text;
    size_t bytes = PIECE_BYTES;
    while (bytes > PIECE_BYTES - MOST_CONTINUATION_BYTES && (text.data[bytes] & 0xc0) == 0x80)
        bytes--;
    return (span){text.data, bytes};
}

status packer_pack(packer *self, span plain, buffer *packed, error *err)
{
    if (self->kind == CODEC_NONE) {
        if (self->converter)
            return transcoder_encode(self->converter, plain, packed, err);
        buffer_append(packed, plain.data, plain.bytes);
        return buffer_status(packed, err);
    }
    if (!self->converter)
        return pack_members(self, plain, packed, err);
    while (plain.bytes) {
        span piece = first_piece(plain);
        self->encoded.bytes = 0;
        TRY(transcoder_encode(self->converter, piece, &self->encoded, err));
        TRY(pack_members(self, buffer_span(&self->encoded), packed, err));
        plain = (span){plain.data + piece.bytes, plain.bytes - piece.bytes};
    }
    return STATUS_OK;
}

status packer_finish(packer *self, buffer *packed, error *err)
{
    return self->kind == CODEC_NONE ? STATUS_OK : pack_member(self, span_of_text(""), packed, err);
}
