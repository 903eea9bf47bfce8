#include "sql/tables/options.h"

#include "base/json_text.h"
#include "duckdb/quoting.h"
#include "sql/tables/table.h"

#include <strings.h>

/* ---- Values ---- */

/* 1, 0, or -1 if it is neither. */
static int truth_of(json_t *value)
{
    if (json_is_string(value))
        return !strcasecmp(json_string_value(value), "true")    ? 1
               : !strcasecmp(json_string_value(value), "false") ? 0
                                                                : -1;
    return json_is_boolean(value) || json_is_integer(value)
               ? json_is_true(value) || json_integer_value(value)
               : -1;
}

bool spell_switch(json_t *value, struct buffer *to)
{
    buffer_printf(to, truth_of(value) ? "true" : "false");
    return truth_of(value) >= 0;
}

bool spell_opposite(json_t *value, struct buffer *to)
{
    return truth_of(value) >= 0 && spell_switch(json_boolean(!truth_of(value)), to);
}

bool spell_true(json_t *value, struct buffer *to)
{
    return truth_of(value) > 0 && spell_switch(value, to);
}

bool spell_text(json_t *value, struct buffer *to)
{
    if (json_is_string(value))
        buffer_printf(to, "%s", json_string_value(value));
    return json_is_string(value);
}

bool spell_integer(json_t *value, struct buffer *to)
{
    buffer_printf(to, "%lld", (long long)json_integer_value(value));
    return json_is_integer(value);
}

bool spell_texts(json_t *value, struct buffer *to)
{
    bool are_texts = json_is_string(value) || json_is_array(value) || json_is_object(value);
    for (size_t i = 0; i < json_array_size(value); i++)
        are_texts &= json_is_string(json_array_get(value, i));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        are_texts &= json_is_string(json_object_iter_value(at));
    json_t *list = json_is_string(value) ? json_pack("[O]", value) : json_incref(value);
    if (are_texts)
        json_append(to, list);
    json_decref(list);
    return are_texts;
}

bool spell_list(json_t *value, struct buffer *to)
{
    return !json_is_object(value) && spell_texts(value, to);
}

bool spell_object(json_t *value, struct buffer *to)
{
    return json_is_object(value) && spell_texts(value, to);
}

/* ---- Options ---- */

static const struct table_option common_options[] = {
    {FILENAME_COLUMN, PARAM_HAS_FILENAME, spell_switch},
    {"hive_partitioning", PARAM_IGNORES_DIRECTORIES, spell_opposite},
    {"hive_types", PARAM_DIRECTORY_TYPES, spell_object},
    {0},
};

static const struct table_option *find_option(const struct table_option *option, const char *name)
{
    while (option && option->name && strcmp(option->name, name) != 0)
        option++;
    return option && option->name ? option : NULL;
}

static int refuse_name(const struct table_option *known, const char *name, struct error *error)
{
    struct buffer names = {0};
    const struct table_option *lists[] = {known, common_options};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const struct table_option *option = lists[i]; option && option->name; option++)
            buffer_printf(&names, "%s%s", names.size && *option->name ? ", " : "", option->name);
    error_permanent(error, "the table has no option '%s', but only %s", name, buffer_text(&names));
    buffer_free(&names);
    return -1;
}

int take_options(const struct table_option *known, json_t *options, struct params *params,
                 struct error *error)
{
    struct buffer text = {0};
    int status = 0;
    for (void *at = json_object_iter(options); !status && at;
         at = json_object_iter_next(options, at)) {
        const char *name = json_object_iter_key(at);
        const struct table_option *option = find_option(known, name);
        buffer_truncate(&text, 0);
        if (!option && !(option = find_option(common_options, name)))
            status = refuse_name(known, name, error);
        else if (!option->spell(json_object_iter_value(at), &text))
            status = error_permanent(error, "the table's option '%s' takes no such value", name);
        else if (option->parameter && (text.size || text.failed))
            status = text.failed ? error_no_memory(error)
                                 : params_set(params, option->parameter, buffer_text(&text), error);
    }
    buffer_free(&text);
    return status;
}

/* ---- Types ---- */

/* json_transform takes a type as text, which so cannot become any other SQL. */
static int describe_type(const char *type, const char *function, struct duck *duck,
                         struct column_list *columns, struct error *error)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "SELECT %s(json_transform('null', to_json(", function);
    append_sql_text(&sql, type);
    buffer_printf(&sql, ")::VARCHAR))");
    int status =
        sql.failed ? error_no_memory(error) : duck_describe(duck, sql.data, columns, error);
    buffer_free(&sql);
    return status;
}

int add_given_type(struct column_list *given, const char *name, const char *type, struct duck *duck,
                   struct error *error)
{
    struct column_list described = {0};
    int status = describe_type(type, "", duck, &described, error)
                     ? error_prefix(error, "the type of column '%s'", name)
                     : column_list_add(given, name, described.list.items->type, error);
    column_list_free(&described);
    return status;
}

int read_given_types(const struct params *params, const char *parameter, struct duck *duck,
                     struct column_list *given, struct error *error)
{
    json_t *types = params_get_json(params, parameter);
    int status = 0;
    for (void *at = json_object_iter(types); !status && at; at = json_object_iter_next(types, at))
        status = add_given_type(given, json_object_iter_key(at),
                                json_string_value(json_object_iter_value(at)), duck, error);
    json_decref(types);
    if (status || !params_get(params, SQL_TYPES))
        return status;
    struct buffer all = {0};
    buffer_printf(&all, "STRUCT(%s)", params_get(params, SQL_TYPES));
    if (describe_type(buffer_text(&all), "unnest", duck, given, error))
        status =
            error_permanent(error, "%s must be a list such as 'zip VARCHAR, n DOUBLE', not '%s'",
                            SQL_TYPES, params_get(params, SQL_TYPES));
    buffer_free(&all);
    return status;
}

int check_typed_names(const struct table *table, const char *parameter, const char *option,
                      struct error *error)
{
    json_t *types = params_get_json(&table->params, parameter);
    struct buffer names = {0};
    int status = 0;
    for (size_t i = 0; i < table->columns.list.count; i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", table->columns.list.items[i].name);
    for (void *at = json_object_iter(types); !status && at; at = json_object_iter_next(types, at))
        if (column_list_find(&table->columns, json_object_iter_key(at)) < 0)
            status = error_permanent(error, "%s has a column '%s', but the table has only %s",
                                     option, json_object_iter_key(at), buffer_text(&names));
    buffer_free(&names);
    json_decref(types);
    return status;
}
