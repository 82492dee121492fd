/* Places in the merged order of some runs, and finding them in each run. */
#ifndef MERGE_CUT_H
#define MERGE_CUT_H

#include "run/cursor.h"

/* The runs of one merge, in input order. */
typedef struct merge_range {
    run *const *runs;
    size_t run_count;
} merge_range;

run_position merge_range_size(const merge_range *self);

/* The work in merging rows, in bytes: their records, and something for each. */
static inline uint64_t merge_weight(run_position rows)
{
    constexpr uint64_t BYTES_PER_ROW = 16;
    return rows.record_bytes + BYTES_PER_ROW * rows.rows;
}

typedef enum cut_kind { CUT_START, CUT_KEY, CUT_END } cut_kind;

/* Among equal keys it stands before row `row` of run `run`, so even one hot key can be divided. The key has
 * SLACK_BYTES behind it. */
typedef struct merge_cut {
    cut_kind kind;
    span key;
    size_t run;
    uint64_t row;
} merge_cut;

bool merge_cut_precedes(const merge_cut *a, const merge_cut *b);

/* The part of one run between two cuts. */
typedef struct run_piece {
    run_position first, end;
    size_t first_fence, end_fence;
    /* No other piece's reader touches what lies from here to `end_fence`. Fences that hold only the start of
     * a long key may put it far behind `first_fence`. */
    size_t own_fence;
} run_piece;

/* Searching this many runs side by side lets their cache misses overlap. */
constexpr size_t MOST_SOUGHT_RUNS = 16;

/* Finds each cursor's piece, and leaves the cursor at its first row. The cuts call their runs `first_run` and
 * so on. If `end` is null, only the piece's start is found. */
status merge_seek_pieces(cursor *const *cursors, size_t count, size_t first_run, const merge_cut *first,
                         const merge_cut *end, run_piece *pieces, error *err);

#endif
