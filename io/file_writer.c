/* Buffered writes to one file take one lock on ext4 and XFS, which on many cores is the ceiling. Direct
 * writes into preallocated space do not. They cannot return before the disk has the bytes, so they pay where
 * the file is to be flushed anyway, and is too large to be of use in the page cache. */
#include "io/file_writer.h"

#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

constexpr size_t FLUSH_UNIT_BYTES = 64 * KIB;
constexpr size_t LEAST_DIRECT_FILE_BYTES = 128 * MIB;
/* Smaller writes would leave the disk idle between them. */
constexpr size_t LEAST_DIRECT_WRITE_BYTES = 256 * KIB;

static void open_direct(file_writer *self)
{
    struct statfs system;
    if (fstatfs(self->fd, &system) != 0 ||
        (system.f_type != EXT4_SUPER_MAGIC && system.f_type != XFS_SUPER_MAGIC))
        return;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", self->fd);
    self->direct_fd = system_open(path, O_WRONLY | O_DIRECT, 0, nullptr);
    self->is_direct = self->direct_fd >= 0;
}

status file_writer_reserve(file_writer *self, uint64_t bytes, error *err)
{
    /* This sets the size too, since a write that extends a file takes the lock. */
    while (bytes && fallocate(self->fd, 0, 0, (off_t)bytes) != 0) {
        if (errno == EOPNOTSUPP || errno == ENOSYS)
            return STATUS_OK;
        if (errno != EINTR)
            return error_system(err, errno, "cannot write %s", self->name);
    }
    if (self->sync && bytes >= LEAST_DIRECT_FILE_BYTES && !self->is_direct)
        open_direct(self);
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

static status write_buffered(const file_writer *self, uint64_t offset, span data, error *err)
{
    TRY(system_write_at(self->fd, self->name, data.data, data.bytes, offset, err));
    file_writer_start_flush(self, offset, data.bytes);
    return STATUS_OK;
}

status file_writer_write(file_writer *self, uint64_t offset, span data, error *err)
{
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    if (!self->is_direct || data.bytes < LEAST_DIRECT_WRITE_BYTES ||
        ((uintptr_t)data.data - offset) % page_bytes)
        return write_buffered(self, offset, data, err);

    /* The pages at both ends are shared with the neighbours, and so go through the cache. */
    size_t start = -offset % page_bytes, end = data.bytes - (offset + data.bytes) % page_bytes;
    status result =
        system_write_at(self->direct_fd, self->name, data.data + start, end - start, offset + start, err);
    if (result != STATUS_OK)
        return err->system_code == EINVAL ? write_buffered(self, offset, data, err) : result;
    TRY(write_buffered(self, offset, (span){data.data, start}, err));
    return write_buffered(self, offset + end, (span){data.data + end, data.bytes - end}, err);
}

void file_writer_close(file_writer *self)
{
    if (self->is_direct)
        close(self->direct_fd);
    self->is_direct = false;
}

status file_writer_finish(file_writer *self, error *err)
{
    file_writer_close(self);
    while (self->sync && fsync(self->fd) != 0) {
        if (errno == EINVAL) /* There is nothing to flush to. */
            break;
        if (errno != EINTR)
            return error_system(err, errno, "cannot flush %s", self->name);
    }
    return STATUS_OK;
}
