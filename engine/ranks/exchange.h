/* Deals the runs out among the ranks by key range. Each piece travels as it lies and becomes a run of its new
 * rank, so the one merge that follows is the only one. A run is freed as soon as it is dealt. */
#ifndef ENGINE_RANKS_EXCHANGE_H
#define ENGINE_RANKS_EXCHANGE_H

#include "engine/store/store.h"

status exchange_runs(store *runs, const sizing *sizes, ranks *peers, error *err);

#endif
