#include "io/file_writer.h"

#include "base/system.h"
#include "io/direct_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

constexpr size_t FLUSH_UNIT_BYTES = 64 * KIB;
/* Writes may have to wait for a flush. It pays only if the writers have that much to gather meanwhile. */
constexpr size_t FLUSH_STEP_BYTES = 16 * MIB;
constexpr size_t LEAST_FLUSHING_WRITERS = 16;
/* A direct write returns only once the disk has the bytes. That pays for a file that is to be flushed anyway
 * and is too large to be of use in the page cache, and wherever many writers would queue for the lock. */
constexpr size_t LARGE_FILE_BYTES = 128 * MIB;
constexpr size_t CONTESTED_FILE_BYTES = 16 * MIB;
constexpr size_t MANY_WRITERS = 6;
constexpr size_t LEAST_ALLOCATED_BYTES = MIB;

bool write_forecast_is_large(write_forecast coming)
{
    return coming.end >= (coming.writers >= MANY_WRITERS ? CONTESTED_FILE_BYTES : LARGE_FILE_BYTES);
}

status file_writer_expect(file_writer *self, write_forecast coming, error *err)
{
    if (self->direct)
        return STATUS_OK;
    while (coming.is_exact && coming.end >= LEAST_ALLOCATED_BYTES &&
           fallocate(self->fd, 0, 0, (off_t)coming.end) != 0) {
        if (errno == EOPNOTSUPP || errno == ENOSYS)
            return STATUS_OK;
        if (errno != EINTR)
            return error_system(err, errno, "cannot write %s", self->name);
    }
    self->flushes_early = self->sync && coming.writers >= LEAST_FLUSHING_WRITERS;
    if (write_forecast_is_large(coming) && (self->sync || coming.writers >= MANY_WRITERS))
        self->direct = direct_writer_create(self->fd, self->name, coming, !self->sync);
    return STATUS_OK;
}

/* An NFS client that writes part of a page may send all of it, over what another host wrote there, unless it
 * holds a lock on some part of the file. */
status file_writer_join(const file_writer *self, size_t writer, error *err)
{
    struct statfs system;
    struct flock own_byte = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = (off_t)writer, .l_len = 1};
    if (fstatfs(self->fd, &system) == 0 && system.f_type != NFS_SUPER_MAGIC)
        return STATUS_OK;
    while (fcntl(self->fd, F_SETLK, &own_byte) != 0)
        if (errno != EINTR)
            return error_system(err, errno, "cannot lock %s, without which hosts overwrite each other on NFS",
                                self->name);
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

bool file_writer_is_direct(const file_writer *self)
{
    return direct_writer_is_active(self->direct);
}

static status flush(const file_writer *self, int (*call)(int), error *err)
{
    while (call(self->fd) != 0) {
        if (errno == EINVAL) /* There is nothing to flush to. */
            break;
        if (errno != EINTR)
            return error_system(err, errno, "cannot flush %s", self->name);
    }
    return STATUS_OK;
}

/* A disk may keep what it is given in a cache of its own until it is told to flush. One writer at a time
 * tells it to, so that it works while the others do. */
static status keep_flushing(file_writer *self, size_t bytes, error *err)
{
    if (!self->flushes_early || atomic_fetch_add(&self->unflushed_bytes, bytes) < FLUSH_STEP_BYTES ||
        atomic_exchange(&self->is_flushing, true))
        return STATUS_OK;
    self->unflushed_bytes = 0;
    status result = flush(self, fdatasync, err);
    self->is_flushing = false;
    return result;
}

status file_writer_write(file_writer *self, uint64_t offset, span data, error *err)
{
    if (self->direct) {
        TRY(direct_writer_write(self->direct, offset, data, err));
        return keep_flushing(self, data.bytes, err);
    }
    TRY(system_write_at(self->fd, self->name, data.data, data.bytes, offset, err));
    file_writer_start_flush(self, offset, data.bytes);
    return STATUS_OK;
}

void file_writer_close(file_writer *self)
{
    direct_writer_destroy(self->direct);
    self->direct = nullptr;
}

status file_writer_drain(file_writer *self, error *err)
{
    if (self->direct)
        TRY(direct_writer_finish(self->direct, err));
    file_writer_close(self);
    return STATUS_OK;
}

status file_writer_finish(file_writer *self, error *err)
{
    TRY(file_writer_drain(self, err));
    return self->sync ? flush(self, fsync, err) : STATUS_OK;
}
