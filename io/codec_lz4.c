/* lz4: frames for files, and bare blocks for temp data. A block does not state its decoded size, and a
 * frame's checksum runs through all its blocks, so the frame is the unit that is decoded in parallel. */
#include "io/member.h"

#include <lz4.h>
#include <lz4frame.h>

constexpr size_t BLOCK_SIZE_OFFSET = 5;
/* What a decoder holds beside two blocks, mostly the history of linked ones. */
constexpr size_t CONTEXT_BYTES = 140 * KIB;

typedef struct lz4_state {
    LZ4F_dctx *decompressor;
} lz4_state;

static void lz4_release(void *state)
{
    LZ4F_freeDecompressionContext(((lz4_state *)state)->decompressor);
}

static member_size lz4_measure(span ahead)
{
    constexpr unsigned HAS_DICTIONARY = 0x01;
    constexpr unsigned HAS_CHECKSUM = 0x04;
    constexpr unsigned HAS_SIZE = 0x08;
    constexpr unsigned HAS_BLOCK_CHECKSUMS = 0x10;
    constexpr uint32_t BLOCK_SIZE_MASK = 0x7fffffff;
    constexpr size_t SIZE_OFFSET = 6;
    constexpr size_t HEADER_BYTES = 15;
    constexpr size_t WORD_BYTES = 4;

    if (ahead.bytes < HEADER_BYTES)
        return (member_size){};
    unsigned flags = ahead.data[4];
    /* A decoder holds two of the largest block. Each worker can afford that only for small ones. */
    if ((flags & (HAS_SIZE | HAS_DICTIONARY)) != HAS_SIZE ||
        ahead.data[BLOCK_SIZE_OFFSET] >> 4 > LZ4F_max256KB)
        return (member_size){};
    size_t plain_bytes = load64(ahead.data + SIZE_OFFSET), at = HEADER_BYTES;

    for (size_t blocks = 0; blocks < MEMBER_MOST_BLOCKS; blocks++) {
        at += WORD_BYTES;
        if (at > ahead.bytes)
            return (member_size){at, plain_bytes};
        uint32_t header = load32(ahead.data + at - WORD_BYTES);
        if (header == 0)
            return (member_size){at + (flags & HAS_CHECKSUM ? WORD_BYTES : 0), plain_bytes};
        at += (header & BLOCK_SIZE_MASK) + (flags & HAS_BLOCK_CHECKSUMS ? WORD_BYTES : 0);
    }
    return (member_size){};
}

static member_need lz4_need(span ahead)
{
    unsigned size_code = ahead.bytes > BLOCK_SIZE_OFFSET ? ahead.data[BLOCK_SIZE_OFFSET] >> 4 & 7 : 0;
    size_t block_bytes = (size_t)256 << 2 * size_code;
    return (member_need){BLOCK_SIZE_OFFSET + 1, 2 * block_bytes + CONTEXT_BYTES};
}

static status lz4_begin(void *state, error *err)
{
    lz4_state *self = state;
    if (!self->decompressor &&
        LZ4F_isError(LZ4F_createDecompressionContext(&self->decompressor, LZ4F_VERSION)))
        return error_no_memory(err);
    LZ4F_resetDecompressionContext(self->decompressor);
    return STATUS_OK;
}

static status lz4_step(void *state, member_step *step, error *err)
{
    lz4_state *self = state;
    size_t used = step->packed.bytes;
    step->got = step->capacity;
    size_t result =
        LZ4F_decompress(self->decompressor, step->plain, &step->got, step->packed.data, &used, nullptr);
    if (LZ4F_isError(result)) {
        LZ4F_freeDecompressionContext(self->decompressor);
        self->decompressor = nullptr;
        /* The shared library gives its errors names, but no stable codes. */
        return strstr(LZ4F_getErrorName(result), "allocation") ? error_no_memory(err)
                                                               : member_damaged(err, "lz4");
    }
    step->packed = (span){step->packed.data + used, step->packed.bytes - used};
    step->ended = result == 0;
    return STATUS_OK;
}

static status lz4_decode(void *state, span packed, uint8_t *plain, size_t plain_bytes, error *err)
{
    member_step step = {.packed = packed, .capacity = plain_bytes};
    step.plain = plain;
    TRY(lz4_begin(state, err));
    TRY(lz4_step(state, &step, err));
    return step.ended && step.got == plain_bytes ? STATUS_OK : member_damaged(err, "lz4");
}

static status lz4_pack(void *state, span plain, buffer *packed, error *err)
{
    (void)state;
    const LZ4F_preferences_t preferences = {.frameInfo = {.blockSizeID = LZ4F_max256KB,
                                                          .blockMode = LZ4F_blockIndependent,
                                                          .contentChecksumFlag = LZ4F_contentChecksumEnabled,
                                                          .contentSize = plain.bytes}};
    size_t capacity = LZ4F_compressFrameBound(plain.bytes, &preferences);
    uint8_t *frame = buffer_reserve(packed, capacity);
    if (!frame)
        return error_no_memory(err);
    size_t result = LZ4F_compressFrame(frame, capacity, plain.data, plain.bytes, &preferences);
    if (LZ4F_isError(result))
        return error_no_memory(err);
    packed->bytes += result;
    return STATUS_OK;
}

static int block_size(size_t bytes)
{
    return (int)size_min(bytes, INT32_MAX);
}

static status lz4_compress_block(void *state, span plain, uint8_t *packed, size_t capacity,
                                 size_t *packed_bytes, error *err)
{
    (void)state;
    (void)err;
    *packed_bytes = (size_t)LZ4_compress_default((const char *)plain.data, (char *)packed,
                                                 block_size(plain.bytes), block_size(capacity));
    return STATUS_OK;
}

static status lz4_decompress_block(void *state, span packed, uint8_t *plain, size_t plain_bytes, error *err)
{
    (void)state;
    int got = LZ4_decompress_safe((const char *)packed.data, (char *)plain, block_size(packed.bytes),
                                  block_size(plain_bytes));
    return got >= 0 && (size_t)got == plain_bytes ? STATUS_OK : member_damaged(err, "lz4");
}

const member_format lz4_member_format = {
    .name = "lz4",
    .state_bytes = sizeof(lz4_state),
    .release = lz4_release,
    .measure = lz4_measure,
    .decode = lz4_decode,
    .need = lz4_need,
    .begin = lz4_begin,
    .step = lz4_step,
    .own_decoder_bytes = 512 * KIB + CONTEXT_BYTES,
    .most_plain_bytes = MEMBER_FRAME_BYTES,
    .packing_bytes = 32 * KIB,
    .pack = lz4_pack,
    .compress_block = lz4_compress_block,
    .decompress_block = lz4_decompress_block,
};
