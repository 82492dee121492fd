/* zstd. A frame that states its content size is measured by hopping over its block headers, and is then
 * decoded straight into place, with no window. */
#include "io/member.h"

#include <zstd.h>
#include <zstd_errors.h>

constexpr int FAST_LEVEL = 1;
constexpr int MOST_WINDOW_LOG = 31;
/* What a decoder holds beside its window: its tables, and three blocks. */
constexpr size_t CONTEXT_BYTES = 192 * KIB + 3 * (size_t)ZSTD_BLOCKSIZE_MAX;

/* A frame's layout is in RFC 8878, section 3.1.1. */
constexpr size_t DESCRIPTOR_OFFSET = 4;
constexpr unsigned IS_SINGLE_SEGMENT = 0x20;
constexpr unsigned HAS_CHECKSUM = 0x04;
constexpr size_t CHECKSUM_BYTES = 4;

typedef struct zstd_state {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
} zstd_state;

static void zstd_release(void *state)
{
    zstd_state *self = state;
    ZSTD_freeCCtx(self->compressor);
    ZSTD_freeDCtx(self->decompressor);
}

static size_t header_bytes(unsigned descriptor)
{
    static const uint8_t dictionary_bytes[] = {0, 1, 2, 4}, content_size_bytes[] = {0, 2, 4, 8};
    bool is_single = descriptor & IS_SINGLE_SEGMENT;
    return DESCRIPTOR_OFFSET + 1 + !is_single + dictionary_bytes[descriptor & 3] +
           size_max(content_size_bytes[descriptor >> 6], is_single);
}

static member_size zstd_measure(span ahead)
{
    constexpr size_t BLOCK_HEADER_BYTES = 3;
    constexpr uint32_t REPEATED_BYTE_BLOCK = 1;

    unsigned long long plain_bytes = ZSTD_getFrameContentSize(ahead.data, ahead.bytes);
    if (plain_bytes == ZSTD_CONTENTSIZE_UNKNOWN || plain_bytes == ZSTD_CONTENTSIZE_ERROR)
        return (member_size){};
    unsigned descriptor = ahead.data[DESCRIPTOR_OFFSET];
    size_t at = header_bytes(descriptor);

    for (size_t blocks = 0; blocks < MEMBER_MOST_BLOCKS; blocks++) {
        at += BLOCK_HEADER_BYTES;
        if (at > ahead.bytes)
            return (member_size){at, plain_bytes};
        uint32_t header = load32(ahead.data + at - sizeof header) >> 8;
        at += (header >> 1 & 3) == REPEATED_BYTE_BLOCK ? 1 : header >> 3;
        if (header & 1)
            return (member_size){at + (descriptor & HAS_CHECKSUM ? CHECKSUM_BYTES : 0), plain_bytes};
    }
    return (member_size){};
}

/* The library's own estimate is not part of its stable interface. */
static member_need zstd_need(span ahead)
{
    unsigned descriptor = ahead.bytes > DESCRIPTOR_OFFSET ? ahead.data[DESCRIPTOR_OFFSET] : 0;
    member_need need = {header_bytes(descriptor), CONTEXT_BYTES};
    /* An unknown size is the largest number. */
    size_t window_bytes = ZSTD_getFrameContentSize(ahead.data, ahead.bytes);
    if (window_bytes == ZSTD_CONTENTSIZE_ERROR)
        return need;
    if (!(descriptor & IS_SINGLE_SEGMENT)) {
        unsigned code = ahead.data[DESCRIPTOR_OFFSET + 1];
        window_bytes = size_min(window_bytes, (KIB << (code >> 3)) / 8 * (8 + (code & 7)));
    }
    /* The decoder itself refuses a larger one. */
    need.decoder_bytes += size_min(window_bytes, (size_t)2 << MOST_WINDOW_LOG);
    return need;
}

static status check_decoding(size_t result, error *err)
{
    switch (ZSTD_getErrorCode(result)) {
    case ZSTD_error_no_error:
        return STATUS_OK;
    case ZSTD_error_memory_allocation:
        return error_no_memory(err);
    case ZSTD_error_frameParameter_windowTooLarge:
        return error_set(err, STATUS_BAD_INPUT,
                         "the zstd data is damaged, or needs a window of more than 2 GiB");
    case ZSTD_error_dictionary_wrong:
        return error_set(err, STATUS_BAD_INPUT, "the zstd data needs a dictionary; decompress it first");
    default:
        return member_damaged(err, "zstd");
    }
}

static status make_decompressor(zstd_state *self, error *err)
{
    if (!self->decompressor)
        self->decompressor = ZSTD_createDCtx();
    return self->decompressor ? STATUS_OK : error_no_memory(err);
}

static status zstd_decode(void *state, span packed, uint8_t *plain, size_t plain_bytes, error *err)
{
    zstd_state *self = state;
    TRY(make_decompressor(self, err));
    size_t result = ZSTD_decompressDCtx(self->decompressor, plain, plain_bytes, packed.data, packed.bytes);
    if (ZSTD_getErrorCode(result) != ZSTD_error_frameParameter_windowTooLarge)
        TRY(check_decoding(result, err));
    return result == plain_bytes ? STATUS_OK : member_damaged(err, "zstd");
}

static status zstd_begin(void *state, error *err)
{
    zstd_state *self = state;
    TRY(make_decompressor(self, err));
    ZSTD_DCtx_reset(self->decompressor, ZSTD_reset_session_only);
    return check_decoding(ZSTD_DCtx_setParameter(self->decompressor, ZSTD_d_windowLogMax, MOST_WINDOW_LOG),
                          err);
}

static status zstd_step(void *state, member_step *step, error *err)
{
    zstd_state *self = state;
    ZSTD_inBuffer in = {step->packed.data, step->packed.bytes, 0};
    ZSTD_outBuffer out = {step->plain, step->capacity, 0};
    size_t result = ZSTD_decompressStream(self->decompressor, &out, &in);
    step->packed = (span){step->packed.data + in.pos, in.size - in.pos};
    step->got = out.pos;
    step->ended = result == 0;
    return check_decoding(result, err);
}

static status compress_frame(zstd_state *self, bool checksum, span plain, uint8_t *packed, size_t capacity,
                             size_t *packed_bytes, error *err)
{
    if (!self->compressor)
        self->compressor = ZSTD_createCCtx();
    if (!self->compressor)
        return error_no_memory(err);
    ZSTD_CCtx_reset(self->compressor, ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(self->compressor, ZSTD_c_compressionLevel, FAST_LEVEL);
    ZSTD_CCtx_setParameter(self->compressor, ZSTD_c_checksumFlag, checksum);
    size_t result = ZSTD_compress2(self->compressor, packed, capacity, plain.data, plain.bytes);
    *packed_bytes = ZSTD_isError(result) ? 0 : result;
    if (ZSTD_isError(result) && ZSTD_getErrorCode(result) != ZSTD_error_dstSize_tooSmall)
        return error_no_memory(err);
    return STATUS_OK;
}

static status zstd_pack(void *state, span plain, buffer *packed, error *err)
{
    size_t capacity = ZSTD_compressBound(plain.bytes), packed_bytes;
    uint8_t *frame = buffer_reserve(packed, capacity);
    if (!frame)
        return error_no_memory(err);
    TRY(compress_frame(state, true, plain, frame, capacity, &packed_bytes, err));
    packed->bytes += packed_bytes;
    return STATUS_OK;
}

static status zstd_compress_block(void *state, span plain, uint8_t *packed, size_t capacity,
                                  size_t *packed_bytes, error *err)
{
    return compress_frame(state, false, plain, packed, capacity, packed_bytes, err);
}

const member_format zstd_member_format = {
    .name = "zstd",
    .state_bytes = sizeof(zstd_state),
    .release = zstd_release,
    .measure = zstd_measure,
    .decode = zstd_decode,
    .need = zstd_need,
    .begin = zstd_begin,
    .step = zstd_step,
    .own_decoder_bytes = MEMBER_FRAME_BYTES + CONTEXT_BYTES,
    .most_plain_bytes = MEMBER_FRAME_BYTES,
    .packing_bytes = 640 * KIB,
    .pack = zstd_pack,
    .compress_block = zstd_compress_block,
    .decompress_block = zstd_decode,
};
