/* Any bytes as text that is safe to show. */
#ifndef FARO_BASE_ESCAPE_H
#define FARO_BASE_ESCAPE_H

#include "base/buffer.h"

/* The size of the first character, or 0 if it is malformed, or would steer a terminal or hide. The
 * text must not be empty. */
size_t printable_size(faro_bytes text);

bool is_utf8(faro_bytes text);
/* Bytes that belong to no character of UTF-8 become \xNN, and all others stay. */
void append_as_utf8(struct buffer *to, faro_bytes text);
/* In double quotes, with C's escapes for all that is not printable. Text past `most` bytes is cut
 * between two characters, and its whole size follows. */
void append_quoted(struct buffer *to, faro_bytes text, size_t most);

#endif
