/* Rows that are nearly in order, as in a log or an appended table. Only the few *strays* are sorted, and then
 * put back among the others. Private to sort.c. */
#ifndef RUN_STRAYS_H
#define RUN_STRAYS_H

#include "run/sort.h"

/* Leaves in `items` the indexes of rows that are in order, and then of the others, both rising. Returns how
 * many are in order, or 0 if they are too few. The first `ordered` are known to be. */
size_t strays_set_apart(const sorter *kernel, size_t count, size_t ordered);
/* Fills `sorted`, once the others' items are sorted too. */
void strays_put_back(const sorter *kernel, size_t count, size_t ordered, uint64_t index_mask);

#endif
