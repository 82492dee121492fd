/* The sequential write path, to an inherited descriptor, a device or a FIFO. A reader that stalls must not
 * keep the job from stopping, so no write may block for long; and the flags of an inherited descriptor are
 * shared with other programs, so they may not be changed to that end. */
#ifndef IO_STREAM_WRITER_H
#define IO_STREAM_WRITER_H

#include "base/stop.h"
#include "io/file_writer.h"

/* Set `file` (with an `fd` of -1, which this owns) and `stop`; the rest starts as zero. */
typedef struct stream_writer {
    file_writer file;
    const stop_latch *stop;
    bool awaits_reader; /* A FIFO that is not open yet. */
    bool may_block;
    uint64_t unflushed_bytes;
    write_forecast coming;
    atomic_bool is_positional; /* It is a regular file that is now written like any other. */
    uint64_t base;             /* Where in that file the output starts. */
    atomic_uint_fast64_t written_bytes;
} stream_writer;

/* Leaves `inherited` itself open. */
status stream_writer_open_descriptor(stream_writer *self, int inherited, error *err);
/* Opens the device or FIFO that `file.name` is the path of. */
status stream_writer_open_path(stream_writer *self, bool is_fifo, error *err);
status stream_writer_expect(stream_writer *self, write_forecast coming, error *err);
status stream_writer_write(stream_writer *self, uint64_t offset, span data, error *err);
status stream_writer_finish(stream_writer *self, error *err);
void stream_writer_discard(stream_writer *self);

#endif
