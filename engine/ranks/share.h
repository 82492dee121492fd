/* Gives each rank an unbroken stretch of the inputs, its share, so that rank order is input order. */
#ifndef ENGINE_RANKS_SHARE_H
#define ENGINE_RANKS_SHARE_H

#include "engine/plan/plan.h"
#include "partition/boundary.h"

typedef struct share_options {
    const plan *wanted;
    boundary_search boundaries;
    const uint64_t *stored_bytes; /* Of each input. */
    ranks *peers;
} share_options;

/* Narrows the feed to this rank's share, and gives its size as it is stored. */
status share_take(const share_options *self, uint64_t *share_bytes, error *err);

#endif
