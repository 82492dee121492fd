/* Input blocks to keyed rows. A worker scans a block and keys it while it is in cache, and hands the rows to
 * the sinks, of which the last as a rule sorts them into a run on the worker's own node. */
#ifndef PARTITION_PARTITION_H
#define PARTITION_PARTITION_H

#include "key/computed.h"
#include "partition/ledger.h"
#include "partition/sinks.h"

typedef struct partition_sizes {
    size_t block_bytes;
    size_t run_rows; /* A block with more records, or more key bytes, makes several runs. */
    size_t key_bytes;
    size_t sieve_bytes;     /* The most that each worker's sieve takes from the pool. */
    size_t roll_bytes;      /* The same for a roll that they share; 0 if they are too few to gain by it. */
    size_t key_limit_bytes; /* Of one record. */
} partition_sizes;

/* The same for all workers. */
typedef struct partition_options {
    pool *memory;
    vector_path path;
    const team *workers;
    workspace *desks;  /* One for each worker. Others may use a worker's desk between its blocks. */
    size_t desk_bytes; /* At least partition_desk_bytes. */
    feed *inputs;
    size_t input_count;
    size_t sieve_shelf;
    struct roll *shared_keys; /* Or null. */
    bool marks_blocks; /* For a checkpoint: the runs so far must hold all that the blocks so far gave. */
    const format *records;
    size_t field_count;
    ledger *entries;
    const rejects *refused; /* If null, a bad record is a fault. */
    block_sink *sinks;
    partition_sizes sizes;
    pthread_mutex_t *large_key_lock; /* The budget has room for one key at a time that does not fit a desk. */

    const key_list *keys;
    key_style style;
    bool key_is_line;      /* The key is the line itself, and needs no encoding. */
    key_function function; /* If set, it makes the keys. */
    const pruning *prune;
    key_packing packing;
} partition_options;

size_t partition_desk_bytes(const partition_sizes *sizes);
/* What a worker holds apart from its desk, its run writer and its decoders. */
size_t partition_worker_bytes(void);

/* The serial number of the row that starts there, as key_batch takes it. */
uint64_t partition_first_serial(const block_place *place, size_t input_count);

typedef struct partition_worker partition_worker;

/* On the worker's own thread, so that its memory is on its node. It must be destroyed even if this fails. */
status partition_worker_create(const partition_options *options, size_t index, partition_worker **created,
                               error *err);
void partition_worker_destroy(partition_worker *self);

/* Takes the next block through the sinks and into the ledger. If the sinks run out of room it pauses, with
 * all that they have made entered, and the next call goes on from there; the desk is in use meanwhile.
 * After the last block it hands on what its sieve holds, and then `found` is false. A fault in a record is
 * left in the ledger. */
status partition_worker_step(partition_worker *self, bool *found, error *err);
uint64_t partition_worker_bytes_read(const partition_worker *self);

#endif
