/* Shows the first records of the inputs, which stay unread, so that types can be settled before any worker
 * starts. */
#ifndef PARTITION_SAMPLE_H
#define PARTITION_SAMPLE_H

#include "partition/feed.h"

constexpr size_t SAMPLE_LIMIT_BYTES = 16 * MIB;

typedef struct sample_visitor {
    void *context;
    /* Gets each good record and its cells, and returns whether it wants another. */
    bool (*visit)(void *context, const row *record, const span *cells);
    bool is_eager; /* Look no further ahead than the next record needs: the input may be endless. */
} sample_visitor;

typedef struct sample_result {
    bool input_goes_on;
    size_t held_bytes; /* Of inputs that cannot be read again. */
} sample_result;

/* The format must be settled, by input `first_input`. Bad records are passed over: the workers will meet
 * them. */
status sample_inputs(feed *inputs, const format *records, size_t first_input, size_t input_count,
                     sample_visitor visitor, sample_result *result, error *err);

#endif
