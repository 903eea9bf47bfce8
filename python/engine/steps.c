#include "steps.h"

#include "cursor.h"

struct step {
    PyObject base;
    PyObject *(*next)(struct step *step);
    PyObject *function, *records;
    PyObject *record, *items; /* of flat_map: its latest record, and what is left of the result */
};

static PyTypeObject *step_type;

static PyObject *call(const struct step *step, PyObject *record)
{
    PyObject *result = PyObject_CallFunctionObjArgs(step->function, record, NULL);
    if (UNLIKELY(!result))
        cursor_blame(record, NULL);
    return result;
}

static PyObject *next_mapped(struct step *step)
{
    PyObject *record = PyIter_Next(step->records);
    PyObject *result = record ? call(step, record) : NULL;
    Py_XDECREF(record);
    return result;
}

static PyObject *next_kept(struct step *step)
{
    for (PyObject *record; (record = PyIter_Next(step->records));) {
        PyObject *verdict = call(step, record);
        int is_kept = verdict ? PyObject_IsTrue(verdict) : -1;
        Py_XDECREF(verdict);
        if (is_kept > 0)
            return record;
        if (is_kept < 0)
            cursor_blame(record, NULL);
        Py_DECREF(record);
        if (is_kept < 0)
            break;
    }
    return NULL;
}

static PyObject *next_flattened(struct step *step)
{
    for (;;) {
        PyObject *item = step->items ? PyIter_Next(step->items) : NULL;
        if (LIKELY(item)) {
            /* One record may give items for hours. */
            if (LIKELY(running.task))
                faro_progress(running.task);
            return item;
        }
        if (step->record && PyErr_Occurred()) {
            cursor_blame(step->record, NULL);
            return NULL;
        }
        Py_CLEAR(step->items);
        Py_CLEAR(step->record);
        if (!(step->record = PyIter_Next(step->records)))
            return NULL;
        PyObject *result = call(step, step->record);
        step->items = result ? PyObject_GetIter(result) : NULL;
        Py_XDECREF(result);
    }
}

static PyObject *advance(PyObject *self)
{
    struct step *step = (struct step *)self;
    return step->next(step);
}

static void destroy(PyObject *self)
{
    struct step *step = (struct step *)self;
    Py_XDECREF(step->items);
    Py_XDECREF(step->record);
    Py_XDECREF(step->records);
    Py_XDECREF(step->function);
    PyObject_Free(self);
    Py_DECREF(step_type);
}

int step_type_make(void)
{
    static PyType_Slot slots[] = {
        {Py_tp_iter, PyObject_SelfIter}, {Py_tp_iternext, advance}, {Py_tp_dealloc, destroy}, {0}};
    static PyType_Spec spec = {"faro._engine.Step", sizeof(struct step), 0, Py_TPFLAGS_DEFAULT,
                               slots};
    step_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return step_type ? 0 : -1;
}

static PyObject *step_new(PyObject *(*next)(struct step *step), PyObject *arguments)
{
    PyObject *function, *iterable;
    if (!PyArg_ParseTuple(arguments, "OO", &function, &iterable))
        return NULL;
    PyObject *records = PyObject_GetIter(iterable);
    struct step *step = records ? (struct step *)PyType_GenericAlloc(step_type, 0) : NULL;
    if (step) {
        step->next = next;
        step->function = new_reference(function);
        step->records = new_reference(records);
    }
    Py_XDECREF(records);
    return (PyObject *)step;
}

PyObject *step_map(PyObject *module, PyObject *arguments)
{
    (void)module;
    return step_new(next_mapped, arguments);
}

PyObject *step_filter(PyObject *module, PyObject *arguments)
{
    (void)module;
    return step_new(next_kept, arguments);
}

PyObject *step_flat_map(PyObject *module, PyObject *arguments)
{
    (void)module;
    return step_new(next_flattened, arguments);
}
