/* CSV and TSV files as a table: its options, and how it gets its columns. */
#include "base/json_text.h"
#include "format/csv/grouping.h"
#include "sql/tables/csv/file.h"
#include "sql/tables/csv/rows.h"
#include "sql/tables/text/sample.h"

#include <stdio.h>
#include <strings.h>

/* For options alone. */
#define PARAM_COLUMN_NAMES "faro.table.names" /* JSON: [NAME, ...] */
#define PARAM_HEADER_OPTION "faro.table.header"

#define MOST_COLUMNS 10000

/* ---- Options ---- */

static bool spell_separator(json_t *value, struct buffer *to)
{
    return spell_text(value, to) && (to->size == 1 || !strcmp(buffer_text(to), "\\t"));
}

static bool spell_character(json_t *value, struct buffer *to)
{
    if (!spell_text(value, to) || to->size > 1)
        return false;
    buffer_printf(to, "%s", to->size ? "" : "none");
    return true;
}

static const struct table_option options[] = {
    {"header", PARAM_HEADER_OPTION, spell_switch},
    {"delim", PARAM_TABLE_SEPARATOR, spell_separator},
    {"delimiter", PARAM_TABLE_SEPARATOR, spell_separator},
    {"sep", PARAM_TABLE_SEPARATOR, spell_separator},
    {"quote", PARAM_TABLE_QUOTE, spell_character},
    {"escape", PARAM_TABLE_ESCAPE, spell_character},
    {"comment", PARAM_TABLE_COMMENT, spell_character},
    {"skip", PARAM_TABLE_SKIP, spell_integer},
    {"max_line_size", PARAM_TABLE_ROW_LIMIT, spell_integer},
    {"ignore_errors", PARAM_TABLE_BAD, spell_skipping},
    {"compression", PARAM_INPUT_CODEC, spell_compression},
    {"encoding", SQL_ENCODING, spell_encoding},
    {"nullstr", PARAM_NULL_TEXTS, spell_list},
    {"allow_quoted_nulls", PARAM_QUOTED_NULLS, spell_switch},
    {"decimal_separator", PARAM_TABLE_DECIMAL, spell_text},
    {"dateformat", SQL_DATE_FORMAT, spell_text},
    {"timestampformat", SQL_TIMESTAMP_FORMAT, spell_text},
    {"types", PARAM_COLUMN_TYPES, spell_texts},
    {"dtypes", PARAM_COLUMN_TYPES, spell_texts},
    {"column_types", PARAM_COLUMN_TYPES, spell_texts},
    {"columns", PARAM_ALL_COLUMNS, spell_object},
    {"names", PARAM_COLUMN_NAMES, spell_list},
    {"column_names", PARAM_COLUMN_NAMES, spell_list},
    {"all_varchar", SQL_ALL_VARCHAR, spell_switch},
    {"sample_size", SQL_SAMPLE_SIZE, spell_integer},
    {"union_by_name", SQL_UNION_BY_NAME, spell_switch},
    {"auto_detect", NULL, spell_true},
    {"parallel", NULL, spell_switch},
    {0},
};

/* ---- The sample ---- */

struct surveyed_column {
    char *key;
    struct cell_sample sample;
    bool is_spare;   /* it has no name, and so far no value */
    ptrdiff_t place; /* in the file at hand, or -1 */
};

struct survey {
    struct table *table;
    ARRAY(struct surveyed_column) columns;
    bool has_header, has_said_header;
};

static int add_surveyed_column(struct survey *survey, const char *key, ptrdiff_t place,
                               bool is_spare, struct error *error)
{
    struct surveyed_column column = {strdup(key), .is_spare = is_spare, .place = place};
    if (column.key && ARRAY_PUSH(&survey->columns, column))
        return 0;
    free(column.key);
    return error_no_memory(error);
}

/* What a later file lacks or adds is for its tasks to refuse, unless the files are united. */
static int place_columns(struct survey *survey, const struct csv_file *file, struct error *error)
{
    struct table *table = survey->table;
    const struct table_reader *reader = &file->reader;
    faro_bytes names = buffer_bytes(&file->names.fields), name;
    bool is_first = !survey->columns.count, is_taken[MOST_COLUMNS] = {0};
    if (MAX(reader->columns, survey->columns.count) > MOST_COLUMNS)
        return error_permanent(error, "%s: a table can have at most %d columns",
                               reader->range->path, MOST_COLUMNS);
    for (size_t i = 0; i < survey->columns.count; i++) {
        struct surveyed_column *column = &survey->columns.items[i];
        if ((column->place = csv_find_column(file, column->key)) >= 0)
            is_taken[column->place] = true;
    }
    if (!is_first && !params_is_on(&table->params, SQL_UNION_BY_NAME))
        return 0;
    for (size_t i = 0; cut_field(&names, &name); i++)
        if (!is_taken[i] && add_surveyed_column(survey, name.data, (ptrdiff_t)i,
                                                reader->has_spare_column && !names.size, error))
            return -1;
    if (!is_first || !reader->columns)
        return 0;
    survey->has_header = reader->header.size;
    return (table->first_file = strdup(reader->range->path)) ? 0 : error_no_memory(error);
}

static void survey_cell(struct surveyed_column *column, struct csv_file *file,
                        const struct notation *notation)
{
    faro_bytes text = trim_spaces(csv_text(file, (size_t)column->place));
    if (!text.size)
        return;
    column->is_spare = false;
    if (sample_cell(&column->sample, &file->style, text, notation))
        column->sample.may_group_thousands |=
            file->reader.dialect.separator == ';' && may_group_thousands(text);
}

static int sample_stretch(struct stretch *stretch, void *context, struct error *error)
{
    struct survey *survey = context;
    struct csv_file file;
    struct notation notation = notation_of_table(survey->table);
    int status = csv_file_open(&file, survey->table, &stretch->range, error) ||
                         place_columns(survey, &file, error)
                     ? -1
                     : 1;
    notation.point = file.reader.options.point;
    for (faro_bytes row;
         status > 0 && (status = table_reader_next(&file.reader, &row, error)) > 0;) {
        for (size_t i = 0; i < survey->columns.count; i++)
            if (survey->columns.items[i].place >= 0)
                survey_cell(&survey->columns.items[i], &file, &notation);
        status = stretch_take_row(stretch, row.size);
    }
    if (!status)
        stretch->expansion = window_expansion(&file.reader.window);
    csv_file_close(&file);
    return status;
}

/* ---- Names and types ---- */

/* Those that the query gives, from the first column on. The caller owns them. */
static json_t *given_names(const struct params *params)
{
    json_t *columns = params_get_json(params, PARAM_ALL_COLUMNS);
    json_t *names = columns ? json_array() : params_get_json(params, PARAM_COLUMN_NAMES);
    for (void *at = json_object_iter(columns); at; at = json_object_iter_next(columns, at))
        json_array_append_new(names, json_string(json_object_iter_key(at)));
    json_decref(columns);
    return names;
}

static int check_given_names(const struct survey *survey, json_t *names, struct error *error)
{
    const struct table *table = survey->table;
    size_t count = json_array_size(names);
    if (count > survey->columns.count ||
        (count < survey->columns.count && params_get(&table->params, PARAM_ALL_COLUMNS)))
        return error_permanent(error, "%s has %zu columns, but the query names %zu",
                               table->first_file, survey->columns.count, count);
    for (size_t i = 0; !survey->has_said_header && i < count; i++)
        if (strcasecmp(json_string_value(json_array_get(names, i)), survey->columns.items[i].key) !=
            0)
            return error_permanent(
                error,
                "the first row of %s is not the names that the query gives. Say "
                "header = true if it is a header, or header = false if it is data",
                table->first_file);
    return 0;
}

/* A query that says header = false is written for DuckDB's names, which count from 0. */
static void append_name(const struct survey *survey, json_t *names, size_t index, struct buffer *to)
{
    int digits = snprintf(NULL, 0, "%zu", survey->columns.count - 1);
    if (index < json_array_size(names))
        buffer_printf(to, "%s", json_string_value(json_array_get(names, index)));
    else if (!survey->has_header && params_get(&survey->table->params, PARAM_HEADER_OPTION))
        buffer_printf(to, "column%0*zu", digits, index);
    else
        buffer_printf(to, "%s", survey->columns.items[index].key);
}

static int add_columns(struct survey *survey, struct duck *duck, struct error *error)
{
    struct table *table = survey->table;
    const struct params *params = &table->params;
    json_t *names = given_names(params), *types = params_get_json(params, PARAM_COLUMN_TYPES);
    struct column_list given = {0};
    struct buffer name = {0};
    int status = check_given_names(survey, names, error);
    for (size_t i = 0; !status && i < MIN(json_array_size(types), survey->columns.count); i++) {
        buffer_truncate(&name, 0);
        append_name(survey, names, i, &name);
        status = add_given_type(&given, buffer_text(&name),
                                json_string_value(json_array_get(types, i)), duck, error);
    }
    if (!status)
        status = read_given_types(params, types ? PARAM_COLUMN_TYPES : PARAM_ALL_COLUMNS, duck,
                                  &given, error);
    for (size_t i = 0; !status && i < survey->columns.count; i++) {
        buffer_truncate(&name, 0);
        append_name(survey, names, i, &name);
        status = add_sampled_column(table, buffer_text(&name), survey->columns.items[i].key,
                                    &survey->columns.items[i].sample, &given, error);
    }
    json_decref(names);
    json_decref(types);
    column_list_free(&given);
    buffer_free(&name);
    return status ? -1 : check_typed_names(table, PARAM_COLUMN_TYPES, "types", error);
}

/* A separator at the end of the header makes no column, unless the query or the sample uses it. */
static void drop_spare_columns(struct survey *survey)
{
    json_t *names = given_names(&survey->table->params);
    size_t kept = 0;
    for (size_t i = 0; i < survey->columns.count; i++) {
        if (survey->columns.items[i].is_spare && i >= json_array_size(names))
            free(survey->columns.items[i].key);
        else
            survey->columns.items[kept++] = survey->columns.items[i];
    }
    survey->columns.count = kept;
    json_decref(names);
}

static int describe(struct table *table, struct duck *duck, struct error *error)
{
    struct params *params = &table->params;
    const char *header = params_get(params, PARAM_HEADER_OPTION);
    if (header && params_set(params, PARAM_TABLE_HEADER, header, error))
        return -1;
    struct survey survey = {table, .has_said_header = params_get(params, PARAM_TABLE_HEADER)};
    int status = take_sample(table, duck, sample_stretch, &survey, error);
    drop_spare_columns(&survey);
    json_t *all = params_get_json(params, PARAM_ALL_COLUMNS);
    bool is_empty = !survey.columns.count;
    for (void *at = json_object_iter(all); !status && is_empty && at;
         at = json_object_iter_next(all, at))
        status = add_surveyed_column(&survey, json_object_iter_key(at), -1, false, error);
    json_decref(all);
    if (!status)
        status = survey.columns.count
                     ? add_columns(&survey, duck, error)
                     : error_permanent(error, "%s is empty, so the table's columns are not known",
                                       table->files.files.items->path);
    for (size_t i = 0; i < survey.columns.count; i++)
        free(survey.columns.items[i].key);
    ARRAY_FREE(&survey.columns);
    return status;
}

const struct table_format csv_table_format = {
    .name = "csv",
    .other_name = "tsv",
    .extensions = (const char *const[]){".csv", ".tsv", ".tab", NULL},
    .functions = (const char *const[]){"read_csv", "read_csv_auto", NULL},
    .options = options,
    .cutting = CUT_BY_CODEC,
    .takes_types = true,
    .describe = describe,
    .select = select_csv_rows,
};
