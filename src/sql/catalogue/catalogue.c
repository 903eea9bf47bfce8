#include "sql/catalogue/catalogue.h"

#include "base/json_text.h"
#include "duckdb/quoting.h"
#include "sql/catalogue/introspection.h"
#include "sql/job.h"
#include "vfs/vfs.h"

#define WAREHOUSE_FORMAT "faro-warehouse"
#define WAREHOUSE_VERSION 1

/* ---- Entries ---- */

json_t *entry_in(const json_t *manifest, const char *name)
{
    char *key = key_of_name(name);
    json_t *entry = json_object_get(json_object_get(manifest, "entries"), key);
    free(key);
    return entry;
}

/* A table only ever gains data at its end, or loses all. */
int entry_put(json_t *manifest, const char *name, json_t *entry, struct error *error)
{
    char *key = key_of_name(name);
    json_t *entries = manifest_part(manifest, "entries");
    json_t *old = json_object_get(json_object_get(entries, key), "data");
    bool fits = key && entries;
    for (size_t i = 0; fits && i < json_array_size(old); i++)
        if (!json_equal(json_array_get(old, i), json_array_get(json_object_get(entry, "data"), i)))
            fits = manifest_retire(manifest, json_string_value(json_array_get(old, i)));
    fits = fits && !(entry ? json_object_set(entries, key, entry) : json_object_del(entries, key));
    json_decref(entry);
    free(key);
    return fits ? 0 : error_no_memory(error);
}

json_t *entry_of_view(const char *name, const char *query, const struct params *params,
                      json_t *bases)
{
    json_t *kept = json_object();
    for (size_t i = 0; i < params->list.count; i++) {
        const struct param *param = &params->list.items[i];
        if (is_reading_parameter(param->name) &&
            json_object_set_new(kept, param->name, json_text(param->value))) {
            json_decref(kept);
            return NULL;
        }
    }
    return json_pack("{ss so so sO}", "name", name, "query", json_text(query), "parameters", kept,
                     "bases", bases);
}

json_t *entry_of_table(const char *name, const struct column_list *columns,
                       const struct column_list *partitioning)
{
    json_t *names = json_array();
    for (size_t i = 0; i < partitioning->list.count; i++) {
        if (json_array_append_new(names, json_string(partitioning->list.items[i].name))) {
            json_decref(names);
            return NULL;
        }
    }
    return json_pack("{ss so so s[]}", "name", name, "columns", column_list_to_json(columns),
                     "partitioned_by", names, "data");
}

static int refuse_entry(const json_t *entry, struct error *error)
{
    return error_permanent(error, "the warehouse's entry for '%s' is damaged",
                           text_field(entry, "name"));
}

int entry_columns(const json_t *entry, struct column_list *columns,
                  struct column_list *partitioning, struct error *error)
{
    json_t *names = json_object_get(entry, "partitioned_by");
    if (column_list_from_json(columns, json_object_get(entry, "columns"), error))
        return -1;
    if (columns->list.count <= json_array_size(names) ||
        !json_is_array(json_object_get(entry, "data")))
        return refuse_entry(entry, error);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        ptrdiff_t place = name ? column_list_find(columns, name) : -1;
        if (place < 0)
            return refuse_entry(entry, error);
        if (column_list_add(partitioning, columns->list.items[place].name,
                            columns->list.items[place].type, error))
            return -1;
    }
    return 0;
}

bool entries_are_alike(const json_t *one, const json_t *other)
{
    return json_equal(json_object_get(one, "columns"), json_object_get(other, "columns")) &&
           json_equal(json_object_get(one, "partitioned_by"),
                      json_object_get(other, "partitioned_by"));
}

/* ---- Opening ---- */

struct versions warehouse_at(const char *directory)
{
    return (struct versions){
        .directory = directory,
        .format = WAREHOUSE_FORMAT,
        .format_version = WAREHOUSE_VERSION,
        .remedy = "put that file back from a copy. Or, to go on from the version before, remove it "
                  "and the warehouse's directory 'latest'"};
}

int catalogue_open(struct catalogue *catalogue, const char *warehouse, struct error *error)
{
    catalogue->directory = vfs_absolute(warehouse, error);
    catalogue->lasting = warehouse_at(catalogue->directory);
    return catalogue->directory ? 0 : -1;
}

void catalogue_end(struct catalogue *catalogue)
{
    versions_release(&catalogue->lasting);
    versions_release(&catalogue->temporary);
    json_decref(catalogue->names);
    catalogue->names = NULL;
}

void catalogue_close(struct catalogue *catalogue)
{
    catalogue_end(catalogue);
    versions_close(&catalogue->lasting);
    versions_close(&catalogue->temporary);
    json_decref(catalogue->given);
    free(catalogue->directory);
}

struct versions *catalogue_home_of(struct catalogue *catalogue, const char *name)
{
    return entry_in(catalogue->temporary.manifest, name) ? &catalogue->temporary
                                                         : &catalogue->lasting;
}

/* ---- A query's names ---- */

struct search {
    struct catalogue *catalogue;
    bool sees_temporary;
    faro_bytes query;        /* whose references are being visited */
    struct versions *unheld; /* one that has a table of the query's */
};

static json_t *paths_of(const struct versions *home, const json_t *entry, struct error *error)
{
    json_t *paths = json_array(), *pieces = json_object_get(entry, "data");
    struct buffer path = {0};
    int status = paths ? 0 : error_no_memory(error);
    for (size_t i = 0; !status && i < json_array_size(pieces); i++) {
        buffer_truncate(&path, 0);
        status =
            versions_append_path(home, json_string_value(json_array_get(pieces, i)), &path, error);
        if (!status && json_array_append_new(paths, json_string(path.data)))
            status = error_permanent(error, "a warehouse's path must be UTF-8, and %s is not",
                                     home->directory);
    }
    buffer_free(&path);
    if (status)
        json_decref(paths);
    return status ? NULL : paths;
}

/* The job has partitions' columns last. Gives whether they were there already, or -1. */
static int order_for_job(const json_t *entry, struct column_list *stored, struct buffer *select,
                         struct error *error)
{
    struct column_list columns = {0}, partitioning = {0};
    int status = entry_columns(entry, &columns, &partitioning, error);
    bool is_same = true;
    for (size_t last = 0; last < 2; last++) {
        for (size_t i = 0; !status && i < columns.list.count; i++) {
            const struct typed_column *column = &columns.list.items[i];
            if ((column_list_find(&partitioning, column->name) >= 0) != last)
                continue;
            is_same &= stored->list.count == i;
            status = column_list_add(stored, column->name, column->type, error);
        }
    }
    for (size_t i = 0; i < columns.list.count; i++) {
        buffer_printf(select, "%s", i ? ", " : "SELECT ");
        append_sql_name(select, columns.list.items[i].name);
    }
    column_list_free(&columns);
    column_list_free(&partitioning);
    return status ? -1 : is_same;
}

/* Where the order differs, the name is of a view that restores it. */
static int add_table(struct search *search, struct versions *home, const char *key,
                     const json_t *entry, struct error *error)
{
    struct catalogue *catalogue = search->catalogue;
    struct column_list stored = {0};
    struct buffer select = {0}, inner = {0};
    int is_in_order = order_for_job(entry, &stored, &select, error);
    json_t *paths = is_in_order < 0 ? NULL : paths_of(home, entry, error);
    buffer_printf(&inner, "%s", key);
    while (!is_in_order && !inner.failed &&
           (entry_in(catalogue->lasting.manifest, inner.data) ||
            entry_in(catalogue->temporary.manifest, inner.data)))
        buffer_printf(&inner, " (stored)");
    buffer_printf(&select, " FROM ");
    append_sql_name(&select, buffer_text(&inner));
    size_t partitions = json_array_size(json_object_get(entry, "partitioned_by"));
    int status = paths ? 0 : -1;
    if (paths && (json_object_set_new(catalogue->names, buffer_text(&inner),
                                      json_pack("{so so sI}", "paths", paths, "columns",
                                                column_list_to_json(&stored), "partitions",
                                                (json_int_t)partitions)) ||
                  select.failed || inner.failed ||
                  (!is_in_order && json_object_set_new(catalogue->names, key,
                                                       json_pack("{ss}", "query", select.data)))))
        status = error_no_memory(error);
    search->unheld = home->hold.size || catalogue->holds_nothing ? search->unheld : home;
    column_list_free(&stored);
    buffer_free(&select);
    buffer_free(&inner);
    return status;
}

static int add_names(struct search *search, faro_bytes query, struct error *error);

static int add_name(const struct reference *reference, void *context, struct error *error)
{
    struct search *search = context;
    struct catalogue *catalogue = search->catalogue;
    char *key = key_of_name(reference->name);
    if (!key)
        return error_no_memory(error);
    struct versions *home =
        search->sees_temporary ? catalogue_home_of(catalogue, key) : &catalogue->lasting;
    json_t *given = search->sees_temporary ? json_object_get(catalogue->given, key) : NULL;
    json_t *entry = given ? given : entry_in(home->manifest, key);
    int status;
    if (!entry || reference->kind != BY_NAME)
        status = refuse_introspection(search->query, reference, error);
    else if (json_object_get(catalogue->names, key))
        status = 0;
    else if (!entry_is_view(entry))
        status = add_table(search, home, key, entry, error);
    else if (json_object_set(catalogue->names, key, entry))
        status = error_no_memory(error);
    else
        status = add_names(search, faro_text(text_field(entry, "query")), error);
    free(key);
    return status;
}

static int add_names(struct search *search, faro_bytes query, struct error *error)
{
    faro_bytes outer = search->query;
    search->query = query;
    int status = visit_references(query, add_name, search, error);
    search->query = outer;
    return status;
}

static int find_names(struct search *search, faro_bytes query, struct error *error)
{
    struct catalogue *catalogue = search->catalogue;
    json_decref(catalogue->names);
    search->unheld = NULL;
    return (catalogue->names = json_object()) ? add_names(search, query, error)
                                              : error_no_memory(error);
}

int catalogue_begin(struct catalogue *catalogue, faro_bytes query, bool sees_temporary,
                    struct error *error)
{
    struct search search = {catalogue, .sees_temporary = sees_temporary};
    if (versions_read(&catalogue->lasting, error) ||
        (catalogue->temporary.directory && versions_read(&catalogue->temporary, error)) ||
        find_names(&search, query, error))
        return -1;
    for (size_t warehouses = 2; warehouses && search.unheld; warehouses--)
        if (versions_hold(search.unheld, error) || find_names(&search, query, error))
            return -1;
    return 0;
}

/* ---- Listing ---- */

static void append_rows(const struct versions *home, const json_t *hiding, bool is_temporary,
                        struct buffer *to)
{
    json_t *entries = json_object_get(home->manifest, "entries"), *entry;
    const char *key;
    json_object_foreach (entries, key, entry) {
        if (entry_in(hiding, key))
            continue;
        json_t *names = json_object_get(entry, "partitioned_by");
        buffer_printf(to, ", (");
        append_sql_text(to, text_field(entry, "name"));
        buffer_printf(to, ", '%s', %s, [", entry_is_view(entry) ? "view" : "table",
                      is_temporary ? "true" : "false");
        for (size_t i = 0; i < json_array_size(names); i++) {
            const char *name = json_string_value(json_array_get(names, i));
            buffer_printf(to, "%s", i ? ", " : "");
            append_sql_text(to, name ? name : "");
        }
        buffer_printf(to, "], nullif(");
        append_sql_text(to, text_field(entry, "query"));
        buffer_printf(to, ", ''))");
    }
}

int catalogue_append_listing(struct catalogue *catalogue, bool in_detail, struct buffer *to,
                             struct error *error)
{
    buffer_printf(to, "SELECT %s FROM (VALUES ('', '', false, [''], '')", in_detail ? "*" : "name");
    append_rows(&catalogue->temporary, NULL, true, to);
    append_rows(&catalogue->lasting, catalogue->temporary.manifest, false, to);
    buffer_printf(to, ") AS entries(name, kind, temporary, partitioned_by, query) WHERE kind <> '' "
                      "ORDER BY lower(name)");
    return to->failed ? error_no_memory(error) : 0;
}
