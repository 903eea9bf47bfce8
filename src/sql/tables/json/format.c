/* JSON files as a table: its options, and how it gets its columns. */
#include "base/json_text.h"
#include "format/csv/table.h"
#include "sql/tables/description.h"
#include "sql/tables/json/guess.h"
#include "sql/tables/json/rows.h"
#include "sql/tables/selection.h"
#include "sql/tables/text/columns.h"
#include "sql/tables/text/sample.h"

/* For options alone. */
#define PARAM_MOST_DEPTH "faro.table.json.depth"
#define PARAM_KEYS_OF_MAP "faro.table.json.map.keys"
#define PARAM_LEAST_SHARE "faro.table.json.map.share"

#define MOST_DEPTH 64
/* As DuckDB has them. */
#define KEYS_OF_MAP 200
#define LEAST_SHARE 0.1
#define ONLY_COLUMN "json"

/* ---- Options ---- */

static bool is_auto(json_t *value)
{
    return json_is_string(value) && !strcmp(json_string_value(value), "auto");
}

static bool spell_form(json_t *value, struct buffer *to)
{
    static const char *const forms[] = {"newline_delimited", "nd", "array", "unstructured"};
    for (size_t i = 0; json_is_string(value) && i < COUNT_OF(forms); i++)
        if (!strcmp(json_string_value(value), forms[i]))
            return spell_text(value, to);
    return is_auto(value);
}

static bool spell_records(json_t *value, struct buffer *to)
{
    return is_auto(value) || spell_switch(value, to);
}

/* In millionths, since a fraction's text would depend on the locale. */
static bool spell_share(json_t *value, struct buffer *to)
{
    buffer_printf(to, "%.0f", json_number_value(value) * 1e6);
    return json_is_number(value);
}

static const struct table_option options[] = {
    {"format", PARAM_JSON_FORM, spell_form},
    {"records", PARAM_JSON_RECORDS, spell_records},
    {"columns", PARAM_ALL_COLUMNS, spell_object},
    {"types", PARAM_COLUMN_TYPES, spell_object},
    {"sample_size", SQL_SAMPLE_SIZE, spell_integer},
    {"union_by_name", SQL_UNION_BY_NAME, spell_switch},
    {"maximum_depth", PARAM_MOST_DEPTH, spell_integer},
    {"map_inference_threshold", PARAM_KEYS_OF_MAP, spell_integer},
    {"field_appearance_threshold", PARAM_LEAST_SHARE, spell_share},
    {"maximum_object_size", PARAM_RECORD_LIMIT, spell_integer},
    {"dateformat", SQL_DATE_FORMAT, spell_text},
    {"date_format", SQL_DATE_FORMAT, spell_text},
    {"timestampformat", SQL_TIMESTAMP_FORMAT, spell_text},
    {"timestamp_format", SQL_TIMESTAMP_FORMAT, spell_text},
    {"ignore_errors", PARAM_TABLE_BAD, spell_skipping},
    {"compression", PARAM_INPUT_CODEC, spell_compression},
    {"auto_detect", NULL, spell_true},
    {0},
};

/* -1 comes out as no limit. */
static uint64_t number_or(const struct params *params, const char *name, uint64_t usual)
{
    return params_get(params, name) ? strtoull(params_get(params, name), NULL, 10) : usual;
}

static bool starts_as_json(faro_bytes start)
{
    start = json_trim(after_boms(start));
    if (start.size && *start.data == '[')
        start = json_trim(bytes_after(start, 1));
    if (!start.size || *start.data != '{')
        return false;
    start = json_trim(bytes_after(start, 1));
    return start.size && (*start.data == '"' || *start.data == '}');
}

/* ---- The sample ---- */

struct survey {
    struct table *table;
    struct json_guessing guessing;
    struct json_guess rows;
    int has_records; /* -1 until the first row tells */
};

static int sample_stretch(struct stretch *stretch, void *context, struct error *error)
{
    struct survey *survey = context;
    struct json_file file;
    int status = json_file_open(&file, survey->table, &stretch->range, error) ? -1 : 1;
    if (file.form != FORM_LINES)
        stretch->places = stretch->places_in_file;
    survey->guessing.stack = &file.members;
    while (status > 0 && (status = json_file_next(&file, error)) > 0) {
        if (survey->has_records < 0)
            survey->has_records = is_json_object(&file.value);
        bool fits = survey->has_records
                        ? !is_json_object(&file.value) ||
                              guess_from_members(&survey->rows, 0, 0, &survey->guessing)
                        : guess_from_json(&survey->rows, file.value, 0, &survey->guessing);
        status = fits ? stretch_take_row(stretch, file.value.text.size) : error_no_memory(error);
    }
    if (!status)
        stretch->expansion = window_expansion(json_file_window(&file));
    json_file_close(&file);
    return status;
}

/* ---- Columns ---- */

static int add_column(struct survey *survey, const char *name, const char *key,
                      const struct json_guess *guess, const struct column_list *given,
                      struct error *error)
{
    ptrdiff_t place = column_list_find(given, name);
    struct text_column column = {name,
                                 key,
                                 {.strictness = place < 0 ? AS_INFERRED : AS_DECLARED},
                                 .sighting = sighting_of(guess)};
    struct buffer type = {0};
    column.is_valueless = place < 0 && guess && !guess->kinds;
    if (place < 0 && guess && json_guess_is_mixed(guess) && !is_only_input(survey->table))
        input_plan_note(&survey->table->files,
                        "column '%s' of %s has values of several kinds, such as numbers and texts, "
                        "so its type is JSON",
                        name, survey->table->files.files.items->path);
    if (place < 0)
        append_json_type(&type, guess, &survey->guessing);
    else
        buffer_printf(&type, "%s", given->list.items[place].type);
    int status = type.failed ? error_no_memory(error)
                             : add_text_column(survey->table, column, type.data, error);
    buffer_free(&type);
    return status;
}

/* A key that the sample has only in another letter case would make a column of NULLs. */
static int add_named_columns(struct survey *survey, json_t *named, const struct column_list *given,
                             struct error *error)
{
    const struct name_table *keys = &survey->rows.keys;
    int status = 0;
    for (void *at = json_object_iter(named); !status && at; at = json_object_iter_next(named, at)) {
        const char *name = json_object_iter_key(at);
        ptrdiff_t key = find_name(buffer_bytes(&keys->fields), faro_text(name));
        if (key < 0 && keys->fields.size &&
            !params_get(&survey->table->params, PARAM_ALL_COLUMNS) &&
            column_list_find(&survey->table->columns, name) < 0)
            input_plan_note(&survey->table->files,
                            "types has a column '%s', which the sample of %s has no key for", name,
                            survey->table->files.files.items->path);
        if (column_list_find(&survey->table->columns, name) < 0)
            status =
                add_column(survey, name, key < 0 ? name : name_table_get(keys, (size_t)key).data,
                           NULL, given, error);
    }
    return status;
}

static int add_sampled_columns(struct survey *survey, const struct column_list *given,
                               struct error *error)
{
    const struct json_guess *rows = &survey->rows;
    if (!survey->has_records)
        return add_column(survey, ONLY_COLUMN, "", rows, given, error);
    if (rows->any_member)
        return error_permanent(
            error, "the rows of %s have more than %d different keys%s",
            survey->table->files.files.items->path, MOST_KEYS,
            is_only_input(survey->table)
                ? ""
                : ". Name those that you want, as in read_json(..., columns = {'a': 'BIGINT'}), or "
                  "read each row as a map with records = false");
    struct buffer name = {0};
    int status = 0;
    for (size_t i = 0; !status && i < rows->members.count; i++) {
        const char *key = name_table_get(&rows->keys, i).data;
        buffer_truncate(&name, 0);
        buffer_printf(&name, "C%zu", i);
        status = add_column(survey, *key ? key : buffer_text(&name), key, &rows->members.items[i],
                            given, error);
    }
    buffer_free(&name);
    return status;
}

/* Of Faro's own output without rows. */
static int add_described_columns(struct survey *survey, struct column_list *given,
                                 struct duck *duck, struct error *error)
{
    const char *path = survey->table->files.files.items->path;
    char *directory = strndup(path, (size_t)(basename(path) - path));
    struct description description = {0};
    int status =
        directory ? read_description(&description, directory, duck, error) : error_no_memory(error);
    for (size_t i = 0; !status && i < description.own.list.count; i++) {
        const struct typed_column *column = &description.own.list.items[i];
        if (column_list_add(given, column->name, column->type, error) ||
            add_column(survey, column->name, column->name, NULL, given, error))
            status = -1;
    }
    description_free(&description);
    free(directory);
    return status;
}

static int add_expected_columns(struct survey *survey, const struct column_list *given,
                                struct error *error)
{
    if (survey->has_records >= 0 || survey->table->columns.list.count)
        return 0;
    json_t *json = params_get_json(&survey->table->params, PARAM_EXPECTED_COLUMNS);
    struct column_list expected = {0};
    int status = column_list_from_json(&expected, json, error);
    for (size_t i = 0; !status && i < expected.list.count; i++)
        status = add_column(survey, expected.list.items[i].name, expected.list.items[i].name, NULL,
                            given, error);
    column_list_free(&expected);
    json_decref(json);
    return status;
}

static int add_columns(struct survey *survey, struct duck *duck, struct error *error)
{
    struct table *table = survey->table;
    const char *option =
        params_get(&table->params, PARAM_ALL_COLUMNS) ? PARAM_ALL_COLUMNS : PARAM_COLUMN_TYPES;
    json_t *named = params_get_json(&table->params, option);
    struct column_list given = {0}, spelled = {0};
    bool failed = read_given_types(&table->params, option, duck, &given, error) ||
                  (!params_get(&table->params, PARAM_ALL_COLUMNS) &&
                   (survey->has_records < 0 ? add_described_columns(survey, &given, duck, error)
                                            : add_sampled_columns(survey, &given, error))) ||
                  add_named_columns(survey, named, &given, error) ||
                  add_expected_columns(survey, &given, error) ||
                  spell_types(&table->columns, duck, &spelled, error);
    json_decref(named);
    column_list_free(&given);
    column_list_free(&table->columns);
    table->columns = spelled;
    if (!failed && !spelled.list.count)
        return error_permanent(error, "%s has no keys, so the table's columns are not known",
                               table->files.files.items->path);
    if (!failed && !survey->has_records && spelled.list.count > 1)
        return error_permanent(error,
                               "the rows of %s are not objects, so they make only one column",
                               table->files.files.items->path);
    return failed ? -1 : 0;
}

static int describe(struct table *table, struct duck *duck, struct error *error)
{
    struct params *params = &table->params;
    uint64_t keys_of_map = number_or(params, PARAM_KEYS_OF_MAP, KEYS_OF_MAP);
    double share =
        (double)number_or(params, PARAM_LEAST_SHARE, (uint64_t)(LEAST_SHARE * 1e6)) / 1e6;
    struct survey survey = {
        table,
        {.notation = notation_of_table(table),
         .most_depth = MIN(number_or(params, PARAM_MOST_DEPTH, MOST_DEPTH), MOST_DEPTH),
         .keys_of_map = keys_of_map,
         .least_share = keys_of_map == UINT64_MAX ? 0 : share},
        .has_records =
            params_get(params, PARAM_JSON_RECORDS) ? params_is_on(params, PARAM_JSON_RECORDS) : -1};
    bool failed =
        take_sample(table, duck, sample_stretch, &survey, error) ||
        add_columns(&survey, duck, error) ||
        params_set(params, PARAM_JSON_RECORDS, survey.has_records ? "true" : "false", error);
    json_guess_free(&survey.rows);
    buffer_free(&survey.guessing.room);
    return failed ? -1 : 0;
}

const struct table_format json_table_format = {
    .name = "jsonl",
    .other_name = "json",
    .extensions = (const char *const[]){".jsonl", ".ndjson", ".json", NULL},
    .functions = (const char *const[]){"read_json", "read_json_auto", "read_ndjson",
                                       "read_ndjson_auto", NULL},
    .options = options,
    .starts_so = starts_as_json,
    .cutting = CUT_BY_CODEC,
    .takes_types = true,
    .describe = describe,
    .select = select_json_rows,
};
