/* Makes sure that what is read of a file is one version of it. A file may only grow.
 *
 * After every read, the file's size and times are compared with those first seen. A checksum of all that is
 * read is kept too, and if the file has been touched at all by the end, those bytes are read again and
 * compared.
 */
#ifndef IO_WATCH_H
#define IO_WATCH_H

#include "base/buffer.h"
#include "base/stop.h"

#include <stdatomic.h>
#include <sys/stat.h>

typedef struct file_version {
    uint64_t device, inode, bytes;
    int64_t modified, changed; /* In nanoseconds. */
    uint64_t edges;            /* A hash of its first and last bytes. */
} file_version;

/* All zero watches nothing, and may be freed. */
typedef struct watch {
    int fd;
    const char *name;
    const stop_latch *stop;
    file_version first;
    bool is_fresh; /* It had just been written, so another write may leave its times as they are. */
    buffer reads;
    bool is_reading;
    atomic_size_t unfinished; /* The reads that are planned but not done, and one more while `is_reading`. */
    _Atomic uint64_t checksum;
    bool has_grown;
    uint8_t first_new_byte;
} watch;

/* Borrows its arguments. */
status watch_start(watch *self, int fd, const char *name, const stop_latch *stop, error *err);
/* A file of up to this size is all edges. */
constexpr size_t WATCH_EDGES_BYTES = 8 * KIB;
/* Reads such a file in one piece, and tells whether that is one version of it: the one that `before`, from
 * before it was opened, describes. If so, it needs no more watching. */
status watch_read_whole(int fd, const char *name, const struct stat *before, uint8_t *data,
                        file_version *version, bool *is_whole, error *err);
/* Holds the file, which was opened again, to the version that was seen the first time. */
status watch_resume(watch *self, const file_version *first, error *err);
void watch_free(watch *self);

/* One thread plans the reads and says when there are no more. Any thread does them. Whichever call comes last
 * makes the final check. */
status watch_plan(watch *self, uint64_t offset, size_t bytes, error *err);
status watch_read(watch *self, uint64_t offset, uint8_t *data, size_t bytes, error *err);
status watch_end(watch *self, error *err);
/* Always fails, and says that the file changed. */
status watch_refuse_rewritten(const watch *self, error *err);

#endif
