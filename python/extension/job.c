#include "python/extension/job.h"

#include <unistd.h>

static PyObject *job_new(PyTypeObject *type, PyObject *, PyObject *)
{
    job_object *self = (job_object *)PyType_GenericAlloc(type, 0);
    if (!self)
        return nullptr;
    self->process = getpid();
    self->job = numasort_create();
    if (self->job)
        return &self->base;
    Py_DECREF(&self->base);
    return PyErr_NoMemory();
}

void job_close(job_object *self)
{
    numasort_job *job = self->job;
    self->job = nullptr;
    if (!job || self->process != getpid())
        return;
    /* The job's threads may need the GIL to give up an input that Python made. */
    PyThreadState *released = PyEval_SaveThread();
    if (self->batch.release)
        self->batch.release(&self->batch);
    if (self->sorted.release)
        self->sorted.release(&self->sorted);
    numasort_destroy(job);
    PyEval_RestoreThread(released);
}

static void job_free(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    job_close((job_object *)object);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF((PyObject *)type);
}

static bool refuse(const char *reason)
{
    PyErr_SetString(PyExc_RuntimeError, reason);
    return false;
}

bool job_is_usable(const job_object *self)
{
    if (self->process != getpid())
        return refuse("this sort belongs to the process that started it");
    if (self->is_busy)
        return refuse("this sort is in use by another call");
    return self->job || refuse("this sort has been closed");
}

static PyObject *close_if_idle(PyObject *object, PyObject *)
{
    job_object *self = (job_object *)object;
    if (self->is_busy && !job_is_usable(self))
        return nullptr;
    job_close(self);
    Py_RETURN_NONE;
}

static PyObject *set_option(PyObject *object, PyObject *arguments)
{
    job_object *self = (job_object *)object;
    const char *name = nullptr, *value = nullptr;
    if (!job_is_usable(self) || !PyArg_ParseTuple(arguments, "s|y", &name, &value))
        return nullptr;
    return PyLong_FromLong(numasort_set(self->job, name, value));
}

static numasort_status call_run(job_object *self, void *)
{
    return numasort_run(self->job);
}

static PyObject *run(PyObject *object, PyObject *)
{
    return job_watch((job_object *)object, call_run, nullptr);
}

typedef struct array {
    Py_buffer bytes;
    Py_ssize_t count, item_bytes;
} array;

static numasort_status call_sort_array(job_object *self, void *argument)
{
    const array *given = argument;
    return numasort_sort_array(self->job, given->bytes.buf, &(size_t){(size_t)given->count},
                               (size_t)given->item_bytes);
}

static PyObject *sort_array(PyObject *object, PyObject *arguments)
{
    array given;
    if (!PyArg_ParseTuple(arguments, "w*n", &given.bytes, &given.item_bytes))
        return nullptr;
    given.count = given.item_bytes > 0 ? given.bytes.len / given.item_bytes : 0;
    PyObject *result = job_watch((job_object *)object, call_sort_array, &given);
    PyBuffer_Release(&given.bytes);
    return result;
}

static PyObject *get_progress(PyObject *object, PyObject *)
{
    const job_object *self = (job_object *)object;
    if (!self->job && !job_is_usable(self))
        return nullptr;
    numasort_progress now = numasort_get_progress(self->job);
    return Py_BuildValue("idKKKK", (int)now.phase, now.fraction, (unsigned long long)now.bytes_read,
                         (unsigned long long)now.records_in, (unsigned long long)now.records_out,
                         (unsigned long long)now.bytes_spilled);
}

static PyObject *get_texts(PyObject *object, PyObject *)
{
    const job_object *self = (job_object *)object;
    if (!job_is_usable(self))
        return nullptr;
    return Py_BuildValue("yyyy", numasort_message(self->job), numasort_notices(self->job),
                         numasort_report(self->job), numasort_stats(self->job));
}

static PyObject *list_options(PyObject *, PyObject *)
{
    size_t count = 0;
    while (numasort_option_at(count))
        count++;
    PyObject *names = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; names && i < count; i++) {
        PyObject *name = PyUnicode_FromString(numasort_option_at(i)->name);
        if (!name || PyTuple_SetItem(names, (Py_ssize_t)i, name) != 0)
            Py_CLEAR(names);
    }
    return names;
}

/* numasort/_engine.pyi describes these. */
static PyMethodDef methods[] = {
    {"set", set_option, METH_VARARGS, nullptr},        {"run", run, METH_NOARGS, nullptr},
    {"sort_array", sort_array, METH_VARARGS, nullptr}, {"sort_stream", job_sort_stream, METH_O, nullptr},
    {"fetch", job_fetch, METH_NOARGS, nullptr},        {"export", job_export, METH_NOARGS, nullptr},
    {"progress", get_progress, METH_NOARGS, nullptr},  {"texts", get_texts, METH_NOARGS, nullptr},
    {"close", close_if_idle, METH_NOARGS, nullptr},    {},
};
static PyMethodDef functions[] = {{"options", list_options, METH_NOARGS, nullptr}, {}};

static int fill_module(PyObject *module)
{
    PyType_Slot slots[] = {{Py_tp_new, job_new}, {Py_tp_dealloc, job_free}, {Py_tp_methods, methods}, {}};
    PyType_Spec spec = {.name = "numasort._engine.Job",
                        .basicsize = sizeof(job_object),
                        .flags = Py_TPFLAGS_BASETYPE,
                        .slots = slots};
    PyObject *type = PyType_FromSpec(&spec);
    int result = PyModule_AddObjectRef(module, "Job", type);
    Py_XDECREF(type);
    return result == 0 ? PyModule_AddStringConstant(module, "version", numasort_version()) : result;
}

PyMODINIT_FUNC PyInit__engine(void)
{
    static PyModuleDef_Slot slots[] = {{Py_mod_exec, fill_module}, {}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "numasort._engine", .m_methods = functions,
                                 .m_slots = slots};
    return PyModuleDef_Init(&module);
}
