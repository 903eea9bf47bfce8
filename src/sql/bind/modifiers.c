/* What ends a query: DISTINCT, ORDER BY, LIMIT and OFFSET. */
#include "sql/bind/binder.h"

static column_id place_of(struct ordering *ordering, json_t *expression)
{
    int64_t position;
    bool is_position = is_integer_literal(ordering->planner, expression, &position) &&
                       position >= 1 && (size_t)position <= ordering->outputs;
    return (column_id)(is_position ? (size_t)position - 1
                                   : ordering->place_of(ordering, expression));
}

bool is_order_by_all(json_t *expression)
{
    return is_class(expression, "STAR") && json_is_true(part_of(expression, "columns")) &&
           !part_of(expression, "expr") && !count_of(expression, "exclude_list") &&
           !count_of(expression, "replace_list") && !*text_field(expression, "relation_name");
}

static void read_order(struct ordering *ordering, json_t *orders, sort_key_list *keys)
{
    struct planner *planner = ordering->planner;
    for (size_t i = 0; i < json_array_size(orders); i++) {
        json_t *order = json_array_get(orders, i), *expression = part_of(order, "expression");
        const char *direction = text_of(
            planner, "%s NULLS %s", starts_with(text_field(order, "type"), "DESC") ? "DESC" : "ASC",
            ends_with(text_field(order, "null_order"), "FIRST") ? "FIRST" : "LAST");
        if (!is_order_by_all(expression) || json_array_size(orders) > 1)
            APPEND(planner, keys, (struct sort_key){place_of(ordering, expression), direction});
        else
            for (column_id place = 0; place < ordering->outputs; place++)
                APPEND(planner, keys, (struct sort_key){place, direction});
    }
}

static int64_t read_count(struct planner *planner, json_t *expression, int64_t otherwise)
{
    if (!expression)
        return otherwise;
    if (has_class(expression, "SUBQUERY") || is_volatile(expression))
        give_up(planner, "its LIMIT or OFFSET is not a constant");
    const char *digits = text_cell(ask(planner, text_of(planner, "SELECT (%s)::BIGINT::VARCHAR",
                                                        print_expression(planner, expression))),
                                   0, 0);
    return digits ? MIN(strtoll(digits, NULL, 10), INT64_MAX / 4) : otherwise;
}

struct modifiers read_modifiers(struct ordering *ordering, json_t *query)
{
    struct planner *planner = ordering->planner;
    struct modifiers modifiers = {.limit = NO_LIMIT};
    bool has_limit = false;
    for (size_t i = 0; i < count_of(query, "modifiers"); i++) {
        json_t *modifier = json_array_get(part_of(query, "modifiers"), i);
        json_t *targets = part_of(modifier, "distinct_on_targets");
        if (is_type(modifier, "DISTINCT_MODIFIER") && !i) {
            modifiers.is_distinct = !json_array_size(targets);
            for (size_t target = 0; target < json_array_size(targets); target++)
                APPEND(planner, &modifiers.distinct_on,
                       place_of(ordering, json_array_get(targets, target)));
        } else if (is_type(modifier, "ORDER_MODIFIER") && !modifiers.order.count && !has_limit) {
            read_order(ordering, part_of(modifier, "orders"), &modifiers.order);
        } else if (is_type(modifier, "LIMIT_MODIFIER") && !has_limit &&
                   strcmp(text_field(modifier, "limit_type"), "PERCENTAGE") != 0) {
            modifiers.limit = read_count(planner, part_of(modifier, "limit"), NO_LIMIT);
            modifiers.offset = read_count(planner, part_of(modifier, "offset"), 0);
            has_limit = true;
        } else {
            give_up(planner, "its LIMIT is a share of the rows, or comes twice");
        }
    }
    return modifiers;
}

struct node *apply_modifiers(struct planner *planner, struct modifiers modifiers, struct node *node,
                             id_list values, size_t outputs)
{
    sort_key_list order = {0};
    EACH (key, modifiers.order)
        APPEND(planner, &order, (struct sort_key){values.items[key->column], key->direction});
    if (modifiers.is_distinct) {
        if (values.count > outputs)
            give_up(planner, "it is DISTINCT, and ordered by what it does not select");
        node = node_over(planner, AGGREGATE, node);
        node->columns = node->groups = all_of(planner, values, (id_list){0});
    } else if (modifiers.distinct_on.count) {
        node = node_over(planner, DISTINCT_ON, node);
        node->order = order;
        EACH (place, modifiers.distinct_on)
            node->groups = all_of(planner, node->groups, only(planner, values.items[*place]));
    }
    if (!order.count && modifiers.limit == NO_LIMIT && !modifiers.offset)
        return node;
    node = node_over(planner, SORT, node);
    node->order = order;
    node->limit = modifiers.limit;
    node->offset = modifiers.offset;
    return node;
}
