/* Divides the memory limit: a fixed part for each worker, and the rest as the pool that holds the runs. Every
 * size that was tuned is chosen here. It is arithmetic alone, so plans for hosts of any size can be tested
 * anywhere. */
#ifndef ENGINE_STORE_SIZING_H
#define ENGINE_STORE_SIZING_H

#include "merge/merge.h"
#include "partition/partition.h"

typedef struct sizing_request {
    uint64_t memory_bytes;
    uint64_t taken_bytes; /* By the process, parsers, parts and the like. */
    size_t threads;
    uint64_t input_bytes; /* Or SOURCE_SIZE_UNKNOWN. */
    size_t most_tracks;   /* That could be read at once. */
    size_t decoder_bytes; /* The most that one input's decoder is known to need; 0 if none is decoded. */
    size_t held_bytes;    /* Of the inputs, in memory already. */
    uint64_t run_rows;
    size_t most_merged_runs; /* Or 0. */
    size_t forced_block_bytes;
    bool prunes, sieves, shares_keys, collates;
    bool bins, packs, clips; /* Blocks need not be sorted; their records may be packed, or clipped. */
    bool widens;             /* Long records may be read in wide blocks. */
    bool pauses;             /* In mid-block, for a merge, which then needs a desk of its own. */
    codec output_compression;
    const char *output_encoding;
} sizing_request;

/* When runs are merged before the end. */
typedef struct store_sizes {
    size_t capacity_bytes;   /* Of the pool, less the room for blocks that are being sorted. */
    size_t compaction_bytes; /* With pruning: runs are merged in memory once they take this much. */
    size_t combined_runs;    /* Once runs are many, this many neighbours are merged into one, in memory. */
    size_t most_disk_runs;   /* That the last merge can take with enough workers. */
    size_t most_waiting_disk_runs; /* More are merged at once. */
    size_t most_fence_bytes;       /* Of runs on disk; beyond it, fences are thinned. */
    uint64_t checkpoint_bytes;     /* A kill loses about this much. */
    bool spills_bins;              /* A spill need not sort. */
    bool has_tiny_units;           /* For tests, so that it does not even if many pieces are too large. */
} store_sizes;

typedef struct sizing {
    size_t workers;
    bool is_small;                   /* Not worth a second thread. */
    size_t least_shared_input_bytes; /* Inputs that are smaller on average are read by one worker. */
    feed_sizes feeding;
    partition_sizes partition;
    merge_sizes merge;
    store_sizes store;
    bin_sizes binning;
    size_t key_cache_bytes;
    size_t segment_bytes;
    size_t memory_fence_bytes, disk_fence_bytes;
    size_t desk_bytes, worker_bytes; /* The second includes the first. */
    size_t pool_bytes, region_bytes;
    bool huge_pages;
    uint64_t least_split_bytes; /* A larger input is split among the NUMA nodes. */
    size_t split_look_bytes;    /* How far back a split looks for the state of quoting. */
    size_t round_bytes;         /* What a rank sends to another at a time. */
} sizing;

sizing sizing_make(const sizing_request *request);

static inline size_t sizing_useful_workers(const sizing *self)
{
    return self->is_small ? 1 : self->workers;
}

#endif
