#include "merge/cut.h"

#include "base/order.h"

run_position merge_range_size(const merge_range *self)
{
    run_position size = {};
    for (size_t i = 0; i < self->run_count; i++) {
        size.rows += self->runs[i]->size.rows;
        size.record_bytes += self->runs[i]->size.record_bytes;
    }
    return size;
}

bool merge_cut_precedes(const merge_cut *a, const merge_cut *b)
{
    if (a->kind != CUT_KEY || b->kind != CUT_KEY)
        return a->kind != b->kind && (a->kind == CUT_START || b->kind == CUT_END);
    int order = order_compare(VECTOR_PORTABLE, a->key, b->key);
    return order ? order < 0 : a->run != b->run ? a->run < b->run : a->row < b->row;
}

/* Starts the searches for a cut. With `earlier`, they go on from the searches for a cut before it. */
static void search_fences(cursor *const *cursors, size_t count, size_t first_run, const merge_cut *cut,
                          const fence_search *earlier, fence_search *searches)
{
    static const uint8_t NO_KEY[SLACK_BYTES];
    for (size_t i = 0; i < count; i++) {
        size_t index = first_run + i;
        const run *source = cursors[i]->source;
        run_cut place = {cut->key, index < cut->run ? UINT64_MAX : index == cut->run ? cut->row : 0};
        searches[i] = cut->kind == CUT_KEY ? (fence_search){source, place, earlier ? earlier[i].low : 0,
                                                            run_fence_count(source)}
                                           : (fence_search){source, {{NO_KEY, 0}, 0}, 0, 0};
    }
    fence_search_all(searches, count, earlier && earlier->low);
}

static status seek(cursor *reading, const merge_cut *cut, const fence_search *found, run_position *position,
                   size_t *fence_index, error *err)
{
    if (cut->kind != CUT_END)
        return cursor_seek(reading, found, position, fence_index, err);
    *position = reading->source->size;
    *fence_index = run_fence_count(reading->source);
    return STATUS_OK;
}

status merge_seek_pieces(cursor *const *cursors, size_t count, size_t first_run, const merge_cut *first,
                         const merge_cut *end, run_piece *pieces, error *err)
{
    fence_search starts[MOST_SOUGHT_RUNS] = {}, ends[MOST_SOUGHT_RUNS];
    search_fences(cursors, count, first_run, first, nullptr, starts);
    if (end)
        search_fences(cursors, count, first_run, end, starts, ends);
    for (size_t i = 0; i < count; i++) {
        run_piece *piece = &pieces[i];
        if (end)
            TRY(seek(cursors[i], end, &ends[i], &piece->end, &piece->end_fence, err));
        TRY(seek(cursors[i], first, &starts[i], &piece->first, &piece->first_fence, err));
        if (!end)
            continue;
        piece->own_fence = size_max(piece->first_fence + 1, starts[i].high);
        cursor_read_ahead_to(cursors[i], piece->end_fence);
    }
    return STATUS_OK;
}
