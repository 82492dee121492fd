/* When a track's blocks are wide, where they lie, and where they end. Private to track.c. */
#ifndef PARTITION_WIDE_H
#define PARTITION_WIDE_H

#include "partition/feed.h"

/* Lends room in the pool to the wide blocks of all tracks. Any thread may take and give. */
typedef struct wide_lender {
    pool *memory;
    size_t block_bytes; /* Or 0, if no block is wide. */
    pthread_mutex_t lock;
    pthread_cond_t returned;
    size_t lent_blocks;
} wide_lender;

void wide_lender_init(wide_lender *self);
void wide_lender_destroy(wide_lender *self);
/* May wait for other workers' blocks. Leaves `taken->data` null if runs fill the pool: waiting would not
 * help, since they are spilled only between blocks. */
status wide_take(wide_lender *self, size_t node, const stop_latch *stop, allotment *taken, error *err);
void wide_give(wide_lender *self, region *owner);

/* What one track has shown of the length of its lines. */
typedef struct line_gauge {
    atomic_size_t long_tails; /* Blocks in a row that ended far into a line. */
    bool stays_narrow;        /* Belongs to whoever is claiming. */
} line_gauge;

/* An ordinary block ended so far into a line. Only the holder of the track's turn may call it. */
void line_gauge_note_tail(line_gauge *self, size_t tail_bytes);
bool line_gauge_wants_wide(const line_gauge *self);

typedef struct wide_search {
    const format *records;
    source *from;
    source_reader *claims;
    uint8_t *room; /* For what the search reads. */
    size_t room_bytes;
} wide_search;

/* Sets `bytes` to the distance from the source's position to a line end shortly before `most_bytes`, or to 0
 * if there is none. The position stays. */
status wide_measure(const wide_search *search, size_t most_bytes, line_gauge *lines, size_t *bytes,
                    error *err);

#endif
