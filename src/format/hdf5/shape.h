/* What a job says of the HDF5 output that it wants. It needs none of the library's headers. */
#ifndef FARO_FORMAT_HDF5_SHAPE_H
#define FARO_FORMAT_HDF5_SHAPE_H

#include "base/params.h"

#define PARAM_HDF5_SHAPE "hdf5.shape"
#define PARAM_HDF5_ATTRIBUTE "hdf5.attribute." /* and its name */

#define MOST_DIMENSIONS 32

struct array_shape {
    int dimensions; /* 0 for a single value */
    uint64_t sizes[MOST_DIMENSIONS];
};

/* It has no dimensions if PARAM_HDF5_SHAPE is not set. */
int shape_from_params(struct array_shape *shape, const struct params *params, struct error *error);
/* The cells that share the first so many indexes. */
uint64_t shape_cells(const struct array_shape *shape, int indexes);
bool shapes_equal(const struct array_shape *a, const struct array_shape *b);
/* The number, counted row by row, of the first cell with these indexes, which may be fewer than the
 * dimensions. One that is out of range is a permanent error. */
int shape_locate(const struct array_shape *shape, const int64_t *indexes, int count, uint64_t *cell,
                 struct error *error);

/* For messages: "4,5,6", and a cell's "1, 0, 2". */
struct shape_text {
    char text[MOST_DIMENSIONS * 24];
};

struct shape_text shape_name(const struct array_shape *shape);
struct shape_text shape_name_cell(const struct array_shape *shape, uint64_t cell);

#endif
