/* Deals the inputs out as numbered blocks of whole records, to whichever worker asks next.
 *
 * Each input is a track, or several if it has been split. Workers read their stretches of a track, and search
 * them for record ends, in parallel; only handing the unfinished last record on to the next block is done in
 * order. A track that must be decoded as it comes takes one worker at a time, so several are open at once.
 *
 * Long lines that must be spilled anyway come in *wide* blocks, which lie in the pool, end where a line does,
 * and are large enough to go to disk as runs. Such lines are then not copied between the read and the write.
 */
#ifndef PARTITION_FEED_H
#define PARTITION_FEED_H

#include "base/tally.h"
#include "format/format.h"
#include "numa/pool.h"

/* The part of an input to read, in its own bytes or, if it is columnar, rows. Both ends are at record ends,
 * or the input's. */
typedef struct input_stretch {
    uint64_t start, end; /* A start of 0 is the first record; an end of 0 leaves the input out. */
} input_stretch;

constexpr input_stretch WHOLE_INPUT = {0, UINT64_MAX};

typedef struct feed_options {
    format *records;
    const char *const *paths;
    const uint64_t *stored_bytes; /* Of each input, or SOURCE_SIZE_UNKNOWN. */
    size_t path_count;
    source *given; /* Read in place of the one path. The feed takes it over, also on failure. */
    size_t record_limit_bytes;
    tally *counts;
    const stop_latch *stop;
} feed_options;

typedef struct feed feed;

status feed_create(const feed_options *options, feed **created, error *err);
void feed_destroy(feed *self);

/* Before the first block, from one thread. */
status feed_open(feed *self, size_t index, const format_input **input, error *err);
/* Closes an input until it is read, unless it could not be opened again. */
void feed_put_aside(feed *self, size_t index);
void feed_set_stretch(feed *self, size_t index, input_stretch stretch);
/* Starts a new track where a record is thought to start. Splits are given in input order. One
 * outside the input's stretch does nothing. */
status feed_split(feed *self, size_t index, uint64_t offset, error *err);

typedef struct feed_sizes {
    size_t block_bytes;
    size_t wide_bytes; /* Or 0. Only for records that end at every line end. */
    size_t most_open_tracks;
    size_t most_read_tracks; /* With 1, blocks are numbered in input order. */
    size_t decoder_bytes;    /* For each open track. */
    size_t
        held_bytes; /* Of the inputs, in memory already; they count against the pool until they are read. */
} feed_sizes;

status feed_start(feed *self, pool *memory, const feed_sizes *sizes, error *err);
size_t feed_track_count(const feed *self);

typedef struct block_place {
    uint64_t number; /* A track's blocks are numbered in order, but other tracks' may come between. */
    size_t track, input;
    uint64_t lines_above;              /* The input's head, for the block that follows it. */
    uint64_t start_offset, end_offset; /* In the input. */
    bool ends_track;
} block_place;

typedef struct block {
    block_place place;
    size_t seat; /* Below `most_open_tracks`; no other open track has it. */
    span data;
    bool is_too_long; /* No record ended within the limit; the error says so. */
    buffer oversize;  /* Holds the data, if a record did not fit the worker's own buffer. */
    size_t charged_bytes;
    region *wide; /* Holds the data of a wide block. */
} block;

/* What a worker brings. */
typedef struct feed_reader {
    source_reader *claims;
    uint8_t *room; /* Of feed_room_bytes. */
    size_t node;
} feed_reader;

size_t feed_room_bytes(size_t block_bytes);
/* `found` is false once there are no more. Every block found must be given back. */
status feed_next(feed *self, const feed_reader *reader, block *next, bool *found, error *err);
void feed_give_back(feed *self, block *done);
/* Deals no more blocks from that track on. Those that are out can still be finished. */
void feed_halt_from(feed *self, size_t number);
/* Whether it ended early because a split proved to lie inside a record. */
bool feed_was_split_wrongly(const feed *self);

#endif
