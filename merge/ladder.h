/* The slicer's way with rows so long that a cursor on disk shows only one or two. A slice would then compare
 * every run for each row. Here the runs are kept in the order of their next rows, and a slice is one row, or
 * if ties go together, one key. With one row at a time the cursors can be lean, so that a merge takes as many
 * runs of bulky rows as of others. Private to slicer.c. */
#ifndef MERGE_LADDER_H
#define MERGE_LADDER_H

#include "merge/slicer.h"

/* The first `rungs` active strands are in order, the lowest last. */
status ladder_gather(slicer *self, size_t *count, error *err);

#endif
