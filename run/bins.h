/* Key ranges that let a record be sorted only once.
 *
 * The first block gives the edges. Later blocks are not sorted, but only dealt into the bins, and a merge
 * sorts each bin of all runs in cache. Nothing depends on the edges being good: a piece that grows large is
 * sorted at once, and so is all that follows a block which the edges do not fit. */
#ifndef RUN_BINS_H
#define RUN_BINS_H

#include "base/error.h"
#include "base/order.h"
#include "run/ranking.h"

#include <pthread.h>
#include <stdatomic.h>

constexpr size_t MOST_BINS = 4096;

typedef struct bin_sizes {
    uint64_t merged_bytes; /* The records that one merge of blocks is expected to take. 0 turns bins off. */
    size_t slice_bytes;    /* What a bin of that merge should take in cache, with its rows. */
    size_t most_bins, most_bin_rows;
    size_t spilled_bins;     /* What the last merge would like, if spills are left in their bins; else 0. */
    size_t least_piece_rows; /* A block should have this many in each bin. */
    size_t most_piece_bytes;
    bool may_clip; /* Each key is its whole record, but for the last byte. */
} bin_sizes;

typedef enum bins_state { BINS_OPEN, BINS_SET, BINS_GIVEN_UP } bins_state;

/* Set `sizes` and `lock`. Once the state has left BINS_OPEN, only the state changes. */
typedef struct bins {
    bin_sizes sizes;
    pthread_mutex_t lock;
    _Atomic bins_state state;

    size_t count;                   /* A power of two, or 0. */
    size_t piece_bytes, piece_rows; /* The most that is left unsorted in one bin of one run. */
    span *edges;                    /* The least key of each bin. The first is empty, and some may repeat. */
    size_t prefix_bytes;            /* That all other edges share. */
    size_t window_bytes;            /* No edge is longer than the prefix and this. */
    uint8_t *tree;                  /* The edges' windows, as a heap, unless they are words. */
    ranking words;                  /* Those, if they are. */
    ranking items; /* The edges as packed items, if they came from such; else its count is 0. */
    /* For each bin, how many bytes of its edge all its keys start with. Null unless it pays to leave those
     * out of pieces in memory. */
    uint8_t *clipped_bytes;
    size_t heap_bytes;
} bins;

void bins_free(bins *self);

/* What a block holds. */
typedef struct bin_load {
    size_t rows;
    uint64_t entry_bytes, record_bytes;
    bool is_packed;
} bin_load;

/* How many bins suit blocks like this one; 0 if it is too small to tell. */
size_t bins_count_for(const bins *self, bin_load block);
/* With the lock: makes `count` bins that start at those rows, but for the first. `items`, unless it is null,
 * has the same rows packed. If the rows are too much alike, the bins are given up. */
status bins_set(bins *self, bin_load block, const row *starts, const uint64_t *items, size_t count,
                error *err);

/* The last bin whose edge is not above the key. */
size_t bins_find(const bins *self, span key);
/* What all keys start with that lie in the bins from `first` to before `end`. */
size_t bins_shared_bytes(const bins *self, size_t first, size_t end);
static inline span bins_clipped_text(const bins *self, size_t bin)
{
    return (span){self->edges[bin].data, self->clipped_bytes[bin]};
}

void bins_find_rows(const bins *self, vector_path path, const row *rows, size_t count, uint16_t *found);

#endif
