/* Python runs signal handlers only on its main thread, and only when asked. So a call that may take long gets
 * a thread of its own, and the caller's wakes now and then. The engine then never calls into Python, and
 * Ctrl-C is heard also while it waits for input. */
#include "python/extension/job.h"

#include <errno.h>
#include <pthread.h>
#include <time.h>

constexpr double WATCH_SECONDS = 0.1;

typedef struct running_call {
    job_object *owner;
    job_call *call;
    void *argument;
    numasort_status result;
} running_call;

static void *make_call(void *context)
{
    running_call *self = context;
    self->result = self->call(self->owner, self->argument);
    return nullptr;
}

static double now_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static bool ends_by(pthread_t thread, double seconds)
{
    struct timespec limit = {.tv_sec = (time_t)seconds};
    limit.tv_nsec = (long)((seconds - (double)limit.tv_sec) * 1e9);
    PyThreadState *released = PyEval_SaveThread();
    bool has_ended = pthread_clockjoin_np(thread, nullptr, CLOCK_MONOTONIC, &limit) == 0;
    PyEval_RestoreThread(released);
    return has_ended;
}

static bool may_go_on(job_object *self)
{
    if (PyErr_CheckSignals() != 0)
        return false;
    if (now_seconds() < self->watched_seconds + WATCH_SECONDS)
        return true;
    PyObject *result = PyObject_CallMethod(&self->base, "watch", nullptr);
    self->watched_seconds = now_seconds();
    Py_XDECREF(result);
    return result != nullptr;
}

PyObject *job_watch(job_object *self, job_call *call, void *argument)
{
    if (!job_is_usable(self))
        return nullptr;
    running_call running = {self, call, argument, NUMASORT_OK};
    pthread_t thread;
    errno = pthread_create(&thread, nullptr, make_call, &running);
    if (errno)
        return PyErr_SetFromErrno(PyExc_OSError);
    self->is_busy = true;
    if (self->watched_seconds == 0)
        self->watched_seconds = now_seconds();
    bool goes_on = true;
    for (bool has_ended = false; !has_ended;) {
        has_ended = ends_by(thread, (goes_on ? self->watched_seconds : now_seconds()) + WATCH_SECONDS);
        goes_on = goes_on && may_go_on(self);
        if (!goes_on)
            numasort_cancel(self->job);
    }
    self->is_busy = false;
    return goes_on ? PyLong_FromLong(running.result) : nullptr;
}
