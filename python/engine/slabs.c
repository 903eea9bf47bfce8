/* The rows of arrays. Each slab is read into a bytearray, which its NumPy array then keeps alive.
 */
#include "engine.h"

#include "format/hdf5/arrays.h"

#include <malloc.h>

/* Fresh pages would cost more than the reading, so blocks that nothing else holds are used again.
 * A chain of steps still holds one slab while it asks for the next. */
#define KEPT_BLOCKS 3
#define LARGEST_KEPT_BLOCK (8 * MIB)

/* So it is with NumPy's temporaries, which glibc would hand back to the kernel after each slab.
 * These are the limits at which it arrives by itself, once a program has freed a large block. */
static void keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, 32 * MIB);
    mallopt(M_TRIM_THRESHOLD, 64 * MIB);
}

static PyObject *take_block(size_t size)
{
    static PyObject *kept[KEPT_BLOCKS];
    static size_t oldest;
    for (size_t i = 0; i < KEPT_BLOCKS; i++)
        if (kept[i] && Py_REFCNT(kept[i]) == 1 && (size_t)PyByteArray_Size(kept[i]) == size)
            return new_reference(kept[i]);
    keep_freed_memory();
    PyObject *block = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (block && size <= LARGEST_KEPT_BLOCK) {
        Py_XDECREF(kept[oldest]);
        kept[oldest] = new_reference(block);
        oldest = (oldest + 1) % KEPT_BLOCKS;
    }
    return block;
}

static PyObject *read_slab(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    struct reader *reader = check_attempt() ? NULL : running.batches->reader;
    PyObject *block = reader ? take_block(array_room_size(reader)) : NULL;
    if (!block)
        return NULL;
    array_lend_room(reader, PyByteArray_AsString(block));
    const struct batch *batch = running.batches->next(running.batches);
    if (batch)
        return Py_BuildValue("NnN", block, (Py_ssize_t)batch->count,
                             bytes_object(array_missing_integers(reader)));
    Py_DECREF(block);
    return none_unless_failed();
}

static PyObject *row_layout(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    if (check_attempt())
        return NULL;
    json_t *layout = array_layout(running.batches->reader);
    char *text = json_dumps(layout, JSON_COMPACT);
    PyObject *string = text ? PyUnicode_FromString(text) : PyErr_NoMemory();
    free(text);
    json_decref(layout);
    return string;
}

static PyObject *strings_at(PyObject *module, PyObject *packed)
{
    (void)module;
    faro_bytes pointers;
    if (check_attempt() || bytes_of_object(packed, &pointers))
        return NULL;
    const char *pointer;
    size_t count = pointers.size / sizeof pointer;
    PyObject *strings = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; strings && i < count; i++) {
        memcpy((void *)&pointer, pointers.data + i * sizeof pointer, sizeof pointer);
        PyObject *string = PyBytes_FromString(pointer ? pointer : "");
        if (!string || PyList_SetItem(strings, (Py_ssize_t)i, string))
            Py_CLEAR(strings);
    }
    return strings;
}

PyMethodDef slab_functions[] = {
    {"read_slab", read_slab, METH_NOARGS, NULL},
    {"row_layout", row_layout, METH_NOARGS, NULL},
    {"strings_at", strings_at, METH_O, NULL},
    {0},
};
