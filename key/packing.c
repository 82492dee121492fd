#include "key/packing.h"

#include "key/encoder.h"
#include "key/quick.h"

constexpr unsigned LOW_DIGITS_AT = 4;
constexpr unsigned HALF_BITS = 27;
constexpr unsigned WHOLE_AT = LOW_DIGITS_AT + 2 * HALF_BITS;
constexpr uint64_t HALF_MASK = ((uint64_t)1 << HALF_BITS) - 1;
constexpr uint64_t NOT_NEGATIVE = (uint64_t)1 << PACKED_SIGN_AT;
/* What a minus complements. */
constexpr uint64_t SIGNED_MASK = 2 * NOT_NEGATIVE - 1 - PACKED_LENGTH_MASK;
constexpr size_t BATCH_ITEMS = 64;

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
                           .flip = (step->flip >> 1 & ~PACKED_LENGTH_MASK) |
                                   (style->tail == TAIL_LINE_REVERSED ? PACKED_LENGTH_MASK : 0)};
    return STATUS_OK;
}

ALWAYS_INLINE uint64_t item_of(vector_path path, quick_figure read)
{
    uint64_t halves = quick_digit_halves(path, read.digits);
    uint64_t size = (read.whole - 1) << WHOLE_AT | (halves & UINT32_MAX) << (LOW_DIGITS_AT + HALF_BITS) |
                    halves >> 32 << LOW_DIGITS_AT;
    return (NOT_NEGATIVE | size | (read.bytes - 1)) ^ (-read.negative & SIGNED_MASK);
}

/* Any number with a mark, or that starts with a zero. */
ALWAYS_INLINE bool read_plain(const key_packing *self, span cell, quick_figure *read)
{
    if (!quick_read_figure(cell, self->mark, read))
        return false;
    bool is_zero = !(((words2)read->digits)[0] | ((words2)read->digits)[1]);
    if (!read->digits[0] && (read->whole > 1 || (read->negative && is_zero)))
        return false;
    /* With no last resort, the spellings of one value must keep the order of the input. */
    return read->whole == read->bytes ||
           (read->whole + 1 < read->bytes && (self->tail != TAIL_NONE || cell.data[cell.bytes - 1] != '0'));
}

ALWAYS_INLINE size_t pack(vector_path path, const key_packing *shared, const key_batch *batch,
                          uint64_t *items)
{
    const key_packing self = *shared;
    const row *rows = batch->rows;
    const span *cells = batch->cells;
    size_t done = 0;
    for (size_t count = batch->count, stride = batch->cell_stride; done < count; done++, cells += stride) {
        span cell = *cells;
        if (UNLIKELY(cell.data != rows[done].record || cell.bytes + 1 != rows[done].record_bytes ||
                     cell.data[cell.bytes] != '\n'))
            break;
        quick_figure read = {.negative = cell.data[0] == '-'};
        const uint8_t *text = cell.data + read.negative;
        bytes16 digits = *(const bytes16 *)text - '0';
        read.bytes = cell.bytes - read.negative;
        read.whole = (size_t)__builtin_ctz(~lanes_mask16((bytes16)(digits <= 9)));
        if (LIKELY(read.whole == read.bytes && text[0] > '0'))
            read.digits = digits & quick_leading(read.whole);
        else if (!read_plain(&self, cell, &read))
            break;
        items[done] = item_of(path, read) ^ self.flip;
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

/* Each loop halves the digits in a lane. Their counts are fixed, so that the compiler makes vectors of them.
 */
ALWAYS_INLINE void spell_digits(const uint64_t *restrict sizes, uint16_t *restrict text)
{
    uint32_t eights[2 * BATCH_ITEMS];
    uint16_t fours[4 * BATCH_ITEMS], twos[8 * BATCH_ITEMS];
    for (size_t i = 0; i < BATCH_ITEMS; i++)
        store64(eights + 2 * i, (sizes[i] >> (LOW_DIGITS_AT + HALF_BITS) & HALF_MASK) |
                                    (sizes[i] >> LOW_DIGITS_AT & HALF_MASK) << 32);
    for (size_t i = 0; i < COUNT_OF(eights); i++)
        store32(fours + 2 * i, eights[i] / 10'000 | eights[i] % 10'000 << 16);
    for (size_t i = 0; i < COUNT_OF(fours); i++) {
        twos[2 * i] = fours[i] / 100;
        twos[2 * i + 1] = fours[i] % 100;
    }
    for (size_t i = 0; i < COUNT_OF(twos); i++)
        text[i] = (uint16_t)(twos[i] / 10 + (twos[i] % 10 << 8) + ('0' << 8 | '0'));
}

ALWAYS_INLINE void put_with_mark(uint8_t *text, bytes16 digits, size_t whole, uint8_t mark)
{
    bytes16 before = quick_leading(whole);
    bytes16 moved =
        __builtin_shufflevector(digits, digits, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14);
    *(bytes16 *)text = (digits & before) | (moved & ~before);
    text[whole] = mark;
}

ALWAYS_INLINE uint8_t *unpack_records(vector_path path, const key_packing *shared, const uint64_t *items,
                                      size_t count, size_t gap_bytes, row *rows, uint8_t *to)
{
    (void)path;
    const key_packing self = *shared;
    const size_t lead_bytes = gap_bytes + NUMBER_SHORT_BYTES, repeats = self.tail == TAIL_LINE_REVERSED;
    for (size_t first = 0; first < count; first += BATCH_ITEMS, rows += BATCH_ITEMS) {
        size_t taken = size_min(count - first, BATCH_ITEMS);
        /* An item with the sign's complement undone, and in place of its sign, whether it was negative. */
        uint64_t sizes[BATCH_ITEMS];
        uint16_t digits[8 * BATCH_ITEMS];
        memset(mempcpy(sizes, items + first, taken * sizeof *items), 0,
               (BATCH_ITEMS - taken) * sizeof *items);
        for (size_t i = 0; i < BATCH_ITEMS; i++) {
            uint64_t item = sizes[i] ^ self.flip;
            sizes[i] = (item ^ (((item >> PACKED_SIGN_AT) - 1) & SIGNED_MASK & ~NOT_NEGATIVE)) ^ NOT_NEGATIVE;
        }
        spell_digits(sizes, digits);
        for (size_t i = 0; i < taken; i++) {
            size_t negative = sizes[i] >> PACKED_SIGN_AT, length = sizes[i] & PACKED_LENGTH_MASK;
            size_t bytes = negative + length + 2, last_whole = sizes[i] >> WHOLE_AT & PACKED_LENGTH_MASK;
            uint8_t *record = to + lead_bytes + (bytes & -repeats);
            record[0] = '-';
            if (LIKELY(last_whole == length))
                *(bytes16 *)(record + negative) = ((const bytes16 *)digits)[i];
            else
                put_with_mark(record + negative, ((const bytes16 *)digits)[i], last_whole + 1, self.mark);
            to = record + bytes;
            to[-1] = '\n';
            rows[i].record = record;
            rows[i].record_bytes = (uint32_t)bytes;
        }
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
