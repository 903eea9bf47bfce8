/* Cells of plain text, as CSV has them and as a keyed table does: the type that a sample of them
 * gets, and their values. */
#ifndef FARO_SQL_TABLES_TEXT_CELLS_H
#define FARO_SQL_TABLES_TEXT_CELLS_H

#include "format/csv/table.h"
#include "sql/tables/text/columns.h"
#include "sql/tables/text/guess.h"

#include <iconv.h>

/* For options alone. */
#define PARAM_NULL_TEXTS "faro.table.nulls" /* JSON: [TEXT, ...] */

/* How a table's cells are written. Its holder closes it, also after an error. A zeroed one is fine.
 */
struct cell_style {
    const struct table_options *options; /* borrowed */
    json_t *null_texts;                  /* or NULL */
    iconv_t encoding;                    /* or NULL */
    struct buffer converted;
    struct respelling room;
};

int cell_style_open(struct cell_style *style, const struct params *params,
                    const struct table_options *options, struct error *error);
void cell_style_close(struct cell_style *style);

/* For the option of that name. */
bool spell_encoding(json_t *value, struct buffer *to);

/* Makes a text UTF-8, until the next such call. False if it is not of the table's encoding. */
bool decode_cell(struct cell_style *style, faro_bytes *text);
bool is_null_text(const struct cell_style *style, faro_bytes text);
/* Whether table.missing names a text that is not empty, in any spelling of a number. */
bool is_missing_value(const struct cell_style *style, faro_bytes text);

/* ---- Types ---- */

/* A zeroed one has seen nothing. */
struct cell_sample {
    struct guess guess;
    bool has_missing; /* by table.missing */
    bool may_group_thousands;
};

/* The text is trimmed, and not empty. True if it has gone into the guess. */
bool sample_cell(struct cell_sample *sample, const struct cell_style *style, faro_bytes text,
                 const struct notation *notation);
/* With the type that is given for its name, or else the sample's. Its `key` is as a text_column's.
 */
int add_sampled_column(struct table *table, const char *name, const char *key,
                       const struct cell_sample *sample, const struct column_list *given,
                       struct error *error);

/* ---- Values ---- */

struct cell_reading {
    ptrdiff_t place; /* in the rows that are read, or -1 */
    struct value_type type;
    struct text_column column;
    const char *type_name;
};

/* It borrows from both, and lacks its place. */
struct cell_reading cell_reading_of(const struct table *table, const struct typed_column *column);

enum misfit read_cell_as_written(struct cell_style *style, struct cell_reading *cell,
                                 faro_bytes text, struct column_builder *column);

/* The data of a NULL is NULL. Without a column, it only checks. */
static inline enum misfit read_cell(struct cell_style *style, struct cell_reading *cell,
                                    faro_bytes text, struct column_builder *column)
{
    if (UNLIKELY(cell->column.writing.form))
        return read_cell_as_written(style, cell, text, column);
    if (text.data && cell->type.id == DUCK_VARCHAR) {
        if (!decode_cell(style, &text))
            return NOT_UTF8;
        if (column)
            column_add_string(column, text);
        return FITS;
    }
    text = text.data ? trim_spaces(text) : FARO_EMPTY;
    if (LIKELY(text.size) &&
        !(UNLIKELY(style->options->missing.size) && is_missing_value(style, text))) {
        enum misfit misfit = add_value(column, text, cell->type, &cell->column.notation);
        return UNLIKELY(misfit) && is_usual_null_text(text) ? NEEDS_NULL_TEXT : misfit;
    }
    if (column)
        column_add_null(column);
    return FITS;
}

#endif
