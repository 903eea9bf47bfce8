/* Canonical keys: bytes that are equal where Python calls the keys equal, and in the same order.
 * python/faro/_keys.py describes them, and makes those of all but the built-in types. */
#ifndef FARO_PYTHON_KEYS_H
#define FARO_PYTHON_KEYS_H

#include "engine.h"

enum key_use { KEY_FOR_GROUPING, KEY_FOR_SORTING };

/* Appends it. 1 if key_take gives it back; 0 if that would be another spelling, as 1 is of True. */
int key_put(PyObject *key, enum key_use use, struct buffer *to);
PyObject *key_take(faro_bytes *from);

#endif
