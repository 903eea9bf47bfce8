#include "format/jsonl/reader.h"

#include "base/escape.h"
#include "format/text/reader.h"

#define MOST_SHOWN 30
#define ADVISE_SKIPPING ". To skip and count such lines, say -D " PARAM_TABLE_BAD "=skip"

static int locate(const struct table_reader *table, struct error *error)
{
    const struct text_reader *lines = (struct text_reader *)((struct jsonl_reader *)table)->lines;
    return locate_line(&lines->window, table->range->path, table->params, table->row_offset, error);
}

/* ---- Rows ---- */

/* These return as table_refuse_row does. */
static int refuse_syntax(struct jsonl_reader *reader, faro_bytes line, size_t fault,
                         struct error *error)
{
    faro_bytes text = json_trim(line);
    bool is_document =
        reader->is_at_top && (*text.data == '[' || bytes_equal(text, faro_text("{")));
    struct buffer rest = {0};
    append_quoted(&rest, bytes_after(line, fault), MOST_SHOWN);
    if (is_document)
        error_permanent(error,
                        "a table in JSON Lines has an object on each line, but this file starts "
                        "with %s. Convert it, as with jq -c %s",
                        *text.data == '[' ? "an array" : "an object of several lines",
                        *text.data == '[' ? "'.[]'" : ".");
    else if (*text.data != '{')
        error_permanent(error, "the line is not a JSON object, but %s" ADVISE_SKIPPING,
                        buffer_text(&rest));
    else if (fault == line.size)
        error_permanent(error, "the line ends before its object does" ADVISE_SKIPPING);
    else
        error_permanent(error, "the JSON is malformed at character %zu, before %s" ADVISE_SKIPPING,
                        fault + 1, buffer_text(&rest));
    buffer_free(&rest);
    return table_refuse_row(&reader->cells.table, !is_document, error);
}

/* 1 if the piece now is plain text. */
static int unescape(struct jsonl_reader *reader, struct json_piece *piece, struct error *error)
{
    struct buffer *room = &reader->unescaped;
    /* With room for the whole line, what is there never moves. */
    if (!room->size) {
        if (!buffer_extend(room, reader->line_size + COPY_SLACK))
            return error_no_memory(error);
        room->size = 0;
    }
    char *start = room->data + room->size, *end = json_unescape(start, piece->text);
    if (!end) {
        error_permanent(error, "a string has \\u0000 or half of a surrogate pair, which no cell "
                               "can hold" ADVISE_SKIPPING);
        return table_refuse_row(&reader->cells.table, true, error);
    }
    *piece = (struct json_piece){bytes_of(start, (size_t)(end - start)), JSON_IS_TEXT, false};
    room->size += piece->text.size;
    return 1;
}

static int take_new_keys(struct jsonl_reader *reader, struct error *error)
{
    name_table_clear(&reader->keys);
    reader->are_keys_placed = false;
    for (size_t i = 0; i < reader->members.list.count; i++) {
        faro_bytes key = reader->members.list.items[i].key.text;
        if (name_table_find(&reader->keys, key) >= 0) {
            error_permanent(error, "the object has the key '%.*s' twice" ADVISE_SKIPPING,
                            (int)MIN(key.size, 100), key.data);
            return table_refuse_row(&reader->cells.table, true, error);
        }
        if (name_table_add(&reader->keys, key, error))
            return -1;
    }
    return 1;
}

/* 1 with a row, 0 if the line is to be passed over, or -1. */
static int take_line(struct jsonl_reader *reader, faro_bytes line, struct error *error)
{
    size_t fault;
    int status = json_split_object(line, &reader->members, &fault);
    if (status <= 0)
        return status ? error_no_memory(error) : refuse_syntax(reader, line, fault, error);
    reader->line_size = line.size;
    reader->unescaped.size = 0;
    /* A row cannot be skipped once the job has begun on its fields. */
    bool unescapes_all = reader->cells.table.options.skips_bad_rows;
    bool has_same_keys = reader->members.list.count == reader->keys.ends.count;
    for (size_t i = 0; i < reader->members.list.count; i++) {
        struct json_member *member = &reader->members.list.items[i];
        if ((member->key.has_escapes && (status = unescape(reader, &member->key, error)) <= 0) ||
            (unescapes_all && member->value.has_escapes &&
             (status = unescape(reader, &member->value, error)) <= 0))
            return status;
        has_same_keys =
            has_same_keys && bytes_equal(member->key.text, name_table_get(&reader->keys, i));
    }
    return has_same_keys ? 1 : take_new_keys(reader, error);
}

static int next_row(struct reader *base, struct batch *batch, struct error *error)
{
    struct jsonl_reader *reader = (struct jsonl_reader *)base;
    int status = 0;
    while (!status) {
        if (reader->taken == reader->batch.count) {
            reader->taken = reader->batch.count = 0;
            if ((status = reader->lines->next(reader->lines, &reader->batch, error)) <= 0)
                return status;
        }
        batch->records[0] = reader->batch.records[reader->taken++];
        cell_reader_begin_row(&reader->cells, batch->records[0].position);
        bool is_blank = !json_trim(batch->records[0].value).size;
        status = is_blank ? 0 : take_line(reader, batch->records[0].value, error);
        reader->is_at_top &= is_blank;
    }
    batch->count = 1;
    return status;
}

/* ---- Columns ---- */

static int adopt_columns(struct reader *base, faro_bytes names, faro_bytes types,
                         struct error *error)
{
    struct jsonl_reader *reader = (struct jsonl_reader *)base;
    reader->are_keys_placed = false;
    for (faro_bytes name, type; cut_field(&names, &name);) {
        struct jsonl_column column = {cell_type_of(cut_field(&types, &type) ? type.data : "").kind,
                                      -1};
        if (name_table_find(&reader->names, name) < 0 &&
            (name_table_add(&reader->names, name, error) ||
             cell_reader_add_column(&reader->cells, name, error) ||
             (!ARRAY_PUSH(&reader->columns, column) && error_no_memory(error))))
            return -1;
    }
    return 0;
}

static int expect_columns(struct reader *base, size_t count, struct error *error)
{
    (void)error;
    struct jsonl_reader *reader = (struct jsonl_reader *)base;
    reader->allowed = count;
    reader->allows_any_key = reader->are_keys_placed = false;
    return 0;
}

static int place_keys(struct jsonl_reader *reader, struct error *error)
{
    for (size_t i = 0; i < reader->columns.count; i++)
        reader->columns.items[i].member = -1;
    for (size_t i = 0; i < reader->members.list.count; i++) {
        faro_bytes key = name_table_get(&reader->keys, i);
        ptrdiff_t column = name_table_find(&reader->names, key);
        if (column >= 0)
            reader->columns.items[column].member = (ptrdiff_t)i;
        if (!reader->allows_any_key && (size_t)column >= reader->allowed) {
            error_permanent(error,
                            "the key '%.100s' would be lost, since it is not among the columns at "
                            "the start of the input. Have more of that looked at, as with "
                            "-D " PARAM_TABLE_SCHEMA_SIZE "=1G, or name the columns that you want",
                            key.data);
            return table_refuse_row(&reader->cells.table, false, error);
        }
    }
    reader->are_keys_placed = true;
    return 0;
}

static bool is_of_kind(enum json_kind value, enum cell_kind column)
{
    return value == JSON_IS_NULL || column == CELL_OTHER ||
           (value == JSON_IS_NUMBER  ? holds_numbers(column)
            : value == JSON_IS_TRUTH ? column == CELL_BOOLEAN
            : value == JSON_IS_TEXT  ? column == CELL_TEXT
                                     : column == CELL_JSON || column == CELL_NESTED);
}

static int set_cell(struct jsonl_reader *reader, size_t place, bool is_field, struct error *error)
{
    struct jsonl_column column = reader->columns.items[place];
    if (column.member < 0) {
        cell_reader_set(&reader->cells, place, cell_reader_stand_in(&reader->cells, LOST_ABSENCE));
        return 0;
    }
    struct json_piece *value = &reader->members.list.items[column.member].value;
    if (value->has_escapes && unescape(reader, value, error) < 0)
        return -1;
    if (value->kind == JSON_IS_TEXT && column.kind == CELL_DOUBLE &&
        is_json_non_finite(value->text))
        value->kind = JSON_IS_NUMBER;
    if (is_field && value->kind == JSON_IS_TEXT && !value->text.size) {
        cell_reader_set(&reader->cells, place,
                        cell_reader_stand_in(&reader->cells, LOST_EMPTY_TEXT));
        return 0;
    }
    if (is_field && !is_of_kind(value->kind, column.kind))
        cell_reader_count(&reader->cells, LOST_TYPE);
    bool is_nan = !is_field && value->kind == JSON_IS_NUMBER && *value->text.data == 'N';
    cell_reader_set(&reader->cells, place, is_nan ? FARO_EMPTY : value->text);
    return 0;
}

static int read_columns(struct reader *base, const struct column_request *request,
                        struct column_values *values, struct error *error)
{
    struct jsonl_reader *reader = (struct jsonl_reader *)base;
    if (!reader->are_keys_placed && place_keys(reader, error))
        return -1;
    for (size_t i = 0; i < request->count; i++)
        if (set_cell(reader, request->places[i], request->type == COLUMN_FIELDS, error))
            return -1;
    return table_read_columns(base, request, values, error);
}

/* ---- The whole ---- */

static double expansion(const struct reader *base)
{
    const struct reader *lines = ((const struct jsonl_reader *)base)->lines;
    return window_expansion(&((const struct text_reader *)lines)->window);
}

static void close_jsonl(struct reader *base)
{
    struct jsonl_reader *reader = (struct jsonl_reader *)base;
    reader_close(reader->lines);
    cell_reader_close(&reader->cells);
    ARRAY_FREE(&reader->members.list);
    ARRAY_FREE(&reader->columns);
    name_table_free(&reader->keys);
    name_table_free(&reader->names);
    buffer_free(&reader->unescaped);
    free(reader);
}

struct reader *jsonl_open(const struct input_range *range, const struct params *params,
                          struct error *error)
{
    struct jsonl_reader *reader = allocate_zeroed(sizeof *reader, error);
    if (!reader)
        return NULL;
    struct reader *base = &reader->cells.table.base;
    if (cell_reader_open(&reader->cells, range, params, error) ||
        !(reader->lines = open_text_as(range, SINGLE_SHAPE, params, error))) {
        close_jsonl(base);
        return NULL;
    }
    reader->is_at_top = !range->start;
    reader->allows_any_key = true;
    reader->cells.table.locate = locate;
    base->next = next_row;
    base->close = close_jsonl;
    base->read_columns = read_columns;
    base->expect_columns = expect_columns;
    base->adopt_columns = adopt_columns;
    base->expansion = expansion;
    return base;
}
