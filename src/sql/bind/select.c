/* One SELECT, in the order in which SQL evaluates it: FROM, WHERE, GROUP BY, HAVING, windows,
 * QUALIFY, the items, and the modifiers. */
#include "sql/bind/binder.h"

#include <strings.h>

struct select {
    struct ordering ordering; /* first, so that it leads back here */
    struct scope scope;
    item_list items;
    text_list names;  /* by which ORDER BY knows each item, or "" */
    tree_list values; /* the items, and what else the modifiers use */
};

/* ---- Items ---- */

static void add_item(struct select *select, const char *alias, const char *name, json_t *tree)
{
    struct planner *planner = select->ordering.planner;
    APPEND(planner, &select->items, (struct item){alias, tree});
    APPEND(planner, &select->names, *alias ? alias : name);
    APPEND(planner, &select->values, tree);
}

static bool is_excluded(json_t *star, const char *name)
{
    for (size_t i = 0; i < count_of(star, "exclude_list"); i++) {
        const char *excluded = json_string_value(json_array_get(part_of(star, "exclude_list"), i));
        if (excluded && !strcasecmp(excluded, name))
            return true;
    }
    return false;
}

static json_t *replacement_of(json_t *star, const char *name)
{
    for (size_t i = 0; i < count_of(star, "replace_list"); i++) {
        json_t *entry = json_array_get(part_of(star, "replace_list"), i);
        if (!strcasecmp(text_field(entry, "key"), name))
            return part_of(entry, "value");
    }
    return NULL;
}

static void add_star(struct select *select, json_t *star)
{
    struct planner *planner = select->ordering.planner;
    const char *table = text_field(star, "relation_name");
    if (json_is_true(part_of(star, "columns")) || count_of(star, "rename_list") ||
        count_of(star, "qualified_exclude_list") || *text_field(star, "alias"))
        give_up(planner, "it has COLUMNS, or a * of an unusual kind");
    size_t before = select->items.count;
    EACH (visible, select->scope.columns) {
        if ((*table ? !visible->table || strcasecmp(visible->table, table) != 0
                    : visible->is_shadowed) ||
            is_excluded(star, visible->name))
            continue;
        json_t *replacement = replacement_of(star, visible->name);
        add_item(select, replacement ? visible->name : "", visible->name,
                 replacement ? resolve(planner, replacement, &select->scope, select->items)
                             : column_tree(planner, visible->column));
    }
    if (select->items.count == before)
        give_up(planner, "it has a * of a struct");
}

static void add_items(struct select *select, json_t *items)
{
    struct planner *planner = select->ordering.planner;
    for (size_t i = 0; i < json_array_size(items); i++) {
        json_t *item = json_array_get(items, i), *names = part_of(item, "column_names");
        if (is_class(item, "STAR"))
            add_star(select, item);
        else
            add_item(select, text_field(item, "alias"),
                     names ? json_string_value(json_array_get(names, json_array_size(names) - 1))
                           : "",
                     resolve(planner, item, &select->scope, select->items));
    }
    select->ordering.outputs = select->items.count;
}

/* In ORDER BY, an item's name comes before a column's. */
static size_t place_of_value(struct ordering *ordering, json_t *expression)
{
    struct select *select = (struct select *)ordering;
    struct planner *planner = ordering->planner;
    const char *name = bare_name(expression);
    size_t found = SIZE_MAX;
    for (size_t i = 0; name && i < select->names.count; i++) {
        if (strcasecmp(select->names.items[i], name) != 0)
            continue;
        if (found != SIZE_MAX && !trees_agree(select->values.items[found], select->values.items[i]))
            give_up(planner, "it is ordered by %s, which it selects twice", name);
        found = i;
    }
    if (found != SIZE_MAX)
        return found;
    json_t *tree = resolve(planner, expression, &select->scope, select->items);
    for (size_t i = 0; i < select->values.count; i++)
        if (trees_agree(select->values.items[i], tree))
            return i;
    APPEND(planner, &select->values, tree);
    return select->values.count - 1;
}

/* ---- HAVING and QUALIFY ---- */

struct late_filter {
    struct rewriter rewriter; /* first, so that it leads back here */
    struct select *select;
    json_t *query;
    bool is_having;
};

static bool is_among_groups(struct late_filter *filter, column_id column)
{
    struct planner *planner = filter->rewriter.planner;
    json_t *groups = resolve(planner, part_of(filter->query, "group_expressions"),
                             &filter->select->scope, filter->select->items);
    bool may_be = has_id(columns_in(planner, groups), column);
    EACH (item, filter->select->items)
        may_be |= column_of(item->tree) == column;
    return may_be;
}

/* Where a name is both a column and another value's alias, HAVING means the alias, unless the
 * column is grouped by or inside an aggregate. Other cases differ among DuckDB's versions. */
static json_t *choose_aliases(struct rewriter *rewriter, json_t *node)
{
    struct late_filter *filter = (struct late_filter *)rewriter;
    struct planner *planner = rewriter->planner;
    if (is_class(node, "SUBQUERY"))
        return rewrite_operand(rewriter, node);
    if (is_aggregate_call(planner, node) || (is_class(node, "WINDOW") && filter->is_having))
        return node;
    column_id column = column_of(node);
    EACH (visible, filter->select->scope.columns) {
        EACH (item, filter->select->items) {
            if (visible->column != column || strcasecmp(item->alias, visible->name) != 0 ||
                column_of(item->tree) == column)
                continue;
            if (!filter->is_having || is_among_groups(filter, column) || is_volatile(item->tree))
                give_up(planner, "%s is both a column and an alias", item->alias);
            return copy_of(planner, item->tree);
        }
    }
    return is_class(node, "LAMBDA") ? node : NULL;
}

static json_t *resolve_late_filter(struct select *select, json_t *query, const char *clause)
{
    struct planner *planner = select->ordering.planner;
    struct late_filter filter = {
        {planner, choose_aliases}, select, query, !strcmp(clause, "having")};
    return rewrite(&filter.rewriter,
                   resolve(planner, part_of(query, clause), &select->scope, select->items));
}

/* ---- Windows ---- */

struct windows {
    struct rewriter rewriter; /* first, so that it leads back here */
    struct node *keys, *node;
    tree_list found;
};

static json_t *take_out_windows(struct rewriter *rewriter, json_t *node)
{
    struct windows *windows = (struct windows *)rewriter;
    struct planner *planner = rewriter->planner;
    if (is_class(node, "SUBQUERY"))
        return rewrite_operand(rewriter, node);
    if (!is_class(node, "WINDOW"))
        return NULL;
    size_t place = 0;
    while (place < windows->found.count && !trees_agree(windows->found.items[place], node))
        place++;
    if (place == windows->found.count) {
        json_t *call = copy_of(planner, node), *keys = part_of(call, "partitions");
        id_list partition = {0};
        if (has_unnest(call))
            give_up(planner, "a window has an unnest");
        for (size_t i = 0; i < json_array_size(keys); i++) {
            column_id key = compute(planner, windows->keys, json_array_get(keys, i), "");
            replace_node(planner, json_array_get(keys, i), column_tree(planner, key));
            partition = all_of(planner, partition, only(planner, key));
        }
        windows->node->columns = all_of(planner, windows->node->columns, partition);
        compute(planner, windows->node, call, "");
        windows->node->computed.items[place].partition = partition;
        APPEND(planner, &windows->found, node);
    }
    json_t *column = column_tree(planner, windows->node->computed.items[place].column);
    set_text(planner, column, "alias", text_field(node, "alias"));
    return column;
}

static struct node *bind_windows(struct planner *planner, struct node *node, tree_list trees)
{
    struct node *keys = node_over(planner, PROJECT, node);
    struct windows windows = {
        {planner, take_out_windows}, keys, .node = node_over(planner, WINDOW, keys)};
    EACH (tree, trees)
        *tree = rewrite(&windows.rewriter, *tree);
    return windows.found.count ? windows.node : node;
}

/* ---- The whole ---- */

void bind_select(struct planner *planner, json_t *query, struct result *result)
{
    struct select select = {.ordering = {planner, .place_of = place_of_value}};
    struct node *node = bind_from(planner, part_of(query, "from_table"), &select.scope);
    node = sampled(planner, node, part_of(query, "sample"));
    add_items(&select, part_of(query, "select_list"));
    if (part_of(query, "where_clause"))
        node = filtered(planner, node,
                        make_conditions(planner, resolve(planner, part_of(query, "where_clause"),
                                                         &select.scope, select.items)));
    struct modifiers modifiers = read_modifiers(&select.ordering, query);

    tree_list trees = select.values;
    size_t values = trees.count;
    APPEND(planner, &trees, resolve_late_filter(&select, query, "qualify"));
    APPEND(planner, &trees, resolve_late_filter(&select, query, "having"));
    node = bind_grouping(planner, query, node, &select.scope, select.items, &trees);
    if (trees.items[values + 1])
        node = filtered(planner, node, make_conditions(planner, trees.items[values + 1]));
    node = bind_windows(planner, node, trees);
    if (trees.items[values])
        node = filtered(planner, node, make_conditions(planner, trees.items[values]));

    node = node_over(planner, PROJECT, node);
    id_list columns = {0};
    for (size_t i = 0; i < values; i++) {
        APPEND(planner, &columns,
               compute(planner, node, trees.items[i],
                       i < select.names.count ? select.names.items[i] : ""));
        if (i < select.items.count)
            result->columns = columns;
    }
    result->node = apply_modifiers(planner, modifiers, node, columns, select.items.count);
}
