/* Python.h, mended so that what a new Python's headers build also runs on 3.9. */
#ifndef FARO_PYTHON_STABLE_ABI_H
#define FARO_PYTHON_STABLE_ABI_H

#define Py_LIMITED_API 0x03090000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

/* Some headers take these three to be immortal, which they are only from 3.12 on. */
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#define Py_RETURN_NONE return (Py_IncRef(Py_None), Py_None)
#define Py_RETURN_TRUE return PyBool_FromLong(1)
#define Py_RETURN_FALSE return PyBool_FromLong(0)

/* These headers ignore PY_SSIZE_T_CLEAN. In an older Python, only the twins that it chose take the
 * length of a format's # as a Py_ssize_t. */
#if PY_VERSION_HEX >= 0x030d0000
#define USE_SIZE_T_TWIN(function)                                                                  \
    extern __typeof__(function) function __asm__("_" #function "_SizeT")
USE_SIZE_T_TWIN(PyArg_Parse);
USE_SIZE_T_TWIN(PyArg_ParseTuple);
USE_SIZE_T_TWIN(PyArg_ParseTupleAndKeywords);
USE_SIZE_T_TWIN(PyObject_CallFunction);
USE_SIZE_T_TWIN(PyObject_CallMethod);
USE_SIZE_T_TWIN(Py_BuildValue);
#endif

#endif
