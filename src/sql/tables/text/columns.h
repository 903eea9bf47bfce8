/* What the tables of text share: the columns that the driver settles and the tasks read. */
#ifndef FARO_SQL_TABLES_TEXT_COLUMNS_H
#define FARO_SQL_TABLES_TEXT_COLUMNS_H

#include "sql/tables/options.h"
#include "sql/tables/table.h"
#include "sql/tables/text/written.h"

/* For options alone. Both are JSON: {NAME: TYPE}. */
#define PARAM_COLUMN_TYPES "faro.table.types"  /* of some columns; for CSV also [TYPE, ...] */
#define PARAM_ALL_COLUMNS "faro.table.columns" /* there are no others */

/* All borrowed. */
struct text_column {
    const char *name;
    const char *key; /* its name in the files */
    struct notation notation;
    struct writing writing;
    /* Of JSON: what the sample had there, or in the lists there. */
    enum json_sighting { SAW_OTHER_VALUES, SAW_NO_VALUE, SAW_ONLY_JSON_IN_STRINGS } sighting;
    bool is_valueless; /* in the sample, and without a given type; only for add_text_column */
};

/* As CSV has them, and not JSON. */
static inline bool has_plain_cells(const struct table *table)
{
    return table->format == &csv_table_format || table->format == &kv_table_format;
}

/* What the options say for all columns. */
struct notation notation_of_table(const struct table *table);

/* A name that the table has already, in any letter case, gets a number. A column of
 * PARAM_WRITTEN_COLUMNS does not get that type. */
int add_text_column(struct table *table, struct text_column column, const char *type,
                    struct error *error);
/* Of one of the table's own. */
struct text_column text_column_named(const struct table *table, const char *name);

/* For the options that both have. */
bool spell_skipping(json_t *value, struct buffer *to);
bool spell_compression(json_t *value, struct buffer *to);

struct misread {
    const struct text_column *column;
    const char *place; /* within the column, such as ".a[]"; or "" */
    faro_bytes type;   /* of that */
    faro_bytes text;
    enum misfit misfit;
};

/* Says what does not fit, and what would help, but not in which file. It returns -1. */
int explain_misread(const struct table *table, struct misread misread, struct error *error);

static inline bool may_skip_misfit(enum misfit misfit)
{
    return misfit < NEEDS_DECIMAL_MARK;
}

#endif
