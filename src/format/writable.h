/* Hadoop's Writables: from their serialized form to keys and values of a faro_type, and to text. */
#ifndef FARO_FORMAT_WRITABLE_H
#define FARO_FORMAT_WRITABLE_H

#include "base/buffer.h"

#define WRITABLE_PACKAGE "org.apache.hadoop.io."
#define VLONG_MAX_SIZE 9

enum writable_kind {
    WRITABLE_TEXT,
    WRITABLE_BYTES,
    WRITABLE_TYPED_BYTES,
    WRITABLE_NULL,
    WRITABLE_BOOLEAN,
    WRITABLE_BYTE,
    WRITABLE_SHORT,
    WRITABLE_INT,
    WRITABLE_LONG,
    WRITABLE_VINT,
    WRITABLE_VLONG,
    WRITABLE_FLOAT,
    WRITABLE_DOUBLE,
    /* The rest stay serialized, as FARO_TEXT. */
    WRITABLE_ARRAY,
    WRITABLE_MAP,
    WRITABLE_UNKNOWN
};

struct writable {
    enum writable_kind kind;
    const char *name; /* without WRITABLE_PACKAGE */
    faro_type type;
    unsigned width; /* of a number, in bytes */
    int map_id;     /* inside a MapWritable, or 0 */
};

/* With or without WRITABLE_PACKAGE. Any other class gives the one of kind WRITABLE_UNKNOWN. */
const struct writable *writable_find(faro_bytes class_name);
const struct writable *writable_of_kind(enum writable_kind kind);
/* Text, LongWritable, DoubleWritable or NullWritable. */
const struct writable *writable_for_type(faro_type type);

static inline bool writable_is_opaque(const struct writable *writable)
{
    return writable->kind >= WRITABLE_ARRAY;
}

/* Cuts one off the front, or returns false. An opaque one takes all the bytes. The value points
 * into them, or into `room`. */
bool writable_take(const struct writable *writable, faro_bytes *from, char room[FARO_NUMBER_SIZE],
                   faro_bytes *value);
/* `to` needs VLONG_MAX_SIZE bytes more than the value, which is of the Writable's type. Returns the
 * end of what it wrote, or NULL for a number that does not fit. */
char *writable_put(const struct writable *writable, char *to, faro_bytes value);
/* The same, for a buffer. */
bool writable_append(const struct writable *writable, faro_bytes value, struct buffer *to);
/* Appends what Java's toString gives. An ArrayWritable does not say what it holds, and is taken to
 * hold Text. */
int writable_print(const struct writable *writable, faro_bytes value, struct buffer *to,
                   struct error *error);

/* Their building blocks, which are big-endian. */
bool take_bytes(faro_bytes *from, uint64_t size, faro_bytes *taken);
bool take_integer(faro_bytes *from, unsigned width, int64_t *number);
bool take_vlong(faro_bytes *from, int64_t *number);
char *put_integer(char *to, unsigned width, int64_t number);
char *put_vlong(char *to, int64_t number);
void append_int32(struct buffer *to, size_t number);
void print_hex(faro_bytes bytes, bool spaced, struct buffer *to);

#endif
