/* Making a recipe's rows in parallel and writing them in order. */
#ifndef TOOLS_GEN_STREAM_H
#define TOOLS_GEN_STREAM_H

#include "tools/gen/rows.h"

/* A null `path` is standard output. A failure ends the program, and empties a file that was being written. */
void stream_write(const recipe *data, const char *path, int threads);

#endif
