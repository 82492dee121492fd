/* The sorts whose result does not go straight to the output: those of --debug and --compress-program. */
#ifndef ENGINE_GNU_SORT_H
#define ENGINE_GNU_SORT_H

#include "engine/gnu/lines.h"

/* Ordinary jobs do the sorting. With a compress program each takes one stretch of the input into a temp file,
 * and the files are merged. */
status gnu_sort(line_tools *tools, error *err);

#endif
