/* faro._engine: the executor and the encodings, inside the user's own interpreter. It keeps to the
 * stable ABI. python/faro/_engine.pyi describes its functions.
 *
 * As in Python's own API, a function that gives an object gives a new reference, and NULL or -1
 * comes with an exception. This header goes before any other. */
#ifndef FARO_PYTHON_ENGINE_H
#define FARO_PYTHON_ENGINE_H

#include "stable_abi.h"

#include "python/job.h"

/* 3.9 has it too, though it joined the stable ABI only in 3.10. */
/* NOLINTNEXTLINE(readability-redundant-declaration) */
PyAPI_FUNC(const char *) PyUnicode_AsUTF8AndSize(PyObject *text, Py_ssize_t *size);

/* What the engine has lent to the Python code that is running. Outside a task, all are NULL. */
struct running {
    faro_task *task;
    struct batch_feed *batches; /* in a map */
    struct group_feed *groups;  /* in a reducer */
};

extern struct running running;

/* Raised once the attempt has failed, so that the user's code unwinds. The task has the cause. */
extern PyObject *attempt_failed;

/* 0 while a task runs and has not failed. */
int check_attempt(void);
/* For a function's end: None, unless there is an exception or the attempt has failed. */
PyObject *none_unless_failed(void);

static inline PyObject *new_reference(PyObject *object)
{
    Py_INCREF(object);
    return object;
}

/* Takes both references. Either may be NULL. */
static inline PyObject *make_pair(PyObject *key, PyObject *value)
{
    PyObject *pair = key && value ? PyTuple_Pack(2, key, value) : NULL;
    Py_XDECREF(key);
    Py_XDECREF(value);
    return pair;
}

static inline PyObject *bytes_object(faro_bytes bytes)
{
    return PyBytes_FromStringAndSize(bytes.data, (Py_ssize_t)bytes.size);
}

/* Borrowed from the object. */
static inline int bytes_of_object(PyObject *object, faro_bytes *bytes)
{
    char *data = NULL;
    Py_ssize_t size = 0;
    int status = PyBytes_AsStringAndSize(object, &data, &size);
    *bytes = bytes_of(data, (size_t)size);
    return status;
}

static inline int check_buffer(const struct buffer *buffer)
{
    if (LIKELY(!buffer->failed))
        return 0;
    PyErr_NoMemory();
    return -1;
}

static inline void put_byte(struct buffer *to, unsigned byte)
{
    if (LIKELY(to->size + 1 < to->capacity))
        to->data[to->size++] = (char)byte;
    else
        buffer_append(to, &(char){(char)byte}, 1);
}

/* How bytes of the input become text. UTF-8 goes to the function only if it is not well-formed. */
struct decoding {
    PyObject *function; /* borrowed */
    bool is_utf8;
};

PyObject *decode_text(struct decoding decoding, faro_bytes bytes);
/* The bytes of a str, which last until `room` is used again. */
int encode_text(PyObject *text, struct buffer *room, faro_bytes *bytes);

/* Comes before any use of a path that may be in the store. It clears errno. */
void use_store(void);
/* OSError chooses its subclass by errno. Returns NULL. */
PyObject *raise_os_error(const struct error *error);

/* Each file's part of the module. */
extern PyMethodDef cursor_functions[], file_functions[], group_functions[], key_functions[],
    keyed_reading_functions[], keyed_writing_functions[], parquet_functions[], record_functions[],
    shuffle_functions[], slab_functions[], table_functions[], task_functions[], value_functions[];

#endif
