/* What every format's scanner shares: its place in the block, its line count, and finding line ends. */
#include "base/order.h"
#include "format/state.h"

#include <stdlib.h>

constexpr size_t SHADOW_BYTES = 2 * TILE_BYTES;
constexpr size_t FETCH_AHEAD_BYTES = KIB;

status scanner_create(const format *owner, scanner **created, error *err)
{
    scanner *self = calloc(1, sizeof *self);
    *created = nullptr;
    if (!self)
        return error_no_memory(err);
    self->owner = owner;
    self->seen = calloc(owner->options.field_count + 1, sizeof *self->seen);
    if (!self->seen || (owner->methods->unescapes && !buffer_reserve(&self->shadow, SHADOW_BYTES))) {
        scanner_destroy(self);
        return error_no_memory(err);
    }
    *created = self;
    return STATUS_OK;
}

void scanner_destroy(scanner *self)
{
    if (!self)
        return;
    buffer_free(&self->shadow);
    free(self->seen);
    free(self);
}

void scanner_start(scanner *self, span block)
{
    self->start = self->cursor = self->tile = self->counted_to = block.data;
    self->end = block.bytes ? block.data + block.bytes : block.data;
    self->lines = self->counted_lines = 0;
    self->tile_bytes = self->end_count = self->next_end = 0;
    self->stalled = false;
}

status scanner_next(scanner *self, row *rows, span *cells, size_t capacity, size_t *count, error *err)
{
    scan_batch batch = {.rows = rows, .cells = cells, .capacity = capacity};
    /* What one long record needed is given back, or every worker would come to hold as much. */
    if (UNLIKELY(self->shadow.capacity > SHADOW_BYTES)) {
        buffer_free(&self->shadow);
        if (!buffer_reserve(&self->shadow, SHADOW_BYTES)) {
            *count = 0;
            return error_no_memory(err);
        }
    }
    status result = STATUS_OK;
    /* A pass may find nothing but blank lines. */
    while (result == STATUS_OK && batch.count == 0 && capacity && self->cursor < self->end) {
        batch.start = self->cursor;
        result = self->owner->methods->scan(self, &batch, err);
    }
    for (*count = 0; self->owner->added_count && *count < batch.count; ++*count)
        TRY(self->owner->methods->check_room(self->owner, row_record(&rows[*count]), err));
    *count = batch.count;
    return result;
}

ALWAYS_INLINE size_t count_in(vector_path path, span text, uint8_t byte)
{
    size_t count = 0;
    for (size_t at = 0; at < text.bytes; at += 64)
        count += count_bits(lanes_equal(path, text.data + at, byte) & first_bits(text.bytes - at));
    return count;
}
VECTOR_VARIANTS(size_t, return, count_in, (span text, uint8_t byte), text, byte);

size_t count_byte(vector_path path, span text, uint8_t byte)
{
    return count_in_variants[path](text, byte);
}

uint64_t scanner_count_lines(scanner *self, const uint8_t *record)
{
    const format *owner = self->owner;
    bool goes_back = record < self->counted_to;
    span between =
        goes_back ? span_between(record, self->counted_to) : span_between(self->counted_to, record);
    uint64_t lines = count_byte(owner->options.path, between, owner->dialect.terminator);
    self->counted_to = record;
    self->counted_lines = goes_back ? self->counted_lines - lines : self->counted_lines + lines;
    return self->counted_lines;
}

uint64_t scanner_lines_before(scanner *self, const uint8_t *record)
{
    return self->owner->methods->lines_before(self, record);
}

uint64_t scanner_lines(const scanner *self)
{
    return self->lines;
}

void scanner_mark_seen(const scanner *self, bool *seen)
{
    const path_tree *paths = &self->owner->paths;
    for (size_t i = 0; i < self->owner->options.field_count; i++)
        seen[i] |= !paths->twins.bytes || self->seen[BUFFER_ITEMS(&paths->twins, const uint32_t)[i]];
}

status scanner_fit_shadow(scanner *self, const scan_batch *batch, const uint8_t *end, bool *fits, error *err)
{
    size_t bytes = (size_t)(end - batch->start);
    *fits = bytes <= self->shadow.capacity || batch->count == 0;
    return *fits && !buffer_reserve(&self->shadow, bytes) ? error_no_memory(err) : STATUS_OK;
}

status scanner_refuse_long(const scanner *self, row *at_fault, span record, error *err)
{
    at_fault->record = record.data;
    at_fault->record_bytes = (uint32_t)size_min(record.bytes, UINT32_MAX);
    return format_refuse_long_record(self->owner, &(cutter){}, err);
}

/* Writes `usual_ends` for each 64 bytes, whether or not there are as many, so that line lengths seldom
 * cost a branch. */
ALWAYS_INLINE size_t index_lines(vector_path path, span text, uint8_t terminator, size_t usual_ends,
                                 uint32_t *ends, size_t wanted)
{
    size_t count = 0;
    for (size_t at = 0; at < text.bytes && count < wanted; at += 64) {
        __builtin_prefetch(text.data + at + FETCH_AHEAD_BYTES);
        uint64_t bits = lanes_equal(path, text.data + at, terminator);
        if (UNLIKELY(text.bytes - at < 64))
            bits &= first_bits(text.bytes - at);
        uint32_t *to = ends + count;
        count += count_bits(bits);
        do {
#pragma GCC unroll 8
            for (size_t i = 0; i < usual_ends; i++, bits &= bits - 1)
                *to++ = (uint32_t)at + bits_lowest(path, bits);
        } while (bits);
    }
    return size_min(count, wanted);
}

ALWAYS_INLINE size_t find_lines(vector_path path, scanner *self, span text, row *rows, size_t wanted)
{
    const uint8_t terminator = self->owner->dialect.terminator;
    size_t count =
        ends_suffice(1, self->line_bytes)   ? index_lines(path, text, terminator, 1, self->ends, wanted)
        : ends_suffice(2, self->line_bytes) ? index_lines(path, text, terminator, 2, self->ends, wanted)
        : ends_suffice(4, self->line_bytes) ? index_lines(path, text, terminator, 4, self->ends, wanted)
        : ends_suffice(6, self->line_bytes) ? index_lines(path, text, terminator, 6, self->ends, wanted)
                                            : index_lines(path, text, terminator, 8, self->ends, wanted);
    uint32_t start = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint32_t end = self->ends[i] + 1;
        rows[i].record = text.data + start;
        rows[i].record_bytes = end - start;
        start = end;
    }
    self->line_bytes = start / size_max(count, 1);
    return count;
}
VECTOR_VARIANTS(size_t, return, find_lines, (scanner * self, span text, row *rows, size_t wanted), self, text,
                rows, wanted);

size_t scanner_find_lines(scanner *self, row *rows, size_t capacity)
{
    const format_options *options = &self->owner->options;
    /* No more is searched than one record may take, so no line that is found is too long. */
    span text = {self->cursor, size_min((size_t)(self->end - self->cursor), options->record_limit_bytes)};
    return find_lines_variants[options->path](self, text, rows, size_min(capacity, TILE_RECORDS));
}

shown scanner_show(const scanner *self, span record)
{
    format_kind kind = self->owner->options.kind;
    SCOPED_BUFFER fields = {};
    if (kind->is_columnar) {
        format_split(self->owner, record, &fields);
        for (size_t i = 0; i < fields.bytes; i++)
            fields.data[i] = fields.data[i] ? fields.data[i] : ',';
        return show_value((span){fields.data, fields.bytes - (fields.bytes != 0)});
    }
    while (kind->has_line_ends && record.bytes &&
           (record.data[record.bytes - 1] == '\n' || record.data[record.bytes - 1] == '\r'))
        record.bytes--;
    return show_value(record);
}
