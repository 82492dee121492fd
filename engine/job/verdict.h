/* What can be said only when all input has been read, on all ranks: the first fault and its line, the
 * rejects, and whether the input bears out what was guessed from its start. */
#ifndef ENGINE_JOB_VERDICT_H
#define ENGINE_JOB_VERDICT_H

#include "engine/job/state.h"
#include "engine/plan/plan.h"

typedef struct verdict_options {
    job_state *job;
    const plan *wanted;
    const format *records;
    const ledger *entries;
    rejects *refused; /* Or null. */
    ranks *peers;
    bool has_findings; /* They cover the whole input. */
} verdict_options;

status verdict_reach(const verdict_options *options, error *err);

#endif
