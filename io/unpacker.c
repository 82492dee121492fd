#include "io/unpacker.h"

#include "base/show.h"
#include "io/codec_magic.h"

#include <inttypes.h>

/* The look-ahead that decoding step by step needs. Setting a member aside needs room for that member too. */
constexpr size_t STEP_ROOM_BYTES = LOOKAHEAD_MOST_STEP_BYTES;

status unpacker_recognise(lookahead *stored, codec named, bool *is_compressed, error *err)
{
    TRY(magic_await(stored, err));
    span ahead = lookahead_ahead(stored);
    member_magic found = magic_find(ahead);
    *is_compressed =
        found.is_sure || (named != CODEC_NONE && (found.role != MEMBER_NONE || magic_is_cut(ahead, named)));
    return STATUS_OK;
}

status unpacker_start(unpacker *self, lookahead *stored, const char *name, size_t limit_bytes, error *err)
{
    *self = (unpacker){.stored = stored, .name = name, .limit_bytes = limit_bytes};
    return lookahead_confine(stored, STEP_ROOM_BYTES, err);
}

void unpacker_clear(unpacker *self)
{
    block_coder_clear(&self->coder);
    self->decoder_bytes = 0;
}

void unpacker_limit(unpacker *self, size_t limit_bytes)
{
    self->limit_bytes = limit_bytes;
}

static status cut_short(const unpacker *self, error *err)
{
    return error_set(err, STATUS_BAD_INPUT, "%s: the compressed data is cut short", self->name);
}

static status not_a_member(const unpacker *self, uint64_t position, error *err)
{
    return error_set(
        err, STATUS_BAD_INPUT,
        "%s: the compressed data is damaged, cut short or followed by something else, at byte %" PRIu64,
        self->name, position);
}

static status skip_frame(unpacker *self, error *err)
{
    constexpr size_t HEADER_BYTES = 8;
    TRY(lookahead_want(self->stored, HEADER_BYTES, err));
    span ahead = lookahead_ahead(self->stored);
    if (ahead.bytes < HEADER_BYTES)
        return cut_short(self, err);
    for (size_t left = HEADER_BYTES + load32(ahead.data + 4), step; left; left -= step) {
        TRY(lookahead_want(self->stored, 1, err));
        step = size_min(left, lookahead_ahead(self->stored).bytes);
        if (step == 0)
            return cut_short(self, err);
        lookahead_drop(self->stored, step);
    }
    return STATUS_OK;
}

/* Drops the zero bytes that the last member's format allows behind it. */
static status skip_padding(unpacker *self, error *err)
{
    member_padding allowed =
        self->last_kind == CODEC_NONE ? PADDING_NONE : member_format_of(self->last_kind)->padding;
    if (allowed == PADDING_NONE)
        return STATUS_OK;
    uint64_t start = self->stored->position;
    span ahead;
    size_t zeros;
    do {
        TRY(lookahead_want(self->stored, 1, err));
        ahead = lookahead_ahead(self->stored);
        for (zeros = 0; zeros < ahead.bytes && ahead.data[zeros] == 0;)
            zeros++;
        lookahead_drop(self->stored, zeros);
    } while (zeros);

    uint64_t bytes = self->stored->position - start;
    bool is_right = allowed == PADDING_WORDS ? bytes % sizeof(uint32_t) == 0 : bytes == 0 || ahead.bytes == 0;
    return is_right ? STATUS_OK : not_a_member(self, start, err);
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
    *kind = CODEC_NONE;
    TRY(skip_padding(self, err));
    for (;;) {
        TRY(magic_await(self->stored, err));
        span ahead = lookahead_ahead(self->stored);
        if (ahead.bytes == 0)
            return reach_end(self, err);
        member_magic found = magic_find(ahead);
        switch (found.role) {
        case MEMBER_DATA:
            *kind = found.kind;
            return STATUS_OK;
        case MEMBER_SKIPPABLE:
            TRY(skip_frame(self, err));
            break;
        case MEMBER_LEGACY:
            return error_set(err, STATUS_BAD_INPUT, "%s is in lz4's legacy format; pipe it through lz4 -dc",
                             self->name);
        case MEMBER_NONE:
            if (self->stored->position)
                return not_a_member(self, self->stored->position, err);
            return error_set(err, STATUS_BAD_INPUT, "%s is cut short, or not compressed as its name says",
                             self->name);
        }
    }
}

static size_t room_for_member(size_t plain_bytes)
{
    return STEP_ROOM_BYTES + member_most_packed_bytes(plain_bytes);
}

/* Our own files begin with a small member, so what is wanted always covers our largest. */
static void note_need(unpacker *self, codec kind, size_t decoder_bytes)
{
    const member_format *format = member_format_of(kind);
    size_t own_bytes = format->own_decoder_bytes +
                       (format->measure ? room_for_member(format->most_plain_bytes) : STEP_ROOM_BYTES);
    self->wanted_bytes = size_max(self->wanted_bytes, size_max(decoder_bytes + STEP_ROOM_BYTES, own_bytes));
}

/* Reads the next member's header. If that is cut short, the decoder will say so. */
static status read_need(unpacker *self, codec kind, size_t *decoder_bytes, error *err)
{
    for (;;) {
        span ahead = lookahead_ahead(self->stored);
        member_need need = member_format_of(kind)->need(ahead);
        *decoder_bytes = need.decoder_bytes;
        if (need.header_bytes <= ahead.bytes || self->stored->ended)
            return STATUS_OK;
        TRY(lookahead_want(self->stored, need.header_bytes, err));
    }
}

status unpacker_probe(unpacker *self, error *err)
{
    codec kind;
    size_t decoder_bytes;
    TRY(find_member(self, &kind, err));
    if (kind != CODEC_NONE) {
        TRY(read_need(self, kind, &decoder_bytes, err));
        note_need(self, kind, decoder_bytes);
    }
    return STATUS_OK;
}

/* Lets the decoder of the member under way take this much, or refuses the member. */
static status grant(unpacker *self, size_t decoder_bytes, error *err)
{
    note_need(self, self->last_kind, decoder_bytes);
    size_t least_bytes = decoder_bytes + size_max(STEP_ROOM_BYTES, lookahead_ahead(self->stored).bytes);
    if (least_bytes > self->limit_bytes)
        return error_set(err, STATUS_BAD_INPUT,
                         "%s: the %s data needs %s to be decompressed, and only %s can be spared; raise "
                         "--memory, or decompress it first",
                         self->name, member_format_of(self->last_kind)->name, show_size(least_bytes).text,
                         show_size(self->limit_bytes).text);
    self->decoder_bytes = decoder_bytes;
    if (decoder_bytes + self->stored->room_bytes > self->limit_bytes)
        return lookahead_confine(self->stored, least_bytes - decoder_bytes, err);
    return STATUS_OK;
}

/* Makes the look-ahead hold a member of this size, if the limit has room for that beside its decoder. */
static status widen_look(unpacker *self, codec kind, size_t plain_bytes, error *err)
{
    size_t room_bytes = room_for_member(plain_bytes), decoder_bytes;
    TRY(read_need(self, kind, &decoder_bytes, err));
    if (room_bytes <= self->stored->room_bytes ||
        room_bytes + size_max(decoder_bytes, self->decoder_bytes) > self->limit_bytes)
        return STATUS_OK;
    return lookahead_confine(self->stored, room_bytes, err);
}

/* Has the whole member ahead if it can be set aside in a claim of this capacity; else plain_bytes is 0. */
static status load_member(unpacker *self, codec kind, size_t capacity, member_size *size, error *err)
{
    const member_format *format = member_format_of(kind);
    *size = (member_size){};
    for (size_t wanted = MEMBER_HEADER_BYTES; format->measure; wanted = size->packed_bytes) {
        TRY(lookahead_want(self->stored, wanted, err));
        span ahead = lookahead_ahead(self->stored);
        *size = format->measure(ahead);
        if (ahead.bytes < wanted || size->plain_bytes > capacity ||
            size->packed_bytes > member_most_packed_bytes(capacity))
            size->plain_bytes = 0;
        if (size->plain_bytes == 0 || size->packed_bytes <= ahead.bytes)
            break;
        TRY(widen_look(self, kind, size->plain_bytes, err));
        if (size->packed_bytes > self->stored->room_bytes) {
            size->plain_bytes = 0;
            break;
        }
    }
    return STATUS_OK;
}

/* A decoder keeps its buffers for the next member, unless that is of another codec or the limit is passed. */
static void enter_member(unpacker *self, codec kind)
{
    if (kind != self->last_kind || self->decoder_bytes + self->stored->room_bytes > self->limit_bytes)
        unpacker_clear(self);
    self->last_kind = kind;
}

static status begin_member(unpacker *self, codec kind, error *err)
{
    member_size size = {};
    if (kind == CODEC_GZIP)
        TRY(load_member(self, kind, MIB, &size, err));
    self->must_go_on = size.plain_bytes > 0;

    size_t decoder_bytes;
    void *state;
    enter_member(self, kind);
    TRY(read_need(self, kind, &decoder_bytes, err));
    TRY(grant(self, size_max(decoder_bytes, self->decoder_bytes), err));
    TRY(block_coder_state(&self->coder, kind, &state, err));
    TRY(member_format_of(kind)->begin(state, err));
    self->is_under_way = true;
    return STATUS_OK;
}

/* Decodes some of the member under way. `got` is 0 only at its end. The decoder is asked before the input is,
 * so that what it holds back never waits on a quiet pipe. */
static status decode_some(unpacker *self, uint8_t *data, size_t capacity, size_t *got, error *err)
{
    const member_format *format = member_format_of(self->last_kind);
    void *state = self->coder.states[self->last_kind];
    member_step step = {.capacity = capacity, .decoder_bytes = self->decoder_bytes};
    step.plain = data;
    while (step.got == 0 && !step.ended) {
        /* The limit may have fallen since the last step, or the decoder may have asked for more. */
        TRY(grant(self, step.decoder_bytes, err));
        span ahead = step.packed = lookahead_ahead(self->stored);
        TRY(member_name_failure(format->step(state, &step, err), self->name, err));
        lookahead_drop(self->stored, ahead.bytes - step.packed.bytes);
        if (step.got == 0 && !step.ended && step.packed.bytes == ahead.bytes &&
            step.decoder_bytes == self->decoder_bytes) {
            if (self->stored->ended || ahead.bytes == self->stored->room_bytes)
                return cut_short(self, err);
            TRY(lookahead_want(self->stored, ahead.bytes + 1, err));
        }
    }
    *got = step.got;
    self->is_under_way = !step.ended;
    return STATUS_OK;
}

status unpacker_read(void *context, uint8_t *data, size_t capacity, size_t *got, error *err)
{
    unpacker *self = context;
    lookahead_pace(self->stored, capacity);
    for (*got = 0; *got == 0;) {
        if (!self->is_under_way) {
            codec kind;
            TRY(find_member(self, &kind, err));
            if (kind == CODEC_NONE)
                break;
            TRY(begin_member(self, kind, err));
        }
        TRY(decode_some(self, data, capacity, got, err));
    }
    return STATUS_OK;
}

status unpacker_claim(unpacker *self, member_batch *batch, uint8_t *data, size_t capacity, size_t *bytes,
                      error *err)
{
    lookahead_pace(self->stored, capacity);
    while (*bytes < capacity) {
        if (self->is_under_way) {
            size_t got;
            TRY(decode_some(self, data + *bytes, capacity - *bytes, &got, err));
            *bytes += got;
            continue;
        }
        codec kind;
        member_size size;
        TRY(find_member(self, &kind, err));
        if (kind == CODEC_NONE)
            break;
        TRY(load_member(self, kind, capacity, &size, err));
        if (size.plain_bytes == 0 && member_batch_is_empty(batch)) {
            TRY(begin_member(self, kind, err));
            continue;
        }
        if (size.plain_bytes == 0 || size.plain_bytes > capacity - *bytes ||
            !member_batch_has_room(batch, size.packed_bytes, capacity))
            break;
        span member = {lookahead_ahead(self->stored).data, size.packed_bytes};
        TRY(member_batch_add(batch, member, data + *bytes, capacity, err));
        lookahead_drop(self->stored, member.bytes);
        enter_member(self, kind);
        self->must_go_on = kind == CODEC_GZIP;
        *bytes += size.plain_bytes;
    }
    return STATUS_OK;
}
