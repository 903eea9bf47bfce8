/* Records on their way into a shuffle. */
#include "keys.h"

#include "shuffle.h"
#include "values.h"

/* The table that combines is emptied at this many keys. Going by the memory would change the order
 * of the calls, and with it a sum of floats. */
#define MOST_COMBINED_KEYS (1 << 16)
#define KEYS_AT_ONCE 256
#define KEY_BYTES_AT_ONCE (16 * KIB)

struct sender {
    struct buffer key, value;
    int option;         /* a pair's side, or whether the order is reversed */
    PyObject *function; /* that combines, or that gives the key to sort by */

    /* Counted keys wait in `key`. */
    size_t ends[KEYS_AT_ONCE], waiting;

    PyObject *places;         /* a dict from each key to its place among these: */
    ARRAY(PyObject *) totals; /* which are its own references */
};

/* Takes the arguments of a function for Python: the records, the option and the function. */
static PyObject *send_all(PyObject *arguments, int (*send)(struct sender *, PyObject *record),
                          int (*flush)(struct sender *))
{
    struct sender sender = {0};
    PyObject *iterable;
    if (!PyArg_ParseTuple(arguments, "O|pO", &iterable, &sender.option, &sender.function) ||
        check_attempt())
        return NULL;
    PyObject *records = PyObject_GetIter(iterable);
    int status = !records || !(sender.places = PyDict_New());
    for (PyObject *record; !status && (record = PyIter_Next(records));) {
        status = send(&sender, record);
        Py_DECREF(record);
    }
    if (!status && !PyErr_Occurred() && flush)
        flush(&sender);
    for (size_t i = 0; i < sender.totals.count; i++)
        Py_DECREF(sender.totals.items[i]);
    ARRAY_FREE(&sender.totals);
    Py_XDECREF(sender.places);
    Py_XDECREF(records);
    buffer_free(&sender.key);
    buffer_free(&sender.value);
    return none_unless_failed();
}

static int emit(const struct sender *sender)
{
    return faro_emit(running.task, buffer_bytes(&sender->key), buffer_bytes(&sender->value));
}

/* ---- Pairs ---- */

/* Both are borrowed from the pair, which is a tuple of its own reference. */
static PyObject *split_pair(PyObject *record, PyObject **key, PyObject **value)
{
    PyObject *pair = Py_TYPE(record) == &PyTuple_Type || PyTuple_Check(record)
                         ? new_reference(record)
                     : PyList_Check(record) ? PyList_AsTuple(record)
                                            : NULL;
    if (LIKELY(pair && PyTuple_Size(pair) == 2)) {
        *key = PyTuple_GetItem(pair, 0);
        *value = PyTuple_GetItem(pair, 1);
        return pair;
    }
    Py_XDECREF(pair);
    PyErr_Format(PyExc_TypeError,
                 "this step needs (key, value) pairs, and got %.200R; make them with map", record);
    return NULL;
}

static int emit_pair(struct sender *sender, PyObject *key, PyObject *value)
{
    sender->key.size = sender->value.size = 0;
    int is_plain = key_put(key, KEY_FOR_GROUPING, &sender->key);
    put_byte(&sender->value,
             (sender->option ? PAIR_IS_RIGHT : 0) | (is_plain ? 0 : PAIR_IS_SPELLED));
    return is_plain < 0 || (!is_plain && value_put(key, &sender->value)) ||
           value_put(value, &sender->value) || emit(sender);
}

static int send_pair(struct sender *sender, PyObject *record)
{
    PyObject *key, *value, *pair = split_pair(record, &key, &value);
    int status = !pair || emit_pair(sender, key, value);
    Py_XDECREF(pair);
    return status;
}

static int emit_totals(struct sender *sender)
{
    PyObject *key, *place;
    for (Py_ssize_t at = 0; PyDict_Next(sender->places, &at, &key, &place);)
        if (emit_pair(sender, key, sender->totals.items[PyLong_AsSsize_t(place)]))
            return -1;
    PyDict_Clear(sender->places);
    while (sender->totals.count)
        Py_DECREF(sender->totals.items[--sender->totals.count]);
    return 0;
}

/* A key that will not do is refused now, while its record is known, and in Faro's own words. */
static int begin_total(struct sender *sender, PyObject *key, PyObject *value)
{
    PyErr_Clear();
    sender->key.size = 0;
    if ((Py_TYPE(key) != &PyUnicode_Type && key_put(key, KEY_FOR_GROUPING, &sender->key) < 0) ||
        (sender->totals.count == MOST_COMBINED_KEYS && emit_totals(sender)))
        return -1;
    /* NOLINTNEXTLINE(bugprone-sizeof-expression) */
    if (!ARRAY_PUSH(&sender->totals, new_reference(value)))
        return check_buffer(&(struct buffer){.failed = true});
    PyObject *place = PyLong_FromSize_t(sender->totals.count - 1);
    int status = !place || PyDict_SetItem(sender->places, key, place);
    Py_XDECREF(place);
    return status;
}

static int add_to_total(struct sender *sender, PyObject *place, PyObject *value)
{
    PyObject **total = &sender->totals.items[PyLong_AsSsize_t(place)], *before = *total;
    PyObject *after = PyObject_CallFunctionObjArgs(sender->function, before, value, NULL);
    if (!after)
        return -1;
    *total = after;
    Py_DECREF(before);
    return 0;
}

static int combine_pair(struct sender *sender, PyObject *record)
{
    PyObject *key, *value, *pair = split_pair(record, &key, &value);
    if (!pair)
        return -1;
    PyObject *place = PyDict_GetItemWithError(sender->places, key);
    int status = place ? add_to_total(sender, place, value) : begin_total(sender, key, value);
    Py_DECREF(pair);
    return status;
}

/* ---- Counts ---- */

static int emit_counted(struct sender *sender)
{
    faro_bytes keys[KEYS_AT_ONCE];
    size_t count = sender->waiting;
    for (size_t i = 0, start = 0; i < count; start = sender->ends[i++])
        keys[i] = bytes_of(sender->key.data + start, sender->ends[i] - start);
    sender->key.size = sender->waiting = 0;
    return faro_emit_each(running.task, keys, count, 1);
}

static int send_counted(struct sender *sender, PyObject *record)
{
    struct buffer *keys = &sender->key;
    size_t start = keys->size;
    int is_plain = key_put(record, KEY_FOR_GROUPING, keys);
    if (UNLIKELY(is_plain <= 0)) {
        uint32_t size = (uint32_t)(keys->size - start);
        if (is_plain < 0 || value_put(record, keys))
            return -1;
        buffer_append(keys, &size, sizeof size);
        put_byte(keys, (unsigned char)SPELLED_KEY_MARK);
        if (check_buffer(keys))
            return -1;
    }
    sender->ends[sender->waiting++] = keys->size;
    return sender->waiting == KEYS_AT_ONCE || keys->size > KEY_BYTES_AT_ONCE ? emit_counted(sender)
                                                                             : 0;
}

/* ---- Sorted records ---- */

static int send_sorted(struct sender *sender, PyObject *record)
{
    PyObject *key = sender->function == Py_None
                        ? new_reference(record)
                        : PyObject_CallFunctionObjArgs(sender->function, record, NULL);
    sender->key.size = sender->value.size = 0;
    bool failed = !key || key_put(key, KEY_FOR_SORTING, &sender->key) < 0;
    Py_XDECREF(key);
    /* Then no key is the start of another, which would come first also when inverted. */
    put_byte(&sender->key, 0);
    for (size_t i = 0; sender->option && i < sender->key.size; i++)
        sender->key.data[i] = (char)~sender->key.data[i];
    return failed || check_buffer(&sender->key) || value_put(record, &sender->value) ||
           emit(sender);
}

/* ---- For Python ---- */

static PyObject *shuffle_pairs(PyObject *module, PyObject *arguments)
{
    (void)module;
    return send_all(arguments, send_pair, NULL);
}

static PyObject *shuffle_combined(PyObject *module, PyObject *arguments)
{
    (void)module;
    return send_all(arguments, combine_pair, emit_totals);
}

static PyObject *shuffle_counted(PyObject *module, PyObject *arguments)
{
    (void)module;
    return send_all(arguments, send_counted, emit_counted);
}

static PyObject *shuffle_sorted(PyObject *module, PyObject *arguments)
{
    (void)module;
    return send_all(arguments, send_sorted, NULL);
}

PyMethodDef shuffle_functions[] = {
    {"shuffle_pairs", shuffle_pairs, METH_VARARGS, NULL},
    {"shuffle_combined", shuffle_combined, METH_VARARGS, NULL},
    {"shuffle_counted", shuffle_counted, METH_VARARGS, NULL},
    {"shuffle_sorted", shuffle_sorted, METH_VARARGS, NULL},
    {0},
};
