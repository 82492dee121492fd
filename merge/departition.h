/* The last merge: runs to all outputs and all of their parts, through the group and extract stage. One
 * schedule covers every part, and one pass feeds as many outputs as the memory allows. */
#ifndef MERGE_DEPARTITION_H
#define MERGE_DEPARTITION_H

#include "merge/emitter.h"

/* Over ranks, each holds the next range of keys, and all make the same calls. The runs are consumed. */
status departition(merger *merging, const merge_range *range, const departition_options *options, error *err);

/* How much of the pool it would like free. Workers that must wait their turn hold whole tasks, and small
 * tasks over runs on disk spend their time seeking. */
size_t departition_spare_bytes(const merger *merging, const merge_range *range,
                               const departition_options *options);

#endif
