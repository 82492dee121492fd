/* Arrow streams, in capsules. The job's own stream is never given away: a reader gets one that holds the job
 * alive and waits through job_watch. A reader may or may not hold the GIL, on any thread. */
#include "python/extension/job.h"

#include <errno.h>

#define CAPSULE_NAME "arrow_array_stream"

typedef struct exported {
    job_object *owner;
    PyObject *failure; /* Its text, as bytes. */
} exported;

static numasort_status call_sort_stream(job_object *self, void *input)
{
    return numasort_sort_stream(self->job, input, &self->sorted);
}

PyObject *job_sort_stream(PyObject *object, PyObject *capsule)
{
    struct ArrowArrayStream *input = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    if (input && !input->release)
        return PyErr_Format(PyExc_ValueError, "this Arrow stream has been read already");
    return input ? job_watch((job_object *)object, call_sort_stream, input) : nullptr;
}

static numasort_status call_get_next(job_object *self, void *)
{
    return self->sorted.get_next(&self->sorted, &self->batch) ? numasort_get_status(self->job) : NUMASORT_OK;
}

PyObject *job_fetch(PyObject *object, PyObject *)
{
    job_object *self = (job_object *)object;
    PyObject *result = job_watch(self, call_get_next, nullptr);
    return result ? Py_BuildValue("NN", result, PyBool_FromLong(self->batch.release != nullptr)) : nullptr;
}

/* An exception cannot pass through the reader, which gets its text and raises one of its own. */
static int report_exception(exported *self)
{
    bool is_interrupt = PyErr_ExceptionMatches(PyExc_KeyboardInterrupt);
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    PyObject *name = PyType_GetName((PyTypeObject *)type);
    PyObject *text = name ? PyUnicode_FromFormat("%U: %S", name, value) : nullptr;
    Py_XDECREF(self->failure);
    self->failure = text ? PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace") : nullptr;
    PyErr_Clear();
    PyObject *used[] = {text, name, type, value, traceback};
    for (size_t i = 0; i < Py_ARRAY_LENGTH(used); i++)
        Py_XDECREF(used[i]);
    /* So that a handler of the reader's exception does not swallow Ctrl-C. */
    if (is_interrupt)
        PyErr_SetInterrupt();
    return EIO;
}

static bool is_unread(const job_object *owner, const exported *unless_by)
{
    if (!owner->reader || owner->reader == unless_by)
        return job_is_usable(owner);
    PyErr_SetString(PyExc_RuntimeError, "a sorted table can be read only once");
    return false;
}

static bool take_batch(exported *self, struct ArrowArray *batch)
{
    job_object *owner = self->owner;
    if (!is_unread(owner, self))
        return false;
    owner->reader = self;
    PyObject *result =
        owner->batch.release ? Py_NewRef(Py_None) : PyObject_CallMethod(&owner->base, "advance", nullptr);
    if (!result)
        return false;
    Py_DECREF(result);
    *batch = owner->batch;
    owner->batch.release = nullptr;
    return true;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *batch)
{
    PyGILState_STATE before = PyGILState_Ensure();
    int code = take_batch(stream->private_data, batch) ? 0 : report_exception(stream->private_data);
    PyGILState_Release(before);
    return code;
}

static bool take_schema(job_object *owner, struct ArrowSchema *schema)
{
    if (!job_is_usable(owner))
        return false;
    if (owner->sorted.get_schema(&owner->sorted, schema) == 0)
        return true;
    PyErr_Format(PyExc_OSError, "%s", owner->sorted.get_last_error(&owner->sorted));
    return false;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    exported *self = stream->private_data;
    PyGILState_STATE before = PyGILState_Ensure();
    int code = take_schema(self->owner, schema) ? 0 : report_exception(self);
    PyGILState_Release(before);
    return code;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    const exported *self = stream->private_data;
    PyGILState_STATE before = PyGILState_Ensure();
    const char *text = self->failure ? PyBytes_AsString(self->failure) : nullptr;
    PyGILState_Release(before);
    return text;
}

/* A stream that was asked only for its schema leaves the job to another, as DuckDB needs. */
static void release(struct ArrowArrayStream *stream)
{
    exported *self = stream->private_data;
    stream->release = nullptr;
    if (!Py_IsInitialized())
        return;
    PyGILState_STATE before = PyGILState_Ensure();
    if (self->owner->reader == self && !self->owner->is_busy)
        job_close(self->owner);
    Py_DECREF(&self->owner->base);
    Py_XDECREF(self->failure);
    PyMem_Free(self);
    PyGILState_Release(before);
}

static void free_stream(struct ArrowArrayStream *stream)
{
    if (stream->release)
        stream->release(stream);
    PyMem_Free(stream);
}

static void free_capsule(PyObject *capsule)
{
    free_stream(PyCapsule_GetPointer(capsule, CAPSULE_NAME));
}

PyObject *job_export(PyObject *object, PyObject *)
{
    if (!is_unread((job_object *)object, nullptr))
        return nullptr;
    struct ArrowArrayStream *stream = PyMem_Malloc(sizeof *stream);
    exported *own = stream ? PyMem_Malloc(sizeof *own) : nullptr;
    if (!own) {
        PyMem_Free(stream);
        return PyErr_NoMemory();
    }
    *own = (exported){.owner = (job_object *)Py_NewRef(object)};
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, own};
    PyObject *capsule = PyCapsule_New(stream, CAPSULE_NAME, free_capsule);
    if (!capsule)
        free_stream(stream);
    return capsule;
}
