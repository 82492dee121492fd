#include "io/origin.h"

#include "base/system.h"
#include "io/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_standard_input(const char *path)
{
    return strcmp(path, "-") == 0;
}

const char *origin_name_of_path(const char *path)
{
    return is_standard_input(path) ? "standard input" : path;
}

static status examine(const char *path, struct stat *facts, error *err)
{
    const char *name = origin_name_of_path(path);
    if ((is_standard_input(path) ? fstat(STDIN_FILENO, facts) : stat(path, facts)) != 0)
        return error_system(err, errno, "cannot open %s", name);
    return S_ISDIR(facts->st_mode) ? error_system(err, EISDIR, "cannot read %s", name) : STATUS_OK;
}

/* Files in /proc and /sys take no blocks, and state a size that is not theirs. */
static bool has_true_size(int fd, const struct stat *facts)
{
    if (facts->st_blocks > 0 && facts->st_size > 0)
        return true;
    uint8_t last[2];
    off_t expected = facts->st_size > 0;
    ssize_t count;
    do
        count = pread(fd, last, sizeof last, facts->st_size - expected);
    while (count < 0 && errno == EINTR);
    return count == expected;
}

status origin_open(origin *self, const char *path, error *err)
{
    struct stat facts;
    self->fd = -1;
    self->size = SOURCE_SIZE_UNKNOWN;
    self->is_standard_input = is_standard_input(path);
    TRY(examine(path, &facts, err));

    /* With a latch, the wait for a FIFO's writer moves to the first read, which can be stopped. */
    int flags = O_RDONLY | O_NOCTTY | (S_ISFIFO(facts.st_mode) && self->stop ? O_NONBLOCK : 0);
    self->fd = self->is_standard_input ? STDIN_FILENO : system_open(path, flags, 0, self->stop);
    if (self->fd < 0 || fstat(self->fd, &facts) != 0)
        return error_system(err, errno, "cannot open %s", self->name);

    if (S_ISFIFO(facts.st_mode))
        descriptor_grow_pipe(self->fd);
    if (S_ISREG(facts.st_mode) && has_true_size(self->fd, &facts)) {
        off_t base = self->is_standard_input ? lseek(self->fd, 0, SEEK_CUR) : 0;
        if (base < 0)
            return error_system(err, errno, "cannot read %s", self->name);
        self->base = (uint64_t)base;
        self->size = self->end = base < facts.st_size ? (uint64_t)(facts.st_size - base) : 0;
    }
    return STATUS_OK;
}

void origin_close(origin *self)
{
    if (self->fd >= 0 && !self->is_standard_input)
        close(self->fd);
}

uint64_t origin_advance(origin *self, uint64_t bytes)
{
    bytes = size_min(bytes, self->end - self->offset);
    self->offset += bytes;
    /* Whoever reads standard input next must find it used up, as after plain reads. */
    if (self->is_standard_input && bytes == 0)
        lseek(self->fd, (off_t)(self->base + self->offset), SEEK_SET);
    return bytes;
}

status origin_read_at(const origin *self, uint64_t offset, uint8_t *data, size_t bytes, error *err)
{
    if (self->fd < 0) {
        if (bytes)
            memcpy(data, self->memory + offset, bytes);
        return STATUS_OK;
    }
    size_t got;
    TRY(system_read_at(self->fd, self->name, data, bytes, self->base + offset, &got, err));
    if (got < bytes)
        return error_set(err, STATUS_BAD_INPUT, "%s shrank while it was being read", self->name);
    return STATUS_OK;
}

status origin_read(void *context, uint8_t *data, size_t capacity, size_t *got, error *err)
{
    origin *self = context;
    if (self->size == SOURCE_SIZE_UNKNOWN)
        return system_read_some(self->fd, self->name, data, capacity, got, self->stop, err);
    if (stop_is_set(self->stop))
        return error_stopped(err);
    uint64_t offset = self->offset;
    *got = origin_advance(self, capacity);
    return origin_read_at(self, offset, data, *got, err);
}

status source_probe(const char *path, uint64_t *stored_bytes, error *err)
{
    struct stat facts;
    *stored_bytes = SOURCE_SIZE_UNKNOWN;
    TRY(examine(path, &facts, err));
    if (!S_ISREG(facts.st_mode)) {
        if (!is_standard_input(path) && faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) != 0)
            return error_system(err, errno, "cannot open %s", path);
        return STATUS_OK;
    }
    origin file = {.name = origin_name_of_path(path)};
    status result = origin_open(&file, path, err);
    *stored_bytes = file.size;
    origin_close(&file);
    return result;
}
