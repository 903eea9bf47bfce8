/* A table is some files of one format, under one schema. The driver opens it, and cuts it into
 * splits for each scan. A task gets it as plain data, without its files, and has its format turn
 * each range of its split into a SELECT. */
#ifndef FARO_SQL_TABLES_TABLE_H
#define FARO_SQL_TABLES_TABLE_H

#include "api/front_end.h"
#include "duckdb/connection.h"
#include "format/splits.h"
#include "vfs/vfs.h"

#define FILENAME_COLUMN "filename"
/* Set by a command whose INPUT is the query's only table. Its user can type no function's options,
 * and --input-format holds whatever the files are called. */
#define PARAM_ONLY_INPUT "faro.table.only"
/* JSON: [[NAME, TYPE], ...]. The names are the columns of files that have no row to show theirs. */
#define PARAM_EXPECTED_COLUMNS "faro.table.expected"

/* It owns all that it points to but its format. Its holder frees it, also after an error. */
struct table {
    const struct table_format *format;
    struct params params; /* the job's, and what the query's options say */
    /* The files' own columns, then those of NAME=VALUE directories, then perhaps FILENAME_COLUMN.
     * A task has only the first `own_columns` from the files, in any order and letter case. */
    struct column_list columns;
    size_t own_columns;
    bool has_filename;
    char *base;       /* the start of its paths that the user did not type, or "" */
    char *first_file; /* that has given it columns, or "" */
    json_t *details;  /* what its format has found out about each own column, by its name */
    double rows_in_byte;

    /* Only in the driver. */
    struct input_plan files;    /* mostly without ranges */
    uint64_t rows;              /* roughly */
    struct vfs_names valueless; /* columns in which it saw no value, so any type may do */
    bool takes_types;           /* for some of its columns, from SQL_TYPES */
};

/* All borrowed. */
struct table_request {
    const char *const *paths; /* files, patterns or directories */
    size_t path_count;
    const char *function; /* such as read_csv, or NULL to go by the files */
    json_t *options;      /* of that function, by their names in lower case; or NULL */
    bool wants_filename;  /* unless the files have such a column */
    /* Of a table in the catalogue, whose last so many columns are of directories; or NULL. */
    const struct column_list *declared;
    size_t declared_partitions;
    /* Of a table in a view; or NULL. These replace the job's reading parameters, and tell the
     * directory from which the paths were relative. */
    json_t *parameters;
    const char *base;
};

/* Whether a table function is one that Faro does itself, with those options. */
bool table_function_is_ours(const char *function, json_t *options);
/* By its extension, under any codec's. */
bool is_name_of_table_file(const char *path);

int table_open(struct table *table, const struct table_request *request, faro_task *driver,
               struct duck *duck, struct error *error);
void table_free(struct table *table);

/* Fills a zeroed plan, which the caller frees, with all the files, and with splits of those that
 * are `kept`. Each task reads `setup_bytes` of other data. */
int table_split(const struct table *table, const bool *kept, uint64_t setup_bytes,
                struct input_plan *plan, struct error *error);

/* The caller owns it; NULL if memory ran out. */
json_t *table_to_json(const struct table *table);
int table_from_json(struct table *table, const json_t *json, struct error *error);

/* ---- For formats ---- */

struct scan;
struct table_option;

struct table_format {
    const char *name, *other_name; /* as --input-format takes them; the second may be NULL */
    /* These lists end with NULL. */
    const char *const *extensions, *const *functions;
    const struct table_option *options; /* of those functions */
    bool is_unknown_to_duckdb;          /* which is otherwise left the calls with other options */
    /* Whether a file with no telling name is of this format, by its first bytes. May be NULL. */
    bool (*starts_so)(faro_bytes start);
    enum cutting cutting; /* unless `describe` cuts the files itself */
    bool takes_types;     /* for its columns, from SQL_TYPES */
    bool is_columnar;     /* so a query reads little of a split, which may then be longer */
    bool counts_bytes;    /* as it reads, since its ranges' lengths are only guesses */

    /* For the added format, in place of listing files and describing them. */
    int (*open)(struct table *table, struct error *error);
    /* Optional, for one that is known before any file is: in place of list_input_files, and after
     * the options have been taken. */
    int (*list)(struct table *table, const struct input_request *request, faro_task *driver,
                struct error *error);
    /* Once the files are listed, of which there is at least one: gives the table its own columns,
     * unless it has them, and its rows. It may add notes to the files, and drop some or all. */
    int (*describe)(struct table *table, struct duck *duck, struct error *error);
    /* Optional, in place of split_files: fills the ranges and splits of a plan with files. */
    int (*split)(const struct table *table, struct input_plan *plan, struct error *error);
    /* Appends a SELECT of the range's rows that has the scan's wanted columns, by their names and
     * with their types. 1, or 0 if it knows that there is no row, or -1. The range outlives the
     * scan, but the file does not, and may lack its path. */
    int (*select)(struct scan *scan, const struct input_range *range, const struct input_file *file,
                  struct buffer *sql, struct error *error);
};

/* Before main: the one format whose rows are in no files, and which only its function reads. */
void table_format_add(const struct table_format *format);

extern const struct table_format parquet_table_format, hdf5_table_format, json_table_format,
    kv_table_format, csv_table_format;

static inline bool is_only_input(const struct table *table)
{
    return params_is_on(&table->params, PARAM_ONLY_INPUT);
}

/* For advice that goes on with a -D: "read_csv(..., OPTION) or ", if the user can type that. */
struct option_advice {
    char text[160];
};
struct option_advice option_or(const struct table *table, const char *format, ...)
    PRINTF_LIKE(2, 3);
/* The ways to give a column that type. */
void append_type_advice(struct buffer *to, const struct table *table, const char *column,
                        const char *type, bool is_list);

/* Whether a file is among so many that are spread from the first to the last. */
bool is_spread_file(const struct table *table, size_t file, size_t most);
const struct input_file *largest_file(const struct table *table);

#endif
