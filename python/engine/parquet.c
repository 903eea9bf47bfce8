/* The rows of Parquet files, as batches that python/faro/_column_types.py takes apart. */
#include "cursor.h"

#include "duckdb/batch.h"
#include "format/parquet/reader.h"

static PyObject *parquet_header(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    if (check_attempt())
        return NULL;
    const struct column_list *columns = parquet_reader_columns(running.batches->reader);
    PyObject *types = PyDict_New();
    for (size_t i = 0; types && i < columns->list.count; i++) {
        PyObject *type = PyUnicode_FromString(columns->list.items[i].type);
        if (!type || PyDict_SetItemString(types, columns->list.items[i].name, type))
            Py_CLEAR(types);
        Py_XDECREF(type);
    }
    return make_pair(bytes_object(faro_text(faro_input_file(running.task))), types);
}

static PyObject *read_parquet_batch(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *selection;
    if (!PyArg_ParseTuple(arguments, "s", &selection) || check_attempt())
        return NULL;
    struct batch_feed *feed = running.batches;
    const struct batch *first = feed->next(feed);
    if (!first)
        return none_unless_failed();
    task_reach_record(running.task, first->records->position);
    struct buffer batch = {0};
    size_t rows = 1;
    if (parquet_reader_read_batch(feed->reader, selection, &batch, task_error(running.task)))
        task_failed(running.task);
    /* The engine counts them, and knows where a sample ends. */
    while (rows < batch_rows(buffer_bytes(&batch)) && feed->next(feed))
        rows++;
    PyObject *pair = check_attempt()
                         ? NULL
                         : make_pair(bytes_object(buffer_bytes(&batch)), PyLong_FromSize_t(rows));
    buffer_free(&batch);
    return pair;
}

PyMethodDef parquet_functions[] = {
    {"parquet_header", parquet_header, METH_NOARGS, NULL},
    {"read_parquet_batch", read_parquet_batch, METH_VARARGS, NULL},
    {0},
};
