#include "io/unpacker.h"

#include <inttypes.h>

typedef enum member_role { MEMBER_DATA, MEMBER_SKIPPABLE, MEMBER_LEGACY } member_role;

/* A magic number, then those bits of the header that are fixed, which tell it from text that begins alike. */
typedef struct signature {
    uint8_t value[5];
    uint8_t mask[5];
    uint8_t magic_bytes;
    uint8_t bytes;
    codec kind;
    member_role role;
} signature;

static const signature signatures[] = {
    {{0x1f, 0x8b, 0x08, 0x00}, {0xff, 0xff, 0xff, 0xe0}, 2, 4, CODEC_GZIP, MEMBER_DATA},
    {{0x28, 0xb5, 0x2f, 0xfd, 0x00}, {0xff, 0xff, 0xff, 0xff, 0x08}, 4, 5, CODEC_ZSTD, MEMBER_DATA},
    {{0x04, 0x22, 0x4d, 0x18, 0x40}, {0xff, 0xff, 0xff, 0xff, 0xc2}, 4, 5, CODEC_LZ4, MEMBER_DATA},
    {{0x50, 0x2a, 0x4d, 0x18}, {0xf0, 0xff, 0xff, 0xff}, 4, 4, CODEC_ZSTD, MEMBER_SKIPPABLE},
    {{0x02, 0x21, 0x4c, 0x18}, {0xff, 0xff, 0xff, 0xff}, 4, 4, CODEC_LZ4, MEMBER_LEGACY},
};

static size_t count_matching(const signature *known, span ahead)
{
    size_t count = 0;
    while (count < size_min(known->bytes, ahead.bytes) &&
           (ahead.data[count] & known->mask[count]) == known->value[count])
        count++;
    return count;
}

static const signature *find_magic(span ahead)
{
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (count_matching(&signatures[i], ahead) >= signatures[i].magic_bytes)
            return &signatures[i];
    return nullptr;
}

/* Reads on for as long as what has come could still be a signature. */
static status await_signature(lookahead *stored, error *err)
{
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        for (size_t count = 0;
             count < signatures[i].bytes && count_matching(&signatures[i], lookahead_ahead(stored)) >= count;
             count++)
            TRY(lookahead_want(stored, count + 1, err));
    return STATUS_OK;
}

status unpacker_recognise(lookahead *stored, bool named_so, bool *is_compressed, error *err)
{
    TRY(await_signature(stored, err));
    span ahead = lookahead_ahead(stored);
    const signature *found = find_magic(ahead);
    *is_compressed =
        found && (named_so || count_matching(found, ahead) == size_min(found->bytes, ahead.bytes));
    return STATUS_OK;
}

void unpacker_clear(unpacker *self)
{
    block_coder_clear(&self->coder);
}

static status name_failure(status result, const char *name, error *err)
{
    if (result == STATUS_BAD_INPUT)
        error_prepend(err, "%s: ", name);
    return result;
}

static status cut_short(const unpacker *self, error *err)
{
    return error_set(err, STATUS_BAD_INPUT, "%s: the compressed data is cut short", self->name);
}

static status skip_frame(unpacker *self, error *err)
{
    const size_t header_bytes = 8;
    TRY(lookahead_want(self->stored, header_bytes, err));
    span ahead = lookahead_ahead(self->stored);
    if (ahead.bytes < header_bytes)
        return cut_short(self, err);
    for (size_t left = header_bytes + load32(ahead.data + 4), step; left; left -= step) {
        TRY(lookahead_want(self->stored, 1, err));
        step = size_min(left, lookahead_ahead(self->stored).bytes);
        if (step == 0)
            return cut_short(self, err);
        lookahead_drop(self->stored, step);
    }
    return STATUS_OK;
}

static status reach_end(unpacker *self, error *err)
{
    if (self->must_go_on)
        return error_set(
            err, STATUS_BAD_INPUT,
            "%s: the BGZF data is cut short, for it lacks its end marker; if it is whole, pipe it "
            "through gzip -dc",
            self->name);
    unpacker_clear(self);
    lookahead_clear(self->stored);
    return STATUS_OK;
}

/* Moves to the next member that holds data. `kind` is CODEC_NONE at the end. */
static status find_member(unpacker *self, codec *kind, error *err)
{
    for (*kind = CODEC_NONE;;) {
        TRY(await_signature(self->stored, err));
        span ahead = lookahead_ahead(self->stored);
        if (ahead.bytes == 0)
            return reach_end(self, err);
        const signature *found = find_magic(ahead);
        if (!found && self->stored->position == 0)
            return error_set(err, STATUS_BAD_INPUT, "%s is not compressed as its name says", self->name);
        if (!found)
            return error_set(
                err, STATUS_BAD_INPUT,
                "%s: the compressed data is damaged or followed by something else, at byte %" PRIu64,
                self->name, self->stored->position);
        if (found->role == MEMBER_LEGACY)
            return error_set(err, STATUS_BAD_INPUT, "%s is in lz4's legacy format; pipe it through lz4 -dc",
                             self->name);
        if (found->role == MEMBER_DATA) {
            *kind = found->kind;
            return STATUS_OK;
        }
        TRY(skip_frame(self, err));
    }
}

/* Room for members that did not compress, with their headers. */
static size_t most_packed_bytes(size_t capacity)
{
    return capacity + capacity / 64 + KIB;
}

/* Has the whole member ahead if it can be set aside in a claim of this capacity; else plain_bytes is 0. */
static status load_member(unpacker *self, codec kind, size_t capacity, member_size *size, error *err)
{
    for (size_t wanted = MEMBER_HEADER_BYTES;; wanted = size->packed_bytes) {
        TRY(lookahead_want(self->stored, wanted, err));
        span ahead = lookahead_ahead(self->stored);
        *size = member_format_of(kind)->measure(ahead);
        if (ahead.bytes < wanted || size->plain_bytes > capacity ||
            size->packed_bytes > most_packed_bytes(capacity))
            size->plain_bytes = 0;
        if (size->plain_bytes == 0 || size->packed_bytes <= ahead.bytes)
            return STATUS_OK;
    }
}

static status begin_stream(unpacker *self, codec kind, error *err)
{
    self->must_go_on = false;
    if (kind == CODEC_GZIP) {
        member_size size;
        TRY(load_member(self, kind, MIB, &size, err));
        self->must_go_on = size.plain_bytes > 0;
    }
    void *state;
    TRY(block_coder_state(&self->coder, kind, &state, err));
    TRY(member_format_of(kind)->stream_begin(state, self->window_bytes, err));
    self->streaming = kind;
    return STATUS_OK;
}

/* Decodes some of the member under way. `got` is 0 only at its end. The decoder is asked before the input is,
 * so that what it holds back never waits on a quiet pipe. */
static status stream_some(unpacker *self, uint8_t *data, size_t capacity, size_t *got, error *err)
{
    const member_format *format = member_format_of(self->streaming);
    member_step step = {.capacity = capacity};
    step.plain = data;
    while (step.got == 0 && !step.ended) {
        span ahead = step.packed = lookahead_ahead(self->stored);
        TRY(name_failure(format->stream_step(self->coder.states[self->streaming], &step, err), self->name,
                         err));
        lookahead_drop(self->stored, ahead.bytes - step.packed.bytes);
        if (step.got == 0 && !step.ended && step.packed.bytes == ahead.bytes) {
            if (self->stored->ended)
                return cut_short(self, err);
            TRY(lookahead_want(self->stored, ahead.bytes + 1, err));
        }
    }
    *got = step.got;
    if (step.ended)
        self->streaming = CODEC_NONE;
    return STATUS_OK;
}

status unpacker_read(void *context, uint8_t *data, size_t capacity, size_t *got, error *err)
{
    unpacker *self = context;
    lookahead_pace(self->stored, capacity);
    for (*got = 0; *got == 0;) {
        if (self->streaming == CODEC_NONE) {
            codec kind;
            TRY(find_member(self, &kind, err));
            if (kind == CODEC_NONE)
                break;
            TRY(begin_stream(self, kind, err));
        }
        TRY(stream_some(self, data, capacity, got, err));
    }
    return STATUS_OK;
}

static status set_aside(unpacker *self, codec kind, member_size size, member_batch *batch, size_t capacity,
                        error *err)
{
    /* All at once, since growing by steps would overshoot what member_batch_bytes promises. */
    if (batch->packed.bytes == 0)
        buffer_reserve(&batch->packed, most_packed_bytes(capacity));
    buffer_append(&batch->packed, lookahead_ahead(self->stored).data, size.packed_bytes);
    lookahead_drop(self->stored, size.packed_bytes);
    self->must_go_on = kind == CODEC_GZIP;
    return buffer_status(&batch->packed, err);
}

status unpacker_claim(unpacker *self, member_batch *batch, uint8_t *data, size_t capacity, size_t *bytes,
                      error *err)
{
    lookahead_pace(self->stored, capacity);
    while (*bytes < capacity) {
        if (self->streaming != CODEC_NONE) {
            size_t got;
            TRY(stream_some(self, data + *bytes, capacity - *bytes, &got, err));
            *bytes += got;
            continue;
        }
        codec kind;
        member_size size;
        TRY(find_member(self, &kind, err));
        if (kind == CODEC_NONE)
            break;
        TRY(load_member(self, kind, capacity, &size, err));
        if (size.plain_bytes == 0 && batch->packed.bytes == 0) {
            TRY(begin_stream(self, kind, err));
            continue;
        }
        if (size.plain_bytes == 0 || size.plain_bytes > capacity - *bytes ||
            batch->packed.bytes + size.packed_bytes > most_packed_bytes(capacity))
            break;
        if (batch->packed.bytes == 0)
            batch->plain = data + *bytes;
        TRY(set_aside(self, kind, size, batch, capacity, err));
        *bytes += size.plain_bytes;
    }
    return STATUS_OK;
}

status member_batch_decode(member_batch *self, const char *name, error *err)
{
    span rest = buffer_span(&self->packed);
    self->packed.bytes = 0;
    while (rest.bytes) {
        codec kind = find_magic(rest)->kind;
        const member_format *format = member_format_of(kind);
        member_size size = format->measure(rest);
        void *state;
        TRY(block_coder_state(&self->coder, kind, &state, err));
        span member = {rest.data, size.packed_bytes};
        TRY(name_failure(format->decode(state, member, self->plain, size.plain_bytes, err), name, err));
        self->plain += size.plain_bytes;
        rest = (span){rest.data + member.bytes, rest.bytes - member.bytes};
    }
    return STATUS_OK;
}

void member_batch_clear(member_batch *self)
{
    buffer_free(&self->packed);
    block_coder_clear(&self->coder);
}

size_t member_batch_bytes(size_t capacity)
{
    const size_t decoder_bytes = 704 * KIB; /* lz4's is the largest: two blocks and their history. */
    return most_packed_bytes(capacity) + decoder_bytes;
}
