#include "base/system.h"

#include "base/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

int system_open(const char *path, int flags, unsigned mode, const stop_latch *stop)
{
    int fd;
    do
        fd = open(path, flags | O_CLOEXEC, mode);
    while (fd < 0 && errno == EINTR && !stop_is_set(stop));
    return fd;
}

static bool is_ready(int fd, short events)
{
    struct pollfd watched = {.fd = fd, .events = events};
    int ready = poll(&watched, 1, STOP_POLL_MILLISECONDS);
    return ready > 0 || (ready < 0 && errno != EINTR);
}

status system_read_some(int fd, const char *name, void *data, size_t capacity, size_t *got,
                        const stop_latch *stop, error *err)
{
    while (!stop_is_set(stop)) {
        if (stop && !is_ready(fd, POLLIN))
            continue;
        ssize_t count = read(fd, data, capacity);
        if (count >= 0) {
            *got = (size_t)count;
            return STATUS_OK;
        }
        if (errno != EINTR && errno != EAGAIN)
            return error_system(err, errno, "cannot read %s", name);
    }
    return error_stopped(err);
}

status system_read_at(int fd, const char *name, void *data, size_t bytes, uint64_t offset, size_t *got,
                      error *err)
{
    for (*got = 0; *got < bytes;) {
        ssize_t count = pread(fd, (uint8_t *)data + *got, bytes - *got, (off_t)(offset + *got));
        if (count == 0)
            break;
        if (count > 0)
            *got += (size_t)count;
        else if (errno != EINTR)
            return error_system(err, errno, "cannot read %s", name);
    }
    return STATUS_OK;
}

status system_write(int fd, const char *name, const void *data, size_t bytes, const stop_latch *stop,
                    error *err)
{
    for (size_t done = 0; done < bytes;) {
        if (stop_is_set(stop))
            return error_stopped(err);
        ssize_t count = write(fd, (const uint8_t *)data + done, bytes - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno == EPIPE)
            return error_set(err, STATUS_CLOSED_PIPE, "the reader of %s has gone", name);
        else if (errno == EAGAIN)
            is_ready(fd, POLLOUT);
        else if (errno != EINTR)
            return error_system(err, errno, "cannot write %s", name);
    }
    return STATUS_OK;
}

status system_write_at(int fd, const char *name, const void *data, size_t bytes, uint64_t offset, error *err)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t count = pwrite(fd, (const uint8_t *)data + done, bytes - done, (off_t)(offset + done));
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return error_system(err, errno, "cannot write %s", name);
    }
    return STATUS_OK;
}

status system_write_parts_at(int fd, const char *name, const span *parts, size_t count, uint64_t offset,
                             error *err)
{
    struct iovec all[MOST_WRITTEN_PARTS];
    for (size_t i = 0; i < count; i++)
        all[i] = (struct iovec){(void *)parts[i].data, parts[i].bytes};
    ssize_t written = count > 1 ? pwritev(fd, all, (int)count, (off_t)offset) : 0;
    if (written < 0 && errno != EINTR)
        return error_system(err, errno, "cannot write %s", name);
    uint64_t end = offset + (written < 0 ? 0 : (uint64_t)written);
    for (const span *part = parts; part < parts + count; offset += part++->bytes) {
        size_t done = size_clamp(end, offset, offset + part->bytes) - offset;
        if (done < part->bytes)
            TRY(system_write_at(fd, name, part->data + done, part->bytes - done, offset + done, err));
    }
    return STATUS_OK;
}

status system_read_file(const char *path, buffer *contents, error *err)
{
    const size_t step_bytes = 4 * KIB;
    int fd = system_open(path, O_RDONLY, 0, nullptr);
    if (fd < 0)
        return error_system(err, errno, "cannot open %s", path);

    status result = STATUS_OK;
    for (size_t got = 1; result == STATUS_OK && got;) {
        uint8_t *end = buffer_reserve(contents, step_bytes);
        result = end ? system_read_some(fd, path, end, step_bytes, &got, nullptr, err) : error_no_memory(err);
        if (result == STATUS_OK)
            contents->bytes += got;
    }
    close(fd);
    return result;
}

void system_wait(pthread_cond_t *condition, pthread_mutex_t *lock)
{
    const long second = 1000000000;
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_nsec += STOP_POLL_MILLISECONDS * (second / 1000);
    deadline.tv_sec += deadline.tv_nsec / second;
    deadline.tv_nsec %= second;
    pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &deadline);
}

status system_start_thread(pthread_t *thread, void *(*function)(void *), void *context, error *err)
{
    sigset_t all, earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &earlier);
    int code = pthread_create(thread, nullptr, function, context);
    pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
    return code ? error_system(err, code, "cannot start a thread") : STATUS_OK;
}

static double read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

double system_seconds(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

double system_thread_cpu_seconds(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}
