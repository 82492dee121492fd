#include "engine/gnu/filter.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

/* The child inherits neither the signals that we hold back nor those that we ignore for our own writes. */
static int spawn(filter *self, int from, int to)
{
    sigset_t none, restored;
    sigemptyset(&none);
    sigemptyset(&restored);
    sigaddset(&restored, SIGPIPE);
    sigaddset(&restored, SIGXFSZ);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &restored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int code = posix_spawn_file_actions_adddup2(&actions, from, STDIN_FILENO);
    if (!code)
        code = posix_spawn_file_actions_adddup2(&actions, to, STDOUT_FILENO);
    const char *arguments[] = {self->program, self->unpacks ? "-d" : nullptr, nullptr};
    if (!code)
        code = posix_spawnp(&self->child, self->program, &actions, &attributes, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return code;
}

int filter_open(filter *self, const char *program, bool unpacks, int file)
{
    *self = (filter){.program = program, .is_open = true, .unpacks = unpacks, .fd = file};
    if (!program)
        return 0;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    int code = unpacks ? spawn(self, file, ends[1]) : spawn(self, ends[0], file);
    int ours = ends[!unpacks];
    close(ends[unpacks]);
    close(code ? ours : file);
    self->fd = code ? file : ours;
    return code;
}

static bool child_succeeds(filter *self)
{
    int outcome = 0;
    pid_t ended;
    do
        ended = waitpid(self->child, &outcome, 0);
    while (ended < 0 && errno == EINTR);
    self->child = 0;
    return ended > 0 && outcome == 0;
}

status filter_finish(filter *self, error *err)
{
    self->is_open = false;
    int code = close(self->fd) == 0 ? 0 : errno;
    if (self->child && !child_succeeds(self))
        return error_set(err, STATUS_BAD_INPUT, "'%s' [-d] terminated abnormally", self->program);
    return code ? error_system(err, code, "close failed: temporary file") : STATUS_OK;
}

void filter_close(filter *self)
{
    if (self->child) {
        kill(self->child, SIGKILL);
        child_succeeds(self); /* The job has failed already. */
    }
    if (self->is_open)
        close(self->fd);
    *self = (filter){};
}
