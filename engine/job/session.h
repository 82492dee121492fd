/* One run of a job, from its plan to its committed outputs. The files that work on it each take one phase. */
#ifndef ENGINE_JOB_SESSION_H
#define ENGINE_JOB_SESSION_H

#include "engine/job/destination.h"
#include "engine/ranks/ranks.h"
#include "engine/store/store.h"
#include "numasort.h"

/* What a session shares with the program that started it. It outlives the session. */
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
    buffer report, notices;
} job_state;

/* Where records come from and go, if not files. */
typedef struct session_ends {
    source *input; /* The session takes both over. */
    output *target;
    bool frames; /* The target gets the head, if any, and then each record, behind its length as a u32. */
    /* For verifying: records are summed and not sorted. The types are taken from here, or if empty, put here.
     */
    numasort_digest *digest;
    buffer *types;
} session_ends;

typedef struct checkpoint checkpoint;

typedef struct session {
    job_state *job;
    session_ends ends;
    plan wanted;
    ranks peers;
    format *records;
    feed *inputs;
    uint64_t input_bytes; /* As stored; or SOURCE_SIZE_UNKNOWN. */
    uint64_t share_bytes; /* What this process should read, once decoded; or SOURCE_SIZE_UNKNOWN. */
    bool decodes_input;
    size_t first_input; /* That is not empty. */
    size_t held_bytes;

    sizing sizes;
    team *workers;
    scratch *temp;
    store runs;
    ledger *entries;
    partitioner *reading;
    worker_totals *totals;
    checkpoint *saved;
    bool was_done; /* The checkpoint says that only its own removal is left. */

    destination *outputs; /* For each planned output, one for each file. */
    size_t files_per_output;
    destination rejects, stats;
    buffer spooled_rejects; /* With ranks: their extents in scratch. */

    double started_seconds, started_cpu_seconds, phase_started_seconds;
    double phase_seconds[NUMASORT_DONE + 1];
    uint64_t merged_records;
} session;

status session_run(job_state *job, session_ends ends, error *err);
void session_enter(session *self, numasort_phase phase);

/* prepare.c: opens the inputs, settles the format and the types, and sizes everything. */
status session_prepare(session *self, error *err);
/* Opens the workers, scratch and the store. */
status session_equip(session *self, error *err);

/* read.c: all input into runs. */
status session_read(session *self, error *err);
status session_write_rejects(session *self, span records, error *err);

/* emit.c: opens what is to be written, writes the runs there, and commits. */
status session_open_outputs(session *self, error *err);
status session_emit(session *self, error *err);
status session_finish_outputs(session *self, error *err);
status session_commit(session *self, error *err);
void session_close_outputs(session *self);

/* explain.c, preview.c, stats.c */
status session_explain(session *self, error *err);
typedef struct preview preview;
status preview_open(session *owner, preview **opened, error *err);
status preview_finish(preview *self, error *err);
void preview_destroy(preview *self);
status session_write_stats(session *self, error *err);

/* share.c, exchange.c: a job over ranks. */
status session_refuse_for_ranks(const session *self, error *err);
status session_take_share(session *self, error *err);
status session_exchange(session *self, error *err);

static inline bool session_has(const session *self, option_id id)
{
    return settings_has(&self->job->given, id);
}

#endif
