#include "io/file_writer.h"

#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define FLUSH_UNIT_BYTES (64 * KIB)

/* The size is left to the writes, so that announcing too much cannot pad the file. */
status file_writer_reserve(file_writer *self, uint64_t bytes, error *err)
{
    while (bytes && fallocate(self->fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)bytes) != 0) {
        if (errno == EOPNOTSUPP || errno == ENOSYS)
            break;
        if (errno != EINTR)
            return error_system(err, errno, "cannot write %s", self->name);
    }
    return STATUS_OK;
}

/* Whole units only: a page that a neighbouring write still has to fill would go to disk twice. */
void file_writer_start_flush(const file_writer *self, uint64_t offset, uint64_t bytes)
{
    uint64_t start = size_round_up(offset, FLUSH_UNIT_BYTES);
    uint64_t end = (offset + bytes) / FLUSH_UNIT_BYTES * FLUSH_UNIT_BYTES;
    if (self->sync && start < end)
        sync_file_range(self->fd, (off_t)start, (off_t)(end - start), SYNC_FILE_RANGE_WRITE);
}

status file_writer_write(file_writer *self, uint64_t offset, span data, error *err)
{
    TRY(system_write_at(self->fd, self->name, data.data, data.bytes, offset, err));
    file_writer_start_flush(self, offset, data.bytes);
    return STATUS_OK;
}

status file_writer_finish(file_writer *self, error *err)
{
    while (self->sync && fsync(self->fd) != 0) {
        if (errno == EINVAL) /* There is nothing to flush to. */
            break;
        if (errno != EINTR)
            return error_system(err, errno, "cannot flush %s", self->name);
    }
    return STATUS_OK;
}
