/* Where a source's stored bytes are: a file or memory of known size, read by position, or a stream. */
#ifndef IO_ORIGIN_H
#define IO_ORIGIN_H

#include "io/source.h"
#include "io/watch.h"

typedef struct origin {
    const char *name;
    const stop_latch *stop;
    int fd; /* -1 for memory. */
    bool is_standard_input;
    const uint8_t *memory;
    uint8_t *copy;   /* Of a tiny file, which is that memory from then on. */
    uint64_t base;   /* Where standard input stood when it was opened. The offsets below count from there. */
    uint64_t size;   /* SOURCE_SIZE_UNKNOWN for a stream. */
    uint64_t offset; /* Of the next read. */
    uint64_t end;
    watch changes; /* Of a file of known size. */
} origin;

/* One with no descriptor yet. It borrows `name`. */
origin origin_make(const char *name, const stop_latch *stop);
origin origin_of_memory(const char *name, span contents);
/* "standard input" for "-". */
const char *origin_name_of_path(const char *path);
/* As source_probe. `known` may be null. */
status origin_probe(const char *path, const glance *known, uint64_t *stored_bytes, error *err);
/* `known` and `seen` may be null. Close it also after a failure. */
status origin_open(origin *self, const char *path, const glance *known, first_seen *seen, error *err);
/* Reads the first bytes of a regular file, unwatched. */
status origin_read_start(const char *path, const glance *known, uint8_t *data, size_t capacity, size_t *got,
                         error *err);
void origin_close(origin *self);

/* Of a known size: moves to `start`, and ends it at `end`. Both are cut to what there is. */
void origin_narrow(origin *self, uint64_t start, uint64_t end);
/* Moves past at most `capacity` bytes of a known size. Unless `bytes` is 0, origin_read_at must then read
 * them. */
status origin_advance(origin *self, size_t capacity, size_t *bytes, error *err);
/* Any thread may call it. */
status origin_read_at(origin *self, uint64_t offset, uint8_t *data, size_t bytes, error *err);
/* A source_producer's read. */
status origin_read(void *context, uint8_t *data, size_t capacity, size_t *got, error *err);

#endif
