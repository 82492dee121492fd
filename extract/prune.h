/* Drops, from any sorted rows, those that cannot be in the answer. It runs on every new run and every slice
 * of every merge, so each run holds a key once under --unique, and a slice must hold all rows of a key.
 * A row without a record only adds to its key's count, and may stand in any run. */
#ifndef EXTRACT_PRUNE_H
#define EXTRACT_PRUNE_H

#include "extract/rule.h"
#include "key/state.h"

typedef enum unique_mode { UNIQUE_NONE, UNIQUE_FIRST, UNIQUE_LAST } unique_mode;

typedef struct pruning {
    grouping groups;
    unique_mode unique;
    bool trims; /* Groups at `level` lose all but their ends. */
    size_t level;
    uint64_t top_rows, bottom_rows;
    bool with_ties;
    state_shape states;     /* If it has any words, records are states, and those of equal keys are folded. */
    bool keys_tell_records; /* Rows with equal keys have equal records. */
} pruning;

/* `wanted` may be null, and is used only where a part of the stream can tell what the whole keeps. */
pruning pruning_plan(const grouping *groups, unique_mode unique, const extraction *wanted);

static inline bool pruning_is_set(const pruning *self)
{
    return self->unique != UNIQUE_NONE || self->trims;
}

/* Returns how many rows are left. If notes hold counts, `counts` receives each kept row's total. */
size_t prune_rows(const pruning *self, row *rows, size_t count, uint64_t *counts);
/* The same for any rule, which may have states to fold. Rows may then point into `folded`, which is empty. */
status prune_and_fold(const pruning *self, row *rows, size_t *count, uint64_t *counts, buffer *folded,
                      error *err);
/* Writes those totals into the notes. With `copies`, the rows may be ones that others read: a key whose count
 * changes then moves there first. */
status prune_store_counts(const pruning *self, row *rows, size_t count, const uint64_t *counts,
                          buffer *copies, error *err);

#endif
