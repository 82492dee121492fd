/* Keeps a job's spilled runs in a directory, and takes them up again.
 *
 * Nothing is flushed to the disk: a killed process loses nothing by that, and after a crash of the host the
 * checksums, which resuming verifies, tell how much is still good. */
#ifndef ENGINE_CHECKPOINT_CHECKPOINT_H
#define ENGINE_CHECKPOINT_CHECKPOINT_H

#include "engine/plan/plan.h"
#include "partition/partition.h"

typedef struct checkpoint checkpoint;

/* Before any input is read: takes the directory, and refuses another job's. It must be destroyed even if this
 * fails. `wanted` and `notices` are borrowed. */
status checkpoint_open(const plan *wanted, buffer *notices, checkpoint **opened, error *err);
/* Leaves the files for the next try. Accepts null. */
void checkpoint_destroy(checkpoint *self);
/* Removes them, and the directory if it is then empty. `workers` may be null. */
void checkpoint_remove(checkpoint *self, team *workers);

/* Whether only its own removal is left to do. */
bool checkpoint_was_done(const checkpoint *self);
/* A number that every try of this job has, and no other running job. */
uint64_t checkpoint_token(const checkpoint *self);
/* Appends the types that an earlier try inferred from these same inputs, if one read them alike. */
void checkpoint_saved_types(const checkpoint *self, const format *records, buffer *types);
/* Once it has been resumed: the style in which the rest must be keyed. Format 1 hashed otherwise. */
key_style checkpoint_key_style(const checkpoint *self, key_style style);

typedef struct checkpoint_means {
    const run_context *context;
    const format *records;
    rejects *refused; /* Or null. */
    size_t finding_count;
    /* For batches that must be keyed again. */
    feed *inputs;
    team *workers;
    size_t worker_count;
    run_writer *const *writers;
    partition_sizes sizes;
    const stop_latch *stop;
} checkpoint_means;

/* Resuming: call the first once, and then the second until it finds no more. The rejects are replayed. */
status checkpoint_resume(checkpoint *self, const checkpoint_means *means, error *err);
status checkpoint_next_batch(checkpoint *self, run_list *runs, bool *found, error *err);
/* How far the batches found reach, or null if there were none. */
const input_mark *checkpoint_reached(const checkpoint *self);
/* Whether the keys' findings cover all the input. Format 1 did not keep them. */
bool checkpoint_has_findings(const checkpoint *self);

/* One batch at a time, from any thread. Between these calls, up to `writers` write one run to scratch's kept
 * files. */
status checkpoint_begin_batch(checkpoint *self, size_t writers, error *err);
status checkpoint_end_batch(checkpoint *self, const run *merged, const input_mark *reached, error *err);

/* Just before the outputs appear. If the last of them replaces an input, the same command must not sort that
 * again: it would extract from what was extracted. */
status checkpoint_note_output(checkpoint *self, output *last, error *err);

#endif
