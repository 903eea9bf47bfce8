/* Parts of a key, named as for sort: -k2,2 -k3.1,3.4nr. Hadoop's KeyFieldBasedPartitioner and
 * KeyFieldBasedComparator use them. */
#ifndef FARO_STREAMING_CONFIG_KEY_FIELDS_H
#define FARO_STREAMING_CONFIG_KEY_FIELDS_H

#include "base/buffer.h"

/* Fields and bytes count from 1. A last field or byte of 0 means the end of the key or field. */
struct key_span {
    uint64_t first_field, first_byte, last_field, last_byte;
    bool numeric, reversed;
};

/* Starts zeroed. Its holder frees it, also after an error. */
struct key_fields {
    faro_bytes separator; /* borrowed */
    ARRAY(struct key_span) spans;
};

int key_fields_parse(struct key_fields *fields, const char *options, const char *separator,
                     struct error *error);
void key_fields_free(struct key_fields *fields);

uint32_t key_fields_hash(const struct key_fields *fields, faro_bytes key);
/* As that hash, but keys whose spans differ do not share one. */
uint64_t key_fields_digest(const struct key_fields *fields, faro_bytes key);

/* Appends bytes whose order is the comparator's, so that keys need no comparator to be sorted. None
 * is the start of another. Under n, what is not a number counts as 0, as in sort. */
void key_fields_append_order(const struct key_fields *fields, faro_bytes key, struct buffer *to);

#endif
