/* The hot path of csv and tsv, in two stages over a tile that stays in cache.
 *
 * The first marks in a bitmap each delimiter and line end outside quotes, and lists the line ends alone, each
 * with the number of marks so far. Quote parity is only right while every quote opens or closes a field, so
 * the stage stops at the first one that does not. The second stage checks each record's width by a
 * subtraction, then finds one key at a time in the bitmap. Fields that are no key cost nothing. Odd records,
 * and those with an escape, go to table_record.c. */
#include "base/lanes.h"
#include "format/table.h"

/* One load from the bitmap, at any bit, yields at least this many. */
constexpr int PIECE_BITS = 56;
/* The bitmap starts with room for loads that look backwards. */
constexpr size_t MARGIN_WORDS = 2;

/* An entry of `ends` is the offset behind a line end, under the count of marks up to there. */
ALWAYS_INLINE uint32_t entry_offset(uint32_t entry)
{
    return entry & 0xFFFF;
}

typedef struct quote_carry {
    uint64_t inside, may_open, after_close;
    uint64_t escapes, quoted_lines, needs_cr;
} quote_carry;

/* Returns the bytes inside quotes, and sets `odd` to those where parity stops being the truth. */
ALWAYS_INLINE uint64_t mask_quoted(vector_path path, const uint8_t *data, uint64_t marks, uint64_t lines,
                                   quote_carry *carry, uint64_t *odd)
{
    uint64_t quotes = lanes_equal(path, data, '"');
    uint64_t inside = bits_prefix_xor(path, quotes) ^ carry->inside;
    uint64_t closing = quotes & ~inside, borders = marks | quotes;
    uint64_t after_close = closing << 1 | carry->after_close;
    *odd = after_close & ~borders;
    /* Once one CR has been needed, looking for them always is cheaper than deciding. */
    if (UNLIKELY(*odd | carry->needs_cr)) {
        *odd &= ~(lanes_equal(path, data, '\r') & (lines >> 1 | (uint64_t)(data[64] == '\n') << 63));
        carry->needs_cr = 1;
    }
    *odd |= quotes & inside & ~(borders << 1 | carry->may_open);
    carry->escapes |= after_close & quotes;
    carry->quoted_lines |= lines & inside;
    carry->inside = (uint64_t)((int64_t)inside >> 63);
    carry->may_open = borders >> 63;
    carry->after_close = closing >> 63;
    return inside;
}

ALWAYS_INLINE void index_tile(vector_path path, scanner *self, bool quotes)
{
    const uint8_t *tile = self->cursor;
    const uint8_t delimiter = self->owner->dialect.delimiter, terminator = self->owner->dialect.terminator;
    /* A tile no longer than the limit holds no record that is too long. */
    size_t bytes = size_min((size_t)(self->end - tile), self->owner->options.record_limit_bytes);
    bytes = size_min(bytes, TILE_BYTES);
    if (UNLIKELY(self->owner->dialect.escape))
        bytes = (size_t)(find_byte(tile, tile + bytes, self->owner->dialect.escape) - tile);
    uint32_t *first = self->ends + 1, *last = first;
    uint32_t base = 1;
    quote_carry carry = {.may_open = 1};
    uint64_t odd = 0;
    for (size_t at = 0; at < bytes && last < first + TILE_RECORDS; at += 64) {
        uint64_t lines = lanes_equal(path, tile + at, terminator);
        uint64_t marks = lanes_equal(path, tile + at, delimiter) | lines;
        if (quotes) {
            marks &= ~mask_quoted(path, tile + at, marks, lines, &carry, &odd);
            lines &= marks;
            if (UNLIKELY(odd))
                bytes = size_min(bytes, at + lowest_bit(odd));
        }
        self->bitmap[MARGIN_WORDS + at / 64] = marks;
        uint32_t *to = last;
        last += count_bits(lines);
        do {
#pragma GCC unroll 2
            for (int i = 0; i < 2; i++, lines &= lines - 1)
                *to++ = base + lowest_bit(lines) + (count_bits(marks & (lines ^ (lines - 1))) << 16);
        } while (lines);
        base += 64 + (count_bits(marks) << 16);
    }
    while (last > first && entry_offset(last[-1]) > bytes)
        last--;
    self->ends[0] = 0;
    self->tile = tile;
    self->end_count = (size_t)(last - first);
    self->next_end = 0;
    self->stalled = odd || last == first;
    self->has_escapes = carry.escapes != 0;
    self->has_quoted_lines = carry.quoted_lines != 0;
}

ALWAYS_INLINE uint64_t load_piece(const uint8_t *bitmap, ptrdiff_t at)
{
    return load64(bitmap + (at >> 3)) >> (at & 7) & first_bits(PIECE_BITS);
}

/* The mark that has `rank` others before it in two neighbouring pieces, chosen without a branch. */
ALWAYS_INLINE ptrdiff_t select_in_pair(vector_path path, uint64_t low, uint64_t high, size_t rank)
{
    uint64_t in_high = -(uint64_t)(rank >= count_bits(low));
    uint64_t piece = low ^ ((low ^ high) & in_high);
    rank -= count_bits(low) & in_high;
    return (ptrdiff_t)((PIECE_BITS & in_high) + lowest_bit(bits_select(path, piece, (unsigned)rank)));
}

/* The mark that has `rank` others between it and `at`, looking forwards, or backwards from just before `at`.
 */
ALWAYS_INLINE ptrdiff_t find_mark(vector_path path, const uint8_t *bitmap, ptrdiff_t at, size_t rank,
                                  bool backwards)
{
    for (;;) {
        at -= backwards ? 2 * PIECE_BITS : 0;
        uint64_t low = load_piece(bitmap, at), high = load_piece(bitmap, at + PIECE_BITS);
        size_t count = count_bits(low) + count_bits(high);
        if (LIKELY(rank < count))
            return at + select_in_pair(path, low, high, backwards ? count - 1 - rank : rank);
        rank -= count;
        at += backwards ? 0 : 2 * PIECE_BITS;
    }
}

ALWAYS_INLINE ptrdiff_t next_mark(const uint8_t *bitmap, ptrdiff_t at)
{
    uint64_t piece;
    while (UNLIKELY(!(piece = load_piece(bitmap, at))))
        at += PIECE_BITS;
    return at + __builtin_ctzll(piece);
}

typedef enum key_place { KEY_FIRST, KEY_EARLY, KEY_LATE } key_place;

/* Fills one key's cell for `count` plain records. */
ALWAYS_INLINE void find_cells(vector_path path, const scanner *self, size_t column, key_place place,
                              span *cell, size_t count, bool strips_quotes)
{
    const format *owner = self->owner;
    const uint8_t *tile = self->tile, *bitmap = (const uint8_t *)(self->bitmap + MARGIN_WORDS);
    const uint32_t *ends = self->ends + self->next_end;
    const size_t stride = owner->cell_count, from_end = owner->column_count - column;
    const bool may_have_cr = from_end == 1 && owner->dialect.terminator == '\n';
    for (size_t i = 0; i < count; i++, cell += stride) {
        ptrdiff_t start = entry_offset(ends[i]);
        if (place == KEY_EARLY)
            start = find_mark(path, bitmap, start, column - 1, false) + 1;
        if (place == KEY_LATE)
            start = find_mark(path, bitmap, entry_offset(ends[i + 1]), from_end, true) + 1;
        ptrdiff_t end = from_end == 1 ? (ptrdiff_t)entry_offset(ends[i + 1]) - 1 : next_mark(bitmap, start);
        if (may_have_cr)
            end -= tile[end - (end > start)] == '\r';
        ptrdiff_t quoted = strips_quotes & (tile[start] == '"');
        *cell = (span){tile + start + quoted, (size_t)(end - start - 2 * quoted)};
    }
}

ALWAYS_INLINE void find_key(vector_path path, scanner *self, const scan_batch *batch, table_key key,
                            size_t count)
{
    const format *owner = self->owner;
    span *cell = batch->cells + batch->count * owner->cell_count + key.cell;
    bool is_padded = owner->dialect.padding == PADDING_SKIPPED;
    bool simple = owner->dialect.quotes && !self->has_escapes && !is_padded;
    if (key.column == 0)
        find_cells(path, self, key.column, KEY_FIRST, cell, count, simple);
    else if (2 * key.column <= owner->column_count)
        find_cells(path, self, key.column, KEY_EARLY, cell, count, simple);
    else
        find_cells(path, self, key.column, KEY_LATE, cell, count, simple);
    if (UNLIKELY(is_padded)) {
        for (size_t i = 0; i < count; i++, cell += owner->cell_count)
            *cell = field_value(owner->dialect, *cell, self->shadow.data + (cell->data - batch->start));
        return;
    }
    for (size_t i = 0; !simple && i < count; i++, cell += owner->cell_count) {
        if (cell->data[0] == '"')
            *cell = field_unquote(*cell, self->shadow.data + (cell->data - batch->start));
    }
}

ALWAYS_INLINE void find_keys(vector_path path, scanner *self, const scan_batch *batch, size_t count)
{
    const size_t stride = self->owner->cell_count;
    const table_key *keys = self->owner->keys;
    span *cells = batch->cells + batch->count * stride;
    for (size_t key = 0; key < stride; key++) {
        if (!key || keys[key].column != keys[key - 1].column) {
            find_key(path, self, batch, keys[key], count);
            continue;
        }
        for (size_t i = 0; i < count; i++)
            cells[i * stride + keys[key].cell] = cells[i * stride + keys[key - 1].cell];
    }
}

/* Fills rows for as long as records have every column, and cannot be the header again or a blank line. */
ALWAYS_INLINE size_t take_plain_records(const scanner *self, row *rows, size_t most)
{
    const format *owner = self->owner;
    const uint8_t *tile = self->tile;
    const uint32_t *ends = self->ends + self->next_end;
    /* Where records may be of any width, a key may lie past the first one's end. */
    const bool has_keys =
        !owner->cell_count || owner->keys[owner->cell_count - 1].column < owner->column_count;
    const size_t width = has_keys && (owner->column_count > 1 || !owner->any_width) ? owner->column_count : 0;
    uint64_t header_mask = 0, header_start = 1;
    if (owner->header.bytes) {
        header_mask = first_bits(8 * owner->header.bytes);
        header_start = load64(owner->header.data) & header_mask;
    }
    size_t count = 0;
    for (; count < most; count++) {
        const uint8_t *record = tile + entry_offset(ends[count]);
        uint32_t size = ends[count + 1] - ends[count];
        uint64_t start = load64(record);
        if (UNLIKELY(size >> 16 != width || (start & header_mask) == header_start ||
                     (start & 0xFFFFFF) == load32(UTF8_BOM)))
            break;
        rows[count].record = record;
        rows[count].record_bytes = entry_offset(size);
    }
    return count;
}

ALWAYS_INLINE status scan_table(vector_path path, scanner *self, scan_batch *batch, error *err)
{
    const format *owner = self->owner;
    /* A tile that starts this early in the batch ends within the shadow. */
    while (batch->count < batch->capacity && self->cursor < self->end &&
           (size_t)(self->cursor - batch->start) <= TILE_BYTES) {
        if (self->next_end == self->end_count && !self->stalled) {
            if (owner->dialect.quotes)
                index_tile(path, self, true);
            else
                index_tile(path, self, false);
        }
        size_t most = size_min(self->end_count - self->next_end, batch->capacity - batch->count);
        size_t count = take_plain_records(self, batch->rows + batch->count, most);
        if (count) {
            find_keys(path, self, batch, count);
            batch->count += count;
            self->next_end += count;
            span taken = span_between(self->cursor, self->tile + entry_offset(self->ends[self->next_end]));
            self->lines +=
                self->has_quoted_lines ? count_byte(path, taken, owner->dialect.terminator) : count;
            self->cursor += taken.bytes;
            continue;
        }
        bool fits;
        status result = table_scan_record(self, batch, &fits, err);
        if (!fits)
            return result;
        if (most)
            self->next_end++;
        else
            self->stalled = false;
        TRY(result);
    }
    return STATUS_OK;
}
VECTOR_VARIANTS(status, return, scan_table, (scanner * self, scan_batch *batch, error *err), self, batch,
                err);

status table_scan(scanner *self, scan_batch *batch, error *err)
{
    return scan_table_variants[self->owner->options.path](self, batch, err);
}
