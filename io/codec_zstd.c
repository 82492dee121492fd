/* zstd. A frame that states its content size is measured by hopping over its block headers, and is then
 * decoded straight into place, with no window. */
#include "io/member.h"

#include "base/show.h"

#include <zstd.h>
#include <zstd_errors.h>

enum { FAST_LEVEL = 1, LEAST_WINDOW_LOG = 23, MOST_WINDOW_LOG = 31 };

typedef struct zstd_state {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    int window_log;
} zstd_state;

static void zstd_release(void *state)
{
    zstd_state *self = state;
    ZSTD_freeCCtx(self->compressor);
    ZSTD_freeDCtx(self->decompressor);
}

/* The layout is in RFC 8878, section 3.1.1. */
static member_size zstd_measure(span ahead)
{
    enum { BLOCK_HEADER_BYTES = 3, CHECKSUM_BYTES = 4, REPEATED_BYTE_BLOCK = 1 };
    static const uint8_t dictionary_bytes[] = {0, 1, 2, 4}, content_size_bytes[] = {0, 2, 4, 8};

    unsigned long long plain_bytes = ZSTD_getFrameContentSize(ahead.data, ahead.bytes);
    if (plain_bytes == ZSTD_CONTENTSIZE_UNKNOWN || plain_bytes == ZSTD_CONTENTSIZE_ERROR)
        return (member_size){};
    unsigned descriptor = ahead.data[4];
    bool single_segment = descriptor & 0x20, has_checksum = descriptor & 0x04;
    size_t at = 5U + !single_segment + dictionary_bytes[descriptor & 3] +
                size_max(content_size_bytes[descriptor >> 6], single_segment);

    for (size_t blocks = 0; blocks < MEMBER_MOST_BLOCKS; blocks++) {
        at += BLOCK_HEADER_BYTES;
        if (at > ahead.bytes)
            return (member_size){at, plain_bytes};
        uint32_t header = load32(ahead.data + at - sizeof header) >> 8;
        at += (header >> 1 & 3) == REPEATED_BYTE_BLOCK ? 1 : header >> 3;
        if (header & 1)
            return (member_size){at + (has_checksum ? CHECKSUM_BYTES : 0), plain_bytes};
    }
    return (member_size){};
}

static status check_decoding(const zstd_state *self, size_t result, error *err)
{
    switch (ZSTD_getErrorCode(result)) {
    case ZSTD_error_no_error:
        return STATUS_OK;
    case ZSTD_error_memory_allocation:
        return error_no_memory(err);
    case ZSTD_error_frameParameter_windowTooLarge:
        return error_set(
            err, STATUS_BAD_INPUT,
            "the zstd data needs a window of more than %s; raise --memory, or decompress it first",
            show_size((uint64_t)1 << self->window_log).text);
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
        TRY(check_decoding(self, result, err));
    return result == plain_bytes ? STATUS_OK : member_damaged(err, "zstd");
}

static status zstd_stream_begin(void *state, size_t window_bytes, error *err)
{
    zstd_state *self = state;
    TRY(make_decompressor(self, err));
    self->window_log = LEAST_WINDOW_LOG;
    while (self->window_log < MOST_WINDOW_LOG && window_bytes >> (self->window_log + 1))
        self->window_log++;
    ZSTD_DCtx_reset(self->decompressor, ZSTD_reset_session_only);
    return check_decoding(
        self, ZSTD_DCtx_setParameter(self->decompressor, ZSTD_d_windowLogMax, self->window_log), err);
}

static status zstd_stream_step(void *state, member_step *step, error *err)
{
    zstd_state *self = state;
    ZSTD_inBuffer in = {step->packed.data, step->packed.bytes, 0};
    ZSTD_outBuffer out = {step->plain, step->capacity, 0};
    size_t result = ZSTD_decompressStream(self->decompressor, &out, &in);
    step->packed = (span){step->packed.data + in.pos, in.size - in.pos};
    step->got = out.pos;
    step->ended = result == 0;
    return check_decoding(self, result, err);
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
    .stream_begin = zstd_stream_begin,
    .stream_step = zstd_stream_step,
    .most_plain_bytes = MEMBER_FRAME_BYTES,
    .packing_bytes = 640 * KIB,
    .pack = zstd_pack,
    .compress_block = zstd_compress_block,
    .decompress_block = zstd_decode,
};
