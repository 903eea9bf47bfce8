/* HDF5 and NetCDF input. docs/hdf5.md is the guide. */
#ifndef FARO_HDF5_H
#define FARO_HDF5_H

#include "numbers.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- HDF5 input, for .map_slab ---- */

/* Some rows of a dataset. A row is all that shares the first index. */
struct faro_slab {
    int64_t first_row; /* in its file */
    size_t rows;
    size_t columns;        /* the values in a row, over all its dimensions and fields */
    int dimensions;        /* of the whole dataset, */
    const uint64_t *shape; /* and its size in each */
};

/* The slab's values, row after row, valid until .map_slab returns. `field` is NULL for all, or a
 * compound's member such as "position" or "position.x". `count` may be NULL. Any number can be a
 * double, and an integer a long; other misfits fail the attempt, and give NULL and a count of 0. */
FARO_API const double *faro_slab_doubles(const faro_slab *slab, const char *field, size_t *count);
FARO_API const int64_t *faro_slab_longs(const faro_slab *slab, const char *field, size_t *count);
FARO_API const faro_bytes *faro_slab_texts(const faro_slab *slab, const char *field, size_t *count);
/* A value that NetCDF's conventions call missing is NaN as a double, and a misfit as a long. This
 * gives `missing` in its place. */
FARO_API const int64_t *faro_slab_longs_or(const faro_slab *slab, const char *field,
                                           int64_t missing, size_t *count);

/* What faro_slab_doubles gives, without rounding integers; valid until the next call. NULL where
 * that gives the same: without 64-bit integers from 2^53 on. */
FARO_API const faro_exact *faro_slab_exact(const faro_slab *slab, const char *field);

#ifdef __cplusplus
}
#endif

#endif
