/* Records on their way into a shuffle. */
#include "keys.h"

#include "cursor.h"
#include "shuffle.h"
#include "values.h"

/* The table that combines is emptied at so many keys, or at that weight unless its keys are few.
 * Going by the slot's memory would change the order of the calls, and with it a sum of floats. */
#define MOST_COMBINED_KEYS (1 << 16)
#define MOST_COMBINED_WEIGHT (16 * MIB)
#define FEW_COMBINED_KEYS 4
#define KEYS_AT_ONCE 256
#define KEY_BYTES_AT_ONCE (16 * KIB)

struct total {
    PyObject *value; /* its own reference */
    size_t count;    /* of the values in it */
    size_t weight;   /* as it was when the count was last a power of two */
};

struct sender {
    struct buffer key, value;
    int option;         /* a pair's side, or whether the order is reversed */
    PyObject *function; /* that combines, or that gives the key to sort by */

    /* Counted keys wait in `key`. */
    size_t ends[KEYS_AT_ONCE], waiting;

    PyObject *places; /* a dict from each key to its place among these: */
    ARRAY(struct total) totals;
    size_t weight; /* of all keys and totals */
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
        if (UNLIKELY(status) && PyErr_Occurred())
            cursor_blame(record, NULL);
        Py_DECREF(record);
    }
    if (!status && !PyErr_Occurred() && flush)
        flush(&sender);
    for (size_t i = 0; i < sender.totals.count; i++)
        Py_DECREF(sender.totals.items[i].value);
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
    /* The job's log gets this, and must not get the record. */
    PyErr_SetString(PyExc_TypeError, "this step needs (key, value) pairs; make them with map");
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

/* ---- Pairs that are combined ---- */

static int emit_totals(struct sender *sender)
{
    PyObject *key, *place;
    for (Py_ssize_t at = 0; PyDict_Next(sender->places, &at, &key, &place);)
        if (emit_pair(sender, key, sender->totals.items[PyLong_AsSsize_t(place)].value))
            return -1;
    PyDict_Clear(sender->places);
    while (sender->totals.count)
        Py_DECREF(sender->totals.items[--sender->totals.count].value);
    sender->weight = 0;
    return 0;
}

/* It may empty the table. */
static int weigh_total(struct sender *sender, struct total *total)
{
    sender->weight -= total->weight;
    if (value_weigh(total->value, &sender->value, &total->weight))
        return -1;
    sender->weight += total->weight;
    size_t keys = sender->totals.count;
    bool is_full = keys == MOST_COMBINED_KEYS ||
                   (sender->weight > MOST_COMBINED_WEIGHT && keys > FEW_COMBINED_KEYS);
    return is_full ? emit_totals(sender) : 0;
}

/* A key that will not do is refused now, while its record is known, and in Faro's own words. */
static int begin_total(struct sender *sender, PyObject *key, PyObject *value)
{
    PyErr_Clear();
    sender->key.size = 0;
    if (key_put(key, KEY_FOR_GROUPING, &sender->key) < 0)
        return -1;
    sender->weight += sender->key.size;
    if (!ARRAY_PUSH(&sender->totals, ((struct total){.value = value, .count = 1})))
        return check_buffer(&(struct buffer){.failed = true});
    Py_INCREF(value);
    size_t last = sender->totals.count - 1;
    PyObject *place = PyLong_FromSize_t(last);
    int status = !place || PyDict_SetItem(sender->places, key, place);
    Py_XDECREF(place);
    return status || weigh_total(sender, &sender->totals.items[last]);
}

static int add_to_total(struct sender *sender, PyObject *place, PyObject *value)
{
    struct total *total = &sender->totals.items[PyLong_AsSsize_t(place)];
    PyObject *before = total->value;
    PyObject *after = PyObject_CallFunctionObjArgs(sender->function, before, value, NULL);
    if (!after) {
        cursor_blame(before, value);
        return -1;
    }
    total->value = after;
    Py_DECREF(before);
    total->count++;
    return total->count & (total->count - 1) ? 0 : weigh_total(sender, total);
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
