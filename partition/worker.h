/* One worker's means of turning a block into runs. Private to this folder. */
#ifndef PARTITION_WORKER_H
#define PARTITION_WORKER_H

#include "base/turn.h"
#include "extract/sieve.h"
#include "partition/partition.h"
#include "run/sort.h"

typedef struct partition_shared {
    partition_options options;
    pthread_mutex_t large_key_lock; /* The budget has room for one such key at a time. */
    turn dealing_order;
    uint64_t dealt_records; /* The holder of that turn's. */
    uint64_t window_left_rows;
} partition_shared;

typedef struct partition_worker {
    partition_shared *shared;
    size_t index;
    workspace memory;
    uint8_t *input, *key_room, *key_end;
    sorter kernel;
    uint64_t *counts;
    span *cells;
    size_t cell_count, batch_rows;
    source_reader *reader;
    scanner *scanning;
    key_encoder *encoder, *hasher;
    sieve *filter;

    block_report report;
    size_t held_rows; /* Keyed, in the kernel, and not yet in a run. */
    uint8_t *key_at;
    uint64_t serial;
} partition_worker;

/* On the worker's own thread, so that its memory is on its node. */
status partition_worker_open(partition_worker *self, partition_shared *shared, size_t index, error *err);
void partition_worker_close(partition_worker *self);
/* Fills the worker's report. A fault in a record goes there too. */
status partition_worker_sort(partition_worker *self, const block *input, error *err);

#endif
