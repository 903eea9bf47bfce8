/* Plain data as bytes, for messages between processes. The caller owns every buffer. */
#ifndef FARO_BASE_WIRE_H
#define FARO_BASE_WIRE_H

#include "base/buffer.h"

#define VARINT_MAX_SIZE 10

/* Seven bits a byte, lowest first. Returns the end of what it wrote. */
static inline char *varint_put(char *to, uint64_t number)
{
    for (; UNLIKELY(number >= 128); number >>= 7)
        *to++ = (char)(number | 128);
    *to++ = (char)number;
    return to;
}

/* Returns the end of what it read, or NULL if the number does not end before `end`. */
static inline const char *varint_get(const char *from, const char *end, uint64_t *number)
{
    *number = 0;
    for (int shift = 0; from < end && shift < 64; shift += 7) {
        unsigned char byte = (unsigned char)*from++;
        *number |= (uint64_t)(byte & 127) << shift;
        if (LIKELY(byte < 128))
            return from;
    }
    return NULL;
}

void wire_put(struct buffer *to, uint64_t number);
void wire_put_bytes(struct buffer *to, faro_bytes bytes);
void wire_put_string(struct buffer *to, const char *string);

/* Reading past the end sets `failed` and gives zeros, so one check at the end is enough. */
struct wire {
    faro_bytes rest;
    bool failed;
};

uint64_t wire_get(struct wire *from);
/* A count of items that follow, each of at least one byte. A larger one fails. */
size_t wire_get_count(struct wire *from);
/* These point into the message. */
faro_bytes wire_get_bytes(struct wire *from);
const char *wire_get_string(struct wire *from);

#endif
