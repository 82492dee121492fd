#include "io/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

/* The default of 64 KiB makes both ends wake each other all the time. A refusal only costs speed. */
void descriptor_grow_pipe(int fd)
{
    const int wanted_bytes = (int)MIB;
    if (fcntl(fd, F_GETPIPE_SZ) < wanted_bytes)
        fcntl(fd, F_SETPIPE_SZ, wanted_bytes);
}

status descriptor_close_written(int *fd, const char *name, error *err)
{
    int closing = *fd;
    *fd = -1;
    if (closing >= 0 && close(closing) != 0 && errno != EINTR)
        return error_system(err, errno, "cannot write %s", name);
    return STATUS_OK;
}

descriptor_path descriptor_path_of(int fd)
{
    descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

bool nameless_is_unsupported(int code)
{
    return code == EOPNOTSUPP || code == EISDIR || code == EINVAL;
}

uint64_t unique_name_token(void)
{
    uint64_t token;
    if (getrandom(&token, sizeof token, GRND_NONBLOCK) == sizeof token)
        return token;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)getpid() << 40 ^ (uint64_t)now.tv_sec << 30 ^ (uint64_t)now.tv_nsec;
}

sigset_t write_signals_hold(void)
{
    static const int signals[] = {SIGPIPE, SIGXFSZ};
    sigset_t held, before;
    sigemptyset(&held);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaddset(&held, signals[i]);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    /* A signal that the program blocks itself is the program's to deal with. */
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (sigismember(&before, signals[i]))
            sigdelset(&held, signals[i]);
    return held;
}

status write_signals_release(const sigset_t *held, status result)
{
    if (result != STATUS_OK)
        while (sigtimedwait(held, nullptr, &(struct timespec){}) > 0 || errno == EINTR)
            continue;
    pthread_sigmask(SIG_UNBLOCK, held, nullptr);
    return result;
}
