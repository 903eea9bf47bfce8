/* A subquery stays SQL for DuckDB, but what it reads becomes operators. That is all of one that
 * stands alone. Of a correlated one, it is its FROM and the conditions that need no outer row. */
#include "sql/bind/binder.h"

#include <strings.h>

/* In a resolved tree: 1 more than the subquery's place among the binder's. */
#define SUBQUERY_MARK "faro_subquery"

struct subquery *subquery_of(struct planner *planner, const json_t *node)
{
    int64_t mark = number_field(node, SUBQUERY_MARK);
    return mark ? planner->binder->subqueries.items[mark - 1] : NULL;
}

static void name_inner_rows(struct planner *planner, struct subquery *subquery, id_list columns)
{
    subquery->name = unique_name(planner, "inner");
    subquery->inner_columns = columns;
    if (!define_stand_in(planner, subquery->name,
                         column_list_of(planner, all_of(planner, columns, (id_list){0}))))
        give_up(planner, "a subquery has a column of a type that cannot be named");
}

static json_t *bind_independent(struct planner *planner, json_t *query, bool asks_existence,
                                struct subquery *subquery)
{
    struct result result = bind_query(planner, query);
    subquery->inner = result.node;
    if (asks_existence) {
        subquery->inner = node_over(planner, SORT, result.node);
        subquery->inner->limit = 1;
    }
    name_inner_rows(planner, subquery, asks_existence ? (id_list){0} : result.columns);
    return parse_query(planner, text_of(planner, "SELECT %s FROM %s",
                                        select_list(planner, subquery->inner_columns),
                                        sql_name(planner, subquery->name)));
}

/* ---- Correlated ones ---- */

/* Gives the table with the planner's names for its columns. */
static json_t *name_columns(struct planner *planner, json_t *resolved, id_list outer,
                            struct scope *scope, id_list *columns)
{
    const struct column_list *left = column_list_of(planner, outer);
    const char *table = print_query(planner, all_from(planner, resolved));
    const struct column_list *named =
        describe(planner, text_of(planner, "SELECT r.* FROM (%s), LATERAL (%s) r",
                                  nulls_of(planner, left), table));
    *columns = new_columns(planner, named);
    add_to_scope(planner, scope, resolved, named->list.items, *columns);
    return parse_table(planner, text_of(planner, "(%s) %s(%s)", table,
                                        sql_name(planner, unique_name(planner, "lateral")),
                                        columns_sql(planner, *columns)));
}

static json_t *resolve_function(struct planner *planner, json_t *table, const struct scope *outer)
{
    json_t *resolved = own_json(planner, json_copy(table));
    if (has_class(table, "SUBQUERY"))
        give_up(planner, "a table function has a subquery");
    set_part(planner, resolved, "function",
             resolve(planner, part_of(table, "function"), outer, (item_list){0}));
    return resolved;
}

static bool is_this(json_t *node, const void *wanted)
{
    return node == wanted;
}

/* As in max(x) AS x, an item may use the name of its own alias. */
static bool is_alias_in(json_t *node, const void *query)
{
    json_t *items = part_of(query, "select_list");
    for (size_t i = 0; bare_name(node) && i < json_array_size(items); i++) {
        json_t *item = json_array_get(items, i);
        if (!strcasecmp(text_field(item, "alias"), bare_name(node)) &&
            !has_node(item, is_this, node))
            return true;
    }
    return false;
}

/* Moves the conditions that need no outer row into the inner rows' filter, and gives the rest. */
static json_t *divide_conditions(struct planner *planner, json_t *where, struct subquery *subquery)
{
    tree_list terms = {0};
    json_t *rest = own_json(planner, json_array());
    id_list inner = subquery->inner->columns;
    split_terms(planner, where, &terms);
    EACH (term, terms) {
        if (has_all(inner, columns_in(planner, *term)) && !is_volatile(*term)) {
            subquery->inner = filtered(planner, subquery->inner, make_conditions(planner, *term));
            continue;
        }
        check_memory(planner, json_array_append(rest, *term));
        const struct equality *equality = equality_of(planner, *term);
        for (int turn = 0; equality && turn < 2; turn++) {
            struct equality key = {turn ? equality->right : equality->left,
                                   turn ? equality->left : equality->right, equality->sql};
            if (has_all(inner, key.right.columns) &&
                !common_to(planner, key.left.columns, inner).count)
                APPEND(planner, &subquery->keys, key);
        }
    }
    return json_array_size(rest) < 2
               ? json_array_get(rest, 0)
               : own_json(planner, json_pack("{ss ss ss sO}", "class", "CONJUNCTION", "type",
                                             "CONJUNCTION_AND", "alias", "", "children", rest));
}

/* Resolving would take from an item the name that it has by being a column. */
static void name_items(struct planner *planner, json_t *items, bool asks_existence)
{
    for (size_t i = 0; i < json_array_size(items); i++) {
        json_t *item = json_array_get(items, i), *names = part_of(item, "column_names");
        if (asks_existence && is_class(item, "STAR") && !part_of(item, "expr"))
            replace_node(planner, item, parse_expression(planner, "1"));
        else if (names && !*text_field(item, "alias"))
            set_part(planner, item, "alias", json_array_get(names, json_array_size(names) - 1));
    }
}

/* ORDER BY ALL has a star, which does not resolve. */
static json_t *order_by_positions(struct planner *planner, json_t *query)
{
    json_t *modifiers = copy_of(planner, part_of(query, "modifiers"));
    for (size_t i = 0; i < json_array_size(modifiers); i++) {
        json_t *orders = part_of(json_array_get(modifiers, i), "orders"),
               *all = json_array_get(orders, 0);
        if (json_array_size(orders) != 1 || !is_order_by_all(part_of(all, "expression")))
            continue;
        for (size_t place = 1; place <= count_of(query, "select_list"); place++) {
            json_t *order = copy_of(planner, all);
            set_part(planner, order, "expression",
                     parse_expression(planner, text_of(planner, "%zu", place)));
            check_memory(planner, json_array_append(orders, order));
        }
        json_array_remove(orders, 0);
    }
    return modifiers;
}

static json_t *bind_correlated(struct planner *planner, json_t *query, bool asks_existence,
                               const struct scope *outer, struct subquery *subquery)
{
    json_t *table = part_of(query, "from_table"), *rest = own_json(planner, json_copy(query));
    if (!is_type(query, "SELECT_NODE") || count_of(part_of(query, "cte_map"), "map") ||
        part_of(query, "sample"))
        give_up(planner, "a correlated subquery is more than a plain SELECT");
    struct scope scope = {0};
    id_list inner = {0};
    if (is_type(table, "TABLE_FUNCTION") && !stands_alone(planner, all_from(planner, table))) {
        table = resolve_function(planner, table, outer);
        subquery->columns = columns_in(planner, table);
        table = name_columns(planner, table, subquery->columns, &scope, &inner);
    } else if (!is_type(table, "EMPTY")) {
        subquery->inner = bind_from(planner, table, &scope);
        inner = subquery->inner->columns;
    }
    scope.outer = outer;
    set_part(planner, rest, "from_table", NULL);
    if (has_node(rest, is_alias_in, query))
        give_up(planner, "a correlated subquery uses its own aliases");
    set_part(planner, rest, "select_list", copy_of(planner, part_of(query, "select_list")));
    set_part(planner, rest, "modifiers", order_by_positions(planner, query));
    name_items(planner, part_of(rest, "select_list"), asks_existence);
    json_t *resolved = resolve(planner, rest, &scope, (item_list){0});
    if (subquery->inner && part_of(resolved, "where_clause"))
        set_part(planner, resolved, "where_clause",
                 divide_conditions(planner, part_of(resolved, "where_clause"), subquery));
    if (has_class(resolved, "SUBQUERY"))
        give_up(planner, "correlated subqueries lie inside each other");

    id_list used = columns_in(planner, resolved);
    EACH (column, used)
        if (!has_id(inner, *column) && !has_id(subquery->columns, *column))
            APPEND(planner, &subquery->columns, *column);
    if (subquery->inner) {
        name_inner_rows(planner, subquery, common_to(planner, used, inner));
        table = parse_table(planner, sql_name(planner, subquery->name));
    }
    set_part(planner, resolved, "from_table", table);
    subquery->is_correlated = true;
    return resolved;
}

/* ---- The whole ---- */

json_t *bind_subquery(struct planner *planner, json_t *expression, const struct scope *outer)
{
    struct binder *binder = planner->binder;
    struct subquery *subquery = allocate(planner, sizeof *subquery);
    json_t *query = query_of_subquery(expression);
    bool asks_existence = strstr(text_field(expression, "subquery_type"), "EXISTS");
    bool is_independent = stands_alone(planner, query);
    query = is_independent ? bind_independent(planner, query, asks_existence, subquery)
                           : bind_correlated(planner, query, asks_existence, outer, subquery);
    subquery->is_small = is_independent && !part_of(expression, "child");
    APPEND(planner, &binder->subqueries, subquery);

    json_t *resolved = own_json(planner, json_copy(expression));
    json_t *statement = own_json(planner, json_copy(part_of(expression, "subquery")));
    set_part(planner, statement, "node", query);
    set_part(planner, resolved, "subquery", statement);
    set_part(planner, resolved, SUBQUERY_MARK,
             own_json(planner, json_integer((json_int_t)binder->subqueries.count)));
    return resolved;
}

const char *bind_lateral(struct planner *planner, json_t *table, const struct scope *left,
                         struct subquery *subquery, struct scope *scope)
{
    json_t *resolved = own_json(planner, json_copy(table));
    if (is_type(table, "TABLE_FUNCTION")) {
        resolved = resolve_function(planner, table, left);
        subquery->columns = columns_in(planner, resolved);
    } else if (is_type(table, "SUBQUERY")) {
        json_t *statement = own_json(planner, json_copy(part_of(table, "subquery")));
        set_part(planner, statement, "node",
                 bind_correlated(planner, query_of_subquery(table), false, left, subquery));
        set_part(planner, resolved, "subquery", statement);
    } else {
        give_up(planner, "a join inside a join uses columns from outside");
    }
    subquery->use = AS_JOIN;
    resolved = name_columns(planner, resolved, subquery->columns, scope, &subquery->results);
    return print_query(planner, all_from(planner, resolved));
}
