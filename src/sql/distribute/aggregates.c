/* GROUP BY. The first of these that can be done is:
 *
 *   1. Each group's rows are in one task already.
 *   2. All aggregates can be made from partial states, so only those are shuffled.
 *   3. The others are DISTINCT, of one argument: its values are shuffled, and then the states.
 *   4. The rows are shuffled by their groups.
 *   5. There are no groups: each DISTINCT argument gets a pass of its own, or all goes to one task.
 */
#include "sql/distribute/distribute.h"
#include "sql/distribute/partial.h"
#include "sql/distribute/quantiles.h"
#include "sql/tokens.h"

/* Nothing tells how many groups there are, and too many reducers cost less than too few. */
#define GROUPS_FOR_ROW 0.25

struct grouped {
    struct planner *planner;
    const struct node *node;
    aggregate_list aggregates;
    text_list groupings; /* the calls of GROUPING, as items */
    id_list grouping_columns;
    id_list keys;    /* the groups that all sets have */
    id_list results; /* of the aggregates */
};

static text_list with_texts(struct planner *planner, text_list first, text_list second)
{
    EACH (text, second)
        APPEND(planner, &first, *text);
    return first;
}

static text_list items_for(struct planner *planner, id_list columns, text_list more)
{
    text_list items = {0};
    if (columns.count)
        APPEND(planner, &items, columns_sql(planner, columns));
    return with_texts(planner, items, more);
}

static const char *group_by(struct planner *planner, id_list groups)
{
    return groups.count ? text_of(planner, "GROUP BY %s", columns_sql(planner, groups)) : "";
}

static const char *group_by_sets(const struct grouped *grouped)
{
    struct planner *planner = grouped->planner;
    text_list sets = {0};
    EACH (set, grouped->node->sets)
        APPEND(planner, &sets, text_of(planner, "(%s)", columns_sql(planner, *set)));
    return sets.count ? text_of(planner, "GROUP BY GROUPING SETS (%s)", joined(planner, sets, ", "))
                      : group_by(planner, grouped->node->groups);
}

/* The items give the `made` columns. */
static struct relation aggregate(struct planner *planner, struct relation relation, id_list groups,
                                 text_list items, id_list made, const char *clause)
{
    items = items_for(planner, groups, items);
    if (!items.count)
        APPEND(planner, &items, "count(*)");
    relation = narrow(planner, relation, groups);
    relation.columns = all_of(planner, groups, made);
    return wrap(planner, relation, text_of(planner, "SELECT %s FROM", joined(planner, items, ", ")),
                clause);
}

static struct relation estimated(struct relation relation, id_list groups)
{
    relation.rows = groups.count ? relation.rows * GROUPS_FOR_ROW : 1;
    relation.most_rows = groups.count ? relation.most_rows * GROUPS_FOR_ROW : 1;
    relation.is_guess = true;
    return relation;
}

static const char *detail_of(struct planner *planner, id_list groups)
{
    return groups.count ? text_of(planner, "by %s", columns_sql(planner, groups)) : "";
}

/* Each task runs one of the two branches, and DuckDB drops the other before it starts. */
static struct relation aggregate_held_or_sorted(const struct grouped *grouped,
                                                struct relation relation, text_list items,
                                                const struct sorted_quantiles *sorted)
{
    struct planner *planner = grouped->planner;
    id_list groups = grouped->node->groups;
    const char *rows = sql_name(planner, unique_name(planner, "rows"));
    const char *fit = text_of(planner, "\"" ROOM_FOR_ROW "\" >= %zu", sorted->bytes_held);
    const char *held = text_of(planner, "SELECT %s FROM %s %s",
                               joined(planner, items_for(planner, groups, items), ", "), rows,
                               group_by(planner, groups));
    const char *picked =
        text_of(planner, "SELECT %s FROM (SELECT *, %s FROM %s) %s",
                joined(planner, items_for(planner, groups, sorted->results), ", "),
                joined(planner, sorted->windows, ", "), rows, group_by(planner, groups));
    relation = narrow(planner, relation, groups);
    relation.columns = all_of(planner, groups, grouped->results);
    return wrap(planner, relation, text_of(planner, "WITH %s AS NOT MATERIALIZED", rows),
                text_of(planner, "FROM (%s) WHERE %s UNION ALL FROM (%s) WHERE NOT %s", held, fit,
                        picked, fit));
}

static struct relation aggregate_in_place(const struct grouped *grouped, struct relation relation)
{
    struct planner *planner = grouped->planner;
    id_list groups = grouped->node->groups;
    text_list items = grouped->groupings;
    EACH (one, grouped->aggregates)
        APPEND(planner, &items,
               text_of(planner, "%s AS %s", one->value.expression.sql,
                       column_sql(planner, one->value.column)));
    struct sorted_quantiles sorted;
    /* DuckDB binds the rows for each branch, so every such choice above another would double that.
     */
    bool has_branches =
        relation.fragments.count && strstr(relation.fragments.items->sql, ROOM_FOR_ROW);
    if (!has_branches && !grouped->node->sets.count && !grouped->groupings.count &&
        plan_sorted_quantiles(planner, grouped->aggregates, groups, &sorted))
        relation = aggregate_held_or_sorted(grouped, relation, items, &sorted);
    else
        relation = aggregate(planner, relation, groups, items,
                             all_of(planner, grouped->results, grouped->grouping_columns),
                             group_by_sets(grouped));
    return explain(planner, estimated(relation, groups), "aggregate", detail_of(planner, groups));
}

/* ---- By partial states ---- */

/* Without groups, a task without rows would give states too, which `first` would take. */
static struct relation make_states(struct planner *planner, struct relation relation,
                                   id_list groups, text_list items, id_list states)
{
    relation = aggregate(planner, relation, groups, items, states,
                         groups.count ? group_by(planner, groups) : "HAVING count(*) > 0");
    return explain(planner, estimated(relation, groups), "partial aggregate",
                   detail_of(planner, groups));
}

static struct relation with_centres(struct planner *planner, struct relation relation,
                                    const struct partial_aggregates *partial, id_list groups)
{
    if (!partial->centres.count)
        return relation;
    return wrap(planner, relation,
                text_of(planner, "SELECT *, %s FROM", joined(planner, partial->centres, ", ")),
                text_of(planner, "WINDOW the_group AS (%s%s)", groups.count ? "PARTITION BY " : "",
                        columns_sql(planner, groups)));
}

static struct relation merge_states(const struct grouped *grouped, struct relation relation,
                                    const struct partial_aggregates *partial)
{
    struct planner *planner = grouped->planner;
    id_list groups = grouped->node->groups;
    relation =
        with_centres(planner, bring_together(planner, relation, grouped->keys), partial, groups);
    id_list kept = all_of(planner, groups, grouped->grouping_columns);
    relation = aggregate(planner, relation, groups,
                         with_texts(planner, partial->merges, grouped->groupings),
                         grouped->grouping_columns, group_by_sets(grouped));
    relation = aggregate(planner, relation, kept, partial->results, grouped->results, "");
    return explain(planner, relation, "aggregate", detail_of(planner, groups));
}

/* ---- DISTINCT ---- */

/* An approximate count is no different for being given each value once. */
static bool takes_distinct_values(const struct aggregate *aggregate)
{
    return (aggregate->is_distinct || !strcmp(aggregate->function, "approx_count_distinct")) &&
           aggregate->arguments.count == 1 && !aggregate->is_ordered &&
           !aggregate->value.expression.is_volatile;
}

static const char *distinct_value(struct planner *planner, const struct aggregate *aggregate)
{
    const char *argument = aggregate->arguments.items[0].sql;
    return aggregate->filter
               ? text_of(planner, "CASE WHEN %s THEN %s END", aggregate->filter, argument)
               : argument;
}

/* NULL stands for a row that its FILTER drops, so one that keeps NULLs must have none. */
static bool can_share_values(struct planner *planner, aggregate_list aggregates)
{
    static const char *const skip_nulls[] = {"count", "sum", "avg", "mean", "approx_count_distinct",
                                             NULL};
    const struct aggregate *first = aggregates.items;
    EACH (other, aggregates)
        if (!takes_distinct_values(other) ||
            (other->filter && !is_among(other->function, skip_nulls)) ||
            strcmp(distinct_value(planner, other), distinct_value(planner, first)) != 0)
            return false;
    return aggregates.count && can_move_type(planner, first->arguments.items[0].type);
}

static struct aggregate of_column(struct planner *planner, struct aggregate aggregate,
                                  column_id value)
{
    struct operand argument = {column_sql(planner, value), column_type(planner, value),
                               only(planner, value), value};
    aggregate.value.expression = (struct expression){
        text_of(planner, "%s(DISTINCT %s)", sql_name(planner, aggregate.function), argument.sql),
        .columns = argument.columns};
    aggregate.arguments.count = 0;
    aggregate.arguments.items = NULL;
    APPEND(planner, &aggregate.arguments, argument);
    aggregate.filter = NULL;
    aggregate.is_distinct = true;
    return aggregate;
}

static struct relation aggregate_distinct(const struct grouped *grouped, struct relation relation,
                                          struct partial_aggregates plain, aggregate_list distinct)
{
    struct planner *planner = grouped->planner;
    id_list groups = grouped->node->groups;
    const struct operand *argument = distinct.items->arguments.items;
    column_id value = distinct.items->filter ? 0 : argument->column;
    if (!value) {
        value = new_column(planner, "distinct", argument->type);
        relation = add_column(planner, relation, value, distinct_value(planner, distinct.items));
    }
    id_list with_value = all_of(planner, groups, only(planner, value));
    relation = make_states(planner, relation, with_value, plain.firsts, plain.states);

    struct partial_aggregates all = plain;
    text_list whole = {0};
    id_list whole_results = {0};
    bool are_all_split = !grouped->node->sets.count;
    EACH (one, distinct) {
        struct aggregate changed = of_column(planner, *one, value);
        are_all_split &= partial_add(planner, &all, &changed, true);
        APPEND(planner, &whole,
               text_of(planner, "%s AS %s", changed.value.expression.sql,
                       column_sql(planner, one->value.column)));
        APPEND(planner, &whole_results, one->value.column);
    }
    if (!are_all_split) {
        struct grouped with_whole = *grouped;
        with_whole.groupings = with_texts(planner, grouped->groupings, whole);
        with_whole.grouping_columns = all_of(planner, grouped->grouping_columns, whole_results);
        if (!grouped->keys.count)
            relation = in_one_task(
                planner, relation,
                text_of(planner, "%s needs all distinct values at once", distinct.items->function));
        return merge_states(&with_whole, relation, &plain);
    }
    text_list firsts = {all.firsts.items + plain.firsts.count,
                        all.firsts.count - plain.firsts.count};
    relation = with_centres(planner, bring_together(planner, relation, with_value), &plain, groups);
    relation = make_states(planner, relation, groups, with_texts(planner, plain.merges, firsts),
                           all.states);
    return merge_states(grouped, relation, &all);
}

/* ---- Choosing ---- */

static struct relation aggregate_rows(struct grouped grouped, struct relation relation);

/* Without groups, each pass gives one row. */
static struct relation aggregate_in_passes(const struct grouped *grouped, struct relation relation,
                                           aggregate_list plain, aggregate_list others)
{
    struct planner *planner = grouped->planner;
    struct relation rows = materialize_to_keep(planner, relation), all = {0};
    while (others.count) {
        struct grouped pass = *grouped;
        aggregate_list later = {0};
        pass.aggregates = all.fragments.count ? (aggregate_list){0} : plain;
        EACH (one, others)
            APPEND(planner,
                   strcmp(distinct_value(planner, one), distinct_value(planner, others.items))
                       ? &later
                       : &pass.aggregates,
                   *one);
        others = later;
        struct relation row = aggregate_rows(pass, rows);
        if (all.fragments.count) {
            const char *sql = add_broadcast(planner, &row, all);
            row = wrap(planner, row, "SELECT * FROM", text_of(planner, "CROSS JOIN (%s)", sql));
            row.columns = all_of(planner, row.columns, all.columns);
        }
        all = row;
    }
    return all;
}

static bool needs_several_passes(struct planner *planner, aggregate_list others)
{
    bool differ = false;
    EACH (one, others) {
        if (!takes_distinct_values(one))
            return false;
        differ |= strcmp(distinct_value(planner, one), distinct_value(planner, others.items)) != 0;
    }
    return differ;
}

static struct relation aggregate_rows(struct grouped grouped, struct relation relation)
{
    struct planner *planner = grouped.planner;
    const struct node *node = grouped.node;
    grouped.results = (id_list){0};
    EACH (one, grouped.aggregates)
        APPEND(planner, &grouped.results, one->value.column);
    if (has_together(&relation, grouped.keys))
        return aggregate_in_place(&grouped, relation);

    struct partial_aggregates partial = {0};
    aggregate_list plain = {0}, others = {0};
    EACH (one, grouped.aggregates)
        APPEND(planner, partial_add(planner, &partial, one, false) ? &plain : &others, *one);
    /* A centre is a group's own, and those of a wider set would differ. */
    bool has_centres_in_sets = partial.centres.count && node->sets.count;
    if (!others.count && !has_centres_in_sets)
        return merge_states(
            &grouped, make_states(planner, relation, node->groups, partial.firsts, partial.states),
            &partial);
    /* Those states would be merged out of their order. */
    bool needs_order = false;
    EACH (one, plain)
        needs_order |= is_among(one->function, WORDS("first", "last", "any_value", "arbitrary"));
    if (!has_centres_in_sets && !needs_order && can_share_values(planner, others))
        return aggregate_distinct(&grouped, relation, partial, others);
    if (grouped.keys.count)
        return aggregate_in_place(&grouped, bring_together(planner, relation, grouped.keys));
    if (!node->groups.count && needs_several_passes(planner, others))
        return aggregate_in_passes(&grouped, relation, plain, others);
    const char *reason =
        has_centres_in_sets ? "a variance is taken over several sets of groups"
        : can_share_values(planner, others)
            ? "a DISTINCT aggregate stands beside first, last or any_value"
            : text_of(planner, "%s needs all rows at once", others.items->function);
    return aggregate_in_place(&grouped, in_one_task(planner, relation, reason));
}

struct relation distribute_aggregate(struct planner *planner, const struct node *node,
                                     id_list needed, condition_list of_groups)
{
    struct grouped grouped = {planner, node, .keys = node->groups};
    id_list inputs = node->groups;
    EACH (set, node->sets)
        grouped.keys = common_to(planner, grouped.keys, *set);
    EACH (one, node->aggregates) {
        if (!has_id(needed, one->value.column))
            continue;
        inputs = all_of(planner, inputs, one->value.expression.columns);
        if (one->function) {
            APPEND(planner, &grouped.aggregates, *one);
            continue;
        }
        APPEND(planner, &grouped.groupings,
               text_of(planner, "%s AS %s", one->value.expression.sql,
                       column_sql(planner, one->value.column)));
        APPEND(planner, &grouped.grouping_columns, one->value.column);
    }
    struct relation relation = distribute(planner, node->child, inputs, of_groups);
    EACH (one, grouped.aggregates)
        relation = apply_subqueries(planner, relation, &one->value.expression, relation.columns);
    return aggregate_rows(grouped, relation);
}
