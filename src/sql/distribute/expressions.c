/* Conditions, and the subqueries of any expression. */
#include "sql/distribute/distribute.h"

/* What a condition is taken to keep, where no sample tells. */
#define USUALLY_KEPT 0.3

bool has_correlated_subquery(const struct condition *condition)
{
    EACH (subquery, condition->expression.subqueries)
        if ((*subquery)->is_correlated && (*subquery)->inner)
            return true;
    return false;
}

const char *conditions_sql(struct planner *planner, condition_list conditions)
{
    text_list terms = {0};
    EACH (condition, conditions)
        APPEND(planner, &terms, condition->expression.sql);
    return terms.count ? joined(planner, terms, " AND ") : "true";
}

static struct relation thinned(struct relation relation, double kept, bool is_guess)
{
    relation.rows *= kept;
    relation.selected *= kept;
    relation.is_guess |= is_guess;
    return relation;
}

struct relation apply_subquery(struct planner *planner, struct relation relation,
                               const struct subquery *subquery)
{
    const char *sql = subquery->sql;
    double inner_selected = 1;
    bool is_plain_in =
        subquery->keys.count && !subquery->is_correlated && !subquery->needs_witnesses;
    if (subquery->inner) {
        const char *inner;
        struct meeting meeting = {
            relation,
            distribute(planner, subquery->inner, subquery->inner_columns, (condition_list){0}),
            subquery->keys,
            LEFT_ROWS_STAY,
            subquery->needs_witnesses,
            .right_is_small = subquery->is_small,
            .needs_partner = is_plain_in};
        meeting.right = measure(planner, meeting.right);
        inner_selected = meeting.right.selected;
        relation = meet(planner, meeting, &inner);
        sql = with_query_for(planner, sql, subquery->name, inner);
    }
    relation.columns = all_of(planner, relation.columns, subquery->results);
    relation = explain(planner, relation, subquery->use == AS_JOIN ? "lateral join" : "subquery",
                       subquery->use == AS_JOIN ? "" : subquery->sql);
    if (subquery->use == AS_COLUMN)
        return wrap(planner, relation,
                    text_of(planner, "SELECT *, %s AS %s FROM", sql,
                            columns_sql(planner, subquery->results)),
                    "");
    relation = wrap(planner, relation, "SELECT * FROM",
                    text_of(planner, "%s%s", subquery->use == AS_FILTER ? "WHERE " : "", sql));
    return subquery->use == AS_JOIN
               ? relation
               : thinned(relation, is_plain_in ? inner_selected : USUALLY_KEPT, true);
}

struct relation apply_subqueries(struct planner *planner, struct relation relation,
                                 const struct expression *expression, id_list needed)
{
    needed = all_of(planner, needed, expression->columns);
    EACH (subquery, expression->subqueries) {
        relation = apply_subquery(planner, narrow(planner, relation, needed), *subquery);
        needed = all_of(planner, needed, (*subquery)->results);
    }
    return relation;
}

static struct relation filter(struct planner *planner, struct relation relation, const char *sql)
{
    relation = wrap(planner, relation, "SELECT * FROM", text_of(planner, "WHERE %s", sql));
    return thinned(explain(planner, relation, "filter", sql), USUALLY_KEPT, true);
}

/* Those without subqueries come first, and correlated ones last, which then have the fewest rows.
 */
struct relation apply_conditions(struct planner *planner, struct relation relation,
                                 condition_list conditions, id_list needed)
{
    condition_list plain = {0}, others = {0};
    for (int is_last = 0; is_last < 2; is_last++)
        EACH (condition, conditions)
            if (has_correlated_subquery(condition) == is_last)
                APPEND(planner, condition->expression.subqueries.count ? &others : &plain,
                       *condition);
    if (plain.count)
        relation = filter(planner, relation, conditions_sql(planner, plain));
    for (size_t i = 0; i < others.count; i++) {
        const struct expression *expression = &others.items[i].expression;
        condition_list later = {others.items + i, others.count - i};
        relation = apply_subqueries(planner, relation, expression,
                                    with_columns_of(planner, needed, later));
        if (expression->sql)
            relation = filter(planner, relation, expression->sql);
    }
    return relation;
}
