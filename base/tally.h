/* What a job has done so far. Workers add to it once for each block or slice, and any thread may read it. */
#ifndef BASE_TALLY_H
#define BASE_TALLY_H

#include "base/system.h"

typedef struct tally {
    atomic_uint_fast64_t bytes_read; /* As stored, before any decoding. */
    atomic_uint_fast64_t records_in, records_out, records_rejected, records_resumed, records_merged;
    atomic_uint_fast64_t runs_spilled, bytes_spilled;
    atomic_uint_fast64_t rows_to_merge, rows_merged;
    atomic_uint_fast64_t serial_nanoseconds; /* CPU time in steps that workers take one at a time. */
    void (*observe)(void *context);
    void *observer;
} tally;

/* Tells the observer, from the job's own thread only, that there is news. */
static inline void tally_report(const tally *self, size_t worker)
{
    if (worker == 0 && self->observe)
        self->observe(self->observer);
}

/* Starts to time a step on that many bytes. For a few, reading the clock would take longer than the step. */
static inline double tally_start(uint64_t bytes)
{
    constexpr uint64_t LEAST_TIMED_BYTES = 16 * 1024;
    return bytes < LEAST_TIMED_BYTES ? -1 : system_thread_cpu_seconds();
}

/* Counts the calling thread's CPU time since `started`, from that call or system_thread_cpu_seconds. */
static inline void tally_cpu_since(atomic_uint_fast64_t *nanoseconds, double started)
{
    if (started >= 0)
        *nanoseconds += (uint64_t)((system_thread_cpu_seconds() - started) * 1e9);
}

#endif
