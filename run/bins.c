/* Only a window of each key is compared, behind the prefix that all edges share. A window of one word is
 * ranked. A wider one descends a heap of the edges, without a branch and beside several others. Edges are cut
 * off at the window's end and have no zero there, so padding with zeros changes no order. */
#include "run/bins.h"

#include "run/window.h"

#include <stdlib.h>

constexpr size_t MOST_PREFIX_BYTES = 256;
/* A narrower window will do if it loses no more than this part of the edges. */
constexpr size_t LOST_EDGE_DIVISOR = 64;
/* The sort kernel's memory for one row, and for a packed item. */
constexpr size_t KERNEL_BYTES_PER_ROW = 64;
constexpr size_t KERNEL_BYTES_PER_ITEM = 20;
/* A piece may be this many times the average before it is sorted. */
constexpr size_t PIECE_HEADROOM = 5;
/* A block that can tell only a smaller part of the bins apart leaves the choice to a larger one. */
constexpr size_t LEAST_BINS_DIVISOR = 8;
/* Restoring records costs a copy, so they are clipped only if that saves this part of their bytes. */
constexpr size_t CLIPPED_DIVISOR = 4;
constexpr size_t ABREAST = 8;
constexpr size_t BATCH_ROWS = 8 * ABREAST;

void bins_free(bins *self)
{
    free(self->tree);
}

size_t bins_count_for(const bins *self, bin_load block)
{
    const bin_sizes *sizes = &self->sizes;
    double blocks = (double)sizes->merged_bytes / (double)size_max(block.record_bytes, 1);
    double cached_bytes =
        blocks * (double)(block.is_packed ? block.rows * KERNEL_BYTES_PER_ITEM
                                          : block.entry_bytes + block.rows * KERNEL_BYTES_PER_ROW);
    size_t wanted = 2;
    while (wanted < sizes->most_bins &&
           ((double)(wanted * sizes->slice_bytes) < cached_bytes ||
            (double)(wanted * sizes->most_bin_rows) < blocks * (double)block.rows ||
            wanted * sizes->most_piece_bytes < PIECE_HEADROOM * block.entry_bytes))
        wanted *= 2;
    size_t count =
        size_min(size_max(wanted, sizes->spilled_bins), bit_floor(block.rows / sizes->least_piece_rows));
    return count >= size_max(wanted / LEAST_BINS_DIVISOR, 2) ? count : 0;
}

static size_t shared_bytes(const row *a, const row *b, size_t most_bytes)
{
    return order_shared_bytes(VECTOR_PORTABLE, a->key, b->key,
                              size_min(size_min(a->key_bytes, b->key_bytes), most_bytes));
}

/* How many edges would equal the one before them, if they were cut to that length. */
static size_t count_repeats(const row *starts, size_t count, size_t bytes)
{
    size_t repeats = 0;
    for (size_t i = 2; i < count; i++)
        repeats += shared_bytes(&starts[i - 1], &starts[i], bytes) == size_min(starts[i].key_bytes, bytes);
    return repeats;
}

/* The edge that a node of the heap holds. Lower keys go right. */
static size_t edge_of_node(size_t node, size_t count)
{
    size_t level_start = bit_floor(node);
    return count - (2 * (node - level_start) + 1) * count / (2 * level_start);
}

static void copy_edges(bins *self, const row *starts, uint8_t *keys)
{
    size_t key_bytes = self->prefix_bytes + self->window_bytes;
    self->edges[0] = (span){keys, 0};
    for (size_t edge = 1; edge < self->count; edge++) {
        size_t bytes = size_min(starts[edge].key_bytes, key_bytes);
        uint8_t *key = memcpy(keys + edge * key_bytes, starts[edge].key, bytes);
        while (bytes > self->prefix_bytes && !key[bytes - 1])
            bytes--;
        self->edges[edge] = (span){key, bytes};
    }
}

static void index_windows(bins *self)
{
    if (self->window_bytes == WORD_WINDOW_BYTES) {
        self->words = ranking_at(self->tree, self->count);
        for (size_t edge = 1; edge < self->count; edge++)
            self->words.edges[edge] = load64_big(self->edges[edge].data + self->prefix_bytes);
        ranking_complete(&self->words);
        return;
    }
    for (size_t node = 1; node < self->count; node++) {
        const uint8_t *text = self->edges[edge_of_node(node, self->count)].data + self->prefix_bytes;
        window_load(self->window_bytes, (span){text, self->window_bytes},
                    self->tree + node * self->window_bytes);
    }
}

static void plan_clipping(bins *self, bin_load block, uint8_t *clipped_bytes)
{
    uint64_t all_bytes = 0;
    for (size_t bin = 0; bin < self->count; bin++) {
        clipped_bytes[bin] = (uint8_t)size_min(bins_shared_bytes(self, bin, bin + 1), UINT8_MAX);
        all_bytes += clipped_bytes[bin];
    }
    if (all_bytes * block.rows * CLIPPED_DIVISOR >= block.entry_bytes * self->count)
        self->clipped_bytes = clipped_bytes;
}

status bins_set(bins *self, bin_load block, const row *starts, const uint64_t *items, size_t count,
                error *err)
{
    size_t prefix_bytes = shared_bytes(&starts[1], &starts[count - 1], MOST_PREFIX_BYTES);
    size_t repeats = count_repeats(starts, count, prefix_bytes + WIDEST_WINDOW_BYTES);
    if (repeats > count / 2) {
        self->state = BINS_GIVEN_UP;
        return STATUS_OK;
    }
    /* Rows and items must find the same bins, so the edges of packed items stay whole. */
    size_t window_bytes = items ? WIDEST_WINDOW_BYTES : WORD_WINDOW_BYTES;
    while (count_repeats(starts, count, prefix_bytes + window_bytes) > repeats + count / LOST_EDGE_DIVISOR)
        window_bytes *= 2;

    size_t tree_bytes = window_bytes == WORD_WINDOW_BYTES ? ranking_bytes(count) : count * window_bytes;
    size_t item_bytes = items ? ranking_bytes(count) : 0;
    size_t heap_bytes = size_round_up(
        tree_bytes + item_bytes + count * (sizeof(span) + 1 + prefix_bytes + window_bytes) + SLACK_BYTES,
        WIDEST_WINDOW_BYTES);
    self->tree = aligned_alloc(WIDEST_WINDOW_BYTES, heap_bytes);
    if (!self->tree)
        return error_no_memory(err);
    memset(self->tree, 0, heap_bytes);
    self->edges = (span *)(void *)(self->tree + tree_bytes + item_bytes);
    self->count = count;
    self->prefix_bytes = prefix_bytes;
    self->window_bytes = window_bytes;
    self->heap_bytes = heap_bytes;
    self->piece_rows = PIECE_HEADROOM * block.rows / count;
    self->piece_bytes = size_min(PIECE_HEADROOM * block.entry_bytes / count, self->sizes.most_piece_bytes);
    uint8_t *clipped_bytes = (uint8_t *)(self->edges + count);
    copy_edges(self, starts, clipped_bytes + count);
    if (self->sizes.may_clip)
        plan_clipping(self, block, clipped_bytes);
    index_windows(self);
    if (items) {
        self->items = ranking_at(self->tree + tree_bytes, count);
        memcpy(self->items.edges + 1, items + 1, (count - 1) * sizeof *items);
        ranking_complete(&self->items);
    }
    self->state = BINS_SET;
    return STATUS_OK;
}

size_t bins_find(const bins *self, span key)
{
    size_t bin = 0;
    for (size_t step = self->count / 2; step; step /= 2)
        bin += order_compare(VECTOR_PORTABLE, self->edges[bin + step], key) <= 0 ? step : 0;
    return bin;
}

size_t bins_shared_bytes(const bins *self, size_t first, size_t end)
{
    if (end == self->count)
        return 0;
    span low = self->edges[first], high = self->edges[end];
    return order_shared_bytes(VECTOR_PORTABLE, low.data, high.data, size_min(low.bytes, high.bytes));
}

/* Finds the bins of ABREAST windows. */
ALWAYS_INLINE void descend(vector_path path, const uint8_t *tree, size_t count, size_t window_bytes,
                           const uint8_t *windows, uint16_t *found)
{
    size_t nodes_at[ABREAST];
#pragma GCC unroll 8
    for (size_t i = 0; i < ABREAST; i++)
        nodes_at[i] = window_bytes;
    for (size_t level_start = 1; level_start < count; level_start *= 2) {
#pragma GCC unroll 8
        for (size_t i = 0; i < ABREAST; i++)
            nodes_at[i] = 2 * nodes_at[i] +
                          window_step(path, window_bytes, windows + i * window_bytes, tree + nodes_at[i]);
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < ABREAST; i++)
        found[i] = (uint16_t)(2 * count - 1 - nodes_at[i] / window_bytes);
}

ALWAYS_INLINE void find_by_windows(vector_path path, const bins *self, size_t window_bytes, const row *rows,
                                   size_t count, uint16_t *found)
{
    alignas(WIDEST_WINDOW_BYTES) uint64_t words[BATCH_ROWS * WIDEST_WINDOW_BYTES / sizeof(uint64_t)] = {};
    uint8_t *windows = (uint8_t *)words;
    uint16_t batch[BATCH_ROWS];
    const span prefix = {self->edges[1].data, self->prefix_bytes};
    for (size_t first = 0; first < count; first += BATCH_ROWS) {
        size_t taken = size_min(count - first, BATCH_ROWS);
        uint64_t strangers = 0;
        for (size_t i = 0; i < taken; i++) {
            __builtin_prefetch(rows[size_min(first + i + BATCH_ROWS, count - 1)].key + prefix.bytes);
            span key = row_key(&rows[first + i]);
            size_t skipped = size_min(key.bytes, prefix.bytes);
            if (prefix.bytes &&
                UNLIKELY(order_shared_bytes(path, key.data, prefix.data, skipped) < prefix.bytes))
                strangers |= (uint64_t)1 << i;
            window_load(window_bytes, (span){key.data + skipped, key.bytes - skipped},
                        windows + i * window_bytes);
        }
        if (window_bytes == WORD_WINDOW_BYTES)
            ranking_find(&self->words, path, words, taken, batch);
        for (size_t i = 0; window_bytes != WORD_WINDOW_BYTES && i < taken; i += ABREAST)
            descend(path, self->tree, self->count, window_bytes, windows + i * window_bytes, batch + i);
        for (; strangers; strangers &= strangers - 1) {
            size_t i = (size_t)__builtin_ctzll(strangers);
            batch[i] = (uint16_t)bins_find(self, row_key(&rows[first + i]));
        }
        memcpy(found + first, batch, taken * sizeof *found);
    }
}

ALWAYS_INLINE void find_rows(vector_path path, const bins *self, const row *rows, size_t count,
                             uint16_t *found)
{
    if (self->window_bytes == WORD_WINDOW_BYTES)
        find_by_windows(path, self, WORD_WINDOW_BYTES, rows, count, found);
    else if (self->window_bytes == WINDOW_UNIT_BYTES)
        find_by_windows(path, self, WINDOW_UNIT_BYTES, rows, count, found);
    else if (self->window_bytes == 2 * WINDOW_UNIT_BYTES)
        find_by_windows(path, self, 2 * WINDOW_UNIT_BYTES, rows, count, found);
    else
        find_by_windows(path, self, WIDEST_WINDOW_BYTES, rows, count, found);
}
VECTOR_VARIANTS(void, , find_rows, (const bins *self, const row *rows, size_t count, uint16_t *found), self,
                rows, count, found);

void bins_find_rows(const bins *self, vector_path path, const row *rows, size_t count, uint16_t *found)
{
    find_rows_variants[path](self, rows, count, found);
}
