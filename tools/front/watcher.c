/* One thread takes the signals and shows progress, so that neither depends on what the workers are blocked
 * in. */
#include "tools/front/front.h"

#include "tools/common/cli.h"

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Ignored by default, so it does nothing but interrupt a system call. */
constexpr int NUDGE_SIGNAL = SIGURG;
constexpr double BAR_DELAY_SECONDS = 1.0;
constexpr double LOG_SECONDS = 5.0;
/* A job that has not unwound by then is left behind. Its files have no names, so they go with the process. */
constexpr double GRACE_SECONDS = 0.8;
constexpr unsigned GRACE_WHOLE_SECONDS = 1;

constexpr long TICK_NANOSECONDS = 200000000;
constexpr long NUDGE_NANOSECONDS = 20000000;

static const int FATAL_SIGNALS[] = {SIGTERM, SIGINT, SIGHUP};

typedef enum progress_style { SHOW_NOTHING, SHOW_BAR, SHOW_LINES } progress_style;

static struct {
    sigset_t watched;
    numasort_job *job;
    progress_style style;
    bool is_silent, has_output_file, is_running, has_drawn;
    double started, cancelled;
    pthread_t thread;
    atomic_bool should_end;
    atomic_int fatal_signal;
} watcher;

static double now_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void do_nothing(int)
{
}

void front_hold_signals(void)
{
    sigemptyset(&watcher.watched);
    sigaddset(&watcher.watched, SIGUSR1);
    for (size_t i = 0; i < CLI_COUNT_OF(FATAL_SIGNALS); i++) {
        struct sigaction present;
        /* Under nohup, or in the background, they stay ignored. */
        if (sigaction(FATAL_SIGNALS[i], nullptr, &present) == 0 && present.sa_handler != SIG_IGN)
            sigaddset(&watcher.watched, FATAL_SIGNALS[i]);
    }
    pthread_sigmask(SIG_BLOCK, &watcher.watched, nullptr);
    sigaction(NUDGE_SIGNAL, &(struct sigaction){.sa_handler = do_nothing}, nullptr);
    signal(SIGXFSZ, SIG_IGN);
}

void front_die_by(int signal_number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal_number);
    signal(signal_number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
    raise(signal_number);
    _exit(128 + signal_number);
}

/* Wakes whichever thread is blocked on a pipe, so that it sees the job is cancelled. */
static void nudge_threads(void)
{
    DIR *threads = opendir("/proc/self/task");
    for (const struct dirent *next; threads && (next = readdir(threads));)
        if (next->d_name[0] != '.')
            tgkill(getpid(), (pid_t)strtol(next->d_name, nullptr, 10), NUDGE_SIGNAL);
    if (threads)
        closedir(threads);
}

static void show(bool as_bar)
{
    numasort_progress now = numasort_get_progress(watcher.job);
    if (watcher.has_drawn)
        fputs("\r\033[K", stderr);
    /* Records on the same terminal would be drawn over. */
    watcher.has_drawn =
        as_bar && !(now.phase >= NUMASORT_WRITING && isatty(STDOUT_FILENO) && !watcher.has_output_file);
    if (watcher.has_drawn || !as_bar)
        front_show_progress(&now, now_seconds() - watcher.started, as_bar);
}

static void *watch(void *)
{
    for (double next_line = watcher.started + LOG_SECONDS; !watcher.should_end;) {
        struct timespec tick = {0, watcher.fatal_signal ? NUDGE_NANOSECONDS : TICK_NANOSECONDS};
        int taken = sigtimedwait(&watcher.watched, nullptr, &tick);
        double now = now_seconds();
        if (taken > 0 && taken != SIGUSR1 && !watcher.fatal_signal) {
            watcher.fatal_signal = taken;
            watcher.cancelled = now;
            numasort_cancel(watcher.job);
        }
        if (watcher.should_end)
            break;
        if (watcher.fatal_signal) {
            if (now - watcher.cancelled > GRACE_SECONDS)
                front_die_by(watcher.fatal_signal);
            nudge_threads();
        } else if ((taken == SIGUSR1 && !watcher.is_silent) ||
                   (watcher.style == SHOW_LINES && now >= next_line)) {
            show(false);
            next_line = now + LOG_SECONDS;
        } else if (watcher.style == SHOW_BAR && now - watcher.started >= BAR_DELAY_SECONDS) {
            show(true);
        }
    }
    return nullptr;
}

static void end_after_grace(int)
{
    front_die_by(watcher.fatal_signal); // NOLINT(bugprone-signal-handler): it makes only system calls.
}

static void cancel_job(int signal_number)
{
    int none = 0;
    if (!atomic_compare_exchange_strong(&watcher.fatal_signal, &none, signal_number))
        return;
    numasort_cancel(watcher.job);
    alarm(GRACE_WHOLE_SECONDS);
}

/* `handler` interrupts the system call of whichever thread it runs on. */
static void handle_fatal_signals(void (*handler)(int))
{
    for (size_t i = 0; i < CLI_COUNT_OF(FATAL_SIGNALS); i++)
        if (sigismember(&watcher.watched, FATAL_SIGNALS[i]))
            sigaction(FATAL_SIGNALS[i], &(struct sigaction){.sa_handler = handler}, nullptr);
}

/* With no thread to spare, signals still cancel the job, but no progress is shown. */
static void watch_without_thread(bool is_progress_wanted)
{
    if (is_progress_wanted)
        cli_warn("cannot start a thread, so no progress is shown");
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = end_after_grace}, nullptr);
    handle_fatal_signals(cancel_job);
    sigset_t fatal = watcher.watched;
    sigdelset(&fatal, SIGUSR1);
    pthread_sigmask(SIG_UNBLOCK, &fatal, nullptr);
}

void front_watch(const front *self)
{
    const char *asked = numasort_get(self->job, "progress");
    bool is_forced = asked && (!*asked || strcmp(asked, "always") == 0);
    watcher.job = self->job;
    watcher.is_silent = self->is_silent;
    watcher.has_output_file = numasort_get(self->job, "output") != nullptr;
    watcher.started = now_seconds();
    if (!self->is_silent && !(asked && strcmp(asked, "never") == 0))
        watcher.style = isatty(STDERR_FILENO) ? SHOW_BAR : is_forced ? SHOW_LINES : SHOW_NOTHING;
    /* Nobody waits for a sort while typing its input, or watching its windows. */
    if (!is_forced &&
        (numasort_get(self->job, "window") || (!numasort_get(self->job, "input") && isatty(STDIN_FILENO))))
        watcher.style = SHOW_NOTHING;

    watcher.is_running = pthread_create(&watcher.thread, nullptr, watch, nullptr) == 0;
    if (!watcher.is_running)
        watch_without_thread(is_forced && !self->is_silent);
}

bool front_is_signalled(void)
{
    return watcher.fatal_signal != 0;
}

int front_stop_watching(void)
{
    if (!watcher.is_running) {
        /* The job is about to be destroyed, so no handler may cancel it any more. */
        if (watcher.job)
            handle_fatal_signals(do_nothing);
        return watcher.fatal_signal;
    }
    watcher.should_end = true;
    pthread_kill(watcher.thread, SIGUSR1);
    pthread_join(watcher.thread, nullptr);
    if (watcher.has_drawn)
        fputs("\r\033[K", stderr);
    if (watcher.style == SHOW_LINES && numasort_get_progress(watcher.job).phase == NUMASORT_DONE)
        show(false);
    return watcher.fatal_signal;
}
