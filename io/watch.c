#include "io/watch.h"

#include "base/hash.h"
#include "base/scoped.h"
#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <time.h>

constexpr size_t EDGE_BYTES = WATCH_EDGES_BYTES / 2;
/* So much is read at a time, and summed while it is in cache. */
constexpr size_t STEP_BYTES = 256 * KIB;
constexpr size_t LARGE_FILE_BYTES = 64 * MIB;
constexpr int64_t SECOND = 1'000'000'000;
/* File times come from a clock that ticks at least this often, unless they are whole seconds. */
constexpr int64_t TICK = SECOND / 100;
constexpr int MOST_TICKS_OF_AN_APPEND = 20;

/* Reads of one size, each behind the last. */
typedef struct read_series {
    uint64_t offset;
    size_t bytes;
    uint64_t count;
} read_series;

static status refuse(const watch *self, const char *what_happened, error *err)
{
    return error_set(err, STATUS_BAD_INPUT,
                     "%s %s while it was being read; run again when nothing writes to it, or sort a copy",
                     self->name, what_happened);
}

status watch_refuse_rewritten(const watch *self, error *err)
{
    return refuse(self, "changed", err);
}

static status read_exactly(const watch *self, uint64_t offset, uint8_t *data, size_t bytes, error *err)
{
    size_t got;
    TRY(system_read_at(self->fd, self->name, data, bytes, offset, &got, err));
    return got == bytes ? STATUS_OK : refuse(self, "changed and shrank", err);
}

/* Unsigned, so that a time centuries away wraps. */
static int64_t nanoseconds_of(int64_t seconds, int64_t rest)
{
    return (int64_t)((uint64_t)seconds * SECOND + (uint64_t)rest);
}

/* Leaves out the edges. `asks_server` passes by a network file system's cache. */
static status read_version(const watch *self, bool asks_server, file_version *now, error *err)
{
    struct statx facts;
    if (statx(self->fd, "", AT_EMPTY_PATH | (asks_server ? AT_STATX_FORCE_SYNC : 0),
              STATX_INO | STATX_SIZE | STATX_MTIME | STATX_CTIME, &facts) != 0)
        return error_system(err, errno, "cannot read %s", self->name);

    *now = (file_version){
        .device = makedev(facts.stx_dev_major, facts.stx_dev_minor),
        .inode = facts.stx_ino,
        .bytes = facts.stx_size,
        .modified = nanoseconds_of(facts.stx_mtime.tv_sec, facts.stx_mtime.tv_nsec),
        .changed = nanoseconds_of(facts.stx_ctime.tv_sec, facts.stx_ctime.tv_nsec),
    };
    return STATUS_OK;
}

static status hash_edges(const watch *self, uint64_t *hash, error *err)
{
    uint8_t edges[2 * EDGE_BYTES];
    size_t bytes = size_min(self->first.bytes, sizeof edges);
    size_t front_bytes = bytes < self->first.bytes ? EDGE_BYTES : bytes, back_bytes = bytes - front_bytes;
    TRY(read_exactly(self, 0, edges, front_bytes, err));
    TRY(read_exactly(self, self->first.bytes - back_bytes, edges + front_bytes, back_bytes, err));
    *hash = hash_bytes((span){edges, bytes}, 0);
    return STATUS_OK;
}

static int64_t age_of(const file_version *version)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (now.tv_sec * SECOND) + now.tv_nsec - version->changed;
}

static bool is_fresh(const file_version *version, int64_t age)
{
    return age >= 0 && age <= 2 * (version->changed % SECOND ? TICK : SECOND);
}

status watch_start(watch *self, int fd, const char *name, const stop_latch *stop, error *err)
{
    *self = (watch){.fd = fd, .name = name, .stop = stop, .is_reading = true, .unfinished = 1};
    TRY(read_version(self, false, &self->first, err));
    int64_t age = age_of(&self->first);
    self->is_fresh = is_fresh(&self->first, age);
    /* For a large file, waiting until the clock has ticked is quicker than reading it twice. */
    if (self->is_fresh && self->first.changed % SECOND && self->first.bytes > LARGE_FILE_BYTES)
        self->is_fresh = nanosleep(&(struct timespec){.tv_nsec = 2 * TICK - age}, nullptr) != 0;
    return hash_edges(self, &self->first.edges, err);
}

void watch_free(watch *self)
{
    buffer_free(&self->reads);
}

static bool is_untouched(const file_version *first, const file_version *now)
{
    return now->bytes == first->bytes && now->modified == first->modified && now->changed == first->changed;
}

status watch_read_whole(int fd, const char *name, const struct stat *before, uint8_t *data,
                        file_version *version, bool *is_whole, error *err)
{
    file_version first = {.bytes = (uint64_t)before->st_size,
                          .modified = nanoseconds_of(before->st_mtim.tv_sec, before->st_mtim.tv_nsec),
                          .changed = nanoseconds_of(before->st_ctim.tv_sec, before->st_ctim.tv_nsec)};
    *is_whole = false;
    if (is_fresh(&first, age_of(&first)))
        return STATUS_OK;
    size_t got;
    TRY(system_read_at(fd, name, data, first.bytes, 0, &got, err));
    TRY(read_version(&(watch){.fd = fd, .name = name}, true, version, err));
    version->edges = hash_bytes((span){data, got}, 0);
    *is_whole = got == first.bytes && version->inode == before->st_ino && is_untouched(&first, version);
    return STATUS_OK;
}

/* Refuses whatever is plainly more than growth. A write that keeps the size is refused without a look, since
 * it may be half done in a part that we have not read yet. */
static status check_version(const watch *self, bool asks_server, file_version *now, error *err)
{
    const file_version *first = &self->first;
    TRY(read_version(self, asks_server, now, err));
    if (is_untouched(first, now))
        return STATUS_OK;
    /* An append sets the time a moment before the size. */
    for (int ticks = 0; now->bytes == first->bytes && now->modified != first->modified; ticks++) {
        if (ticks == MOST_TICKS_OF_AN_APPEND)
            return watch_refuse_rewritten(self, err);
        nanosleep(&(struct timespec){.tv_nsec = TICK}, nullptr);
        TRY(read_version(self, true, now, err));
    }
    TRY(hash_edges(self, &now->edges, err));
    return now->edges == first->edges ? STATUS_OK : watch_refuse_rewritten(self, err);
}

status watch_resume(watch *self, const file_version *first, error *err)
{
    file_version now = self->first;
    self->first = *first;
    /* Some file systems number a file anew each time, so the numbers count only when something else differs.
     */
    if (is_untouched(first, &now))
        return now.edges == first->edges ? STATUS_OK : watch_refuse_rewritten(self, err);
    if (now.device != first->device || now.inode != first->inode)
        return refuse(self, "changed into another file", err);
    return check_version(self, false, &now, err);
}

/* Fills `data`; or unless it `keeps` the bytes, reads each step into the same place. The steps' hashes are
 * added up, so reads may finish in any order. */
static status read_and_sum(const watch *self, uint64_t offset, uint8_t *data, size_t bytes, bool keeps,
                           uint64_t *checksum, error *err)
{
    for (size_t at = 0; at < bytes; at += STEP_BYTES) {
        if (stop_is_set(self->stop))
            return error_stopped(err);
        size_t step = size_min(bytes - at, STEP_BYTES);
        uint8_t *to = keeps ? data + at : data;
        TRY(read_exactly(self, offset + at, to, step, err));
        *checksum += hash_bytes((span){to, step}, offset + at);
    }
    return STATUS_OK;
}

static status reread_all(const watch *self, error *err)
{
    SCOPED_HEAP uint8_t *room = malloc(STEP_BYTES);
    if (!room)
        return error_no_memory(err);
    uint64_t checksum = 0;
    const read_series *all = BUFFER_ITEMS(&self->reads, read_series);
    for (size_t s = 0; s < BUFFER_COUNT(&self->reads, read_series); s++)
        for (uint64_t i = 0; i < all[s].count; i++)
            TRY(read_and_sum(self, all[s].offset + i * all[s].bytes, room, all[s].bytes, false, &checksum,
                             err));
    return checksum == self->checksum ? STATUS_OK : watch_refuse_rewritten(self, err);
}

static status finish_one(watch *self, error *err)
{
    bool is_last = atomic_fetch_sub(&self->unfinished, 1) == 1;
    if (!is_last)
        return STATUS_OK;
    file_version now;
    TRY(check_version(self, true, &now, err));
    if (self->is_fresh || !is_untouched(&self->first, &now))
        TRY(reread_all(self, err));
    self->has_grown = now.bytes > self->first.bytes;
    return self->has_grown ? read_exactly(self, self->first.bytes, &self->first_new_byte, 1, err) : STATUS_OK;
}

status watch_plan(watch *self, uint64_t offset, size_t bytes, error *err)
{
    self->unfinished += self->is_reading ? 1 : 2;
    self->is_reading = true;
    size_t count = BUFFER_COUNT(&self->reads, read_series);
    read_series *last = count ? &BUFFER_ITEMS(&self->reads, read_series)[count - 1] : nullptr;
    if (last && last->bytes == bytes && last->offset + last->count * bytes == offset)
        last->count++;
    else
        buffer_append(&self->reads, &(read_series){offset, bytes, 1}, sizeof(read_series));
    return buffer_status(&self->reads, err);
}

status watch_read(watch *self, uint64_t offset, uint8_t *data, size_t bytes, error *err)
{
    file_version now;
    uint64_t checksum = 0;
    TRY(read_and_sum(self, offset, data, bytes, true, &checksum, err));
    TRY(check_version(self, false, &now, err));
    self->checksum += checksum;
    return finish_one(self, err);
}

status watch_end(watch *self, error *err)
{
    if (!self->is_reading)
        return STATUS_OK;
    self->is_reading = false;
    return finish_one(self, err);
}
