/* Takes up a run that an earlier process wrote. */
#ifndef RUN_RECOVER_H
#define RUN_RECOVER_H

#include "run/run.h"

/* Rebuilds a run's index from the extents that its segments were written to, and checks them all. */
status run_recover(const run_context *context, const scratch_extent *extents, size_t count, run **recovered,
                   error *err);

#endif
