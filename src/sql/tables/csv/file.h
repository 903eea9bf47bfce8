/* A range of a CSV file, with its cells as SQL sees them. */
#ifndef FARO_SQL_TABLES_CSV_FILE_H
#define FARO_SQL_TABLES_CSV_FILE_H

#include "format/typed/name_table.h"
#include "sql/tables/text/cells.h"

/* For options alone. */
#define PARAM_QUOTED_NULLS "faro.table.quoted.nulls" /* if false, "" is the empty text */

/* Its holder closes it, also after an error. A zeroed one is fine. */
struct csv_file {
    struct table_reader reader;
    struct name_table names; /* in UTF-8 */

    struct cell_style style; /* without null texts, the empty text is the only one */
    bool keeps_quoted_text;
    struct buffer unescaped;
};

/* The table and the range must outlive it. */
int csv_file_open(struct csv_file *file, const struct table *table, const struct input_range *range,
                  struct error *error);
void csv_file_close(struct csv_file *file);

/* The place of a name, in any letter case unless it is there exactly; or -1. */
ptrdiff_t csv_find_column(const struct csv_file *file, const char *name);

/* For csv_text. */
faro_bytes csv_unusual_text(struct csv_file *file, struct cell cell);

/* Of a cell in the latest row, until the next such call. The data of a NULL is NULL. */
static inline faro_bytes csv_text(struct csv_file *file, size_t place)
{
    struct cell cell = file->reader.row.cells.items[place];
    return LIKELY(cell.size && !cell.has_escapes && !file->style.null_texts)
               ? bytes_of(cell.data, cell.size)
               : csv_unusual_text(file, cell);
}

#endif
