/* The sinks. Each call puts one at the front of a chain, so a chain is built from its end. */
#ifndef PARTITION_SINKS_H
#define PARTITION_SINKS_H

#include "partition/sink.h"

/* Bins the rows, or sorts and prunes them, and adds them to the block's report as a run. */
typedef struct run_sink_options {
    run_writer *const *writers;
    const pruning *prune;
    run_medium medium;   /* Rows for the disk are never binned. */
    uint64_t spill_rows; /* If not 0, a run this long goes straight to disk. */
} run_sink_options;

status sink_push_runs(block_sink **chain, const run_sink_options *options, error *err);

/* Gives each key the number of its part, in front. */
typedef enum dealing { DEAL_NONE, DEAL_HASH, DEAL_ROUND_ROBIN } dealing;
constexpr size_t PART_PREFIX_BYTES = 4;

typedef struct hash_sink_options {
    size_t parts, workers;
    const key_list *keys;
    const key_list *hashed_keys; /* Their cells follow those of `keys`. If null, the keys are hashed. */
    key_style style;
} hash_sink_options;

status sink_push_hash(block_sink **chain, const hash_sink_options *options, error *err);
/* Blocks must be numbered in input order. `earlier_records` were dealt before the first. */
status sink_push_round_robin(block_sink **chain, size_t parts, uint64_t earlier_records,
                             const stop_latch *stop, error *err);

/* Makes the first row that is out of order the block's fault, and leaves the block's ends for the ledger. */
typedef struct check_sink_options {
    bool is_strict;       /* Equal keys are out of order too. */
    size_t ignored_bytes; /* In front of each key. */
    bool moves_records;   /* Keying copies them, so the scanner cannot place them; each is then one line. */
} check_sink_options;

status sink_push_check(block_sink **chain, const check_sink_options *options, error *err);

/* Adds each record's CRC-32 to a sum. */
typedef struct record_sum {
    atomic_uint_fast64_t high, low;
} record_sum;

status sink_push_digest(block_sink **chain, record_sum *sum, error *err);

/* Takes no more than `*left_rows`, and counts them down. Only where one worker reads. */
status sink_push_window(block_sink **chain, uint64_t *left_rows, error *err);

#endif
