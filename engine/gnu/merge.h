/* GNU sort's -m: of the lines that head the inputs, the least goes next, and the earlier input's on a tie. */
#ifndef ENGINE_GNU_MERGE_H
#define ENGINE_GNU_MERGE_H

#include "engine/gnu/lines.h"

/* Merges the plan's inputs into its output. If they cannot all be open at once, neighbours are first merged
 * into a temp file. */
status gnu_merge(line_tools *tools, error *err);
/* The same for a list of line_input, which the caller frees. */
status gnu_merge_list(line_tools *tools, buffer *inputs, error *err);

#endif
