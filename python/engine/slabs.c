/* The rows of arrays. Each slab is read into a bytearray, which its NumPy array then keeps alive.
 */
#include "engine.h"

#include "format/hdf5/arrays.h"
#include "hdf5/layout.h"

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

static PyObject *missing_integers(struct slab *slab)
{
    return bytes_object(slab->has_missing_integers
                            ? bytes_of(slab->is_missing, slab->shown.rows * slab->shown.columns)
                            : FARO_EMPTY);
}

static PyObject *layout_text(struct slab *slab)
{
    json_t *layout = layout_of_row(&slab->dataset);
    char *text = json_dumps(layout, JSON_COMPACT);
    PyObject *string = text ? PyUnicode_FromString(text) : PyErr_NoMemory();
    free(text);
    json_decref(layout);
    return string;
}

/* What the function makes of each dataset's slab. */
static PyObject *list_slabs(PyObject *(*make)(struct slab *slab))
{
    struct reader *reader = running.batches->reader;
    PyObject *list = PyList_New((Py_ssize_t)array_count(reader));
    for (size_t i = 0; list && i < array_count(reader); i++) {
        PyObject *item = make(array_slab(reader, i));
        if (!item || PyList_SetItem(list, (Py_ssize_t)i, item))
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *lend_block(struct slab *slab)
{
    PyObject *block = take_block(slab->room_size);
    if (block)
        slab_use_room(slab, PyByteArray_AsString(block));
    return block;
}

static PyObject *read_slab(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    PyObject *blocks = check_attempt() ? NULL : list_slabs(lend_block);
    if (!blocks)
        return NULL;
    const struct batch *batch = running.batches->next(running.batches);
    if (batch)
        return Py_BuildValue("NnN", blocks, (Py_ssize_t)batch->count, list_slabs(missing_integers));
    Py_DECREF(blocks);
    return none_unless_failed();
}

static PyObject *row_layouts(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    return check_attempt() ? NULL : list_slabs(layout_text);
}

/* ---- Attributes and whole datasets ---- */

static bool reads_arrays(void)
{
    return running.batches && running.batches->reader->schema.kind == DATA_ARRAYS;
}

static PyObject *is_reading_arrays(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    return PyBool_FromLong(reads_arrays());
}

static struct reader *array_reader(void)
{
    if (reads_arrays())
        return check_attempt() ? NULL : running.batches->reader;
    PyErr_SetString(PyExc_RuntimeError, "no HDF5 file is being read");
    return NULL;
}

static PyObject *read_whole(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *object, *attribute;
    struct reader *reader =
        PyArg_ParseTuple(arguments, "sz", &object, &attribute) ? array_reader() : NULL;
    if (!reader)
        return NULL;
    struct slab *slab = array_whole(reader, object, attribute, task_error(running.task));
    if (!slab) {
        task_failed(running.task);
        return none_unless_failed();
    }
    faro_bytes elements = bytes_of(slab->elements, slab->shown.rows * slab_row_size(slab));
    bool is_scalar = !slab->dataset.dimensions && slab->shown.rows;
    uint64_t rows = slab->dataset.dimensions ? slab->shape[0] : slab->shown.rows;
    return Py_BuildValue("NnNNN", bytes_object(elements), (Py_ssize_t)rows, missing_integers(slab),
                         layout_text(slab), PyBool_FromLong(is_scalar));
}

static PyObject *file_has(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *object, *attribute;
    if (!PyArg_ParseTuple(arguments, "sz", &object, &attribute) || !array_reader())
        return NULL;
    bool has = faro_hdf5_has(running.task, object, attribute);
    return check_attempt() ? NULL : PyBool_FromLong(has);
}

/* ---- What elements point to ---- */

static PyObject *sequences_at(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *packed;
    Py_ssize_t item_size;
    faro_bytes places;
    if (!PyArg_ParseTuple(arguments, "On", &packed, &item_size) || check_attempt() ||
        bytes_of_object(packed, &places))
        return NULL;
    hvl_t sequence;
    size_t count = places.size / sizeof sequence;
    PyObject *sequences = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; sequences && i < count; i++) {
        memcpy(&sequence, places.data + i * sizeof sequence, sizeof sequence);
        PyObject *items =
            PyByteArray_FromStringAndSize(sequence.p, (Py_ssize_t)sequence.len * item_size);
        if (!items || PyList_SetItem(sequences, (Py_ssize_t)i, items))
            Py_CLEAR(sequences);
    }
    return sequences;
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
    {"row_layouts", row_layouts, METH_NOARGS, NULL},
    {"is_reading_arrays", is_reading_arrays, METH_NOARGS, NULL},
    {"read_whole", read_whole, METH_VARARGS, NULL},
    {"file_has", file_has, METH_VARARGS, NULL},
    {"sequences_at", sequences_at, METH_VARARGS, NULL},
    {"strings_at", strings_at, METH_O, NULL},
    {0},
};
