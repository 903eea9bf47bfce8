#include "sql/tables/json/rows.h"

#include "base/escape.h"
#include "format/csv/table.h"
#include "sql/tables/json/file.h"
#include "sql/tables/json/shape.h"
#include "sql/tables/row_reader.h"
#include "sql/tables/text/columns.h"

#include <stdio.h>

#define MOST_SHOWN 60

struct json_column {
    struct text_column text;
    struct column_builder *builder; /* or NULL if it is not wanted */
};

enum fault_kind { BAD_VALUE, BAD_KEY, NEW_KEY, REPEATED_KEY, NO_OBJECT, NO_MEMORY };

/* Why a row cannot be read. */
struct fault {
    enum fault_kind kind;
    enum misfit misfit;
    faro_bytes text, type;
    char place[200]; /* within the column */
};

struct json_rows {
    struct row_reader base;
    struct json_file file;
    struct shape row; /* a struct of all the table's own columns */
    struct json_column *columns;
    bool has_records, ignores_other_keys;

    /* While a row is read. Where bad rows are skipped, it is first only checked, in all columns. */
    bool only_checks;
    struct json_column *column; /* or NULL */
    uint64_t objects;
    struct fault fault;
    struct buffer room;
    struct respelling respelling;
};

/* ---- Faults, all of which return false ---- */

static bool fail(struct json_rows *rows, enum fault_kind kind, faro_bytes text)
{
    rows->fault = (struct fault){kind, .text = text};
    return false;
}

static bool refuse_value(struct json_rows *rows, const struct shape *shape,
                         const struct json_piece *piece, enum misfit misfit)
{
    size_t quotes = piece->kind == JSON_IS_TEXT;
    rows->fault = (struct fault){BAD_VALUE, misfit,
                                 bytes_of(piece->text.data - quotes, piece->text.size + 2 * quotes),
                                 .type = shape->type};
    return false;
}

static bool blame_part(struct json_rows *rows, const char *mark, faro_bytes name)
{
    struct buffer place = {0};
    buffer_printf(&place, "%s", mark);
    append_as_utf8(&place, bytes_of(name.data, MIN(name.size, MOST_SHOWN)));
    buffer_printf(&place, "%s", rows->fault.place);
    snprintf(rows->fault.place, sizeof rows->fault.place, "%s", buffer_text(&place));
    buffer_free(&place);
    return false;
}

/* ---- Plain values. Without a builder, these only check. ---- */

static bool is_declared(const struct json_rows *rows)
{
    return rows->column->text.notation.strictness == AS_DECLARED;
}

/* As JSON without spaces, which is how DuckDB gives it. */
static bool read_as_json(struct json_rows *rows, const struct shape *shape,
                         const struct json_piece *piece, struct column_builder *to)
{
    struct json_piece whole = {piece->text, JSON_IS_TEXT, true};
    if (!json_text_of(&whole, &rows->room).data)
        return refuse_value(rows, shape, piece, NOT_UTF8);
    if (!to)
        return true;
    size_t quotes = piece->kind == JSON_IS_TEXT, size = 0;
    faro_bytes text = bytes_of(piece->text.data - quotes, piece->text.size + 2 * quotes);
    buffer_truncate(&rows->room, 0);
    char *copy = buffer_extend(&rows->room, text.size);
    if (!copy)
        return fail(rows, NO_MEMORY, FARO_EMPTY);
    bool is_in_string = false;
    for (const char *at = text.data; at < text.data + text.size; at++) {
        is_in_string ^= *at == '"';
        if (*at == '\\')
            copy[size++] = *at++;
        if (is_in_string || (unsigned char)*at > ' ')
            copy[size++] = *at;
    }
    column_add_string(to, bytes_of(copy, size));
    return true;
}

static bool has_kind_of(enum duck_type_id type, const struct json_piece *piece)
{
    enum json_kind kind = piece->kind;
    if (type == DUCK_DOUBLE && kind == JSON_IS_TEXT)
        return is_json_non_finite(piece->text);
    bool is_number =
        type == DUCK_BIGINT || type == DUCK_HUGEINT || type == DUCK_DOUBLE || type == DUCK_DECIMAL;
    return kind == (is_number              ? JSON_IS_NUMBER
                    : type == DUCK_BOOLEAN ? JSON_IS_TRUTH
                                           : JSON_IS_TEXT);
}

/* A type that the user gave takes values of any kind that spell it, such as "12" for a number. */
static inline bool read_plain(struct json_rows *rows, const struct shape *shape,
                              const struct json_piece *piece, struct column_builder *to)
{
    if (UNLIKELY(!has_kind_of(shape->value.id, piece)) && !is_declared(rows))
        return refuse_value(rows, shape, piece, NOT_OF_TYPE);
    if (UNLIKELY(piece->kind == JSON_IS_NESTED) && shape->form == SHAPE_TEXT)
        return read_as_json(rows, shape, piece, to);
    faro_bytes text = piece->kind == JSON_IS_TEXT ? json_text_of(piece, &rows->room) : piece->text;
    enum misfit misfit = !text.data                  ? NOT_UTF8
                         : shape->form == SHAPE_TEXT ? FITS
                         : !text.size
                             ? NOT_OF_TYPE
                             : add_value(to, text, shape->value, &rows->column->text.notation);
    if (UNLIKELY(misfit))
        return refuse_value(rows, shape, piece,
                            misfit == NEEDS_DECIMAL_MARK ? NOT_OF_TYPE : misfit);
    if (to && shape->form == SHAPE_TEXT)
        column_add_string(to, text);
    return true;
}

static bool read_as_written(struct json_rows *rows, const struct shape *shape,
                            const struct json_piece *piece, struct column_builder *to)
{
    struct text_column *column = &rows->column->text;
    faro_bytes text;
    enum misfit misfit = is_utf8(piece->text) ? respell_json(piece, &text, &column->writing,
                                                             &column->notation, &rows->respelling)
                                              : NOT_UTF8;
    if (to && !misfit)
        column_add_string(to, text);
    return !misfit || refuse_value(rows, shape, piece, misfit);
}

/* ---- Nested values, whose members are on the stack from `first` on ---- */

/* NOLINTBEGIN(misc-no-recursion): the depth of the type bounds it */
static bool read_piece(struct json_rows *rows, struct shape *shape, const struct json_piece *piece,
                       struct column_builder *to);

/* The field of a key, or -1 for none, or -2 if the key is not Unicode. Keys mostly come in order.
 */
static inline ptrdiff_t find_field(struct json_rows *rows, const struct shape *shape,
                                   const struct json_piece *key, size_t likely)
{
    if (LIKELY(likely < shape->parts.count && !key->has_escapes &&
               bytes_equal(key->text, name_table_get(&shape->keys, likely))))
        return (ptrdiff_t)likely;
    faro_bytes text = json_text_of(key, &rows->room);
    return text.data ? name_table_find(&shape->keys, text) : -2;
}

/* The fields of the row itself are the columns. */
static inline struct column_builder *builder_of_field(const struct json_rows *rows, bool is_row,
                                                      struct column_builder *to, size_t field)
{
    return rows->only_checks ? NULL : is_row ? rows->columns[field].builder : &to->children[field];
}

static inline bool read_fields(struct json_rows *rows, struct shape *shape, size_t first,
                               struct column_builder *to, bool is_row)
{
    struct json_members *stack = &rows->file.members;
    uint64_t object = ++rows->objects;
    size_t found = 0;
    ptrdiff_t field = -1;
    for (size_t i = first, past = stack->list.count; i < past; i++) {
        struct json_member member = stack->list.items[i];
        rows->column = is_row ? NULL : rows->column;
        if (UNLIKELY((field = find_field(rows, shape, &member.key, (size_t)(field + 1))) < 0)) {
            if (is_row ? rows->ignores_other_keys : is_declared(rows))
                continue;
            return fail(rows, field == -1 ? NEW_KEY : BAD_KEY, member.key.text);
        }
        struct shape *part = &shape->parts.items[field];
        if (UNLIKELY(part->last_object == object))
            return fail(rows, REPEATED_KEY, member.key.text);
        part->last_object = object;
        found++;
        struct column_builder *builder = builder_of_field(rows, is_row, to, (size_t)field);
        rows->column = is_row ? &rows->columns[field] : rows->column;
        if ((builder || rows->only_checks) && !read_piece(rows, part, &member.value, builder))
            return !is_row && blame_part(rows, ".", member.key.text);
    }
    for (size_t i = 0; found < shape->parts.count && i < shape->parts.count; i++)
        if (shape->parts.items[i].last_object != object && builder_of_field(rows, is_row, to, i))
            column_add_null(builder_of_field(rows, is_row, to, i));
    return true;
}

/* A map lies in a vector as a list of structs does. */
static bool read_items(struct json_rows *rows, struct shape *shape, size_t first,
                       struct column_builder *to)
{
    struct json_members *stack = &rows->file.members;
    uint32_t count = (uint32_t)(stack->list.count - first);
    struct column_builder *items = to ? to->children : NULL;
    if (to)
        column_add_fixed(to, &count, sizeof count);
    if (to && shape->form == SHAPE_MAP)
        column_add_rows(items, NULL, count);
    for (size_t i = first; i < first + count; i++) {
        struct json_member member = stack->list.items[i];
        if (shape->form == SHAPE_LIST &&
            !read_piece(rows, shape->parts.items, &member.value, items))
            return blame_part(rows, "[]", FARO_EMPTY);
        if (shape->form == SHAPE_MAP && !(read_piece(rows, &shape->parts.items[0], &member.key,
                                                     to ? &items->children[0] : NULL) &&
                                          read_piece(rows, &shape->parts.items[1], &member.value,
                                                     to ? &items->children[1] : NULL)))
            return blame_part(rows, ".", member.key.text);
    }
    return true;
}

static bool read_piece(struct json_rows *rows, struct shape *shape, const struct json_piece *piece,
                       struct column_builder *to)
{
    if (piece->kind == JSON_IS_NULL) {
        if (to)
            column_add_null(to);
        return true;
    }
    if (UNLIKELY(rows->column->text.writing.form))
        return read_as_written(rows, shape, piece, to);
    if (shape->form <= SHAPE_TEXT)
        return read_plain(rows, shape, piece, to);
    if (shape->form == SHAPE_JSON)
        return read_as_json(rows, shape, piece, to);
    if (piece->kind != JSON_IS_NESTED || is_json_object(piece) == (shape->form == SHAPE_LIST))
        return refuse_value(rows, shape, piece, NOT_OF_TYPE);
    size_t first = rows->file.members.list.count;
    if (!push_members(&rows->file.members, *piece))
        return fail(rows, NO_MEMORY, FARO_EMPTY);
    if (to && shape->form == SHAPE_STRUCT)
        column_add_rows(to, NULL, 1);
    bool is_read = shape->form == SHAPE_STRUCT ? read_fields(rows, shape, first, to, false)
                                               : read_items(rows, shape, first, to);
    rows->file.members.list.count = first;
    return is_read;
}
/* NOLINTEND(misc-no-recursion) */

/* ---- Rows ---- */

static bool read_row(struct json_rows *rows, bool only_checks)
{
    const struct json_piece *value = &rows->file.value;
    rows->only_checks = only_checks;
    rows->column = rows->has_records ? NULL : rows->columns;
    struct column_builder *first = builder_of_field(rows, true, NULL, 0);
    if (!rows->has_records)
        return !(first || only_checks) || read_piece(rows, rows->row.parts.items, value, first);
    return is_json_object(value) ? read_fields(rows, &rows->row, 0, NULL, true)
                                 : fail(rows, NO_OBJECT, FARO_EMPTY);
}

static void explain_key(const struct json_rows *rows, struct error *error)
{
    const struct fault *fault = &rows->fault;
    struct buffer key = {0};
    buffer_printf(&key, "the key ");
    append_quoted(&key, fault->text, MOST_SHOWN);
    if (rows->column)
        buffer_printf(&key, " in column '%.100s%s'", rows->column->text.name, fault->place);
    if (fault->kind == NEW_KEY)
        error_permanent(
            error,
            "%s was in none of the rows that were sampled, and would be lost. To infer "
            "the columns from all rows, say %s-D %s=-1%s",
            buffer_text(&key), option_or(rows->base.table, "sample_size = -1").text,
            SQL_SAMPLE_SIZE,
            is_only_input(rows->base.table)
                ? ""
                : "; or name those that you want, as in columns = {'a': 'BIGINT', 'b': 'JSON'}");
    else
        error_permanent(
            error, "%s %s. To skip and count such rows, say -D %s=skip", buffer_text(&key),
            fault->kind == BAD_KEY ? "is not UTF-8" : "is there twice", PARAM_TABLE_BAD);
    buffer_free(&key);
}

/* As json_file_refuse. */
static int refuse_row(struct json_rows *rows, struct error *error)
{
    const struct fault *fault = &rows->fault;
    if (fault->kind == NO_MEMORY || rows->room.failed)
        return error_no_memory(error);
    if (fault->kind == BAD_VALUE)
        explain_misread(rows->base.table,
                        (struct misread){&rows->column->text, fault->place, fault->type,
                                         fault->text, fault->misfit},
                        error);
    else if (fault->kind == NO_OBJECT)
        error_permanent(error,
                        "the row is not an object. To skip and count such rows, say -D %s=skip%s",
                        PARAM_TABLE_BAD,
                        is_only_input(rows->base.table)
                            ? ""
                            : "; to read each as one value, read_json(..., records = false)");
    else
        explain_key(rows, error);
    return json_file_refuse(&rows->file, fault->kind != NEW_KEY && may_skip_misfit(fault->misfit),
                            error);
}

static int add_rows(struct row_reader *base, struct error *error)
{
    struct json_rows *rows = (struct json_rows *)base;
    for (size_t bytes = 0; wants_rows(base, bytes);) {
        int status = json_file_next(&rows->file, error);
        if (status <= 0)
            return status;
        if ((!rows->file.skips_bad_rows || read_row(rows, true)) && read_row(rows, false)) {
            base->builder.rows++;
            bytes += rows->file.value.text.size;
        } else if (refuse_row(rows, error)) {
            return -1;
        }
    }
    return 0;
}

/* ---- The range ---- */

static int open_rows(struct row_reader *base, struct error *error)
{
    struct json_rows *rows = (struct json_rows *)base;
    const struct table *table = base->table;
    rows->has_records = params_is_on(&table->params, PARAM_JSON_RECORDS);
    rows->ignores_other_keys = params_get(&table->params, PARAM_ALL_COLUMNS);
    if (!(rows->columns = allocate_zeroed(table->own_columns * sizeof *rows->columns, error)))
        return -1;
    for (size_t i = 0; i < table->own_columns; i++) {
        const struct typed_column *typed = &table->columns.list.items[i];
        struct json_column *column = &rows->columns[i];
        ptrdiff_t place = column_list_find(base->wanted, typed->name);
        *column = (struct json_column){text_column_named(table, typed->name),
                                       place < 0 ? NULL : &base->builder.columns[place]};
        if (name_table_add(&rows->row.keys, faro_text(column->text.key), error) ||
            !ARRAY_PUSH(&rows->row.parts, (struct shape){0}) ||
            !shape_of_type(&rows->row.parts.items[i], typed->type, &column->text.notation))
            return error_no_memory(error);
    }
    return json_file_open(&rows->file, table, base->range, error);
}

static void count_skipped(const struct row_reader *base, faro_task *task)
{
    const struct json_file *file = &((const struct json_rows *)base)->file;
    if (file->skips_bad_rows)
        faro_count(task, "Tables", table_tally_names[SKIPPED_BAD_ROWS], (int64_t)file->skipped);
}

static void close_rows(struct row_reader *base)
{
    struct json_rows *rows = (struct json_rows *)base;
    json_file_close(&rows->file);
    shape_free(&rows->row);
    free(rows->columns);
    buffer_free(&rows->room);
    respelling_free(&rows->respelling);
}

int select_json_rows(struct scan *scan, const struct input_range *range,
                     const struct input_file *file, struct buffer *sql, struct error *error)
{
    static const struct row_reading reading = {
        sizeof(struct json_rows), CASTS_READ_TEXT, open_rows, add_rows, count_skipped,
        .close = close_rows};
    struct column_list columns = {0};
    struct buffer type = {0};
    int status = 0;
    for (size_t i = 0; !status && i < scan->wanted.list.count; i++) {
        const struct typed_column *wanted = &scan->wanted.list.items[i];
        struct text_column column = text_column_named(scan->table, wanted->name);
        struct shape shape;
        buffer_truncate(&type, 0);
        if (shape_of_type(&shape, wanted->type, &column.notation))
            append_type_as_read(&type, &shape);
        status = !type.size || type.failed
                     ? error_no_memory(error)
                     : column_list_add(&columns, wanted->name, type.data, error);
        shape_free(&shape);
    }
    if (!status)
        status = select_rows(scan, range, file, &columns, &reading, sql, error);
    column_list_free(&columns);
    buffer_free(&type);
    return status;
}
