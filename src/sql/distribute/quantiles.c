#include "sql/distribute/quantiles.h"

#include "sql/tokens.h"

/* A vector that doubles holds three times its values for a moment. */
#define BYTES_HELD_FOR_VALUE 24

/* A group's values in order. All are SQL. */
struct ranking {
    const char *value;
    const char *place; /* from 1, with the NULLs last */
    const char *count; /* without the NULLs */
};

struct picking {
    struct planner *planner;
    struct sorted_quantiles *sorted;
    id_list groups;
    LIST(struct ranking) rankings;
};

static struct ranking rank(struct picking *picking, const struct aggregate *aggregate)
{
    struct planner *planner = picking->planner;
    const char *value = aggregate->arguments.items[0].sql;
    if (aggregate->filter)
        value = text_of(planner, "CASE WHEN %s THEN %s END", aggregate->filter, value);
    EACH (known, picking->rankings)
        if (!strcmp(known->value, value))
            return *known;
    struct ranking ranking = {value, sql_name(planner, unique_name(planner, "place")),
                              sql_name(planner, unique_name(planner, "count"))};
    const char *order = text_of(planner, "%s%s ORDER BY %s NULLS LAST",
                                picking->groups.count ? "PARTITION BY " : "",
                                columns_sql(planner, picking->groups), value);
    APPEND(planner, &picking->sorted->windows,
           text_of(planner,
                   "row_number() OVER (%s) AS %s, count(%s) OVER (%s ROWS BETWEEN UNBOUNDED "
                   "PRECEDING AND UNBOUNDED FOLLOWING) AS %s",
                   order, ranking.place, value, order, ranking.count));
    APPEND(planner, &picking->rankings, ranking);
    return ranking;
}

/* ---- Each kind ---- */

static const char *value_at(struct planner *planner, struct ranking ranking, const char *place)
{
    return text_of(planner, "first(%s) FILTER (%s = %s)", ranking.value, ranking.place, place);
}

static const char *pick_median(struct planner *planner, struct ranking ranking)
{
    return text_of(planner, "median(%s) FILTER (abs(2 * %s - %s - 1) <= 1)", ranking.value,
                   ranking.place, ranking.count);
}

static const char *pick_discrete(struct planner *planner, struct ranking ranking, const char *share)
{
    return value_at(planner, ranking,
                    text_of(planner, "greatest(ceil(%s * %s), 1)", ranking.count, share));
}

static const char *pick_continuous(struct planner *planner, struct ranking ranking,
                                   const char *share)
{
    const char *at = text_of(planner, "((%s - 1) * CAST(%s AS DOUBLE))", ranking.count, share);
    const char *part = text_of(planner, "first(%s - floor(%s))", at, at);
    ranking.value = text_of(planner, "CAST(%s AS DOUBLE)", ranking.value);
    const char *low = value_at(planner, ranking, text_of(planner, "floor(%s) + 1", at));
    const char *high = value_at(planner, ranking, text_of(planner, "ceil(%s) + 1", at));
    return text_of(planner, "CASE WHEN %s = 0 THEN %s ELSE %s * (1 - %s) + %s * %s END", part, low,
                   low, part, high, part);
}

/* ---- Choosing ---- */

/* Of a constant or a list of them. None if one is negative, and so counts from the top. */
static text_list shares_in(struct planner *planner, const struct operand *given)
{
    const char *list = text_of(planner, ends_with(given->type, "]") ? "(%s)" : "[%s]", given->sql);
    const struct text_rows *rows = try_to_ask(
        planner, text_of(planner, "SELECT '' FROM unnest(%s) WHERE list_min(%s) >= 0", list, list));
    text_list shares = {0};
    for (size_t i = 0; rows && i < rows->count; i++)
        APPEND(planner, &shares, text_of(planner, "%s[%zu]", list, i + 1));
    return shares;
}

/* NULL also where DuckDB's versions differ by more than a bit: between two values of another type
 * than DOUBLE, and at a place that is given by a DOUBLE. */
static const char *pick(struct picking *picking, const struct aggregate *aggregate)
{
    struct planner *planner = picking->planner;
    if (aggregate->is_distinct || aggregate->is_ordered || aggregate->value.expression.is_volatile)
        return NULL;
    if (!strcmp(aggregate->function, "median"))
        return pick_median(planner, rank(picking, aggregate));
    if (aggregate->arguments.count != 2)
        return NULL;
    const struct operand *given = &aggregate->arguments.items[1];
    bool is_discrete = is_among(aggregate->function, WORDS("quantile", "quantile_disc")) &&
                       (starts_with(given->type, "DECIMAL") || starts_with(given->type, "INTEGER"));
    bool is_continuous = !strcmp(aggregate->function, "quantile_cont") &&
                         starts_with(column_type(planner, aggregate->value.column), "DOUBLE");
    text_list shares = is_discrete || is_continuous ? shares_in(planner, given) : (text_list){0};
    if (!shares.count)
        return NULL;
    struct ranking ranking = rank(picking, aggregate);
    text_list values = {0};
    EACH (share, shares)
        APPEND(planner, &values,
               (is_discrete ? pick_discrete : pick_continuous)(planner, ranking, *share));
    return ends_with(given->type, "]") ? text_of(planner, "CASE WHEN first(%s) > 0 THEN [%s] END",
                                                 ranking.count, joined(planner, values, ", "))
                                       : joined(planner, values, "");
}

static bool needs_order_of_rows(const struct aggregate *aggregate)
{
    static const char *const functions[] = {
        "first",      "last",    "arbitrary",    "any_value",        "list",
        "array_agg",  "listagg", "group_concat", "json_group_array", "json_group_object",
        "string_agg", NULL};
    return !aggregate->is_ordered && is_among(aggregate->function, functions);
}

bool plan_sorted_quantiles(struct planner *planner, aggregate_list aggregates, id_list groups,
                           struct sorted_quantiles *sorted)
{
    struct picking picking = {planner, sorted, .groups = groups};
    *sorted = (struct sorted_quantiles){0};
    EACH (one, aggregates) {
        if (needs_order_of_rows(one))
            return false;
        const char *picked = pick(&picking, one);
        sorted->bytes_held += picked ? BYTES_HELD_FOR_VALUE : 0;
        APPEND(planner, &sorted->results,
               text_of(planner, "%s AS %s", picked ? picked : one->value.expression.sql,
                       column_sql(planner, one->value.column)));
    }
    return sorted->bytes_held;
}
