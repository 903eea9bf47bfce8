#include "sql/tables/kv/columns.h"

#include "base/ascii.h"
#include "base/json_text.h"
#include "keyed/cells.h"
#include "kv/reading.h"
#include "sql/tables/kv/spans.h"
#include "sql/tables/text/cells.h"
#include "sql/tables/text/sample.h"

/* The latest changes are the likeliest to bring a new kind of value, or a column's only one. */
#define SAMPLED_CHANGES 1024

/* ---- Keys ---- */

bool is_integer_type(const char *type)
{
    return cell_type_of(type).kind == CELL_INTEGER || !strcmp(type + (*type == 'U'), "HUGEINT");
}

static bool is_as_printed_integer(faro_bytes text)
{
    faro_bytes digits = bytes_after(text, text.size && *text.data == '-');
    return digits.size && is_all_digits(digits) && (*digits.data != '0' || text.size == 1);
}

bool key_has_form(faro_bytes text, enum key_form form)
{
    switch (form) {
    case KEY_AS_DIGITS:
        return is_as_printed_integer(text);
    case KEY_AS_DATE:
        return text.size == strlen("2026-03-25") && kv_starts_with_date(text);
    case KEY_AS_TIMESTAMP:
        return text.size == strlen("2026-03-25 14:05:09") && kv_starts_with_date(text) &&
               text.data[10] == ' ' && text.data[13] == ':' && text.data[16] == ':';
    case KEY_STARTING_WITH_DATE:
        return kv_starts_with_date(text);
    default:
        return true;
    }
}

/* The only types that a key gets from a sample. Others would take 1.1 and 1.10 for one key. */
static const struct {
    const char *type;
    enum key_form form;
} sampled_forms[] = {{"BIGINT", KEY_AS_DIGITS},
                     {"HUGEINT", KEY_AS_DIGITS},
                     {"DATE", KEY_AS_DATE},
                     {"TIMESTAMP", KEY_AS_TIMESTAMP}};

static enum key_form form_of_type(const struct kv_schema *schema, const char *type, bool is_kept)
{
    if (schema->key_type != KV_TEXT_KEYS)
        return is_kept && strcmp(type, "FLOAT") != 0 ? KEY_AS_NUMBER : KEY_IN_ANY_FORM;
    if (!strcmp(type, "VARCHAR"))
        return KEY_AS_TEXT;
    if (is_integer_type(type))
        return KEY_AS_DIGITS;
    if (!strcmp(type, "TIMESTAMP"))
        return is_kept ? KEY_STARTING_WITH_DATE : KEY_AS_TIMESTAMP;
    return !strcmp(type, "DATE") ? KEY_AS_DATE : KEY_IN_ANY_FORM;
}

/* The table takes any integer as a key, whatever type its first ones had. */
static bool has_outgrown_key_type(const struct kv_table *keyed)
{
    const struct kv_schema *schema = &keyed->schema;
    char room[KV_KEY_ROOM];
    for (size_t i = 0; schema->key_type == KV_INTEGER_KEYS && i < 2 * keyed->layers.count; i++) {
        struct kv_files files = kv_files_of(&keyed->layers.items[i / 2]);
        if (!files.count)
            continue;
        faro_bytes key =
            buffer_bytes(i % 2 ? &files.items[files.count - 1].last : &files.items->first);
        if (kv_check_value(schema, key, (struct kv_cell){0, kv_key_text(schema, key, room)},
                           &(struct error){0}))
            return true;
    }
    return false;
}

/* ---- The sample ---- */

struct surveyed_column {
    struct cell_sample sample;
    bool is_sampled;
    unsigned forms_ruled_out; /* of a key: a bit for each of sampled_forms */
};

struct survey {
    struct table *table;
    struct table_options options;
    struct cell_style style;
    struct notation notation;
    struct surveyed_column *columns;
    struct kv_cells cells;
};

static void sample_key(struct surveyed_column *column, faro_bytes text)
{
    guess_from(&column->sample.guess, text, PLAIN_NUMBERS | ALL_DATETIMES, &(struct notation){0});
    for (size_t i = 0; i < COUNT_OF(sampled_forms); i++)
        column->forms_ruled_out |= (unsigned)!key_has_form(text, sampled_forms[i].form) << i;
}

static int sample_row(struct survey *survey, const struct kv_schema *schema,
                      struct kv_record record, struct error *error)
{
    if (kv_cells_read(&survey->cells, schema, record, error))
        return -1;
    for (size_t i = 0; i < survey->cells.list.count; i++) {
        struct kv_cell cell = survey->cells.list.items[i];
        struct surveyed_column *column = &survey->columns[cell.column];
        if (column->is_sampled && cell.column < schema->key_columns)
            sample_key(column, cell.value);
        else if (column->is_sampled && trim_spaces(cell.value).size &&
                 !is_null_text(&survey->style, cell.value))
            sample_cell(&column->sample, &survey->style, trim_spaces(cell.value),
                        &survey->notation);
    }
    return 0;
}

static int sample_stretch(struct stretch *stretch, void *context, struct error *error)
{
    struct survey *survey = context;
    struct keyed_range rows = {0};
    int status = keyed_range_open(&rows, survey->table, &stretch->range, error) ? -1 : 1;
    for (struct kv_record record;
         status > 0 && (status = keyed_range_next(&rows, &record, error)) > 0;)
        status = sample_row(survey, &rows.keyed.schema, record, error)
                     ? -1
                     : stretch_take_row(stretch, record.key.size + record.row.size);
    keyed_range_close(&rows);
    return status;
}

/* Each row is taken as it is now, since a later change may have mended it. */
static int sample_changes(struct survey *survey, struct error *error)
{
    struct kv_table keyed = {0};
    struct kv_span span = {0};
    int status = kv_table_open_held(&keyed, survey->table->files.files.items->path, error) ||
                         kv_span_asked(&span, &keyed, &survey->table->params, error)
                     ? -1
                     : 0;
    for (size_t i = keyed.layers.count, left = SAMPLED_CHANGES; status >= 0 && left && i-- > 1;) {
        struct kv_merge changes = {buffer_bytes(&span.from), buffer_bytes(&span.to),
                                   .merger = {.schema = &keyed.schema}};
        status = kv_merge_add(&changes, kv_files_of(&keyed.layers.items[i]), error);
        for (struct kv_record record;
             status >= 0 && left && (status = kv_merge_next(&changes, &record, error)) > 0; left--)
            if ((status = kv_table_get(&keyed, record.key, &record.row, error)) > 0)
                status = sample_row(survey, &keyed.schema, record, error);
        kv_merge_free(&changes);
    }
    kv_span_free(&span);
    kv_table_close(&keyed);
    return MIN(status, 0);
}

static bool has_type(const struct kv_column *column)
{
    return *column->type && strcmp(column->type, KV_OPEN_TYPE) != 0;
}

static int survey_rows(struct survey *survey, const struct kv_schema *schema,
                       const struct column_list *given, struct duck *duck, struct error *error)
{
    struct table *table = survey->table;
    bool is_needed = false;
    for (size_t i = 0; i < schema->columns.count; i++) {
        bool is_given = column_list_find(given, kv_column_name(schema, i)) >= 0;
        /* A type that is given may still need the order of day and month. */
        survey->columns[i].is_sampled =
            !has_type(&schema->columns.items[i]) &&
            (is_given || !params_is_on(&table->params, SQL_ALL_VARCHAR));
        is_needed |= survey->columns[i].is_sampled;
    }
    if (table_options_read(&survey->options, "csv", &table->params, error) ||
        cell_style_open(&survey->style, &table->params, &survey->options, error))
        return -1;
    survey->notation = notation_of_table(table);
    survey->notation.point = survey->options.point;
    uint64_t rows = table->rows;
    bool failed = is_needed && (take_sample(table, duck, sample_stretch, survey, error) ||
                                sample_changes(survey, error));
    /* The manifest knows better. */
    table->rows = rows;
    return failed ? -1 : 0;
}

/* ---- Columns ---- */

/* A type goes into SQL, so DuckDB spells it anew. One that it does not know is left as text. */
static int add_column_of_kept_type(struct table *table, const char *name, const char *type,
                                   struct duck *duck, struct error *error)
{
    struct column_list spelled = {0};
    enum cell_kind kind = cell_type_of(type).kind;
    if (kind == CELL_DECIMAL || kind >= CELL_NESTED)
        type = add_given_type(&spelled, name, type, duck, &(struct error){0})
                   ? "VARCHAR"
                   : spelled.list.items->type;
    int status = add_text_column(
        table, (struct text_column){name, name, .notation.strictness = AS_DECLARED}, type, error);
    column_list_free(&spelled);
    return status;
}

static void keep_keys_apart(struct surveyed_column *column)
{
    struct short_text type = guessed_type(column->sample.guess);
    for (size_t i = 0; i < COUNT_OF(sampled_forms); i++)
        if (!strcmp(type.text, sampled_forms[i].type) && !(column->forms_ruled_out >> i & 1))
            return;
    column->sample.guess.ruled_out = ~0U;
}

static int add_column(struct survey *survey, const struct kv_table *keyed, size_t place,
                      const struct column_list *given, struct duck *duck, struct error *error)
{
    struct table *table = survey->table;
    const struct kv_schema *schema = &keyed->schema;
    const struct kv_column *kept = &schema->columns.items[place];
    const char *name = kv_column_name(schema, place);
    bool is_given = column_list_find(given, name) >= 0, is_key = place < schema->key_columns;
    bool is_kept = has_type(kept) && !is_given;
    if (is_key && !is_given)
        keep_keys_apart(&survey->columns[place]);
    if (is_kept
            ? add_column_of_kept_type(
                  table, name, !place && has_outgrown_key_type(keyed) ? "BIGINT" : kept->type, duck,
                  error)
            : add_sampled_column(table, name, name, &survey->columns[place].sample, given, error))
        return -1;
    const struct typed_column *column = &table->columns.list.items[place];
    enum key_form form = is_key && (!is_given || !strcmp(column->type, "VARCHAR"))
                             ? form_of_type(schema, column->type, is_kept)
                             : KEY_IN_ANY_FORM;
    if (form == KEY_AS_TEXT && params_get(&table->params, SQL_ENCODING))
        form = KEY_IN_ANY_FORM;
    bool is_json = (kept->holds == CELL_NESTED || kept->holds == CELL_JSON) &&
                   cell_type_of(column->type).kind == CELL_NESTED;
    return json_add_fields(json_object_get(table->details, column->name),
                           json_pack("{sb sb si}", "kept", is_kept, "json", is_json, "form", form))
               ? error_no_memory(error)
               : 0;
}

int add_keyed_columns(struct table *table, const struct kv_table *keyed, struct duck *duck,
                      struct error *error)
{
    size_t count = keyed->schema.columns.count;
    struct survey survey = {table,
                            .columns = allocate_zeroed(count * sizeof *survey.columns, error)};
    struct column_list given = {0};
    bool failed = !survey.columns ||
                  read_given_types(&table->params, PARAM_COLUMN_TYPES, duck, &given, error) ||
                  survey_rows(&survey, &keyed->schema, &given, duck, error);
    for (size_t i = 0; !failed && i < count; i++)
        failed = add_column(&survey, keyed, i, &given, duck, error);
    column_list_free(&given);
    cell_style_close(&survey.style);
    ARRAY_FREE(&survey.cells.list);
    free(survey.columns);
    return failed ? -1 : check_typed_names(table, PARAM_COLUMN_TYPES, "types", error);
}

struct keyed_column keyed_column_named(const struct table *table, const char *name)
{
    json_t *details = json_object_get(table->details, name);
    return (struct keyed_column){json_is_true(json_object_get(details, "kept")),
                                 json_is_true(json_object_get(details, "json")),
                                 (enum key_form)number_field(details, "form")};
}
