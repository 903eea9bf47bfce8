/* A range that Faro reads itself, and gives to DuckDB as batches. */
#ifndef FARO_SQL_TABLES_ROW_READER_H
#define FARO_SQL_TABLES_ROW_READER_H

#include "duckdb/batch.h"
#include "sql/tables/selection.h"

/* One pass over the range. It is the start of a format's own struct, which starts zeroed. */
struct row_reader {
    const struct table *table;
    const struct input_range *range;
    const struct column_list *wanted;
    struct batch_builder builder; /* with a column for each of those */
};

/* To these, the file seems to end where it did at planning. */
struct row_reading {
    size_t size; /* of the format's struct */
    enum casts casts;
    int (*open)(struct row_reader *reader, struct error *error);
    /* Adds up to CHUNK_ROWS rows to the empty builder, and none only at the end. */
    int (*add_rows)(struct row_reader *reader, struct error *error);
    /* Optional: at the end, counts what it has passed over. */
    void (*count)(const struct row_reader *reader, faro_task *task);
    /* Also after an error in opening. */
    void (*close)(struct row_reader *reader);
    /* Optional, for a reader whose columns are not the wanted ones: in place of append_selection.
     */
    void (*append_columns)(const struct scan *scan, const char *path, struct buffer *to);
};

/* Whether the builder has room, after rows that took so many bytes in the file. */
static inline bool wants_rows(const struct row_reader *reader, size_t bytes)
{
    return reader->builder.rows < CHUNK_ROWS && bytes < MIB;
}

/* For a format's `select`. It takes the columns over, which are the wanted ones with the types in
 * which the reader gives them. */
int select_rows(struct scan *scan, const struct input_range *range, const struct input_file *file,
                struct column_list *columns, const struct row_reading *reading, struct buffer *sql,
                struct error *error);

#endif
