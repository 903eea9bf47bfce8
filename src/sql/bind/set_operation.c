/* UNION, INTERSECT and EXCEPT. */
#include "sql/bind/binder.h"

struct set_ordering {
    struct ordering ordering; /* first, so that it leads back here */
    const struct column_list *named;
};

static size_t place_of_name(struct ordering *ordering, json_t *expression)
{
    const struct column_list *named = ((struct set_ordering *)ordering)->named;
    ptrdiff_t place = bare_name(expression) ? column_list_find(named, bare_name(expression)) : -1;
    if (place < 0)
        give_up(ordering->planner, "a set operation is ordered by more than its columns");
    return (size_t)place;
}

static tree_list sides_of(struct planner *planner, json_t *query)
{
    tree_list sides = {0};
    if (part_of(query, "left")) {
        APPEND(planner, &sides, part_of(query, "left"));
        APPEND(planner, &sides, part_of(query, "right"));
    }
    for (size_t i = 0; i < count_of(query, "children"); i++)
        APPEND(planner, &sides, json_array_get(part_of(query, "children"), i));
    return sides;
}

static bool needs_casts(struct planner *planner, const struct node *node, struct result input)
{
    for (size_t i = 0; i < input.columns.count; i++)
        if (input.columns.items[i] && strcmp(column_type(planner, input.columns.items[i]),
                                             column_type(planner, node->columns.items[i])) != 0)
            return true;
    return false;
}

/* DuckDB may cast the sides of nested ones straight to the last type, and two casts can differ. */
static bool casts_twice(struct planner *planner, const struct node *node, struct result input)
{
    const struct node *inner = input.node->kind == AGGREGATE ? input.node->child : input.node;
    if (inner->kind == UNION && needs_casts(planner, node, input))
        EACH (side, inner->inputs)
            if (needs_casts(planner, inner, *side))
                return true;
    return false;
}

static struct result in_order_of_names(struct planner *planner, struct result input,
                                       const struct column_list *named)
{
    id_list columns = {0};
    EACH (column, named->list) {
        ptrdiff_t place = column_list_find(input.named, column->name);
        APPEND(planner, &columns, place < 0 ? 0 : input.columns.items[place]);
    }
    input.columns = columns;
    return input;
}

void bind_set_operation(struct planner *planner, json_t *query, struct result *result)
{
    const char *operation = text_field(query, "setop_type");
    bool is_union = starts_with(operation, "UNION");
    bool keeps_all = json_is_true(part_of(query, "setop_all"));
    result->columns = new_columns(planner, result->named);
    struct node *node = NEW(planner, struct node, is_union ? UNION : COMPARE, result->columns,
                            .sql = text_of(planner, "%s%s", operation, keeps_all ? " ALL" : ""));
    tree_list sides = sides_of(planner, query);
    EACH (side, sides) {
        struct result input = bind_query(planner, *side);
        if (ends_with(operation, "BY_NAME"))
            input = in_order_of_names(planner, input, result->named);
        if (casts_twice(planner, node, input) || (!is_union && sides.count != 2))
            give_up(planner, "set operations inside each other cast their columns twice");
        APPEND(planner, &node->inputs, input);
    }
    struct set_ordering ordering = {{planner, result->columns.count, place_of_name}, result->named};
    struct modifiers modifiers = read_modifiers(&ordering.ordering, query);
    modifiers.is_distinct |= is_union && !keeps_all;
    result->node =
        apply_modifiers(planner, modifiers, node, result->columns, result->columns.count);
}
