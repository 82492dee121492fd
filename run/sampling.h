/* Sets the bins from a block, unless they are set already or the block is too small to tell. Workers that
 * come meanwhile wait, since they would only sort their own blocks in the same time. Private to this folder.
 */
#ifndef RUN_SAMPLING_H
#define RUN_SAMPLING_H

#include "run/run.h"
#include "run/sort.h"

/* The kernel's rows keep their order. */
status sampling_set_by_rows(const run_context *context, const sorter *kernel, size_t count, error *err);
/* It uses only the kernel's `items` and what lies behind them. */
status sampling_set_by_items(const run_context *context, const sorter *kernel, const uint64_t *items,
                             size_t count, error *err);

#endif
