/* Records as the engine's formats read and write them. */
#include "cursor.h"

#include "format/writable.h"
#include "python/parts.h"

/* ---- Reading ---- */

PyObject *decode_text(struct decoding decoding, faro_bytes bytes)
{
    if (LIKELY(decoding.is_utf8)) {
        PyObject *text = PyUnicode_DecodeUTF8(bytes.data, (Py_ssize_t)bytes.size, NULL);
        if (LIKELY(text) || !decoding.function)
            return text;
        PyErr_Clear();
    }
    return PyObject_CallFunction(decoding.function, "N", bytes_object(bytes));
}

static PyObject *next_line(struct cursor *cursor)
{
    const struct input_record *record = cursor_next_record(cursor);
    return record ? decode_text((struct decoding){cursor->argument, true}, record->value) : NULL;
}

static PyObject *natural_value(const struct writable *writable, faro_bytes bytes, PyObject *other)
{
    int64_t whole;
    double real;
    if (writable->type == FARO_NONE)
        return new_reference(Py_None);
    if (writable->type == FARO_DOUBLE && double_decode(bytes, &real))
        return PyFloat_FromDouble(real);
    if (writable->type == FARO_LONG && long_decode(bytes, &whole))
        return writable->kind == WRITABLE_BOOLEAN ? PyBool_FromLong(whole != 0)
                                                  : PyLong_FromLongLong(whole);
    if (writable->kind == WRITABLE_BYTES || writable->kind == WRITABLE_UNKNOWN)
        return bytes_object(bytes);
    return PyObject_CallFunction(other, "sN", writable->name, bytes_object(bytes));
}

static PyObject *next_pair(struct cursor *cursor)
{
    const struct input_record *record = cursor_next_record(cursor);
    const struct schema *schema = &running.batches->reader->schema;
    PyObject *key = record ? natural_value(schema->key, record->key, cursor->argument) : NULL;
    PyObject *value = key ? natural_value(schema->value, record->value, cursor->argument) : NULL;
    return make_pair(key, value);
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

static PyObject *read_lines(PyObject *module, PyObject *decode)
{
    (void)module;
    return cursor_new(next_line, decode);
}

static PyObject *read_pairs(PyObject *module, PyObject *other)
{
    (void)module;
    return cursor_new(next_pair, other);
}

static PyObject *position(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    return check_attempt() ? NULL : PyLong_FromUnsignedLongLong(task_position(running.task));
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

int encode_text(PyObject *text, struct buffer *room, faro_bytes *bytes)
{
    Py_ssize_t size = 0;
    const char *data = PyUnicode_AsUTF8AndSize(text, &size);
    *bytes = bytes_of(data, (size_t)size);
    if (LIKELY(data))
        return 0;
    /* What was read with errors="surrogateescape" goes back as it came. */
    PyErr_Clear();
    PyObject *escaped = PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape");
    if (!escaped)
        return -1;
    bytes_of_object(escaped, bytes);
    buffer_truncate(room, 0);
    buffer_append(room, bytes->data, bytes->size);
    Py_DECREF(escaped);
    *bytes = buffer_bytes(room);
    return check_buffer(room);
}

static int emit_text(PyObject *text)
{
    static struct buffer room;
    faro_bytes bytes;
    return (PyBytes_Check(text) ? bytes_of_object(text, &bytes)
                                : encode_text(text, &room, &bytes)) ||
           faro_emit(running.task, FARO_EMPTY, bytes);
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

static int encode_as(faro_type type, PyObject *object, char room[COPY_SLACK], faro_bytes *bytes)
{
    if (type == FARO_TEXT)
        return bytes_of_object(object, bytes);
    *bytes = type == FARO_LONG     ? long_encode(room, PyLong_AsLongLong(object))
             : type == FARO_DOUBLE ? double_encode(room, PyFloat_AsDouble(object))
                                   : FARO_EMPTY;
    return PyErr_Occurred() ? -1 : 0;
}

static PyObject *emit_typed(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *key_name, *value_name;
    PyObject *iterable;
    if (!PyArg_ParseTuple(arguments, "Oss", &iterable, &key_name, &value_name) || check_attempt())
        return NULL;
    faro_type key_type = python_type_named(key_name), value_type = python_type_named(value_name);
    task_choose_part_types(running.task, key_type, value_type);
    PyObject *pairs = PyObject_GetIter(iterable);
    int status = !pairs;
    for (PyObject *pair, *first, *second; !status && (pair = PyIter_Next(pairs));) {
        char rooms[2][COPY_SLACK];
        faro_bytes key, value;
        status = !PyArg_UnpackTuple(pair, "a pair", 2, 2, &first, &second) ||
                 encode_as(key_type, first, rooms[0], &key) ||
                 encode_as(value_type, second, rooms[1], &value) ||
                 faro_emit(running.task, key, value);
        Py_DECREF(pair);
    }
    Py_XDECREF(pairs);
    return none_unless_failed();
}

static PyObject *declare_form(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *form;
    if (!PyArg_ParseTuple(arguments, "s", &form) || check_attempt())
        return NULL;
    python_declare_form(running.task, form);
    return none_unless_failed();
}

PyMethodDef record_functions[] = {
    {"read_lines", read_lines, METH_O, NULL},
    {"read_pairs", read_pairs, METH_O, NULL},
    {"position", position, METH_NOARGS, NULL},
    {"emit_typed", emit_typed, METH_VARARGS, NULL},
    {"declare_form", declare_form, METH_VARARGS, NULL},
    {"read_values", read_values, METH_NOARGS, NULL},
    {"read_positions", read_positions, METH_NOARGS, NULL},
    {"emit_values", emit_values, METH_O, NULL},
    {0},
};
