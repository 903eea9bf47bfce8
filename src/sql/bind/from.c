#include "sql/bind/binder.h"
#include "sql/tokens.h"

#include <strings.h>

void add_to_scope(struct planner *planner, struct scope *scope, json_t *table,
                  const struct typed_column *named, id_list columns)
{
    const char *alias = text_field(table, "alias");
    if (!*alias)
        alias = text_field(part_of(table, "function"), "function_name");
    for (size_t i = 0; i < columns.count; i++)
        APPEND(planner, &scope->columns,
               (struct visible_column){alias, named[i].name, .column = columns.items[i]});
}

/* ---- USING ---- */

static text_list common_names(struct planner *planner, json_t *join, const struct scope *left,
                              const struct scope *right)
{
    text_list names = {0};
    for (size_t i = 0; i < count_of(join, "using_columns"); i++)
        APPEND(planner, &names,
               json_string_value(json_array_get(part_of(join, "using_columns"), i)));
    if (!strcmp(text_field(join, "ref_type"), "NATURAL"))
        EACH (visible, left->columns)
            if (!visible->is_shadowed && scope_find(right, NULL, visible->name))
                APPEND(planner, &names, visible->name);
    return names;
}

static json_t *pair_tree(struct planner *planner, const char *sql, column_id left, column_id right)
{
    struct scope scope = {0};
    APPEND(planner, &scope.columns, (struct visible_column){NULL, "l", .column = left});
    APPEND(planner, &scope.columns, (struct visible_column){NULL, "r", .column = right});
    return resolve(planner, parse_expression(planner, sql), &scope, (item_list){0});
}

/* The merged column takes the place of the left one. */
static struct scope merge_columns(struct planner *planner, struct scope scope, const char *name,
                                  column_id merged)
{
    struct scope after = {0};
    bool is_placed = false;
    EACH (visible, scope.columns) {
        struct visible_column column = *visible;
        bool is_merged = !column.is_shadowed && !strcasecmp(column.name, name);
        if (is_merged && !is_placed)
            APPEND(planner, &after.columns,
                   (struct visible_column){NULL, column.name, .column = merged});
        is_placed |= is_merged;
        column.is_shadowed |= is_merged;
        APPEND(planner, &after.columns, column);
    }
    return after;
}

/* ---- Joins ---- */

static struct scope both_scopes(struct planner *planner, struct scope left, struct scope right)
{
    EACH (visible, right.columns)
        APPEND(planner, &left.columns, *visible);
    return left;
}

static struct node *inner_join(struct planner *planner, struct node *left, struct node *right,
                               condition_list conditions)
{
    struct node *join =
        NEW(planner, struct node, INNER_JOIN, all_of(planner, left->columns, right->columns),
            .conditions = conditions);
    struct node *sides[] = {left, right};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        if (sides[i]->kind != INNER_JOIN) {
            APPEND(planner, &join->children, sides[i]);
            continue;
        }
        EACH (child, sides[i]->children)
            APPEND(planner, &join->children, *child);
        EACH (condition, sides[i]->conditions)
            APPEND(planner, &join->conditions, *condition);
    }
    return join;
}

static struct node *join_nodes(struct planner *planner, json_t *join, struct node *left,
                               struct node *right, condition_list conditions)
{
    const char *type = text_field(join, "join_type");
    bool is_asof = !strcmp(text_field(join, "ref_type"), "ASOF");
    if (!is_asof && !strcmp(type, "INNER"))
        return inner_join(planner, left, right, conditions);
    if (!is_among(type, is_asof ? WORDS("INNER", "LEFT")
                                : WORDS("LEFT", "RIGHT", "FULL", "SEMI", "ANTI")))
        give_up(planner, "it has a join of an unusual kind");
    EACH (condition, conditions)
        if (condition->expression.subqueries.count)
            give_up(planner, "an outer join has a subquery in its condition");
    bool is_turned = !strcmp(type, "RIGHT");
    bool only_filters = !strcmp(type, "SEMI") || !strcmp(type, "ANTI");
    return NEW(planner, struct node, JOIN,
               only_filters ? left->columns : all_of(planner, left->columns, right->columns),
               .child = is_turned ? right : left, .right = is_turned ? left : right,
               .conditions = conditions,
               .sql = is_turned              ? "LEFT"
                      : !is_asof             ? type
                      : strcmp(type, "LEFT") ? "ASOF"
                                             : "ASOF LEFT");
}

static struct node *bind_lateral_join(struct planner *planner, json_t *join, struct node *left,
                                      struct scope *scope)
{
    const char *type = text_field(join, "join_type");
    if (!is_among(type, WORDS("INNER", "LEFT")) ||
        !is_among(text_field(join, "ref_type"), WORDS("REGULAR", "CROSS")) ||
        count_of(join, "using_columns") || has_class(part_of(join, "condition"), "SUBQUERY"))
        give_up(planner, "it has a lateral join of an unusual kind");
    struct subquery *subquery = allocate(planner, sizeof *subquery);
    struct scope before = *scope;
    const char *table = bind_lateral(planner, part_of(join, "right"), &before, subquery, scope);
    json_t *condition = resolve(planner, part_of(join, "condition"), scope, (item_list){0});
    subquery->columns = all_of(planner, subquery->columns,
                               common_to(planner, columns_in(planner, condition), left->columns));
    subquery->sql = text_of(planner, "%s JOIN LATERAL (%s) ON %s", type, table,
                            condition ? print_expression(planner, condition) : "true");
    struct node *node = node_over(planner, LATERAL, left);
    node->subquery = subquery;
    node->columns = all_of(planner, node->columns, subquery->results);
    return node;
}

static struct node *bind_join(struct planner *planner, json_t *join, struct scope *scope)
{
    static const char *const known[] = {"REGULAR", "CROSS", "NATURAL", "ASOF", NULL};
    const char *type = text_field(join, "join_type"), *form = text_field(join, "ref_type");
    if (!is_among(form, known) || *text_field(join, "alias") ||
        (!strcmp(form, "ASOF") && count_of(join, "using_columns")))
        give_up(planner, "it has a join of an unusual kind");
    struct scope on_right = {0};
    struct node *left = bind_from(planner, part_of(join, "left"), scope);
    if (!named_by(planner, part_of(join, "right")) &&
        !stands_alone(planner, all_from(planner, part_of(join, "right"))))
        return bind_lateral_join(planner, join, left, scope);
    struct node *right = bind_from(planner, part_of(join, "right"), &on_right);
    struct scope both = both_scopes(planner, *scope, on_right);

    condition_list conditions = {0};
    if (part_of(join, "condition"))
        conditions = make_conditions(
            planner, resolve(planner, part_of(join, "condition"), &both, (item_list){0}));
    text_list names = common_names(planner, join, scope, &on_right);
    tree_list merged = {0};
    EACH (name, names) {
        const struct visible_column *a = scope_find(scope, NULL, *name);
        const struct visible_column *b = scope_find(&on_right, NULL, *name);
        if (!a || !b)
            give_up(planner, "it uses the name %s in an unusual way", *name);
        APPEND(
            planner, &conditions,
            make_conditions(planner, pair_tree(planner, "l = r", a->column, b->column)).items[0]);
        APPEND(planner, &merged,
               pair_tree(planner,
                         !strcmp(type, "FULL")    ? "coalesce(l, r)"
                         : !strcmp(type, "RIGHT") ? "r"
                                                  : "l",
                         a->column, b->column));
    }
    struct node *node = join_nodes(planner, join, left, right, conditions);
    if (!strcmp(type, "SEMI") || !strcmp(type, "ANTI"))
        return node;
    struct node *merging = node_over(planner, PROJECT, node);
    for (size_t i = 0; i < merged.count; i++)
        both = merge_columns(planner, both, names.items[i],
                             compute(planner, merging, merged.items[i], names.items[i]));
    *scope = both;
    return merging->computed.count ? merging : node;
}

/* ---- Tables ---- */

static struct node *bind_table(struct planner *planner, json_t *table, struct scope *scope)
{
    if (is_type(table, "JOIN"))
        return bind_join(planner, table, scope);
    if (is_type(table, "EMPTY"))
        return NEW(planner, struct node, WHOLE, .sql = "SELECT true");
    json_t *all = all_from(planner, table);
    struct named *named = named_by(planner, table);
    struct result result = {.named = named && named->table && !count_of(table, "column_name_alias")
                                         ? named->columns
                                         : describe(planner, print_query(planner, all))};
    const struct column_list *names = result.named;
    if (named)
        result = bind_named(planner, named);
    else if (is_type(table, "SUBQUERY"))
        result = bind_query(planner, query_of_subquery(table));
    else
        bind_whole(planner, all,
                   is_type(table, "PIVOT")      ? "it has a PIVOT or an UNPIVOT"
                   : is_type(table, "SHOW_REF") ? "it has a SUMMARIZE"
                                                : "a table function reads a table",
                   &result);
    add_to_scope(planner, scope, table, names->list.items, result.columns);
    return result.node;
}

/* With a seed, which rows it takes is DuckDB's secret. */
struct node *sampled(struct planner *planner, struct node *node, json_t *sample)
{
    if (!sample)
        return node;
    bool is_share = json_is_true(part_of(sample, "is_percentage"));
    double size = json_number_value(part_of(part_of(sample, "sample_size"), "value"));
    if (number_field(sample, "seed") != -1 ||
        is_share == !strcmp(text_field(sample, "method"), "Reservoir"))
        give_up(planner, "it takes a sample with a seed, or of an exact share");
    if (is_share)
        return filtered(
            planner, node,
            make_conditions(
                planner,
                parse_expression(planner, text_of(planner, "random() * 100 < %.17g", size))));
    node = node_over(planner, PROJECT, node);
    struct sort_key lot = {compute(planner, node, parse_expression(planner, "random()"), "lot"),
                           "ASC NULLS LAST"};
    node = node_over(planner, SORT, node);
    APPEND(planner, &node->order, lot);
    node->limit = (int64_t)size;
    return node;
}

struct node *bind_from(struct planner *planner, json_t *table, struct scope *scope)
{
    json_t *whole = own_json(planner, json_copy(table));
    set_part(planner, whole, "sample", NULL);
    return sampled(planner, bind_table(planner, whole, scope), part_of(table, "sample"));
}
