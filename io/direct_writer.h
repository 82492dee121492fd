/* Writes past the page cache. Buffered writes to one file take one lock on ext4 and XFS, which on many cores
 * is the ceiling; direct writes of whole pages into allocated space do not. Private to file_writer.c. */
#ifndef IO_DIRECT_WRITER_H
#define IO_DIRECT_WRITER_H

#include "io/file_writer.h"

typedef struct direct_writer direct_writer;

/* Null where the file system gains nothing by it, or refuses. If `coming` is exact, its space is allocated
 * already. `may_yield`: the page cache takes over if it proves to be much the quicker. */
direct_writer *direct_writer_create(int fd, const char *name, write_forecast coming, bool may_yield);
void direct_writer_destroy(direct_writer *self);
/* False once it has given way to the page cache. */
bool direct_writer_is_active(const direct_writer *self);
/* Takes any data, from several threads at once. */
status direct_writer_write(direct_writer *self, uint64_t offset, span data, error *err);
/* Writes what is held back, and gives up the space that was allocated in vain. */
status direct_writer_finish(direct_writer *self, error *err);

#endif
