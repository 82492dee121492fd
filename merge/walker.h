/* One worker's way through a task. Private to this folder.
 *
 * If some runs are binned, and all that are on disk, a slice is one or more whole bins, taken as they lie.
 * What is left, such as a bin that is too large or that the task starts in, is a *leg* for the slicer. */
#ifndef MERGE_WALKER_H
#define MERGE_WALKER_H

#include "merge/slicer.h"

/* As in a sink. */
typedef struct walker_demands {
    bool takes_bins, takes_clipped;
} walker_demands;

typedef struct walker {
    slicer slices;
    const bins *binning; /* Null if every task is one leg. */
    uint8_t *unpacked;   /* UNPACKED_BYTES for each row of the kernel, if records may be packed or clipped. */

    merge_cut end;
    size_t bin, end_bin;         /* The whole bins that are left, behind any leg. */
    size_t stride, usual_stride; /* The bins for one slice. */
    bool is_in_leg, is_last_leg;
    size_t shared_bytes;          /* Of the edges around the whole bins, and so of their keys. */
    size_t row_count, item_count; /* Of whole bins, in the kernel. The items follow the rows. */
    size_t record_bytes;          /* Of those, when whole. */
    bool is_clipped, restores;
    uint8_t *unpacked_end;
} walker;

/* The bins that a merge of these runs goes by, or null. */
const bins *walker_bins(const merge_range *range);

/* The slicer is open. */
void walker_open(walker *self, const merge_range *range, uint8_t *unpacked);
/* These are like the slicer's. Without `needs_keys`, the rows may have only their records. */
status walker_seek(walker *self, const merge_cut *first, const merge_cut *end, walker_demands demands,
                   run_position *before, run_position *size, error *err);
status walker_gather(walker *self, size_t *count, error *err);
row *walker_sort(walker *self, size_t count, bool needs_keys);
/* Counts the next slice's rows without reading them, if fences tell. It may then be passed. */
bool walker_count_next(const walker *self, size_t *count);
void walker_pass_next(walker *self);
/* In place of walker_sort: the kernel that has the slice as rows in input order, or null if it is part of a
 * leg. */
const sorter *walker_whole_bin(walker *self);

/* Whether a sort without keys leaves each of the slice's records right behind the one before. */
static inline bool walker_joins_records(const walker *self)
{
    return !self->is_in_leg && !self->row_count;
}

static inline size_t walker_last_bin(const walker *self)
{
    return self->bin - 1;
}

/* What the slice's rows lack at their start. */
static inline span walker_clipped_text(const walker *self)
{
    return self->is_in_leg || !self->is_clipped ? (span){}
                                                : bins_clipped_text(self->binning, walker_last_bin(self));
}

#endif
