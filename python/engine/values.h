/* Any value as bytes. None, bools, numbers, text, bytes, and tuples, lists and dicts of them have
 * an encoding of their own, which is many times as quick as a pickle. Anything else is pickled. */
#ifndef FARO_PYTHON_VALUES_H
#define FARO_PYTHON_VALUES_H

#include "engine.h"

/* Appends it. Its first byte is an ASCII letter. */
int value_put(PyObject *value, struct buffer *to);
/* About what it takes in memory. It is encoded into `room` to tell. */
int value_weigh(PyObject *value, struct buffer *room, size_t *weight);
PyObject *value_take(struct wire *from);

/* For what cannot be decoded. Returns NULL. */
PyObject *refuse_damaged(void);

#endif
