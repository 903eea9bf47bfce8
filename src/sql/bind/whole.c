/* A query that is not taken apart. What it reads is still made in parallel: its tables, its CTEs
 * and the subqueries after its FROM. */
#include "sql/bind/binder.h"
#include "sql/tables/table.h"

#include <strings.h>

struct whole {
    struct rewriter rewriter; /* first, so that it leads back here */
    json_t *query;
    struct node *node;
    struct named *own_cte; /* if the query is its definition */
    bool reads_files;      /* by a function of DuckDB's */
};

void add_input(struct planner *planner, struct node *node, const char *name, struct result input)
{
    APPEND(planner, &node->names, name);
    APPEND(planner, &node->inputs, input);
}

bool has_input(const struct node *node, const char *name)
{
    EACH (known, node->names)
        if (!strcasecmp(*known, name))
            return true;
    return false;
}

/* ---- Which columns it may use ---- */

static bool mentions(json_t *node, const void *name)
{
    static const char *const lists[] = {"column_names", "using_columns"};
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (size_t i = 0; i < count_of(node, lists[list]); i++)
            if (!strcasecmp(json_string_value(json_array_get(part_of(node, lists[list]), i)), name))
                return true;
    /* As in name.upper(). */
    return !strcasecmp(text_field(node, "schema"), name) ||
           !strcasecmp(text_field(node, "catalog"), name);
}

static bool is_just(json_t *node, const void *name)
{
    return bare_name(node) && !strcasecmp(bare_name(node), name);
}

static bool may_use_any_column(json_t *node, const void *query)
{
    bool is_table = is_type(node, "BASE_TABLE");
    return is_class(node, "STAR") || is_class(node, "POSITIONAL_REFERENCE") ||
           is_type(node, "PIVOT") || !strcmp(text_field(node, "ref_type"), "NATURAL") ||
           (is_table && count_of(node, "column_name_alias")) ||
           (is_table && (has_node((json_t *)query, is_just, text_field(node, "alias")) ||
                         has_node((json_t *)query, mentions, "main")));
}

static struct result without_unused_columns(struct whole *whole, struct result input)
{
    if (has_node(whole->query, may_use_any_column, whole->query))
        return input;
    id_list used = {0};
    for (size_t i = 0; i < input.columns.count; i++)
        APPEND(whole->rewriter.planner, &used,
               has_node(whole->query, mentions, input.named->list.items[i].name)
                   ? input.columns.items[i]
                   : 0);
    input.columns = used;
    return input;
}

/* ---- With a tree ---- */

static bool is_input(const struct whole *whole, const struct named *named)
{
    return named && named->columns && named != whole->own_cte;
}

static json_t *without_ctes_that_are_inputs(struct whole *whole, json_t *ctes)
{
    struct planner *planner = whole->rewriter.planner;
    json_t *kept = own_json(planner, json_array());
    for (size_t i = 0; i < count_of(ctes, "map"); i++) {
        json_t *entry = json_array_get(part_of(ctes, "map"), i);
        json_t *reader = own_json(planner, json_pack("{ss ss}", "type", "BASE_TABLE", "table_name",
                                                     text_field(entry, "key")));
        struct named *named = named_by(planner, reader);
        if (json_equal(named->definition, whole->query))
            whole->own_cte = named;
        if (!is_input(whole, named) || planner->binder->whole_reason)
            check_memory(planner, json_array_append(kept, rewrite(&whole->rewriter, entry)));
    }
    return own_json(planner, json_pack("{sO}", "map", kept));
}

static json_t *make_inputs(struct rewriter *rewriter, json_t *node)
{
    struct whole *whole = (struct whole *)rewriter;
    struct planner *planner = rewriter->planner;
    bool takes_apart = !planner->binder->whole_reason;
    struct named *named = named_by(planner, node);
    whole->reads_files |=
        is_type(node, "TABLE_FUNCTION") &&
        table_function_is_ours(text_field(part_of(node, "function"), "function_name"), NULL);
    if (json_is_array(part_of(node, "map")))
        return without_ctes_that_are_inputs(whole, node);
    if (is_input(whole, named) && (takes_apart || !named->definition) &&
        !has_input(whole->node, named->name))
        add_input(planner, whole->node, named->name,
                  without_unused_columns(whole, bind_named(planner, named)));

    json_t *query = part_of(node, "class") ? NULL : query_of_subquery(node);
    if (!query || !takes_apart || !reads_tables(planner, query) || !stands_alone(planner, query) ||
        whole->own_cte)
        return NULL;
    struct result input = bind_query(planner, query);
    if (!can_move(planner, input.named))
        return NULL;
    const char *name = unique_name(planner, "subquery");
    add_input(planner, whole->node, name, input);
    json_t *table = own_json(planner, json_copy(node));
    set_part(planner, table, "subquery",
             part_of(parse_table(planner, text_of(planner, "(FROM %s)", sql_name(planner, name))),
                     "subquery"));
    return table;
}

/* It needs no rows, and so neither tables nor tasks. */
static const char *answer_description(struct planner *planner, json_t *query)
{
    const struct text_rows *rows = ask(planner, print_query(planner, query));
    text_list values = {0};
    for (size_t row = 0; row < rows->count; row++) {
        text_list cells = {0};
        for (size_t i = 0; i < rows->width; i++)
            APPEND(planner, &cells,
                   text_cell(rows, row, i) ? sql_text(planner, text_cell(rows, row, i))
                                           : "NULL::VARCHAR");
        APPEND(planner, &values, text_of(planner, "(%s)", joined(planner, cells, ", ")));
    }
    return text_of(planner, "VALUES %s", joined(planner, values, ", "));
}

static bool is_description(struct planner *planner, json_t *query)
{
    json_t *table = part_of(query, "from_table");
    return !strcmp(text_field(table, "show_type"), "DESCRIBE") &&
           trees_agree(query, all_from(planner, table));
}

static bool looks_at_other_rows(json_t *node, const void *unused)
{
    (void)unused;
    return is_class(node, "WINDOW") || is_class(node, "SUBQUERY") || is_type(node, "JOIN") ||
           is_type(node, "SHOW_REF") || is_type(node, "SET_OPERATION_NODE") ||
           is_type(node, "RECURSIVE_CTE_NODE") || count_of(node, "modifiers") ||
           count_of(node, "group_sets") || count_of(node, "map") || count_of(node, "aggregates") ||
           (is_type(node, "PIVOT") && !count_of(node, "unpivot_names")) ||
           part_of(node, "sample") ||
           !strcmp(text_field(node, "aggregate_handling"), "FORCE_AGGREGATES") ||
           part_of(node, "having");
}

/* What is left to rule out is an aggregate without groups, which makes a row of none. */
static bool is_row_wise(struct planner *planner, const struct node *node, json_t *query)
{
    if (node->inputs.count != 1 || planner->binder->whole_reason ||
        has_node(query, looks_at_other_rows, NULL))
        return false;
    const char *nothing =
        text_of(planner, "%s LIMIT 0", nulls_of(planner, node->inputs.items[0].named));
    const struct text_rows *rows = try_to_ask(
        planner, text_of(planner, "SELECT 'a row' FROM (%s)",
                         with_query_for(planner, node->sql, node->names.items[0], nothing)));
    return rows && !rows->count;
}

void bind_whole(struct planner *planner, json_t *query, const char *reason, struct result *result)
{
    result->columns = new_columns(planner, result->named);
    struct node *node = result->node = NEW(planner, struct node, WHOLE, .columns = result->columns);
    if (is_description(planner, query)) {
        node->sql = answer_description(planner, query);
        return;
    }
    struct whole whole = {{planner, make_inputs}, query, .node = node};
    json_t *over_inputs = rewrite(&whole.rewriter, query);
    node->sql = print_query(planner, over_inputs);
    node->is_row_wise = is_row_wise(planner, node, over_inputs);
    node->reason = whole.reads_files
                       ? "DuckDB reads the files itself, for an option that Faro's readers lack; "
                         "so DuckDB's rules hold there, which may round a value"
                   : node->inputs.count ? reason
                                        : NULL;
}
