/* Sorts an array of short records in place, stably and in parallel, through a spare array of the same size.
 * Once it has stopped or failed, the array still holds all its records. */
#ifndef RUN_ARRAY_SORT_H
#define RUN_ARRAY_SORT_H

#include "base/stop.h"
#include "key/words.h"
#include "run/run.h"

/* For longer ones, moving each record in every pass costs more than rows and entries do. */
constexpr size_t ARRAY_SORT_RECORD_BYTES = 32;

typedef struct array_sort_options {
    const run_context *context;
    team *workers;
    workspace *desks; /* One for each worker. */
    size_t leaf_records;
    const stop_latch *stop;
    const key_words *keys;
    uint8_t *records;
    size_t count;
} array_sort_options;

/* What it takes of the pool. */
size_t array_sort_bytes(const array_sort_options *options);
status array_sort(const array_sort_options *options, error *err);

#endif
