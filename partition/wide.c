#include "partition/wide.h"

#include "base/system.h"

/* Lines count as long once so many blocks in a row have ended so far into one. */
constexpr size_t LEAST_LONG_TAILS = 4;
constexpr size_t LONG_TAIL_BYTES = 8 * KIB;
/* They count as short for good once a search finds two line ends within this. */
constexpr size_t SHORT_LINES_BYTES = KIB;
constexpr size_t SEARCH_STEP_BYTES = 64 * KIB;

void wide_lender_init(wide_lender *self)
{
    pthread_mutex_init(&self->lock, nullptr);
    pthread_cond_init(&self->returned, nullptr);
}

void wide_lender_destroy(wide_lender *self)
{
    pthread_mutex_destroy(&self->lock);
    pthread_cond_destroy(&self->returned);
}

status wide_take(wide_lender *self, size_t node, const stop_latch *stop, allotment *taken, error *err)
{
    pool_request wanted = {node, 0, self->block_bytes, self->block_bytes};
    status result;
    pthread_mutex_lock(&self->lock);
    /* The pool has room for two, so with fewer lent it is runs that are in the way. */
    while ((result = pool_take(self->memory, wanted, taken, err)) == STATUS_OK && !taken->data &&
           self->lent_blocks > 1 && !stop_is_set(stop))
        system_wait(&self->returned, &self->lock);
    self->lent_blocks += taken->data != nullptr;
    pthread_mutex_unlock(&self->lock);
    return result;
}

void wide_give(wide_lender *self, region *owner)
{
    pthread_mutex_lock(&self->lock);
    pool_give(self->memory, owner);
    self->lent_blocks--;
    pthread_cond_broadcast(&self->returned);
    pthread_mutex_unlock(&self->lock);
}

void line_gauge_note_tail(line_gauge *self, size_t tail_bytes)
{
    self->long_tails = tail_bytes >= LONG_TAIL_BYTES ? self->long_tails + 1 : 0;
}

bool line_gauge_wants_wide(const line_gauge *self)
{
    return self->long_tails >= LEAST_LONG_TAILS && !self->stays_narrow;
}

status wide_measure(const wide_search *search, size_t most_bytes, line_gauge *lines, size_t *bytes,
                    error *err)
{
    uint64_t start = source_position(search->from);
    size_t offset = most_bytes, end = 0, got = 0;
    while (offset && !end) {
        size_t step = size_min(offset, size_min(SEARCH_STEP_BYTES, search->room_bytes));
        offset -= step;
        source_move(search->from, start + offset);
        TRY(source_claim(search->from, search->claims, search->room, step, &got, err));
        TRY(source_fill(search->claims, err));
        end = format_skip_to_line(search->records, (span){search->room, got});
    }
    source_move(search->from, start);
    span near = {search->room + end, size_min(got, size_max(end, SHORT_LINES_BYTES)) - end};
    lines->stays_narrow = !end || format_skip_to_line(search->records, near);
    *bytes = offset + end;
    return STATUS_OK;
}
