/* Moves cursors to a cut: by the fences, and then row by row. */
#include "run/cursor.h"

/* How far the first step of a search goes, if its answer should be near. */
constexpr size_t NEAR_FENCES = 4;

static bool is_before(span key, uint64_t row_index, run_cut cut)
{
    int order = order_compare(VECTOR_PORTABLE, key, cut.key);
    return order < 0 || (order == 0 && row_index < cut.tied_rows);
}

/* Whether a fence holds too little of its key to tell on which side of the cut it is. */
static bool is_undecided(const run *source, const fence *at, run_cut cut)
{
    return at->key_bytes == FENCE_KEY_BYTES && cut.key.bytes >= FENCE_KEY_BYTES &&
           (cut.key.bytes > FENCE_KEY_BYTES || cut.tied_rows) &&
           memcmp(run_fence_key(source, at).data, cut.key.data, FENCE_KEY_BYTES) == 0;
}

static size_t probed_fence(const fence_search *search, size_t reach)
{
    return search->low + size_min((search->high - search->low) / 2, reach);
}

static void fetch_entries(const run *source, const fence *at, size_t bytes)
{
    constexpr size_t CACHE_LINE_BYTES = 64;
    const stretch *holder = run_stretch(source, at->stretch);
    bytes = holder->data && at->kind == PIECE_SORTED ? size_min(bytes, holder->extent.bytes - at->offset) : 0;
    for (size_t line = 0; line < bytes; line += CACHE_LINE_BYTES)
        __builtin_prefetch(holder->data + at->offset + line);
}

void fence_search_all(fence_search *searches, size_t count, bool is_near)
{
    fence_search *end = searches + count;
    size_t reach = is_near ? NEAR_FENCES : SIZE_MAX / 2;
    for (bool goes_on = true; goes_on; reach = size_min(2 * reach, SIZE_MAX / 2)) {
        for (const fence_search *next = searches; next < end; next++)
            if (next->low < next->high)
                __builtin_prefetch(run_fence(next->source, probed_fence(next, reach)));
        for (const fence_search *next = searches; next < end; next++)
            if (next->low < next->high)
                fetch_entries(next->source, run_fence(next->source, probed_fence(next, reach)), 1);
        goes_on = false;
        for (fence_search *next = searches; next < end; next++) {
            if (next->low == next->high)
                continue;
            size_t probed = probed_fence(next, reach);
            const fence *at = run_fence(next->source, probed);
            bool is_above = !is_undecided(next->source, at, next->cut) &&
                            is_before(run_fence_key(next->source, at), at->before.rows, next->cut);
            next->low = is_above ? probed + 1 : next->low;
            next->high = is_above ? next->high : probed;
            goes_on |= next->low < next->high;
        }
    }
    for (fence_search *next = searches; next < end; next++)
        while (next->high < run_fence_count(next->source) &&
               is_undecided(next->source, run_fence(next->source, next->high), next->cut))
            next->high++;
    /* The seeks that follow walk half the way to the next fence, on average. */
    for (const fence_search *next = searches; next < end; next++)
        if (next->low)
            fetch_entries(next->source, run_fence(next->source, next->low - 1),
                          next->source->context->memory_fence_bytes / 2);
}

/* Of a fence that is before the cut: whether all up to the next one is too, with no need to read or sort it.
 */
static bool ends_before(const run *source, size_t index, run_cut cut)
{
    const fence *at = run_fence(source, index);
    const bins *all = source->context->binning;
    if (!source->is_binned || at->kind == PIECE_SORTED)
        return run_fence_or_end(source, index + 1).before.rows == at->before.rows + 1;
    size_t next = (size_t)at->bin + 1;
    return next < all->count && order_compare(VECTOR_PORTABLE, all->edges[next], cut.key) <= 0;
}

/* As cursor_read_row. But a bulky entry stays on disk if its shown start tells its side of the cut, and the
 * row then has only that much of the key. */
static status read_enough(cursor *self, run_cut cut, row *read, const uint8_t **after, error *err)
{
    if (UNLIKELY(self->now.is_start)) {
        *read = cursor_head(self);
        size_t shown_bytes = (size_t)(self->now.end - read->key);
        if (shown_bytes > size_min(cut.key.bytes, read->key_bytes) &&
            read->record_bytes < self->bulky.stored_bytes) {
            read->key_bytes = (uint32_t)size_min(read->key_bytes, shown_bytes);
            *after = self->now.end;
            return STATUS_OK;
        }
    }
    return cursor_read_row(self, read, after, err);
}

status cursor_seek(cursor *self, const fence_search *found, run_position *position, size_t *fence_index,
                   error *err)
{
    const run *source = self->source;
    run_cut cut = found->cut;
    size_t low = found->low, high = found->high;
    uint64_t most_rows =
        high < run_fence_count(source) ? run_fence(source, high)->before.rows : source->size.rows;

    *fence_index = low && !ends_before(source, low - 1, cut) ? low - 1 : low;
    cursor_move(self, *fence_index);
    for (*position = run_fence_or_end(source, *fence_index).before; position->rows < most_rows;
         position->rows++) {
        if (self->now.at == self->now.end)
            TRY(cursor_fill(self, err));
        row next;
        const uint8_t *after;
        TRY(read_enough(self, cut, &next, &after, err));
        if (!is_before(row_key(&next), position->rows, cut))
            break;
        self->now.at = after;
        position->record_bytes += next.record_bytes;
    }
    return STATUS_OK;
}
