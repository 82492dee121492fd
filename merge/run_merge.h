/* A merge whose result is a run. Each task writes a piece, on its worker's own node or to its own file, and
 * the pieces are joined in order. The runs that it merges are consumed. */
#ifndef MERGE_RUN_MERGE_H
#define MERGE_RUN_MERGE_H

#include "merge/merge.h"

typedef struct run_merge run_merge;

/* `range` is borrowed until the merge is destroyed. `keeps_bins`: a run on disk may be binned. */
status run_merge_create(merger *merging, const merge_range *range, run_place place, bool keeps_bins,
                        run_merge **created, error *err);
void run_merge_destroy(run_merge *self);
DEFINE_SCOPED(run_merge)

size_t run_merge_task_count(const run_merge *self);
/* How many tasks may run at once. */
size_t run_merge_most_workers(const run_merge *self);
/* For a worker that is running already. */
status run_merge_run_task(run_merge *self, size_t worker, size_t task, error *err);
/* Once every task has run. */
status run_merge_finish(run_merge *self, run **merged, error *err);

#endif
