/* Where a worker's keyed rows go. Each sink does one thing with them and passes them to the next, if there is
 * one. Several workers use a sink at once, each with rows of its own block. */
#ifndef PARTITION_SINK_H
#define PARTITION_SINK_H

#include "extract/prune.h"
#include "partition/report.h"
#include "run/sort.h"
#include "run/writer.h"

/* Some or all of a block's rows, in input order. There may be none. */
typedef struct held_rows {
    size_t worker, seat;
    const sorter *kernel; /* The rows are its `rows`. */
    uint64_t *counts;     /* Room for one for each. */
    size_t count;
    size_t
        item_count; /* Packed rows, at binning_items, in place of any others. Only a run sink takes them. */
    bool is_sorted, ends_block;
    bool must_spill;   /* The rows lie in a wide block, and their run goes straight to disk. */
    bool are_distinct; /* No two have the same key. */
    block_report *report;
    scanner *scanning;
} held_rows;

typedef struct block_sink block_sink;

/* Only `take` is required. */
typedef struct sink_methods {
    /* Fills in what leads the keys of the batch's `done` rows. If one is at fault, `done` is lowered to it.
     */
    status (*lead)(block_sink *self, size_t worker, key_encoder *encoder, key_batch *batch, error *err);
    /* Waits until `take` would not have to wait for another worker. */
    status (*await)(block_sink *self, const block_report *report, error *err);
    /* The most rows that it can still take. At 0, the worker pauses until there is room again. */
    uint64_t (*room_rows)(const block_sink *self);
    status (*take)(block_sink *self, held_rows *held, error *err);
    void (*release)(block_sink *self);
} sink_methods;

struct block_sink {
    const sink_methods *methods;
    block_sink *next;
};

/* These go through a chain of sinks, which may be empty. */
status sink_lead(block_sink *chain, size_t worker, key_encoder *encoder, key_batch *batch, error *err);
status sink_await(block_sink *chain, const block_report *report, error *err);
uint64_t sink_room_rows(const block_sink *chain);
status sink_take(block_sink *chain, held_rows *held, error *err);
void sink_destroy(block_sink *chain);

/* Puts a new sink of `bytes`, all zero behind its block_sink, at the front of a chain. Null if memory is
 * short. */
void *sink_push(block_sink **chain, const sink_methods *methods, size_t bytes);

#endif
