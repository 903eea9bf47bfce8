/* An import. Its driver surveys the source, and holds one state of the database for as long as the
 * tasks read it. To the SQL job, the rows are a table of one file, whose ranges are the splits.
 *
 * The job's moment names that state; docs/formats.md has its fields. The tasks' plan is
 *
 *   {"select": SQL, "state": TEXT, "key": SQL, "bounds": [SQL, ...], "columns": [[NAME, TYPE],
 * ...], "label": TEXT, "splits": N, "bytes": of each}
 *
 * Split N has the rows of the SELECT whose key is at least bound N - 1, and less than bound N. */
#ifndef FARO_DATABASE_IMPORT_H
#define FARO_DATABASE_IMPORT_H

#include "api/front_end.h"
#include "database/names.h"
#include "duckdb/batch.h"

/* What the driver finds out. Its connection owns the text. */
struct survey {
    struct database db;
    faro_task *driver;

    const char *from;         /* SQL: the table, or the query in parentheses */
    const char *label;        /* the same for people */
    const char *where;        /* SQL: what --where says, or true */
    struct column_list found; /* all its columns, with the types that the database tells */
    struct places chosen, as_text;

    struct column_list columns; /* the chosen ones, with DuckDB's types */
    struct buffer selection;    /* SQL for them, with commas */

    const char *incremental;  /* SQL: that column, or NULL */
    const char *after, *last; /* values of it as text, or NULL */
    bool compares_numbers;    /* so those two are SQL without quotes */

    const char *state; /* by which a task gets to see the same rows */
    uint64_t bytes;    /* of the table, roughly */
    const char *key;   /* SQL: by which it can be cut; or else NULL, and */
    const char *why_whole;
    const char *pin; /* SQL: a further condition for the tasks, or NULL */
    void *own;       /* the source's */
};

int survey_add_column(struct survey *survey, size_t place, const char *type, const char *sql,
                      struct error *error);
/* The condition for the rows that are new: those that `where` keeps, past `after`. */
const char *survey_new_rows(struct survey *survey);

/* One split's rows on their way in. Its connection owns the text. */
struct fetch {
    struct database db;
    const char *label;
    const struct column_list *columns;
    struct batch_builder builder;
    void *own; /* the source's */
};

/* Fills the error for a value that the column's type cannot hold. */
int refuse_value(const struct fetch *fetch, size_t column, const char *what, struct error *error);

/* A batch ends at about this size, if its rows are long. */
#define FETCHED_BYTES MIB

/* How one kind of database is read. The driver calls the first five in this order. */
struct row_source {
    /* Connects. Sets `from` and `label`, unless they are a query's, and `found`. */
    int (*describe)(struct survey *survey, struct error *error);
    /* Adds the chosen columns. */
    int (*choose_types)(struct survey *survey, struct error *error);
    /* Fixes the state, and sets `last` and all that follows it. */
    int (*take_state)(struct survey *survey, struct error *error);
    /* If there is a key: SQL for where that share of the rows ends. */
    const char *(*find_bound)(struct survey *survey, double share);
    /* Returns only once the state is lost. */
    int (*hold)(struct database *db, struct error *error);

    int (*start)(struct fetch *fetch, const char *state, const char *select, struct error *error);
    /* Adds up to a batch of rows to the builder. 1 if more may follow, 0 at the end, or -1. */
    int (*fill)(struct fetch *fetch, struct error *error);
    /* Before the connection closes. May be NULL. */
    void (*stop)(struct fetch *fetch);
};

extern const struct row_source postgres_source, sqlite_source;

static inline const struct row_source *source_of(const struct database *db)
{
    return database_is_postgres(db) ? &postgres_source : &sqlite_source;
}

/* The table function by which the SQL job reads the rows. */
#define IMPORT_FUNCTION "faro_import"

#endif
