#include "format/xml_frames.h"

constexpr size_t LEAST_BORROWED_BYTES = 64 * KIB;
constexpr size_t LEAST_REFERRED_BYTES = 2 * MIB;

typedef struct borrowed_record {
    size_t place;
    span rest;
} borrowed_record;

status xml_frames_begin(xml_frames *self, span record, error *err)
{
    buffer *copied = &self->copied.data;
    size_t copied_bytes = record.bytes < LEAST_BORROWED_BYTES ? record.bytes : 0;
    uint8_t *to;
    TRY(xml_heap_reserve(self->heap, &self->copied, sizeof(xml_frame) + copied_bytes, &to, err));
    memcpy(to + sizeof(xml_frame), record.data, copied_bytes);
    self->record = record;
    self->start = copied->bytes;
    self->bytes = sizeof(xml_frame) + record.bytes;
    copied->bytes += sizeof(xml_frame) + copied_bytes;
    if (copied_bytes == record.bytes)
        return STATUS_OK;
    buffer_append(&self->borrowed, &(borrowed_record){copied->bytes, record}, sizeof(borrowed_record));
    return buffer_status(&self->borrowed, err);
}

status xml_frames_add_field(xml_frames *self, span value, error *err)
{
    uint32_t length = value.data ? (uint32_t)value.bytes : XML_CELL_MISSING, offset;
    if (!value.data)
        value = span_of_text("");
    const uint8_t *found = value.bytes < LEAST_REFERRED_BYTES
                               ? nullptr
                               : memmem(self->record.data, self->record.bytes, value.data, value.bytes);
    if (found) {
        length |= XML_CELL_IN_RECORD;
        offset = (uint32_t)(found - self->record.data);
        self->spared_bytes += value.bytes - sizeof offset;
        value = (span){(const uint8_t *)&offset, sizeof offset};
    }
    uint8_t *to;
    TRY(xml_heap_reserve(self->heap, &self->copied, sizeof length + value.bytes, &to, err));
    store32(to, length);
    memcpy(to + sizeof length, value.data, value.bytes);
    self->copied.data.bytes += sizeof length + value.bytes;
    self->bytes += sizeof length + value.bytes;
    return STATUS_OK;
}

static void write_header(xml_frames *self, xml_frame header)
{
    header.frame_bytes = (uint32_t)self->bytes;
    header.record_bytes = (uint32_t)self->record.bytes;
    memcpy(self->copied.data.data + self->start, &header, sizeof header);
}

/* Padding is never looked at, so it is borrowed from the long record. */
static status add_padding(xml_frames *self, error *err)
{
    constexpr size_t PIECE_BYTES = sizeof(xml_frame) + LEAST_BORROWED_BYTES;
    while (self->spared_bytes) {
        size_t bytes = self->spared_bytes < 2 * PIECE_BYTES ? self->spared_bytes : PIECE_BYTES;
        TRY(xml_frames_begin(self, (span){self->record.data, bytes - sizeof(xml_frame)}, err));
        write_header(self, (xml_frame){.is_padding = true});
        self->spared_bytes -= bytes;
    }
    return STATUS_OK;
}

status xml_frames_end(xml_frames *self, xml_frame header, error *err)
{
    write_header(self, header);
    return UNLIKELY(self->spared_bytes) ? add_padding(self, err) : STATUS_OK;
}

size_t xml_frames_read(xml_frames *self, uint8_t *data, size_t capacity)
{
    buffer *copied = &self->copied.data;
    borrowed_record *next = self->borrowed_taken < BUFFER_COUNT(&self->borrowed, borrowed_record)
                                ? BUFFER_ITEMS(&self->borrowed, borrowed_record) + self->borrowed_taken
                                : nullptr;
    if (next && next->place == self->copied_taken) {
        size_t bytes = size_min(capacity, next->rest.bytes);
        memcpy(data, next->rest.data, bytes);
        next->rest = (span){next->rest.data + bytes, next->rest.bytes - bytes};
        self->borrowed_taken += !next->rest.bytes;
        return bytes;
    }
    size_t bytes = size_min(capacity, (next ? next->place : copied->bytes) - self->copied_taken);
    if (bytes)
        memcpy(data, copied->data + self->copied_taken, bytes);
    else
        copied->bytes = self->copied_taken = self->borrowed.bytes = self->borrowed_taken = 0;
    self->copied_taken += bytes;
    return bytes;
}

void xml_frames_free(xml_frames *self)
{
    buffer_free(&self->copied.data);
    buffer_free(&self->borrowed);
}
