/* numasort._engine.Job: the library's job, with calls that release the GIL. numasort/_job.py derives from it,
 * and gives it the methods `watch` and `advance`. */
#ifndef PYTHON_EXTENSION_JOB_H
#define PYTHON_EXTENSION_JOB_H

#include <Python.h>

#include "module/arrow_abi.h"

#include <numasort.h>

typedef struct job_object {
    PyObject base;
    numasort_job *job; /* Null once it is closed. */
    pid_t process;     /* A child of fork has none of the job's threads. */
    bool is_busy;
    double watched_seconds;

    struct ArrowArrayStream sorted;
    struct ArrowArray batch; /* Fetched, and not yet handed on. */
    const void *reader;      /* The one exported stream that may take batches. */
} job_object;

PyMODINIT_FUNC PyInit__engine(void);

/* These return false or null with an exception set. */

bool job_is_usable(const job_object *self);

typedef numasort_status job_call(job_object *self, void *argument);
/* Makes the call without the GIL, and returns its status. Meanwhile signal handlers and the method `watch`
 * run. If one raises, the job is cancelled, and the call has still ended on return. */
PyObject *job_watch(job_object *self, job_call *call, void *argument);

PyObject *job_sort_stream(PyObject *object, PyObject *capsule);
PyObject *job_fetch(PyObject *object, PyObject *);
PyObject *job_export(PyObject *object, PyObject *);

/* Cancels the job, and waits until all that it made is gone. */
void job_close(job_object *self);

#endif
