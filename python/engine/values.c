#include "values.h"

#include "cursor.h"

enum value_tag {
    VALUE_NONE = 'N',
    VALUE_TRUE = 'T',
    VALUE_FALSE = 'F',
    VALUE_INTEGER = 'i',
    VALUE_FLOAT = 'f',
    VALUE_TEXT = 's',
    VALUE_BYTES = 'b',
    VALUE_TUPLE = 't',
    VALUE_LIST = 'l',
    VALUE_DICT = 'd',
    VALUE_PICKLE = 'p'
};

/* Past these, a value may well hold itself, or one part many times. A pickle keeps that small. */
#define MOST_LEVELS 32
#define MOST_OBJECTS (1 << 20)
#define MOST_BYTES (16 * MIB)
/* About what an object and a reference to it take in Python, beside its content. */
#define OBJECT_OVERHEAD 56

static PyObject *pickle, *unpickle;

/* ---- Encoding ---- */

struct encoding {
    struct buffer *to;
    size_t start, objects;
};

static void put_tagged(struct buffer *to, enum value_tag tag, uint64_t number)
{
    char head[1 + VARINT_MAX_SIZE + COPY_SLACK] = {(char)tag};
    buffer_append_quickly(to, bytes_of(head, (size_t)(varint_put(head + 1, number) - head)));
}

static void put_sized(struct buffer *to, enum value_tag tag, faro_bytes bytes)
{
    put_tagged(to, tag, bytes.size);
    buffer_append_quickly(to, bytes);
}

static bool put_plain(struct encoding *encoding, PyObject *value, int levels);

static bool put_items(struct encoding *encoding, PyObject *items, bool is_list, int levels)
{
    Py_ssize_t count = is_list ? PyList_Size(items) : PyTuple_Size(items);
    put_tagged(encoding->to, is_list ? VALUE_LIST : VALUE_TUPLE, (uint64_t)count);
    for (Py_ssize_t i = 0; i < count; i++)
        if (!put_plain(encoding, is_list ? PyList_GetItem(items, i) : PyTuple_GetItem(items, i),
                       levels))
            return false;
    return true;
}

static bool put_dict(struct encoding *encoding, PyObject *dict, int levels)
{
    PyObject *key, *value;
    put_tagged(encoding->to, VALUE_DICT, (uint64_t)PyDict_Size(dict));
    for (Py_ssize_t place = 0; PyDict_Next(dict, &place, &key, &value);)
        if (!put_plain(encoding, key, levels) || !put_plain(encoding, value, levels))
            return false;
    return true;
}

static bool put_integer(struct buffer *to, PyObject *value)
{
    int overflows;
    long long number = PyLong_AsLongLongAndOverflow(value, &overflows);
    put_tagged(to, VALUE_INTEGER, number < 0 ? ~((uint64_t)number << 1) : (uint64_t)number << 1);
    return !overflows;
}

static bool put_text(struct buffer *to, PyObject *value)
{
    Py_ssize_t size;
    const char *data = PyUnicode_AsUTF8AndSize(value, &size);
    if (data)
        put_sized(to, VALUE_TEXT, bytes_of(data, (size_t)size));
    else
        PyErr_Clear();
    return data;
}

/* False if it takes a pickle. It runs no Python code, and raises nothing. */
static bool put_plain(struct encoding *encoding, PyObject *value, int levels)
{
    struct buffer *to = encoding->to;
    PyTypeObject *type = Py_TYPE(value);
    faro_bytes bytes;
    if (!levels || ++encoding->objects > MOST_OBJECTS || to->size - encoding->start > MOST_BYTES)
        return false;
    if (type == &PyLong_Type)
        return put_integer(to, value);
    if (type == &PyUnicode_Type)
        return put_text(to, value);
    if (type == &PyTuple_Type || type == &PyList_Type)
        return put_items(encoding, value, type == &PyList_Type, levels - 1);
    if (type == &PyDict_Type)
        return put_dict(encoding, value, levels - 1);
    if (type == &PyFloat_Type) {
        put_byte(to, VALUE_FLOAT);
        buffer_append(to, &(double){PyFloat_AsDouble(value)}, sizeof(double));
    } else if (type == &PyBytes_Type && !bytes_of_object(value, &bytes)) {
        put_sized(to, VALUE_BYTES, bytes);
    } else if (value == Py_None || type == &PyBool_Type) {
        put_byte(to, value == Py_None ? VALUE_NONE : value == Py_True ? VALUE_TRUE : VALUE_FALSE);
    } else {
        return false;
    }
    return true;
}

static int put_value(PyObject *value, struct buffer *to, size_t *objects)
{
    struct encoding encoding = {to, to->size, 0};
    bool is_plain = put_plain(&encoding, value, MOST_LEVELS);
    *objects += encoding.objects;
    if (LIKELY(is_plain))
        return check_buffer(to);
    faro_bytes bytes;
    PyObject *pickled = PyObject_CallFunctionObjArgs(pickle, value, NULL);
    int status = pickled ? bytes_of_object(pickled, &bytes) : -1;
    to->size = encoding.start;
    if (status)
        escape_stop_iteration();
    else
        put_sized(to, VALUE_PICKLE, bytes);
    Py_XDECREF(pickled);
    return status ? -1 : check_buffer(to);
}

int value_put(PyObject *value, struct buffer *to)
{
    return put_value(value, to, &(size_t){0});
}

int value_weigh(PyObject *value, struct buffer *room, size_t *weight)
{
    size_t objects = 0;
    room->size = 0;
    int status = put_value(value, room, &objects);
    *weight = room->size + objects * OBJECT_OVERHEAD;
    return status;
}

/* ---- Decoding ---- */

PyObject *refuse_damaged(void)
{
    PyErr_SetString(PyExc_ValueError, "Faro's encoded records are damaged");
    return NULL;
}

static PyObject *take_items(struct wire *from, bool is_list)
{
    Py_ssize_t count = (Py_ssize_t)wire_get_count(from);
    PyObject *items = from->failed ? refuse_damaged() : (is_list ? PyList_New : PyTuple_New)(count);
    for (Py_ssize_t i = 0; items && i < count; i++) {
        PyObject *item = value_take(from);
        if (!item || (is_list ? PyList_SetItem : PyTuple_SetItem)(items, i, item))
            Py_CLEAR(items);
    }
    return items;
}

static PyObject *take_dict(struct wire *from)
{
    size_t left = wire_get_count(from);
    PyObject *dict = from->failed ? refuse_damaged() : PyDict_New();
    for (; dict && left > 0; left--) {
        PyObject *key = value_take(from), *value = key ? value_take(from) : NULL;
        if (!value || PyDict_SetItem(dict, key, value))
            Py_CLEAR(dict);
        Py_XDECREF(key);
        Py_XDECREF(value);
    }
    return dict;
}

static PyObject *take_sized(struct wire *from, enum value_tag tag)
{
    faro_bytes bytes = wire_get_bytes(from);
    if (from->failed)
        return refuse_damaged();
    if (tag == VALUE_TEXT)
        return PyUnicode_DecodeUTF8(bytes.data, (Py_ssize_t)bytes.size, NULL);
    if (tag == VALUE_BYTES)
        return bytes_object(bytes);
    PyObject *value = PyObject_CallFunction(unpickle, "y#", bytes.data, (Py_ssize_t)bytes.size);
    if (!value)
        escape_stop_iteration();
    return value;
}

static PyObject *take_integer(struct wire *from)
{
    uint64_t folded = wire_get(from);
    return from->failed
               ? refuse_damaged()
               : PyLong_FromLongLong((long long)(folded & 1 ? ~(folded >> 1) : folded >> 1));
}

static PyObject *take_float(struct wire *from)
{
    double number;
    if (from->rest.size < sizeof number)
        return refuse_damaged();
    memcpy(&number, from->rest.data, sizeof number);
    from->rest = bytes_after(from->rest, sizeof number);
    return PyFloat_FromDouble(number);
}

PyObject *value_take(struct wire *from)
{
    if (!from->rest.size)
        return refuse_damaged();
    enum value_tag tag = (unsigned char)*from->rest.data;
    from->rest = bytes_after(from->rest, 1);
    switch (tag) {
    case VALUE_NONE:
        return new_reference(Py_None);
    case VALUE_TRUE:
    case VALUE_FALSE:
        return PyBool_FromLong(tag == VALUE_TRUE);
    case VALUE_INTEGER:
        return take_integer(from);
    case VALUE_FLOAT:
        return take_float(from);
    case VALUE_TEXT:
    case VALUE_BYTES:
    case VALUE_PICKLE:
        return take_sized(from, tag);
    case VALUE_TUPLE:
    case VALUE_LIST:
        return take_items(from, tag == VALUE_LIST);
    case VALUE_DICT:
        return take_dict(from);
    }
    return refuse_damaged();
}

/* ---- For Python ---- */

static PyObject *use_pickler(PyObject *module, PyObject *arguments)
{
    (void)module;
    if (!PyArg_ParseTuple(arguments, "OO", &pickle, &unpickle))
        return NULL;
    Py_INCREF(pickle);
    Py_INCREF(unpickle);
    return new_reference(Py_None);
}

static PyObject *pack(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *iterator;
    Py_ssize_t enough;
    if (!PyArg_ParseTuple(arguments, "On", &iterator, &enough))
        return NULL;
    struct buffer packed = {0};
    size_t objects = 0;
    int status = 0;
    for (PyObject *value;
         !status && packed.size < (size_t)enough && (value = PyIter_Next(iterator));) {
        status = put_value(value, &packed, &objects);
        if (status && running.task)
            cursor_blame(value, NULL);
        Py_DECREF(value);
    }
    PyObject *result = PyErr_Occurred()
                           ? NULL
                           : Py_BuildValue("y#n", buffer_text(&packed), (Py_ssize_t)packed.size,
                                           (Py_ssize_t)(packed.size + objects * OBJECT_OVERHEAD));
    buffer_free(&packed);
    return result;
}

static PyObject *unpack(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *data;
    Py_ssize_t size, start = 0;
    if (!PyArg_ParseTuple(arguments, "y#|n", &data, &size, &start))
        return NULL;
    struct wire from = {bytes_after(bytes_of(data, (size_t)size), (size_t)MIN(start, size)), false};
    PyObject *values = PyList_New(0);
    while (values && from.rest.size) {
        PyObject *value = value_take(&from);
        if (!value || PyList_Append(values, value))
            Py_CLEAR(values);
        Py_XDECREF(value);
    }
    return values;
}

PyMethodDef value_functions[] = {
    {"use_pickler", use_pickler, METH_VARARGS, NULL},
    {"pack", pack, METH_VARARGS, NULL},
    {"unpack", unpack, METH_VARARGS, NULL},
    {0},
};
