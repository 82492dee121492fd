#include "partition/feed.h"

#include "base/turn.h"

#include <stdlib.h>

/* An oversize record is held once, copied while it grows, and may become a key as well. */
enum { OVERSIZE_COPIES = 3 };

typedef struct input_slot {
    format_input opened;
    input_share share;
    uint64_t last_block;
} input_slot;

struct feed {
    feed_options options;
    pool *memory;
    size_t block_bytes;
    atomic_bool ended;

    pthread_mutex_t claim_lock;
    size_t current;
    bool current_is_started;
    uint64_t next_block, stored_position;
    size_t held_bytes;

    turn chain;
    cutter position;
    buffer carry; /* The start of a record that ends in a later block. */
    size_t carry_charged_bytes;
    bool is_broken;

    input_slot inputs[];
};

status feed_create(const feed_options *options, feed **created, error *err)
{
    feed *self = calloc(1, sizeof *self + options->path_count * sizeof *self->inputs);
    if (!self) {
        source_destroy(options->given);
        return error_no_memory(err);
    }
    self->options = *options;
    for (size_t i = 0; i < options->path_count; i++)
        self->inputs[i].share = WHOLE_INPUT;
    pthread_mutex_init(&self->claim_lock, nullptr);
    turn_init(&self->chain);
    *created = self;
    return STATUS_OK;
}

static void close_input(input_slot *slot)
{
    source_destroy(slot->opened.source);
    slot->opened.source = nullptr;
}

void feed_destroy(feed *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->options.path_count; i++)
        close_input(&self->inputs[i]);
    source_destroy(self->options.given);
    if (self->memory)
        pool_refund(self->memory, self->held_bytes + self->carry_charged_bytes);
    buffer_free(&self->carry);
    pthread_mutex_destroy(&self->claim_lock);
    turn_destroy(&self->chain);
    free(self);
}

status feed_open(feed *self, size_t index, const format_input **input, error *err)
{
    format_input *opened = &self->inputs[index].opened;
    *input = opened;
    if (opened->source)
        return STATUS_OK;
    source *given = self->options.given;
    self->options.given = nullptr;
    return format_open(self->options.records, index, self->options.paths[index], given, opened, err);
}

void feed_put_aside(feed *self, size_t index)
{
    input_slot *slot = &self->inputs[index];
    if (slot->opened.source && source_can_reopen(slot->opened.source))
        close_input(slot);
}

void feed_set_share(feed *self, size_t index, input_share share)
{
    self->inputs[index].share = share;
}

void feed_start(feed *self, pool *memory, size_t block_bytes, size_t held_bytes)
{
    self->memory = memory;
    self->block_bytes = block_bytes;
    self->held_bytes = held_bytes;
    pool_charge(memory, held_bytes);
}

/* A page at least, so that reads land on one. */
static size_t carry_room_bytes(size_t block_bytes)
{
    return block_bytes < 16 * KIB ? block_bytes : size_round_up(block_bytes / 2, 4 * KIB);
}

size_t feed_buffer_bytes(size_t block_bytes)
{
    return carry_room_bytes(block_bytes) + block_bytes + sizeof((format_input){}.line_end);
}

/* Opens the current input at its share. An input that is left out still has its head read. */
static status start_input(feed *self, block *next, error *err)
{
    input_slot *slot = &self->inputs[self->current];
    if (self->current >= self->options.most_open_inputs) {
        const input_slot *earlier = slot - self->options.most_open_inputs;
        TRY(turn_wait(&self->chain, earlier->last_block + 1, self->options.stop, err));
    }
    const format_input *input = nullptr;
    TRY(feed_open(self, self->current, &input, err));
    uint64_t first_record = source_position(input->source), size = source_size(input->source);
    uint64_t start = size_max(slot->share.start, first_record);
    if (size != SOURCE_SIZE_UNKNOWN && (slot->share.start || slot->share.end != UINT64_MAX))
        source_narrow(input->source, size_min(start, size),
                      size_clamp(slot->share.end, size_min(start, size), size));
    else if (slot->share.end)
        TRY(source_skip(input->source, start - first_record, err));
    next->lines_above = slot->share.start || !slot->share.end ? 0 : input->lines_above;
    self->stored_position = slot->share.start ? source_stored_position(input->source) : 0;
    self->current_is_started = true;
    return STATUS_OK;
}

/* The end of each input is a block of its own, with no bytes read. */
static status claim(feed *self, source_reader *reader, uint8_t *data, block *next, error *err)
{
    if (!self->current_is_started)
        TRY(start_input(self, next, err));
    input_slot *slot = &self->inputs[self->current];
    source *from = slot->opened.source;
    next->data = (span){data, 0};
    if (slot->share.end) {
        TRY(source_claim(from, reader, data, self->block_bytes, &next->data.bytes, err));
        self->options.counts->bytes_read += source_stored_position(from) - self->stored_position;
        self->stored_position = source_stored_position(from);
    }
    next->input = self->current;
    next->number = slot->last_block = self->next_block++;
    next->end_offset = source_position(from);
    next->ends_input = !next->data.bytes;

    if (self->held_bytes && self->next_block * self->block_bytes > 2 * self->held_bytes) {
        pool_refund(self->memory, self->held_bytes);
        self->held_bytes = 0;
    }
    if (next->ends_input) {
        self->current_is_started = false;
        if (++self->current == self->options.path_count)
            self->ended = true;
    }
    return STATUS_OK;
}

static void charge_carry(feed *self)
{
    size_t bytes =
        self->carry.bytes > carry_room_bytes(self->block_bytes) ? OVERSIZE_COPIES * self->carry.bytes : 0;
    if (bytes > self->carry_charged_bytes) {
        pool_charge(self->memory, bytes - self->carry_charged_bytes);
        self->carry_charged_bytes = bytes;
    }
}

/* Makes the block of the carry and the first `whole_bytes` that were read, and carries the rest. */
static void join_carry(feed *self, block *next, uint8_t *data, size_t whole_bytes)
{
    span rest = {data + whole_bytes, next->data.bytes - whole_bytes};
    next->data = (span){data, 0};
    if (whole_bytes || next->ends_input) {
        if (self->carry.bytes <= carry_room_bytes(self->block_bytes)) {
            next->data = (span){data - self->carry.bytes, self->carry.bytes + whole_bytes};
            if (self->carry.bytes)
                memcpy(data - self->carry.bytes, self->carry.data, self->carry.bytes);
            self->carry.bytes = 0;
        } else {
            buffer_append(&self->carry, data, whole_bytes);
            charge_carry(self);
            next->oversize = self->carry;
            next->data = buffer_span(&self->carry);
            next->charged_bytes = self->carry_charged_bytes;
            self->carry = (buffer){.failed = self->carry.failed};
            self->carry_charged_bytes = 0;
        }
    }
    buffer_append(&self->carry, rest.data, rest.bytes);
    charge_carry(self);
    next->end_offset -= size_min(next->end_offset, self->carry.bytes);
}

static status cut_in_turn(feed *self, block *next, uint8_t *data, const cut_survey *survey, error *err)
{
    input_slot *slot = &self->inputs[next->input];
    if (self->is_broken) {
        next->data.bytes = 0;
    } else if (next->ends_input) {
        next->data.bytes = self->carry.bytes ? slot->opened.line_end_bytes : 0;
        memcpy(data, slot->opened.line_end, next->data.bytes);
        join_carry(self, next, data, next->data.bytes);
        self->position = (cutter){};
        close_input(slot);
    } else {
        size_t whole_bytes = format_cut(self->options.records, &self->position, survey, next->data);
        /* The scanner has the last word on records near the limit. */
        if (!whole_bytes && self->carry.bytes > self->options.record_limit_bytes + 64 * KIB) {
            (void)format_refuse_long_record(self->options.records, &self->position, err);
            self->is_broken = next->is_too_long = true;
            next->data.bytes = 0;
            return STATUS_OK;
        }
        join_carry(self, next, data, whole_bytes);
    }
    return buffer_status(&self->carry, err);
}

static status complete(feed *self, source_reader *reader, uint8_t *data, block *next, error *err)
{
    cut_survey survey = {};
    if (!next->ends_input) {
        TRY(source_fill(reader, err));
        survey = format_survey(self->options.records, next->data);
    }
    TRY(turn_wait(&self->chain, next->number, self->options.stop, err));
    double started = system_thread_cpu_seconds();
    TRY(cut_in_turn(self, next, data, &survey, err));
    tally_cpu_since(&self->options.counts->serial_nanoseconds, started);
    turn_pass(&self->chain);
    return STATUS_OK;
}

status feed_next(feed *self, source_reader *reader, uint8_t *worker_buffer, block *next, bool *found,
                 error *err)
{
    uint8_t *data = worker_buffer + carry_room_bytes(self->block_bytes);
    *next = (block){};
    status result = STATUS_OK;
    pthread_mutex_lock(&self->claim_lock);
    double started = system_thread_cpu_seconds();
    *found = !self->ended;
    if (*found)
        result = claim(self, reader, data, next, err);
    if (result != STATUS_OK)
        self->ended = true;
    tally_cpu_since(&self->options.counts->serial_nanoseconds, started);
    pthread_mutex_unlock(&self->claim_lock);

    if (*found && result == STATUS_OK)
        result = complete(self, reader, data, next, err);
    if (result != STATUS_OK)
        feed_give_back(self, next);
    return result;
}

void feed_give_back(feed *self, block *done)
{
    buffer_free(&done->oversize);
    pool_refund(self->memory, done->charged_bytes);
    done->charged_bytes = 0;
}

void feed_halt(feed *self)
{
    self->ended = true;
}

bool feed_has_ended(const feed *self)
{
    return self->ended;
}
