#include "keys.h"

#include "base/numbers/number.h"
#include "values.h"

enum key_tag { KEY_END, KEY_NONE, KEY_NUMBER, KEY_TEXT, KEY_BYTES, KEY_TUPLE };

#define ESCAPED_NUL 0xff
#define MOST_LEVELS 100
/* A number is its nearest double, and what that leaves: here one whole term, and no more. */
#define SMALL_TERMS 64
#define TERM_ZERO 0x80
#define TERM_LONG 0xc0
#define NO_SECOND_TERM 0x01
#define DOUBLE_SIZE 8

static PyObject *encode_other;

/* ---- Encoding ---- */

static void put_escaped(struct buffer *to, enum key_tag tag, faro_bytes bytes)
{
    put_byte(to, tag);
    for (const char *nul; UNLIKELY(nul = memchr(bytes.data, 0, bytes.size));) {
        size_t size = (size_t)(nul - bytes.data) + 1;
        buffer_append(to, bytes.data, size);
        put_byte(to, ESCAPED_NUL);
        bytes = bytes_after(bytes, size);
    }
    buffer_append_quickly(to, bytes);
    put_byte(to, KEY_END);
}

/* The rest is at most half the distance between two doubles below 2^63. */
static void put_number(struct buffer *to, double nearest, int rest)
{
    char room[COPY_SLACK];
    double_encode(room, nearest == 0 ? 0.0 : nearest);
    room[0] = KEY_NUMBER;
    buffer_append_quickly(to, bytes_of(room, 1 + DOUBLE_SIZE));
    unsigned inversion = rest < 0 ? 0xff : 0, size = (unsigned)(rest < 0 ? ~rest : rest);
    if (LIKELY(size < SMALL_TERMS)) {
        put_byte(to, (TERM_ZERO + size) ^ inversion);
    } else {
        put_byte(to, (TERM_LONG + (size > 0xff ? 2 : 1)) ^ inversion);
        if (size > 0xff)
            put_byte(to, size >> 8 ^ inversion);
        put_byte(to, size ^ inversion);
    }
    put_byte(to, NO_SECOND_TERM);
}

static int put_other(PyObject *key, enum key_use use, int levels, struct buffer *to)
{
    const char *data;
    Py_ssize_t size;
    int is_plain;
    PyObject *made = PyObject_CallFunction(encode_other, "Oii", key, use, levels);
    bool failed = !made || !PyArg_ParseTuple(made, "y#p", &data, &size, &is_plain);
    if (!failed)
        buffer_append(to, data, (size_t)size);
    Py_XDECREF(made);
    return failed ? -1 : is_plain;
}

static int put_key(PyObject *key, enum key_use use, int levels, struct buffer *to);

static int put_tuple(PyObject *tuple, enum key_use use, int levels, struct buffer *to)
{
    int is_plain = 1;
    put_byte(to, KEY_TUPLE);
    for (Py_ssize_t i = 0, count = PyTuple_Size(tuple); is_plain >= 0 && i < count; i++) {
        int status = put_key(PyTuple_GetItem(tuple, i), use, levels + 1, to);
        is_plain = MIN(is_plain, status);
    }
    put_byte(to, KEY_END);
    return is_plain;
}

static int put_key(PyObject *key, enum key_use use, int levels, struct buffer *to)
{
    PyTypeObject *type = Py_TYPE(key);
    if (UNLIKELY(levels > MOST_LEVELS)) {
        PyErr_Format(PyExc_ValueError, "a key can be nested at most %d deep", MOST_LEVELS);
        return -1;
    }
    if (type == &PyUnicode_Type) {
        Py_ssize_t size;
        const char *data = PyUnicode_AsUTF8AndSize(key, &size);
        if (LIKELY(data)) {
            put_escaped(to, KEY_TEXT, bytes_of(data, (size_t)size));
            return 1;
        }
        PyErr_Clear();
    } else if (type == &PyLong_Type || type == &PyBool_Type) {
        int overflows;
        long long number = PyLong_AsLongLongAndOverflow(key, &overflows);
        double nearest = (double)number;
        if (LIKELY(!overflows && nearest < 0x1p63)) {
            put_number(to, nearest, (int)(number - (long long)nearest));
            return type == &PyLong_Type;
        }
    } else if (type == &PyFloat_Type && !isnan(PyFloat_AsDouble(key))) {
        double number = PyFloat_AsDouble(key);
        put_number(to, number, 0);
        return number != floor(number);
    } else if (type == &PyTuple_Type) {
        return put_tuple(key, use, levels, to);
    } else if (type == &PyBytes_Type) {
        faro_bytes bytes;
        bytes_of_object(key, &bytes);
        put_escaped(to, KEY_BYTES, bytes);
        return 1;
    } else if (key == Py_None) {
        put_byte(to, KEY_NONE);
        return 1;
    }
    return put_other(key, use, levels, to);
}

int key_put(PyObject *key, enum key_use use, struct buffer *to)
{
    int is_plain = put_key(key, use, 0, to);
    return is_plain < 0 || check_buffer(to) ? -1 : is_plain;
}

/* ---- Decoding ---- */

/* Past the end, it gives what no key has there. */
static unsigned take_byte(faro_bytes *from)
{
    if (!from->size)
        return ESCAPED_NUL;
    *from = bytes_after(*from, 1);
    return (unsigned char)from->data[-1];
}

static PyObject *take_escaped(faro_bytes *from, bool is_text)
{
    struct buffer joined = {0};
    faro_bytes piece;
    for (bool goes_on = true; goes_on;) {
        piece = bytes_of(from->data, strnlen(from->data, from->size));
        *from = bytes_after(*from, MIN(piece.size + 1, from->size));
        goes_on = from->size && (unsigned char)*from->data == ESCAPED_NUL;
        *from = bytes_after(*from, goes_on);
        if (goes_on || joined.size) {
            buffer_append(&joined, piece.data, piece.size + goes_on);
            piece = buffer_bytes(&joined);
        }
    }
    PyObject *key = check_buffer(&joined) ? NULL
                    : is_text ? PyUnicode_DecodeUTF8(piece.data, (Py_ssize_t)piece.size, NULL)
                              : bytes_object(piece);
    buffer_free(&joined);
    return key;
}

static PyObject *take_number(faro_bytes *from)
{
    char encoded[FARO_NUMBER_SIZE] = {TAG_DOUBLE};
    double nearest;
    for (size_t i = 1; i <= DOUBLE_SIZE; i++)
        encoded[i] = (char)take_byte(from);
    double_decode(bytes_of(encoded, sizeof encoded), &nearest);
    unsigned first = take_byte(from), inversion = first < TERM_ZERO ? 0xff : 0;
    first ^= inversion;
    long long rest = first < TERM_LONG ? first - TERM_ZERO : 0;
    for (unsigned i = TERM_LONG; i < MIN(first, TERM_LONG + 2); i++)
        rest = rest << 8 | (take_byte(from) ^ inversion);
    if (take_byte(from) != NO_SECOND_TERM || !(fabs(nearest) <= 0x1p63))
        return refuse_damaged();
    return nearest != floor(nearest)
               ? PyFloat_FromDouble(nearest)
               : PyLong_FromLongLong((long long)nearest + (inversion ? ~rest : rest));
}

static PyObject *take_tuple(faro_bytes *from)
{
    PyObject *items = PyList_New(0);
    while (items && (!from->size || *from->data != KEY_END)) {
        PyObject *item = key_take(from);
        if (!item || PyList_Append(items, item))
            Py_CLEAR(items);
        Py_XDECREF(item);
    }
    take_byte(from);
    PyObject *tuple = items ? PyList_AsTuple(items) : NULL;
    Py_XDECREF(items);
    return tuple;
}

PyObject *key_take(faro_bytes *from)
{
    unsigned tag = take_byte(from);
    if (tag == KEY_TEXT || tag == KEY_BYTES)
        return take_escaped(from, tag == KEY_TEXT);
    return tag == KEY_NUMBER  ? take_number(from)
           : tag == KEY_TUPLE ? take_tuple(from)
           : tag == KEY_NONE  ? new_reference(Py_None)
                              : refuse_damaged();
}

/* ---- For Python ---- */

static PyObject *use_key_encoder(PyObject *module, PyObject *function)
{
    (void)module;
    encode_other = new_reference(function);
    return new_reference(Py_None);
}

static PyObject *encode_key(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *key;
    int sorts, levels;
    if (!PyArg_ParseTuple(arguments, "Opi", &key, &sorts, &levels))
        return NULL;
    struct buffer bytes = {0};
    int is_plain = put_key(key, sorts ? KEY_FOR_SORTING : KEY_FOR_GROUPING, levels, &bytes);
    PyObject *made = is_plain < 0 || check_buffer(&bytes)
                         ? NULL
                         : Py_BuildValue("y#O", bytes.data, (Py_ssize_t)bytes.size,
                                         is_plain ? Py_True : Py_False);
    buffer_free(&bytes);
    return made;
}

PyMethodDef key_functions[] = {
    {"use_key_encoder", use_key_encoder, METH_O, NULL},
    {"encode_key", encode_key, METH_VARARGS, NULL},
    {0},
};
