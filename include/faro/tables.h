/* CSV, TSV, Parquet and JSON Lines, by column. docs/tables.md is the guide. */
#ifndef FARO_TABLES_H
#define FARO_TABLES_H

#include "numbers.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Tables ----
 *
 * "Fields" are texts that each end in a NUL. Put end to end, they sort field by field. */

typedef struct faro_columns {
    int count;
    faro_bytes names; /* fields */
} faro_columns;

/* Some columns of an INPUT argument, counted from 0, or of FARO_ALL_INPUTS. The list has names, or
 * numbers from 1, with commas; NULL stands for all. They live as long as the attempt. After a
 * failure there are none. */
FARO_API const faro_columns *faro_find_columns(faro_task *task, int input, const char *list);
FARO_API const faro_columns *faro_other_columns(faro_task *task, const faro_columns *columns);
/* faro_find_columns, for those that rows are grouped or joined by. Their fields follow
 * -D table.case and table.zeros. If .check finds them, the summary tells of keys in the first rows
 * that differ only in letter case, spaces or zeros. */
FARO_API const faro_columns *faro_find_keys(faro_task *task, int input, const char *list);
/* Where one such column is compared only with a text: that text, spelled as its fields are, until
 * the next call for that column. The summary then tells only of keys that are like it. */
FARO_API const char *faro_seek_key(faro_task *task, const faro_columns *keys, const char *text);

/* These read the row that map was called for. The fields are valid until the same columns are read
 * again. A missing number is NaN; text is an error, or a skipped row, and either gives false. */
FARO_API faro_bytes faro_fields(faro_task *task, const faro_columns *columns);
FARO_API bool faro_numbers(faro_task *task, const faro_columns *columns, double numbers[]);
/* The same, without rounding integers. For faro_longs, a number with a fraction is as text. */
FARO_API bool faro_exact_numbers(faro_task *task, const faro_columns *columns,
                                 faro_exact numbers[]);
FARO_API bool faro_longs(faro_task *task, const faro_columns *columns, int64_t longs[],
                         int64_t missing);
/* Calls a function, in place of map, on every row of one INPUT argument. */
FARO_API int faro_read_table(faro_task *task, int input, int (*visit)(faro_task *task));

/* These build a key or a value. The first appends any bytes, and the next three a field, which is
 * empty for NaN. What faro_take gives is valid until more is put. */
FARO_API void faro_put(faro_task *task, faro_bytes fields);
FARO_API void faro_put_text(faro_task *task, const char *text);
FARO_API void faro_put_number(faro_task *task, double number);
FARO_API void faro_put_long(faro_task *task, int64_t number);
FARO_API faro_bytes faro_take(faro_task *task);
/* These put the names for a header, along with the types that Parquet and JSON Lines give them:
 * those that the columns have in the input, or FARO_LONG, FARO_DOUBLE or FARO_TEXT. */
FARO_API void faro_put_names(faro_task *task, const faro_columns *columns);
FARO_API void faro_put_name(faro_task *task, const char *name, faro_type type);
/* For setup: names the columns of an output that is a table. From then on, a record's key and value
 * are fields. The .names of some columns bring their types along. It does nothing in a task that
 * writes no file. */
FARO_API int faro_header(faro_task *task, faro_bytes names);
/* Before that: which of those names, as fields, tell the rows apart. If the output is a keyed
 * table, they are its key. Default: the first. */
FARO_API int faro_header_key(faro_task *task, faro_bytes names);

#ifdef __cplusplus
}
#endif

#endif
