/* The version of each input file that a job saw first. Inputs are sampled, closed and opened again, and
 * this holds every later opening to that version. Any thread may use it. */
#ifndef IO_FIRST_SEEN_H
#define IO_FIRST_SEEN_H

#include "base/error.h"

typedef struct first_seen first_seen;
struct file_version;

status first_seen_create(first_seen **created, error *err);
void first_seen_destroy(first_seen *self);
/* Enters `version` for a path that is new. For any other, replaces it with the one that was entered. */
status first_seen_enter(first_seen *self, const char *path, struct file_version *version, error *err);

#endif
