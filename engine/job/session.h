/* One run of a job, from its plan to its committed outputs. It makes each phase's means, and hands every
 * phase what that needs. */
#ifndef ENGINE_JOB_SESSION_H
#define ENGINE_JOB_SESSION_H

#include "engine/job/state.h"
#include "io/output.h"
#include "io/source.h"
#include "merge/output_options.h"

/* Where records come from and go, if not files. */
typedef struct session_ends {
    source *input; /* The session takes both over. */
    output *target;
    bool is_pushed;
    bool frames;    /* The target gets the head, and then each record, behind its length as a u32. */
    uint8_t *array; /* The input is this memory, and the result replaces it. */
    /* Arrow batches in place of both. These are borrowed. */
    struct ArrowArrayStream *stream;
    const batch_consumer *batches;
    /* For verifying: records are summed and not sorted. The types are taken from here, or if empty, put here.
     */
    numasort_digest *digest;
    buffer *types;
} session_ends;

status session_run(job_state *job, session_ends ends, error *err);

#endif
