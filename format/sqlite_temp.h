/* Sends one connection's temp files to the job's temp directory. SQLite's own setting for that holds for the
 * whole process, which may be a host program's, so the connection gets a VFS of its own. */
#ifndef FORMAT_SQLITE_TEMP_H
#define FORMAT_SQLITE_TEMP_H

#include "base/error.h"

typedef struct sqlite_temp sqlite_temp;

/* `directory` is borrowed. It is a -T as written, or null for the default. */
status sqlite_temp_create(const char *directory, sqlite_temp **created, error *err);
/* Once the connection is closed. */
void sqlite_temp_destroy(sqlite_temp *self);
/* The VFS, for sqlite3_open_v2. */
const char *sqlite_temp_name(const sqlite_temp *self);
/* Words the failure of a temp file, if there was one. */
status sqlite_temp_status(const sqlite_temp *self, error *err);

#endif
