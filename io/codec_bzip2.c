/* bzip2, through libbz2. A member is what bzip2 calls a stream, and states neither of its sizes. */
#include "io/member.h"

#include <bzlib.h>

/* A level is a block size in these units. The encoder takes eight bytes for each, and every worker has one.
 */
constexpr size_t LEVEL_BYTES = 100'000;
constexpr int OWN_LEVEL = 3;
constexpr size_t DECODER_LEVEL_BYTES = 4 * LEVEL_BYTES;
constexpr size_t CONTEXT_BYTES = 72 * KIB;

static void bzip2_release(void *state)
{
    BZ2_bzDecompressEnd(state);
}

static member_need bzip2_need(span ahead)
{
    constexpr size_t LEVEL_OFFSET = 3;
    size_t level = ahead.bytes > LEVEL_OFFSET ? ahead.data[LEVEL_OFFSET] & 0x0f : 0;
    return (member_need){LEVEL_OFFSET + 1, level * DECODER_LEVEL_BYTES + CONTEXT_BYTES};
}

static status bzip2_begin(void *state, error *err)
{
    BZ2_bzDecompressEnd(state);
    return BZ2_bzDecompressInit(state, 0, 0) == BZ_OK ? STATUS_OK : error_no_memory(err);
}

static status bzip2_step(void *state, member_step *step, error *err)
{
    bz_stream *decoder = state;
    decoder->next_in = (char *)step->packed.data;
    decoder->avail_in = (unsigned)size_min(step->packed.bytes, GIB);
    decoder->next_out = (char *)step->plain;
    decoder->avail_out = (unsigned)size_min(step->capacity, GIB);
    int result = BZ2_bzDecompress(decoder);
    if (result != BZ_OK && result != BZ_STREAM_END)
        return result == BZ_MEM_ERROR ? error_no_memory(err) : member_damaged(err, "bzip2");

    step->packed.bytes -= (size_t)((uint8_t *)decoder->next_in - step->packed.data);
    step->packed.data = (uint8_t *)decoder->next_in;
    step->got = (size_t)((uint8_t *)decoder->next_out - step->plain);
    step->ended = result == BZ_STREAM_END;
    return STATUS_OK;
}

static status bzip2_pack(void *state, span plain, buffer *packed, error *err)
{
    (void)state;
    /* The bound is the one in bzip2's manual. */
    unsigned packed_bytes = (unsigned)(plain.bytes + plain.bytes / 100 + 601);
    char *member = (char *)buffer_reserve(packed, packed_bytes);
    if (!member || BZ2_bzBuffToBuffCompress(member, &packed_bytes, (char *)plain.data, (unsigned)plain.bytes,
                                            OWN_LEVEL, 0, 0) != BZ_OK)
        return error_no_memory(err);
    packed->bytes += packed_bytes;
    return STATUS_OK;
}

const member_format bzip2_member_format = {
    .name = "bzip2",
    .state_bytes = sizeof(bz_stream),
    .release = bzip2_release,
    .padding = PADDING_AT_END,
    .need = bzip2_need,
    .begin = bzip2_begin,
    .step = bzip2_step,
    .own_decoder_bytes = OWN_LEVEL * DECODER_LEVEL_BYTES + CONTEXT_BYTES,
    .most_plain_bytes = 256 * KIB,
    .packing_bytes = 400 * KIB + 8 * LEVEL_BYTES * OWN_LEVEL,
    .pack = bzip2_pack,
};
