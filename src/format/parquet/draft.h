/* A Parquet file in the making. DuckDB's COPY pulls its rows, whereas a writer is handed them, so
 * they wait in scratch until the file is finished.
 *
 * Row groups end where batches do. So the rows are cut into batches anew, by their values alone,
 * and the file's bytes do not show how they came. */
#ifndef FARO_FORMAT_PARQUET_DRAFT_H
#define FARO_FORMAT_PARQUET_DRAFT_H

#include "base/units.h"
#include "duckdb/batch_cursor.h"
#include "duckdb/source.h"
#include "format/output.h"

/* What a draft holds, and what finishing one takes beside that. */
#define DRAFT_MEMORY (4 * MIB)
#define FINISHING_MEMORY (40 * MIB)

/* Starts zeroed, and must not move. Its holder frees it, also after an error. */
struct parquet_draft {
    struct duck_source source;
    struct duck duck;
    struct vfs_file *file;
    const char *scratch, *compression;
    bool intervals_as_text, borrows_memory;
    bool has_negative_zero; /* its holder sets this if a conversion makes one */

    /* By their names in the file, and in the source. */
    struct column_list columns, given;
    struct buffer selection; /* SQL that makes the first of the second */

    struct batch_cursor cursor;
    struct batch_builder builder;
    uint64_t weight, heaviest; /* of the builder's rows, and of any batch so far */

    struct buffer waiting; /* batches, each after its size */
    int spool;             /* has the earlier ones, unless its size is 0 */
    uint64_t spool_size, spool_read;
    size_t waiting_read;
    struct buffer batch;
};

/* Refuses parameters that a file cannot have, and the lack of DuckDB. */
int parquet_draft_check(const struct params *params, struct error *error);

/* Creates the file. */
int parquet_draft_open(struct parquet_draft *draft, const struct output_request *request,
                       struct error *error);
/* Its values come in that type, which is as DuckDB prints it. The conversion, if any, is SQL that
 * makes the file's values of them, and calls them by given_column_name. */
int parquet_draft_add_column(struct parquet_draft *draft, const char *name, const char *type,
                             const char *conversion, struct error *error);
struct short_text given_column_name(size_t number);
int parquet_draft_begin_rows(struct parquet_draft *draft, struct error *error);

int parquet_draft_add_batch(struct parquet_draft *draft, faro_bytes batch, struct error *error);
/* Or the caller gives each of the builder's columns a value, and tells about their size. */
int parquet_draft_end_row(struct parquet_draft *draft, size_t size, struct error *error);
/* Writes and closes the file. */
int parquet_draft_finish(struct parquet_draft *draft, uint64_t *size, struct error *error);
void parquet_draft_free(struct parquet_draft *draft);

#endif
