/* A range of a Parquet file, as something that DuckDB can read. A range owns the row groups whose
 * first byte lies in it. DuckDB reads only local files, so those of any other are copied to
 * scratch.
 */
#ifndef FARO_FORMAT_PARQUET_RANGE_H
#define FARO_FORMAT_PARQUET_RANGE_H

#include "duckdb/connection.h"
#include "format/input.h"
#include "vfs/vfs.h"

#define PARQUET_MAGIC "PAR1"

struct parquet_range {
    struct column_list columns; /* the file's */
    struct buffer rows_sql;     /* what follows FROM; it may end in a WHERE */
    uint64_t first_row, rows, rows_in_file, file_size;
    const struct row_groups *groups; /* for range.c, until it opens another */
    int copy;                        /* or -1 */
};

/* Errors name the file. The caller closes it, also after an error, once its queries have ended. */
int parquet_range_open(struct parquet_range *opened, struct duck *duck,
                       const struct input_range *range, struct error *error);
void parquet_range_close(struct parquet_range *opened);

/* A file_check. */
int check_is_parquet(const char *path, struct vfs_file *file, const struct params *params,
                     struct error *error);
/* Of ranges that tile a file, joins each that owns no rows to a neighbour, and takes its path. */
int parquet_join_idle_ranges(struct duck *duck, struct input_range *ranges, size_t count,
                             struct error *error);

#endif
