#include "format/typed/output_columns.h"

#include "base/escape.h"
#include "base/numbers/number.h"
#include "base/units.h"
#include "format/csv/table.h"
#include "format/parameters.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#define TYPE_ROOM 24
#define MOST_SHOWN 60

struct output_columns output_columns_of(const struct output_request *request)
{
    return (struct output_columns){request->key_type, request->value_type,
                                   .params = request->params};
}

void output_columns_free(struct output_columns *columns)
{
    for (size_t i = 0; i < columns->list.count; i++) {
        free(columns->list.items[i].type);
        buffer_free(&columns->list.items[i].respelled);
    }
    ARRAY_FREE(&columns->list);
    name_table_free(&columns->names);
    buffer_free(&columns->header);
    buffer_free(&columns->header_types);
    buffer_free(&columns->header_key);
}

int output_columns_take_header(struct output_columns *columns, struct table_header header,
                               struct error *error)
{
    columns->takes_fields = true;
    buffer_append(&columns->header, header.names.data, header.names.size);
    buffer_append(&columns->header_types, header.types.data, header.types.size);
    if (header.key.size)
        buffer_append(&columns->header_key, header.key.data, header.key.size);
    return columns->header.failed || columns->header_types.failed || columns->header_key.failed
               ? error_no_memory(error)
               : 0;
}

/* ---- What the user declares ---- */

static bool read_decimal_type(const char *word, char type[TYPE_ROOM])
{
    if (strncasecmp(word, "decimal(", strlen("decimal(")) != 0)
        return false;
    char *rest;
    long digits = strtol(word + strlen("decimal("), &rest, 10);
    long scale = *rest == ',' ? strtol(rest + 1, &rest, 10) : 0;
    return digits >= 1 && digits <= MOST_DECIMAL_DIGITS && scale >= 0 && scale <= digits &&
           !strcmp(rest, ")") && snprintf(type, TYPE_ROOM, "DECIMAL(%ld,%ld)", digits, scale);
}

static bool read_type(const char *word, char type[TYPE_ROOM])
{
    static const char *const types[][2] = {
        {"text", "VARCHAR"},    {"integer", "BIGINT"}, {"double", "DOUBLE"},
        {"boolean", "BOOLEAN"}, {"date", "DATE"},      {"timestamp", "TIMESTAMP"},
        {"json", "JSON"},       {"bytes", "BLOB"},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (!strcasecmp(word, types[i][0]) || !strcasecmp(word, types[i][1]))
            return snprintf(type, TYPE_ROOM, "%s", types[i][1]);
    return read_decimal_type(word, type);
}

/* Before the columns are known, this checks only the type. */
static int declare(struct output_columns *columns, char *item, struct error *error)
{
    char *colon = strrchr(item, ':'), type[TYPE_ROOM];
    if (!colon || !read_type(colon + 1, type))
        return error_permanent(error,
                               "-D " PARAM_OUTPUT_TYPES
                               " takes a list such as price:double,day:date"
                               ", not '%.100s'. The types are text, integer, double, "
                               "decimal(DIGITS,SCALE), boolean, date, timestamp, json and bytes",
                               item);
    *colon = '\0';
    if (!columns->list.count)
        return 0;
    ptrdiff_t number = find_name(buffer_bytes(&columns->names.fields), faro_text(item));
    if (number < 0) {
        struct buffer listed = {0};
        list_names(buffer_bytes(&columns->names.fields), &listed);
        error_permanent(error, "-D %s names '%.100s', but the output's columns are %s",
                        PARAM_OUTPUT_TYPES, item, buffer_text(&listed));
        buffer_free(&listed);
        return -1;
    }
    struct output_column *column = &columns->list.items[number];
    free(column->type);
    *column = (struct output_column){strdup(type), cell_type_of(type), .is_declared = true};
    return column->type ? 0 : error_no_memory(error);
}

static int read_list(const struct params *params, const char *name, struct buffer *fields,
                     struct error *error)
{
    const char *list = params_get(params, name);
    int status = list && *list ? split_list(list, fields) : 1;
    if (!status)
        return error_permanent(error, "-D %s takes a list with commas, not '%s'", name, list);
    return status < 0 ? error_no_memory(error) : 0;
}

static int read_declared_types(struct output_columns *columns, struct error *error)
{
    struct buffer items = {0};
    int status = read_list(columns->params, PARAM_OUTPUT_TYPES, &items, error);
    for (size_t at = 0, size; !status && at < items.size; at += size + 1) {
        char *item = items.data + at, *colon = strrchr(item, ':');
        /* The list has been cut at a decimal's own comma. */
        if (colon && strchr(colon, '(') && !strchr(colon, ')') &&
            at + strlen(item) + 1 < items.size)
            item[strlen(item)] = ',';
        size = strlen(item);
        status = declare(columns, item, error);
    }
    buffer_free(&items);
    return status;
}

/* ---- Settling ---- */

/* As a CSV header is read: no name is empty, and none comes twice. */
static int add_column(struct output_columns *columns, faro_bytes name, const char *type,
                      struct error *error)
{
    struct buffer unique = {0};
    size_t number = columns->list.count + 1;
    append_as_utf8(&unique, name);
    if (!name.size)
        buffer_printf(&unique, "column%zu", number);
    while (!unique.failed && name_table_find(&columns->names, buffer_bytes(&unique)) >= 0)
        buffer_printf(&unique, "_%zu", number);
    struct output_column column = {strdup(*type ? type : "VARCHAR"), .holds = cell_type_of(type)};
    bool fits = !unique.failed && column.type && ARRAY_PUSH(&columns->list, column);
    if (!fits)
        free(column.type);
    int status = fits ? name_table_add(&columns->names, buffer_bytes(&unique), error)
                      : error_no_memory(error);
    buffer_free(&unique);
    return status;
}

static bool is_number(faro_type type)
{
    return type == FARO_LONG || type == FARO_DOUBLE;
}

static int add_columns(struct output_columns *columns, faro_bytes names, struct error *error)
{
    faro_bytes types = buffer_bytes(&columns->header_types), name, type;
    while (cut_field(&names, &name)) {
        faro_type own = !columns->list.count && is_number(columns->key_type) ? columns->key_type
                        : !names.size                                        ? columns->value_type
                                                                             : FARO_TEXT;
        if (!cut_field(&types, &type))
            type = FARO_EMPTY;
        if (add_column(columns, name, is_number(own) ? number_column_type(own) : type.data, error))
            return -1;
    }
    return 0;
}

static faro_bytes default_names(const struct output_columns *columns)
{
    static const char both[] = "key\0value";
    if (columns->takes_fields ||
        (columns->key_type != FARO_NONE && columns->value_type != FARO_NONE))
        return bytes_of(both, sizeof both);
    return columns->key_type == FARO_NONE ? bytes_of("value", sizeof "value")
                                          : bytes_of("key", sizeof "key");
}

int output_columns_settle(struct output_columns *columns, struct error *error)
{
    const char *missing = params_get(columns->params, PARAM_TABLE_MISSING);
    const char *point = params_get(columns->params, PARAM_TABLE_DECIMAL);
    columns->missing = faro_text(missing ? missing : "");
    columns->has_decimal_commas = point && *point == ',';
    struct buffer given = {0};
    int status = read_list(columns->params, PARAM_OUTPUT_NAMES, &given, error);
    faro_bytes names = buffer_bytes(given.size ? &given : &columns->header);
    columns->are_named = names.size;
    if (!status)
        status = add_columns(columns, names.size ? names : default_names(columns), error);
    buffer_free(&given);
    return status ? -1 : read_declared_types(columns, error);
}

int output_columns_check(const struct output_request *request, struct error *error)
{
    struct output_columns columns = output_columns_of(request);
    bool failed = options_check_names(table_parameters, "table.", request->params, error) ||
                  read_list(request->params, PARAM_OUTPUT_NAMES, &columns.header, error) ||
                  read_declared_types(&columns, error);
    output_columns_free(&columns);
    return failed ? -1 : 0;
}

int output_columns_check_header(const struct params *params, struct table_header header,
                                struct error *error)
{
    struct output_columns columns = {FARO_TEXT, FARO_TEXT, .params = params};
    bool failed = output_columns_take_header(&columns, header, error) ||
                  output_columns_settle(&columns, error);
    output_columns_free(&columns);
    return failed ? -1 : 0;
}

/* ---- Records ---- */

/* People write +7, 007, .5 and 1,5. */
static bool respell_number(const struct output_columns *columns, struct output_column *column)
{
    faro_bytes text = column->cell;
    bool is_negative = *text.data == '-';
    text = bytes_after(text, is_negative || *text.data == '+');
    while (text.size > 1 && *text.data == '0' && isdigit((unsigned char)text.data[1]))
        text = bytes_after(text, 1);
    struct buffer *to = &column->respelled;
    buffer_truncate(to, 0);
    buffer_append(to, "-", is_negative);
    buffer_append(to, "0", text.size && strchr(".,", *text.data));
    buffer_append(to, text.data, text.size);
    /* A point may then group thousands, and must not pass for a decimal one. */
    for (size_t i = 0; columns->has_decimal_commas && i < to->size; i++)
        if (to->data[i] == ',' || to->data[i] == '.')
            to->data[i] = to->data[i] == ',' ? '.' : ',';
    column->cell = buffer_bytes(to);
    return !to->failed;
}

static bool set_cell(struct output_columns *columns, size_t number, faro_bytes text)
{
    if (number >= columns->list.count)
        return true;
    struct output_column *column = &columns->list.items[number];
    bool is_converted =
        column->is_declared && column->holds.kind != CELL_TEXT && strcmp(column->type, "BLOB") != 0;
    if (is_converted && bytes_equal(text = trim_spaces(text), columns->missing))
        text.size = 0;
    if (!text.size && (columns->takes_fields || is_converted)) {
        column->cell = (faro_bytes){0};
        return true;
    }
    column->cell = text.size ? text : FARO_EMPTY;
    return !is_converted || !holds_numbers(column->holds.kind) || respell_number(columns, column);
}

static bool set_cells(struct output_columns *columns, faro_bytes bytes, faro_type type,
                      char *digits, size_t *count)
{
    int64_t whole;
    double real;
    if (is_number(type)) {
        char *end = type == FARO_LONG && long_decode(bytes, &whole) ? print_long(digits, whole)
                    : double_decode(bytes, &real)                   ? print_double(digits, real)
                                                                    : digits;
        if (*count < columns->list.count)
            columns->list.items[*count].cell = bytes_of(digits, (size_t)(end - digits));
        ++*count;
        return true;
    }
    if (type == FARO_TEXT && !columns->takes_fields)
        return set_cell(columns, (*count)++, bytes);
    for (faro_bytes field; cut_field(&bytes, &field);)
        if (!set_cell(columns, (*count)++, field))
            return false;
    return true;
}

int output_columns_cut(struct output_columns *columns, faro_bytes key, faro_bytes value,
                       struct error *error)
{
    size_t count = 0, width = columns->list.count;
    if (!set_cells(columns, key, columns->key_type, columns->digits[0], &count) ||
        !set_cells(columns, value, columns->value_type, columns->digits[1], &count))
        return error_no_memory(error);
    while (!columns->are_named && count < width)
        columns->list.items[count++].cell = (faro_bytes){0};
    if (LIKELY(count == width))
        return 0;
    if (!columns->are_named)
        return error_permanent(error, "a row has %zu cells, which need names: say -D %s=LIST",
                               count, PARAM_OUTPUT_NAMES);
    const char *given = params_get(columns->params, PARAM_OUTPUT_NAMES);
    return error_permanent(error, "%s names %zu column%s, but the job writes %zu",
                           given && *given ? "-D " PARAM_OUTPUT_NAMES : "the header", width,
                           plural(width), count);
}

void output_columns_explain(const struct output_columns *columns, size_t number, struct buffer *to)
{
    const struct output_column *column = &columns->list.items[number];
    const char *name = name_table_get(&columns->names, number).data;
    if (column->holds.kind == CELL_TEXT)
        buffer_printf(to,
                      ", which is not UTF-8. Convert the input with iconv, or write Parquet with "
                      "-D " PARAM_OUTPUT_TYPES "=%.100s:bytes",
                      name);
    else
        buffer_printf(to,
                      ", which its type %.200s cannot hold exactly. Name another, as with "
                      "-D " PARAM_OUTPUT_TYPES "=%.100s:%s",
                      column->type, name,
                      column->holds.kind == CELL_INTEGER ? "double, or :text"
                      : column->holds.kind == CELL_DOUBLE && !column->is_declared
                          ? "text or :decimal(38,9), or :double to round numbers"
                          : "text");
}

int output_columns_refuse(const struct output_columns *columns, size_t number, struct error *error)
{
    struct buffer rest = {0};
    append_quoted(&rest, columns->list.items[number].cell, MOST_SHOWN);
    output_columns_explain(columns, number, &rest);
    error_permanent(error, "the output's column '%.100s' has %s",
                    name_table_get(&columns->names, number).data, buffer_text(&rest));
    buffer_free(&rest);
    return -1;
}
