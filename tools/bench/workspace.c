/* Programs start without a shell, inside the workspace, and know their files by fixed plain names. So no path
 * of the user's ever stands in SQL or Python, or is taken for a wildcard there. */
#include "tools/bench/workspace.h"

#include "tools/common/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <omp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char LOG_NAME[] = "log";

static char *directory;
static volatile sig_atomic_t caught_signal, running_child;

void command_take(command *self, char *word)
{
    if (self->count == COMMAND_MOST_WORDS)
        abort();
    self->words[self->count++] = word;
}

void command_add(command *self, const char *const *words)
{
    for (; *words; words++)
        command_take(self, cli_format("%s", *words));
}

void text_make_plain(char *text)
{
    for (; *text && *text != '\n'; text++) {
        if (*text < ' ' || *text > '~')
            *text = '?';
    }
    *text = '\0';
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    if (remove(path) != 0)
        cli_warn("cannot remove %s: %s", path, strerror(errno));
    return 0;
}

static void remove_tree(const char *path)
{
    const int most_descriptors = 8;
    nftw(path, remove_entry, most_descriptors, FTW_DEPTH | FTW_PHYS);
}

static void remove_workspace(void)
{
    remove_tree(directory);
}

/* The child's files are all in the workspace, so it needs no time to tidy up. */
static void catch_signal(int number)
{
    int saved = errno;
    caught_signal = number;
    if (running_child)
        kill(running_child, SIGKILL);
    errno = saved;
}

void workspace_heed_signals(void)
{
    if (!caught_signal)
        return;
    remove_workspace();
    signal(caught_signal, SIG_DFL);
    raise(caught_signal);
    exit(CLI_EXIT_ERROR);
}

void workspace_create(const char *parent)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    for (size_t i = 0; i < CLI_COUNT_OF(endings); i++) {
        struct sigaction earlier;
        if (sigaction(endings[i], nullptr, &earlier) == 0 && earlier.sa_handler != SIG_IGN)
            sigaction(endings[i], &(struct sigaction){.sa_handler = catch_signal, .sa_flags = SA_RESTART},
                      nullptr);
    }
    directory = cli_format("%s/numasort-bench-XXXXXX", parent);
    if (!mkdtemp(directory))
        cli_fail("cannot work in %s: %s; choose another directory with -T", parent, strerror(errno));
    atexit(remove_workspace);
}

static char *locate(const char *name)
{
    return cli_format("%s/%s", directory, name);
}

void workspace_remove(const char *name)
{
    char *path = locate(name);
    remove_tree(path);
    free(path);
}

void workspace_make_directory(const char *name)
{
    char *path = locate(name);
    if (mkdir(path, 0700) != 0)
        cli_fail("cannot create %s: %s", path, strerror(errno));
    free(path);
}

uint64_t workspace_file_bytes(const char *name)
{
    char *path = locate(name);
    struct stat entry;
    bool exists = stat(path, &entry) == 0;
    free(path);
    return exists ? (uint64_t)entry.st_size : 0;
}

static pid_t start_child(const command *run)
{
    posix_spawn_file_actions_t steps;
    pid_t child = 0;
    if (posix_spawn_file_actions_init(&steps) || posix_spawn_file_actions_addchdir_np(&steps, directory) ||
        posix_spawn_file_actions_addopen(&steps, STDIN_FILENO, "/dev/null", O_RDONLY, 0) ||
        posix_spawn_file_actions_addopen(&steps, STDOUT_FILENO, LOG_NAME, O_WRONLY | O_CREAT | O_TRUNC,
                                         0600) ||
        posix_spawn_file_actions_adddup2(&steps, STDOUT_FILENO, STDERR_FILENO))
        cli_fail("out of memory");
    int cause = posix_spawn(&child, run->words[0], &steps, nullptr, run->words, environ);
    posix_spawn_file_actions_destroy(&steps);
    errno = cause;
    return cause ? 0 : child;
}

static void read_first_line(outcome *result)
{
    char *path = locate(LOG_NAME);
    FILE *log = fopen(path, "r");
    free(path);
    if (!log)
        return;
    if (fgets(result->said, sizeof result->said, log))
        text_make_plain(result->said);
    fclose(log);
}

static outcome await_child(pid_t child, double start_seconds)
{
    running_child = child;
    if (caught_signal)
        kill(child, SIGKILL);
    int ending = 0;
    struct rusage usage = {};
    pid_t ended = wait4(child, &ending, 0, &usage);
    running_child = 0;

    outcome result = {
        .succeeded = ended == child && WIFEXITED(ending) && WEXITSTATUS(ending) == 0,
        .seconds = omp_get_wtime() - start_seconds,
        .cpu_seconds = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6,
        .peak_bytes = (uint64_t)usage.ru_maxrss * 1024,
    };
    snprintf(result.said, sizeof result.said, "%s",
             WIFSIGNALED(ending) ? strsignal(WTERMSIG(ending)) : "no message");
    read_first_line(&result);
    return result;
}

outcome workspace_run(command *run)
{
    workspace_heed_signals();
    outcome result = {};
    double start_seconds = omp_get_wtime();
    pid_t child = start_child(run);
    if (child)
        result = await_child(child, start_seconds);
    else
        snprintf(result.said, sizeof result.said, "%s", strerror(errno));
    workspace_heed_signals();

    for (size_t i = 0; i < run->count; i++)
        free(run->words[i]);
    *run = (command){};
    return result;
}
