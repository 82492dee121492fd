/* Finds where a record starts in the middle of an input, without reading all that comes before. */
#ifndef PARTITION_BOUNDARY_H
#define PARTITION_BOUNDARY_H

#include "partition/feed.h"

typedef struct boundary_search {
    feed *inputs;
    const format *records;
    const format_options *reading;
    size_t first_input; /* That is not empty. */
    /* If not 0, it looks no further back, and where that leaves doubt it takes the place to be outside
     * quotes. */
    uint64_t most_look_bytes;
} boundary_search;

/* Moves an offset in one input back to a record's start; 0 stands for the first. An input that can only be
 * read from its start is left `is_whole`, and the offset as it is. */
status boundary_find(const boundary_search *search, size_t input, uint64_t *offset, bool *is_whole,
                     error *err);

#endif
