#include "partition/track.h"

/* An oversize record is held once, copied while it grows, unescaped, and may become a key as well. */
constexpr size_t OVERSIZE_COPIES = 3;
/* The part of the pool that one spare buffer may take. */
constexpr size_t SPARE_DIVISOR = 8;
/* Room that is never touched costs nothing, while each move of a growing record takes fresh pages. */
constexpr size_t CARRY_GROWTH = 8;
/* Spares go after so many blocks that needed none. */
constexpr size_t SPARE_PATIENCE_BLOCKS = 16;
/* The scanner has the last word on records that pass the limit by less than this. */
constexpr size_t LIMIT_MARGIN_BYTES = 64 * KIB;

/* Whole pages, so that reads land on one, unless tests have made blocks tiny. */
static size_t carry_room_bytes(size_t block_bytes)
{
    return block_bytes < 16 * KIB ? block_bytes : size_round_up(block_bytes / 4, 4 * KIB);
}

size_t feed_room_bytes(size_t block_bytes)
{
    return carry_room_bytes(block_bytes) + block_bytes + sizeof((format_input){}.line_end);
}

static uint8_t *read_place(const track *self, const feed_reader *reader)
{
    return reader->room + carry_room_bytes(self->context->block_bytes);
}

/* Whether places in the input count rows, and not bytes. */
static bool counts_rows(const track *self)
{
    return format_kind_of(self->context->options->records)->is_columnar;
}

status track_open(track *self, track_context *context, format_input opened, track_extent extent, error *err)
{
    input_stretch stretch = extent.stretch;
    *self = (track){.context = context,
                    .opened = opened,
                    .is_left_out = !stretch.end,
                    .ends_at_split = extent.ends_at_split,
                    .stored_end = size_min(extent.stored_bytes, stretch.end),
                    .lines_above = stretch.start || !stretch.end ? 0 : opened.lines_above,
                    .cutting = {&context->room, 0}};
    if (counts_rows(self)) {
        source_select_records(opened.source, stretch.start, stretch.end);
        self->offset = self->position.records = stretch.start;
        return STATUS_OK;
    }
    uint64_t first_record = source_position(opened.source),
             size = source_size(opened.source) - opened.footer_bytes;
    uint64_t start = size_max(stretch.start, first_record);
    if (size != SOURCE_SIZE_UNKNOWN && (stretch.start || stretch.end != UINT64_MAX))
        source_narrow(opened.source, size_min(start, size),
                      size_clamp(stretch.end, size_min(start, size), size));
    else if (stretch.end)
        TRY(source_skip(opened.source, start - first_record, err));
    self->stored_position = stretch.start ? source_stored_position(opened.source) : 0;
    self->offset = source_position(opened.source);
    return STATUS_OK;
}

static void drop_carry(track *self)
{
    if (self->charged_bytes)
        pool_refund(self->context->memory, self->charged_bytes);
    self->charged_bytes = 0;
    buffer_free(&self->carry);
}

void track_close(track *self)
{
    source_destroy(self->opened.source);
    drop_carry(self);
    *self = (track){};
}

bool track_is_positional(const track *self)
{
    return self->is_left_out || source_size(self->opened.source) != SOURCE_SIZE_UNKNOWN;
}

uint64_t track_left_bytes(const track *self)
{
    return self->stored_end - size_min(self->stored_position, self->stored_end);
}

static size_t most_spare_bytes(const track_context *self)
{
    return pool_limit_bytes(self->memory) / SPARE_DIVISOR;
}

static void drop_spares(track_context *self)
{
    for (buffer *spare = self->spares; spare < self->spares + TRACK_SPARES; spare++) {
        if (spare->capacity)
            pool_refund(self->memory, spare->capacity);
        buffer_free(spare);
    }
}

void track_context_free(track_context *self)
{
    drop_spares(self);
    pthread_mutex_destroy(&self->spare_lock);
    wide_lender_destroy(&self->wide);
    waiting_room_destroy(&self->room);
}

/* Fresh pages would cost more than all else that is done with such a record. They are kept only while such
 * records are common, and the pool has room. */
void track_context_reclaim(track_context *self, block *done)
{
    if (done->charged_bytes)
        pool_refund(self->memory, done->charged_bytes);
    done->charged_bytes = 0;
    if (done->wide)
        wide_give(&self->wide, done->wide);
    done->wide = nullptr;
    pthread_mutex_lock(&self->spare_lock);
    buffer *spare = &self->spares[self->spares[0].data != nullptr];
    self->ordinary_blocks = done->oversize.data ? 0 : self->ordinary_blocks + (done->data.bytes != 0);
    if (self->ordinary_blocks >= SPARE_PATIENCE_BLOCKS) {
        drop_spares(self);
    } else if (done->oversize.data && !spare->data && !done->oversize.failed &&
               done->oversize.capacity <= most_spare_bytes(self)) {
        *spare = done->oversize;
        done->oversize = (buffer){};
        pool_charge(self->memory, spare->capacity);
    }
    pthread_mutex_unlock(&self->spare_lock);
    buffer_free(&done->oversize);
    done->data.bytes = 0;
}

bool track_wants_wide_block(const track *self)
{
    return self->context->wide.block_bytes && line_gauge_wants_wide(&self->lines) &&
           track_is_positional(self) && track_left_bytes(self);
}

/* Leaves the block as it is if there is no room, or no line ends within that. */
static status widen(track *self, const feed_reader *reader, block *next, error *err)
{
    track_context *context = self->context;
    source *from = self->opened.source;
    pthread_mutex_lock(&context->spare_lock);
    drop_spares(context);
    pthread_mutex_unlock(&context->spare_lock);
    allotment taken;
    TRY(wide_take(&context->wide, reader->node, context->options->stop, &taken, err));
    if (!taken.data)
        return STATUS_OK;
    next->wide = taken.owner;
    /* What was carried is read again. */
    if (!self->was_wide) {
        TRY(turn_wait(&self->cutting, self->claims, context->options->stop, err));
        source_move(from, self->offset);
        drop_carry(self);
    }
    wide_search search = {context->options->records, from, reader->claims, read_place(self, reader),
                          context->block_bytes};
    size_t most_bytes = size_min(taken.bytes, self->stored_end - source_position(from)), bytes = 0;
    TRY(wide_measure(&search, most_bytes, &self->lines, &bytes, err));
    if (bytes) {
        next->data = (span){taken.data, bytes};
    } else {
        wide_give(&context->wide, next->wide);
        next->wide = nullptr;
    }
    return STATUS_OK;
}

status track_claim(track *self, const feed_reader *reader, bool is_wide, block *next, uint64_t *claim,
                   error *err)
{
    source *from = self->opened.source;
    next->data = (span){read_place(self, reader), self->is_left_out ? 0 : self->context->block_bytes};
    if (is_wide)
        TRY(widen(self, reader, next, err));
    self->was_wide = next->wide != nullptr;
    if (!self->is_left_out) {
        TRY(source_claim(from, reader->claims, (uint8_t *)next->data.data, next->data.bytes,
                         &next->data.bytes, err));
        self->context->options->counts->bytes_read += source_stored_position(from) - self->stored_position;
        self->stored_position = source_stored_position(from);
    }
    next->place.lines_above = self->claims ? 0 : self->lines_above;
    next->place.ends_track = !next->data.bytes;
    *claim = self->claims++;
    return STATUS_OK;
}

static void extend_carry(track *self, span added)
{
    track_context *context = self->context;
    size_t bytes = self->carry.bytes + added.bytes;
    if (bytes > self->carry.capacity && bytes > carry_room_bytes(context->block_bytes) &&
        !self->carry.failed) {
        pthread_mutex_lock(&context->spare_lock);
        buffer *spare = &context->spares[context->spares[1].capacity > context->spares[0].capacity];
        buffer taken = spare->capacity >= bytes ? *spare : (buffer){};
        if (taken.data)
            *spare = (buffer){};
        pthread_mutex_unlock(&context->spare_lock);
        if (taken.data) {
            taken.bytes = 0;
            buffer_append(&taken, self->carry.data, self->carry.bytes);
            buffer_free(&self->carry);
            self->carry = taken;
            pool_refund(context->memory, self->charged_bytes);
            self->charged_bytes = taken.capacity;
        } else {
            size_t roomy_bytes = size_min(CARRY_GROWTH * bytes, most_spare_bytes(context));
            buffer_reserve(&self->carry, size_max(roomy_bytes, bytes) - self->carry.bytes);
        }
    }
    buffer_append(&self->carry, added.data, added.bytes);
}

static void charge_carry(track *self)
{
    size_t bytes = self->carry.bytes > carry_room_bytes(self->context->block_bytes)
                       ? OVERSIZE_COPIES * self->carry.bytes
                       : 0;
    if (bytes > self->charged_bytes) {
        pool_charge(self->context->memory, bytes - self->charged_bytes);
        self->charged_bytes = bytes;
    }
}

/* Makes the block of the carry and the first `whole_bytes` that were read, and carries the rest. */
static void join_carry(track *self, block *next, uint8_t *data, size_t whole_bytes)
{
    span rest = {data + whole_bytes, next->data.bytes - whole_bytes};
    next->data = (span){data, 0};
    if (whole_bytes || next->place.ends_track) {
        if (self->carry.bytes <= carry_room_bytes(self->context->block_bytes)) {
            next->data = (span){data - self->carry.bytes, self->carry.bytes + whole_bytes};
            if (self->carry.bytes)
                memcpy(data - self->carry.bytes, self->carry.data, self->carry.bytes);
            self->carry.bytes = 0;
        } else {
            extend_carry(self, (span){data, whole_bytes});
            charge_carry(self);
            next->oversize = self->carry;
            next->data = buffer_span(&self->carry);
            next->charged_bytes = self->charged_bytes;
            self->carry = (buffer){.failed = self->carry.failed};
            self->charged_bytes = 0;
        }
    }
    extend_carry(self, rest);
    charge_carry(self);
}

/* A last record that lacks its line end is given one, unless it is a growing log's half-written line. */
static void cut_last(track *self, block *next, uint8_t *data)
{
    if (source_cuts_last_record(self->opened.source))
        self->carry.bytes = 0;
    bool is_marked = self->opened.marks_end && !self->is_left_out;
    next->data.bytes = self->carry.bytes || is_marked ? self->opened.line_end_bytes : 0;
    memcpy(data, self->opened.line_end, next->data.bytes);
    join_carry(self, next, data, next->data.bytes);
}

static status cut(track *self, block *next, uint8_t *data, const cut_probe *probe, error *err)
{
    const feed_options *options = self->context->options;
    size_t whole_bytes = format_cut(options->records, &self->position, probe, next->data);
    /* It was measured to end with a line, and the next wide block has no room in front for a carry. */
    if (next->wide && whole_bytes != next->data.bytes)
        return source_refuse_rewritten(self->opened.source, err);
    if (whole_bytes && !next->wide)
        line_gauge_note_tail(&self->lines, next->data.bytes - whole_bytes);
    if (!whole_bytes && self->carry.bytes > options->record_limit_bytes + LIMIT_MARGIN_BYTES) {
        /* It is the block's fault and not the call's, so that the ledger can find its line. */
        (void)format_refuse_long_record(options->records, &self->position, err);
        self->is_broken = next->is_too_long = true;
        next->data.bytes = 0;
    } else {
        join_carry(self, next, data, whole_bytes);
    }
    return STATUS_OK;
}

status track_complete(track *self, const feed_reader *reader, uint64_t claim, block *next,
                      bool *is_split_wrongly, error *err)
{
    const feed_options *options = self->context->options;
    cut_probe probe = {};
    if (!next->place.ends_track) {
        TRY(source_fill(reader->claims, err));
        next->data.bytes = source_filled_bytes(reader->claims);
        probe = format_probe(options->records, next->data);
    }
    TRY(turn_wait(&self->cutting, claim, options->stop, err));
    double started = tally_start(next->data.bytes);
    *is_split_wrongly =
        next->place.ends_track && self->ends_at_split && self->carry.bytes && !self->is_broken;
    if (self->is_broken)
        next->data.bytes = 0;
    else if (next->place.ends_track)
        cut_last(self, next, read_place(self, reader));
    else
        TRY(cut(self, next, (uint8_t *)next->data.data, &probe, err));
    next->place.start_offset = self->offset;
    next->place.end_offset = self->offset =
        counts_rows(self) ? self->position.records : self->offset + next->data.bytes;
    tally_cpu_since(&options->counts->serial_nanoseconds, started);
    TRY(buffer_status(&self->carry, err));
    turn_pass(&self->cutting);
    return STATUS_OK;
}
