#include "sql/tables/csv/rows.h"

#include "sql/tables/csv/file.h"
#include "sql/tables/row_reader.h"

struct csv_rows {
    struct row_reader base;
    struct csv_file file;
    /* The wanted columns and then, where bad rows are skipped, the others. Otherwise the rows would
     * depend on the columns that a query has. */
    ARRAY(struct cell_reading) cells;
    bool has_unnamed_column; /* which must be empty */
    bool is_matched;
};

/* ---- Columns ---- */

static int add_cell(struct csv_rows *rows, const struct typed_column *column, struct error *error)
{
    struct cell_reading cell = cell_reading_of(rows->base.table, column);
    cell.place = csv_find_column(&rows->file, cell.column.key);
    cell.column.notation.point = rows->file.reader.options.point;
    return ARRAY_PUSH(&rows->cells, cell) ? 0 : error_no_memory(error);
}

static int check_names(struct csv_rows *rows, bool *is_taken, struct error *error)
{
    const struct table *table = rows->base.table;
    const struct table_reader *reader = &rows->file.reader;
    const char *path = rows->base.range->path;
    faro_bytes names = buffer_bytes(&rows->file.names.fields), name;
    bool unites = params_is_on(&table->params, SQL_UNION_BY_NAME);
    for (size_t i = 0; i < table->own_columns; i++) {
        const char *key = text_column_named(table, table->columns.list.items[i].name).key;
        ptrdiff_t place = csv_find_column(&rows->file, key);
        /* One cell cannot be both a and A. */
        if (place < 0 ? !unites : is_taken[place])
            return refuse_other_columns(table, path, key, false, error);
        if (place >= 0)
            is_taken[place] = true;
    }
    rows->has_unnamed_column = reader->has_spare_column && !is_taken[reader->columns - 1];
    for (size_t i = 0; i < reader->columns - rows->has_unnamed_column && cut_field(&names, &name);
         i++)
        if (!is_taken[i])
            return refuse_other_columns(table, path, name.data, true, error);
    return 0;
}

/* Also for a file without rows, whose only line may be data that lacks a header. */
static int match_columns(struct csv_rows *rows, struct error *error)
{
    const struct column_list *wanted = rows->base.wanted, *all = &rows->base.table->columns;
    bool *is_taken = allocate_zeroed(rows->file.reader.columns + 1, error);
    int status = is_taken ? check_names(rows, is_taken, error) : -1;
    free(is_taken);
    for (size_t i = 0; !status && i < wanted->list.count; i++)
        status = add_cell(rows, &wanted->list.items[i], error);
    for (size_t i = 0; !status && i < rows->base.table->own_columns; i++)
        if (rows->file.reader.options.skips_bad_rows &&
            column_list_find(wanted, all->list.items[i].name) < 0)
            status = add_cell(rows, &all->list.items[i], error);
    rows->is_matched = true;
    return status;
}

/* ---- Rows ---- */

/* Quotes tell the empty text from NULL. But they are also how a row of only NULLs is kept from
 * being passed over. */
static bool is_empty_text(const struct csv_file *file, size_t place)
{
    const struct row *row = &file->reader.row;
    bool has_more = place || filled_width(row);
    for (size_t i = 1; !has_more && i < row->cells.count; i++)
        has_more = is_quoted(row, row->cells.items[i], file->reader.dialect);
    return has_more && is_quoted(row, row->cells.items[place], file->reader.dialect);
}

/* Without a column, it only checks. */
static inline enum misfit read_own_cell(struct csv_rows *rows, struct cell_reading *cell,
                                        struct column_builder *column)
{
    struct csv_file *file = &rows->file;
    faro_bytes text = cell->place < 0 ? (faro_bytes){0} : csv_text(file, (size_t)cell->place);
    if (UNLIKELY(cell->column.writing.form) && !text.data && cell->place >= 0 &&
        has_empty_value(cell->column.writing) && is_empty_text(file, (size_t)cell->place))
        text = faro_text("");
    return read_cell(&file->style, cell, text, column);
}

/* As table_refuse_row. */
static int refuse_cell(struct csv_rows *rows, const struct cell_reading *cell, enum misfit misfit,
                       struct error *error)
{
    explain_misread(rows->base.table,
                    (struct misread){&cell->column, "", faro_text(cell->type_name),
                                     trim_spaces(csv_text(&rows->file, (size_t)cell->place)),
                                     misfit},
                    error);
    return table_refuse_row(&rows->file.reader, may_skip_misfit(misfit), error);
}

/* 1 if the row is to be added, 0 if it is skipped, or -1. */
static int check_row(struct csv_rows *rows, struct error *error)
{
    struct table_reader *reader = &rows->file.reader;
    if (rows->has_unnamed_column && filled_width(&reader->row) == reader->columns) {
        error_permanent(
            error,
            "the row has a value in the last column, which has no name in the "
            "header and no value in the sample. Give it a name, or say -D " SQL_SAMPLE_SIZE "=-1");
        return table_refuse_row(reader, true, error);
    }
    for (size_t i = 0; reader->options.skips_bad_rows && i < rows->cells.count; i++) {
        enum misfit misfit = read_own_cell(rows, &rows->cells.items[i], NULL);
        if (misfit && may_skip_misfit(misfit))
            return refuse_cell(rows, &rows->cells.items[i], misfit, error);
    }
    return 1;
}

static int add_rows(struct row_reader *base, struct error *error)
{
    struct csv_rows *rows = (struct csv_rows *)base;
    size_t width = base->wanted->list.count;
    faro_bytes text;
    for (size_t bytes = 0; wants_rows(base, bytes);) {
        int status = table_reader_next(&rows->file.reader, &text, error);
        if (UNLIKELY(!rows->is_matched) && status >= 0 && rows->file.reader.columns &&
            match_columns(rows, error))
            return -1;
        if (status <= 0)
            return status;
        if ((status = check_row(rows, error)) < 0)
            return -1;
        if (!status)
            continue;
        for (size_t i = 0; i < width; i++) {
            struct cell_reading *cell = &rows->cells.items[i];
            enum misfit misfit = read_own_cell(rows, cell, &base->builder.columns[i]);
            if (UNLIKELY(misfit))
                return refuse_cell(rows, cell, misfit, error);
        }
        base->builder.rows++;
        bytes += text.size;
    }
    return 0;
}

/* ---- The range ---- */

static int open_rows(struct row_reader *base, struct error *error)
{
    return csv_file_open(&((struct csv_rows *)base)->file, base->table, base->range, error);
}

static void count_skipped(const struct row_reader *base, faro_task *task)
{
    const struct table_reader *reader = &((const struct csv_rows *)base)->file.reader;
    for (size_t i = 0; i < TABLE_TALLIES; i++)
        if (reader->tallies[i] || (i == SKIPPED_BAD_ROWS && reader->options.skips_bad_rows))
            faro_count(task, "Tables", table_tally_names[i], (int64_t)reader->tallies[i]);
}

static void close_rows(struct row_reader *base)
{
    struct csv_rows *rows = (struct csv_rows *)base;
    csv_file_close(&rows->file);
    ARRAY_FREE(&rows->cells);
}

int select_csv_rows(struct scan *scan, const struct input_range *range,
                    const struct input_file *file, struct buffer *sql, struct error *error)
{
    static const struct row_reading reading = {
        sizeof(struct csv_rows), CASTS_READ_TEXT,    open_rows, add_rows,
        count_skipped,           .close = close_rows};
    struct column_list columns = {0};
    int status = 0;
    for (size_t i = 0; !status && i < scan->wanted.list.count; i++) {
        const struct typed_column *column = &scan->wanted.list.items[i];
        bool is_text = cell_reading_of(scan->table, column).type.id == DUCK_VARCHAR;
        status = column_list_add(&columns, column->name, is_text ? "VARCHAR" : column->type, error);
    }
    if (!status)
        status = select_rows(scan, range, file, &columns, &reading, sql, error);
    column_list_free(&columns);
    return status;
}
