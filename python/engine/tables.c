/* The rows of tables. */
#include "cursor.h"

#include "format/csv/table.h"

#include <math.h>

/* ---- Reading ---- */

/* As python/faro/_tables.py packs it. */
struct column {
    size_t place;
    size_t kind; /* 't' for text, 's' for text that is left out if empty, 'i' or 'f' */
};

/* The parts of a cursor's argument. */
enum { KEYS, COLUMNS, DECODE, IS_UTF8 };

/* These give NULL without an exception for a row that is to be skipped. */
static bool read_cell(size_t place, enum column_type type, void *into, faro_bytes *text)
{
    static struct column_values values;
    static const int64_t never_missing;
    struct reader *reader = running.batches->reader;
    struct column_request request = {type, &never_missing, &place, 1, .into = into};
    int status = reader->read_columns(reader, &request, &values, task_error(running.task));
    if (status < 0) {
        task_failed(running.task);
        check_attempt();
    }
    if (status > 0 && text)
        *text = bytes_of(values.items, values.count - 1);
    return status > 0;
}

static PyObject *read_float(size_t place)
{
    double number;
    if (!read_cell(place, COLUMN_DOUBLES, &number, NULL))
        return NULL;
    return isnan(number) ? new_reference(Py_None) : PyFloat_FromDouble(number);
}

static PyObject *read_integer(size_t place)
{
    faro_exact exact;
    int64_t whole;
    if (!read_cell(place, COLUMN_EXACT, &exact, NULL))
        return NULL;
    if (isnan(exact.rounded))
        return new_reference(Py_None);
    if (LIKELY(!is_wide(exact.rounded) && exact.rounded == trunc(exact.rounded)))
        return PyLong_FromLongLong((long long)exact.rounded);
    /* The reader has the words for one that is no integer. */
    if (!exact.is_written_out || exact.rest != trunc(exact.rest))
        return read_cell(place, COLUMN_LONGS, &whole, NULL) ? PyLong_FromLongLong(whole) : NULL;
    PyObject *rounded = PyLong_FromDouble(exact.rounded), *rest = PyLong_FromDouble(exact.rest);
    PyObject *sum = rounded && rest ? PyNumber_Add(rounded, rest) : NULL;
    Py_XDECREF(rounded);
    Py_XDECREF(rest);
    return sum;
}

static PyObject *read_row(PyObject *argument)
{
    PyObject *keys = PyTuple_GetItem(argument, KEYS);
    struct decoding decoding = {PyTuple_GetItem(argument, DECODE),
                                PyTuple_GetItem(argument, IS_UTF8) == Py_True};
    faro_bytes packed, text;
    PyObject *row =
        bytes_of_object(PyTuple_GetItem(argument, COLUMNS), &packed) ? NULL : PyDict_New();
    for (size_t i = 0; row && i < packed.size / sizeof(struct column); i++) {
        struct column column;
        memcpy(&column, packed.data + i * sizeof column, sizeof column);
        PyObject *value = NULL;
        if (column.kind == 'i' || column.kind == 'f') {
            value = column.kind == 'i' ? read_integer(column.place) : read_float(column.place);
        } else if (read_cell(column.place, COLUMN_FIELDS, NULL, &text)) {
            if (column.kind == 's' && !trim_spaces(text).size)
                continue;
            value = decode_text(decoding, text);
        }
        if (!value || PyDict_SetItem(row, PyTuple_GetItem(keys, (Py_ssize_t)i), value))
            Py_CLEAR(row);
        Py_XDECREF(value);
    }
    return row;
}

static PyObject *next_row(struct cursor *cursor)
{
    PyObject *row = NULL;
    while (cursor_next_record(cursor) && !(row = read_row(cursor->argument)) && !PyErr_Occurred())
        ;
    return row;
}

static PyObject *read_rows(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *checked;
    int is_utf8;
    return PyArg_ParseTuple(arguments, "O!SOp", &PyTuple_Type, &checked, &checked, &checked,
                            &is_utf8)
               ? cursor_new(next_row, arguments)
               : NULL;
}

/* Planning has looked whether any row uses the column that a last separator in the header makes. */
static bool may_lack_last_column(const struct table_reader *table)
{
    const struct job_spec *spec = task_job_spec(running.task);
    for (size_t i = 0; i < spec->schemas.count; i++)
        if (spec->schemas.items[i].input == faro_input_number(running.task) &&
            bytes_equal(spec->schemas.items[i].names, table->base.schema.names))
            return false;
    return table->has_spare_column;
}

static PyObject *table_header(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    if (check_attempt())
        return NULL;
    const struct reader *reader = running.batches->reader;
    return Py_BuildValue(
        "NN", bytes_object(reader->schema.names),
        PyBool_FromLong(may_lack_last_column((const struct table_reader *)reader)));
}

/* ---- Writing ---- */

static PyObject *emit_header(PyObject *module, PyObject *fields)
{
    (void)module;
    faro_bytes names;
    if (check_attempt() || bytes_of_object(fields, &names))
        return NULL;
    if (!faro_header(running.task, names))
        task_create_part(running.task);
    return none_unless_failed();
}

PyMethodDef table_functions[] = {
    {"table_header", table_header, METH_NOARGS, NULL},
    {"read_rows", read_rows, METH_VARARGS, NULL},
    {"emit_header", emit_header, METH_O, NULL},
    {0},
};
