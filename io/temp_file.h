/* One nameless file in a private directory. Threads append to it at once, each at an offset that it reserves.
 */
#ifndef IO_TEMP_FILE_H
#define IO_TEMP_FILE_H

#include "io/scratch.h"

#include <stdatomic.h>

/* Set `fd` to -1; the rest starts as zero. */
/* Extents share no disk block, so that punching one out frees all of it. */
constexpr size_t TEMP_BLOCK_BYTES = 4 * KIB;

typedef struct temp_file {
    atomic_int fd;
    char *directory; /* Set while the file is open. */
    _Atomic uint64_t end;
} temp_file;

/* Makes the directory and the file, by one thread at a time. Returns an errno, or 0. */
int temp_file_open(temp_file *self, const char *directory);
/* Removes the directory too. */
void temp_file_close(temp_file *self);

/* Sets the extent's offset, given its bytes. A failed append holds no space. */
status temp_file_append(temp_file *self, const span *parts, size_t part_count, scratch_extent *extent,
                        error *err);
/* Whether the file system took the space back. */
bool temp_file_release(temp_file *self, scratch_extent extent);

/* Writes the parts one after another, to any file. */
status temp_write_parts(int fd, const char *name, const span *parts, size_t part_count, uint64_t offset,
                        error *err);

#endif
