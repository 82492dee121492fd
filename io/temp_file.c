#include "io/temp_file.h"

#include "base/system.h"
#include "io/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr size_t LEAST_ALLOCATED_BYTES = 512 * KIB;

static int open_nameless(const char *directory)
{
    int fd = system_open(directory, O_TMPFILE | O_RDWR | O_EXCL | O_NOFOLLOW, 0600, nullptr);
    if (fd >= 0 || !nameless_is_unsupported(errno))
        return fd;

    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/runs", directory) >= (int)sizeof path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    fd = system_open(path, O_CREAT | O_EXCL | O_RDWR, 0600, nullptr);
    if (fd >= 0 && unlink(path) != 0) {
        int code = errno;
        close(fd);
        unlink(path);
        errno = code;
        return -1;
    }
    return fd;
}

static int try_open(temp_file *self, const char *directory)
{
    if (mkdir(directory, 0700) != 0)
        return errno;
    int fd = open_nameless(directory);
    if (fd < 0) {
        int code = errno;
        rmdir(directory);
        return code;
    }
    atomic_store(&self->fd, fd);
    return 0;
}

int temp_file_open(temp_file *self, const char *directory)
{
    const int most_attempts = 4;
    self->directory = strdup(directory);
    if (!self->directory)
        return ENOMEM;
    /* A cleaner of empty directories may strike between the two steps. Later it does no harm. */
    int code = ENOENT;
    for (int attempt = 0; attempt < most_attempts && (code == ENOENT || code == EINTR); attempt++)
        code = try_open(self, directory);
    if (code) {
        free(self->directory);
        self->directory = nullptr;
    }
    return code;
}

void temp_file_close(temp_file *self)
{
    if (!self->directory)
        return;
    close(self->fd);
    rmdir(self->directory);
    free(self->directory);
}

status temp_write_parts(int fd, const char *name, const span *parts, size_t part_count, uint64_t offset,
                        error *err)
{
    sigset_t held = write_signals_hold();
    return write_signals_release(&held, system_write_parts_at(fd, name, parts, part_count, offset, err));
}

status temp_file_append(temp_file *self, const span *parts, size_t part_count, scratch_extent *extent,
                        error *err)
{
    uint64_t reserved_bytes = size_round_up(extent->bytes, TEMP_BLOCK_BYTES);
    extent->offset = atomic_fetch_add(&self->end, reserved_bytes);
    sigset_t held = write_signals_hold();
    /* Only long records come in several parts. Without this call, ext4 reserves their blocks one by one,
     * which takes a tenth of the job. Other runs would lose by it: they are freed in small pieces, and each
     * would wait for a discard. If it fails, the write says why. */
    if (part_count > 1 && reserved_bytes >= LEAST_ALLOCATED_BYTES)
        fallocate(self->fd, FALLOC_FL_KEEP_SIZE, (off_t)extent->offset, (off_t)reserved_bytes);
    status result = write_signals_release(
        &held, system_write_parts_at(self->fd, self->directory, parts, part_count, extent->offset, err));
    if (result != STATUS_OK) {
        temp_file_release(self, *extent);
        uint64_t end = extent->offset + reserved_bytes;
        atomic_compare_exchange_strong(&self->end, &end, extent->offset);
    }
    return result;
}

bool temp_file_release(temp_file *self, scratch_extent extent)
{
    return fallocate(self->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)extent.offset,
                     (off_t)size_round_up(extent.bytes, TEMP_BLOCK_BYTES)) == 0;
}
