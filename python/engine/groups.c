/* Records as they come out of a shuffle. */
#include "cursor.h"

#include "api/output/continuing.h"
#include "groups.h"
#include "keys.h"
#include "python/kept_counts.h"
#include "shuffle.h"
#include "values.h"

/* A reducer has one cursor, which begins with all this zeroed. */
static struct place {
    faro_bytes key;
    faro_values *values; /* NULL before the first group, and after the last */
    faro_bytes pair;     /* the group's next value, if it has one */
    bool has_pair;
    PyObject *function; /* that combines; borrowed from the cursor */
} place;

static bool next_group(void)
{
    return (place.values = running.groups->next(running.groups, &place.key));
}

static PyObject *decode(faro_bytes bytes)
{
    return value_take(&(struct wire){bytes, false});
}

/* ---- Pairs ---- */

static void next_pair(void)
{
    faro_progress(running.task);
    place.has_pair = faro_next_value(place.values, &place.pair) && place.pair.size;
}

static PyObject *key_of_pair(faro_bytes key)
{
    return *place.pair.data & PAIR_IS_SPELLED ? decode(bytes_after(place.pair, 1)) : key_take(&key);
}

/* It is spelled as in the first pair. */
static PyObject *next_key(struct cursor *cursor)
{
    (void)cursor;
    if (!next_group())
        return NULL;
    task_place_output(running.task, place.key);
    next_pair();
    if (!place.has_pair)
        return check_attempt() ? NULL : refuse_damaged();
    return key_of_pair(place.key);
}

static int find_value(faro_bytes *value)
{
    struct wire rest = {bytes_after(place.pair, 1), false};
    PyObject *spelling =
        *place.pair.data & PAIR_IS_SPELLED ? value_take(&rest) : new_reference(Py_None);
    *value = rest.rest;
    if (!spelling)
        return -1;
    Py_DECREF(spelling);
    return 0;
}

static PyObject *take_value(void)
{
    faro_bytes bytes;
    PyObject *value = find_value(&bytes) ? NULL : decode(bytes);
    next_pair();
    return value;
}

static PyObject *reduce_values(PyObject *key)
{
    PyObject *total = take_value();
    if (total && place.has_pair)
        cursor_remember(key);
    while (total && place.has_pair) {
        PyObject *before = total, *value = take_value();
        total = value ? PyObject_CallFunctionObjArgs(place.function, before, value, NULL) : NULL;
        if (value && !total)
            cursor_blame(before, value);
        Py_DECREF(before);
        Py_XDECREF(value);
    }
    return total;
}

static PyObject *next_reduced(struct cursor *cursor)
{
    PyObject *key = next_key(cursor);
    return key ? make_pair(key, reduce_values(key)) : NULL;
}

int combine_kept_pairs(faro_task *task, faro_bytes canonical, faro_values *pairs, struct buffer *to)
{
    faro_bytes first;
    place.values = pairs;
    next_pair();
    if (!place.has_pair || *place.pair.data == KEPT_COUNT_MARK)
        return faro_reject(task, OTHER_SHUFFLE);
    if (find_value(&first))
        return -1;
    buffer_append(to, place.pair.data, place.pair.size - first.size);
    PyObject *key = key_of_pair(canonical), *total = key ? reduce_values(key) : NULL;
    int status = total ? value_put(total, to) : -1;
    Py_XDECREF(key);
    Py_XDECREF(total);
    return status;
}

static bool has_pair_of(bool is_right)
{
    return place.has_pair && (bool)(*place.pair.data & PAIR_IS_RIGHT) == is_right;
}

static PyObject *take_values(PyObject *module, PyObject *arguments)
{
    (void)module;
    int is_right;
    Py_ssize_t enough, count = 0;
    if (!PyArg_ParseTuple(arguments, "pn", &is_right, &enough) || check_attempt())
        return NULL;
    struct buffer packed = {0};
    faro_bytes value;
    for (; has_pair_of(is_right) && packed.size < (size_t)enough && !find_value(&value); count++) {
        buffer_append_quickly(&packed, value);
        next_pair();
    }
    PyObject *taken = PyErr_Occurred() || check_attempt() || check_buffer(&packed)
                          ? NULL
                          : Py_BuildValue("y#nO", buffer_text(&packed), (Py_ssize_t)packed.size,
                                          count, has_pair_of(is_right) ? Py_True : Py_False);
    buffer_free(&packed);
    return taken;
}

/* ---- Counts ---- */

/* A key's spellings are groups of their own, which follow each other. The first one stands. */
static PyObject *next_counted(struct cursor *cursor)
{
    static struct buffer canonical;
    if (!place.values)
        return NULL;
    faro_bytes own = canonical_part(place.key);
    task_place_output(running.task, own);
    canonical.size = 0;
    buffer_append_quickly(&canonical, own);
    PyObject *key = check_buffer(&canonical)    ? NULL
                    : own.size < place.key.size ? decode(bytes_after(place.key, own.size))
                                                : key_take(&own);
    if (!key)
        return NULL;
    int64_t total = 0;
    do {
        for (int64_t count; faro_next_long(place.values, &count);)
            total += count;
    } while (next_group() && bytes_equal(canonical_part(place.key), buffer_bytes(&canonical)));
    return cursor->argument == Py_True ? make_pair(key, PyLong_FromLongLong(total)) : key;
}

/* Of a follower, as python/kept_counts.h has them. */
static PyObject *next_kept_count(struct cursor *cursor)
{
    struct wire count = {0};
    if (!next_group() || !faro_next_value(place.values, &count.rest))
        return NULL;
    count.rest = bytes_after(count.rest, 1);
    uint64_t total = wire_get(&count);
    PyObject *key = count.rest.size ? decode(count.rest)
                                    : key_take(&(faro_bytes){place.key.data, place.key.size});
    return key && cursor->argument == Py_True ? make_pair(key, PyLong_FromUnsignedLongLong(total))
                                              : key;
}

/* ---- Sorted records ---- */

static PyObject *next_sorted(struct cursor *cursor)
{
    (void)cursor;
    faro_bytes record;
    faro_progress(running.task);
    while (!place.values || !faro_next_value(place.values, &record))
        if (!next_group())
            return NULL;
    return decode(record);
}

/* ---- For Python ---- */

static PyObject *begin(PyObject *(*next)(struct cursor *cursor), PyObject *argument)
{
    place = (struct place){.function = argument};
    return cursor_new(next, argument);
}

static PyObject *read_keys(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    return begin(next_key, NULL);
}

static PyObject *read_reduced(PyObject *module, PyObject *function)
{
    (void)module;
    return begin(next_reduced, function);
}

static PyObject *read_counted(PyObject *module, PyObject *with_counts)
{
    (void)module;
    if (running.task && faro_continues(running.task))
        return begin(next_kept_count, with_counts);
    PyObject *cursor = begin(next_counted, with_counts);
    if (cursor)
        next_group();
    return cursor;
}

static PyObject *read_sorted(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    return begin(next_sorted, NULL);
}

static PyObject *digest_row(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *text;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "s#", &text, &size) || check_attempt())
        return NULL;
    if (faro_continues(running.task))
        task_digest_record(running.task, FARO_EMPTY, bytes_of(text, (size_t)size));
    return new_reference(Py_None);
}

PyMethodDef group_functions[] = {
    {"digest_row", digest_row, METH_VARARGS, NULL},
    {"read_keys", read_keys, METH_NOARGS, NULL},
    {"take_values", take_values, METH_VARARGS, NULL},
    {"read_reduced", read_reduced, METH_O, NULL},
    {"read_counted", read_counted, METH_O, NULL},
    {"read_sorted", read_sorted, METH_NOARGS, NULL},
    {0},
};
