/* map, filter and flat_map, as iterators over iterators. Unlike Python's own, they say what a
 * function that failed was given, and do not take its StopIteration for the end of their input. */
#ifndef FARO_PYTHON_STEPS_H
#define FARO_PYTHON_STEPS_H

#include "engine.h"

int step_type_make(void);

/* For Python. Each takes a function and an iterable. */
PyObject *step_map(PyObject *module, PyObject *arguments);
PyObject *step_filter(PyObject *module, PyObject *arguments);
PyObject *step_flat_map(PyObject *module, PyObject *arguments);

#endif
