/* What reading and changing keyed tables share. Keys and values cross as str, with surrogates for
 * bytes that are not UTF-8, and python/faro/_kv_types.py gives them their types. */
#ifndef FARO_PYTHON_KEYED_H
#define FARO_PYTHON_KEYED_H

#include "engine.h"

#include "keyed/table.h"

/* FileNotFoundError for a missing table, faro.Error where trying again cannot help, or else an
 * OSError. Returns NULL. */
PyObject *raise_table_error(const struct error *error);

/* Replaces `stored`. A key that the table cannot have is a ValueError. */
int encode_table_key(const struct kv_schema *schema, PyObject *text, struct buffer *stored);

/* The fields of python/faro/_kv_types.py's Schema. */
PyObject *describe_table(const struct kv_table *table);

#endif
