#include "partition/feed.h"

#include "partition/track.h"

typedef struct input_slot {
    format_input opened;
    input_stretch stretch;
} input_slot;

typedef struct track_plan {
    size_t input;
    track_extent extent;
} track_plan;

typedef enum seat_state {
    SEAT_EMPTY,
    SEAT_TAKEN, /* Its track is being opened or claimed from. */
    SEAT_READY,
    SEAT_SPENT, /* The track's end has been claimed. */
} seat_state;

/* The place of one open track. */
typedef struct seat {
    seat_state state;
    size_t number; /* Of the track. */
    size_t node;   /* Whose workers read it, unless others have nothing else to do. */
    size_t completing;
    track open;
} seat;

struct feed {
    feed_options options;
    feed_sizes sizes;
    track_context context;
    buffer splits, tracks; /* Of track_plan. A split has only its input and its start. */
    seat *seats;
    atomic_bool was_split_wrongly;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t next_track, end_track;
    bool is_opening; /* Heads are read one at a time, in order. */
    uint64_t next_block;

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
        self->inputs[i].stretch = WHOLE_INPUT;
    pthread_mutex_init(&self->lock, nullptr);
    pthread_cond_init(&self->changed, nullptr);
    pthread_mutex_init(&self->context.spare_lock, nullptr);
    wide_lender_init(&self->context.wide);
    waiting_room_init(&self->context.room);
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
    for (size_t i = 0; self->seats && i < self->sizes.most_open_tracks; i++)
        track_close(&self->seats[i].open);
    for (size_t i = 0; i < self->options.path_count; i++)
        close_input(&self->inputs[i]);
    source_destroy(self->options.given);
    if (self->context.memory)
        pool_refund(self->context.memory, self->sizes.held_bytes);
    buffer_free(&self->splits);
    buffer_free(&self->tracks);
    free(self->seats);
    pthread_mutex_destroy(&self->lock);
    pthread_cond_destroy(&self->changed);
    track_context_free(&self->context);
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

void feed_set_stretch(feed *self, size_t index, input_stretch stretch)
{
    self->inputs[index].stretch = stretch;
}

status feed_split(feed *self, size_t index, uint64_t offset, error *err)
{
    input_stretch stretch = self->inputs[index].stretch;
    if (offset <= stretch.start || offset >= stretch.end)
        return STATUS_OK;
    buffer_append(&self->splits, &(track_plan){.input = index, .extent.stretch.start = offset},
                  sizeof(track_plan));
    return buffer_status(&self->splits, err);
}

status feed_start(feed *self, pool *memory, const feed_sizes *sizes, error *err)
{
    self->sizes = *sizes;
    self->context.options = &self->options;
    self->context.memory = memory;
    self->context.block_bytes = sizes->block_bytes;
    self->context.wide.memory = memory;
    self->context.wide.block_bytes = sizes->wide_bytes;
    pool_charge(memory, sizes->held_bytes);
    const track_plan *splits = BUFFER_ITEMS(&self->splits, track_plan);
    for (size_t input = 0, split = 0; input < self->options.path_count; input++) {
        track_plan rest = {input, {self->inputs[input].stretch, self->options.stored_bytes[input], false}};
        for (; split < BUFFER_COUNT(&self->splits, track_plan) && splits[split].input == input; split++) {
            track_plan piece = rest;
            piece.extent.stretch.end = rest.extent.stretch.start = splits[split].extent.stretch.start;
            piece.extent.ends_at_split = true;
            buffer_append(&self->tracks, &piece, sizeof piece);
        }
        buffer_append(&self->tracks, &rest, sizeof rest);
    }
    self->end_track = feed_track_count(self);
    self->seats = calloc(sizes->most_open_tracks, sizeof *self->seats);
    return self->seats ? buffer_status(&self->tracks, err) : error_no_memory(err);
}

size_t feed_track_count(const feed *self)
{
    return BUFFER_COUNT(&self->tracks, track_plan);
}

static const track_plan *plan_of(const feed *self, size_t number)
{
    return &BUFFER_ITEMS(&self->tracks, const track_plan)[number];
}

/* A node keeps to its own tracks, so that its runs adjoin. Then the decoder with the most left to do goes
 * first, since no number of workers can hurry it at the end. */
static bool is_better(const seat *one, const seat *other, size_t node)
{
    if ((one->node == node) != (other->node == node))
        return one->node == node;
    if (track_is_positional(&one->open) != track_is_positional(&other->open))
        return track_is_positional(&other->open);
    return track_left_bytes(&one->open) > track_left_bytes(&other->open);
}

/* The seat to claim from, or an empty one for the next track; else null. `has_ended`: there is none to wait
 * for. */
static seat *choose_seat(feed *self, size_t node, bool *has_ended)
{
    seat *best = nullptr, *empty = nullptr;
    size_t being_read = 0;
    for (seat *next = self->seats; next < self->seats + self->sizes.most_open_tracks; next++) {
        if (next->state == SEAT_EMPTY && !empty)
            empty = next;
        if (next->state == SEAT_EMPTY || next->state == SEAT_SPENT || next->number >= self->end_track)
            continue;
        being_read++;
        if (next->state == SEAT_READY && (!best || is_better(next, best, node)))
            best = next;
    }
    *has_ended = !being_read && self->next_track >= self->end_track;
    if (!empty || self->is_opening || self->next_track >= self->end_track ||
        being_read >= self->sizes.most_read_tracks)
        return best;
    /* A pipe's writer may be waiting for the earlier inputs to be read. */
    uint64_t next_bytes = plan_of(self, self->next_track)->extent.stored_bytes;
    if (being_read && next_bytes == SOURCE_SIZE_UNKNOWN)
        return best;
    bool is_enough = best && best->node == node &&
                     (track_is_positional(&best->open) || track_left_bytes(&best->open) >= next_bytes);
    return is_enough ? best : empty;
}

/* An input that is left out still has its head read. */
static status open_track(feed *self, seat *place, error *err)
{
    const track_plan *planned = plan_of(self, place->number);
    const format_input *input = nullptr;
    TRY(feed_open(self, planned->input, &input, err));
    format_input opened = *input;
    self->inputs[planned->input].opened.source = nullptr;
    source_limit_decoder(opened.source, self->sizes.decoder_bytes);
    return track_open(&place->open, &self->context, opened, planned->extent, err);
}

/* These two expect the lock, and let go of it for what takes time. */

static status seat_next_track(feed *self, seat *place, size_t node, error *err)
{
    *place = (seat){.state = SEAT_TAKEN, .number = self->next_track++, .node = node};
    self->is_opening = true;
    pthread_mutex_unlock(&self->lock);
    double started = tally_start(plan_of(self, place->number)->extent.stored_bytes);
    status result = open_track(self, place, err);
    tally_cpu_since(&self->options.counts->serial_nanoseconds, started);
    pthread_mutex_lock(&self->lock);
    self->is_opening = result != STATUS_OK;
    pthread_cond_signal(&self->changed);
    return result;
}

static status claim_block(feed *self, seat *place, const feed_reader *reader, block *next, uint64_t *claim,
                          error *err)
{
    bool is_wide = track_wants_wide_block(&place->open),
         is_slow = is_wide || !track_is_positional(&place->open);
    place->state = SEAT_TAKEN;
    if (is_slow)
        pthread_mutex_unlock(&self->lock);
    double started = is_slow ? system_thread_cpu_seconds() : 0;
    status result = track_claim(&place->open, reader, is_wide, next, claim, err);
    if (is_slow && (self->sizes.most_read_tracks == 1 || feed_track_count(self) == 1))
        tally_cpu_since(&self->options.counts->serial_nanoseconds, started);
    if (is_slow)
        pthread_mutex_lock(&self->lock);
    TRY(result);
    place->state = next->place.ends_track ? SEAT_SPENT : SEAT_READY;
    place->completing++;
    next->seat = (size_t)(place - self->seats);
    next->place.number = self->next_block++;
    next->place.track = place->number;
    next->place.input = plan_of(self, place->number)->input;
    if (self->sizes.held_bytes && self->next_block * self->sizes.block_bytes > 2 * self->sizes.held_bytes) {
        pool_refund(self->context.memory, self->sizes.held_bytes);
        self->sizes.held_bytes = 0;
    }
    return STATUS_OK;
}

/* Leaves `place` null at the end. */
static status claim_any(feed *self, const feed_reader *reader, seat **place, block *next, uint64_t *claim,
                        error *err)
{
    for (bool has_ended = false; !(*place = choose_seat(self, reader->node, &has_ended));) {
        if (has_ended)
            return STATUS_OK;
        if (stop_is_set(self->options.stop))
            return error_stopped(err);
        system_wait(&self->changed, &self->lock);
    }
    if ((*place)->state == SEAT_EMPTY)
        TRY(seat_next_track(self, *place, reader->node, err));
    return claim_block(self, *place, reader, next, claim, err);
}

static void leave_seat(feed *self, seat *place)
{
    pthread_mutex_lock(&self->lock);
    bool closes = !--place->completing && place->state == SEAT_SPENT;
    pthread_mutex_unlock(&self->lock);
    if (!closes)
        return;
    track_close(&place->open);
    pthread_mutex_lock(&self->lock);
    place->state = SEAT_EMPTY;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_signal(&self->changed);
}

status feed_next(feed *self, const feed_reader *reader, block *next, bool *found, error *err)
{
    *next = (block){};
    seat *place = nullptr;
    uint64_t claim = 0;
    pthread_mutex_lock(&self->lock);
    status result = claim_any(self, reader, &place, next, &claim, err);
    pthread_mutex_unlock(&self->lock);
    /* Each worker that leaves wakes the next, so a decoder is never left idle while one waits. */
    pthread_cond_signal(&self->changed);
    *found = result == STATUS_OK && place;
    if (result != STATUS_OK)
        feed_give_back(self, next);
    if (!*found)
        return result;

    bool is_split_wrongly = false;
    result = track_complete(&place->open, reader, claim, next, &is_split_wrongly, err);
    leave_seat(self, place);
    if (is_split_wrongly) {
        /* The track never ends, so no fault in a later one is believed. */
        self->was_split_wrongly = true;
        next->place.ends_track = false;
        next->data.bytes = 0;
        feed_halt_from(self, 0);
    }
    if (result != STATUS_OK)
        feed_give_back(self, next);
    return result;
}

void feed_give_back(feed *self, block *done)
{
    track_context_reclaim(&self->context, done);
}

void feed_halt_from(feed *self, size_t number)
{
    pthread_mutex_lock(&self->lock);
    self->end_track = size_min(self->end_track, number);
    pthread_mutex_unlock(&self->lock);
    pthread_cond_broadcast(&self->changed);
}

bool feed_was_split_wrongly(const feed *self)
{
    return self->was_split_wrongly;
}
