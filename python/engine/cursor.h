/* The iterator with which a task's chain of steps begins. It tells the engine of each step, so that
 * a slow function does not count as hanging, and keeps its latest record for an error's message. */
#ifndef FARO_PYTHON_CURSOR_H
#define FARO_PYTHON_CURSOR_H

#include "engine.h"

struct cursor {
    PyObject base;
    /* NULL at the end, and then there is an exception only after an error. */
    PyObject *(*next)(struct cursor *cursor);
    PyObject *argument;                       /* its own reference */
    const struct input_record *record, *past; /* what is left of the latest batch */
};

int cursor_type_make(void);
PyObject *cursor_new(PyObject *(*next)(struct cursor *cursor), PyObject *argument);

/* For a map's `next`: the reader's next record, or NULL at its end. */
const struct input_record *cursor_next_record(struct cursor *cursor);
/* For a `next` that does work on a record before it gives anything. */
void cursor_remember(PyObject *record);

/* For an exception that has just been raised: it is about this argument, or these two. It also does
 * as escape_stop_iteration. */
void cursor_blame(PyObject *argument, PyObject *second);
/* If the exception is a StopIteration, which would end a stream in silence, it becomes the cause of
 * a RuntimeError. */
void escape_stop_iteration(void);

#endif
