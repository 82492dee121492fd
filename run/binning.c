/* One pass finds each row's bin and the size of each piece. The pieces are then laid out in the pool, and a
 * second pass copies each row to its piece. Both read the block from start to end. */
#include "run/binning.h"

#include "run/sampling.h"

constexpr size_t FETCH_AHEAD_ROWS = 16;
constexpr size_t CACHE_LINE_BYTES = 64;

typedef struct piece {
    uint32_t rows, record_bytes;
    union {
        uint64_t bytes;
        uint8_t *next; /* Once it is laid out. */
    };
} piece;

/* A run being laid out. */
typedef struct layout {
    const binning *owner;
    run *made;
    uint64_t left_bytes;
    allotment taken;
    size_t used_bytes;
} layout;

size_t binning_most_bins(size_t kernel_rows)
{
    /* The bins of three items take three quarters of a row's word, and the pieces have the rest. */
    return size_min(bit_floor(kernel_rows * 2 / sizeof(piece)), MOST_BINS);
}

static piece *clear_pieces(const binning *self)
{
    return memset(self->room, 0, self->context->binning->count * sizeof(piece));
}

static uint16_t *found_bins(const binning *self)
{
    return (uint16_t *)((piece *)self->room + self->context->binning->count);
}

static void layout_free(layout *self)
{
    run_destroy(self->made);
}

static status layout_open(layout *self, size_t fences, error *err)
{
    TRY(run_create(self->owner->context, &self->made, err));
    self->made->node = self->owner->node;
    self->made->is_binned = true;
    return buffer_reserve(&self->made->fences, fences * sizeof(fence)) ? STATUS_OK : error_no_memory(err);
}

/* Leaves `taken.data` null if the pool is full. */
static status layout_fit(layout *self, size_t bytes, error *err)
{
    if (bytes <= self->taken.bytes - self->used_bytes)
        return STATUS_OK;
    if (!buffer_reserve(&self->made->stretches, sizeof(stretch)))
        return error_no_memory(err);
    self->used_bytes = 0;
    pool_request wanted = {self->owner->node, self->owner->shelf, bytes, self->left_bytes};
    TRY(pool_take(self->owner->context->memory, wanted, &self->taken, err));
    if (self->taken.data)
        buffer_append(&self->made->stretches, &(stretch){self->taken.data, self->taken.owner, {}},
                      sizeof(stretch));
    return STATUS_OK;
}

/* Returns where the piece starts. */
static uint8_t *layout_add_fence(layout *self, size_t bin, piece_kind kind)
{
    fence added = {.before = self->made->size,
                   .stretch = (uint32_t)run_stretch_count(self->made) - 1,
                   .offset = (uint32_t)self->used_bytes,
                   .bin = bin % MOST_BINS,
                   .kind = kind};
    buffer_append(&self->made->fences, &added, sizeof added);
    return self->taken.data + self->used_bytes;
}

static void layout_advance(layout *self, size_t bytes)
{
    self->used_bytes += bytes;
    self->left_bytes -= bytes;
    self->made->memory_bytes += bytes;
    BUFFER_ITEMS(&self->made->stretches, stretch)[run_stretch_count(self->made) - 1].extent.bytes += bytes;
}

static bool is_large(const bins *all, const piece *own)
{
    return own->rows > all->piece_rows || own->bytes > all->piece_bytes;
}

static size_t held_bytes(const bins *all, size_t bin, piece_kind kind, const piece *own)
{
    return kind == PIECE_PACKED ? own->rows * sizeof(uint64_t)
           : kind == PIECE_CLIPPED && !is_large(all, own)
               ? own->bytes - (size_t)own->rows * all->clipped_bytes[bin]
               : own->bytes;
}

static status layout_reserve(layout *self, size_t bin, piece_kind kind, piece *own, error *err)
{
    size_t bytes = held_bytes(self->owner->context->binning, bin, kind, own);
    TRY(layout_fit(self, bytes, err));
    if (!self->taken.data)
        return STATUS_OK;
    self->made->largest_piece_bytes = size_max(self->made->largest_piece_bytes, own->bytes);
    own->next = layout_add_fence(self, bin, kind);
    self->made->size.rows += own->rows;
    self->made->size.record_bytes += own->record_bytes;
    layout_advance(self, bytes);
    return STATUS_OK;
}

static status layout_write_sorted(layout *self, size_t bin, const row *rows, size_t count, error *err)
{
    const run_context *context = self->owner->context;
    for (size_t done = 0; done < count;) {
        size_t first_bytes = entry_bytes(context->layout, &rows[done]);
        TRY(layout_fit(self, first_bytes, err));
        if (!self->taken.data)
            break;
        if (first_bytes > context->segment_bytes)
            self->made->largest_entry_bytes = size_max(self->made->largest_entry_bytes, first_bytes);
        size_t bytes =
            size_clamp(context->memory_fence_bytes, first_bytes, self->taken.bytes - self->used_bytes);
        uint8_t *to = layout_add_fence(self, bin, PIECE_SORTED);
        done += entries_write(context, rows + done, count - done, to, &bytes, &self->made->size);
        layout_advance(self, bytes);
    }
    return STATUS_OK;
}

/* `sorted` has the rows of any large pieces. Afterwards `taken.data` is null if the pool was full. */
static status layout_pieces(layout *self, piece *pieces, piece_kind kind, const row *sorted, error *err)
{
    const bins *all = self->owner->context->binning;
    size_t fences = 0;
    for (size_t bin = 0; bin < all->count; bin++) {
        self->left_bytes += held_bytes(all, bin, kind, &pieces[bin]);
        fences += pieces[bin].rows != 0;
    }
    TRY(layout_open(self, fences, err));
    for (size_t bin = 0; bin < all->count; bin++) {
        piece *own = &pieces[bin];
        if (!own->rows)
            continue;
        if (sorted && is_large(all, own)) {
            TRY(layout_write_sorted(self, bin, sorted, own->rows, err));
            sorted += own->rows;
        } else {
            TRY(layout_reserve(self, bin, kind, own, err));
        }
        if (!self->taken.data)
            break;
    }
    return run_seal(self->made, err);
}

/* How many rows are in large pieces. If they are most of a block that is not small, the bins are given up. */
static size_t count_large_rows(bins *all, const piece *pieces, size_t count)
{
    size_t rows = 0;
    for (size_t bin = 0; bin < all->count; bin++)
        rows += is_large(all, &pieces[bin]) ? pieces[bin].rows : 0;
    if (rows > count / 2 && rows > all->piece_rows * all->count / 16)
        all->state = BINS_GIVEN_UP;
    return rows;
}

/* Moves the rows of large pieces behind the others, and sorts them. */
static void set_large_rows_apart(const binning *self, const piece *pieces, size_t count, size_t large_count)
{
    const sorter *kernel = self->kernel;
    uint16_t *found = found_bins(self);
    for (size_t i = 0, small = 0, large = 0; i < count; i++) {
        bool goes = is_large(self->context->binning, &pieces[found[i]]);
        found[small] = found[i];
        *(goes ? &kernel->sorted[large] : &kernel->rows[small]) = kernel->rows[i];
        large += goes;
        small += !goes;
    }
    sorter apart = *kernel;
    apart.rows = kernel->sorted;
    apart.sorted = kernel->rows + count - large_count;
    if (sorter_sort(&apart, large_count) != apart.sorted)
        memcpy(apart.sorted, apart.rows, large_count * sizeof(row));
}

/* The rows that are left unsorted, and the bin of each. */
typedef struct dealt_rows {
    const row *rows;
    const uint16_t *found;
    size_t count;
} dealt_rows;

/* Returns the entry's end, and writes nothing beyond that. */
ALWAYS_INLINE uint8_t *copy_entry(bool is_clipped, entry_layout form, const row *from, uint8_t *to)
{
    size_t front_bytes = is_clipped ? 0 : entry_front_bytes(form, from),
           bytes = front_bytes + from->record_bytes;
    to = entry_write_header(form, from, to);
    /* What is left of a line is often near 32 bytes, where an exact copy would branch. */
    if (is_clipped && LIKELY(bytes - 16 <= 64)) {
        lanes_copy_overlapping(to, from->key, bytes, 16, 5);
    } else if (is_clipped || form.overlap_mask) {
        lanes_copy_exactly(to, from->key, bytes);
    } else {
        /* The record covers what a whole vector writes too much. */
        if (front_bytes <= sizeof(bytes32) && from->record_bytes >= sizeof(bytes32))
            *(bytes32 *)to = *(const bytes32 *)from->key;
        else
            lanes_copy_exactly(to, from->key, front_bytes);
        lanes_copy_exactly(to + front_bytes, from->record, from->record_bytes);
    }
    return to + bytes;
}

/* `clips` is a constant. */
ALWAYS_INLINE void scatter_as(bool clips, const run_context *context, dealt_rows dealt, piece *pieces)
{
    const entry_layout form = context->layout;
    const uint8_t *clipped_bytes = context->binning->clipped_bytes;
    for (size_t i = 0; i < dealt.count; i++) {
        size_t ahead = size_min(i + FETCH_AHEAD_ROWS, dealt.count - 1);
        const uint8_t *later = pieces[dealt.found[ahead]].next;
        __builtin_prefetch(later, 1);
        __builtin_prefetch(later + CACHE_LINE_BYTES - 1, 1);
        if (!clips)
            __builtin_prefetch(later + dealt.rows[ahead].record_bytes + CACHE_LINE_BYTES / 4, 1);
        row next = clips ? row_clipped(dealt.rows[i], clipped_bytes[dealt.found[i]]) : dealt.rows[i];
        piece *own = &pieces[dealt.found[i]];
        own->next = copy_entry(clips, form, &next, own->next);
    }
}

ALWAYS_INLINE void scatter(vector_path, const run_context *context, dealt_rows dealt, piece *pieces)
{
    if (context->binning->clipped_bytes)
        scatter_as(true, context, dealt, pieces);
    else
        scatter_as(false, context, dealt, pieces);
}
VECTOR_VARIANTS(void, , scatter, (const run_context *context, dealt_rows dealt, piece *pieces), context,
                dealt, pieces);

static status hand_over(layout *self, run **made)
{
    *made = self->made;
    self->made = nullptr;
    return STATUS_OK;
}

status binning_take_rows(const binning *self, size_t count, run **made, error *err)
{
    const run_context *context = self->context;
    bins *all = context->binning;
    const row *rows = self->kernel->rows;
    *made = nullptr;
    TRY(sampling_set_by_rows(context, self->kernel, count, err));
    if (all->state != BINS_SET)
        return STATUS_OK;
    piece *pieces = clear_pieces(self);
    uint16_t *found = found_bins(self);
    bins_find_rows(all, context->path, rows, count, found);
    const entry_layout form = context->layout;
    for (size_t i = 0; i < count; i++) {
        piece *own = &pieces[found[i]];
        own->rows++;
        own->record_bytes += rows[i].record_bytes;
        own->bytes += entry_bytes(form, &rows[i]);
    }
    size_t large_count = count_large_rows(all, pieces, count);
    if (large_count > count / 2)
        return STATUS_OK;
    if (large_count)
        set_large_rows_apart(self, pieces, count, large_count);
    [[gnu::cleanup(layout_free)]] layout laid = {.owner = self};
    TRY(layout_pieces(&laid, pieces, all->clipped_bytes ? PIECE_CLIPPED : PIECE_UNSORTED,
                      rows + count - large_count, err));
    if (!laid.taken.data)
        return STATUS_OK;
    scatter_variants[context->path](context, (dealt_rows){rows, found, count - large_count}, pieces);
    return hand_over(&laid, made);
}

status binning_take_items(const binning *self, size_t count, run **made, error *err)
{
    const run_context *context = self->context;
    bins *all = context->binning;
    const uint64_t *items = binning_items(self->kernel);
    *made = nullptr;
    TRY(sampling_set_by_items(context, self->kernel, items, count, err));
    if (all->state != BINS_SET || !all->items.count)
        return STATUS_OK;
    piece *pieces = clear_pieces(self);
    uint16_t *found = found_bins(self);
    ranking_find(&all->items, context->path, items, count, found);
    const key_packing packing = context->packing;
    /* One addition counts both. */
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        pieces[found[i]].bytes += (uint64_t)1 << 32 | key_packed_record_bytes(&packing, items[i]);
    for (piece *own = pieces; own < pieces + all->count; own++) {
        own->rows = (uint32_t)(own->bytes >> 32);
        own->record_bytes = (uint32_t)own->bytes;
        own->bytes = entries_unpacked_bytes(context, own->rows, own->record_bytes);
    }
    if (count_large_rows(all, pieces, count))
        return STATUS_OK;
    [[gnu::cleanup(layout_free)]] layout laid = {.owner = self};
    TRY(layout_pieces(&laid, pieces, PIECE_PACKED, nullptr, err));
    if (!laid.taken.data)
        return STATUS_OK;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        piece *own = &pieces[found[i]];
        uint8_t *to = own->next;
        __builtin_prefetch(to + CACHE_LINE_BYTES, 1);
        store64(to, items[i]);
        own->next = to + sizeof *items;
    }
    return hand_over(&laid, made);
}
