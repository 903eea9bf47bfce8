#include "sql/distribute/result.h"

#include "duckdb/quoting.h"
#include "format/jsonl/sql_value.h"
#include "format/parquet/cell_text.h"
#include "sql/distribute/stages.h"
#include "sql/job.h"
#include "sql/tables/description.h"
#include "sql/tables/directories.h"
#include "sql/tables/kv/values.h"

/* Up to this size, each directory's rows go to one task, which leaves one file there. More rows
 * than that are worth a file from each task that has some. */
#define MOST_BYTES_REGROUPED GIB

static _Noreturn void refuse(struct planner *planner, const char *message)
{
    error_permanent(planner_error(planner), "%s", message);
    stop_planning(planner);
}

static enum route route_of_format(struct planner *planner)
{
    static const enum route routes[] = {[TYPED_ROWS_AS_FIELDS] = ROUTE_AS_FIELDS,
                                        [TYPED_ROWS_AS_JSON] = ROUTE_AS_JSON,
                                        [TYPED_ROWS_AS_BATCHES] = ROUTE_AS_BATCHES};
    const struct params *params = &task_job_spec(planner->driver)->params;
    const struct output_format *format = job_output_format(params, planner_error(planner));
    if (!format)
        stop_planning(planner);
    return params_is_on(params, SQL_PRINTS) ? ROUTE_FOR_PRINTING : routes[format->typed_rows];
}

/* Their places in the result. */
static id_list find_partition_columns(struct planner *planner, const struct column_list *named)
{
    json_t *names =
        own_json(planner, json_loads(faro_param(planner->driver, SQL_PARTITION_BY, "[]"), 0, NULL));
    id_list places = {0};
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        ptrdiff_t place = column_list_find(named, name);
        if (place < 0)
            refuse(
                planner,
                text_of(planner, "cannot partition by '%s': the result has no such column", name));
        places = all_of(planner, places, only(planner, (column_id)place));
    }
    if (places.count == named->list.count)
        refuse(planner, "cannot partition by all columns, since the files would have none");
    return places;
}

/* Readers take the word NULL for a NULL too, so the text is spelled otherwise. */
static const char *directory_of(struct planner *planner, struct result result, id_list places)
{
    text_list steps = {0};
    EACH (place, places)
        APPEND(planner, &steps,
               text_of(planner,
                       "regexp_replace(url_encode(%s), '^_', '%%5F') || '=' || "
                       "coalesce(regexp_replace(regexp_replace("
                       "url_encode(CAST(%s AS VARCHAR)), '^NULL$', '%%4EULL'), '^__HIVE', "
                       "'%%5F_HIVE'), '" NULL_IN_PATH "')",
                       sql_text(planner, result.named->list.items[*place].name),
                       column_sql(planner, result.columns.items[*place])));
    return joined(planner, steps, " || '/' || ");
}

/* A file's columns must differ in name, and a subquery is where DuckDB makes them so. */
static const struct column_list *with_distinct_names(struct planner *planner,
                                                     const struct column_list *named)
{
    text_list items = {0};
    EACH (column, named->list)
        APPEND(planner, &items, text_of(planner, "NULL AS %s", sql_name(planner, column->name)));
    return describe(planner, text_of(planner, "FROM (SELECT %s)", joined(planner, items, ", ")));
}

static const char *json_cell_of(struct planner *planner, const char *sql, const char *type)
{
    struct buffer cell = {0};
    (json_cell_kind(type) == CELL_NESTED ? append_as_json : append_as_text)(
        &cell, text_of(planner, "(%s)", sql), type);
    return own_text(planner, &cell);
}

/* A value that no reader of its text can take for another. DuckDB prints a list of JSON without
 * quotes, so that [[1]] may have one dimension or two. */
/* NOLINTNEXTLINE(misc-no-recursion): the type's depth bounds it */
static const char *unmistakable(struct planner *planner, const char *sql, const char *type,
                                enum route route)
{
    struct buffer text = {0};
    if (route == ROUTE_AS_FIELDS && starts_with(type, "JSON["))
        return text_of(planner, "CAST(%s AS VARCHAR%s)", sql, type + strlen("JSON"));
    if (route == ROUTE_AS_BATCHES || !starts_with(type, "BLOB"))
        return sql;
    if (ends_with(type, "]"))
        return text_of(
            planner, "list_transform(%s, lambda item: %s)", sql,
            unmistakable(planner, "item",
                         text_of(planner, "%.*s", (int)(strrchr(type, '[') - type), type), route));
    append_blob_as_text(&text, sql);
    return own_text(planner, &text);
}

static const char *kept_text_of(struct planner *planner, const char *sql, const char *type)
{
    struct buffer text = {0};
    append_as_kept_text(&text, text_of(planner, "(%s)", sql), type);
    return own_text(planner, &text);
}

static bool writes_keyed_table(struct planner *planner)
{
    return job_adds_version(&task_job_spec(planner->driver)->params);
}

void check_result(struct planner *planner, struct result result)
{
    const struct params *params = &task_job_spec(planner->driver)->params;
    if (!writes_keyed_table(planner))
        return;
    struct buffer names = {0}, types = {0};
    const struct column_list *distinct = with_distinct_names(planner, result.named);
    for (size_t i = 0; i < result.columns.count; i++) {
        append_field(&names, faro_text(distinct->list.items[i].name));
        append_field(&types,
                     faro_text(kept_type_of(column_type(planner, result.columns.items[i]))));
    }
    struct table_header header = {buffer_bytes(&names), .types = buffer_bytes(&types)};
    own_text(planner, &names);
    own_text(planner, &types);
    const struct output_format *format = job_output_format(params, planner_error(planner));
    must(planner, !format || format->check_header(params, header, planner_error(planner)));
}

void write_result(struct planner *planner, struct relation relation, struct result result)
{
    enum route route = route_of_format(planner);
    id_list places = find_partition_columns(planner, result.named), keys = {0};
    const struct column_list *names =
        route == ROUTE_FOR_PRINTING ? result.named : with_distinct_names(planner, result.named);
    json_t *columns = own_json(planner, json_array()),
           *partitions = own_json(planner, json_array());
    text_list items = {0};
    for (column_id i = 0; i < result.columns.count; i++) {
        const char *name = names->list.items[i].name,
                   *sql = column_sql(planner, result.columns.items[i]);
        const char *type = column_type(planner, result.columns.items[i]);
        if (has_id(places, i)) {
            keys = all_of(planner, keys, only(planner, result.columns.items[i]));
            check_memory(planner, json_array_append_new(partitions, json_pack("[ss]", name, type)));
            continue;
        }
        if (route == ROUTE_AS_BATCHES && !can_move_type(planner, type))
            refuse(planner, text_of(planner,
                                    "the column %s cannot be written as %s; give a struct's fields "
                                    "names, or cast the column to JSON or VARCHAR",
                                    name, type));
        bool is_kept = writes_keyed_table(planner);
        check_memory(planner,
                     json_array_append_new(
                         columns, json_pack("[ss]", name, is_kept ? kept_type_of(type) : type)));
        if (is_kept) {
            APPEND(planner, &items, kept_text_of(planner, sql, type));
            continue;
        }
        sql = unmistakable(planner, sql, type, route);
        if (route == ROUTE_AS_JSON && starts_with(type, "BLOB"))
            type = text_of(planner, "VARCHAR%s", type + strlen("BLOB"));
        APPEND(planner, &items,
               route == ROUTE_AS_JSON ? json_cell_of(planner, sql, type)
                                      : text_of(planner, "CAST(%s AS %s)", sql,
                                                route == ROUTE_AS_BATCHES ? type : "VARCHAR"));
    }
    const char *list = joined(planner, items, ", ");
    if (places.count) {
        list = text_of(planner, "%s, %s", list, directory_of(planner, result, places));
        if (bytes_of_relation(planner, &relation) <= MOST_BYTES_REGROUPED)
            relation = bring_together(planner, relation, keys);
    }
    planner->stages->output_columns = own(planner, json_dumps(columns, JSON_COMPACT), free);
    if (places.count || route == ROUTE_AS_JSON)
        faro_set_param(planner->driver, PARAM_OUTPUT_DESCRIPTION,
                       own(planner, description_text(columns, partitions), free));
    faro_set_param(planner->driver, PARAM_LAZY_OUTPUT, "true");
    finish_with_stage(planner,
                      wrap(planner, relation, text_of(planner, "SELECT %s FROM", list), ""), route,
                      places.count);
}
