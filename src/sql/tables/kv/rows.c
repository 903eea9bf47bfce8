/* The reader converts what it can, and leaves the rest to DuckDB as text. So each wanted column is
 * up to two in its batches, "value N" and "text N". A row with such a text has its "key" too, for a
 * message. */
#include "sql/tables/kv/rows.h"

#include "base/ascii.h"
#include "base/escape.h"
#include "duckdb/quoting.h"
#include "keyed/cells.h"
#include "kv/reading.h"
#include "sql/tables/kv/spans.h"
#include "sql/tables/kv/values.h"
#include "sql/tables/row_reader.h"
#include "sql/tables/text/cells.h"

#include <stdio.h>

struct keyed_cell {
    struct cell_reading reading;
    struct keyed_column keyed;
    bool is_key, is_blob;
    bool has_value, has_text; /* in a batch */
};

struct keyed_rows {
    struct row_reader base;
    struct keyed_range range;
    struct table_options options;
    struct cell_style style;
    /* The wanted columns and then, where bad rows are skipped, the others. */
    ARRAY(struct keyed_cell) cells;
    bool has_texts;
    struct kv_cells values;
    struct buffer room;
    uint64_t skipped;
};

/* ---- Columns ---- */

static bool is_datetime(struct value_type type)
{
    return type.id == DUCK_DATE || type.id == DUCK_TIME || type.id == DUCK_TIMESTAMP ||
           type.id == DUCK_TIMESTAMP_S || type.id == DUCK_TIMESTAMP_MS ||
           type.id == DUCK_TIMESTAMP_NS || type.id == DUCK_TIMESTAMP_TZ;
}

static struct keyed_cell cell_of(const struct table *table, const struct typed_column *column)
{
    struct keyed_cell cell = {cell_reading_of(table, column),
                              keyed_column_named(table, column->name),
                              .is_blob = !strcmp(column->type, "BLOB")};
    /* A moment that the table keeps has its zone, so it does not depend on the query's. */
    if (cell.keyed.has_kept_type)
        cell.reading.type = value_type_named(faro_text(column->type), &(struct notation){0});
    cell.has_value =
        cell.reading.type.id != DUCK_VARCHAR || cell.is_blob || !strcmp(column->type, "VARCHAR");
    cell.has_text = !cell.has_value || (cell.keyed.has_kept_type && is_datetime(cell.reading.type));
    return cell;
}

static int add_cell(struct keyed_rows *rows, const struct typed_column *column, struct error *error)
{
    const struct kv_schema *schema = &rows->range.keyed.schema;
    struct keyed_cell cell = cell_of(rows->base.table, column);
    cell.reading.place = kv_schema_require(schema, faro_text(cell.reading.column.key), error);
    if (cell.reading.place < 0)
        return -1;
    cell.is_key = (size_t)cell.reading.place < schema->key_columns;
    if (!cell.keyed.has_kept_type)
        cell.reading.column.notation.point = rows->options.point;
    return ARRAY_PUSH(&rows->cells, cell) ? 0 : error_no_memory(error);
}

/* ---- Values ---- */

/* As DuckDB prints one, though any byte but a backslash may stand for itself. */
static enum misfit read_blob(struct keyed_rows *rows, faro_bytes text,
                             struct column_builder *column)
{
    buffer_truncate(&rows->room, 0);
    for (const char *escape; (escape = memchr(text.data, '\\', text.size));) {
        buffer_append(&rows->room, text.data, (size_t)(escape - text.data));
        text = bytes_after(text, (size_t)(escape - text.data));
        int byte = bytes_start_with(text, "\\x") ? hex_byte(bytes_after(text, 2)) : -1;
        if (byte < 0)
            return NOT_OF_TYPE;
        buffer_append(&rows->room, &(char){(char)byte}, 1);
        text = bytes_after(text, strlen("\\x00"));
    }
    buffer_append(&rows->room, text.data, text.size);
    if (column)
        column_add_string(column, buffer_bytes(&rows->room));
    return rows->room.failed ? NO_ROOM : FITS;
}

/* What SQL may have written, but no file is likely to have: infinity, a year before 1 or after
 * 9999, the first of TIMESTAMP_NS's days, and the end of a day. */
static bool is_rare_datetime(faro_bytes text, enum misfit misfit)
{
    return misfit == OUT_OF_RANGE || memmem(text.data, text.size, "infinity", strlen("infinity")) ||
           memmem(text.data, text.size, " (BC)", strlen(" (BC)")) ||
           (text.size > strlen("2026-03-25") && is_all_digits(bytes_of(text.data, 5))) ||
           bytes_start_with(text, "24:00");
}

/* The options are for values that have no type, and for those that do not fit theirs. */
static bool is_read_plainly(const struct keyed_cell *cell)
{
    return cell->reading.type.id != DUCK_VARCHAR &&
           (cell->keyed.has_kept_type || cell->keyed.form != KEY_IN_ANY_FORM);
}

static enum misfit read_plainly(const struct keyed_cell *cell, faro_bytes text,
                                struct column_builder *column)
{
    /* Strictly, a timestamp of a key has no zone that could move it to another day. */
    bool is_strict = cell->keyed.form == KEY_STARTING_WITH_DATE || !cell->keyed.has_kept_type;
    struct notation plain = {.strictness = is_strict ? AS_INFERRED : AS_DECLARED};
    if (UNLIKELY(!text.size))
        return NOT_OF_TYPE;
    if (cell->keyed.form > KEY_AS_NUMBER && !key_has_form(text, cell->keyed.form))
        return add_value(NULL, text, cell->reading.type, &plain) ? NOT_OF_TYPE : WOULD_CHANGE;
    return add_value(column, text, cell->reading.type, &plain);
}

/* Adds a value to the column, or leaves a text for DuckDB and adds a NULL. Without a column, it
 * only checks. */
static enum misfit read_value_of(struct keyed_rows *rows, struct keyed_cell *cell,
                                 struct column_builder *column, faro_bytes *left)
{
    faro_bytes text = kv_cells_value(&rows->values, (size_t)cell->reading.place);
    *left = (faro_bytes){0};
    if (text.data && is_read_plainly(cell)) {
        enum misfit misfit = read_plainly(cell, text, column);
        if (LIKELY(!misfit) || cell->keyed.form != KEY_IN_ANY_FORM)
            return misfit;
        if (cell->has_text && is_rare_datetime(text, misfit) && is_utf8(text)) {
            *left = text;
            text = (faro_bytes){0};
        }
    } else if (cell->keyed.has_kept_type && !cell->is_blob && text.data && is_utf8(text)) {
        if (cell->has_text)
            *left = text;
        else if (column)
            column_add_string(column, text);
        return FITS;
    }
    if (UNLIKELY(rows->style.null_texts) && text.data && !cell->is_key &&
        (!cell->is_blob || !cell->keyed.has_kept_type) && is_null_text(&rows->style, text))
        text = (faro_bytes){0};
    if (text.data && cell->is_blob)
        return read_blob(rows, text, column);
    if (cell->has_value)
        return read_cell(&rows->style, &cell->reading, text, column);
    if (text.size && !decode_cell(&rows->style, &text))
        return NOT_UTF8;
    *left = text.size ? text : (faro_bytes){0};
    return FITS;
}

/* ---- Rows ---- */

static int refuse_cell(struct keyed_rows *rows, faro_bytes key, const struct keyed_cell *cell,
                       enum misfit misfit, struct error *error)
{
    explain_misread(rows->base.table,
                    (struct misread){&cell->reading.column, "", faro_text(cell->reading.type_name),
                                     kv_cells_value(&rows->values, (size_t)cell->reading.place),
                                     misfit},
                    error);
    return kv_locate_error(&rows->range.keyed, key, error);
}

static bool is_bad_row(struct keyed_rows *rows)
{
    faro_bytes left;
    for (size_t i = 0; i < rows->cells.count; i++) {
        enum misfit misfit = read_value_of(rows, &rows->cells.items[i], NULL, &left);
        if (misfit && may_skip_misfit(misfit))
            return true;
    }
    return false;
}

static void add_text(struct column_builder *column, faro_bytes text)
{
    if (text.data)
        column_add_string(column, text);
    else
        column_add_null(column);
}

static int add_row(struct keyed_rows *rows, faro_bytes key, struct error *error)
{
    struct column_builder *column = rows->base.builder.columns;
    bool needs_key = false;
    for (size_t i = 0; i < rows->base.wanted->list.count; i++) {
        struct keyed_cell *cell = &rows->cells.items[i];
        faro_bytes left;
        enum misfit misfit = read_value_of(rows, cell, cell->has_value ? column++ : NULL, &left);
        if (UNLIKELY(misfit))
            return refuse_cell(rows, key, cell, misfit, error);
        if (cell->has_text)
            add_text(column++, left);
        needs_key |= left.data != NULL;
    }
    if (needs_key) {
        buffer_truncate(&rows->room, 0);
        kv_key_quote(&rows->range.keyed.schema, key, &rows->room);
    }
    if (rows->has_texts)
        add_text(column, needs_key ? buffer_bytes(&rows->room) : (faro_bytes){0});
    rows->base.builder.rows++;
    return 0;
}

static int add_rows(struct row_reader *base, struct error *error)
{
    struct keyed_rows *rows = (struct keyed_rows *)base;
    struct kv_record record;
    for (size_t bytes = 0; wants_rows(base, bytes);) {
        int status = keyed_range_next(&rows->range, &record, error);
        if (status <= 0)
            return status;
        if (rows->cells.count &&
            kv_cells_read(&rows->values, &rows->range.keyed.schema, record, error))
            return kv_locate_error(&rows->range.keyed, record.key, error);
        if (UNLIKELY(rows->options.skips_bad_rows) && is_bad_row(rows)) {
            rows->skipped++;
            continue;
        }
        if (add_row(rows, record.key, error))
            return -1;
        bytes += record.key.size + record.row.size;
    }
    return 0;
}

/* ---- The range ---- */

static int open_rows(struct row_reader *base, struct error *error)
{
    struct keyed_rows *rows = (struct keyed_rows *)base;
    const struct table *table = base->table;
    bool failed = table_options_read(&rows->options, "csv", &table->params, error) ||
                  cell_style_open(&rows->style, &table->params, &rows->options, error) ||
                  keyed_range_open(&rows->range, table, base->range, error);
    for (size_t i = 0; !failed && i < base->wanted->list.count; i++) {
        failed = add_cell(rows, &base->wanted->list.items[i], error);
        rows->has_texts |= !failed && rows->cells.items[i].has_text;
    }
    for (size_t i = 0; !failed && rows->options.skips_bad_rows && i < table->own_columns; i++)
        if (column_list_find(base->wanted, table->columns.list.items[i].name) < 0)
            failed = add_cell(rows, &table->columns.list.items[i], error);
    return failed ? -1 : 0;
}

static void count_skipped(const struct row_reader *base, faro_task *task)
{
    const struct keyed_rows *rows = (const struct keyed_rows *)base;
    if (rows->options.skips_bad_rows)
        faro_count(task, "Tables", table_tally_names[SKIPPED_BAD_ROWS], (int64_t)rows->skipped);
}

static void close_rows(struct row_reader *base)
{
    struct keyed_rows *rows = (struct keyed_rows *)base;
    keyed_range_close(&rows->range);
    cell_style_close(&rows->style);
    ARRAY_FREE(&rows->cells);
    ARRAY_FREE(&rows->values.list);
    buffer_free(&rows->room);
}

/* ---- For DuckDB ---- */

static struct short_text name_in_batch(const char *kind, size_t place)
{
    struct short_text name;
    snprintf(name.text, sizeof name.text, "%s%zu", kind, place);
    return name;
}

static void append_columns(const struct scan *scan, const char *manifest, struct buffer *to)
{
    struct buffer words = {0}, place = {0};
    size_t size = 0;
    parse_manifest_path(manifest, &size, &(uint64_t){0});
    append_as_utf8(&words, bytes_of(manifest, size));
    append_sql_text(&place, buffer_text(&words));
    buffer_printf(&place, " || ', key ' || key");
    buffer_printf(to, "SELECT %s", scan->wanted.list.count ? "" : "NULL");
    for (size_t i = 0; i < scan->wanted.list.count; i++) {
        const struct typed_column *column = &scan->wanted.list.items[i];
        struct keyed_cell cell = cell_of(scan->table, column);
        buffer_printf(to, "%scoalesce(%s%s", i ? ", " : "",
                      cell.has_value ? name_in_batch("value", i).text : "",
                      cell.has_value && cell.has_text ? ", " : "");
        if (cell.has_text)
            append_from_kept_text(to, scan->table, column, name_in_batch("text", i).text,
                                  buffer_text(&place));
        buffer_printf(to, ") AS ");
        append_sql_name(to, column->name);
    }
    to->failed |= words.failed || place.failed;
    buffer_free(&words);
    buffer_free(&place);
}

int select_keyed_rows(struct scan *scan, const struct input_range *range,
                      const struct input_file *file, struct buffer *sql, struct error *error)
{
    static const struct row_reading reading = {
        sizeof(struct keyed_rows), .open = open_rows,   .add_rows = add_rows,
        .count = count_skipped,    .close = close_rows, .append_columns = append_columns};
    struct column_list columns = {0};
    bool failed = false, has_texts = false;
    for (size_t i = 0; !failed && i < scan->wanted.list.count; i++) {
        const struct typed_column *column = &scan->wanted.list.items[i];
        struct keyed_cell cell = cell_of(scan->table, column);
        has_texts |= cell.has_text;
        failed = (cell.has_value &&
                  column_list_add(&columns, name_in_batch("value", i).text, column->type, error)) ||
                 (cell.has_text &&
                  column_list_add(&columns, name_in_batch("text", i).text, "VARCHAR", error));
    }
    int status = failed || (has_texts && column_list_add(&columns, "key", "VARCHAR", error))
                     ? -1
                     : select_rows(scan, range, file, &columns, &reading, sql, error);
    column_list_free(&columns);
    return status;
}
