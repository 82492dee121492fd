/* The reading phase: all input into runs. Between its blocks, each worker takes its part in the store's
 * merges, so the disk and the CPUs work at the same time. */
#ifndef ENGINE_JOB_READ_H
#define ENGINE_JOB_READ_H

#include "engine/job/equipment.h"
#include "engine/store/store.h"

typedef struct reading_options {
    job_state *job;
    const plan *wanted;
    intake *inputs;
    const equipment *means;
    store *runs;
    checkpoint *saved; /* Or null. */
    ranks *peers;
    destination *reject_file, *reject_log; /* Either may be null. */
    numasort_digest *digest;               /* If not null, records are summed into it and no runs are made. */
    uint64_t *worker_bytes;                /* Receives what each worker has read. */
} reading_options;

typedef struct reading reading;

/* Resumes the checkpoint, if there is one. It must be destroyed even if this fails. */
status reading_create(const reading_options *options, reading **created, error *err);
void reading_destroy(reading *self);
DEFINE_SCOPED(reading)

/* Reads to the end of the input, and checks what only the whole can show. With --window it may stop sooner,
 * at the end of a window, whose runs the caller then takes. */
status reading_run(reading *self, bool *has_ended, error *err);

#endif
