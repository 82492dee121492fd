#include "key/packing.h"

#include "key/encoder.h"
#include "key/quick.h"

status key_packing_find(const key_list *list, const key_style *style, key_packing *found, error *err)
{
    *found = (key_packing){};
    if (key_list_count(list) != 1 || style->prefix_bytes || style->unique || style->shuffles ||
        style->summary || style->tail == TAIL_RECORD || key_list_collates(list))
        return STATUS_OK;
    SCOPED(key_encoder) *encoder = nullptr;
    TRY(key_encoder_create(list, style, &encoder, err));
    const key_step *step = encoder->steps;
    if (encoder->step_count != 1 || encoder->layout.present || encoder->has_null_texts ||
        (step->kind != STEP_NUMBER && step->kind != STEP_GNU_NUMBER))
        return STATUS_OK;
    *found = (key_packing){.is_possible = true,
                           .is_descending = step->flip != 0,
                           .tail = style->tail,
                           .mark = step->kind == STEP_GNU_NUMBER ? '.' : step->mark,
                           .flip = (step->flip >> 1 & ~PACKED_COUNT_MASK) |
                                   (style->tail == TAIL_LINE_REVERSED ? PACKED_COUNT_MASK : 0)};
    return STATUS_OK;
}

ALWAYS_INLINE size_t pack(vector_path path, const key_packing *shared, const key_batch *batch,
                          uint64_t *items)
{
    const key_packing self = *shared;
    const row *rows = batch->rows;
    const span *cell = batch->cells;
    size_t done = 0;
    for (size_t count = batch->count, stride = batch->cell_stride; done < count; done++, cell += stride) {
        quick_figure read;
        if (cell->data != rows[done].record || cell->bytes + 1 != rows[done].record_bytes ||
            cell->data[cell->bytes] != '\n' || !quick_read_figure(*cell, self.mark, &read))
            break;
        uint64_t digits = quick_digits(path, read.digits), decimals = 0;
        if (UNLIKELY(!read.digits[0] && (read.whole > 1 || (read.negative && !digits))))
            break;
        if (read.whole < read.bytes) {
            decimals = read.bytes - read.whole - 1;
            /* With no last resort, the spellings of one value must keep the order of the input. */
            if (!decimals || (self.tail == TAIL_NONE && cell->data[cell->bytes - 1] == '0'))
                break;
        }
        uint64_t size = (read.whole - 1) << PACKED_WHOLE_AT | digits << PACKED_DIGITS_AT;
        items[done] = ((read.negative ^ 1) << PACKED_SIGN_AT | ((size ^ -read.negative) & PACKED_SIZE_MASK) |
                       decimals) ^
                      self.flip;
    }
    return done;
}
VECTOR_VARIANTS(size_t, return, pack, (const key_packing *self, const key_batch *batch, uint64_t *items),
                self, batch, items);

size_t key_pack(const key_packing *self, key_encoder *encoder, const key_batch *batch, uint64_t *items)
{
    size_t count = pack_variants[encoder->style.path](self, batch, items);
    findings_watch(encoder, batch, count);
    return count;
}

/* Each step halves the digits in a lane, by a multiplication in place of a division. */
ALWAYS_INLINE bytes16 spell_digits(uint64_t value)
{
    typedef uint16_t halves8 __attribute__((vector_size(16)));
    uint64_t high = value / 100'000'000, low = value % 100'000'000;
    halves8 fours = (halves8)(words2){high / 10'000 | high % 10'000 << 32, low / 10'000 | low % 10'000 << 32};
    halves8 hundreds = fours / 100;
    halves8 twos = hundreds | (halves8)((words2)(fours - hundreds * 100) << 16), tens = twos / 10;
    return (bytes16)(tens | (twos - tens * 10) << 8) + '0';
}

ALWAYS_INLINE uint8_t *unpack_records(vector_path path, const key_packing *shared, const uint64_t *items,
                                      size_t count, size_t gap_bytes, row *rows, uint8_t *to)
{
    (void)path;
    const key_packing self = *shared;
    for (size_t i = 0; i < count; i++) {
        packed_shape shape = key_packed_shape(&self, items[i]);
        uint8_t *record = to + gap_bytes + key_packed_lead_bytes(&self, 1, shape.record_bytes);
        uint8_t *text = record + shape.negative;
        bytes16 digits = spell_digits(shape.digits);
        record[0] = '-';
        if (shape.decimals) {
            bytes16 before = quick_leading(shape.whole);
            bytes16 moved =
                __builtin_shufflevector(digits, digits, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14);
            digits = (digits & before) | (moved & ~before);
        }
        *(bytes16 *)text = digits;
        text[shape.whole] = self.mark;
        to = record + shape.record_bytes;
        to[-1] = '\n';
        rows[i].record = record;
        rows[i].record_bytes = (uint32_t)shape.record_bytes;
    }
    return to;
}
VECTOR_VARIANTS(uint8_t *, return, unpack_records,
                (const key_packing *self, const uint64_t *items, size_t count, size_t gap_bytes, row *rows,
                 uint8_t *to),
                self, items, count, gap_bytes, rows, to);

uint8_t *key_unpack_records(const key_packing *self, vector_path path, const uint64_t *items, size_t count,
                            size_t gap_bytes, row *rows, uint8_t *to)
{
    return unpack_records_variants[path](self, items, count, gap_bytes, rows, to);
}

ALWAYS_INLINE void unpack_keys(vector_path path, const key_packing *self, row *rows, size_t count)
{
    for (row *next = rows; next < rows + count; next++) {
        span line = {next->record, next->record_bytes - 1};
        size_t lead_bytes = key_packed_lead_bytes(self, 1, next->record_bytes);
        key_sink sink = {(uint8_t *)next->record - lead_bytes, 0, lead_bytes};
        quick_number(path, &sink, line, self->mark, false, -(uint64_t)self->is_descending);
        if (self->tail == TAIL_LINE_REVERSED) {
            for (size_t i = 0; i < line.bytes; i++)
                sink.data[sink.bytes + i] = (uint8_t)~line.data[i];
            sink.data[lead_bytes - 1] = (uint8_t)~TEXT_END;
        }
        next->key = sink.data;
        next->key_bytes = (uint32_t)(lead_bytes + (self->tail == TAIL_LINE ? line.bytes : 0));
    }
}
VECTOR_VARIANTS(void, , unpack_keys, (const key_packing *self, row *rows, size_t count), self, rows, count);

void key_unpack_keys(const key_packing *self, vector_path path, row *rows, size_t count)
{
    unpack_keys_variants[path](self, rows, count);
}
