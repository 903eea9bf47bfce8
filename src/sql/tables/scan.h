/* Reading some columns of a table's ranges, as one SELECT. */
#ifndef FARO_SQL_TABLES_SCAN_H
#define FARO_SQL_TABLES_SCAN_H

#include "sql/tables/table.h"

/* What a format must keep for as long as its SELECT may run. It is the start of its own struct. */
struct scan_resource {
    void (*release)(struct scan_resource *resource);
    /* Optional: fails if its range is damaged, with an error that names the file. */
    int (*check)(struct scan_resource *resource, struct scan *scan, struct error *error);
    struct scan_resource *earlier;
};

/* Its maker sets the first six, which are borrowed, and frees it once the query has ended. */
struct scan {
    const struct table *table;
    struct duck *duck;
    faro_task *task;                 /* for counters; NULL while the driver takes a sample */
    const size_t *places;            /* of the columns that are read, among the table's */
    const struct column_list *names; /* what the SELECT is to call them; any more are NULL */
    size_t place_count;

    struct column_list wanted; /* those of them that are the files' own; there may be none */
    uint64_t rows;             /* formats add what they read */
    uint64_t bytes;            /* the same, if the format counts_bytes */
    struct scan_resource *resources;
    struct buffer sql; /* empty while no range has rows */
};

/* The range must outlive the scan. */
int scan_add_range(struct scan *scan, const struct input_range *range,
                   const struct input_file *file, struct error *error);
/* After its query has failed and ended: if a damaged file was the cause, gives that error. */
void scan_explain(struct scan *scan, struct error *error);
void scan_free(struct scan *scan);

/* For formats. The resource is released along with the scan. */
void scan_keep(struct scan *scan, struct scan_resource *resource);

#endif
