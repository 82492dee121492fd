#include "run/recover.h"

#include "base/order.h"
#include "run/cursor.h"

/* Before compression. Only those that are not compressed can be larger. */
constexpr size_t MOST_COMPRESSED_SEGMENT_BYTES = MIB;

/* Counts a view's entries into the run, having checked that each lies inside it. */
static status recover_view(run *self, view shown, error *err)
{
    entry_layout layout = self->context->layout;
    for (const uint8_t *at = shown.at; at < shown.end;) {
        row next;
        entry_read((entry_layout){}, at, &next);
        if (next.record > shown.end)
            return run_refuse_damage(err);
        const uint8_t *after = entry_read(layout, at, &next);
        if (after > shown.end || !next.record_bytes)
            return run_refuse_damage(err);
        if ((size_t)(after - at) > self->context->segment_bytes)
            self->largest_entry_bytes = size_max(self->largest_entry_bytes, (size_t)(after - at));
        self->size.rows++;
        self->size.record_bytes += next.record_bytes;
        at = after;
    }
    return STATUS_OK;
}

static status recover_segments(run *self, cursor *reading, error *err)
{
    size_t unfenced_bytes = SIZE_MAX, largest_bytes = 0;
    while (reading->stretch < run_stretch_count(self)) {
        size_t stretch_index = reading->stretch, offset = reading->offset, fences = run_fence_count(self);
        TRY(cursor_fill(reading, err));
        run_position before = self->size;
        TRY(recover_view(self, reading->now, err));
        if (unfenced_bytes >= self->context->disk_fence_bytes) {
            row first;
            entry_read(self->context->layout, reading->now.at, &first);
            span key = row_key(&first);
            run_add_fence(self, stretch_index, offset, &key);
            TRY(buffer_status(&self->fences, err));
            BUFFER_ITEMS(&self->fences, fence)[fences].before = before;
            unfenced_bytes = 0;
        }
        size_t bytes = (size_t)(reading->now.end - reading->now.at);
        unfenced_bytes += bytes;
        largest_bytes = size_max(largest_bytes, bytes);
        reading->now.at = reading->now.end;
    }
    self->largest_segment_bytes = largest_bytes > self->context->segment_bytes ? largest_bytes : 0;
    return run_seal(self, err);
}

status run_recover(const run_context *context, const scratch_extent *extents, size_t count, run **recovered,
                   error *err)
{
    SCOPED(run) *self = nullptr;
    TRY(run_create(context, &self, err));
    size_t largest_bytes = MOST_COMPRESSED_SEGMENT_BYTES;
    for (size_t i = 0; i < count; i++) {
        buffer_append(&self->stretches, &(stretch){.extent = extents[i]}, sizeof(stretch));
        self->disk_bytes += extents[i].bytes;
        largest_bytes = size_max(largest_bytes, extents[i].bytes);
    }
    /* Until its segments are known, allow the largest that could be merged. */
    self->largest_segment_bytes = size_min(largest_bytes, pool_limit_bytes(context->memory) / 2);

    SCOPED_HEAP uint8_t *buffers = malloc(cursor_buffer_bytes(self) + 1);
    TRY(buffers ? buffer_status(&self->stretches, err) : error_no_memory(err));
    [[gnu::cleanup(segment_decoder_free)]] segment_decoder decoder = {};
    cursor reading;
    cursor_open(&reading, self, buffers, &decoder);
    cursor_read_ahead_to(&reading, SIZE_MAX);
    TRY(recover_segments(self, &reading, err));
    *recovered = self;
    self = nullptr;
    return STATUS_OK;
}
