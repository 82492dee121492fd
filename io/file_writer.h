/* The positional write path to a regular file: how bytes reach the disk, and nothing about its name. */
#ifndef IO_FILE_WRITER_H
#define IO_FILE_WRITER_H

#include "base/bytes.h"
#include "base/error.h"

#include <stdatomic.h>

/* What is about to be written. */
typedef struct write_forecast {
    uint64_t end;   /* The offset at which it will end. */
    bool is_exact;  /* Else `end` is a guess, and the file is cut to what was written when it is finished. */
    size_t writers; /* The threads that will write at once. */
} write_forecast;

/* Set the first three; the rest starts as zero. */
typedef struct file_writer {
    int fd; /* Borrowed. */
    const char *name;
    bool sync;
    struct direct_writer *direct;
    bool flushes_early;
    atomic_size_t unflushed_bytes;
    atomic_bool is_flushing;
} file_writer;

/* Whether so much is to come that it pays to write it by position and past the page cache. */
bool write_forecast_is_large(write_forecast coming);
/* From one thread, while none writes. An exact forecast meets a full disk at once. */
status file_writer_expect(file_writer *self, write_forecast coming, error *err);
/* Before writing a file that other hosts write too. `writer` tells them apart. */
status file_writer_join(const file_writer *self, size_t writer, error *err);
/* From several threads at once. A direct write needs the data to lie in its pages as it will in the file's.
 */
status file_writer_write(file_writer *self, uint64_t offset, span data, error *err);
bool file_writer_is_direct(const file_writer *self);
/* With `sync`, starts writing a range to disk, so that the final flush has little left to wait for. */
void file_writer_start_flush(const file_writer *self, uint64_t offset, uint64_t bytes);
/* Ends the writing. */
status file_writer_drain(file_writer *self, error *err);
/* The same; with `sync` it then waits until all is on disk. */
status file_writer_finish(file_writer *self, error *err);
/* Gives back what the writer itself opened. */
void file_writer_close(file_writer *self);

#endif
