#include "run/parcel.h"

bool parcel_fits(const run *source)
{
    return !source->disk_bytes && !source->largest_entry_bytes;
}

static size_t fence_after(const run *source, uint64_t rows)
{
    size_t low = 0;
    for (size_t high = run_fence_count(source); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (run_fence(source, middle)->before.rows <= rows)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_fence(buffer *index, run_position start, run_position at, size_t offset)
{
    fence added = {.before = {at.rows - start.rows, at.record_bytes - start.record_bytes},
                   .offset = (uint32_t)offset};
    buffer_append(index, &added, sizeof added);
}

span parcel_take(cursor *reading, run_position *at, run_position end, size_t bytes, buffer *index)
{
    const run *source = reading->source;
    span shown = cursor_view(reading);
    run_position start = *at;
    size_t taken = 0, next = fence_after(source, at->rows);
    uint32_t own_stretch = run_fence(source, next - 1)->stretch;
    index->bytes = 0;
    add_fence(index, start, start, 0);
    for (; next < run_fence_count(source) && taken < bytes &&
           index->bytes + 2 * sizeof(fence) <= PARCEL_MOST_INDEX_BYTES;
         next++) {
        const fence *ahead = run_fence(source, next);
        if (ahead->stretch != own_stretch || ahead->before.rows >= end.rows)
            break;
        taken = (size_t)(run_stretch(source, own_stretch)->data + ahead->offset - shown.data);
        *at = ahead->before;
        add_fence(index, start, *at, taken);
    }
    /* Only the entries behind the last fence are walked. */
    for (uint64_t last = size_min(end.rows, run_fence_or_end(source, next).before.rows); at->rows < last;
         at->rows++) {
        row passed;
        taken = (size_t)(entry_read(source->context->layout, shown.data + taken, &passed) - shown.data);
        at->record_bytes += passed.record_bytes;
    }
    add_fence(index, start, *at, taken);
    cursor_skip(reading, taken);
    return (span){shown.data, taken};
}

void parcel_keep(run *to, allotment entries, span index)
{
    run_position start = to->size;
    for (size_t at = 0; at < index.bytes; at += sizeof(fence)) {
        fence next;
        memcpy(&next, index.data + at, sizeof next);
        to->size =
            (run_position){start.rows + next.before.rows, start.record_bytes + next.before.record_bytes};
        if (at + sizeof next < index.bytes)
            run_add_fence(to, run_stretch_count(to), next.offset, nullptr);
    }
    buffer_append(&to->stretches, &(stretch){entries.data, entries.owner, {.bytes = entries.bytes}},
                  sizeof(stretch));
    to->memory_bytes += entries.bytes;
}
