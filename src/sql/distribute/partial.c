#include "sql/distribute/partial.h"

#include "duckdb/average.h"
#include "sql/tokens.h"

struct splitting {
    struct planner *planner;
    struct partial_aggregates *partial;
    const struct aggregate *aggregate;
};

/* The aggregate's own DISTINCT and FILTER, for another function or argument. */
static const char *call_on(const struct splitting *splitting, const char *function,
                           const char *argument)
{
    const struct aggregate *aggregate = splitting->aggregate;
    return text_of(
        splitting->planner, "%s(%s%s)%s", function, aggregate->is_distinct ? "DISTINCT " : "",
        argument,
        aggregate->filter ? text_of(splitting->planner, " FILTER (%s)", aggregate->filter) : "");
}

static const char *call(const struct splitting *splitting, const char *function)
{
    return call_on(splitting, function, splitting->aggregate->arguments.items[0].sql);
}

/* Gives the state's name, as SQL. */
static const char *add_state(const struct splitting *splitting, const char *first)
{
    struct planner *planner = splitting->planner;
    const struct expression *whole = &splitting->aggregate->value.expression;
    id_list columns = whole->columns;
    EACH (subquery, whole->subqueries)
        columns = all_of(planner, columns, (*subquery)->results);
    column_id state =
        new_column(planner, splitting->aggregate->function, type_of(planner, first, columns));
    APPEND(planner, &splitting->partial->states, state);
    APPEND(planner, &splitting->partial->firsts,
           text_of(planner, "%s AS %s", first, column_sql(planner, state)));
    return column_sql(planner, state);
}

/* Merges come in the order of their states. */
static void add_merge(const struct splitting *splitting, const char *merge)
{
    struct planner *planner = splitting->planner;
    column_id state = splitting->partial->states.items[splitting->partial->merges.count];
    APPEND(planner, &splitting->partial->merges,
           text_of(planner, "CAST(%s AS %s) AS %s", merge, column_type(planner, state),
                   column_sql(planner, state)));
}

static const char *add_plain_state(const struct splitting *splitting, const char *first,
                                   const char *merging_function)
{
    const char *state = add_state(splitting, first);
    add_merge(splitting, text_of(splitting->planner, "%s(%s)", merging_function, state));
    return state;
}

/* Each of these gives the result from the merged states, or NULL, and then has added none. */

static const char *split_mean(const struct splitting *splitting)
{
    static const char *const wide[] = {"INTEGER",  "BIGINT",  "HUGEINT", "USMALLINT",
                                       "UINTEGER", "UBIGINT", NULL};
    static const char *const others[] = {"TINYINT", "SMALLINT", "UTINYINT",
                                         "FLOAT",   "DOUBLE",   NULL};
    struct planner *planner = splitting->planner;
    const char *type = splitting->aggregate->arguments.items[0].type;
    bool is_decimal = starts_with(type, "DECIMAL(") && ends_with(type, ")");
    if (!is_decimal && !is_among(type, wide) && !is_among(type, others))
        return NULL;
    const char *sum = add_plain_state(splitting, call(splitting, "sum"), "sum");
    const char *count = add_plain_state(splitting, call(splitting, "count"), "sum");
    long width = is_decimal ? strtol(type + strlen("DECIMAL("), NULL, 10) : 0;
    long scale = is_decimal ? strtol(strchr(type, ',') + 1, NULL, 10) : 0;
    /* DuckDB divides a decimal's digits, and in doubles only if they fit in 16 bits. */
    if (scale && width + scale <= 26)
        sum = text_of(planner, "CAST(%s * 1%0*d AS HUGEINT)", sum, (int)scale, 0);
    else if (is_decimal)
        sum = text_of(planner, "CAST(replace(CAST(%s AS VARCHAR), '.', '') AS HUGEINT)", sum);
    return width > 4 || is_among(type, wide)
               ? text_of(planner, AVERAGE_FUNCTION "(%s, %s, 1e%ld)", sum, count, scale)
               : text_of(planner, "CAST(%s AS DOUBLE) / (%s * 1e%ld)", sum, count, scale);
}

/* Chan's formula, about the group's mean. That is kept between the tasks' own, so that equal values
 * have a variance of exactly 0. */
static const char *split_variance(const struct splitting *splitting)
{
    struct planner *planner = splitting->planner;
    const struct aggregate *aggregate = splitting->aggregate;
    const char *count = add_state(splitting, call(splitting, "count"));
    const char *as_double =
        text_of(planner, "CAST(%s AS DOUBLE)", aggregate->arguments.items[0].sql);
    const char *mean = add_state(splitting, call_on(splitting, "avg", as_double));
    const char *variance = add_state(splitting, call(splitting, "var_pop"));
    const char *centre = sql_name(planner, unique_name(planner, "centre"));
    APPEND(planner, &splitting->partial->centres,
           text_of(planner,
                   "greatest(min(%s) " OVER_GROUP ", least(max(%s) " OVER_GROUP
                   ", sum(%s * %s) " OVER_GROUP " / nullif(sum(%s) " OVER_GROUP ", 0))) AS %s",
                   mean, mean, count, mean, count, centre));
    add_merge(splitting, text_of(planner, "sum(%s)", count));
    add_merge(splitting, text_of(planner, "max(%s)", centre));
    add_merge(splitting, text_of(planner, "sum(%s * (%s + pow(%s - %s, 2))) / sum(%s)", count,
                                 variance, mean, centre, count));
    if (!ends_with(aggregate->function, "_pop"))
        variance = text_of(planner, "%s * %s / nullif(%s - 1, 0)", variance, count, count);
    return starts_with(aggregate->function, "std") ? text_of(planner, "sqrt(%s)", variance)
                                                   : variance;
}

static const char *split_extreme(const struct splitting *splitting)
{
    struct planner *planner = splitting->planner;
    const struct aggregate *aggregate = splitting->aggregate;
    const char *function = strstr(aggregate->function, "min") ? "min" : "max";
    const char *value = add_state(splitting, aggregate->value.expression.sql);
    const char *extreme = add_state(
        splitting, text_of(planner, "%s(%s) FILTER (%s IS NOT NULL AND %s)", function,
                           aggregate->arguments.items[1].sql, aggregate->arguments.items[0].sql,
                           aggregate->filter ? aggregate->filter : "true"));
    add_merge(splitting, text_of(planner, "arg_%s(%s, %s)", function, value, extreme));
    add_merge(splitting, text_of(planner, "%s(%s)", function, extreme));
    return value;
}

static const char *split(const struct splitting *splitting, bool is_apart)
{
    static const char *const take_any_twice[] = {"min",     "max",    "bool_and", "bool_or",
                                                 "bit_and", "bit_or", NULL};
    static const char *const merge_themselves[] = {"sum", "product", "bit_xor", NULL};
    /* A shuffle keeps the order of the tasks. */
    static const char *const take_ends[] = {"first", "last", "any_value", "arbitrary", NULL};
    static const char *const variances[] = {"var_pop",    "var_samp",    "variance", "stddev",
                                            "stddev_pop", "stddev_samp", NULL};
    static const char *const extremes[] = {"arg_min", "argmin", "min_by", "arg_max",
                                           "argmax",  "max_by", NULL};
    struct planner *planner = splitting->planner;
    const struct aggregate *aggregate = splitting->aggregate;
    const char *function = aggregate->function, *sql = aggregate->value.expression.sql;
    size_t arguments = aggregate->arguments.count;
    if (aggregate->is_ordered ||
        (aggregate->is_distinct && !is_apart && !is_among(function, take_any_twice)))
        return NULL;
    if (!strcmp(function, "count") || !strcmp(function, "count_star"))
        return text_of(planner, "coalesce(%s, 0)", add_plain_state(splitting, sql, "sum"));
    if (!strcmp(function, "count_if") || !strcmp(function, "countif"))
        return text_of(planner, "coalesce(%s, (SELECT count_if(true) WHERE false))",
                       add_plain_state(splitting, sql, "sum"));
    EACH (argument, aggregate->arguments)
        if (!can_move_type(planner, argument->type))
            return NULL;
    /* Without a filter, DuckDB 1.5.1 takes a text's first 8 bytes from Parquet's statistics. */
    if (arguments == 1 && is_among(function, take_any_twice) && !aggregate->filter &&
        !strcmp(aggregate->arguments.items[0].type, "VARCHAR"))
        sql = text_of(planner, "%s FILTER (true)", sql);
    if (arguments == 1 &&
        (is_among(function, take_any_twice) || is_among(function, merge_themselves) ||
         (is_among(function, take_ends) && !aggregate->filter && !is_apart)))
        return add_plain_state(splitting, sql, function);
    /* The rest evaluate their arguments more than once. */
    if (aggregate->value.expression.is_volatile)
        return NULL;
    if (arguments == 1 && (!strcmp(function, "avg") || !strcmp(function, "mean")))
        return split_mean(splitting);
    if (arguments == 1 && is_among(function, variances))
        return split_variance(splitting);
    return arguments == 2 && is_among(function, extremes) ? split_extreme(splitting) : NULL;
}

bool partial_add(struct planner *planner, struct partial_aggregates *partial,
                 const struct aggregate *aggregate, bool is_apart)
{
    const char *result = split(&(struct splitting){planner, partial, aggregate}, is_apart);
    column_id column = aggregate->value.column;
    if (result)
        APPEND(planner, &partial->results,
               text_of(planner, "CAST(%s AS %s) AS %s", result, column_type(planner, column),
                       column_sql(planner, column)));
    return result;
}
