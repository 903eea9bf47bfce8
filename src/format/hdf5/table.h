/* Records as the datasets "keys" and "values" of a group, which grow by a row for each. */
#ifndef FARO_FORMAT_HDF5_TABLE_H
#define FARO_FORMAT_HDF5_TABLE_H

#include "format/hdf5/cells.h"
#include "format/hdf5/parts.h"

struct table_column {
    faro_type type; /* FARO_NONE if there is no such dataset */
    struct array_shape row;
    hid_t stored_type, set;
    ARRAY(union cell) cells;
    struct buffer text;
};

/* Its holder sets the first three, and each column's type and row before the first cell. It closes
 * the table, also after an error. */
struct hdf5_table {
    hid_t group;      /* borrowed */
    const char *path; /* for messages; borrowed */
    bool compresses;
    struct table_column columns[HDF5_COLUMNS];
    hsize_t written, waiting, chunk_rows;
};

/* These add to the next row. A failure shows at its end. The text has no zero byte. */
void hdf5_table_add_number(struct table_column *column, union cell cell);
void hdf5_table_add_text(struct table_column *column, faro_bytes text);
/* Takes a whole row, as a packed_array has its cells, off the front of the bytes. */
void hdf5_table_add_row(struct table_column *column, faro_bytes *cells);
int hdf5_table_end_row(struct hdf5_table *table, struct error *error);

/* Writes the rest, and the job's attributes for the values. */
int hdf5_table_finish(struct hdf5_table *table, const struct params *params, struct error *error);
/* `status` is the writing's so far, and comes back unless closing fails. */
int hdf5_table_close(struct hdf5_table *table, int status, struct error *error);

#endif
