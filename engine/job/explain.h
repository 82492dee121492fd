/* --explain: the plan, and where each part of it came from. */
#ifndef ENGINE_JOB_EXPLAIN_H
#define ENGINE_JOB_EXPLAIN_H

#include "engine/job/equipment.h"
#include "engine/store/store.h"

typedef struct explain_options {
    const plan *wanted;
    const workload *load;
    const equipment *means;
    const store *runs;
    const ranks *peers;
} explain_options;

status explain_job(const explain_options *self, buffer *text, error *err);

#endif
