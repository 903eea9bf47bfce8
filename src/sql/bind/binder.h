/* What the files of binding share. */
#ifndef FARO_SQL_BIND_BINDER_H
#define FARO_SQL_BIND_BINDER_H

#include "sql/bind/bind.h"
#include "sql/plan/names.h"

struct bound_query {
    json_t *query;
    struct result result;
};

struct binder {
    text_list texts; /* of the query and its views */
    const char *whole_reason;
    size_t scans;
    LIST(struct bound_query) bound; /* so that giving up does not repeat the work below */
    LIST(struct subquery *) subqueries;
    json_t *aggregates; /* by a function's name: whether it is one */
};

/* ---- Queries: query.c, select.c, set_operation.c, modifiers.c, whole.c and as_written.c ---- */

/* It gives up only if the query cannot stand by itself. */
struct result bind_query(struct planner *planner, json_t *query);
/* Whether it needs nothing of a query around it. */
bool stands_alone(struct planner *planner, json_t *query);
struct result bind_named(struct planner *planner, struct named *named);

/* These fill the node and the columns of a result that has its names. */
void bind_select(struct planner *planner, json_t *query, struct result *result);
void bind_set_operation(struct planner *planner, json_t *query, struct result *result);
void bind_whole(struct planner *planner, json_t *query, const char *reason, struct result *result);
/* Of a WHOLE node. */
void add_input(struct planner *planner, struct node *node, const char *name, struct result input);
bool has_input(const struct node *node, const char *name);
enum written_needs {
    NEEDS_NAMES,
    NEEDS_TABLES,          /* with their statistics and row numbers */
    NEEDS_ROWS_FOR_COLUMNS /* as a PIVOT without a list of values does */
};
/* For a query that has no tree, or whose tables must keep their names. */
struct result bind_as_written(struct planner *planner, const char *sql, const char *reason,
                              enum written_needs needs);

/* An operator over a child, with the child's columns. */
struct node *node_over(struct planner *planner, enum operator kind, struct node *child);
id_list new_columns(struct planner *planner, const struct column_list *columns);

/* What ORDER BY and DISTINCT ON need of their query. */
struct ordering {
    struct planner *planner;
    size_t outputs;
    /* Gives an expression's place among the query's values, which start with its outputs. */
    size_t (*place_of)(struct ordering *ordering, json_t *expression);
};

/* Until apply_modifiers, columns are such places. */
struct modifiers {
    bool is_distinct;
    id_list distinct_on;
    sort_key_list order;
    int64_t limit, offset;
};

bool is_order_by_all(json_t *expression);
struct modifiers read_modifiers(struct ordering *ordering, json_t *query);
struct node *apply_modifiers(struct planner *planner, struct modifiers modifiers, struct node *node,
                             id_list values, size_t outputs);

/* ---- Names of columns: scope.c ---- */

struct visible_column {
    const char *table; /* or NULL, for one that USING has merged */
    const char *name;
    column_id column;
    bool is_shadowed; /* by such a one, so it is known only with its table */
};

struct scope {
    LIST(struct visible_column) columns;
    const struct scope *outer; /* of the query around a subquery */
};

/* A value of the SELECT list. */
struct item {
    const char *alias; /* or "" */
    json_t *tree;
};

typedef LIST(struct item) item_list;

/* NULL if it is not there. Without a table, shadowed ones are not. */
const struct visible_column *scope_find(const struct scope *scope, const char *table,
                                        const char *name);

/* A resolved tree is a copy whose columns are the planner's, and whose subqueries are bound. A name
 * that is no column may be the alias of an item. */
json_t *resolve(struct planner *planner, json_t *tree, const struct scope *scope, item_list items);
json_t *column_tree(struct planner *planner, column_id column);
/* 0 unless the node is just a column. */
column_id column_of(const json_t *node);
/* Those that a resolved tree needs, with its subqueries' outer ones. */
id_list columns_in(struct planner *planner, json_t *tree);
/* NULL unless the node is a name without a dot. */
const char *bare_name(const json_t *node);

/* ---- Expressions: expression.c ---- */

/* These take a resolved tree, in which they put columns for the subqueries. */
struct expression make_expression(struct planner *planner, json_t *tree);
struct operand make_operand(struct planner *planner, json_t *tree);
condition_list make_conditions(struct planner *planner, json_t *tree);
struct computed make_computed(struct planner *planner, json_t *tree, const char *stem);
/* Gives the tree a column: its own if it is one, or else one more of the PROJECT or WINDOW. */
column_id compute(struct planner *planner, struct node *node, json_t *tree, const char *stem);

typedef LIST(json_t *) tree_list;
/* Appends the terms that AND joins. */
void split_terms(struct planner *planner, json_t *tree, tree_list *terms);
/* NULL unless it is one whose sides both have columns. */
const struct equality *equality_of(struct planner *planner, json_t *tree);
bool is_volatile(json_t *tree);
bool has_unnest(json_t *tree);
struct node *filtered(struct planner *planner, struct node *node, condition_list conditions);

/* ---- Subqueries: subquery.c ---- */

/* Gives what stands for a SUBQUERY expression in a resolved tree, but for its operand. */
json_t *bind_subquery(struct planner *planner, json_t *expression, const struct scope *outer);
/* NULL unless the node is such a one. */
struct subquery *subquery_of(struct planner *planner, const json_t *node);
/* For a table that uses the columns to its left. Gives it as it is to follow LATERAL, and fills the
 * subquery, but for its SQL, and the scope. */
const char *bind_lateral(struct planner *planner, json_t *table, const struct scope *left,
                         struct subquery *subquery, struct scope *scope);

/* ---- FROM and GROUP BY: from.c and grouping.c ---- */

struct node *bind_from(struct planner *planner, json_t *table, struct scope *scope);
/* For USING SAMPLE and TABLESAMPLE; the sample may be NULL. */
struct node *sampled(struct planner *planner, struct node *node, json_t *sample);
/* Makes the columns visible under the table's alias, and the names that DuckDB gives them. */
void add_to_scope(struct planner *planner, struct scope *scope, json_t *table,
                  const struct typed_column *named, id_list columns);

/* Puts columns for the aggregates and the groups into the resolved trees, which are all that a
 * SELECT evaluates after its WHERE, and start with its items. Gives the node that has them, which
 * is the same if the query has none. */
struct node *bind_grouping(struct planner *planner, json_t *query, struct node *node,
                           const struct scope *scope, item_list items, tree_list *trees);
bool is_aggregate_call(struct planner *planner, json_t *resolved);

#endif
