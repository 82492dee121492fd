/* The last phase: the runs to every output and part. */
#ifndef ENGINE_JOB_EMIT_H
#define ENGINE_JOB_EMIT_H

#include "engine/job/outputs.h"
#include "engine/job/state.h"
#include "engine/store/store.h"
#include "merge/output_options.h"

typedef struct emit_options {
    job_state *job;
    const plan *wanted;
    const format *records;
    store *runs;
    const outputs *files;
    ranks *peers;
    const batch_consumer *batches; /* Or null. */
    bool frames;
    bool is_first, is_last; /* Of the windows. */
} emit_options;

/* How many parts the merge must keep apart. Parts that only follow each other in one file need not be. */
size_t emit_part_count(const plan *wanted, bool has_part_files);
/* Tells a program that takes batches their schema. */
status emit_announce(const emit_options *options, error *err);
/* Merges and spills until the last merge can take the runs. */
status emit_prepare(const emit_options *options, error *err);
/* Consumes the runs' temp space. */
status emit_runs(const emit_options *options, error *err);

#endif
