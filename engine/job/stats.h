/* --stats: what a job did, as JSON. */
#ifndef ENGINE_JOB_STATS_H
#define ENGINE_JOB_STATS_H

#include "engine/job/equipment.h"

typedef struct stats_options {
    const job_state *job;
    const plan *wanted;
    const equipment *means;
    const uint64_t *worker_bytes; /* What each has read. */
    ranks *peers;
} stats_options;

/* All ranks call it, and get the same text. */
status stats_describe(const stats_options *self, buffer *text, error *err);

#endif
