/* The merges that are under way, and the workers' part in them. Any worker may start one, and each takes
 * tasks from them between its blocks. Private to this folder. */
#ifndef ENGINE_STORE_BOARD_H
#define ENGINE_STORE_BOARD_H

#include "engine/store/policy.h"
#include "engine/store/store.h"
#include "engine/store/temp_codec.h"

typedef struct board_options {
    const store_options *job;
    run_context *context;
    merger *merging;
    run_queue *queue;
    run_medium medium; /* Of merges that need not go to disk. */
    temp_codec *packing;
} board_options;

typedef struct board board;

status board_create(const board_options *options, board **created, error *err);
void board_destroy(board *self);
/* It needs the queue's lock while workers run. */
store_facts board_facts(const board *self);

/* These three are the store's calls of the same names. */
void board_enlist(board *self);
status board_serve(board *self, size_t worker, error *err);
status board_wind_down(board *self, size_t worker, error *err);
/* When no worker runs: does one merge, on the whole team. */
status board_merge(board *self, merge_choice chosen, error *err);
/* The same time: thins the fences on disk if they take too much memory. */
void board_thin_fences(board *self);

#endif
