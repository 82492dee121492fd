/* The last merge: runs to one output, through the group and extract stage. */
#ifndef MERGE_DEPARTITION_H
#define MERGE_DEPARTITION_H

#include "format/format.h"
#include "io/codec.h"
#include "io/output.h"
#include "merge/merge.h"

/* Other processes that hold the key ranges before and after this one's. Every one must make the same calls.
 */
typedef struct stream_peers {
    void *context;
    /* Gives `own` to all, and appends what the earlier and the later ones gave, in order. */
    status (*share)(void *context, span own, buffer *before, buffer *after, error *err);
} stream_peers;

/* Adds up a number over the earlier and over the later ones. */
status stream_peers_sum(const stream_peers *peers, uint64_t own, uint64_t *before, uint64_t *after,
                        error *err);

typedef struct departition_options {
    const format *records;
    extraction wanted;
    const char *count_name;
    output *target;
    codec compression;
    const char *encoding;
    bool frames;        /* Each record goes out behind its length, as a u32. */
    size_t write_bytes; /* In the plan for every worker. */
    /* --merge-buffer, or 0. */
    size_t buffer_bytes;
    uint64_t buffer_rows;
    bool consumes;
    const stream_peers *peers; /* Null if the range is the whole stream. */
} departition_options;

/* What a worker holds for an output of that kind. */
size_t departition_worker_bytes(size_t write_bytes, codec compression, const char *encoding);

/* How much of the pool it would like free. Workers that must wait their turn hold whole tasks, and small
 * tasks over runs on disk spend their time seeking. */
size_t departition_spare_bytes(const merger *merging, const merge_range *range,
                               const departition_options *options);

/* Writes at `*offset`, and moves it to the stream's end. */
status departition(merger *merging, const merge_range *range, const departition_options *options,
                   uint64_t *offset, error *err);

/* Finds where each of `parts` ranges of about equal record counts ends, keeping equal keys together. `cuts`
 * gets parts + 1 of them; their keys are in `keys`, which has a buffer for each part. Under --unique,
 * `null_key` is that of all nulls with the highest serial number; else it is empty. */
status departition_find_ranges(merger *merging, const merge_range *whole, const stream_peers *peers,
                               size_t parts, span null_key, merge_cut *cuts, buffer *keys, error *err);

#endif
