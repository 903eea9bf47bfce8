#include "sql/distribute/distribute.h"

#include "sql/distribute/stages.h"

/* Of a UNION ALL, in one step. */
#define MOST_FRAGMENTS 100

id_list with_columns_of(struct planner *planner, id_list needed, condition_list conditions)
{
    EACH (condition, conditions)
        needed = all_of(planner, needed, condition->expression.columns);
    return needed;
}

bool can_go_down(const struct condition *condition, id_list columns)
{
    return !condition->expression.is_volatile && has_all(columns, condition->expression.columns);
}

/* ---- Computing columns ---- */

static struct relation add_computed(struct planner *planner, struct relation relation,
                                    const struct node *node, id_list wanted, id_list needed)
{
    text_list items = {0};
    id_list added = {0};
    EACH (computed, node->computed) {
        if (!has_id(wanted, computed->column))
            continue;
        relation = apply_subqueries(planner, relation, &computed->expression, needed);
        EACH (subquery, computed->expression.subqueries)
            needed = all_of(planner, needed, (*subquery)->results);
        APPEND(planner, &items,
               text_of(planner, "%s AS %s", computed->expression.sql,
                       column_sql(planner, computed->column)));
        APPEND(planner, &added, computed->column);
    }
    if (!items.count)
        return relation;
    relation.columns = all_of(planner, relation.columns, added);
    return wrap(planner, relation,
                text_of(planner, "SELECT *, %s FROM", joined(planner, items, ", ")), "");
}

static id_list with_inputs_of(struct planner *planner, const struct node *node, id_list wanted)
{
    id_list needed = wanted;
    EACH (computed, node->computed)
        if (has_id(wanted, computed->column))
            needed = all_of(planner, needed, computed->expression.columns);
    return needed;
}

static struct relation distribute_project(struct planner *planner, const struct node *node,
                                          id_list wanted, condition_list of_child)
{
    /* An unnest changes the number of rows, whether it is needed or not. */
    if (node->unnests)
        EACH (computed, node->computed)
            wanted = all_of(planner, wanted, only(planner, computed->column));
    id_list needed = with_inputs_of(planner, node, wanted);
    return add_computed(planner, distribute(planner, node->child, needed, of_child), node, wanted,
                        needed);
}

/* A shuffle by few columns also serves the windows that have more, so those with few come first. */
static struct relation distribute_window(struct planner *planner, const struct node *node,
                                         id_list wanted)
{
    id_list needed = with_inputs_of(planner, node, wanted);
    struct relation relation = distribute(planner, node->child, needed, (condition_list){0});
    for (;;) {
        const struct computed *next = NULL;
        EACH (window, node->computed)
            if (has_id(wanted, window->column) && !has_id(relation.columns, window->column) &&
                (!next || window->partition.count < next->partition.count))
                next = window;
        if (!next)
            return relation;
        /* Its subqueries may move the rows, so they come before the shuffle. */
        struct node windows = {.kind = WINDOW};
        EACH (window, node->computed) {
            if (!has_id(wanted, window->column) || has_id(relation.columns, window->column) ||
                !has_all(window->partition, next->partition))
                continue;
            relation = apply_subqueries(planner, relation, &window->expression, relation.columns);
            APPEND(planner, &windows.computed,
                   (struct computed){window->column, .expression.sql = window->expression.sql});
        }
        relation = next->partition.count
                       ? bring_together(planner, relation, next->partition)
                       : in_one_task(planner, relation, "a window has no PARTITION BY");
        relation = explain(planner, add_computed(planner, relation, &windows, wanted, needed),
                           "window", next->expression.sql);
    }
}

/* ---- Queries inside queries ---- */

struct renaming {
    id_list from, to;
};

/* From an input's columns to the node's, for those that are needed. */
static struct renaming renaming_for(struct planner *planner, id_list from, id_list to,
                                    id_list needed)
{
    struct renaming renaming = {0};
    for (size_t i = 0; i < to.count; i++) {
        if (has_id(needed, to.items[i]) && !has_id(renaming.to, to.items[i])) {
            APPEND(planner, &renaming.from, from.items[i]);
            APPEND(planner, &renaming.to, to.items[i]);
        }
    }
    return renaming;
}

/* The input's rows, with the node's names and types for the columns that are needed. */
static struct relation distribute_as(struct planner *planner, struct result input, id_list columns,
                                     id_list needed)
{
    struct renaming names = renaming_for(planner, input.columns, columns, needed);
    return rename_columns(planner, distribute(planner, input.node, names.from, (condition_list){0}),
                          names.from, names.to);
}

static struct relation distribute_union(struct planner *planner, const struct node *node,
                                        id_list needed)
{
    struct relation all = {.columns = common_to(planner, node->columns, needed), .selected = 1};
    EACH (input, node->inputs) {
        struct relation one = distribute_as(planner, *input, node->columns, needed);
        if (one.is_reduced || one.is_single)
            one = materialize(planner, one);
        if (all.fragments.count + one.fragments.count > MOST_FRAGMENTS && all.fragments.count)
            all = materialize(planner, all);
        EACH (fragment, one.fragments)
            APPEND(planner, &all.fragments, *fragment);
        all.stored = NULL;
        all.rows += one.rows;
        all.most_rows += one.most_rows;
        all.selected = MIN((all.rows + 1) / (all.most_rows + 1), 1);
        all.is_guess |= one.is_guess;
    }
    return all;
}

static struct relation distribute_compare(struct planner *planner, const struct node *node)
{
    struct partitioning keys = {.columns = node->columns};
    struct relation sides[2];
    EACH (column, node->columns)
        APPEND(planner, &keys.types, column_type(planner, *column));
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        sides[i] = shuffle(
            planner, distribute_as(planner, node->inputs.items[i], node->columns, node->columns),
            keys, ROUTE_BY_HASH);
    const char *right = add_reduced(planner, &sides[0], sides[1]);
    sides[0].is_guess = true;
    return explain(planner,
                   wrap(planner, sides[0], "", text_of(planner, "%s (%s)", node->sql, right)),
                   node->sql[0] == 'I' ? "intersect" : "except", "");
}

static struct relation distribute_shared(struct planner *planner, const struct node *node,
                                         id_list needed)
{
    struct shared_query *shared = node->shared;
    if (!shared->kept) {
        struct relation *kept = allocate(planner, sizeof *kept);
        *kept =
            materialize_to_keep(planner, distribute(planner, shared->result.node,
                                                    shared->result.columns, (condition_list){0}));
        shared->kept = kept;
    }
    struct renaming names = renaming_for(planner, shared->result.columns, node->columns, needed);
    return rename_columns(planner, *shared->kept, names.from, names.to);
}

/* Also gives the start of a SELECT that has the input's columns under their names. */
static struct relation distribute_named(struct planner *planner, struct result input,
                                        const char **select)
{
    id_list needed = {0};
    text_list items = {0};
    for (size_t i = 0; i < input.columns.count; i++) {
        const struct typed_column *named = &input.named->list.items[i];
        column_id column = input.columns.items[i];
        needed = column ? all_of(planner, needed, only(planner, column)) : needed;
        APPEND(planner, &items,
               text_of(planner, "%s AS %s",
                       column ? column_sql(planner, column)
                              : text_of(planner, "CAST(NULL AS %s)", named->type),
                       sql_name(planner, named->name)));
    }
    *select = text_of(planner, "SELECT %s FROM", joined(planner, items, ", "));
    return distribute(planner, input.node, needed, (condition_list){0});
}

/* The query may end in a comment. */
static const char *with_columns(struct planner *planner, const char *sql, id_list columns)
{
    return text_of(planner, "SELECT * FROM (%s\n) AS whole%s", sql,
                   columns.count ? text_of(planner, "(%s)", columns_sql(planner, columns)) : "");
}

static struct relation distribute_row_wise(struct planner *planner, const struct node *node)
{
    const char *select;
    struct relation relation = distribute_named(planner, node->inputs.items[0], &select);
    relation = wrap(planner, narrow(planner, relation, (id_list){0}), select, "");
    EACH (fragment, relation.fragments)
        fragment->sql = with_columns(
            planner, with_query_for(planner, node->sql, node->names.items[0], fragment->sql),
            node->columns);
    relation.columns = node->columns;
    relation.is_guess = true;
    return explain(planner, relation, "query", node->sql);
}

static struct relation distribute_whole(struct planner *planner, const struct node *node)
{
    struct relation task = relation_of_sql(planner, node->sql, node->columns);
    const char *sql = node->sql;
    text_list queries = {0};
    for (size_t i = 0; i < node->inputs.count; i++) {
        const char *name = node->names.items[i], *select;
        struct relation input = distribute_named(planner, node->inputs.items[i], &select);
        const char *rows =
            text_of(planner, "%s (%s)", select, add_broadcast(planner, &task, input));
        task.rows = task.most_rows = MAX(task.rows, input.rows);
        if (node->is_as_written)
            APPEND(planner, &queries, rows);
        else
            sql = with_query_for(planner, sql, name, rows);
    }
    planner->stages->has_unknown_columns |= node->has_unknown_columns;
    if (node->reason)
        task = explain(planner, task, IN_ONE_TASK, node->reason);
    task.fragments.items->prologue = queries.count ? define_inputs(planner, node, queries) : NULL;
    task.fragments.items->sql = with_columns(planner, sql, node->columns);
    task = explain(planner, task, "query", node->sql);
    /* In a stage of its own, its names can mean nothing else. */
    return queries.count && node->is_in_view ? materialize(planner, task) : task;
}

/* ---- Any operator ---- */

/* The columns that conditions from above may use, to be applied below the node instead. */
static const id_list *columns_below(const struct node *node)
{
    if (node->kind == AGGREGATE)
        return node->groups.count && !node->sets.count ? &node->groups : NULL;
    bool keeps_rows = node->kind == PROJECT || node->kind == LATERAL ||
                      (node->kind == JOIN && strcmp(node->sql, "FULL") != 0);
    return keeps_rows ? &node->child->columns : NULL;
}

static struct relation distribute_operator(struct planner *planner, const struct node *node,
                                           id_list needed, condition_list below)
{
    switch (node->kind) {
    case PROJECT:
        return distribute_project(planner, node, needed, below);
    case LATERAL:
        return apply_subquery(planner,
                              distribute(planner, node->child,
                                         all_of(planner, needed, node->subquery->columns), below),
                              node->subquery);
    case JOIN:
        return distribute_join(planner, node, needed, below);
    case AGGREGATE:
        return distribute_aggregate(planner, node, needed, below);
    case WINDOW:
        return distribute_window(planner, node, needed);
    case DISTINCT_ON:
        return distribute_distinct_on(planner, node, needed);
    case SORT:
        return distribute_sort(planner, node, needed);
    case UNION:
        return distribute_union(planner, node, needed);
    case COMPARE:
        return distribute_compare(planner, node);
    case SHARED:
        return distribute_shared(planner, node, needed);
    default:
        return (node->is_row_wise ? distribute_row_wise : distribute_whole)(planner, node);
    }
}

struct relation distribute(struct planner *planner, const struct node *node, id_list needed,
                           condition_list conditions)
{
    faro_progress(planner->driver);
    if (node->kind == FILTER) {
        condition_list all = node->conditions;
        EACH (condition, conditions)
            APPEND(planner, &all, *condition);
        return distribute(planner, node->child, needed, all);
    }
    if (node->kind == SHARED && node->shared->readers == 1)
        return distribute(planner, node->shared->result.node, needed, conditions);
    if (node->kind == SCAN || node->kind == INNER_JOIN)
        return narrow(planner,
                      (node->kind == SCAN ? distribute_scan : distribute_inner_join)(
                          planner, node, needed, conditions),
                      needed);
    const id_list *columns = columns_below(node);
    condition_list below = {0}, above = {0};
    EACH (condition, conditions)
        APPEND(planner, columns && can_go_down(condition, *columns) ? &below : &above, *condition);
    struct relation relation =
        distribute_operator(planner, node, with_columns_of(planner, needed, above), below);
    return narrow(planner, apply_conditions(planner, relation, above, needed), needed);
}
