/* Range partitions: stretches of the order with about as many records each. */
#ifndef MERGE_RANGES_H
#define MERGE_RANGES_H

#include "io/ranks.h"
#include "merge/merge.h"

typedef struct range_options {
    size_t parts;
    size_t level;  /* Groups at this level stay in one part; with 0, equal keys do. */
    span null_key; /* Under --unique, the key of all nulls with the highest serial number; else empty. */
    ranks *peers;  /* They hold the keys before and after these runs'. */
} range_options;

/* Finds where each part but the first starts. The cuts' keys are in `keys`, which has a buffer for each. */
status ranges_find(merger *merging, const merge_range *whole, const range_options *options, merge_cut *starts,
                   buffer *keys, error *err);

#endif
