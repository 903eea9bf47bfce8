#include "sql/plan/names.h"

#include "duckdb/quoting.h"
#include "sql/catalogue/references.h"
#include "sql/job.h"
#include "sql/paths.h"
#include "sql/tables/table.h"
#include "vfs/vfs.h"

#include <ctype.h>
#include <strings.h>

#define DEEPEST_VIEW 50

struct opened_table {
    const char *request; /* as text, to know it again */
    const json_t *view;
    struct named *named;
};

struct names {
    struct result (*bind_view)(struct planner *planner, const char *sql);
    json_t *catalogue, *numbers; /* the second has each one's place in `all`, by its name */
    named_list all, with_tables;
    LIST(struct opened_table) tables;
    size_t view_depth;
    json_t *view; /* the entry of the one that is being bound, or NULL */
};

/* The CTEs that a name may mean, innermost first. */
struct visible_cte {
    const char *written;
    struct named *named;
    const struct visible_cte *outer;
};

struct walk {
    struct planner *planner;
    bool wants_filename;
};

void names_init(struct planner *planner,
                struct result (*bind_view)(struct planner *planner, const char *sql))
{
    json_t *catalogue = json_loads(faro_param(planner->driver, SQL_CATALOGUE, "{}"), 0, NULL);
    planner->known = NEW(planner, struct names, bind_view, own_json(planner, catalogue),
                         .numbers = own_json(planner, json_object()));
}

static struct named *add_named(struct planner *planner, const char *label)
{
    struct names *known = planner->known;
    struct named *named = NEW(planner, struct named, unique_name(planner, label),
                              .label = text_of(planner, "%s", label));
    check_memory(planner, json_object_set_new(known->numbers, named->name,
                                              json_integer((json_int_t)known->all.count)));
    APPEND(planner, &known->all, named);
    return named;
}

struct named *named_by(struct planner *planner, const json_t *node)
{
    json_t *number = is_type(node, "BASE_TABLE")
                         ? json_object_get(planner->known->numbers, text_field(node, "table_name"))
                         : NULL;
    return number ? planner->known->all.items[json_integer_value(number)] : NULL;
}

static bool is_named(json_t *node, const void *planner)
{
    return named_by((struct planner *)planner, node);
}

bool reads_tables(struct planner *planner, json_t *tree)
{
    return has_node(tree, is_named, planner);
}

named_list named_tables(struct planner *planner)
{
    return planner->known->with_tables;
}

bool is_in_view(const struct planner *planner)
{
    return planner->known->view_depth;
}

/* ---- Tables and views ---- */

static const char *expanded(struct planner *planner, const char *path)
{
    struct buffer text = {0};
    append_expanded_path(&text, path);
    return own_text(planner, &text);
}

static void release_table(void *table)
{
    table_free(table);
}

static struct named *open_table(struct planner *planner, const char *label,
                                struct table_request request)
{
    json_t *view = planner->known->view;
    request.parameters = part_of(view, "parameters");
    if (request.path_count)
        request.base = json_string_value(part_of(part_of(view, "bases"), *request.paths));
    text_list words = {0}, paths = {0};
    for (size_t i = 0; i < request.path_count; i++) {
        APPEND(planner, &words, sql_text(planner, request.paths[i]));
        APPEND(planner, &paths, expanded(planner, request.paths[i]));
    }
    request.paths = paths.items;
    const char *text =
        text_of(planner, "%s %d %s %s %s", label, request.wants_filename,
                joined(planner, words, ","), request.function ? request.function : "",
                request.options ? (char *)own(planner, json_dumps(request.options, 0), free) : "");
    EACH (opened, planner->known->tables)
        if (!strcmp(opened->request, text) && (opened->view == view || request.declared))
            return opened->named;

    struct named *named = add_named(planner, label);
    named->table = own(planner, allocate(planner, sizeof *named->table), release_table);
    must(planner, table_open(named->table, &request, planner->driver, &planner->duck,
                             planner_error(planner)));
    named->columns = &named->table->columns;
    must(planner, !define_stand_in(planner, named->name, named->columns));
    APPEND(planner, &planner->known->tables, (struct opened_table){text, view, named});
    APPEND(planner, &planner->known->with_tables, named);
    return named;
}

static void note_unused_parameters(struct planner *planner, const char *name, json_t *own)
{
    EACH (param, task_job_spec(planner->driver)->params.list)
        if (is_reading_parameter(param->name) &&
            strcmp(text_field(own, param->name), param->value) != 0)
            driver_note(planner->driver,
                        text_of(planner,
                                "%s does not apply to the view %s, which reads its files as when "
                                "it was made",
                                param->name, name));
}

static void bind_view_at_hand(struct planner *planner, void *result)
{
    struct names *known = planner->known;
    *(struct result *)result = known->bind_view(planner, text_field(known->view, "query"));
}

static struct named *open_view(struct planner *planner, const char *name, json_t *entry)
{
    struct names *known = planner->known;
    if (known->view_depth == DEEPEST_VIEW) {
        error_permanent(planner_error(planner),
                        "view %s reads itself, or lies more than %d views deep", name,
                        DEEPEST_VIEW);
        stop_planning(planner);
    }
    struct named *named = add_named(planner, name);
    json_t *outer = known->view;
    named->shared = allocate(planner, sizeof *named->shared);
    known->view_depth++;
    known->view = entry;
    bool is_bound = attempt(planner, bind_view_at_hand, &named->shared->result);
    known->view = outer;
    known->view_depth--;
    if (!is_bound)
        give_up(planner, "%s", planner->reason);
    if (named->shared->result.node->has_unknown_columns) {
        error_permanent(planner_error(planner),
                        "view %s has a PIVOT whose columns depend on its rows; list the values, as "
                        "in ON year IN (2025, 2026), or make it a table",
                        name);
        stop_planning(planner);
    }
    if (part_of(entry, "parameters"))
        note_unused_parameters(planner, name, part_of(entry, "parameters"));
    named->columns = named->shared->result.named;
    must(planner, !define_stand_in(planner, named->name, named->columns));
    return named;
}

static struct named *find_in_catalogue(struct planner *planner, const char *name,
                                       bool wants_filename)
{
    json_t *entry = json_object_get(planner->known->catalogue, in_lower_case(planner, name));
    if (!entry || part_of(entry, "query"))
        return entry ? open_view(planner, name, entry) : NULL;
    text_list paths = {0};
    for (size_t i = 0; i < count_of(entry, "paths"); i++)
        APPEND(planner, &paths, json_string_value(json_array_get(part_of(entry, "paths"), i)));
    struct column_list *declared = new_column_list(planner);
    must(planner,
         column_list_from_json(declared, part_of(entry, "columns"), planner_error(planner)));
    return open_table(
        planner, name,
        (struct table_request){paths.items, paths.count, .wants_filename = wants_filename,
                               .declared = declared,
                               .declared_partitions = (size_t)number_field(entry, "partitions")});
}

struct named *find_named(struct planner *planner, const char *name, bool may_be_path)
{
    struct named *named = find_in_catalogue(planner, name, false);
    bool is_path = !named && may_be_path &&
                   (is_name_of_table_file(name) || (strchr(name, '/') && strchr(name, '*')) ||
                    vfs_exists(expanded(planner, name)));
    return is_path ? open_table(planner, name, (struct table_request){&name, .path_count = 1})
                   : named;
}

const struct column_list *describe_as_written(struct planner *planner, const char *sql)
{
    text_list defining = {0}, dropping = {0};
    EACH (named, planner->known->all) {
        const char *label = sql_name(planner, (*named)->label);
        if ((*named)->definition)
            continue;
        APPEND(planner, &defining,
               text_of(planner, "CREATE OR REPLACE TEMP VIEW %s AS FROM %s;", label,
                       sql_name(planner, (*named)->name)));
        APPEND(planner, &dropping, text_of(planner, "DROP VIEW IF EXISTS %s;", label));
    }
    if (!defining.count)
        return try_to_describe(planner, sql);
    struct error *error = planner_error(planner);
    const struct column_list *columns =
        duck_run(&planner->duck, joined(planner, defining, ""), error)
            ? NULL
            : try_to_describe(planner, sql);
    must(planner, duck_run(&planner->duck, joined(planner, dropping, ""), error));
    /* Under its whole path, a file lacks the short name that the query may have for it. */
    return columns ? columns : try_to_describe(planner, sql);
}

/* ---- Names in a tree ---- */

static void point_to(struct planner *planner, json_t *node, const struct named *named,
                     const char *default_alias)
{
    json_t *table = parse_table(planner, sql_name(planner, named->name));
    set_part(planner, table, "column_name_alias", part_of(node, "column_name_alias"));
    set_part(planner, table, "sample", part_of(node, "sample"));
    if (!*text_field(node, "alias"))
        set_text(planner, node, "alias", default_alias);
    replace_node(planner, node, table);
}

const char *alias_of_path(struct planner *planner, const char *path)
{
    size_t end = strlen(path);
    while (end > 1 && path[end - 1] == '/')
        end--;
    const char *slash = memrchr(path, '/', end), *name = slash ? slash + 1 : path;
    int size = (int)strcspn(name, "./");
    return size && !strpbrk(path, "*?[") ? text_of(planner, "%.*s", size, name) : path;
}

static void resolve_table(struct walk *walk, json_t *node, const struct visible_cte *ctes)
{
    struct planner *planner = walk->planner;
    const char *name = text_of(planner, "%s", text_field(node, "table_name"));
    const char *schema = text_field(node, "schema_name"),
               *catalog = text_field(node, "catalog_name");
    if (part_of(node, "at_clause") || !strcasecmp(schema, "recurring"))
        give_up(planner, "it names a table in an unusual way");
    while (ctes && (*schema || strcasecmp(ctes->written, name) != 0))
        ctes = ctes->outer;
    struct named *named = ctes ? ctes->named
                          : !*schema || !strcasecmp(schema, "main")
                              ? find_in_catalogue(planner, name, walk->wants_filename)
                              : NULL;
    if (named) {
        point_to(planner, node, named, name);
        return;
    }
    /* Without quotes, sales.csv is a table in a schema. */
    const char *path = text_of(planner, "%s%s%s%s%s", catalog, *catalog ? "." : "", schema,
                               *schema ? "." : "", name);
    bool is_path = *schema ? is_name_of_table_file(path) : looks_like_path(path);
    if (is_path) {
        named =
            open_table(planner, path,
                       (struct table_request){&path, 1, .wants_filename = walk->wants_filename});
        point_to(planner, node, named, alias_of_path(planner, path));
    } else if (!try_to_describe(planner, print_query(planner, all_from(planner, node)))) {
        error_permanent(planner_error(planner), "there is no table, view or file named %s", path);
        stop_planning(planner);
    }
}

/* NULL unless it is a constant. */
static json_t *value_of(struct planner *planner, json_t *expression)
{
    const struct text_rows *value = try_to_ask(
        planner, text_of(planner, "SELECT to_json(%s)", print_expression(planner, expression)));
    json_t *json = value && text_cell(value, 0, 0)
                       ? json_loads(text_cell(value, 0, 0), JSON_DECODE_ANY, NULL)
                       : NULL;
    return json ? own_json(planner, json) : NULL;
}

static bool read_option(struct planner *planner, json_t *argument, json_t *options)
{
    bool is_equation = is_type(argument, "COMPARE_EQUAL") && !*text_field(argument, "alias");
    json_t *names = part_of(part_of(argument, "left"), "column_names");
    const char *name =
        is_equation ? json_string_value(json_array_get(names, 0)) : text_field(argument, "alias");
    json_t *value = value_of(planner, is_equation ? part_of(argument, "right") : argument);
    if (!name || !value)
        return false;
    set_part(planner, options, in_lower_case(planner, name), value);
    return true;
}

/* To DuckDB a name with brackets is first a pattern, and a backslash escapes nothing. */
static const char *path_for_duckdb(struct planner *planner, const char *path)
{
    struct buffer pattern = {0};
    if (vfs_exists(path)) {
        append_sql_path(&pattern, path);
        return own_text(planner, &pattern);
    }
    for (; *path; path++) {
        bool is_escaped = *path == '\\' && path[1];
        path += is_escaped;
        buffer_printf(&pattern, is_escaped && strchr("*?[", *path) ? "[%c]" : "%c", *path);
    }
    return sql_text(planner, own_text(planner, &pattern));
}

static void protect_paths(struct planner *planner, json_t *argument)
{
    json_t *path = is_class(argument, "CONSTANT") ? value_of(planner, argument) : NULL;
    if (json_is_string(path) && strpbrk(json_string_value(path), "*?[\\"))
        replace_node(planner, argument,
                     parse_expression(planner, path_for_duckdb(planner, json_string_value(path))));
    for (size_t i = 0; !strcmp(text_field(argument, "function_name"), "list_value") &&
                       i < argument_count(argument);
         i++)
        protect_paths(planner, argument_of(argument, i));
}

/* A call such as read_parquet('a.parquet'). With options that Faro lacks, it is left to DuckDB. */
static void resolve_function(struct walk *walk, json_t *node)
{
    struct planner *planner = walk->planner;
    json_t *call = part_of(node, "function"), *options = own_json(planner, json_object());
    const char *function = text_of(planner, "%s", text_field(call, "function_name"));
    if (!table_function_is_ours(function, NULL) || !argument_count(call) ||
        !strcmp(text_field(node, "with_ordinality"), "WITH_ORDINALITY"))
        return;
    json_t *given = value_of(planner, argument_of(call, 0));
    text_list paths = {0};
    for (size_t i = 0; i < MAX(json_array_size(given), 1); i++) {
        json_t *path = json_is_array(given) ? json_array_get(given, i) : given;
        if (!json_is_string(path))
            return;
        APPEND(planner, &paths, json_string_value(path));
    }
    for (size_t i = 1; i < argument_count(call); i++)
        if (!read_option(planner, argument_of(call, i), options))
            return;
    if (paths.items && table_function_is_ours(function, options))
        point_to(planner, node,
                 open_table(planner, paths.items[0],
                            (struct table_request){paths.items, paths.count, function, options,
                                                   .wants_filename = walk->wants_filename}),
                 function);
}

static void resolve_tree(struct walk *walk, json_t *tree, const struct visible_cte *ctes);

static const struct visible_cte *resolve_cte(struct walk *walk, json_t *entry,
                                             const struct visible_cte *outer)
{
    struct planner *planner = walk->planner;
    struct named *named = add_named(planner, text_field(entry, "key"));
    const struct visible_cte *cte = NEW(planner, struct visible_cte, named->label, named, outer);
    json_t *query = query_of_cte(entry);
    bool is_recursive = is_type(query, "RECURSIVE_CTE_NODE");
    if (is_recursive) {
        resolve_tree(walk, part_of(query, "left"), outer);
        set_text(planner, query, "cte_name", named->name);
    }
    resolve_tree(walk, query, is_recursive ? cte : outer);
    set_text(planner, entry, "key", named->name);

    named->definition =
        parse_query(planner, text_of(planner, "FROM %s", sql_name(planner, named->name)));
    check_memory(planner,
                 json_array_append(part_of(part_of(named->definition, "cte_map"), "map"), entry));
    const struct column_list *columns =
        try_to_describe(planner, print_query(planner, named->definition));
    named->columns = columns && define_stand_in(planner, named->name, columns) ? columns : NULL;
    return cte;
}

/* DuckDB 1.5 prints 1e3 as 1000.0, which is a decimal. */
static bool is_double_constant(json_t *node, const void *unused)
{
    (void)unused;
    return is_class(node, "CONSTANT") && json_is_real(part_of(part_of(node, "value"), "value"));
}

/* A column without an alias is named by its text, which is about to change. */
static void keep_names(struct planner *planner, json_t *select_list)
{
    for (size_t i = 0; i < json_array_size(select_list); i++) {
        json_t *item = json_array_get(select_list, i);

        if (!*text_field(item, "alias") && !is_class(item, "STAR") &&
            (has_class(item, "SUBQUERY") ||
             (has_node(item, is_double_constant, NULL) && !has_class(item, "STAR"))))
            set_text(planner, item, "alias", print_expression(planner, item));
    }
}

static void resolve_tree(struct walk *walk, json_t *tree, const struct visible_cte *ctes)
{
    struct planner *planner = walk->planner;
    json_t *entries = part_of(part_of(tree, "cte_map"), "map");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        if (!json_object_get(planner->known->numbers, text_field(entry, "key")))
            ctes = resolve_cte(walk, entry, ctes);
    }
    keep_names(planner, part_of(tree, "select_list"));
    /* DuckDB 1.5 prints a cross join as a comma, which binds more loosely. */
    if (!strcmp(text_field(tree, "ref_type"), "CROSS")) {
        set_text(planner, tree, "ref_type", "REGULAR");
        set_part(planner, tree, "condition", parse_expression(planner, "true"));
    }
    if (is_double_constant(tree, NULL))
        replace_node(
            planner, tree,
            parse_expression(planner, text_of(planner, "CAST('%.17g' AS DOUBLE)",
                                              real_field(part_of(tree, "value"), "value"))));
    else if (is_type(tree, "BASE_TABLE") && !named_by(planner, tree))
        resolve_table(walk, tree, ctes);
    else if (is_type(tree, "TABLE_FUNCTION"))
        resolve_function(walk, tree);
    json_t *call = is_type(tree, "TABLE_FUNCTION") ? part_of(tree, "function") : NULL;
    if (call && argument_count(call) && function_reads_files(text_field(call, "function_name")))
        protect_paths(planner, argument_of(call, 0));
    for (size_t i = 0; i < json_array_size(tree); i++)
        resolve_tree(walk, json_array_get(tree, i), ctes);
    for (void *at = json_object_iter(tree); at; at = json_object_iter_next(tree, at))
        if (strcmp(json_object_iter_key(at), "cte_map") != 0)
            resolve_tree(walk, json_object_iter_value(at), ctes);
}

void resolve_names(struct planner *planner, json_t *query)
{
    /* A * leaves that column out, which a stand-in cannot. */
    struct walk walk = {planner,
                        mentions_column(query, FILENAME_COLUMN) && !has_class(query, "STAR")};
    resolve_tree(&walk, query, NULL);
}
