/* A dataset's rows as a slab holds them, and as DuckDB's types. */
#ifndef FARO_SQL_TABLES_HDF5_HELD_H
#define FARO_SQL_TABLES_HDF5_HELD_H

#include "duckdb/batch.h"
#include "hdf5/slab.h"

/* It owns its parts. Its holder frees it, also after an error. */
struct held {
    enum { HELD_NUMBER, HELD_TRUTH, HELD_STRING, HELD_ARRAY, HELD_SEQUENCE, HELD_COMPOUND } form;
    size_t size;
    struct value_run run; /* of a number or a string */
    size_t length;        /* of an array */
    bool is_list;         /* to DuckDB, since it is too long for an ARRAY */
    ARRAY(struct held) parts;

    /* Of a compound's member. */
    char *name;
    size_t offset;
};

int held_of_row(struct held *row, const struct hdf5_dataset *dataset, struct error *error);
void held_free(struct held *held);

/* `leaf` is the type of its plain values, or NULL for their own. */
void append_held_type(struct buffer *to, const struct held *held, const char *leaf);
/* The plain values within any arrays and sequences. */
const struct held *leaf_of(const struct held *held);

/* Some values in a slab, so many bytes apart. */
struct held_values {
    const char *first;
    size_t count, stride;
};

/* Missing values become NULL. False if a string is not UTF-8. */
bool add_held_values(struct column_builder *column, const struct held *held,
                     struct held_values values, const struct slab *slab);

#endif
