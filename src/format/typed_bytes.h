/* Hadoop Streaming's typed bytes: a type's code, then a value, which may hold further ones. */
#ifndef FARO_FORMAT_TYPED_BYTES_H
#define FARO_FORMAT_TYPED_BYTES_H

#include "format/writable.h"

enum typed_bytes_state { TYPED_WHOLE, TYPED_UNFINISHED, TYPED_MALFORMED };

/* Moves past one value if it is whole.
 * Unless `text` is NULL, appends what Java's toString gives. */
enum typed_bytes_state typed_bytes_pass(faro_bytes *from, struct buffer *text);

/* Appends a Writable's value as typed bytes. False for an opaque class. */
bool typed_bytes_append(const struct writable *writable, faro_bytes value, struct buffer *to);

#endif
