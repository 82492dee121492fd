/* The positional write path to a regular file: how bytes reach the disk, and nothing about its name. */
#ifndef IO_FILE_WRITER_H
#define IO_FILE_WRITER_H

#include "base/bytes.h"
#include "base/error.h"

typedef struct file_writer {
    int fd; /* Borrowed. */
    const char *name;
    bool sync;
    bool is_direct;
    int direct_fd;
} file_writer;

/* The file then has that size. */
status file_writer_reserve(file_writer *self, uint64_t bytes, error *err);
/* From several threads at once. It is quickest if the data lies in its pages as it will in the file's. */
status file_writer_write(file_writer *self, uint64_t offset, span data, error *err);
/* With `sync`, starts writing a range to disk, so that the final flush has little left to wait for. */
void file_writer_start_flush(const file_writer *self, uint64_t offset, uint64_t bytes);
/* With `sync`, waits until all is on disk. */
status file_writer_finish(file_writer *self, error *err);
/* Gives back what the writer itself opened. */
void file_writer_close(file_writer *self);

#endif
