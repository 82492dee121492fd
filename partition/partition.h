/* Input blocks to sorted runs. Each worker scans a block, keys and sorts it while it is in cache, and writes
 * it once, in order, to its own node's memory. */
#ifndef PARTITION_PARTITION_H
#define PARTITION_PARTITION_H

#include "extract/prune.h"
#include "key/computed.h"
#include "partition/ledger.h"
#include "run/writer.h"

/* How records are dealt to parts, by a number that leads their key. */
typedef enum dealing { DEAL_NONE, DEAL_HASH, DEAL_ROUND_ROBIN } dealing;
enum { PART_PREFIX_BYTES = 4 };

typedef struct partition_sizes {
    size_t block_bytes;
    size_t run_rows; /* A block with more records, or more key bytes, makes several runs. */
    size_t key_bytes;
    size_t sieve_bytes;
    size_t key_limit_bytes; /* Of one record. */
} partition_sizes;

/* What one worker has read. */
typedef struct worker_totals {
    uint64_t bytes;
    uint64_t checksum_high, checksum_low; /* The sum of the records' CRC-32, if they are only scanned. */
} worker_totals;

typedef struct partition_options {
    const run_context *context;
    team *workers;
    run_writer *const *writers;
    feed *inputs;
    const format *records;
    ledger *entries;
    partition_sizes sizes;
    run_place place;
    uint64_t spill_rows; /* If not 0, a run this long goes straight to disk. */
    stop_latch *stop;

    const key_list *keys;
    key_style style;
    bool key_is_line;      /* The key is the line itself, and needs no encoding. */
    key_function function; /* If set, it makes the keys. */
    pruning prune;

    dealing deal;
    size_t parts;
    const key_list *hashed_keys; /* Their cells follow those of `keys`. If null, the keys are hashed. */
    /* What comes before these inputs, in a job that is resumed or shared among ranks. */
    uint64_t earlier_records, earlier_blocks; /* The second may be too high, up to 2^37. */

    bool is_small;         /* One worker reads. */
    bool only_scans;       /* Records are summed, and no runs are made. */
    worker_totals *totals; /* One for each worker. */

    void *observer;
    /* Asked before each block: whether to end the phase. */
    bool (*is_full)(void *observer, size_t worker);
    /* If not 0, one worker reads, and calls `end_window` after each so many records. */
    uint64_t window_rows;
    status (*end_window)(void *observer, error *err);
} partition_options;

typedef struct partitioner partitioner;

/* What a worker holds, apart from its run writer and its decoders. */
size_t partition_worker_bytes(const partition_sizes *sizes);

status partitioner_create(const partition_options *options, partitioner **created, error *err);
void partitioner_destroy(partitioner *self);
/* Reads at least one block, and on until the input ends or `is_full` says so. Every block read is then in the
 * ledger. A fault in a record ends it with STATUS_STOPPED, and is found there. */
status partitioner_run(partitioner *self, error *err);
void partitioner_mark_seen(const partitioner *self, bool *seen);

#endif
