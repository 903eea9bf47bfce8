/* A query as a tree of operators, such as scan, join and aggregate. Binding makes it, and
 * distributing turns it into stages. Its expressions are SQL over the planner's columns. */
#ifndef FARO_SQL_PLAN_OPERATORS_H
#define FARO_SQL_PLAN_OPERATORS_H

#include "sql/plan/planner.h"

struct node;
struct table;

/* ---- Expressions ---- */

/* One side of an equality. */
struct operand {
    const char *sql, *type;
    id_list columns;
    column_id column; /* if it is just that; otherwise 0 */
};

struct equality {
    struct operand left, right;
    const char *sql; /* of the whole */
};

typedef LIST(struct equality) equality_list;

/* DuckDB evaluates a subquery for each outer row, in the task that has that row. So that task needs
 * all the inner rows that may matter to it: those that are equal in the keys. */
struct subquery {
    enum {
        AS_COLUMN, /* `sql` is an expression, which gives the one result */
        AS_FILTER, /* it is a condition */
        AS_JOIN    /* it is a JOIN LATERAL, which gives the results */
    } use;
    const char *sql;
    id_list results;
    id_list columns; /* of the outer rows */
    bool is_correlated;

    struct node *inner; /* or NULL if it reads no table */
    const char *name;   /* by which `sql` knows the inner rows */
    id_list inner_columns;
    equality_list keys;   /* the outer side is the left */
    bool is_small;        /* the inner rows are few, or else it is an error */
    bool needs_witnesses; /* as ROUTE_BY_HASH_WITH_WITNESSES tells */
};

struct expression {
    const char *sql; /* NULL for a condition that is all in its last subquery */
    id_list columns; /* that it needs, apart from its subqueries' results */
    LIST(struct subquery *) subqueries;
    bool is_volatile; /* such as random(), so it must be evaluated once, where it stands */
};

typedef LIST(struct expression) expression_list;

/* One of the terms that AND joins. */
struct condition {
    struct expression expression;
    const struct equality *equality;    /* if it is one between columns; or NULL */
    LIST(expression_list) alternatives; /* of an OR: the terms of each */
};

typedef LIST(struct condition) condition_list;

struct computed {
    column_id column;
    struct expression expression;
    id_list partition; /* of a window function */
};

struct aggregate {
    struct computed value;
    const char *function; /* in lower case; NULL for GROUPING */
    LIST(struct operand) arguments;
    const char *filter; /* or NULL */
    bool is_distinct, is_ordered;
};

typedef LIST(struct aggregate) aggregate_list;

struct sort_key {
    column_id column;
    const char *direction; /* such as DESC NULLS LAST */
};

typedef LIST(struct sort_key) sort_key_list;

/* ---- Operators ---- */

/* A query's rows, and which of their columns it gives, under which names. */
struct result {
    struct node *node;
    id_list columns;
    const struct column_list *named;
};

typedef LIST(struct result) result_list;

/* A query that several others read. It runs once. */
struct shared_query {
    struct result result;
    size_t readers;
    struct relation *kept; /* once it has run */
};

#define NO_LIMIT (-1)

enum operator{
    SCAN,        /* table, label */
    WHOLE,       /* sql over inputs with names, which is not taken apart; reason */
    SHARED,      /* shared, under this node's columns */
    FILTER,      /* child, conditions */
    PROJECT,     /* child, computed; with unnests, a row may become any number */
    INNER_JOIN,  /* children, conditions */
    JOIN,        /* child, right, conditions; sql is LEFT, FULL, SEMI, ANTI, ASOF or ASOF LEFT */
    LATERAL,     /* child, subquery */
    AGGREGATE,   /* child, groups, sets, aggregates */
    WINDOW,      /* child, computed */
    DISTINCT_ON, /* child, groups, order */
    SORT,        /* child, order, limit, offset */
    UNION,       /* inputs, whose rows follow one another */
    COMPARE      /* two inputs; sql is INTERSECT or EXCEPT, perhaps with ALL */
};

struct node {
    enum operator kind;
    id_list columns; /* all that it can give */

    struct node *child, *right;
    LIST(struct node *) children;
    result_list inputs; /* a column of 0 is NULL */
    text_list names;
    struct shared_query *shared;
    const struct table *table;
    const struct subquery *subquery;

    const char *sql, *label, *reason;
    condition_list conditions;
    LIST(struct computed) computed;
    bool unnests;
    id_list groups;
    LIST(id_list) sets; /* of ROLLUP and the like; otherwise there are none */
    aggregate_list aggregates;
    sort_key_list order;
    int64_t limit, offset;
    bool
        is_row_wise; /* it has one input, and does with each row what it would if that were alone */
    bool is_as_written;       /* so the names are the user's, and not the planner's */
    bool needs_tables;        /* its inputs must be stored in DuckDB, and not only be views */
    bool is_in_view;          /* so another may have the same names for other inputs */
    bool has_unknown_columns; /* its description may not hold for other rows, as a PIVOT's */
};

/* Statements that make the names in a query as written stand for those queries' rows. CTEs would
 * not do: DuckDB finds a PIVOT's columns by a statement of its own, which cannot see them. */
const char *define_inputs(struct planner *planner, const struct node *node, text_list queries);

#endif
