/* Settles the keys' types from the first values, before any worker starts. */
#ifndef ENGINE_JOB_INFER_H
#define ENGINE_JOB_INFER_H

#include "engine/plan/plan.h"
#include "partition/feed.h"

typedef struct inference {
    plan *wanted;
    format *records; /* Settled, by input `first_input`. */
    feed *inputs;
    size_t first_input;
    buffer *types; /* If not null: the types are taken from here or, if it is empty, put here. */
} inference;

/* `held_bytes` is what stays in memory of inputs that cannot be read again. */
status infer_keys(const inference *self, size_t *held_bytes, error *err);

#endif
