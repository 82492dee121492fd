/* A job's inputs before they are read: their sizes, their format, and the feed that will deal them out. */
#ifndef ENGINE_JOB_INTAKE_H
#define ENGINE_JOB_INTAKE_H

#include "engine/job/state.h"
#include "engine/plan/plan.h"
#include "partition/boundary.h"

/* All zero is closed. */
typedef struct intake {
    format *records;
    feed *inputs;
    feed_options feeding;
    uint64_t *stored_bytes; /* Of each input, or SOURCE_SIZE_UNKNOWN. Of a columnar one, its rows. */
    uint64_t input_bytes;   /* Of all, the same way; if they are columnar, as records. */
    size_t decoder_bytes;   /* The most that one input's decoder is known to need; 0 if none is decoded. */
    size_t first_input;     /* That is not empty. */
} intake;

/* Reads heads until the format is settled. It takes `given` over, and must be closed even if this fails. */
status intake_open(intake *self, const plan *wanted, job_state *job, source *given, error *err);
/* Closes the inputs, and keeps the format. */
void intake_close_inputs(intake *self);
void intake_close(intake *self);

boundary_search intake_boundaries(const intake *self, const plan *wanted, uint64_t most_look_bytes);
/* Splits large plain files, so that there are about that many stretches of equal size. */
status intake_split(intake *self, const plan *wanted, size_t stretches, uint64_t most_look_bytes, error *err);
/* Splits columnar files at their row groups, each of which takes one worker at a time. */
status intake_split_tables(intake *self, error *err);
/* Makes a new feed, with no splits. */
status intake_rewind(intake *self, error *err);

#endif
