#include "tests/fault/injector.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

constexpr size_t MOST_BLOCKS = 1 << 16;

static fault plan;
static atomic_bool is_armed;
static atomic_size_t calls, injected, mapped_bytes;
static pthread_mutex_t blocks_lock = PTHREAD_MUTEX_INITIALIZER;
static void *blocks[MOST_BLOCKS];
static size_t block_count;

void injector_arm(fault planned)
{
    plan = planned;
    calls = injected = mapped_bytes = 0;
    block_count = 0;
    is_armed = true;
}

fault_account injector_disarm(void)
{
    is_armed = false;
    return (fault_account){injected, block_count, mapped_bytes};
}

static bool is_planned(fault_kind kind)
{
    return is_armed && plan.kind == kind;
}

static bool strikes(fault_kind kind, int code)
{
    if (!is_planned(kind))
        return false;
    size_t call = calls++;
    if (call < plan.first || (call > plan.first && !plan.lasts))
        return false;
    injected++;
    errno = code;
    return true;
}

static bool lacks_memory(void)
{
    return strikes(FAULT_ALLOCATION, ENOMEM);
}

static bool fails(void)
{
    return strikes(FAULT_SYSTEM_CALL, EIO);
}

static bool fails_or_is_interrupted(void)
{
    static _Thread_local bool was_interrupted;
    was_interrupted = !was_interrupted && strikes(FAULT_STUTTER, EINTR);
    return was_interrupted || fails();
}

static size_t shortened(size_t bytes)
{
    return bytes > 2 && strikes(FAULT_STUTTER, 0) ? bytes / 2 : bytes;
}

static void *remember(void *block)
{
    pthread_mutex_lock(&blocks_lock);
    if (block_count == MOST_BLOCKS)
        abort();
    if (is_armed && block)
        blocks[block_count++] = block;
    pthread_mutex_unlock(&blocks_lock);
    return block;
}

static void forget(const void *block)
{
    pthread_mutex_lock(&blocks_lock);
    size_t after = block ? block_count : 0;
    while (after && blocks[after - 1] != block)
        after--;
    if (after)
        blocks[after - 1] = blocks[--block_count];
    pthread_mutex_unlock(&blocks_lock);
}

// NOLINTBEGIN(misc-use-internal-linkage, performance-no-int-to-ptr)
#define WRAP(type, name, parameters) \
    type __real_##name parameters;   \
    type __wrap_##name parameters;   \
    type __wrap_##name parameters

#define WRAP_ALLOCATOR(name, parameters, ...)                                   \
    WRAP(void *, name, parameters)                                              \
    {                                                                           \
        return lacks_memory() ? nullptr : remember(__real_##name(__VA_ARGS__)); \
    }

#define WRAP_CALL(type, name, should_fail, parameters, ...)     \
    WRAP(type, name, parameters)                                \
    {                                                           \
        return should_fail() ? -1 : __real_##name(__VA_ARGS__); \
    }

static bool fails_to_rename(void)
{
    return fails_or_is_interrupted() || strikes(FAULT_NO_RENAME, EIO);
}

// clang-format off
WRAP_ALLOCATOR(malloc, (size_t bytes), bytes)
WRAP_ALLOCATOR(calloc, (size_t count, size_t bytes), count, bytes)
WRAP_ALLOCATOR(aligned_alloc, (size_t alignment, size_t bytes), alignment, bytes)
WRAP_ALLOCATOR(strdup, (const char *text), text)
WRAP_ALLOCATOR(strndup, (const char *text, size_t bytes), text, bytes)
WRAP_ALLOCATOR(realpath, (const char *path, char *resolved), path, resolved)

WRAP_CALL(int, stat, fails, (const char *path, struct stat *facts), path, facts)
WRAP_CALL(int, fstat, fails, (int fd, struct stat *facts), fd, facts)
WRAP_CALL(int, statfs, fails, (const char *path, struct statfs *facts), path, facts)
WRAP_CALL(int, lstat, fails, (const char *path, struct stat *facts), path, facts)
WRAP_CALL(int, fstatfs, fails, (int fd, struct statfs *facts), fd, facts)
WRAP_CALL(int, link, fails, (const char *from, const char *to), from, to)
WRAP_CALL(int, access, fails, (const char *path, int mode), path, mode)
WRAP_CALL(int, faccessat, fails, (int at, const char *path, int mode, int flags), at, path, mode, flags)
WRAP_CALL(ssize_t, readlink, fails, (const char *path, char *to, size_t bytes), path, to, bytes)
WRAP_CALL(off_t, lseek, fails, (int fd, off_t offset, int from), fd, offset, from)
WRAP_CALL(int, mkdir, fails, (const char *path, mode_t mode), path, mode)
WRAP_CALL(int, fchmod, fails, (int fd, mode_t mode), fd, mode)
WRAP_CALL(int, flock, fails, (int fd, int operation), fd, operation)
WRAP_CALL(ssize_t, getrandom, fails, (void *to, size_t bytes, unsigned flags), to, bytes, flags)
WRAP_CALL(int, poll, fails, (struct pollfd *watched, nfds_t count, int wait), watched, count, wait)
WRAP_CALL(int, rename, fails_to_rename, (const char *from, const char *to), from, to)
WRAP_CALL(int, ftruncate, fails_or_is_interrupted, (int fd, off_t bytes), fd, bytes)
WRAP_CALL(int, fallocate, fails_or_is_interrupted, (int fd, int mode, off_t at, off_t bytes), fd, mode, at, bytes)
WRAP_CALL(int, linkat, fails_or_is_interrupted, (int at, const char *from, int to_at, const char *to, int flags),
          at, from, to_at, to, flags)
WRAP_CALL(ssize_t, read, fails_or_is_interrupted, (int fd, void *to, size_t bytes), fd, to, shortened(bytes))
WRAP_CALL(ssize_t, write, fails_or_is_interrupted, (int fd, const void *from, size_t bytes), fd, from,
          shortened(bytes))
// clang-format on

WRAP(void *, realloc, (void *block, size_t bytes))
{
    if (lacks_memory())
        return nullptr;
    forget(block);
    return remember(__real_realloc(block, bytes));
}

WRAP(void, free, (void *block))
{
    forget(block);
    __real_free(block);
}

WRAP(void *, mmap, (void *at, size_t bytes, int protection, int flags, int fd, off_t offset))
{
    if (lacks_memory())
        return MAP_FAILED;
    mapped_bytes += bytes;
    return __real_mmap(at, bytes, protection, flags, fd, offset);
}

WRAP(int, munmap, (void *at, size_t bytes))
{
    mapped_bytes -= bytes;
    return __real_munmap(at, bytes);
}

WRAP(DIR *, opendir, (const char *path))
{
    return fails() ? nullptr : __real_opendir(path);
}

WRAP(int, open, (const char *path, int flags, ...))
{
    bool is_nameless = (flags & O_TMPFILE) == O_TMPFILE;
    va_list rest;
    va_start(rest, flags);
    unsigned mode = is_nameless || (flags & O_CREAT) ? va_arg(rest, unsigned) : 0;
    va_end(rest);
    bool is_of_host = strncmp(path, "/proc/", 6) == 0 || strncmp(path, "/sys/", 5) == 0;
    if (is_armed && (is_nameless ? plan.lacks_nameless_files : is_of_host && !plan.has_host)) {
        errno = is_nameless ? EOPNOTSUPP : ENOENT;
        return -1;
    }
    return fails_or_is_interrupted() ? -1 : __real_open(path, flags, mode);
}

/* Linux gives the descriptor back even if close fails. */
WRAP(int, close, (int fd))
{
    int result = __real_close(fd);
    if (is_armed && result != 0)
        abort();
    return fails() ? -1 : result;
}

/* A real flush would only slow the test. */
WRAP(int, fsync, (int))
{
    return fails_or_is_interrupted() ? -1 : 0;
}

static bool strikes_file(fault_kind kind, int fd, int code)
{
    if (!is_planned(kind))
        return false;
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return __real_readlink(link, path, sizeof path - 1) > 0 && strstr(path, plan.place) &&
           strikes(kind, code);
}

WRAP(ssize_t, pread, (int fd, void *to, size_t bytes, off_t offset))
{
    struct stat facts;
    if (strikes_file(FAULT_SHRINK, fd, 0) &&
        (__real_fstat(fd, &facts) != 0 || truncate(plan.place, facts.st_size / 2) != 0))
        abort();
    return fails_or_is_interrupted() ? -1 : __real_pread(fd, to, shortened(bytes), offset);
}

WRAP(ssize_t, pwrite, (int fd, const void *from, size_t bytes, off_t offset))
{
    if (fails_or_is_interrupted() || strikes_file(FAULT_FULL, fd, ENOSPC))
        return -1;
    ssize_t written = __real_pwrite(fd, from, shortened(bytes), offset);
    if (written > 0 && strikes_file(FAULT_FLIP, fd, 0)) {
        size_t at = plan.first * 7 % (size_t)written;
        unsigned char flipped = ((const unsigned char *)from)[at] ^ (unsigned char)(1U << plan.first % 8);
        __real_pwrite(fd, &flipped, 1, offset + (off_t)at);
    }
    return written;
}

/* A short write, so that each part meets the faults above. */
WRAP(ssize_t, pwritev, (int fd, const struct iovec *parts, int, off_t offset))
{
    return __wrap_pwrite(fd, parts->iov_base, parts->iov_len, offset);
}
// NOLINTEND(misc-use-internal-linkage, performance-no-int-to-ptr)
