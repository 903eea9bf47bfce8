/* One typed column as a dataset that grows. docs/formats.md has the layout. */
#ifndef FARO_FORMAT_HDF5_COLUMN_SET_H
#define FARO_FORMAT_HDF5_COLUMN_SET_H

#include "base/buffer.h"
#include "hdf5/library.h"

/* Attributes of the dataset. */
#define COLUMN_VERSION_MARK "faro_layout"
#define COLUMN_NUMBER_MARK "faro_column"
#define COLUMN_TYPE_MARK "faro_type"
#define COLUMN_LAYOUT_VERSION 1
/* Beside the columns. For each that has NULLs, it has a dataset which is true in their rows. */
#define NULLS_GROUP "_nulls"

#define COLUMN_CHUNK_SIZE (128 * KIB)

/* All borrowed. */
struct set_place {
    hid_t group;
    const char *path; /* for messages */
    bool compresses;
};

/* Its holder sets the first part, and closes it, also after an error. */
struct column_set {
    char *name;
    hid_t type; /* of a cell, in memory and in the file */
    int axes;   /* the first is that of the rows */
    hsize_t shape[H5S_MAX_RANK];
    uint64_t blank;      /* the first bytes of a cell of numbers, in a row that is NULL */
    bool may_mark_blank; /* as NetCDF's _FillValue, unless it is a value too */

    hid_t set, nulls;
    hsize_t chunk_rows;
};

size_t column_set_row_size(const struct column_set *column);
/* `is_null` has a byte for each row, or is NULL. */
int column_set_append(struct column_set *column, struct set_place place, const void *cells,
                      const char *is_null, size_t rows, struct error *error);
/* Sees to it that the dataset is there. */
int column_set_finish(struct column_set *column, struct set_place place, struct error *error);
/* `status` is the writing's so far, and comes back unless closing fails. */
int column_set_close(struct column_set *column, struct set_place place, int status,
                     struct error *error);

/* As h5py has them. The caller closes it. */
hid_t hdf5_boolean_type(void);
/* Appends the path of the NULLs of a column's dataset. */
void append_path_of_nulls(struct buffer *to, const char *dataset);

#endif
