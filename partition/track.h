/* One open track: it claims stretches of its input, and cuts them into blocks of whole records. Private to
 * feed.c, which decides who may claim. */
#ifndef PARTITION_TRACK_H
#define PARTITION_TRACK_H

#include "base/turn.h"
#include "partition/feed.h"
#include "partition/wide.h"

constexpr size_t TRACK_SPARES = 2;

/* The same for all tracks. */
typedef struct track_context {
    const feed_options *options;
    pool *memory;
    size_t block_bytes;
    wide_lender wide;
    waiting_room room;
    pthread_mutex_t spare_lock;
    buffer
        spares[TRACK_SPARES]; /* That oversize records have left, for the next. Their capacity is charged. */
    size_t ordinary_blocks;   /* In a row, since the last such record. */
} track_context;

void track_context_free(track_context *self);
/* Takes back what a block holds. */
void track_context_reclaim(track_context *self, block *done);

typedef struct track {
    track_context *context;
    format_input opened;
    bool is_left_out, ends_at_split;
    line_gauge lines;

    /* These belong to whoever is claiming. */
    uint64_t claims, stored_position, stored_end, lines_above;
    bool was_wide;

    /* These belong to the holder of the turn. */
    turn cutting;
    cutter position;
    uint64_t offset; /* Of the carry, in the input. */
    buffer carry;    /* The start of a record that ends in a later block. */
    size_t charged_bytes;
    bool is_broken;
} track;

typedef struct track_extent {
    input_stretch stretch;
    uint64_t stored_bytes; /* Of the whole input. */
    bool ends_at_split;
} track_extent;

/* Takes over the input, also on failure. */
status track_open(track *self, track_context *context, format_input opened, track_extent extent, error *err);
void track_close(track *self);

/* Whether a claim takes no time, because the bytes are read later and in parallel. */
bool track_is_positional(const track *self);
uint64_t track_left_bytes(const track *self);
bool track_wants_wide_block(const track *self);

/* Takes the next stretch, and gives its number on this track. The track's end is a block of its own.
 * A claim that `is_wide` may wait for other workers. */
status track_claim(track *self, const feed_reader *reader, bool is_wide, block *next, uint64_t *claim,
                   error *err);
/* Completes a claim, in parallel with others. `is_split_wrongly`: the track ended in the middle of a record.
 */
status track_complete(track *self, const feed_reader *reader, uint64_t claim, block *next,
                      bool *is_split_wrongly, error *err);

#endif
