/* What a job works with, sized to its limits and its input: the workers and their scratch. */
#ifndef ENGINE_JOB_EQUIPMENT_H
#define ENGINE_JOB_EQUIPMENT_H

#include "engine/job/intake.h"
#include "engine/store/sizing.h"

/* All zero is closed. */
typedef struct equipment {
    sizing sizes;
    team *workers;
    scratch *temp;
} equipment;

typedef struct workload {
    const intake *inputs;
    uint64_t bytes;    /* What this process will sort, once decoded; or SOURCE_SIZE_UNKNOWN. */
    size_t held_bytes; /* Of the inputs, in memory already. */
    size_t part_bytes; /* What the parts of the outputs will take. */
} workload;

/* Finds a wrong -T, which should not wait for a pipe's first bytes. */
status equipment_check_scratch(const plan *wanted, error *err);
/* It must be closed even if this fails. */
status equipment_open(equipment *self, const plan *wanted, const job_state *job, const workload *load,
                      error *err);
void equipment_close(equipment *self);

#endif
