#include "io/origin.h"

#include "base/scoped.h"
#include "base/system.h"
#include "io/database_guard.h"
#include "io/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

static bool is_standard_input(const char *path)
{
    return strcmp(path, "-") == 0;
}

origin origin_make(const char *name, const stop_latch *stop)
{
    return (origin){.name = name, .stop = stop, .fd = -1, .size = SOURCE_SIZE_UNKNOWN};
}

origin origin_of_memory(const char *name, span contents)
{
    return (origin){
        .name = name, .fd = -1, .memory = contents.data, .size = contents.bytes, .end = contents.bytes};
}

const char *origin_name_of_path(const char *path)
{
    return is_standard_input(path) ? "standard input" : path;
}

static status examine(const char *path, const glance *known, struct stat *facts, error *err)
{
    if (glance_recall(known, facts))
        return STATUS_OK;
    const char *name = origin_name_of_path(path);
    if ((is_standard_input(path) ? fstat(STDIN_FILENO, facts) : stat(path, facts)) != 0)
        return error_system(err, errno, "cannot open %s", name);
    return S_ISDIR(facts->st_mode) ? error_system(err, EISDIR, "cannot read %s", name) : STATUS_OK;
}

/* Files that the kernel makes up, as in /proc and /sys, take no blocks and state a size that is not theirs.
 */
static bool has_true_size(const char *path, const struct stat *facts)
{
    static const uint32_t made_up[] = {PROC_SUPER_MAGIC,    SYSFS_MAGIC,   CGROUP_SUPER_MAGIC,
                                       CGROUP2_SUPER_MAGIC, DEBUGFS_MAGIC, TRACEFS_MAGIC,
                                       SECURITYFS_MAGIC};
    struct statfs system;
    if (!S_ISREG(facts->st_mode))
        return false;
    if (facts->st_blocks > 0 ||
        (is_standard_input(path) ? fstatfs(STDIN_FILENO, &system) : statfs(path, &system)) != 0)
        return true;
    for (size_t i = 0; i < COUNT_OF(made_up); i++)
        if ((uint32_t)system.f_type == made_up[i])
            return false;
    return true;
}

/* The same on any other file system, which only a read can show. */
static bool ends_as_stated(int fd, const struct stat *facts)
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

/* Standard input is read from where it stands. */
static status measure(const char *path, uint64_t file_bytes, uint64_t *base, uint64_t *size, error *err)
{
    off_t start = is_standard_input(path) ? lseek(STDIN_FILENO, 0, SEEK_CUR) : 0;
    if (start < 0)
        return error_system(err, errno, "cannot read %s", origin_name_of_path(path));
    *base = (uint64_t)start;
    *size = file_bytes - size_min(*base, file_bytes);
    return STATUS_OK;
}

status origin_probe(const char *path, const glance *known, uint64_t *stored_bytes, error *err)
{
    struct stat facts;
    uint64_t base;
    *stored_bytes = SOURCE_SIZE_UNKNOWN;
    TRY(examine(path, known, &facts, err));
    bool is_readable = is_standard_input(path) || (known && known->is_readable);
    if (!is_readable && faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) != 0)
        return error_system(err, errno, "cannot open %s", path);
    return has_true_size(path, &facts) ? measure(path, (uint64_t)facts.st_size, &base, stored_bytes, err)
                                       : STATUS_OK;
}

/* A file that was seen before keeps the size that it had then. */
static status watch_file(origin *self, const char *path, first_seen *seen, error *err)
{
    TRY(watch_start(&self->changes, self->fd, self->name, self->stop, err));
    file_version first = self->changes.first;
    if (seen && !self->is_standard_input) {
        TRY(first_seen_enter(seen, path, &first, err));
        TRY(watch_resume(&self->changes, &first, err));
    }
    TRY(measure(path, first.bytes, &self->base, &self->size, err));
    self->end = self->size;
    return STATUS_OK;
}

/* Watching a tiny file's reads would take many times as long as they do. */
static status copy_if_tiny(origin *self, const char *path, const struct stat *facts, first_seen *seen,
                           error *err)
{
    if (self->is_standard_input || !S_ISREG(facts->st_mode) || !facts->st_blocks || !facts->st_size ||
        (size_t)facts->st_size > WATCH_EDGES_BYTES)
        return STATUS_OK;
    SCOPED_HEAP uint8_t *copy = malloc((size_t)facts->st_size);
    if (!copy)
        return error_no_memory(err);
    file_version version;
    bool is_whole = false;
    status result = watch_read_whole(self->fd, self->name, facts, copy, &version, &is_whole, err);
    /* A FIFO may have taken its place since the facts were gathered. */
    if (result != STATUS_OK)
        return err->system_code == ESPIPE ? STATUS_OK : result;
    file_version first = version;
    if (is_whole && seen)
        TRY(first_seen_enter(seen, path, &first, err));
    if (!is_whole || memcmp(&first, &version, sizeof first) != 0)
        return STATUS_OK;
    database_guard_close_known(self->fd, facts);
    self->fd = -1;
    self->memory = self->copy = copy;
    self->size = self->end = version.bytes;
    copy = nullptr;
    return STATUS_OK;
}

static int open_input(const char *path, const struct stat *facts, const stop_latch *stop)
{
    /* With a latch, the wait for a FIFO's writer moves to the first read, which can be stopped. */
    int flags = O_RDONLY | O_NOCTTY | (S_ISFIFO(facts->st_mode) && stop ? O_NONBLOCK : 0);
    int fd = database_guard_take(facts);
    return fd >= 0 ? fd : system_open(path, flags, 0, stop);
}

status origin_read_start(const char *path, const glance *known, uint8_t *data, size_t capacity, size_t *got,
                         error *err)
{
    struct stat facts;
    TRY(examine(path, known, &facts, err));
    int fd = open_input(path, &facts, nullptr);
    if (fd < 0)
        return error_system(err, errno, "cannot open %s", path);
    status result = system_read_at(fd, path, data, capacity, 0, got, err);
    database_guard_close(fd);
    return result;
}

status origin_open(origin *self, const char *path, const glance *known, first_seen *seen, error *err)
{
    struct stat facts;
    self->is_standard_input = is_standard_input(path);
    TRY(examine(path, known, &facts, err));

    self->fd = self->is_standard_input ? STDIN_FILENO : open_input(path, &facts, self->stop);
    if (self->fd >= 0)
        TRY(copy_if_tiny(self, path, &facts, seen, err));
    if (self->copy)
        return STATUS_OK;
    if (self->fd < 0 || fstat(self->fd, &facts) != 0)
        return error_system(err, errno, "cannot open %s", self->name);

    if (S_ISFIFO(facts.st_mode))
        descriptor_grow_pipe(self->fd);
    return has_true_size(path, &facts) && ends_as_stated(self->fd, &facts) ? watch_file(self, path, seen, err)
                                                                           : STATUS_OK;
}

void origin_close(origin *self)
{
    if (self->fd >= 0 && !self->is_standard_input)
        database_guard_close(self->fd);
    watch_free(&self->changes);
    free(self->copy);
}

void origin_narrow(origin *self, uint64_t start, uint64_t end)
{
    self->end = size_min(end, self->size);
    self->offset = size_min(start, self->end);
}

status origin_advance(origin *self, size_t capacity, size_t *bytes, error *err)
{
    uint64_t file_offset = self->base + self->offset;
    *bytes = size_min(capacity, self->end - self->offset);
    self->offset += *bytes;
    if (self->fd < 0)
        return STATUS_OK;
    if (*bytes)
        return watch_plan(&self->changes, file_offset, *bytes, err);
    /* Whoever reads standard input next must find it used up, as after plain reads. */
    if (self->is_standard_input)
        lseek(self->fd, (off_t)file_offset, SEEK_SET);
    return watch_end(&self->changes, err);
}

status origin_read_at(origin *self, uint64_t offset, uint8_t *data, size_t bytes, error *err)
{
    if (self->fd >= 0)
        return watch_read(&self->changes, self->base + offset, data, bytes, err);
    memcpy(data, self->memory + offset, bytes);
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
    TRY(origin_advance(self, capacity, got, err));
    return *got ? origin_read_at(self, offset, data, *got, err) : STATUS_OK;
}
