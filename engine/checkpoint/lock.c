/* A lock on a file's bytes is the only kind that NFS passes to its server, and a mount may keep even that to
 * one client. So on NFS the holder also keeps changing the file, and a job that finds the file there watches
 * it. */
#include "engine/checkpoint/lock.h"

#include "base/scoped.h"
#include "base/system.h"
#include "engine/checkpoint/files.h"
#include "io/descriptor.h"
#include "io/path.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <sys/vfs.h>

constexpr double BEAT_SECONDS = 0.5;
constexpr double WATCH_SECONDS = 4;
constexpr unsigned PRIVATE_FILE = 0600;
constexpr unsigned PRIVATE_DIRECTORY = 0700;

struct checkpoint_lock {
    const char *directory;
    buffer path;
    int fd;
    bool is_held, is_beating;
    pthread_t heart;
    stop_latch released;
};

static status refuse_busy(const checkpoint_lock *self, error *err)
{
    return error_set(err, STATUS_USAGE, "another job is using the checkpoint %s", self->directory);
}

static status make_directory(const char *directory, error *err)
{
    SCOPED_BUFFER path = {};
    buffer_append_text(&path, directory);
    while (path.bytes > 1 && !path.failed && path.data[path.bytes - 1] == '/')
        path.bytes--;
    TRY(buffer_status(&path, err));
    if (access(directory, F_OK) == 0)
        return STATUS_OK;
    TRY(path_make_directories(buffer_text(&path), &(size_t){}, err));
    return mkdir(directory, PRIVATE_DIRECTORY) == 0 || errno == EEXIST
               ? STATUS_OK
               : error_system(err, errno, "cannot make the checkpoint directory %s", directory);
}

/* A holder removes the file before it lets go, so a lock counts only if the file still has its name. */
static status lock_file(checkpoint_lock *self, bool *was_there, error *err)
{
    const char *path = buffer_text(&self->path);
    for (struct stat held, named;; close(self->fd)) {
        self->fd = system_open(path, O_RDWR | O_CREAT | O_EXCL, PRIVATE_FILE, nullptr);
        *was_there = self->fd < 0 && errno == EEXIST;
        if (*was_there)
            self->fd = system_open(path, O_RDWR | O_CREAT | O_NOFOLLOW, PRIVATE_FILE, nullptr);
        if (self->fd < 0 || fstat(self->fd, &held) != 0)
            return error_system(err, errno, "cannot use the checkpoint directory %s", self->directory);
        /* A file system without locks is used without one. */
        if (fcntl(self->fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0 &&
            (errno == EAGAIN || errno == EACCES))
            return refuse_busy(self, err);
        if (stat(path, &named) == 0 ? named.st_ino == held.st_ino : errno != ENOENT)
            return STATUS_OK;
    }
}

/* A client that has a file open for writing trusts its cache, so only a direct read asks the server. */
static uint64_t read_beat(checkpoint_lock *self)
{
    SCOPED_FD fd = system_open(buffer_text(&self->path), O_RDONLY | O_NOFOLLOW | O_DIRECT, 0, nullptr);
    uint64_t beat = 0;
    return fd >= 0 && pread(fd, &beat, sizeof beat, 0) == sizeof beat ? beat : 0;
}

static bool is_beating_elsewhere(checkpoint_lock *self)
{
    uint64_t first = read_beat(self);
    for (double end = system_seconds() + WATCH_SECONDS; system_seconds() < end;
         poll(nullptr, 0, STOP_POLL_MILLISECONDS))
        if (read_beat(self) != first)
            return true;
    return false;
}

/* A beat that fails is made up for by the next. */
static void *beat(void *context)
{
    checkpoint_lock *self = context;
    for (double next = 0; !stop_is_set(&self->released); poll(nullptr, 0, STOP_POLL_MILLISECONDS)) {
        if (system_seconds() < next)
            continue;
        next = system_seconds() + BEAT_SECONDS;
        uint64_t token = unique_name_token();
        if (pwrite(self->fd, &token, sizeof token, 0) == sizeof token)
            fdatasync(self->fd);
    }
    return nullptr;
}

status checkpoint_lock_take(const char *directory, checkpoint_lock **taken, error *err)
{
    checkpoint_lock *self = *taken = malloc(sizeof *self);
    if (!self)
        return error_no_memory(err);
    *self = (checkpoint_lock){.directory = directory, .fd = -1};
    buffer_printf(&self->path, "%s/" LOCK_FILE, directory);
    TRY(buffer_status(&self->path, err));
    TRY(make_directory(directory, err));
    bool was_there = false;
    TRY(lock_file(self, &was_there, err));
    struct statfs system;
    bool is_on_nfs = fstatfs(self->fd, &system) == 0 && system.f_type == NFS_SUPER_MAGIC;
    if (is_on_nfs && was_there && is_beating_elsewhere(self))
        return refuse_busy(self, err);
    self->is_held = true;
    if (is_on_nfs)
        TRY(system_start_thread(&self->heart, beat, self, err));
    self->is_beating = is_on_nfs;
    return STATUS_OK;
}

void checkpoint_lock_release(checkpoint_lock *self)
{
    if (!self)
        return;
    stop_set(&self->released);
    if (self->is_beating)
        pthread_join(self->heart, nullptr);
    if (self->is_held)
        unlink(buffer_text(&self->path));
    if (self->fd >= 0)
        close(self->fd);
    buffer_free(&self->path);
    free(self);
}
