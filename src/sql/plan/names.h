/* Finds what each name after a FROM stands for, and puts a name of the planner's in its place. With
 * a stand-in defined under each of those, DuckDB can describe any part of the query by itself. */
#ifndef FARO_SQL_PLAN_NAMES_H
#define FARO_SQL_PLAN_NAMES_H

#include "sql/plan/operators.h"
#include "sql/plan/syntax.h"

/* It is a table, a view or a CTE. */
struct named {
    const char *name;                  /* the planner's */
    const char *label;                 /* the user's */
    const struct column_list *columns; /* NULL for a CTE that cannot stand by itself */

    struct table *table;
    json_t *definition;          /* a query that has just the CTE, and reads all of it */
    struct shared_query *shared; /* of a view at once, and of a CTE once it is bound */
};

typedef LIST(struct named *) named_list;

/* `bind_view` is given the text of each view that is met. */
void names_init(struct planner *planner,
                struct result (*bind_view)(struct planner *planner, const char *sql));

/* Changes the tree. A name that stands for nothing fails. */
void resolve_names(struct planner *planner, json_t *query);
/* What a node of such a tree reads, or NULL. */
struct named *named_by(struct planner *planner, const json_t *node);
bool reads_tables(struct planner *planner, json_t *tree);
/* Those that have a table, so far. */
named_list named_tables(struct planner *planner);
/* Whether the query at hand is a view's. */
bool is_in_view(const struct planner *planner);

/* Describes a query's own text, once its names are resolved. NULL if DuckDB refuses. */
const struct column_list *describe_as_written(struct planner *planner, const char *sql);

/* As DuckDB calls a file: by its name up to the first dot. */
const char *alias_of_path(struct planner *planner, const char *path);
/* For a query without a tree: NULL unless it is in the catalogue, or `may_be_path` and has files.
 */
struct named *find_named(struct planner *planner, const char *name, bool may_be_path);

#endif
