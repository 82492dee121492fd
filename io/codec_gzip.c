/* gzip. ISA-L is fastest at compressing and at decoding step by step; libdeflate is fastest on a whole
 * member. We write BGZF, which any gzip reads, because its members state their size and so can be read back
 * in parallel. */
#include "io/member.h"

#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <stdlib.h>

constexpr size_t BGZF_HEADER_BYTES = 18;
constexpr size_t BGZF_SIZE_OFFSET = 16;
constexpr size_t BGZF_TRAILER_BYTES = 8;
constexpr size_t BGZF_EMPTY_BYTES = BGZF_HEADER_BYTES + 2 + BGZF_TRAILER_BYTES;
constexpr size_t BGZF_MOST_BYTES = 0x10000;
constexpr size_t BGZF_MOST_PLAIN_BYTES = 0xff00; /* Fits a member even when it does not compress. */

/* Readers know this exact member as the end of the file. Others differ from its header only in their size. */
static const uint8_t bgzf_empty[BGZF_EMPTY_BYTES] = {
    0x1f, 0x8b, 8, 4, 0, 0, 0, 0, 0, 0xff, 6, 0, 'B', 'C', 2, 0, BGZF_EMPTY_BYTES - 1, 0, 3};

typedef struct gzip_inflater {
    struct inflate_state inflater;
    struct isal_gzip_header header;
    bool in_header;
} gzip_inflater;

typedef struct gzip_deflater {
    struct isal_zstream stream;
    alignas(16) uint8_t tables[ISAL_DEF_LVL1_DEFAULT];
} gzip_deflater;

typedef struct gzip_state {
    struct libdeflate_decompressor *whole;
    gzip_inflater *stepwise;
    gzip_deflater *deflater;
} gzip_state;

constexpr size_t DECODER_BYTES = sizeof(gzip_inflater) + 4 * KIB;

static void gzip_release(void *state)
{
    gzip_state *self = state;
    libdeflate_free_decompressor(self->whole);
    free(self->stepwise);
    free(self->deflater);
}

/* 0 unless the member is BGZF. */
static size_t bgzf_packed_bytes(span ahead)
{
    constexpr size_t FIXED_BYTES = 4;
    constexpr size_t EXTRA_OFFSET = 10;
    if (ahead.bytes < BGZF_HEADER_BYTES || memcmp(ahead.data, bgzf_empty, FIXED_BYTES) != 0 ||
        memcmp(ahead.data + EXTRA_OFFSET, bgzf_empty + EXTRA_OFFSET, BGZF_SIZE_OFFSET - EXTRA_OFFSET) != 0)
        return 0;
    return 1 + (ahead.data[BGZF_SIZE_OFFSET] | (size_t)ahead.data[BGZF_SIZE_OFFSET + 1] << 8);
}

static member_size gzip_measure(span ahead)
{
    size_t packed_bytes = bgzf_packed_bytes(ahead);
    if (packed_bytes < BGZF_EMPTY_BYTES)
        return (member_size){};
    if (packed_bytes > ahead.bytes)
        return (member_size){packed_bytes, BGZF_MOST_BYTES};
    return (member_size){packed_bytes, load32(ahead.data + packed_bytes - sizeof(uint32_t))};
}

static status gzip_decode(void *state, span packed, uint8_t *plain, size_t plain_bytes, error *err)
{
    gzip_state *self = state;
    if (!self->whole)
        self->whole = libdeflate_alloc_decompressor();
    if (!self->whole)
        return error_no_memory(err);
    size_t used;
    enum libdeflate_result result = libdeflate_gzip_decompress_ex(self->whole, packed.data, packed.bytes,
                                                                  plain, plain_bytes, &used, nullptr);
    return result == LIBDEFLATE_SUCCESS && used == packed.bytes ? STATUS_OK : member_damaged(err, "gzip");
}

static member_need gzip_need(span)
{
    return (member_need){.decoder_bytes = DECODER_BYTES};
}

static status gzip_begin(void *state, error *err)
{
    gzip_state *self = state;
    if (!self->stepwise)
        self->stepwise = malloc(sizeof *self->stepwise);
    if (!self->stepwise)
        return error_no_memory(err);
    isal_inflate_init(&self->stepwise->inflater);
    self->stepwise->inflater.crc_flag = ISAL_GZIP_NO_HDR_VER;
    self->stepwise->header = (struct isal_gzip_header){};
    self->stepwise->in_header = true;
    return STATUS_OK;
}

static status gzip_step(void *state, member_step *step, error *err)
{
    gzip_inflater *self = ((gzip_state *)state)->stepwise;
    struct inflate_state *inflater = &self->inflater;
    inflater->next_in = (uint8_t *)step->packed.data;
    inflater->avail_in = (uint32_t)size_min(step->packed.bytes, GIB);
    inflater->next_out = step->plain;
    inflater->avail_out = (uint32_t)size_min(step->capacity, GIB);

    /* isal_inflate could read the header too, but forgets its flags when it arrives in pieces. */
    int result = self->in_header ? isal_read_gzip_header(inflater, &self->header) : ISAL_DECOMP_OK;
    if (result == ISAL_DECOMP_OK) {
        self->in_header = false;
        result = isal_inflate(inflater);
    }
    if (result != ISAL_DECOMP_OK && result != ISAL_END_INPUT)
        return member_damaged(err, "gzip");

    step->packed.bytes -= (size_t)(inflater->next_in - step->packed.data);
    step->packed.data = inflater->next_in;
    step->got = (size_t)(inflater->next_out - step->plain);
    step->ended = inflater->block_state == ISAL_BLOCK_FINISH;
    return STATUS_OK;
}

static status gzip_pack(void *state, span plain, buffer *packed, error *err)
{
    gzip_state *self = state;
    if (plain.bytes == 0) {
        buffer_append(packed, bgzf_empty, sizeof bgzf_empty);
        return buffer_status(packed, err);
    }
    if (!self->deflater)
        self->deflater = calloc(1, sizeof *self->deflater);
    uint8_t *member = buffer_reserve(packed, BGZF_MOST_BYTES);
    if (!self->deflater || !member)
        return error_no_memory(err);

    struct isal_zstream *stream = &self->deflater->stream;
    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->level_buf = self->deflater->tables;
    stream->level_buf_size = sizeof self->deflater->tables;
    stream->gzip_flag = IGZIP_GZIP_NO_HDR;
    stream->end_of_stream = 1;
    stream->next_in = (uint8_t *)plain.data;
    stream->avail_in = (uint32_t)plain.bytes;
    stream->next_out = member + BGZF_HEADER_BYTES;
    stream->avail_out = BGZF_MOST_BYTES - BGZF_HEADER_BYTES;
    if (isal_deflate_stateless(stream) != COMP_OK)
        return error_set(err, STATUS_SYSTEM, "gzip compression failed");

    size_t member_bytes = (size_t)(stream->next_out - member);
    uint16_t stated_size = (uint16_t)(member_bytes - 1);
    memcpy(member, bgzf_empty, BGZF_SIZE_OFFSET);
    memcpy(member + BGZF_SIZE_OFFSET, &stated_size, sizeof stated_size);
    packed->bytes += member_bytes;
    return STATUS_OK;
}

const member_format gzip_member_format = {
    .name = "gzip",
    .state_bytes = sizeof(gzip_state),
    .release = gzip_release,
    .padding = PADDING_AT_END,
    .measure = gzip_measure,
    .decode = gzip_decode,
    .need = gzip_need,
    .begin = gzip_begin,
    .step = gzip_step,
    .own_decoder_bytes = DECODER_BYTES,
    .most_plain_bytes = BGZF_MOST_PLAIN_BYTES,
    .packing_bytes = sizeof(gzip_deflater) + 4 * KIB,
    .pack = gzip_pack,
};

uint32_t codec_crc32(span data)
{
    return libdeflate_crc32(0, data.data, data.bytes);
}
