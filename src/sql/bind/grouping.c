#include "sql/bind/binder.h"

#include <ctype.h>

struct found_aggregate {
    json_t *tree;
    column_id column;
};

struct grouping {
    struct rewriter rewriter; /* first, so that it leads back here */
    struct node *node;
    LIST(struct found_aggregate) aggregates;
    tree_list groups; /* each has the column at its place in `columns` */
    id_list columns;
};

static json_t *named_like(struct planner *planner, json_t *node, column_id column)
{
    json_t *tree = column_tree(planner, column);
    set_text(planner, tree, "alias", text_field(node, "alias"));
    return tree;
}

/* ---- Aggregates ---- */

static bool is_inner_call(json_t *node, const void *context)
{
    const struct found_aggregate *outer = context;
    return node != outer->tree && (is_class(node, "WINDOW") || is_type(node, "GROUPING_FUNCTION"));
}

static bool has_aggregate_inside(struct planner *planner, json_t *tree)
{
    if (is_class(tree, "SUBQUERY"))
        tree = own_json(planner, json_pack("[O?]", part_of(tree, "child")));
    if (is_class(tree, "LAMBDA"))
        return false;
    for (size_t i = 0; i < json_array_size(tree); i++)
        if (is_aggregate_call(planner, json_array_get(tree, i)) ||
            has_aggregate_inside(planner, json_array_get(tree, i)))
            return true;
    for (void *at = json_object_iter(tree); at; at = json_object_iter_next(tree, at))
        if (is_aggregate_call(planner, json_object_iter_value(at)) ||
            has_aggregate_inside(planner, json_object_iter_value(at)))
            return true;
    return false;
}

/* A macro may be one too, so DuckDB is asked: it refuses an aggregate in a WHERE. */
bool is_aggregate_call(struct planner *planner, json_t *resolved)
{
    json_t *known = planner->binder->aggregates;
    const char *name = text_field(resolved, "function_name");
    if (!is_class(resolved, "FUNCTION") || json_is_true(part_of(resolved, "is_operator")))
        return false;
    if (json_object_get(known, name))
        return json_is_true(json_object_get(known, name));
    if (has_unnest(resolved) || has_aggregate_inside(planner, resolved) ||
        has_node(resolved, is_inner_call, &(struct found_aggregate){.tree = resolved}))
        return false;
    const char *rows = nulls_of(planner, column_list_of(planner, columns_in(planner, resolved)));
    bool is_aggregate =
        !try_to_describe(planner, text_of(planner, "FROM (%s) WHERE (%s) IS NULL", rows,
                                          print_expression(planner, resolved)));
    set_part(planner, known, name, json_boolean(is_aggregate));
    return is_aggregate;
}

/* The x of percentile_cont(0.9) WITHIN GROUP (ORDER BY x), which is quantile_cont(x, 0.9). */
static json_t *value_within_group(json_t *tree, const char *function)
{
    json_t *orders = part_of(part_of(tree, "order_bys"), "orders");
    json_t *order = json_array_get(orders, 0);
    return starts_with(function, "quantile_") && argument_count(tree) == 1 &&
                   json_array_size(orders) == 1 && !is_type(order, "DESCENDING")
               ? part_of(order, "expression")
               : NULL;
}

static struct aggregate make_aggregate(struct planner *planner, json_t *tree)
{
    const char *function = in_lower_case(planner, text_field(tree, "function_name"));
    struct aggregate aggregate = {make_computed(planner, tree, function), function,
                                  .is_distinct = json_is_true(part_of(tree, "distinct")),
                                  .is_ordered = count_of(part_of(tree, "order_bys"), "orders") ||
                                                json_is_true(part_of(tree, "export_state"))};
    json_t *value = value_within_group(tree, function);
    if (value) {
        aggregate.is_ordered = false;
        APPEND(planner, &aggregate.arguments, make_operand(planner, value));
    }
    for (size_t i = 0; i < argument_count(tree); i++)
        APPEND(planner, &aggregate.arguments, make_operand(planner, argument_of(tree, i)));
    if (part_of(tree, "filter"))
        aggregate.filter = print_expression(planner, part_of(tree, "filter"));
    return aggregate;
}

static json_t *take_out_aggregates(struct rewriter *rewriter, json_t *node)
{
    struct grouping *grouping = (struct grouping *)rewriter;
    struct planner *planner = rewriter->planner;
    if (is_class(node, "LAMBDA"))
        return node;
    if (!is_aggregate_call(planner, node))
        return is_class(node, "SUBQUERY") ? rewrite_operand(rewriter, node) : NULL;
    EACH (found, grouping->aggregates)
        if (trees_agree(found->tree, node) && !is_volatile(node))
            return named_like(planner, node, found->column);
    struct aggregate aggregate = make_aggregate(planner, copy_of(planner, node));
    APPEND(planner, &grouping->node->aggregates, aggregate);
    APPEND(planner, &grouping->aggregates, (struct found_aggregate){node, aggregate.value.column});
    return named_like(planner, node, aggregate.value.column);
}

/* ---- Groups ---- */

static json_t *take_out_groups(struct rewriter *rewriter, json_t *node)
{
    struct grouping *grouping = (struct grouping *)rewriter;
    struct planner *planner = rewriter->planner;
    for (size_t i = 0; part_of(node, "class") && i < grouping->groups.count; i++)
        if (!is_class(node, "CONSTANT") && trees_agree(grouping->groups.items[i], node))
            return named_like(planner, node, grouping->columns.items[i]);
    if (!is_type(node, "GROUPING_FUNCTION"))
        return is_class(node, "SUBQUERY") ? rewrite_operand(rewriter, node) : NULL;
    json_t *call = rewrite_parts(rewriter, node);
    struct aggregate aggregate = {.value = {new_column(planner, "grouping", "BIGINT"),
                                            .expression = make_expression(planner, call)}};
    APPEND(planner, &grouping->node->aggregates, aggregate);
    return named_like(planner, node, aggregate.value.column);
}

/* GROUP BY ALL takes the items that have columns and no aggregate. */
static tree_list groups_of_all(struct planner *planner, item_list items,
                               tree_list without_aggregates)
{
    tree_list groups = {0};
    for (size_t i = 0; i < MIN(items.count, without_aggregates.count); i++) {
        json_t *tree = items.items[i].tree;
        if (!trees_agree(tree, without_aggregates.items[i]))
            continue;
        if (is_volatile(tree) || has_unnest(tree) || has_class(tree, "SUBQUERY") ||
            has_class(tree, "WINDOW"))
            give_up(planner, "GROUP BY ALL has more than plain expressions");
        if (columns_in(planner, tree).count)
            APPEND(planner, &groups, tree);
    }
    return groups;
}

static tree_list listed_groups(struct planner *planner, json_t *query, const struct scope *scope,
                               item_list items)
{
    tree_list groups = {0};
    for (size_t i = 0; i < count_of(query, "group_expressions"); i++) {
        json_t *group = json_array_get(part_of(query, "group_expressions"), i);
        int64_t position;
        bool is_position = is_integer_literal(planner, group, &position) && position >= 1 &&
                           (size_t)position <= items.count;
        group =
            is_position ? items.items[position - 1].tree : resolve(planner, group, scope, items);
        if (has_unnest(group) ||
            (count_of(query, "group_sets") > 1 && !columns_in(planner, group).count))
            give_up(planner, "it groups by an unnest or by a constant");
        APPEND(planner, &groups, group);
    }
    return groups;
}

static void add_groups(struct grouping *grouping, struct node *before)
{
    struct planner *planner = grouping->rewriter.planner;
    for (size_t i = 0; i < grouping->groups.count; i++) {
        json_t *group = grouping->groups.items[i];
        size_t same = 0;
        while (!trees_agree(grouping->groups.items[same], group))
            same++;
        APPEND(planner, &grouping->columns,
               same < i ? grouping->columns.items[same]
                        : compute(planner, before, group, text_field(group, "alias")));
    }
    grouping->node->groups = all_of(planner, grouping->columns, (id_list){0});
}

static void add_sets(struct grouping *grouping, json_t *sets)
{
    struct planner *planner = grouping->rewriter.planner;
    for (size_t i = 0; json_array_size(sets) > 1 && i < json_array_size(sets); i++) {
        json_t *places = json_array_get(sets, i);
        id_list set = {0};
        for (size_t place = 0; place < json_array_size(places); place++)
            APPEND(planner, &set,
                   grouping->columns.items[json_integer_value(json_array_get(places, place))]);
        APPEND(planner, &grouping->node->sets, all_of(planner, set, (id_list){0}));
    }
}

struct node *bind_grouping(struct planner *planner, json_t *query, struct node *node,
                           const struct scope *scope, item_list items, tree_list *trees)
{
    struct node *before = node_over(planner, PROJECT, node);
    struct grouping grouping = {{planner, take_out_aggregates},
                                .node = node_over(planner, AGGREGATE, before)};
    tree_list changed = {0};
    EACH (tree, *trees)
        APPEND(planner, &changed, rewrite(&grouping.rewriter, *tree));
    bool groups_by_all = !strcmp(text_field(query, "aggregate_handling"), "FORCE_AGGREGATES");
    grouping.groups = groups_by_all ? groups_of_all(planner, items, changed)
                                    : listed_groups(planner, query, scope, items);
    if (!grouping.groups.count && !grouping.aggregates.count) {
        if (groups_by_all || part_of(query, "having") || count_of(query, "group_sets"))
            give_up(planner, "it groups without groups or aggregates");
        return node;
    }
    add_groups(&grouping, before);
    add_sets(&grouping, part_of(query, "group_sets"));
    grouping.rewriter.change = take_out_groups;
    EACH (tree, changed)
        *tree = rewrite(&grouping.rewriter, *tree);
    *trees = changed;

    node = grouping.node;
    node->columns = node->groups;
    EACH (aggregate, node->aggregates)
        APPEND(planner, &node->columns, aggregate->value.column);
    return node;
}
