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
constexpr size_t MOST_STRIP_WORDS = 64;
/* A key that lies within this many bytes of one record's edge is expected within a piece of the others'. */
constexpr ptrdiff_t NEAR_BYTES = 48;

typedef uint64_t words4 __attribute__((vector_size(32), aligned(8), may_alias));

/* An entry of `ends` is the offset behind a line end, under the count of marks up to there. */
ALWAYS_INLINE uint32_t entry_offset(uint32_t entry)
{
    return entry & 0xFFFF;
}

/* The masks of a part of the tile. Each step is a short loop of its own, which keeps its values in registers.
 * Where there is a place more, the first is for the word before the strip. */
typedef struct strip {
    const uint8_t *data;
    size_t words;
    uint64_t *marks; /* In the bitmap. */
    uint64_t lines[MOST_STRIP_WORDS], odd[MOST_STRIP_WORDS];
    uint64_t quotes[1 + MOST_STRIP_WORDS], inside[1 + MOST_STRIP_WORDS];
    uint64_t borders[1 + MOST_STRIP_WORDS]; /* Marks and quotes. */
} strip;

/* Returns whether there is a quote. */
ALWAYS_INLINE bool find_marks(vector_path path, const scanner *self, bool quotes, strip *part)
{
    const uint8_t delimiter = self->owner->dialect.delimiter, terminator = self->owner->dialect.terminator;
    const uint8_t *data = part->data;
    uint64_t *marks = part->marks, any = 0;
    for (size_t i = 0, words = part->words; i < words; i++, data += 64) {
        uint64_t lines = lanes_equal(path, data, terminator),
                 found = quotes ? lanes_equal(path, data, '"') : 0;
        uint64_t both = lanes_equal(path, data, delimiter) | lines;
        part->lines[i] = lines;
        marks[i] = both;
        if (quotes) {
            part->quotes[1 + i] = found;
            part->borders[1 + i] = both | found;
            any |= found;
        }
    }
    return any;
}

ALWAYS_INLINE words4 *four_at(uint64_t *words)
{
    return (words4 *)words;
}

ALWAYS_INLINE bool has_bits(const words4 *four)
{
    return ((*four)[0] | (*four)[1] | (*four)[2] | (*four)[3]) != 0;
}

/* Takes out the marks inside quotes. Returns whether there are bytes where parity may stop being the truth.
 */
ALWAYS_INLINE bool drop_quoted_marks(vector_path path, scanner *self, strip *part)
{
    const size_t words = part->words;
    for (size_t i = words; i % 4; i++)
        part->lines[i] = part->quotes[1 + i] = part->inside[1 + i] = part->borders[1 + i] = 0;
    uint64_t carry = -(part->inside[0] >> 63);
    for (size_t i = 1; i <= words; i++) {
        part->inside[i] = bits_prefix_xor(path, part->quotes[i]) ^ carry;
        carry = -(part->inside[i] >> 63);
    }
    words4 any_odd = {}, escapes = {}, quoted_lines = {};
    uint64_t *marks = part->marks;
    for (size_t i = 0; i < words; i += 4) {
        words4 quotes = *four_at(part->quotes + i + 1), inside = *four_at(part->inside + i + 1);
        words4 borders = *four_at(part->borders + i + 1), lines = *four_at(part->lines + i);
        words4 after_close =
            (quotes & ~inside) << 1 | (*four_at(part->quotes + i) & ~*four_at(part->inside + i)) >> 63;
        words4 may_open = borders << 1 | *four_at(part->borders + i) >> 63;
        any_odd |= *four_at(part->odd + i) = (after_close & ~borders) | (quotes & inside & ~may_open);
        escapes |= after_close & quotes;
        quoted_lines |= lines & inside;
        *four_at(marks + i) &= ~inside;
    }
    self->has_escapes |= has_bits(&escapes);
    self->has_quoted_lines |= has_bits(&quoted_lines);
    return has_bits(&any_odd);
}

/* The first such byte that is not the CR of a line end, or null. */
ALWAYS_INLINE const uint8_t *find_odd(vector_path path, const strip *part)
{
    const uint8_t *data = part->data;
    for (size_t i = 0; i < part->words; i++, data += 64) {
        uint64_t before_lines = part->lines[i] >> 1 | (uint64_t)(data[64] == '\n') << 63;
        uint64_t odd = part->odd[i] & ~(lanes_equal(path, data, '\r') & before_lines);
        if (odd)
            return data + bits_lowest(path, odd);
    }
    return nullptr;
}

/* Returns where the quotes stop making sense, or null. */
ALWAYS_INLINE const uint8_t *mark_strip(vector_path path, scanner *self, bool quotes, strip *part)
{
    bool has_quotes = find_marks(path, self, quotes, part);
    if (!quotes)
        return nullptr;
    has_quotes |= (part->quotes[0] | part->inside[0]) >> 63;
    const uint8_t *odd = has_quotes && drop_quoted_marks(path, self, part) ? find_odd(path, part) : nullptr;
    part->quotes[0] = part->quotes[part->words];
    part->borders[0] = part->borders[part->words];
    part->inside[0] = has_quotes ? part->inside[part->words] : 0;
    return odd;
}

/* Appends at `last` until that passes `most`. `base` is the entry of a line end at the strip's first byte.
 * Each word gets `usual_ends` whether or not it has as many, so that line lengths seldom cost a branch. */
ALWAYS_INLINE uint32_t *list_ends(vector_path path, const strip *part, int usual_ends, uint32_t *last,
                                  const uint32_t *most, uint32_t *base)
{
    uint32_t entry = *base;
    for (size_t i = 0; i < part->words && last < most; i++) {
        uint64_t marks = part->marks[i], lines = part->lines[i] & marks;
        uint32_t *to = last;
        last += count_bits(lines);
        do {
#pragma GCC unroll 4
            for (int k = 0; k < usual_ends; k++, lines &= lines - 1)
                *to++ = entry + bits_lowest(path, lines) + (count_bits(marks & (lines ^ (lines - 1))) << 16);
        } while (lines);
        entry += 64 + (count_bits(marks) << 16);
    }
    *base = entry;
    return last;
}

ALWAYS_INLINE void index_tile(vector_path path, scanner *self, bool quotes)
{
    const uint8_t *tile = self->cursor, *odd = nullptr;
    /* A tile no longer than the limit holds no record that is too long. */
    size_t bytes = size_min((size_t)(self->end - tile), self->owner->options.record_limit_bytes);
    bytes = size_min(bytes, TILE_BYTES);
    if (UNLIKELY(self->owner->dialect.escape))
        bytes = (size_t)(find_byte(tile, tile + bytes, self->owner->dialect.escape) - tile);
    uint32_t *first = self->ends + 1, *last = first;
    uint32_t base = 1;
    strip part;
    part.quotes[0] = part.inside[0] = 0;
    part.borders[0] = UINT64_MAX;
    self->has_escapes = self->has_quoted_lines = false;
    /* Strips start short, since an odd quote wastes the rest of its own. */
    for (size_t done = 0; 64 * done < bytes && !odd && last < first + TILE_RECORDS; done += part.words) {
        part.data = tile + 64 * done;
        part.marks = self->bitmap + MARGIN_WORDS + done;
        part.words = size_min(size_divide_up(bytes, 64) - done, size_clamp(done, 4, MOST_STRIP_WORDS));
        odd = mark_strip(path, self, quotes, &part);
        last = ends_suffice(1, self->line_bytes)
                   ? list_ends(path, &part, 1, last, first + TILE_RECORDS, &base)
               : ends_suffice(2, self->line_bytes)
                   ? list_ends(path, &part, 2, last, first + TILE_RECORDS, &base)
                   : list_ends(path, &part, 4, last, first + TILE_RECORDS, &base);
    }
    bytes = odd ? size_min(bytes, (size_t)(odd - tile)) : bytes;
    while (last > first && entry_offset(last[-1]) > bytes)
        last--;
    self->ends[0] = 0;
    self->tile = tile;
    self->end_count = (size_t)(last - first);
    self->line_bytes = entry_offset(last[-1]) / size_max(self->end_count, 1);
    self->next_end = 0;
    self->stalled = odd || last == first;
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
    return (ptrdiff_t)((PIECE_BITS & in_high) + bits_lowest(path, bits_select(path, piece, (unsigned)rank)));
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

/* Whether a key is sought from its record's start or end, and whether one piece is likely to hold it; or from
 * the key in the column before it. */
typedef enum key_place { KEY_FIRST, KEY_NEAR_START, KEY_NEAR_END, KEY_EARLY, KEY_LATE, KEY_NEXT } key_place;

typedef struct field_bounds {
    ptrdiff_t start, end;
} field_bounds;

/* `ends` has the record's start and end. `from_end` is 1 for the last column. */
ALWAYS_INLINE field_bounds find_field(vector_path path, const uint8_t *bitmap, const uint32_t *ends,
                                      size_t column, size_t from_end, key_place place)
{
    bool backwards = place == KEY_NEAR_END || place == KEY_LATE;
    ptrdiff_t start = entry_offset(ends[backwards]);
    if (place == KEY_NEAR_START || place == KEY_NEAR_END) {
        ptrdiff_t at = start - (backwards ? PIECE_BITS : 0);
        uint64_t piece = load_piece(bitmap, at);
        size_t rank = backwards ? count_bits(piece) - 1 - from_end : column - 1;
        uint64_t before = bits_select(path, piece, (unsigned)size_min(rank, PIECE_BITS));
        uint64_t later = piece & -(before << 1);
        if (LIKELY(later))
            return (field_bounds){at + __builtin_ctzll(before) + 1, at + __builtin_ctzll(later)};
    }
    if (place != KEY_FIRST)
        start = find_mark(path, bitmap, start, backwards ? from_end : column - 1, backwards) + 1;
    return (field_bounds){start,
                          from_end == 1 ? (ptrdiff_t)entry_offset(ends[1]) - 1 : next_mark(bitmap, start)};
}

/* The field behind the one whose value ends at `at`. */
ALWAYS_INLINE field_bounds find_next_field(const uint8_t *bitmap, ptrdiff_t at)
{
    uint64_t piece = load_piece(bitmap, at), later = piece & (piece - 1);
    ptrdiff_t start = at + 2 - (ptrdiff_t)(piece & 1); /* A closing quote may come first. */
    return (field_bounds){start, LIKELY(later) ? at + __builtin_ctzll(later) : next_mark(bitmap, start)};
}

/* Fills one key's cell for `count` plain records. `before` is the cell of the column before, for KEY_NEXT. */
ALWAYS_INLINE void find_cells(vector_path path, const scanner *self, size_t column, key_place place,
                              span *cell, const span *before, size_t count, bool strips_quotes)
{
    const format *owner = self->owner;
    const uint8_t *tile = self->tile, *bitmap = (const uint8_t *)(self->bitmap + MARGIN_WORDS);
    const uint32_t *ends = self->ends + self->next_end;
    const size_t stride = owner->cell_count, from_end = owner->column_count - column;
    const bool may_have_cr = from_end == 1 && owner->dialect.terminator == '\n';
    for (size_t i = 0; i < count; i++, cell += stride) {
        field_bounds field =
            place == KEY_NEXT
                ? find_next_field(bitmap, before[i * stride].data + before[i * stride].bytes - tile)
                : find_field(path, bitmap, ends + i, column, from_end, place);
        if (may_have_cr)
            field.end -= tile[field.end - (field.end > field.start)] == '\r';
        ptrdiff_t quoted = strips_quotes & (tile[field.start] == '"');
        *cell = (span){tile + field.start + quoted, (size_t)(field.end - field.start - 2 * quoted)};
    }
}

/* Judged by the next record. */
ALWAYS_INLINE key_place place_of(vector_path path, const scanner *self, size_t column)
{
    if (column == 0)
        return KEY_FIRST;
    const uint32_t *ends = self->ends + self->next_end;
    size_t columns = self->owner->column_count;
    field_bounds field = find_field(path, (const uint8_t *)(self->bitmap + MARGIN_WORDS), ends, column,
                                    columns - column, KEY_EARLY);
    ptrdiff_t before = field.end - entry_offset(ends[0]), after = entry_offset(ends[1]) - field.start;
    if (before <= after)
        return before < NEAR_BYTES ? KEY_NEAR_START : KEY_EARLY;
    return after < NEAR_BYTES ? KEY_NEAR_END : KEY_LATE;
}

ALWAYS_INLINE void find_key(vector_path path, scanner *self, const scan_batch *batch, const table_key *sought,
                            size_t count)
{
    const format *owner = self->owner;
    const table_key key = *sought;
    span *cell = batch->cells + batch->count * owner->cell_count + key.cell;
    bool is_padded = owner->dialect.padding == PADDING_SKIPPED;
    bool simple = owner->dialect.quotes && !self->has_escapes && !is_padded;
    /* Only then does the cell before still point into the tile, and not into the shadow. */
    bool follows = simple && sought > owner->keys && sought[-1].column + 1 == key.column;
    key_place place = follows ? KEY_NEXT : place_of(path, self, key.column);
    if (place == KEY_NEXT)
        find_cells(path, self, key.column, KEY_NEXT, cell, cell - key.cell + sought[-1].cell, count, true);
    else if (place == KEY_FIRST)
        find_cells(path, self, key.column, KEY_FIRST, cell, nullptr, count, simple);
    else if (place == KEY_NEAR_START)
        find_cells(path, self, key.column, KEY_NEAR_START, cell, nullptr, count, simple);
    else if (place == KEY_NEAR_END)
        find_cells(path, self, key.column, KEY_NEAR_END, cell, nullptr, count, simple);
    else if (place == KEY_EARLY)
        find_cells(path, self, key.column, KEY_EARLY, cell, nullptr, count, simple);
    else
        find_cells(path, self, key.column, KEY_LATE, cell, nullptr, count, simple);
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
            find_key(path, self, batch, &keys[key], count);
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
