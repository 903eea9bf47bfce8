/* Reading the wanted columns of a range of HDF5. */
#ifndef FARO_SQL_TABLES_HDF5_ROWS_H
#define FARO_SQL_TABLES_HDF5_ROWS_H

#include "sql/tables/hdf5/held.h"
#include "sql/tables/scan.h"

/* A column's details are {"dataset": its place in PARAM_HDF5_DATASET, "member": NAME or none}. */

/* Appends the type of some of a dataset's values: the one in which they are read, or else the one
 * that they had when Faro wrote them. */
int append_column_type(struct buffer *to, const struct hdf5_dataset *dataset,
                       const struct held *held, bool as_read, struct error *error);

/* The format's `select`. */
int select_hdf5_rows(struct scan *scan, const struct input_range *range,
                     const struct input_file *file, struct buffer *sql, struct error *error);

#endif
