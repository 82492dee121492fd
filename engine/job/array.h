/* The result of numasort_sort_array. However the job ends, the array must still hold all its items.
 *
 * Short items with binary keys are sorted as they are, if the memory holds a copy. Others go through runs.
 * If those are in memory and the result has every item, it is merged straight into the array, and after a
 * failure the runs' items are put back. Any other result is first made whole elsewhere, and copied in last.
 */
#ifndef ENGINE_JOB_ARRAY_H
#define ENGINE_JOB_ARRAY_H

#include "engine/job/equipment.h"
#include "engine/store/store.h"
#include "io/output.h"

/* Set the first three; the rest starts as zero. */
typedef struct array_result {
    uint8_t *items;
    size_t bytes;
    const run_context *context;
    buffer pieces; /* Of stretch: the result, if it is made elsewhere. */
} array_result;

/* Sorts the items without runs, if the job allows it. */
status array_result_sort(const array_result *self, job_state *job, const plan *wanted, const equipment *means,
                         store *runs, bool *is_sorted, error *err);

/* An output that leaves the array alone. */
status array_result_open_aside(array_result *self, output **opened, error *err);
/* Copies in what that output was given. It cannot be cancelled. */
status array_result_commit(array_result *self, error *err);
void array_result_free(array_result *self);

/* Whether the runs could fill the array again, with no step that can fail. */
bool array_result_can_restore(const array_result *self, const merge_range *runs);
void array_result_restore(const array_result *self, const merge_range *runs);

#endif
