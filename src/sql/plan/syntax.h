/* DuckDB's syntax trees, as JSON, and the few ways in which they differ between its versions. The
 * planner owns all trees. */
#ifndef FARO_SQL_PLAN_SYNTAX_H
#define FARO_SQL_PLAN_SYNTAX_H

#include "base/json_text.h"
#include "sql/plan/planner.h"

/* NULL for a query that has no tree, such as a PIVOT. A syntax error fails. */
json_t *parse_query(struct planner *planner, const char *sql);
/* The message, or NULL if it has none. `offset` is in bytes, and 0 if DuckDB tells no place. */
const char *syntax_error_in(struct planner *planner, const char *sql, size_t *offset);
json_t *parse_expression(struct planner *planner, const char *sql);
json_t *parse_table(struct planner *planner, const char *sql); /* what follows FROM */

const char *print_query(struct planner *planner, json_t *query);
const char *print_expression(struct planner *planner, json_t *expression);
/* Whether the printed query means what the tree does. */
bool prints_faithfully(struct planner *planner, json_t *query);

/* ---- Looking ---- */

/* By its "class", which only expressions have, or its "type". */
bool is_class(const json_t *node, const char *name);
bool is_type(const json_t *node, const char *name);
/* NULL if it is missing or null. */
json_t *part_of(const json_t *node, const char *name);
size_t count_of(const json_t *node, const char *name); /* the items of such a part */

size_t argument_count(const json_t *function);
json_t *argument_of(const json_t *function, size_t index);
bool is_call_of(const json_t *node, const char *const *names); /* which end with NULL */
json_t *query_of_cte(const json_t *entry);
json_t *query_of_subquery(const json_t *subquery);
/* 't' or 'f' for any of the trees that TRUE and FALSE have, or else NUL. */
char truth_of(const json_t *node);
/* False unless it is written as a whole number. */
bool is_integer_literal(struct planner *planner, json_t *expression, int64_t *value);

/* Whether the test holds for the tree or for any object in it. */
bool has_node(json_t *tree, bool (*test)(json_t *node, const void *context), const void *context);
bool has_class(json_t *tree, const char *name);
bool mentions_column(json_t *tree, const char *name);
/* Aliases aside. */
bool trees_agree(json_t *a, json_t *b);

/* ---- Changing ---- */

json_t *copy_of(struct planner *planner, json_t *tree);
void set_part(struct planner *planner, json_t *node, const char *name, json_t *part);
void set_text(struct planner *planner, json_t *node, const char *name, const char *text);
/* The node becomes a copy of the other, but keeps its alias. */
void replace_node(struct planner *planner, json_t *node, json_t *other);
/* SELECT * FROM it. */
json_t *all_from(struct planner *planner, json_t *table);

/* Copies a tree. `change` gets each object, from the top, and gives what is to stand for it, or
 * NULL to have it copied and looked into. */
struct rewriter {
    struct planner *planner;
    json_t *(*change)(struct rewriter *rewriter, json_t *node);
};

json_t *rewrite(struct rewriter *rewriter, json_t *tree);
/* The same for an object's parts alone. */
json_t *rewrite_parts(struct rewriter *rewriter, json_t *node);
/* The same for just the x of a subquery such as x IN (...). */
json_t *rewrite_operand(struct rewriter *rewriter, json_t *subquery);

#endif
