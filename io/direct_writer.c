#include "io/direct_writer.h"

#include "base/system.h"
#include "io/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Writes that are smaller on average would leave the disk idle between them. */
constexpr size_t LEAST_WRITE_BYTES = 64 * KIB;
/* Space for a file of unknown size is allocated this far ahead, or half its size if that is more. */
constexpr size_t LEAST_AHEAD_BYTES = 128 * MIB;
/* The disk is compared with the page cache each time that this much has been written. */
constexpr size_t TRIAL_BYTES = 256 * MIB;
constexpr double YIELDING_RATIO = 2;
constexpr size_t EDGES_PER_WRITER = 4;

/* Part of a page, which waits for the neighbouring write to complete it. Even a small write through the cache
 * would have to wait for all direct ones, and hold up the next. */
typedef struct edge {
    uint64_t offset;
    size_t bytes; /* 0 if the slot is free. */
    bool is_leaving;
    uint8_t *page;
} edge;

struct direct_writer {
    int fd, direct_fd;
    const char *name;
    size_t page_bytes;
    bool is_exact;
    bool may_yield;
    atomic_bool is_active, needs_trial;
    atomic_uint_fast64_t allocated_end, written_end, written_bytes, writes;

    pthread_mutex_t growing, lock;
    double cache_bytes_per_second, trial_started;
    uint64_t trial_bytes;
    uint8_t *pages;
    size_t edge_count;
    edge edges[];
};

direct_writer *direct_writer_create(int fd, const char *name, write_forecast coming, bool may_yield)
{
    struct statfs system;
    if (fstatfs(fd, &system) != 0 || (system.f_type != EXT4_SUPER_MAGIC && system.f_type != XFS_SUPER_MAGIC))
        return nullptr;
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE), count = EDGES_PER_WRITER * (coming.writers + 1);
    direct_writer *self = malloc(sizeof *self + count * sizeof *self->edges);
    if (!self)
        return nullptr;
    *self = (direct_writer){.fd = fd,
                            .direct_fd =
                                system_open(descriptor_path_of(fd).text, O_WRONLY | O_DIRECT, 0, nullptr),
                            .name = name,
                            .page_bytes = page_bytes,
                            .is_exact = coming.is_exact,
                            .may_yield = may_yield,
                            .is_active = true,
                            .needs_trial = may_yield,
                            .allocated_end = coming.is_exact ? UINT64_MAX : 0,
                            .growing = PTHREAD_MUTEX_INITIALIZER,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .pages = aligned_alloc(page_bytes, count * page_bytes),
                            .edge_count = count};
    if (self->direct_fd < 0 || !self->pages) {
        direct_writer_destroy(self);
        return nullptr;
    }
    for (size_t i = 0; i < count; i++)
        self->edges[i] = (edge){.page = self->pages + i * page_bytes};
    return self;
}

void direct_writer_destroy(direct_writer *self)
{
    if (!self)
        return;
    if (self->direct_fd >= 0)
        close(self->direct_fd);
    pthread_mutex_destroy(&self->growing);
    pthread_mutex_destroy(&self->lock);
    free(self->pages);
    free(self);
}

bool direct_writer_is_active(const direct_writer *self)
{
    return self && self->is_active;
}

/* A write that extends a file takes its lock. If the disk has no room to spare, the cache takes over. */
static void allocate_to(direct_writer *self, uint64_t end)
{
    for (uint_fast64_t seen = self->written_end;
         seen < end && !atomic_compare_exchange_weak(&self->written_end, &seen, end);) {
    }
    if (end <= self->allocated_end || !self->is_active)
        return;
    pthread_mutex_lock(&self->growing);
    uint64_t start = self->allocated_end, wanted = end + size_max(LEAST_AHEAD_BYTES, end / 2);
    if (end > start) {
        if (fallocate(self->fd, 0, (off_t)start, (off_t)(wanted - start)) != 0)
            self->is_active = false;
        self->allocated_end = wanted;
    }
    pthread_mutex_unlock(&self->growing);
}

static status write_cached(const direct_writer *self, uint64_t offset, span data, error *err)
{
    return system_write_at(self->fd, self->name, data.data, data.bytes, offset, err);
}

static status write_pages(direct_writer *self, uint64_t offset, const span *parts, size_t count, error *err)
{
    status result = system_write_parts_at(self->direct_fd, self->name, parts, count, offset, err);
    if (result == STATUS_OK || err->system_code != EINVAL)
        return result;
    self->is_active = false;
    return system_write_parts_at(self->fd, self->name, parts, count, offset, err);
}

/* The slot that holds a neighbour in the same page, or else a free one; null if there is neither. */
static edge *find_edge(direct_writer *self, uint64_t offset, size_t bytes)
{
    edge *unused = nullptr;
    for (edge *held = self->edges; held < self->edges + self->edge_count; held++) {
        if (!held->bytes)
            unused = unused ? unused : held;
        else if (!held->is_leaving && held->offset / self->page_bytes == offset / self->page_bytes &&
                 (held->offset + held->bytes == offset || offset + bytes == held->offset))
            return held;
    }
    return unused;
}

/* Sets `whole` if the data completes a page, which the caller then writes and frees. */
static status hold_edge(direct_writer *self, uint64_t offset, span data, edge **whole, error *err)
{
    if (!data.bytes)
        return STATUS_OK;
    pthread_mutex_lock(&self->lock);
    edge *held = find_edge(self, offset, data.bytes);
    if (held) {
        memcpy(held->page + offset % self->page_bytes, data.data, data.bytes);
        held->offset = held->bytes ? size_min(held->offset, offset) : offset;
        held->bytes += data.bytes;
        held->is_leaving = held->bytes == self->page_bytes;
        *whole = held->is_leaving ? held : nullptr;
    }
    pthread_mutex_unlock(&self->lock);
    return held ? STATUS_OK : write_cached(self, offset, data, err);
}

static void free_edge(direct_writer *self, edge *written)
{
    if (!written)
        return;
    pthread_mutex_lock(&self->lock);
    *written = (edge){.page = written->page};
    pthread_mutex_unlock(&self->lock);
}

/* Under the file's lock, all threads together would write no faster than this one does. */
static void time_the_cache(direct_writer *self, size_t bytes, double started)
{
    pthread_mutex_lock(&self->lock);
    self->trial_started = system_seconds();
    self->cache_bytes_per_second = (double)bytes / (self->trial_started - started);
    pthread_mutex_unlock(&self->lock);
}

static void time_the_disk(direct_writer *self, size_t bytes)
{
    pthread_mutex_lock(&self->lock);
    self->trial_bytes += bytes;
    if (self->cache_bytes_per_second > 0 && self->trial_bytes >= TRIAL_BYTES) {
        double now = system_seconds();
        if (YIELDING_RATIO * (double)self->trial_bytes <
            self->cache_bytes_per_second * (now - self->trial_started))
            self->is_active = false;
        self->trial_started = now;
        self->trial_bytes = 0;
    }
    pthread_mutex_unlock(&self->lock);
}

/* Writes whole pages, with the edges that they complete, as each request may have to wait for a flush. */
static status write_middle(direct_writer *self, uint64_t offset, span data, const edge *front,
                           const edge *back, error *err)
{
    span parts[3];
    size_t count = 0;
    if (front)
        parts[count++] = (span){front->page, front->bytes};
    if (data.bytes)
        parts[count++] = data;
    if (back)
        parts[count++] = (span){back->page, back->bytes};
    uint64_t start = front ? front->offset : offset;
    bool are_small = (self->written_bytes += data.bytes) / ++self->writes < LEAST_WRITE_BYTES;
    bool is_unfit = data.bytes && (are_small || (uintptr_t)data.data % self->page_bytes);
    bool is_trial =
        !is_unfit && data.bytes >= LEAST_WRITE_BYTES && atomic_exchange(&self->needs_trial, false);
    double started = system_seconds();
    TRY(is_unfit || is_trial ? system_write_parts_at(self->fd, self->name, parts, count, start, err)
                             : write_pages(self, start, parts, count, err));
    if (is_trial)
        time_the_cache(self, data.bytes, started);
    else if (self->may_yield && !is_unfit)
        time_the_disk(self, data.bytes);
    return STATUS_OK;
}

status direct_writer_write(direct_writer *self, uint64_t offset, span data, error *err)
{
    allocate_to(self, offset + data.bytes);
    if (!self->is_active)
        return write_cached(self, offset, data, err);
    size_t start = size_min(-offset % self->page_bytes, data.bytes);
    size_t end = data.bytes - (data.bytes - start) % self->page_bytes;
    edge *front = nullptr, *back = nullptr;
    TRY(hold_edge(self, offset, (span){data.data, start}, &front, err));
    TRY(hold_edge(self, offset + end, (span){data.data + end, data.bytes - end}, &back, err));
    TRY(write_middle(self, offset + start, (span){data.data + start, end - start}, front, back, err));
    free_edge(self, front);
    free_edge(self, back);
    return STATUS_OK;
}

status direct_writer_finish(direct_writer *self, error *err)
{
    for (const edge *held = self->edges; held < self->edges + self->edge_count; held++)
        TRY(write_cached(self, held->offset,
                         (span){held->page + held->offset % self->page_bytes, held->bytes}, err));
    while (!self->is_exact && self->written_end && ftruncate(self->fd, (off_t)self->written_end) != 0)
        if (errno != EINTR)
            return error_system(err, errno, "cannot write %s", self->name);
    return STATUS_OK;
}
