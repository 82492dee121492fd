/* Deals the inputs out as numbered blocks of whole records, to whichever worker asks next.
 *
 * Workers read their stretches, and search them for record ends, in parallel. Only handing the unfinished
 * last record on to the next block is done in order. */
#ifndef PARTITION_FEED_H
#define PARTITION_FEED_H

#include "base/tally.h"
#include "format/format.h"
#include "numa/pool.h"

/* The part of an input to read, in its own bytes. Both ends are at record ends, or the input's. */
typedef struct input_share {
    uint64_t start, end; /* A start of 0 is the first record; an end of 0 leaves the input out. */
} input_share;

#define WHOLE_INPUT ((input_share){0, UINT64_MAX})

typedef struct feed_options {
    format *records;
    const char *const *paths;
    size_t path_count;
    source *given; /* Read in place of the one path. The feed takes it over, also on failure. */
    size_t record_limit_bytes;
    size_t most_open_inputs;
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
void feed_set_share(feed *self, size_t index, input_share share);
/* `held_bytes` of the inputs lie in memory already; they count against the pool until they have been read. */
void feed_start(feed *self, pool *memory, size_t block_bytes, size_t held_bytes);

typedef struct block {
    uint64_t number;
    size_t input;
    span data;
    uint64_t lines_above; /* The input's head, for the block that follows it. */
    uint64_t end_offset;  /* In the input, behind the block's last record. */
    bool ends_input;
    bool is_too_long; /* No record ended within the limit; the error says so. */
    buffer oversize;  /* Holds the data, if a record did not fit the worker's own buffer. */
    size_t charged_bytes;
} block;

/* The buffer that a worker brings. */
size_t feed_buffer_bytes(size_t block_bytes);
/* `found` is false once there are no more. Every block found must be given back. */
status feed_next(feed *self, source_reader *reader, uint8_t *worker_buffer, block *next, bool *found,
                 error *err);
void feed_give_back(feed *self, block *done);
/* Deals no more blocks. Those that are out can still be finished. */
void feed_halt(feed *self);
bool feed_has_ended(const feed *self);

#endif
