/* The values of HDF5 output: from a record's bytes to what the library is given. */
#ifndef FARO_FORMAT_HDF5_CELLS_H
#define FARO_FORMAT_HDF5_CELLS_H

#include "format/hdf5/shape.h"
#include "hdf5/library.h"

/* While it waits, a string is its offset in some text. */
union cell {
    int64_t integer;
    double real;
    size_t offset;
    const char *string;
};

_Static_assert(sizeof(union cell) == sizeof(const char *), "cells are written as plain arrays");

/* Text as a FARO_LONG or a FARO_DOUBLE. Errors name the parameter that asks for that. */
int cell_parse(faro_bytes text, faro_type type, const char *param, union cell *cell,
               struct error *error);
/* From the bytes of a FARO_LONG or a FARO_DOUBLE. */
union cell cell_decode(faro_bytes encoded, faro_type type);

/* The caller closes these. */
hid_t cell_type(faro_type type);
hid_t cell_layout(faro_type type, int axes, const hsize_t *chunk /* or NULL */, bool compresses);

/* A front end that sets this to true may give an array as a value of text: a zero byte; l, d or t
 * for longs, doubles or texts; a byte for the number of dimensions; their sizes; and the cells.
 * Sizes and numbers have 8 bytes in this machine's order, and each text ends in a zero byte. */
#define PARAM_PACKED_ARRAYS "faro.output.packed.arrays"

struct packed_array {
    faro_type type;
    struct array_shape shape;
    faro_bytes cells;
};

static inline bool is_packed_array(faro_bytes value)
{
    return value.size && !*value.data;
}

int packed_array_open(struct packed_array *array, faro_bytes value, struct error *error);

#endif
