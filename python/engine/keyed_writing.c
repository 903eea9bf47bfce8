/* New rows for a keyed table: a batch of the script's, or a task's part of a job's output. */
#include "keyed.h"

#include "commit/versions/jobs.h"
#include "keyed/change.h"
#include "kv/records.h"

#include <unistd.h>

#define WRITER_CAPSULE "faro._engine.RowWriter"

/* In a task, rows are emitted, and the change only keeps their schema. */
struct row_writer {
    struct kv_change change;
    pid_t process;
    bool is_spent; /* after an error that may have left part of a row */
    struct buffer key, row, value, room;
};

/* A forked child leaves the files to its parent. */
static void end_writer(struct row_writer *writer)
{
    use_store();
    if (writer->process == getpid())
        kv_change_free(&writer->change);
    buffer_free(&writer->key);
    buffer_free(&writer->row);
    buffer_free(&writer->value);
    buffer_free(&writer->room);
    *writer = (struct row_writer){.is_spent = true};
}

static void destroy(PyObject *capsule)
{
    struct row_writer *writer = PyCapsule_GetPointer(capsule, WRITER_CAPSULE);
    end_writer(writer);
    free(writer);
}

/* A converter for "O&". */
static int take_writer(PyObject *capsule, struct row_writer **writer)
{
    use_store();
    if (!(*writer = PyCapsule_GetPointer(capsule, WRITER_CAPSULE)))
        return false;
    if ((*writer)->is_spent)
        raise_table_error(&(struct error){
            true, .message = "an earlier error has ended the batch, and the table is as it was"});
    return !(*writer)->is_spent;
}

static PyObject *kv_begin(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *path;
    struct error error;
    if (!PyArg_ParseTuple(arguments, "y", &path))
        return NULL;
    struct row_writer *writer = calloc(1, sizeof *writer);
    PyObject *capsule = writer ? PyCapsule_New(writer, WRITER_CAPSULE, destroy) : NULL;
    if (!capsule) {
        free(writer);
        return PyErr_NoMemory();
    }
    use_store();
    writer->process = getpid();
    int status = kv_change_begin(&writer->change, path, &error);
    /* The first row brings the key. A path that leads to something else is not a missing one. */
    kv_schema_free(&writer->change.schema);
    error.bad_path = false;
    return make_pair(capsule,
                     status ? raise_table_error(&error) : describe_table(&writer->change.table));
}

static PyObject *kv_end(PyObject *module, PyObject *capsule)
{
    (void)module;
    struct row_writer *writer = PyCapsule_GetPointer(capsule, WRITER_CAPSULE);
    if (!writer)
        return NULL;
    end_writer(writer);
    Py_RETURN_NONE;
}

/* ---- Rows ---- */

/* Fills a zeroed schema. */
static int read_news(PyObject *described, struct kv_schema *news)
{
    const char *key_type, *type;
    Py_ssize_t key_columns;
    PyObject *columns, *name;
    struct error error;
    if (!PyArg_ParseTuple(described, "snO!", &key_type, &key_columns, &PyList_Type, &columns))
        return -1;
    kv_key_type_parse(key_type, &news->key_type);
    news->key_columns = (size_t)key_columns;
    news->insists_on_types = true;
    for (Py_ssize_t i = 0; i < PyList_Size(columns); i++) {
        Py_ssize_t size;
        const char *text = PyArg_ParseTuple(PyList_GetItem(columns, i), "Us", &name, &type)
                               ? PyUnicode_AsUTF8AndSize(name, &size)
                               : NULL;
        if (!text)
            return -1;
        if (kv_schema_add(news, bytes_of(text, (size_t)size), type, &error)) {
            PyErr_Format(PyExc_ValueError, "%s", error.message);
            return -1;
        }
    }
    return 0;
}

static int encode_row(struct row_writer *writer, PyObject *cells)
{
    PyObject *column, *text;
    kv_row_begin(&writer->row, cells == Py_None ? KV_ROW_DELETES : KV_ROW_UPDATES);
    for (Py_ssize_t at = 0; cells != Py_None && PyDict_Next(cells, &at, &column, &text);) {
        struct kv_cell cell = {.column = PyLong_AsSize_t(column)};
        if (text != Py_None && encode_text(text, &writer->room, &cell.value))
            return -1;
        kv_row_add(&writer->row, cell);
    }
    return check_buffer(&writer->row);
}

static int emit_row(struct row_writer *writer, const struct kv_schema *news)
{
    writer->value.size = 0;
    kv_output_describe(news, &writer->value);
    buffer_append_quickly(&writer->value, buffer_bytes(&writer->row));
    if (check_buffer(&writer->value))
        return -1;
    faro_emit(running.task, buffer_bytes(&writer->key), buffer_bytes(&writer->value));
    return check_attempt();
}

/* `news` may be NULL. */
static int add_row(struct row_writer *writer, const struct kv_schema *news, PyObject *key,
                   PyObject *cells)
{
    struct kv_change *change = &writer->change;
    struct error error;
    if (encode_table_key(news ? news : &change->schema, key, &writer->key) ||
        encode_row(writer, cells))
        return -1;
    struct kv_record record = {buffer_bytes(&writer->key), buffer_bytes(&writer->row)};
    if ((news && kv_schema_absorb(&change->schema, news, &error)) ||
        (!running.task && kv_change_add(change, record, &error))) {
        writer->is_spent = true;
        raise_table_error(&error);
        return -1;
    }
    return running.task ? emit_row(writer, news) : 0;
}

static PyObject *kv_add(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct row_writer *writer;
    PyObject *described, *key, *cells;
    struct kv_schema news = {0};
    bool failed =
        !PyArg_ParseTuple(arguments, "O&OUO", take_writer, &writer, &described, &key, &cells) ||
        (described != Py_None && read_news(described, &news)) ||
        add_row(writer, described == Py_None ? NULL : &news, key, cells);
    kv_schema_free(&news);
    return failed ? NULL : new_reference(Py_None);
}

static PyObject *kv_wider_type(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *held, *given;
    if (!PyArg_ParseTuple(arguments, "ss", &held, &given))
        return NULL;
    char *wider = kv_widen_type(held, given);
    PyObject *text = wider ? PyUnicode_FromString(wider) : PyErr_NoMemory();
    free(wider);
    return text;
}

/* ---- Publishing ---- */

static int only_if_new(json_t *manifest, void *context, struct error *error)
{
    (void)context, (void)error;
    return !json_object_get(manifest, "schema");
}

/* Other threads go on while it merges and syncs, unless they share the client of the store. */
static PyObject *kv_publish(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct row_writer *writer;
    const char *what;
    PyObject *key_of_new_table;
    struct error error;
    if (!PyArg_ParseTuple(arguments, "O&sO", take_writer, &writer, &what, &key_of_new_table))
        return NULL;
    struct kv_change *change = &writer->change;
    change->what = what;
    if (key_of_new_table != Py_None) {
        change->edit = only_if_new;
        if (read_news(key_of_new_table, &change->schema))
            return NULL;
    }
    writer->is_spent = true;
    PyThreadState *thread =
        vfs_scheme_of(change->table.directory) == VFS_LOCAL ? PyEval_SaveThread() : NULL;
    int status = kv_change_publish(change, &error);
    if (thread)
        PyEval_RestoreThread(thread);
    return status ? raise_table_error(&error)
                  : Py_BuildValue("KN", (unsigned long long)change->table.versions.number,
                                  bytes_object(buffer_bytes(&change->notes)));
}

static PyObject *kv_work_directory(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *table;
    unsigned long long number;
    struct error error;
    if (!PyArg_ParseTuple(arguments, "yK", &table, &number))
        return NULL;
    char *work = work_directory_within(table, number, &error);
    PyObject *text = work ? PyUnicode_DecodeFSDefault(work) : raise_table_error(&error);
    free(work);
    return text;
}

PyMethodDef keyed_writing_functions[] = {
    {"kv_begin", kv_begin, METH_VARARGS, NULL},
    {"kv_end", kv_end, METH_O, NULL},
    {"kv_add", kv_add, METH_VARARGS, NULL},
    {"kv_wider_type", kv_wider_type, METH_VARARGS, NULL},
    {"kv_publish", kv_publish, METH_VARARGS, NULL},
    {"kv_work_directory", kv_work_directory, METH_VARARGS, NULL},
    {0},
};
