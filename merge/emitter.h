/* One output's part in the last merge: it takes the slices, extracts from them, adds columns, and hands the
 * records to each worker's outlet. Private to this folder, but for what sizing needs. */
#ifndef MERGE_EMITTER_H
#define MERGE_EMITTER_H

#include "merge/outlet.h"

typedef struct emitter emitter;

/* Whether each task's place in the output follows from the runs alone. */
bool emitter_is_exact(const merger_options *settings, const departition_options *options,
                      const departition_output *target);

typedef struct emitter_buffers {
    size_t write_bytes, hold_bytes;
    bool has_spare;    /* A second buffer of `hold_bytes`. */
    bool borrows_room; /* Of each task, where that is enough. */
} emitter_buffers;

/* It must be destroyed even if this fails. */
status emitter_create(merger *merging, const merge_pass *pass, const departition_options *options,
                      const departition_output *target, emitter_buffers buffers, emitter **created,
                      error *err);
void emitter_destroy(emitter *self);
bool emitter_ignores_keys(const emitter *self);
/* Whether it passes bytes on unseen, so that a record may come in pieces. */
bool emitter_only_copies(const emitter *self);

/* How often an output has the runs merged, if there are no ranks. */
size_t emitter_passes(const pruning *prune, const extraction *wanted);

/* Before the pass that writes there may be three others, over the same tasks and slices. */
typedef enum emitter_stage {
    EMITTER_SURVEY, /* Finds where groups break. */
    EMITTER_GATHER, /* Finds what a summary has of groups that span tasks. */
    EMITTER_COUNT,  /* Finds the size of each task's output, which ranks need to know beforehand. */
    EMITTER_WRITE,
} emitter_stage;

/* Readies it for a stage, and tells whether it takes part. */
status emitter_enter(emitter *self, emitter_stage stage, bool *takes_part, error *err);
status emitter_begin_task(emitter *self, size_t worker, const merge_task *task, error *err);
status emitter_take(emitter *self, size_t worker, const merge_slice *slice, error *err);
status emitter_end_task(emitter *self, size_t worker, const merge_task *task, error *err);
/* After the last stage, on each worker's own thread: writes what it still holds, and gives back its buffers.
 */
status emitter_dismiss(emitter *self, size_t worker, error *err);
/* After that. */
status emitter_finish(emitter *self, error *err);

#endif
