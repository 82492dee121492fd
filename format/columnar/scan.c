/* Finding the records of a table, which start with their sizes, and the cells of its keys. */
#include "format/columnar/spell.h"
#include "format/columnar/state.h"

#include <math.h>

/* A stretch nearly always holds whole records, so the probe takes it for that, and counts them. */
static cut_probe probe_rows(const format *, span stretch)
{
    cut_probe probe = {};
    while (probe.end[0] + ROW_HEAD_BYTES <= stretch.bytes) {
        probe.end[0] += size_max(row_bytes(stretch.data + probe.end[0]), 1);
        probe.depth[0]++;
    }
    return probe;
}

/* `depth` is how many bytes of a record have passed, and `state` what they told of its size. */
static size_t cut_first_row(const format *, cutter *position, span stretch)
{
    size_t at = 0;
    for (; (size_t)position->depth < ROW_HEAD_BYTES && at < stretch.bytes; position->depth++)
        position->state |= (uint64_t)stretch.data[at++] << 8 * position->depth;
    if ((size_t)position->depth < ROW_HEAD_BYTES)
        return 0;
    size_t left_bytes = position->state - (size_t)position->depth;
    if (left_bytes > stretch.bytes - at) {
        position->depth += (int64_t)(stretch.bytes - at);
        return 0;
    }
    *position = (cutter){.records = position->records + 1};
    return at + left_bytes;
}

static size_t cut_rows(const format *self, cutter *position, const cut_probe *probe, span stretch)
{
    if (!position->depth && probe->end[0] == stretch.bytes) {
        position->records += (uint64_t)probe->depth[0];
        return stretch.bytes;
    }
    size_t end = 0;
    for (size_t bytes;
         (bytes = cut_first_row(self, position, (span){stretch.data + end, stretch.bytes - end}));)
        end += bytes;
    return end;
}

const cutting_methods ROW_CUTTING = {.probe = probe_rows, .cut = cut_rows, .cut_first = cut_first_row};

uint64_t rows_count_before(scanner *self, const uint8_t *record)
{
    uint64_t count = 0;
    for (const uint8_t *at = self->start; at < record; at += row_bytes(at))
        count++;
    return count;
}

/* Big-endian, with the sign turned so that it orders unsigned. False for NaN. */
ALWAYS_INLINE bool put_ordered(const column_type *type, const uint8_t *payload, uint8_t *to)
{
    const uint64_t sign = (uint64_t)1 << 63;
    const size_t width = type->width;
    *to++ = STORED_LEAD;
    if (width > sizeof(uint64_t)) {
        for (size_t at = 0; at < width; at += sizeof(uint64_t))
            store64_big(to + at, load64(payload + width - sizeof(uint64_t) - at) ^ (at ? 0 : sign));
        return true;
    }
    uint64_t bits = load64(payload) << (64 - 8 * width);
    if (type->meaning == MEANING_FLOAT) {
        uint64_t infinity = (uint64_t)(width == 8 ? 0x7FF0 : width == 4 ? 0x7F80 : 0x7C00) << 48;
        store64_big(to, bits > sign ? ~bits : bits | sign); /* Minus zero becomes zero. */
        return (bits & ~sign) <= infinity;
    }
    store64_big(to, type->meaning == MEANING_UNSIGNED ? bits : bits ^ sign);
    return true;
}

/* One key's cells in a batch. Those that are not the record's own bytes go to `room`. */
static uint8_t *find_cells(const columnar *table, key_cell key, const scan_batch *batch, span *cell,
                           size_t stride, uint8_t *room)
{
    const column_type type = *key.path->type;
    for (const row *next = batch->rows, *end = next + batch->count; next < end; next++, cell += stride) {
        span value = row_follow(&table->layout, key.path, next->record);
        if (!value.data) {
            *cell = (span){room, 0};
        } else if (key.is_ordered) {
            *cell = (span){room, put_ordered(&type, value.data, room) ? 1 + type.width : 0};
            room += 1 + type.width;
        } else if (type_is_bytes(&type)) {
            *cell = (span){value.bytes ? value.data : KEY_EMPTY_TEXT, value.bytes};
        } else {
            bool is_nan = type.meaning == MEANING_FLOAT && isnan(float_of(&type, value.data));
            *cell = span_between(room, is_nan ? room : spell_value(&type, value.data, room));
            room += cell->bytes;
        }
    }
    return room;
}

status rows_scan(scanner *self, scan_batch *batch, error *err)
{
    const format *owner = self->owner;
    const size_t cell_count = owner->cell_count, spelt_bytes = size_max(cell_count, 1) * SPELLING_BYTES;
    uint8_t *room = buffer_reserve(&self->shadow, spelt_bytes);
    if (!room)
        return error_no_memory(err);
    const size_t most = size_min(batch->capacity, self->shadow.capacity / spelt_bytes);
    const uint8_t *at = self->cursor;
    size_t count = 0;
    for (; count < most && at < self->end && row_bytes(at) <= owner->options.record_limit_bytes; count++) {
        batch->rows[count].record = at;
        batch->rows[count].record_bytes = (uint32_t)row_bytes(at);
        at += row_bytes(at);
    }
    if (!count)
        return scanner_refuse_long(self, batch->rows, (span){at, row_bytes(at)}, err);
    batch->count = count;
    self->cursor = at;
    self->lines += count;
    for (size_t i = 0; i < cell_count; i++)
        room =
            find_cells(owner->columnar, owner->columnar->cells[i], batch, batch->cells + i, cell_count, room);
    return STATUS_OK;
}
