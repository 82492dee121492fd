#include "io/member_batch.h"

#include "io/codec_magic.h"

bool member_batch_has_room(const member_batch *self, size_t packed_bytes, size_t capacity)
{
    return self->packed.bytes + packed_bytes <= member_most_packed_bytes(capacity);
}

status member_batch_add(member_batch *self, span member, uint8_t *plain, size_t capacity, error *err)
{
    if (member_batch_is_empty(self)) {
        self->plain = plain;
        /* All at once, since growing by steps would overshoot what member_batch_bytes promises. */
        buffer_reserve(&self->packed, member_most_packed_bytes(capacity));
    }
    buffer_append(&self->packed, member.data, member.bytes);
    return buffer_status(&self->packed, err);
}

status member_batch_decode(member_batch *self, const char *name, error *err)
{
    span rest = buffer_span(&self->packed);
    member_batch_empty(self);
    while (rest.bytes) {
        codec kind = magic_find(rest).kind;
        const member_format *format = member_format_of(kind);
        member_size size = format->measure(rest);
        void *state;
        TRY(block_coder_state(&self->coder, kind, &state, err));
        span member = {rest.data, size.packed_bytes};
        TRY(member_name_failure(format->decode(state, member, self->plain, size.plain_bytes, err), name,
                                err));
        self->plain += size.plain_bytes;
        rest = (span){rest.data + member.bytes, rest.bytes - member.bytes};
    }
    return STATUS_OK;
}

void member_batch_empty(member_batch *self)
{
    self->packed.bytes = 0;
}

void member_batch_free(member_batch *self)
{
    buffer_free(&self->packed);
    block_coder_clear(&self->coder);
}

size_t member_batch_bytes(size_t capacity)
{
    constexpr size_t DECODER_BYTES = 704 * KIB; /* lz4's is the largest: two blocks and their history. */
    return member_most_packed_bytes(capacity) + DECODER_BYTES;
}
