/* Reading keyed tables: by key, in order, and as a job's input. */
#include "cursor.h"
#include "keyed.h"

#include "base/clock.h"
#include "kv/records.h"

#include <unistd.h>

#define SNAPSHOT_CAPSULE "faro._engine.Snapshot"
/* Between two listings of the versions, it only looks whether the next one is there. */
#define LISTING_INTERVAL (10 * MILLISECOND)

/* ---- Shared ---- */

PyObject *raise_table_error(const struct error *error)
{
    if (error->bad_path)
        errno = ENOENT;
    if (error->bad_path || !error->permanent)
        return raise_os_error(error);
    PyObject *errors = PyImport_ImportModule("faro._errors");
    PyObject *kind = errors ? PyObject_GetAttrString(errors, "Error") : NULL;
    if (kind)
        PyErr_Format(kind, "%s", error->message);
    Py_XDECREF(kind);
    Py_XDECREF(errors);
    return NULL;
}

int encode_table_key(const struct kv_schema *schema, PyObject *text, struct buffer *stored)
{
    static struct buffer room;
    struct error error;
    faro_bytes bytes;
    if (encode_text(text, &room, &bytes))
        return -1;
    if (!kv_key_parse(schema, bytes, stored, &error))
        return 0;
    PyErr_Format(PyExc_ValueError, "%s", error.message);
    return -1;
}

PyObject *describe_table(const struct kv_table *table)
{
    const struct kv_schema *schema = &table->schema;
    PyObject *columns = PyList_New((Py_ssize_t)schema->columns.count);
    for (size_t i = 0; columns && i < schema->columns.count; i++) {
        PyObject *column =
            Py_BuildValue("ss", kv_column_name(schema, i), schema->columns.items[i].type);
        if (!column || PyList_SetItem(columns, (Py_ssize_t)i, column))
            Py_CLEAR(columns);
    }
    return Py_BuildValue("KsnNN", (unsigned long long)table->versions.number,
                         kv_key_type_name(schema->key_type), (Py_ssize_t)schema->key_columns,
                         columns, PyBool_FromLong(kv_is_blank(table->versions.manifest, schema)));
}

/* ---- Rows ---- */

/* The fields of python/faro/_kv_types.py's RowForm. */
enum { NAMES, PARSERS, EMPTY_ROW };

static PyObject *begin_row(PyObject *form)
{
    PyObject *empty = PyTuple_GetItem(form, EMPTY_ROW);
    return empty ? PyDict_Copy(empty) : NULL;
}

/* No Python code runs meanwhile, so no other thread can move the reader that the cells borrow from.
 */
static int take_cells(PyObject *row, PyObject *form, const struct kv_cells *cells)
{
    PyObject *names = PyTuple_GetItem(form, NAMES);
    int status = 0;
    for (size_t i = 0; !status && i < cells->list.count; i++) {
        struct kv_cell cell = cells->list.items[i];
        PyObject *name = PyTuple_GetItem(names, (Py_ssize_t)cell.column);
        if (name == Py_None)
            continue;
        PyObject *text = name ? PyUnicode_DecodeUTF8(cell.value.data, (Py_ssize_t)cell.value.size,
                                                     "surrogateescape")
                              : NULL;
        status = text ? PyDict_SetItem(row, name, text) : -1;
        Py_XDECREF(text);
    }
    return status;
}

/* Takes the reference to the row. */
static PyObject *finish_row(PyObject *row, PyObject *form, const struct kv_cells *cells)
{
    PyObject *parsers = PyTuple_GetItem(form, PARSERS), *name, *text;
    int status = take_cells(row, form, cells);
    for (Py_ssize_t at = 0; !status && PyDict_Next(row, &at, &name, &text);) {
        PyObject *parse = text == Py_None ? NULL : PyDict_GetItem(parsers, name);
        PyObject *value = parse ? PyObject_CallFunctionObjArgs(parse, text, NULL) : NULL;
        status = value ? PyDict_SetItem(row, name, value) : -(parse != NULL);
        Py_XDECREF(value);
    }
    if (status)
        Py_CLEAR(row);
    return row;
}

static PyObject *next_input_row(struct cursor *cursor)
{
    PyObject *row = cursor_next_record(cursor) ? begin_row(cursor->argument) : NULL;
    return row ? finish_row(row, cursor->argument, kv_input_cells(running.batches->reader)) : NULL;
}

static PyObject *kv_read_input(PyObject *module, PyObject *form)
{
    (void)module;
    return cursor_new(next_input_row, form);
}

/* ---- Snapshots ---- */

struct snapshot {
    struct kv_table table; /* without a directory once it is closed */
    pid_t process;
    int64_t published_ns, listed_at;
    struct buffer key, next_manifest;
    struct kv_cells cells;
    struct kv_span span;
    struct kv_merge scan;
};

/* A forked child has neither its parent's hold, nor its connection to the store. */
static void close_snapshot(struct snapshot *snapshot)
{
    struct kv_table *table = &snapshot->table;
    bool is_inherited = snapshot->process != getpid();
    use_store();
    if (is_inherited)
        buffer_free(&table->versions.hold);
    if (!is_inherited || !table->directory || vfs_scheme_of(table->directory) == VFS_LOCAL) {
        kv_merge_free(&snapshot->scan);
        kv_table_close(table);
    }
    buffer_free(&snapshot->key);
    buffer_free(&snapshot->next_manifest);
    ARRAY_FREE(&snapshot->cells.list);
    kv_span_free(&snapshot->span);
    *snapshot = (struct snapshot){0};
}

static void destroy(PyObject *capsule)
{
    struct snapshot *snapshot = PyCapsule_GetPointer(capsule, SNAPSHOT_CAPSULE);
    close_snapshot(snapshot);
    free(snapshot);
}

/* A converter for "O&". */
static int take_snapshot(PyObject *capsule, struct snapshot **snapshot)
{
    use_store();
    if (!(*snapshot = PyCapsule_GetPointer(capsule, SNAPSHOT_CAPSULE)))
        return false;
    if (!(*snapshot)->table.directory)
        raise_table_error(&(struct error){
            true, .message = "the table was closed while it was being read, as it is by a fork, "
                             "and in the store by the end of the session"});
    return (*snapshot)->table.directory != NULL;
}

/* It tells a table from a namesake that has taken its place. -1 if the manifest is gone. */
static int64_t time_of_manifest(const struct kv_table *table)
{
    struct buffer path = {0};
    struct vfs_status status;
    versions_append_manifest_path(&table->versions, &path);
    bool is_there = !vfs_stat(buffer_text(&path), &status, &(struct error){0});
    buffer_free(&path);
    return is_there ? status.modified_ns : -1;
}

static int open_snapshot(struct snapshot *snapshot, const char *path, uint64_t version, bool holds,
                         struct error *error)
{
    struct kv_table *table = &snapshot->table;
    snapshot->process = getpid();
    snapshot->listed_at = clock_now();
    if (holds || version)
        return (holds ? kv_table_open : kv_table_open_held_version)(table, path, version, error);
    if (kv_table_open_unheld(table, path, error))
        return -1;
    struct versions next = {table->directory, .number = table->versions.number + 1};
    versions_append_manifest_path(&next, &snapshot->next_manifest);
    snapshot->published_ns = time_of_manifest(table);
    return snapshot->next_manifest.failed ? error_no_memory(error) : 0;
}

static PyObject *kv_open(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *path;
    unsigned long long version;
    int holds;
    struct error error;
    if (!PyArg_ParseTuple(arguments, "yKp", &path, &version, &holds))
        return NULL;
    struct snapshot *snapshot = calloc(1, sizeof *snapshot);
    PyObject *capsule = snapshot ? PyCapsule_New(snapshot, SNAPSHOT_CAPSULE, destroy) : NULL;
    if (!capsule) {
        free(snapshot);
        return PyErr_NoMemory();
    }
    use_store();
    PyObject *schema = open_snapshot(snapshot, path, version, holds, &error)
                           ? raise_table_error(&error)
                           : describe_table(&snapshot->table);
    return make_pair(capsule, schema);
}

static PyObject *kv_close(PyObject *module, PyObject *capsule)
{
    (void)module;
    struct snapshot *snapshot = PyCapsule_GetPointer(capsule, SNAPSHOT_CAPSULE);
    if (!snapshot)
        return NULL;
    close_snapshot(snapshot);
    Py_RETURN_NONE;
}

static PyObject *kv_is_latest(PyObject *module, PyObject *capsule)
{
    (void)module;
    struct snapshot *snapshot = PyCapsule_GetPointer(capsule, SNAPSHOT_CAPSULE);
    if (!snapshot)
        return NULL;
    const struct kv_table *table = &snapshot->table;
    int64_t now = clock_now();
    uint64_t latest;
    use_store();
    if (!table->directory)
        Py_RETURN_FALSE;
    if (now - snapshot->listed_at < LISTING_INTERVAL)
        return PyBool_FromLong(!vfs_exists(snapshot->next_manifest.data));
    if (versions_find_latest(&table->versions, &latest, &(struct error){0}) ||
        latest != table->versions.number || time_of_manifest(table) != snapshot->published_ns)
        Py_RETURN_FALSE;
    snapshot->listed_at = now;
    Py_RETURN_TRUE;
}

static PyObject *kv_hold_while(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct snapshot *snapshot;
    const char *mark;
    if (!PyArg_ParseTuple(arguments, "O&y", take_snapshot, &snapshot, &mark))
        return NULL;
    versions_hold_while(&snapshot->table.versions, mark);
    Py_RETURN_NONE;
}

static PyObject *kv_history(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *path;
    struct error error;
    if (!PyArg_ParseTuple(arguments, "y", &path))
        return NULL;
    use_store();
    json_t *list = json_array();
    int status = kv_list_versions(path, list, &error);
    char *text = status ? NULL : json_dumps(list, JSON_COMPACT);
    PyObject *result = status ? raise_table_error(&error)
                       : text ? PyUnicode_FromString(text)
                              : PyErr_NoMemory();
    free(text);
    json_decref(list);
    return result;
}

static PyObject *kv_version_of_job(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *path;
    if (!PyArg_ParseTuple(arguments, "y", &path) || check_attempt())
        return NULL;
    const struct kv_table *table = task_keyed_table(running.task, path);
    return check_attempt() ? NULL : PyLong_FromUnsignedLongLong(table->versions.number);
}

static PyObject *kv_lookups_directory(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    return check_attempt()
               ? NULL
               : PyUnicode_DecodeFSDefault(faro_param(running.task, PYTHON_LOOKUPS, ""));
}

/* ---- Looking up and scanning ---- */

/* Takes the reference to the row, which was begun before the record was found. */
static PyObject *row_or_none(struct snapshot *snapshot, int found, struct kv_record record,
                             PyObject *row, PyObject *form, struct error *error)
{
    if (found > 0 && !kv_cells_read(&snapshot->cells, &snapshot->table.schema, record, error))
        return finish_row(row, form, &snapshot->cells);
    Py_DECREF(row);
    return found ? raise_table_error(error) : new_reference(Py_None);
}

static PyObject *kv_get(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct snapshot *snapshot;
    PyObject *capsule, *key, *form, *row;
    struct error error;
    if (!PyArg_UnpackTuple(arguments, "kv_get", 3, 3, &capsule, &key, &form) ||
        !(row = begin_row(form)))
        return NULL;
    if (!take_snapshot(capsule, &snapshot) ||
        encode_table_key(&snapshot->table.schema, key, &snapshot->key)) {
        Py_DECREF(row);
        return NULL;
    }
    struct kv_record record = {.key = buffer_bytes(&snapshot->key)};
    int found = kv_table_get(&snapshot->table, record.key, &record.row, &error);
    return row_or_none(snapshot, found, record, row, form, &error);
}

static PyObject *kv_begin_scan(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct snapshot *snapshot;
    const char *from, *to, *prefix;
    struct error error;
    if (!PyArg_ParseTuple(arguments, "O&zzz", take_snapshot, &snapshot, &from, &to, &prefix))
        return NULL;
    if (kv_span_of_rows(&snapshot->span, &snapshot->table.schema, from, to, prefix, &error))
        return PyErr_Format(PyExc_ValueError, "%s", error.message);
    return kv_table_scan(&snapshot->table, &snapshot->span, &snapshot->scan, &error)
               ? raise_table_error(&error)
               : new_reference(Py_None);
}

static PyObject *kv_next_row(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct snapshot *snapshot;
    PyObject *capsule, *form, *row;
    struct kv_record record = {0};
    struct error error;
    if (!PyArg_UnpackTuple(arguments, "kv_next_row", 2, 2, &capsule, &form) ||
        !(row = begin_row(form)))
        return NULL;
    if (!take_snapshot(capsule, &snapshot)) {
        Py_DECREF(row);
        return NULL;
    }
    int found = kv_merge_next(&snapshot->scan, &record, &error);
    return row_or_none(snapshot, found, record, row, form, &error);
}

PyMethodDef keyed_reading_functions[] = {
    {"kv_read_input", kv_read_input, METH_O, NULL},
    {"kv_open", kv_open, METH_VARARGS, NULL},
    {"kv_close", kv_close, METH_O, NULL},
    {"kv_is_latest", kv_is_latest, METH_O, NULL},
    {"kv_hold_while", kv_hold_while, METH_VARARGS, NULL},
    {"kv_history", kv_history, METH_VARARGS, NULL},
    {"kv_version_of_job", kv_version_of_job, METH_VARARGS, NULL},
    {"kv_lookups_directory", kv_lookups_directory, METH_NOARGS, NULL},
    {"kv_get", kv_get, METH_VARARGS, NULL},
    {"kv_begin_scan", kv_begin_scan, METH_VARARGS, NULL},
    {"kv_next_row", kv_next_row, METH_VARARGS, NULL},
    {0},
};
