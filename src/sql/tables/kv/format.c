/* A keyed table as a table of SQL's: its options, and the one file that stands for it. */
#include "kv/parameters.h"
#include "kv/reading.h"
#include "sql/tables/kv/columns.h"
#include "sql/tables/kv/rows.h"
#include "sql/tables/kv/spans.h"
#include "sql/tables/kv/version.h"
#include "sql/tables/text/cells.h"

static bool spell_version(json_t *value, struct buffer *to)
{
    return spell_integer(value, to) && json_integer_value(value) > 0;
}

static const struct table_option options[] = {
    {"version", PARAM_KV_VERSION, spell_version},
    {"types", PARAM_COLUMN_TYPES, spell_object},
    {"all_varchar", SQL_ALL_VARCHAR, spell_switch},
    {"sample_size", SQL_SAMPLE_SIZE, spell_integer},
    {"nullstr", PARAM_NULL_TEXTS, spell_list},
    {"decimal_separator", PARAM_TABLE_DECIMAL, spell_text},
    {"dateformat", SQL_DATE_FORMAT, spell_text},
    {"timestampformat", SQL_TIMESTAMP_FORMAT, spell_text},
    {"encoding", SQL_ENCODING, spell_encoding},
    {"ignore_errors", PARAM_TABLE_BAD, spell_skipping},
    {0},
};

static int list(struct table *table, const struct input_request *request, faro_task *driver,
                struct error *error)
{
    if (request->argument_count != 1)
        return error_permanent(error, "read_kv takes one table; UNION ALL BY NAME puts the rows of "
                                      "several together");
    struct kv_table keyed = {0};
    bool failed =
        open_version_of_query(&keyed, *request->arguments,
                              kv_number_asked(&table->params, PARAM_KV_VERSION), driver,
                              request->output, error) ||
        kv_add_version_to_plan(&table->files, &keyed, request->first_argument, 0, error) ||
        params_set(&table->params, PARAM_IGNORES_DIRECTORIES, "true", error);
    kv_table_close(&keyed);
    return failed ? -1 : 0;
}

static int describe(struct table *table, struct duck *duck, struct error *error)
{
    struct kv_table keyed = {0};
    bool failed = kv_table_open_held(&keyed, table->files.files.items->path, error) ||
                  choose_spans(table, &keyed, &(struct key_bounds){KV_FIRST_KEY, KV_PAST_ALL_KEYS},
                               1, error) ||
                  add_keyed_columns(table, &keyed, duck, error);
    kv_table_close(&keyed);
    return failed ? -1 : 0;
}

static int split(const struct table *table, struct input_plan *plan, struct error *error)
{
    const struct input_file *file = plan->files.items;
    uint64_t split_size;
    return choose_split_size(&table->params, plan, &split_size, error)
               ? -1
               : cut_into_splits(plan, file->path, file->size, split_size, error);
}

const struct table_format kv_table_format = {
    .name = KV_FORMAT,
    .extensions = (const char *const[]){NULL},
    .functions = (const char *const[]){"read_kv", NULL},
    .options = options,
    .is_unknown_to_duckdb = true,
    .takes_types = true,
    .list = list,
    .describe = describe,
    .split = split,
    .select = select_keyed_rows,
};
