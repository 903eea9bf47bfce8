#include "cursor.h"

#include "steps.h"

static PyTypeObject *cursor_type;

/* ---- What a failure is about ---- */

static PyObject *latest, *blamed;
/* The engine's place in the input is past the record at work. */
static bool has_read_ahead;

void cursor_remember(PyObject *record)
{
    PyObject *before = latest;
    Py_XINCREF(record);
    latest = record;
    Py_XDECREF(before);
}

void escape_stop_iteration(void)
{
    if (!PyErr_ExceptionMatches(PyExc_StopIteration))
        return;
    PyObject *type, *cause, *traceback;
    PyErr_Fetch(&type, &cause, &traceback);
    PyErr_NormalizeException(&type, &cause, &traceback);
    if (traceback)
        PyException_SetTraceback(cause, traceback);
    PyObject *error =
        PyObject_CallFunction(PyExc_RuntimeError, "s", "the function raised StopIteration");
    if (error) {
        PyException_SetCause(error, new_reference(cause));
        PyErr_SetObject(PyExc_RuntimeError, error);
    }
    Py_XDECREF(error);
    Py_XDECREF(type);
    Py_XDECREF(cause);
    Py_XDECREF(traceback);
}

void cursor_blame(PyObject *argument, PyObject *second)
{
    if (!blamed)
        blamed = PyTuple_Pack(second ? 2 : 1, argument, second);
    escape_stop_iteration();
}

static PyObject *take_latest(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    PyObject *found =
        Py_BuildValue("NNN", latest ? PyTuple_Pack(1, latest) : PyTuple_New(0),
                      blamed ? blamed : PyTuple_New(0), PyBool_FromLong(has_read_ahead));
    blamed = NULL;
    has_read_ahead = false;
    cursor_remember(NULL);
    return found;
}

static PyObject *note_reading_ahead(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    has_read_ahead = true;
    return new_reference(Py_None);
}

/* ---- Cursors ---- */

const struct input_record *cursor_next_record(struct cursor *cursor)
{
    if (UNLIKELY(cursor->record == cursor->past)) {
        const struct batch *batch = running.batches->next(running.batches);
        if (!batch)
            return NULL;
        cursor->record = batch->records;
        cursor->past = batch->records + batch->count;
    }
    task_reach_record(running.task, cursor->record->position);
    return cursor->record++;
}

static PyObject *advance(PyObject *self)
{
    struct cursor *cursor = (struct cursor *)self;
    cursor_remember(NULL);
    if (!cursor->next || check_attempt())
        return NULL;
    PyObject *record = cursor->next(cursor);
    if (LIKELY(record))
        cursor_remember(record);
    else if (PyErr_Occurred())
        escape_stop_iteration();
    else if (!check_attempt())
        cursor->next = NULL;
    return record;
}

static void destroy(PyObject *self)
{
    Py_XDECREF(((struct cursor *)self)->argument);
    PyObject_Free(self);
    Py_DECREF(cursor_type);
}

int cursor_type_make(void)
{
    static PyType_Slot slots[] = {
        {Py_tp_iter, PyObject_SelfIter}, {Py_tp_iternext, advance}, {Py_tp_dealloc, destroy}, {0}};
    static PyType_Spec spec = {"faro._engine.Cursor", sizeof(struct cursor), 0, Py_TPFLAGS_DEFAULT,
                               slots};
    cursor_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return cursor_type ? step_type_make() : -1;
}

PyObject *cursor_new(PyObject *(*next)(struct cursor *cursor), PyObject *argument)
{
    struct cursor *cursor =
        check_attempt() ? NULL : (struct cursor *)PyType_GenericAlloc(cursor_type, 0);
    if (cursor) {
        Py_XINCREF(argument);
        cursor->next = next;
        cursor->argument = argument;
    }
    return (PyObject *)cursor;
}

static PyObject *next_of_iterator(struct cursor *cursor)
{
    faro_progress(running.task);
    return PyIter_Next(cursor->argument);
}

static PyObject *follow(PyObject *module, PyObject *iterable)
{
    (void)module;
    PyObject *iterator = PyObject_GetIter(iterable);
    PyObject *cursor = iterator ? cursor_new(next_of_iterator, iterator) : NULL;
    Py_XDECREF(iterator);
    return cursor;
}

PyMethodDef cursor_functions[] = {
    {"follow", follow, METH_O, NULL},
    {"map", step_map, METH_VARARGS, NULL},
    {"filter", step_filter, METH_VARARGS, NULL},
    {"flat_map", step_flat_map, METH_VARARGS, NULL},
    {"note_reading_ahead", note_reading_ahead, METH_NOARGS, NULL},
    {"take_latest", take_latest, METH_NOARGS, NULL},
    {0},
};
