/* HDF5 and NetCDF input, and HDF5 output. docs/hdf5.md is the guide. */
#ifndef FARO_HDF5_H
#define FARO_HDF5_H

#include "numbers.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- HDF5 input, for .map_slab ---- */

/* Some rows of a dataset, or the same rows of several. A row is all that shares the first index. */
struct faro_slab {
    int64_t first_row; /* in its file */
    size_t rows;
    size_t columns;        /* the values in a row, of all datasets; 0 if sequences make that vary */
    int dimensions;        /* of the whole dataset, or the first of several, */
    const uint64_t *shape; /* and its size in each */
};

/* The slab's values, row after row, valid until .map_slab returns. `field` is NULL for all, a
 * dataset such as "Masses", or a compound's member such as "position.x". `count` may be NULL,
 * unless the field has variable-length sequences. Any number can be a double, and an integer a
 * long; other misfits fail the attempt, and give NULL and a count of 0. */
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

/* For variable-length sequences: how many of those values belong to each of the rows. */
FARO_API const int64_t *faro_slab_lengths(const faro_slab *slab, const char *field);

/* ---- Attributes and small datasets of the file that is being mapped ---- */

/* All values of an attribute of a group or a dataset, such as "/Header". With a NULL `attribute`,
 * all of that dataset. They are read once, and are valid until the map has returned for the file's
 * last rows. `count` may be NULL. What is missing or a misfit fails the attempt, and gives NULL. */
FARO_API const double *faro_hdf5_doubles(faro_task *task, const char *object, const char *attribute,
                                         size_t *count);
FARO_API const int64_t *faro_hdf5_longs(faro_task *task, const char *object, const char *attribute,
                                        size_t *count);
FARO_API const faro_bytes *faro_hdf5_texts(faro_task *task, const char *object,
                                           const char *attribute, size_t *count);
/* For one that is a single number. It gives 0 after failing the attempt. */
FARO_API double faro_hdf5_double(faro_task *task, const char *object, const char *attribute);
/* Whether the file has that attribute or, with NULL, that group or dataset. */
FARO_API bool faro_hdf5_has(faro_task *task, const char *object, const char *attribute);

/* ---- An array as output ---- */

/* The sizes that -D hdf5.shape gives. Unless they are so many, it fails the attempt and is NULL. */
FARO_API const uint64_t *faro_hdf5_shape(faro_task *task, int dimensions);
/* The number of the cell with those indexes. As a FARO_LONG key of the output, it puts the value
 * there. An index outside the shape fails the attempt. */
FARO_API int64_t faro_hdf5_cell(faro_task *task, const int64_t *indexes, int dimensions);

/* These give the output an attribute, from any map or reduce: "Time" is one of the values, and
 * "/Header/Time" one of that group. The job fails if its tasks give one name different values. */
FARO_API int faro_hdf5_set_double(faro_task *task, const char *name, double value);
FARO_API int faro_hdf5_set_long(faro_task *task, const char *name, int64_t value);
FARO_API int faro_hdf5_set_text(faro_task *task, const char *name, faro_bytes value);

#ifdef __cplusplus
}
#endif

#endif
