/* What the data in a batch is like: all that the engine and the front ends may know of a format.
 *
 * "Fields" are texts that each end in a NUL. */
#ifndef FARO_FORMAT_SCHEMA_H
#define FARO_FORMAT_SCHEMA_H

#include "base/buffer.h"

enum data_kind {
    DATA_PAIRS, /* keys and values */
    DATA_BYTES, /* values that lie end to end */
    DATA_LINES, /* values that are lines of text */
    DATA_TABLE, /* rows of named columns; as a record, a row is its text */
    DATA_ARRAYS /* rows of an array of typed values; as a record, a row is a line of them */
};

/* For messages. */
#define TABLE_FORMATS "csv, tsv, parquet or jsonl"

/* Whether records have no keys of their own, and so can come in blocks. */
static inline bool comes_in_blocks(enum data_kind kind)
{
    return kind != DATA_PAIRS && kind != DATA_TABLE;
}

struct schema {
    enum data_kind kind;
    /* What Hadoop would hold a record's key and value in, which gives their faro_types. */
    const struct writable *key, *value;
    bool is_keyed_by_position; /* as a FARO_LONG */
    faro_bytes names;          /* fields, all different: a table's columns */
};

struct schema schema_of_pairs(faro_type key_type, faro_type value_type);
/* Of text that is keyed by its position. */
struct schema schema_of_values(enum data_kind kind);

/* Cuts the first field off, and gives it without its NUL. */
static inline bool cut_field(faro_bytes *fields, faro_bytes *field)
{
    if (!fields->size)
        return false;
    *field = bytes_of(fields->data, strnlen(fields->data, fields->size));
    *fields = bytes_after(*fields, MIN(field->size + 1, fields->size));
    return true;
}

static inline void append_field(struct buffer *fields, faro_bytes text)
{
    buffer_append(fields, text.data, text.size);
    buffer_append(fields, "", 1);
}

static inline size_t count_fields(faro_bytes fields)
{
    size_t count = 0;
    for (faro_bytes field; cut_field(&fields, &field);)
        count++;
    return count;
}

/* Ignores the case of ASCII letters, unless the name is there exactly. -1 if it is not there. */
ptrdiff_t find_name(faro_bytes names, faro_bytes name);
/* Appends the names, for a message. */
void list_names(faro_bytes names, struct buffer *to);

#endif
