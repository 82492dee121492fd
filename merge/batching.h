/* An output that takes batches: a Parquet or Arrow file, or a program's stream. Private to this folder.
 *
 * Row groups have a set size, so they straddle tasks. A worker takes its task's turn only to cut its records
 * into the pieces of groups. It then turns them into columns, and encodes any group that is complete.
 * Encoded groups get their places in order, and are written side by side. */
#ifndef MERGE_BATCHING_H
#define MERGE_BATCHING_H

#include "merge/output_options.h"

typedef struct batching batching;

/* It must be destroyed even if this fails. */
status batching_create(const departition_options *options, const departition_output *target,
                       const merge_pass *pass, const merger_options *settings, batching **created,
                       error *err);
void batching_destroy(batching *self);

/* Before each pass over the tasks. Ranks make one that only counts, to learn their places in the files. */
status batching_start(batching *self, bool only_counts, error *err);
/* Takes whole records, with SLACK_BYTES behind them. Every task ends with one such call. */
status batching_take(batching *self, size_t task, span records, bool ends_task, error *err);
/* After the pass that writes. */
status batching_finish(batching *self, error *err);

#endif
