#include "run/cursor.h"

#include "run/sort.h"

#include <stdlib.h>

/* Segments are small enough for the cache; reading ahead keeps the disk's own reads large. */
constexpr size_t PREFETCH_BYTES = 2 * MIB;

/* What a lean cursor shows of a bulky entry. */
constexpr size_t START_BYTES = 4 * KIB;

void segment_decoder_free(segment_decoder *self)
{
    block_coder_destroy(self->coder);
    buffer_free(&self->packed);
    buffer_free(&self->sorting);
    self->coder = nullptr;
}

size_t segment_decoder_piece_bytes(const run *source)
{
    return source->disk_bytes ? sorter_bytes(source->most_piece_rows) + source->largest_piece_bytes
                              : sorter_bytes(source->context->binning->piece_rows);
}

static size_t view_buffer_bytes(const run *source)
{
    size_t bytes = source->disk_bytes ? source->context->segment_bytes : source->largest_piece_bytes;
    return bytes ? bytes + SLACK_BYTES : 0;
}

static size_t buffer_bytes(const run *source, bool is_lean)
{
    size_t oversize_bytes =
        size_max(source->largest_segment_bytes, is_lean ? 0 : source->largest_bulky_bytes);
    return 2 * view_buffer_bytes(source) + (oversize_bytes ? oversize_bytes + SLACK_BYTES : 0);
}

size_t cursor_buffer_bytes(const run *source)
{
    return buffer_bytes(source, false);
}

size_t cursor_lean_bytes(const run *source)
{
    return buffer_bytes(source, true);
}

void cursor_open(cursor *self, const run *source, uint8_t *buffers, segment_decoder *decoder)
{
    *self = (cursor){.source = source, .decoder = decoder};
    self->now.buffer = buffers;
    self->next.buffer = buffers + view_buffer_bytes(source);
    self->oversize = self->next.buffer + view_buffer_bytes(source);
}

static void view_clear(view *self)
{
    *self = (view){.buffer = self->buffer};
}

void cursor_move(cursor *self, size_t fence_index)
{
    fence start = run_fence_or_end(self->source, fence_index);
    view_clear(&self->now);
    view_clear(&self->next);
    self->fence = fence_index;
    self->stretch = start.stretch;
    self->offset = start.offset;
    self->prefetched_offset = 0;
    self->prefetch_limit = (fence){};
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

/* The body may bring the next header along, into the slack behind it. */
static status read_segment(cursor *self, const segment_header *header, scratch_extent body, uint8_t *plain,
                           error *err)
{
    segment_decoder *decoder = self->decoder;
    uint8_t *stored =
        header->codec == CODEC_NONE ? plain : buffer_reserve(&decoder->packed, header->stored_bytes);
    if (!stored)
        return error_no_memory(err);
    TRY(scratch_read(self->source->context->temp, body, stored, err));
    if (body.bytes > header->stored_bytes) {
        memcpy(&self->ahead, stored + header->stored_bytes, sizeof self->ahead);
        self->ahead_place =
            (scratch_extent){body.offset + header->stored_bytes, sizeof self->ahead, body.file};
    }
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

static const stretch *present_stretch(const cursor *self)
{
    return run_stretch(self->source, self->stretch);
}

static size_t most_ordinary_bytes(const run *source)
{
    return size_max(source->context->segment_bytes, source->largest_segment_bytes);
}

static status read_header(cursor *self, segment_header *header, error *err)
{
    const run *source = self->source;
    scratch_extent whole = present_stretch(self)->extent;
    prefetch(self, whole);
    scratch_extent place = {whole.offset + self->offset, sizeof *header, whole.file},
                   ahead = self->ahead_place;
    if (ahead.bytes && ahead.offset == place.offset && ahead.file == place.file)
        *header = self->ahead;
    else
        TRY(scratch_read(source->context->temp, place, (uint8_t *)header, err));
    if (segment_span_bytes(header) > whole.bytes - self->offset ||
        header->stored_bytes > header->plain_bytes ||
        header->plain_bytes > size_max(most_ordinary_bytes(source), source->largest_bulky_bytes) ||
        !header->stored_bytes || (header->codec == CODEC_NONE && header->stored_bytes != header->plain_bytes))
        return run_refuse_damage(err);
    return STATUS_OK;
}

/* Moves behind the segment, and tells where its body lies. */
static scratch_extent pass_segment(cursor *self, const segment_header *header)
{
    scratch_extent whole = present_stretch(self)->extent;
    scratch_extent body = {whole.offset + self->offset + sizeof *header, header->stored_bytes, whole.file};
    self->offset += segment_span_bytes(header);
    return body;
}

static status read_body(cursor *self, const segment_header *header, uint8_t *plain, error *err)
{
    static_assert(sizeof *header <= SLACK_BYTES);
    scratch_extent body = pass_segment(self, header);
    if (!header->padding_bytes && self->offset + sizeof *header <= present_stretch(self)->extent.bytes)
        body.bytes += sizeof *header;
    return read_segment(self, header, body, plain, err);
}

static status read_bulky_part(const cursor *self, size_t offset, size_t bytes, uint8_t *to, error *err)
{
    scratch_extent part = {self->bulky_body.offset + offset, bytes, self->bulky_body.file};
    return scratch_read(self->source->context->temp, part, to, err);
}

static status load_start(cursor *self, const segment_header *header, view *into, error *err)
{
    self->bulky = *header;
    self->bulky_body = pass_segment(self, header);
    self->fence++;
    size_t bytes = size_min(START_BYTES, self->source->context->segment_bytes);
    TRY(read_bulky_part(self, 0, bytes, into->buffer, err));
    *into = (view){into->buffer, into->buffer + bytes, into->buffer, .is_start = true};
    span key = cursor_key(self);
    return (size_t)(key.data - into->at) + key.bytes <= header->stored_bytes ? STATUS_OK
                                                                             : run_refuse_damage(err);
}

status cursor_read_key(cursor *self, size_t offset, span *part, error *err)
{
    span key = cursor_key(self);
    size_t shown_bytes = size_min(key.bytes, (size_t)(self->now.end - key.data));
    if (offset < shown_bytes || offset == key.bytes) {
        size_t skipped = size_min(offset, shown_bytes);
        *part = (span){key.data + skipped, shown_bytes - skipped};
        return STATUS_OK;
    }
    *part = (span){self->next.buffer, size_min(key.bytes - offset, self->source->context->segment_bytes)};
    return read_bulky_part(self, (size_t)(key.data - self->now.at) + offset, part->bytes, self->next.buffer,
                           err);
}

status cursor_read_bulky(cursor *self, row *read, error *err)
{
    TRY(read_segment(self, &self->bulky, self->bulky_body, self->shared, err));
    entry_read(self->source->context->layout, self->shared, read);
    return STATUS_OK;
}

status cursor_read_piece(cursor *self, size_t fence_index, size_t *used_bytes, const uint8_t **entries,
                         error *err)
{
    const fence *at = run_fence(self->source, fence_index);
    self->prefetched_offset = at->stretch == self->stretch ? self->prefetched_offset : 0;
    self->stretch = at->stretch;
    self->offset = at->offset;
    segment_header header;
    TRY(read_header(self, &header, err));
    *entries = nullptr;
    if (*used_bytes + header.plain_bytes + SLACK_BYTES > buffer_bytes(self->source, self->shared))
        return STATUS_OK;
    uint8_t *plain = self->oversize - 2 * view_buffer_bytes(self->source) + *used_bytes;
    *used_bytes += header.plain_bytes;
    *entries = plain;
    return read_body(self, &header, plain, err);
}

/* Writes the piece at the cursor's fence to `to` as sorted entries. It lies at `at`; if that is `to`,
 * `moved_bytes` is its size. */
static status sort_piece(cursor *self, const uint8_t *at, size_t moved_bytes, uint8_t *to, view *into,
                         error *err)
{
    const run *source = self->source;
    const run_context *context = source->context;
    const fence *first = run_fence(source, self->fence);
    size_t count = run_fence_or_end(source, self->fence + 1).before.rows - first->before.rows;
    uint8_t *memory = buffer_reserve(&self->decoder->sorting, segment_decoder_piece_bytes(source));
    if (!memory)
        return error_no_memory(err);
    sorter kernel = sorter_at(memory, count, context->path);
    if (first->kind == PIECE_PACKED) {
        memcpy(kernel.items, at, count * sizeof *kernel.items);
        sorter_sort_items(&kernel, count);
        into->at = to;
        into->end = entries_unpack(context, kernel.items, count, kernel.rows, to);
        return STATUS_OK;
    }
    if (moved_bytes)
        at = memcpy(memory + sorter_bytes(count), at, moved_bytes);
    for (size_t i = 0; i < count; i++)
        at = entry_read(context->layout, at, &kernel.rows[i]);
    row *sorted = sorter_sort(&kernel, count);
    into->at = to;
    if (first->kind == PIECE_CLIPPED) {
        into->end = entries_restore(context, first->bin, true, sorted, count, to);
        return STATUS_OK;
    }
    size_t bytes = source->largest_piece_bytes;
    entries_write(context, sorted, count, to, &bytes, &(run_position){});
    into->end = to + bytes;
    return STATUS_OK;
}

static status load_segment(cursor *self, view *into, bool oversize_allowed, error *err)
{
    const run *source = self->source;
    segment_header header;
    TRY(read_header(self, &header, err));
    if (self->shared && header.plain_bytes > most_ordinary_bytes(source))
        return load_start(self, &header, into, err);
    uint8_t *plain = into->buffer;
    if (header.plain_bytes > source->context->segment_bytes) {
        if (!oversize_allowed)
            return STATUS_OK;
        plain = self->oversize;
        into->is_oversize = true;
    }
    TRY(read_body(self, &header, plain, err));
    into->at = plain;
    into->end = plain + header.plain_bytes;
    if (source->is_binned && run_fence(source, self->fence)->kind != PIECE_SORTED)
        TRY(sort_piece(self, plain, header.plain_bytes, plain, into, err));
    self->fence++;
    return STATUS_OK;
}

static status load_piece(cursor *self, view *into, error *err)
{
    const run *source = self->source;
    const fence *first = run_fence(source, self->fence);
    if (first->kind != PIECE_SORTED) {
        TRY(sort_piece(self, run_piece_data(source, first), 0, into->buffer, into, err));
        self->fence++;
        return STATUS_OK;
    }
    fence end;
    do
        end = run_fence_or_end(source, ++self->fence);
    while (end.stretch == first->stretch && end.kind == PIECE_SORTED);
    const stretch *holder = run_stretch(source, first->stretch);
    into->at = holder->data + first->offset;
    into->end = holder->data + (end.stretch == first->stretch ? end.offset : holder->extent.bytes);
    return STATUS_OK;
}

static status load_view(cursor *self, view *into, bool oversize_allowed, error *err)
{
    if (self->source->is_binned && !self->source->disk_bytes)
        return load_piece(self, into, err);
    if (self->stretch == run_stretch_count(self->source))
        return run_refuse_damage(err);
    const stretch *from = present_stretch(self);
    if (from->data) {
        into->at = from->data + self->offset;
        into->end = from->data + from->extent.bytes;
        self->offset = from->extent.bytes;
    } else {
        TRY(load_segment(self, into, oversize_allowed, err));
    }
    if (self->offset == from->extent.bytes) {
        self->stretch++;
        self->offset = self->prefetched_offset = 0;
    }
    return STATUS_OK;
}

static void shift_views(cursor *self)
{
    view left = self->now;
    view_clear(&left);
    self->now = self->next;
    self->next = left;
}

status cursor_fill(cursor *self, error *err)
{
    if (self->now.at == self->now.end)
        shift_views(self);
    if (self->now.at != self->now.end)
        return STATUS_OK;
    view_clear(&self->now);
    return load_view(self, &self->now, true, err);
}

span cursor_take(cursor *self, size_t bytes, uint64_t *left_rows)
{
    const uint8_t *start = self->now.at, *at = start;
    for (row passed; *left_rows && at < self->now.end; --*left_rows) {
        __builtin_prefetch(at + KIB);
        const uint8_t *after = entry_read(self->source->context->layout, at, &passed);
        if (at > start && (size_t)(after - start) > bytes)
            break;
        at = after;
    }
    self->now.at = at;
    return (span){start, (size_t)(at - start)};
}

status cursor_look_ahead(cursor *self, error *err)
{
    return self->next.at == self->next.end ? load_view(self, &self->next, !self->now.is_oversize, err)
                                           : STATUS_OK;
}

void cursor_read_ahead_to(cursor *self, size_t fence_index)
{
    self->prefetch_limit = run_fence_or_end(self->source, fence_index);
}
