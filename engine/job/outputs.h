/* All the files that a job writes. None appears until all are written. */
#ifndef ENGINE_JOB_OUTPUTS_H
#define ENGINE_JOB_OUTPUTS_H

#include "engine/plan/plan.h"

/* In the order of their commit, which they all have before the records: those may replace the input. */
typedef enum side_file { SIDE_REJECTS, SIDE_REJECT_LOG, SIDE_STATS, SIDE_FILES } side_file;

/* All zero is closed. It may not move. */
typedef struct outputs {
    const plan *wanted;
    ranks *peers;
    output_options side_options, stats_options, record_options;
    destination sides[SIDE_FILES];
    destination *files; /* For each planned output in turn, one for each of its parts. */
    size_t output_count, files_per_output;
} outputs;

typedef struct outputs_options {
    const plan *wanted;
    ranks *peers;
    const stop_latch *stop;
    uint64_t token;   /* A checkpoint's, or 0. */
    bool has_records; /* If not, there are only side files. */
    output *given;    /* If not null, it takes all records. It is taken over, also on failure. */
} outputs_options;

/* Creates each output's first file, which finds a wrong path before any work is done. */
status outputs_open(outputs *self, const outputs_options *options, error *err);
/* Discards whatever was not committed. */
void outputs_close(outputs *self);

/* Null if the job has no such file. */
destination *outputs_side(outputs *self, side_file which);
/* Gives the records to another output than the one that was given. */
void outputs_redirect(outputs *self, output *given);
/* Whether a finished file must give back its descriptor, as there are too many. */
bool outputs_must_park(const outputs *self);
/* The memory that `count` parts take. `are_files`: they are not only cuts of one file. More than a job can
 * afford is refused. */
status outputs_part_bytes(const plan *wanted, size_t count, bool are_files, size_t *bytes, error *err);

/* For an input with no records and no head. */
status outputs_write_empty(outputs *self, error *err);
/* Flushes everything but the statistics. */
status outputs_finish(outputs *self, spreader workers, error *err);
status outputs_write_stats(outputs *self, span text, error *err);
/* The last file of records that the commit puts in place, or null. */
output *outputs_last(const outputs *self);
status outputs_commit(outputs *self, spreader workers, error *err);

#endif
