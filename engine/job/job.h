/* The public job: its state, its outcome, and the background thread that pushing and pulling need. */
#ifndef ENGINE_JOB_JOB_H
#define ENGINE_JOB_JOB_H

#include "engine/job/session.h"

typedef struct job_relay job_relay;
typedef struct job_stream job_stream;

struct numasort_job {
    job_state state;
    bool has_started, has_read_file;
    error failure; /* Its code is STATUS_OK until something fails. */
    numasort_progress_function *on_progress;
    void *progress_context;
    job_relay *relay;
    job_stream *stream;
};

/* Reads the job file, if any. It fails if an earlier call did, or if the job has been started before. */
status job_start(numasort_job *self);
/* Runs a started job; its failure goes to `err`. */
status job_run(numasort_job *self, session_ends ends, error *err);
/* Keeps the outcome as the job's, and gives it its public name. */
numasort_status job_conclude(numasort_job *self, status result);
void job_relay_destroy(job_relay *self);
void job_stream_destroy(job_stream *self);

#endif
