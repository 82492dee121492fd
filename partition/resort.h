/* Keys the records of a run anew, where an earlier job keyed them otherwise, and hands them to the sinks as a
 * block's rows are. */
#ifndef PARTITION_RESORT_H
#define PARTITION_RESORT_H

#include "partition/partition.h"

typedef struct resort_options {
    team *workers;
    size_t worker_count;
    partition_sizes sizes;
    const stop_latch *stop;
    const format *records;
    const key_list *keys;
    key_style style; /* A key keeps its old prefix, unless a sink leads it. */
    bool key_is_line;
    block_sink *sinks;
    uint64_t first_serial;
    /* Rows that were apart may now tie. Their input order is not stored, so such a run is of no use. */
    bool may_join_ties;
    /* Is asked about each record, from any thread. STATUS_BAD_INPUT makes the run of no use. */
    status (*screen)(const void *context, span record, bool *is_dropped, error *err);
    const void *context;
} resort_options;

/* Each call adds to these. */
typedef struct resort_result {
    run_list *runs; /* Ties keep their order if the earlier run wins. */
    uint64_t dropped_rows;
    uint64_t *findings; /* Of the keys. */
} resort_result;

/* STATUS_BAD_INPUT: the run is of no use, and the message says why. It takes up to a quarter of
 * the pool's size from the heap, so the pool must be empty. */
status resort_run(const resort_options *options, const run *stored, resort_result *result, error *err);

#endif
