/* Reading what a job has left for the command: its parts in order, as bytes or, under SQL_PRINTS,
 * as rows of cells. */
#ifndef FARO_CLI_SQL_ROWS_H
#define FARO_CLI_SQL_ROWS_H

#include "vfs/vfs.h"

struct result_cell {
    size_t start, size;
    bool is_null;
};

/* Starts zeroed. Its holder closes it, also after an error. */
struct result_reader {
    const char *directory;
    struct vfs_names parts;
    size_t next_part;
    struct vfs_file *file;
    uint64_t offset;
    struct buffer chunk;
    faro_bytes unread; /* of that */

    /* The latest row. */
    struct buffer texts;
    ARRAY(struct result_cell) cells;
};

/* The directory is borrowed. */
int result_reader_open(struct result_reader *reader, const char *directory, struct error *error);
/* These give 1, or 0 at the end, or -1. What they give lasts until the next call. */
int result_reader_next_bytes(struct result_reader *reader, faro_bytes *bytes, struct error *error);
int result_reader_next_row(struct result_reader *reader, struct error *error);
/* Of the latest row. A NUL follows it. The data of a NULL, and of a cell that the row lacks, is
 * NULL. */
faro_bytes result_reader_cell(const struct result_reader *reader, size_t column);
void result_reader_close(struct result_reader *reader);

#endif
