#include "io/lookahead.h"

#include <sys/mman.h>
#include <unistd.h>

constexpr size_t LEAST_STEP_BYTES = 4 * KIB;
/* Growing a buffer holds it twice for a moment, while room that is never touched costs nothing. So a long
 * look gets at once all that sampling can ask for. */
constexpr size_t LONG_LOOK_BYTES = MIB;
constexpr size_t LONG_LOOK_ROOM_BYTES = 17 * MIB;

static status produce(lookahead *self, uint8_t *data, size_t capacity, size_t *got, error *err)
{
    *got = 0;
    if (self->ended)
        return STATUS_OK;
    TRY(self->from.read(self->from.context, data, capacity, got, err));
    self->ended = *got == 0;
    return STATUS_OK;
}

static void move_to_front(lookahead *self)
{
    span ahead = lookahead_ahead(self);
    if (self->start == 0)
        return;
    memmove(self->held.data, ahead.data, ahead.bytes);
    self->held.bytes = ahead.bytes;
    self->start = 0;
}

status lookahead_confine(lookahead *self, size_t room_bytes, error *err)
{
    /* Shrinking first makes the reservation exact, and holds only what is ahead twice. */
    move_to_front(self);
    buffer_shrink(&self->held);
    self->room_bytes = size_max(room_bytes, self->held.bytes);
    buffer_reserve(&self->held, self->room_bytes - self->held.bytes);
    return buffer_status(&self->held, err);
}

/* These two make room for the next read, and return its size. */
static size_t step_within_room(lookahead *self)
{
    size_t step_bytes = size_max(self->step_bytes, LEAST_STEP_BYTES);
    if (self->start >= lookahead_ahead(self).bytes || self->held.bytes + step_bytes > self->room_bytes)
        move_to_front(self);
    buffer_reserve(&self->held, self->room_bytes - self->held.bytes);
    return size_min(step_bytes, self->room_bytes - self->held.bytes);
}

static size_t step_with_growth(lookahead *self, size_t missing_bytes)
{
    /* Moving only once as much was taken as is left keeps a long run of peeks and skips linear. */
    size_t have = lookahead_ahead(self).bytes;
    if (self->start >= have)
        move_to_front(self);
    /* At most doubling, so that a long look at a short input stays small. */
    size_t step_bytes = size_max(size_min(missing_bytes, have), size_max(self->step_bytes, LEAST_STEP_BYTES));
    size_t spare_bytes = self->held.capacity - self->held.bytes;
    if (self->held.bytes > LONG_LOOK_BYTES && self->held.capacity < LONG_LOOK_ROOM_BYTES)
        buffer_reserve(&self->held, LONG_LOOK_ROOM_BYTES - self->held.bytes);
    return spare_bytes >= LEAST_STEP_BYTES ? size_min(step_bytes, spare_bytes) : step_bytes;
}

status lookahead_want(lookahead *self, size_t bytes, error *err)
{
    for (size_t have; (have = lookahead_ahead(self).bytes) < bytes && !self->ended;) {
        size_t step_bytes = self->room_bytes ? step_within_room(self) : step_with_growth(self, bytes - have);
        uint8_t *end = buffer_reserve(&self->held, step_bytes);
        if (!end)
            return error_no_memory(err);
        size_t got;
        TRY(produce(self, end, step_bytes, &got, err));
        self->held.bytes += got;
    }
    return STATUS_OK;
}

status lookahead_peek(lookahead *self, size_t bytes, span *ahead, error *err)
{
    TRY(lookahead_want(self, bytes, err));
    /* Even an empty view has its slack, and that holds no stale bytes for a memory checker to find. */
    uint8_t *end = buffer_reserve(&self->held, 0);
    if (!end)
        return error_no_memory(err);
    memset(end, 0, SLACK_BYTES);
    *ahead = lookahead_ahead(self);
    return STATUS_OK;
}

void lookahead_pace(lookahead *self, size_t capacity)
{
    self->step_bytes = size_min(capacity / 4, LOOKAHEAD_MOST_STEP_BYTES);
}

/* What is taken out of a long look must not stay resident beside its copy. */
static void give_back_pages(const lookahead *self, size_t taken_bytes)
{
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE), first = -(uintptr_t)self->held.data % page_bytes;
    size_t from = (size_max(self->start - taken_bytes, first) - first) / page_bytes * page_bytes;
    size_t to = (size_max(self->start, first) - first) / page_bytes * page_bytes;
    if (from < to)
        madvise(self->held.data + first + from, to - from, MADV_DONTNEED);
}

status lookahead_read(lookahead *self, uint8_t *data, size_t capacity, size_t *got, error *err)
{
    span ahead = lookahead_ahead(self);
    if (ahead.bytes) {
        *got = size_min(ahead.bytes, capacity);
        memcpy(data, ahead.data, *got);
        self->start += *got;
        if (self->held.capacity >= LONG_LOOK_ROOM_BYTES)
            give_back_pages(self, *got);
    } else {
        TRY(produce(self, data, capacity, got, err));
    }
    self->position += *got;
    if (self->start == self->held.bytes)
        lookahead_clear(self);
    return STATUS_OK;
}

void lookahead_restart(lookahead *self, uint64_t position)
{
    lookahead_clear(self);
    self->position = position;
    self->ended = false;
}

void lookahead_clear(lookahead *self)
{
    buffer_free(&self->held);
    self->start = 0;
}
