/* Typed rows as a group with a dataset for each column. What HDF5 cannot keep is refused. */
#ifndef FARO_FORMAT_HDF5_COLUMN_SETS_H
#define FARO_FORMAT_HDF5_COLUMN_SETS_H

#include "base/params.h"
#include "duckdb/batch_cursor.h"
#include "format/hdf5/column_set.h"

/* A zeroed one can be closed. It must not move. */
struct column_sets {
    struct set_place place; /* for its holder to set, before the first rows */
    struct duck duck;
    struct layout row;
    struct batch_cursor cursor;
    ARRAY(struct stored_column) columns;
    struct buffer values, texts, cells, is_null; /* of one column of a batch */
};

/* For the columns of PARAM_OUTPUT_COLUMNS, once the library is loaded. The caller closes it, also
 * after an error. */
int column_sets_init(struct column_sets *sets, const struct params *params, struct error *error);
int column_sets_add_batch(struct column_sets *sets, faro_bytes batch, struct error *error);
/* Adds the rows of a file that was written for the same columns. `activity` may be NULL. */
int column_sets_add_part(struct column_sets *sets, const char *path, volatile uint64_t *activity,
                         struct error *error);
/* Writes the attributes, among them the job's for its values. */
int column_sets_finish(struct column_sets *sets, const struct params *params, struct error *error);
/* `status` is the writing's so far, and comes back unless closing fails. */
int column_sets_close(struct column_sets *sets, int status, struct error *error);

/* An output format's `memory`. */
uint64_t column_sets_memory(const struct params *params);

#endif
