#include "engine/job/state.h"

void job_state_start_clock(job_state *self)
{
    double now = system_seconds();
    self->clock = (job_clock){.started_seconds = now,
                              .started_cpu_seconds = system_thread_cpu_seconds(),
                              .phase_started_seconds = now};
}

void job_state_enter(job_state *self, numasort_phase phase)
{
    double now = system_seconds();
    self->clock.phase_seconds[self->phase] += now - self->clock.phase_started_seconds;
    self->clock.phase_started_seconds = now;
    self->phase = (int)phase;
}
