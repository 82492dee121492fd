/* xz, through liblzma. A member is what xz calls a stream. Each of its blocks states a dictionary of its own,
 * so the decoder's need can grow part of the way through. */
#include "io/member.h"

#include <lzma.h>

/* The encoder takes about twelve times its dictionary, and every worker has one. */
constexpr uint32_t FAST_PRESET = 1;
constexpr uint32_t DICTIONARY_BYTES = 256 * KIB;
/* Covers what lzma_memusage leaves out. */
constexpr size_t CONTEXT_BYTES = 16 * KIB;

static void xz_release(void *state)
{
    lzma_end(state);
}

/* A decoder that may use no memory stops after the first block's header, and says what it would take. */
static member_need xz_need(span ahead)
{
    member_need need = {.header_bytes = LZMA_STREAM_HEADER_SIZE + 1, .decoder_bytes = 64 * KIB};
    if (ahead.bytes < need.header_bytes || ahead.data[LZMA_STREAM_HEADER_SIZE] == 0)
        return need;
    need.header_bytes =
        LZMA_STREAM_HEADER_SIZE + lzma_block_header_size_decode(ahead.data[LZMA_STREAM_HEADER_SIZE]);
    uint64_t limit = 1;
    size_t used = 0, made = 0;
    uint8_t nothing;
    if (lzma_stream_buffer_decode(&limit, 0, nullptr, ahead.data, &used, ahead.bytes, &nothing, &made, 0) ==
        LZMA_MEMLIMIT_ERROR)
        need.decoder_bytes = limit + CONTEXT_BYTES;
    return need;
}

static status xz_begin(void *state, error *err)
{
    return lzma_stream_decoder(state, 1, 0) == LZMA_OK ? STATUS_OK : error_no_memory(err);
}

static status xz_step(void *state, member_step *step, error *err)
{
    lzma_stream *decoder = state;
    decoder->next_in = step->packed.data;
    decoder->avail_in = step->packed.bytes;
    decoder->next_out = step->plain;
    decoder->avail_out = step->capacity;
    lzma_ret result = lzma_memlimit_set(decoder, step->decoder_bytes - CONTEXT_BYTES);
    if (result == LZMA_OK)
        result = lzma_code(decoder, LZMA_RUN);
    step->packed = (span){decoder->next_in, decoder->avail_in};
    step->got = step->capacity - decoder->avail_out;
    step->ended = result == LZMA_STREAM_END;

    switch (result) {
    case LZMA_MEMLIMIT_ERROR:
        step->decoder_bytes = lzma_memusage(decoder) + CONTEXT_BYTES;
        return STATUS_OK;
    case LZMA_OK:
    case LZMA_STREAM_END:
    case LZMA_BUF_ERROR: /* It only wants more input. */
        return STATUS_OK;
    case LZMA_MEM_ERROR:
        return error_no_memory(err);
    case LZMA_OPTIONS_ERROR:
        return error_set(err, STATUS_BAD_INPUT,
                         "the xz data uses a filter that this liblzma lacks; pipe it through xz -dc");
    default:
        return member_damaged(err, "xz");
    }
}

static status xz_pack(void *state, span plain, buffer *packed, error *err)
{
    (void)state;
    lzma_options_lzma options;
    lzma_lzma_preset(&options, FAST_PRESET);
    options.dict_size = DICTIONARY_BYTES;
    lzma_filter filters[] = {{LZMA_FILTER_LZMA2, &options}, {LZMA_VLI_UNKNOWN, nullptr}};

    size_t capacity = lzma_stream_buffer_bound(plain.bytes), packed_bytes = 0;
    uint8_t *member = buffer_reserve(packed, capacity);
    if (!member || lzma_stream_buffer_encode(filters, LZMA_CHECK_CRC64, nullptr, plain.data, plain.bytes,
                                             member, &packed_bytes, capacity) != LZMA_OK)
        return error_no_memory(err);
    packed->bytes += packed_bytes;
    return STATUS_OK;
}

const member_format xz_member_format = {
    .name = "xz",
    .state_bytes = sizeof(lzma_stream),
    .release = xz_release,
    .padding = PADDING_WORDS,
    .need = xz_need,
    .begin = xz_begin,
    .step = xz_step,
    .own_decoder_bytes = DICTIONARY_BYTES + 128 * KIB,
    .most_plain_bytes = 2 * MIB,
    .packing_bytes = 3 * MIB + 256 * KIB,
    .pack = xz_pack,
};
