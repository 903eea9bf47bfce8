/* Records as the engine's formats read and write them. */
#include "cursor.h"

/* ---- Reading ---- */

static PyObject *next_line(struct cursor *cursor)
{
    const struct input_record *record = cursor_next_record(cursor);
    return record ? PyUnicode_DecodeUTF8(record->value.data, (Py_ssize_t)record->value.size, NULL)
                  : NULL;
}

static PyObject *next_value(struct cursor *cursor)
{
    const struct input_record *record = cursor_next_record(cursor);
    return record ? bytes_object(record->value) : NULL;
}

static PyObject *next_position(struct cursor *cursor)
{
    const struct input_record *record = cursor_next_record(cursor);
    return record ? PyLong_FromUnsignedLongLong(record->position) : NULL;
}

static PyObject *read_lines(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    return cursor_new(next_line, NULL);
}

static PyObject *read_values(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    return cursor_new(next_value, NULL);
}

static PyObject *read_positions(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    return cursor_new(next_position, NULL);
}

/* ---- Writing ---- */

static int emit_text(PyObject *text)
{
    faro_bytes bytes;
    Py_ssize_t size;
    if (PyBytes_Check(text))
        return bytes_of_object(text, &bytes) ? -1 : faro_emit(running.task, FARO_EMPTY, bytes);
    const char *data = PyUnicode_AsUTF8AndSize(text, &size);
    if (LIKELY(data))
        return faro_emit(running.task, FARO_EMPTY, bytes_of(data, (size_t)size));
    /* What was read with errors="surrogateescape" goes back as it came. */
    PyErr_Clear();
    PyObject *escaped = PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape");
    int status =
        !escaped || bytes_of_object(escaped, &bytes) || faro_emit(running.task, FARO_EMPTY, bytes);
    Py_XDECREF(escaped);
    return status;
}

static PyObject *emit_values(PyObject *module, PyObject *iterable)
{
    (void)module;
    PyObject *texts = check_attempt() ? NULL : PyObject_GetIter(iterable);
    int status = !texts;
    for (PyObject *text; !status && (text = PyIter_Next(texts));) {
        status = emit_text(text);
        Py_DECREF(text);
    }
    Py_XDECREF(texts);
    return none_unless_failed();
}

PyMethodDef record_functions[] = {
    {"read_lines", read_lines, METH_NOARGS, NULL},
    {"read_values", read_values, METH_NOARGS, NULL},
    {"read_positions", read_positions, METH_NOARGS, NULL},
    {"emit_values", emit_values, METH_O, NULL},
    {0},
};
