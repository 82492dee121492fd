/* Moves part of a run in memory to another process without looking at its entries: they travel as they lie,
 * with their fences, straight into the pool. */
#ifndef RUN_PARCEL_H
#define RUN_PARCEL_H

#include "run/cursor.h"

constexpr size_t PARCEL_MOST_INDEX_BYTES = 1024 * sizeof(fence);

/* Whether the run can be sent so. */
bool parcel_fits(const run *source);

/* Takes about `bytes` of entries off a cursor that is filled and stands at `*at`, which it moves on, but not
 * past `end`. `index` is set to their fences, counted from their start, and one more for their end. */
span parcel_take(cursor *reading, run_position *at, run_position end, size_t bytes, buffer *index);

/* Adds entries that have arrived in an allotment to the end of a run that is all in memory. The run has room
 * for one more stretch, and takes the allotment over. */
void parcel_keep(run *to, allotment entries, span index);

#endif
