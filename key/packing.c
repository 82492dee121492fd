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

/* Each step of packing is a short loop over a batch, as one long one would keep few rows under way. */
typedef struct read_batch {
    bytes16 digits[BATCH_ITEMS];
    uint64_t negative[BATCH_ITEMS], whole[BATCH_ITEMS], bytes[BATCH_ITEMS];
} read_batch;

ALWAYS_INLINE void make_items(vector_path path, const read_batch *restrict read, uint64_t flip,
                              uint64_t *restrict items)
{
    uint64_t halves[BATCH_ITEMS];
#pragma GCC unroll 4
    for (size_t i = 0; i < BATCH_ITEMS; i++)
        halves[i] = quick_digit_halves(path, read->digits[i]);
    for (size_t i = 0; i < BATCH_ITEMS; i++) {
        uint64_t size = (read->whole[i] - 1) << WHOLE_AT |
                        (halves[i] & UINT32_MAX) << (LOW_DIGITS_AT + HALF_BITS) |
                        halves[i] >> 32 << LOW_DIGITS_AT;
        items[i] = (NOT_NEGATIVE | size | (read->bytes[i] - 1)) ^ (-read->negative[i] & SIGNED_MASK) ^ flip;
    }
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

/* A top bit is set unless they are the digits of an integer that does not start with a zero. */
ALWAYS_INLINE bytes16 odd_lanes(bytes16 digits)
{
    return (digits - (bytes16){1}) | (digits + (INT8_MAX - 9));
}

/* Returns how many of the rows it could read. */
ALWAYS_INLINE size_t read_rows(const key_packing *self, const row *rows, const span *cells, size_t stride,
                               size_t count, read_batch *restrict to)
{
    bytes16 odd = {};
    size_t done = 0;
    for (; done < count; done++) {
        span cell = cells[done * stride];
        size_t negative = rows[done].record[0] == '-', bytes = cell.bytes - negative;
        if (UNLIKELY(cell.data != rows[done].record || cell.bytes + 1 != rows[done].record_bytes ||
                     cell.data[cell.bytes] != '\n' || bytes > sizeof(bytes16)))
            break;
        to->digits[done] = (*(const bytes16 *)(cell.data + negative) - '0') & quick_leading(bytes);
        odd |= odd_lanes(to->digits[done]);
        to->negative[done] = negative;
        to->whole[done] = to->bytes[done] = bytes;
    }
    for (size_t i = 0; lanes_mask16(odd) && i < done; i++) {
        if (!lanes_mask16(odd_lanes(to->digits[i])))
            continue;
        quick_figure read;
        if (!read_plain(self, cells[i * stride], &read))
            return i;
        to->digits[i] = read.digits;
        to->whole[i] = read.whole;
    }
    return done;
}

ALWAYS_INLINE size_t pack(vector_path path, const key_packing *self, const key_batch *batch, uint64_t *items)
{
    read_batch read;
    size_t done = 0;
    for (size_t count = BATCH_ITEMS; count == BATCH_ITEMS && done < batch->count; done += count) {
        count = read_rows(self, batch->rows + done, batch->cells + done * batch->cell_stride,
                          batch->cell_stride, size_min(batch->count - done, BATCH_ITEMS), &read);
        for (size_t i = count; i < BATCH_ITEMS; i++) {
            read.digits[i] = (bytes16){};
            read.negative[i] = read.whole[i] = read.bytes[i] = 0;
        }
        uint64_t made[BATCH_ITEMS];
        make_items(path, &read, self->flip, count == BATCH_ITEMS ? items + done : made);
        if (count < BATCH_ITEMS)
            memcpy(items + done, made, count * sizeof *items);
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

ALWAYS_INLINE void insert_mark(bytes16 *text, size_t whole, uint8_t mark)
{
    bytes16 digits = *text, before = quick_leading(whole);
    bytes16 moved =
        __builtin_shufflevector(digits, digits, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14);
    *text = (digits & before) | (moved & ~before);
    (*text)[whole] = mark;
}

typedef struct spelt_batch {
    uint64_t negative[BATCH_ITEMS], record_bytes[BATCH_ITEMS];
    uint16_t text[8 * BATCH_ITEMS]; /* What follows each sign. */
} spelt_batch;

ALWAYS_INLINE void spell_batch(const key_packing *self, const uint64_t *items, size_t count,
                               spelt_batch *spelt)
{
    /* An item with the sign's complement undone. */
    uint64_t sizes[BATCH_ITEMS], marks = 0;
    for (size_t i = 0; count < BATCH_ITEMS && i < BATCH_ITEMS; i++)
        sizes[i] = items[size_min(i, count - 1)];
    if (count == BATCH_ITEMS)
        memcpy(sizes, items, sizeof sizes);
    for (size_t i = 0; i < BATCH_ITEMS; i++) {
        spelt->record_bytes[i] = key_packed_record_bytes(self, sizes[i]);
        uint64_t item = sizes[i] ^ self->flip, negative = item >> PACKED_SIGN_AT ^ 1;
        sizes[i] = item ^ (-negative & SIGNED_MASK);
        spelt->negative[i] = negative;
        marks |= (sizes[i] >> WHOLE_AT ^ item) & PACKED_LENGTH_MASK;
    }
    spell_digits(sizes, spelt->text);
    for (size_t i = 0; marks && i < count; i++) {
        size_t last_whole = sizes[i] >> WHOLE_AT & PACKED_LENGTH_MASK;
        if (last_whole != (sizes[i] & PACKED_LENGTH_MASK))
            insert_mark((bytes16 *)spelt->text + i, last_whole + 1, self->mark);
    }
}

/* `has_leads` is a constant. */
ALWAYS_INLINE uint8_t *put_records(const key_packing *shared, const uint64_t *items, size_t count,
                                   bool has_leads, size_t gap_bytes, row *rows, uint8_t *to)
{
    const key_packing self = *shared;
    for (size_t first = 0; first < count; first += BATCH_ITEMS, rows += BATCH_ITEMS) {
        size_t taken = size_min(count - first, BATCH_ITEMS);
        spelt_batch spelt;
        spell_batch(&self, items + first, taken, &spelt);
#pragma GCC unroll 4
        for (size_t i = 0; i < taken; i++) {
            size_t bytes = spelt.record_bytes[i];
            uint8_t *record = to + (has_leads ? gap_bytes + key_packed_lead_bytes(&self, 1, bytes) : 0);
            record[0] = '-';
            *(bytes16 *)(record + spelt.negative[i]) = ((const bytes16 *)spelt.text)[i];
            to = record + bytes;
            to[-1] = '\n';
            rows[i].record = record;
            rows[i].record_bytes = (uint32_t)bytes;
        }
    }
    return to;
}

ALWAYS_INLINE uint8_t *unpack_records(vector_path, const key_packing *self, const uint64_t *items,
                                      size_t count, packed_spacing spacing, row *rows, uint8_t *to)
{
    return spacing.has_leads ? put_records(self, items, count, true, spacing.gap_bytes, rows, to)
                             : put_records(self, items, count, false, 0, rows, to);
}
VECTOR_VARIANTS(uint8_t *, return, unpack_records,
                (const key_packing *self, const uint64_t *items, size_t count, packed_spacing spacing,
                 row *rows, uint8_t *to),
                self, items, count, spacing, rows, to);

uint8_t *key_unpack_records(const key_packing *self, vector_path path, const uint64_t *items, size_t count,
                            packed_spacing spacing, row *rows, uint8_t *to)
{
    return unpack_records_variants[path](self, items, count, spacing, rows, to);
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
