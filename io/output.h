/* Where results go. A regular file is whole or untouched: it is written without a name beside its target and
 * takes the target's place on commit. Devices, FIFOs and standard output are written as they are. */
#ifndef IO_OUTPUT_H
#define IO_OUTPUT_H

#include "base/bytes.h"
#include "base/error.h"
#include "base/scoped.h"
#include "base/stop.h"
#include "io/file_writer.h"
#include "io/staged_file.h"

typedef struct output output;

typedef struct output_options {
    bool sync; /* Flush a file, and then its directory, to disk. */
    const stop_latch *stop;
    staging how;
    bool is_raw; /* No name asks for compression. */
} output_options;

/* Receives the bytes in order. */
typedef struct output_consumer {
    void *context;
    status (*write)(void *context, span data, error *err);
} output_consumer;

/* A null path or "-" is standard output. A FIFO is not opened until the first write or output_finish. */
status output_open(const char *path, const output_options *options, output **opened, error *err);
status output_open_consumer(output_consumer consumer, output **opened, error *err);
/* Writes by position into memory that outlives the output. */
status output_open_memory(uint8_t *data, size_t capacity, output **opened, error *err);
/* Discards whatever was not committed. */
void output_destroy(output *self);
DEFINE_SCOPED(output)

/* Whether writes may come in any order, from several threads at once. If not, each must start where the last
 * one ended. */
bool output_is_positional(const output *self);
/* Where an offset of the output lies in its file, which may hold something before it. */
uint64_t output_file_offset(const output *self, uint64_t offset);
/* Whether only one write at a time makes progress, even if several may be made. */
bool output_takes_a_lock(const output *self);
/* Announces what is coming, so that a full disk is met early and a large file escapes the file's lock.
 * Standard output that is such a file becomes positional. From one thread, while none writes. */
status output_expect(output *self, write_forecast coming, error *err);
status output_write(output *self, uint64_t offset, span data, error *err);
/* Ends the writing and reports what the disk had not yet. Nothing is visible until the commit. */
status output_finish(output *self, error *err);
/* The file that a commit will put in place; all zero for any other output. */
status output_examine(output *self, struct stat *facts, error *err);
/* After output_finish: gives back the descriptor, keeping the data under a hidden name until the commit. */
status output_park(output *self, error *err);
/* The file that a commit puts in place; null for any other output. */
staged_file *output_staged(output *self);

/* For processes that write one regular file together. The owner calls output_publish for a path, valid as
 * long as the output, that all writers join, itself included. They finish before the owner does, and only the
 * owner commits. */
status output_publish(output *self, const char **joined_path, error *err);
status output_join(const char *joined_path, size_t writer, const output_options *options, output **opened,
                   error *err);

#endif
