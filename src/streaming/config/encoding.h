/* How records lie in a command's pipes, as -io chooses. */
#ifndef FARO_STREAMING_CONFIG_ENCODING_H
#define FARO_STREAMING_CONFIG_ENCODING_H

#include "base/params.h"
#include "format/typed_bytes.h"
#include "streaming/config/sort_key.h"

enum encoding { ENCODING_TEXT, ENCODING_RAW_BYTES, ENCODING_TYPED_BYTES };

/* A key or a value, with the class that Hadoop would hold it in. */
struct input_field {
    faro_bytes bytes;
    const struct writable *writable;
};

/* Text if the property is not set. */
int encoding_read(const struct params *params, const char *property, enum encoding *encoding,
                  struct error *error);
/* The class that Hadoop gives to keys and values that a command writes in this way. */
const struct writable *encoding_class(enum encoding encoding);

/* Appends a key or a value. In text, nothing marks its end. */
int encoding_append(enum encoding encoding, struct input_field field, struct buffer *to,
                    struct error *error);
/* For the binary encodings: cuts a key and its value off the front, if both are whole. */
enum typed_bytes_state encoding_take_record(enum encoding encoding, faro_bytes *from,
                                            struct line *record);

#endif
