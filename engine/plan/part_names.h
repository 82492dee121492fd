/* Output names that hold {partition}, or {partition:3} for a number padded with zeros. */
#ifndef ENGINE_PLAN_PART_NAMES_H
#define ENGINE_PLAN_PART_NAMES_H

#include "base/buffer.h"

constexpr size_t MOST_PARTS = 1 << 20;

/* A null pattern holds none. */
bool part_names_are_numbered(const char *pattern);
/* Refuses a placeholder that is misspelt. */
status part_names_check(const char *pattern, error *err);
/* Sets `path` to a part's. A pattern without a placeholder is its own path. */
status part_names_make(const char *pattern, size_t part, buffer *path, error *err);

/* Lists one directory, and visits each path that an entry there could lead to as a part of this pattern, with
 * any padding. The file need not exist. */
typedef status part_visitor(void *context, const char *path, size_t part, error *err);
status part_names_find(const char *pattern, part_visitor *visit, void *context, error *err);

#endif
