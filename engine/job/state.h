/* What a run of a job shares with the program that started it. It outlives the run. */
#ifndef ENGINE_JOB_STATE_H
#define ENGINE_JOB_STATE_H

#include "base/tally.h"
#include "engine/plan/options.h"
#include "key/computed.h"
#include "numa/pool.h"
#include "numasort.h"

/* Where the time has gone. Only the job's own thread uses it. */
typedef struct job_clock {
    double started_seconds, started_cpu_seconds, phase_started_seconds;
    double phase_seconds[NUMASORT_DONE + 1];
} job_clock;

typedef struct job_state {
    settings given;
    key_function function;
    page_source pages;
    bool limits_process;
    numasort_transport transport; /* With no ranks if there is none. */
    stop_latch stop;
    tally counts;
    atomic_int phase;
    atomic_uint_fast64_t input_bytes; /* 0 while unknown. */
    job_clock clock;
    buffer report, notices, stats;
} job_state;

void job_state_start_clock(job_state *self);
void job_state_enter(job_state *self, numasort_phase phase);

#endif
