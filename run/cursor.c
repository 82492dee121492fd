#include "run/cursor.h"

#include "run/segment.h"

#include <stdlib.h>

/* Segments are small enough for the cache; reading ahead keeps the disk's own reads large. */
constexpr size_t PREFETCH_BYTES = 2 * MIB;

void segment_decoder_free(segment_decoder *self)
{
    block_coder_destroy(self->coder);
    buffer_free(&self->packed);
    self->coder = nullptr;
}

size_t cursor_buffer_bytes(const run *source)
{
    return source->disk_bytes ? 2 * (source->context->segment_bytes + SLACK_BYTES) : 0;
}

void cursor_open(cursor *self, const run *source, uint8_t *buffers, segment_decoder *decoder)
{
    *self = (cursor){.source = source, .decoder = decoder};
    self->now.buffer = buffers;
    self->next.buffer = buffers + cursor_buffer_bytes(source) / 2;
}

static void window_clear(window *self)
{
    free(self->oversize);
    *self = (window){.buffer = self->buffer};
}

void cursor_close(cursor *self)
{
    window_clear(&self->now);
    window_clear(&self->next);
}

static bool checksum_holds(const segment_header *header, const uint8_t *stored)
{
    span parts[3] = {{stored, header->stored_bytes}};
    if (!header->front_bytes)
        return segment_checksum(header, parts, 1) == header->checksum;

    size_t start_bytes =
        (load32(stored) & ENTRY_LONG) == ENTRY_LONG ? ENTRY_LONG_HEADER_BYTES : ENTRY_HEADER_BYTES;
    if (header->front_bytes < start_bytes || header->front_bytes > header->stored_bytes)
        return false;
    parts[0].bytes = start_bytes;
    parts[1] = (span){stored + start_bytes, header->front_bytes - start_bytes};
    parts[2] = (span){stored + header->front_bytes, header->stored_bytes - header->front_bytes};
    return segment_checksum(header, parts, 3) == header->checksum;
}

static status read_segment(cursor *self, const segment_header *header, scratch_extent body, uint8_t *plain,
                           error *err)
{
    segment_decoder *decoder = self->decoder;
    uint8_t *stored =
        header->codec == CODEC_NONE ? plain : buffer_reserve(&decoder->packed, header->stored_bytes);
    if (!stored)
        return error_no_memory(err);
    TRY(scratch_read(self->source->context->temp, body, stored, err));
    if (!checksum_holds(header, stored))
        return run_refuse_damage(err);
    if (header->codec == CODEC_NONE)
        return STATUS_OK;
    const run_context *context = self->source->context;
    if (header->codec == SEGMENT_BARE_RECORDS && context->rekeying.rebuild)
        return context->rekeying.rebuild(context, decoder->worker, (span){stored, header->stored_bytes},
                                         plain, header->plain_bytes, err);
    if (header->codec != CODEC_LZ4 && header->codec != CODEC_ZSTD)
        return run_refuse_damage(err);
    if (!decoder->coder)
        TRY(block_coder_create(&decoder->coder, err));
    return block_decompress(decoder->coder, (codec)header->codec, (span){stored, header->stored_bytes}, plain,
                            header->plain_bytes, err);
}

static void prefetch(cursor *self, scratch_extent whole)
{
    const fence *limit = &self->prefetch_limit;
    uint64_t end = self->stretch < limit->stretch    ? whole.bytes
                   : self->stretch == limit->stretch ? limit->offset
                                                     : 0;
    uint64_t start = size_max(self->offset, self->prefetched_offset);
    if (self->offset + PREFETCH_BYTES / 2 < start || start + self->source->context->segment_bytes >= end)
        return;
    self->prefetched_offset = size_min(self->offset + PREFETCH_BYTES, end);
    scratch_prefetch(self->source->context->temp,
                     (scratch_extent){whole.offset + start, self->prefetched_offset - start, whole.file});
}

static status load_segment(cursor *self, scratch_extent whole, window *into, bool oversize_allowed,
                           error *err)
{
    const run *source = self->source;
    segment_header header;
    scratch_extent part = {whole.offset + self->offset, sizeof header, whole.file};
    prefetch(self, whole);
    TRY(scratch_read(source->context->temp, part, (uint8_t *)&header, err));
    if (segment_span_bytes(&header) > whole.bytes - self->offset ||
        header.stored_bytes > header.plain_bytes ||
        header.plain_bytes > size_max(source->context->segment_bytes, source->largest_segment_bytes) ||
        !header.stored_bytes || (header.codec == CODEC_NONE && header.stored_bytes != header.plain_bytes))
        return run_refuse_damage(err);

    uint8_t *plain = into->buffer;
    if (header.plain_bytes > source->context->segment_bytes) {
        if (!oversize_allowed)
            return STATUS_OK;
        plain = into->oversize = malloc((size_t)header.plain_bytes + SLACK_BYTES);
        if (!plain)
            return error_no_memory(err);
    }
    part.offset += sizeof header;
    part.bytes = header.stored_bytes;
    TRY(read_segment(self, &header, part, plain, err));
    into->at = plain;
    into->end = plain + header.plain_bytes;
    self->offset += segment_span_bytes(&header);
    return STATUS_OK;
}

static status load_window(cursor *self, window *into, bool oversize_allowed, error *err)
{
    if (self->stretch == run_stretch_count(self->source))
        return run_refuse_damage(err);
    const stretch *from = run_stretch(self->source, self->stretch);
    if (from->data) {
        into->at = from->data + self->offset;
        into->end = from->data + from->extent.bytes;
        self->offset = from->extent.bytes;
    } else {
        TRY(load_segment(self, from->extent, into, oversize_allowed, err));
    }
    if (self->offset == from->extent.bytes) {
        self->stretch++;
        self->offset = self->prefetched_offset = 0;
    }
    return STATUS_OK;
}

static void shift_windows(cursor *self)
{
    window left = self->now;
    window_clear(&left);
    self->now = self->next;
    self->next = left;
}

status cursor_fill(cursor *self, error *err)
{
    if (self->now.at == self->now.end)
        shift_windows(self);
    if (self->now.at != self->now.end)
        return STATUS_OK;
    window_clear(&self->now);
    return load_window(self, &self->now, true, err);
}

status cursor_look_ahead(cursor *self, error *err)
{
    return self->next.at == self->next.end ? load_window(self, &self->next, !self->now.oversize, err)
                                           : STATUS_OK;
}

void cursor_read_ahead_to(cursor *self, size_t fence_index)
{
    self->prefetch_limit = run_fence_or_end(self->source, fence_index);
}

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

size_t run_fences_before(const run *source, run_cut cut)
{
    size_t low = 0, high = run_fence_count(source);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const fence *at = run_fence(source, middle);
        if (!is_undecided(source, at, cut) && is_before(run_fence_key(source, at), at->before.rows, cut))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

status cursor_seek(cursor *self, run_cut cut, run_position *position, size_t *fence_index, error *err)
{
    const run *source = self->source;
    size_t low = run_fences_before(source, cut), high = low;
    while (high < run_fence_count(source) && is_undecided(source, run_fence(source, high), cut))
        high++;
    uint64_t most_rows =
        high < run_fence_count(source) ? run_fence(source, high)->before.rows : source->size.rows;

    *fence_index = low ? low - 1 : 0;
    const fence *start = run_fence(source, *fence_index);
    cursor_close(self);
    self->stretch = start->stretch;
    self->offset = start->offset;
    self->prefetched_offset = 0;
    self->prefetch_limit = (fence){};
    for (*position = start->before; position->rows < most_rows; position->rows++) {
        if (self->now.at == self->now.end)
            TRY(cursor_fill(self, err));
        row next;
        const uint8_t *after = entry_read(source->context->layout, self->now.at, &next);
        if (!is_before(row_key(&next), position->rows, cut))
            break;
        self->now.at = after;
        position->record_bytes += next.record_bytes;
    }
    return STATUS_OK;
}

/* Counts a window's entries into the run, having checked that each lies inside it. */
static status recover_window(run *self, window shown, error *err)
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
        TRY(recover_window(self, reading->now, err));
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
    run *self = nullptr;
    TRY(run_create(context, &self, err));
    for (size_t i = 0; i < count; i++) {
        buffer_append(&self->stretches, &(stretch){.extent = extents[i]}, sizeof(stretch));
        self->disk_bytes += extents[i].bytes;
    }
    /* Until its segments are known, allow the largest that could be merged. */
    self->largest_segment_bytes = pool_limit_bytes(context->memory) / 2;

    uint8_t *buffers = malloc(cursor_buffer_bytes(self) + 1);
    status result = buffers ? buffer_status(&self->stretches, err) : error_no_memory(err);
    if (result == STATUS_OK) {
        segment_decoder decoder = {};
        cursor reading;
        cursor_open(&reading, self, buffers, &decoder);
        cursor_read_ahead_to(&reading, SIZE_MAX);
        result = recover_segments(self, &reading, err);
        cursor_close(&reading);
        segment_decoder_free(&decoder);
    }
    free(buffers);
    if (result == STATUS_OK)
        *recovered = self;
    else
        run_destroy(self);
    return result;
}
