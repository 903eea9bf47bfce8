/* Files of any file system, the store's among them. An executor has the store from its rank. */
#include "engine.h"

#include "store/client/external.h"
#include "vfs/vfs.h"

#define FILE_CAPSULE "faro._engine.File"

static struct external_client scripts_client;
static char *scripts_socket;

/* A client serves one thread at a time, which the interpreter's lock sees to. */
void use_store(void)
{
    if (scripts_socket)
        store_client_use(&scripts_client.client);
    if (running.task)
        faro_progress(running.task);
    errno = 0;
}

PyObject *raise_os_error(const struct error *error)
{
    int number = errno ? errno : EIO;
    PyObject *arguments = Py_BuildValue("iN", number, PyUnicode_DecodeFSDefault(error->message));
    if (arguments)
        PyErr_SetObject(PyExc_OSError, arguments);
    Py_XDECREF(arguments);
    return NULL;
}

static PyObject *none_or_error(int status, const struct error *error)
{
    return status ? raise_os_error(error) : new_reference(Py_None);
}

/* A converter for "O&". The path lasts until the next one. */
static int take_path(PyObject *text, const char **path)
{
    static PyObject *latest;
    Py_CLEAR(latest);
    if (!PyUnicode_FSConverter(text, &latest))
        return false;
    *path = PyBytes_AsString(latest);
    use_store();
    return true;
}

static PyObject *store_connect(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *socket;
    struct error ignored;
    if (!PyArg_ParseTuple(arguments, "y", &socket))
        return NULL;
    if (scripts_socket)
        store_client_close(&scripts_client.client);
    free(scripts_socket);
    if (!(scripts_socket = strdup(socket)))
        return PyErr_NoMemory();
    scripts_client = (struct external_client){.socket_path = scripts_socket};
    return PyBool_FromLong(
        !external_client_connect(&scripts_client, (struct store_defaults){0}, &ignored));
}

/* ---- Names ---- */

static PyObject *file_status(PyObject *module, PyObject *text)
{
    (void)module;
    const char *path;
    struct vfs_status status;
    struct error error;
    if (!take_path(text, &path))
        return NULL;
    return vfs_stat(path, &status, &error)
               ? raise_os_error(&error)
               : Py_BuildValue("NK", PyBool_FromLong(status.kind == VFS_DIRECTORY),
                               (unsigned long long)status.size);
}

static PyObject *file_list(PyObject *module, PyObject *text)
{
    (void)module;
    const char *path;
    struct vfs_names names;
    struct error error;
    if (!take_path(text, &path))
        return NULL;
    PyObject *list = vfs_list(path, &names, &error) ? raise_os_error(&error)
                                                    : PyList_New((Py_ssize_t)names.list.count);
    for (size_t i = 0; list && i < names.list.count; i++) {
        PyObject *name = PyUnicode_DecodeFSDefault(names.list.items[i]);
        if (!name || PyList_SetItem(list, (Py_ssize_t)i, name))
            Py_CLEAR(list);
    }
    vfs_names_free(&names);
    return list;
}

static PyObject *file_make_directories(PyObject *module, PyObject *text)
{
    (void)module;
    const char *path;
    struct error error;
    return take_path(text, &path) ? none_or_error(vfs_make_directories(path, &error), &error)
                                  : NULL;
}

static PyObject *file_remove(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *path;
    int is_recursive;
    struct error error;
    if (!PyArg_ParseTuple(arguments, "O&p", take_path, &path, &is_recursive))
        return NULL;
    return none_or_error((is_recursive ? vfs_remove_tree : vfs_remove)(path, &error), &error);
}

/* ---- Open files ---- */

static void abandon(PyObject *capsule)
{
    use_store();
    vfs_abandon(PyCapsule_GetPointer(capsule, FILE_CAPSULE));
}

/* A converter for "O&". */
static int take_file(PyObject *capsule, struct vfs_file **file)
{
    use_store();
    return (*file = PyCapsule_GetPointer(capsule, FILE_CAPSULE)) != NULL;
}

static PyObject *file_open(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *path;
    int mode;
    struct error error;
    if (!PyArg_ParseTuple(arguments, "O&C", take_path, &path, &mode))
        return NULL;
    struct vfs_creation creation = {.replaces = mode == 'w'};
    struct vfs_file *file =
        mode == 'r' ? vfs_open(path, VFS_READ, &error) : vfs_create(path, &creation, &error);
    if (!file)
        return raise_os_error(&error);
    unsigned long long size = vfs_size(file);
    return Py_BuildValue("NK", PyCapsule_New(file, FILE_CAPSULE, abandon), size);
}

static PyObject *file_read(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct vfs_file *file;
    Py_ssize_t offset, size;
    struct error error;
    if (!PyArg_ParseTuple(arguments, "O&nn", take_file, &file, &offset, &size))
        return NULL;
    PyObject *data = PyBytes_FromStringAndSize(NULL, size);
    if (data && size &&
        vfs_read(file, PyBytes_AsString(data), (size_t)size, (uint64_t)offset, &error)) {
        raise_os_error(&error);
        Py_CLEAR(data);
    }
    return data;
}

static PyObject *file_write(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct vfs_file *file;
    const char *data;
    Py_ssize_t size;
    struct error error;
    if (!PyArg_ParseTuple(arguments, "O&y#", take_file, &file, &data, &size))
        return NULL;
    return none_or_error(vfs_write(file, data, (size_t)size, &error), &error);
}

static PyObject *file_close(PyObject *module, PyObject *capsule)
{
    (void)module;
    struct vfs_file *file;
    struct error error;
    if (!take_file(capsule, &file) || PyCapsule_SetDestructor(capsule, NULL) ||
        PyCapsule_SetName(capsule, "closed"))
        return NULL;
    return none_or_error(vfs_close(file, &error), &error);
}

PyMethodDef file_functions[] = {
    {"store_connect", store_connect, METH_VARARGS, NULL},
    {"file_status", file_status, METH_O, NULL},
    {"file_list", file_list, METH_O, NULL},
    {"file_make_directories", file_make_directories, METH_O, NULL},
    {"file_remove", file_remove, METH_VARARGS, NULL},
    {"file_open", file_open, METH_VARARGS, NULL},
    {"file_read", file_read, METH_VARARGS, NULL},
    {"file_write", file_write, METH_VARARGS, NULL},
    {"file_close", file_close, METH_O, NULL},
    {0},
};
