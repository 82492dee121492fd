#include "io/lookahead.h"

#include <sys/mman.h>
#include <unistd.h>

constexpr size_t LEAST_STEP_BYTES = 4 * KIB;
constexpr size_t MOST_STEP_BYTES = 256 * KIB;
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

/* Only once as much was taken as is left, which keeps a long run of peeks and skips linear. */
static void move_to_front(lookahead *self)
{
    span ahead = lookahead_ahead(self);
    if (self->start == 0 || self->start < ahead.bytes)
        return;
    memmove(self->held.data, ahead.data, ahead.bytes);
    self->held.bytes = ahead.bytes;
    self->start = 0;
}

status lookahead_want(lookahead *self, size_t bytes, error *err)
{
    for (size_t have; (have = lookahead_ahead(self).bytes) < bytes && !self->ended;) {
        move_to_front(self);
        /* At most doubling, so that a long look at a short input stays small. */
        size_t step_bytes =
            size_max(size_min(bytes - have, have), size_max(self->step_bytes, LEAST_STEP_BYTES));
        size_t spare_bytes = self->held.capacity - self->held.bytes;
        if (spare_bytes >= LEAST_STEP_BYTES)
            step_bytes = size_min(step_bytes, spare_bytes);
        if (self->held.bytes > LONG_LOOK_BYTES && self->held.capacity < LONG_LOOK_ROOM_BYTES)
            buffer_reserve(&self->held, LONG_LOOK_ROOM_BYTES - self->held.bytes);
        uint8_t *end = buffer_reserve(&self->held, step_bytes);
        if (!end)
            return error_no_memory(err);
        size_t got;
        TRY(produce(self, end, step_bytes, &got, err));
        self->held.bytes += got;
    }
    return STATUS_OK;
}

void lookahead_pace(lookahead *self, size_t capacity)
{
    self->step_bytes = size_min(capacity / 4, MOST_STEP_BYTES);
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

void lookahead_clear(lookahead *self)
{
    buffer_free(&self->held);
    self->start = 0;
}
