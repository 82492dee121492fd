/* Divides the memory limit: a fixed share for each worker, and the rest as the pool that holds the runs.
 * It is arithmetic alone, so plans for hosts of any size can be tested anywhere. */
#ifndef ENGINE_STORE_SIZING_H
#define ENGINE_STORE_SIZING_H

#include "partition/partition.h"

typedef struct sizing_request {
    uint64_t memory_bytes;
    uint64_t taken_bytes; /* By the process, the inputs' decoders and the like. */
    size_t threads;
    uint64_t input_bytes; /* Or SOURCE_SIZE_UNKNOWN. */
    uint64_t run_rows;
    size_t forced_block_bytes;
    bool decodes_input, sieves, collates;
    codec output_compression;
    const char *output_encoding;
} sizing_request;

typedef struct sizing {
    size_t workers;
    bool is_small; /* Not worth a second thread. */
    partition_sizes partition;
    size_t key_cache_bytes;
    size_t slice_bytes, slice_rows, task_bytes, sample_bytes;
    size_t segment_bytes, write_bytes;
    size_t memory_fence_bytes, disk_fence_bytes;
    size_t worker_bytes;
    size_t pool_bytes, region_bytes;
    bool huge_pages;
} sizing;

sizing sizing_make(const sizing_request *request);
/* The expected size of the runs' indexes, at its peak. */
uint64_t sizing_index_bytes(const sizing *self, uint64_t input_bytes);

#endif
