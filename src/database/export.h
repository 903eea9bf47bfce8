/* An export. Its SQL job converts the input's columns, and has an output format that stages each
 * attempt's rows. The parts that the master publishes say which rows count, and the finishing task
 * moves those into the table in one transaction.
 *
 * The job's moment names the export and its staging; docs/formats.md has its fields. The tasks'
 * plan is
 *
 *   {"id": HASH, "key": HASH, "committed": whether the rows are in the table already,
 *    "table": SQL, "create": SQL for a table that is new, "names": SQL for its columns,
 *    "schema": SQL for where Faro's own tables go,
 *    "numbers": [a column's `enum numbers`, ...]}
 */
#ifndef FARO_DATABASE_EXPORT_H
#define FARO_DATABASE_EXPORT_H

#include "api/front_end.h"
#include "database/export_records.h"
#include "database/names.h"
#include "duckdb/batch_cursor.h"
#include "sql/tables/table.h"
#include "sql/tables/text/written.h"

struct export_plan {
    uint64_t id, key;
    bool is_committed;
    const char *table, *create, *names, *schema;
};

/* Where Faro must make numbers of texts, since the database would round them without a word. */
enum numbers {
    NUMBERS_IN_TEXT = 1,
    NUMBERS_IN_WORDS = 2, /* such as inf and true */
    NUMBERS_ALL_REAL = 4,
};

/* A column of the input, and where it goes. */
struct match {
    const char *sql, *type; /* in DuckDB */
    const char *target_type;
    bool target_is_array;
    struct writing writing; /* if it has a form, the type is VARCHAR */
    unsigned numbers;
};

/* What the driver finds out. Its connection owns the text. */
struct target {
    struct database db;
    faro_task *driver;
    struct export_plan plan;

    const char *label;
    bool exists;
    struct column_list found; /* its columns, with the database's types */
    struct places generated;
    struct writing *writings; /* for text into each; without a form if it takes any value */

    const char *definitions; /* SQL: the matched columns and their types */
    uint64_t staging;        /* names the staged rows' table, while that lasts */
};

/* ---- Rows, a value at a time ---- */

/* Starts zeroed. Its holder frees it, also after an error. */
struct value_reader {
    struct duck duck;
    struct column_list columns;
    struct layout layout;
    struct batch_cursor cursor;
};

int value_reader_init(struct value_reader *reader, const struct params *params,
                      struct error *error);

/* False for a NULL. Otherwise the value is a string, the bytes of a fixed one, or a list's length.
 */
static inline bool cursor_take(struct column_cursor *column, const struct layout *layout,
                               faro_bytes *value)
{
    if (column->validity && !*column->validity++)
        return false;
    uint32_t size = layout->form == LAYOUT_FIXED ? (uint32_t)layout->size : sizeof size;
    *value = bytes_of(column->values.data, size);
    column->values = bytes_after(column->values, size);
    if (layout->form == LAYOUT_STRING) {
        memcpy(&size, value->data, sizeof size);
        *value = bytes_of(column->strings, size);
        column->strings += size;
    }
    return true;
}

/* ---- Tasks ---- */

/* Of a task that stages rows, or of the finishing one. Its connection owns the text. */
struct shipment {
    struct database db;
    struct export_plan plan;
    json_t *described;
    struct value_reader reader;

    /* While staging. */
    struct buffer text;
    uint64_t attempt, rows;

    /* While finishing. */
    uint64_t rows_expected;
    uint64_t rows_taken; /* by the table, as .insert finds */
    struct published_parts *parts;
};

/* What the accepted attempts have left in their parts. 1 with an item, 0 at the end, or -1. */
int shipment_next_item(struct shipment *shipment, faro_bytes *item, struct error *error);
/* Fails unless so many rows are all that the job has read. */
int shipment_check_count(const struct shipment *shipment, uint64_t rows, struct error *error);

/* How one kind of database is written. */
struct row_sink {
    /* Connects. Sets `label`, `exists`, the columns, and the plan's table and schema. */
    int (*describe)(struct target *target, struct error *error);
    /* For a new table's column of that name. NULL after an error. */
    const char *(*type_for)(struct target *target, const struct typed_column *column,
                            struct error *error);
    /* SQL in DuckDB for what the tasks are to get. */
    const char *(*convert)(struct database *db, struct match *match);

    /* Begins a transaction, in which no other run of the export can commit, and looks for the mark.
     * Unless it `writes`, it makes no database. */
    int (*begin)(struct database *db, const struct export_plan *plan, bool writes, bool *has_mark,
                 struct error *error);
    /* After that, these end the transaction. The first is optional. It keeps the staging that
     * `target->staging` names, or else makes another, and then holds it. */
    int (*make_staging)(struct target *target, struct error *error);
    int (*insert)(struct shipment *shipment, struct error *error);
    int (*drop_mark)(struct database *db, const struct export_plan *plan, struct error *error);
    /* After .insert. */
    int (*commit)(struct database *db, struct error *error);

    /* With staging: the first returns only once the driver has lost its hold. Without those that
     * follow, the batches are the parts' items. */
    int (*hold)(struct database *db, struct error *error);
    int (*stage)(struct shipment *shipment, struct error *error); /* the reader's batch */
    int (*end_staging)(struct shipment *shipment, faro_bytes *item, struct error *error);
    void (*drop_staging)(struct database *db, uint64_t key);
};

extern const struct row_sink postgres_sink, sqlite_sink;

static inline const struct row_sink *sink_of(const struct database *db)
{
    return database_is_postgres(db) ? &postgres_sink : &sqlite_sink;
}

/* Begins as .begin does, and sets the plan's `is_committed`. */
int export_find_outcome(struct database *db, struct export_plan *plan, bool writes,
                        struct error *error);

/* For types as DuckDB prints them. This takes any brackets off the end, and gives their number. */
size_t strip_list_type(struct database *db, const char **type);
bool type_has_fields(const char *type);

#endif
