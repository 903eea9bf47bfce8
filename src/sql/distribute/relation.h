/* A relation is rows that have yet to be made: SQL that many tasks run, each over its share of the
 * inputs, so that their results together are the rows.
 *
 * Operators wrap that SQL in more for as long as each task can do its part alone. Where rows must
 * meet, the relation becomes the input of a shuffle, and the SQL starts anew in the reducers. A
 * step of a job has only one shuffle, so before a second, the relation is *materialized*: its stage
 * runs, and leaves a dataset, whose true size then guides the rest of the plan. */
#ifndef FARO_SQL_DISTRIBUTE_RELATION_H
#define FARO_SQL_DISTRIBUTE_RELATION_H

#include "sql/plan/operators.h"
#include "sql/task/stage.h"

/* What a stage has left on the ranks. */
struct stored_rows {
    faro_data *data; /* NULL under EXPLAIN */
    uint32_t stage;  /* which is also its batches' tag */
    id_list columns;
    double rows, bytes;
    size_t partitions;
    bool is_kept; /* beyond the first stage that reads it */
};

/* Exactly one of `table`, `stored` and `shuffled` is set. */
struct input {
    const char *name;
    enum input_origin origin;
    id_list columns;
    double rows;

    const struct table *table;
    const char *label;      /* as the query names that */
    const size_t *places;   /* of the columns among the table's */
    const bool *kept_files; /* by pruning */
    size_t most_splits;     /* or 0 for all */

    struct stored_rows *stored;
    bool
        is_key_filter; /* its rows are hashes, and its name stands for the number of their filter */

    const struct relation
        *shuffled; /* whose SQL gives the columns, and then what the route needs */
    enum route route;
    const char *exchange; /* for EXPLAIN */
    text_list boundaries;
    uint32_t reducers; /* or 0 to go by the size */
};

/* A line of EXPLAIN. */
struct operation {
    const char *kind, *detail;
};

/* What one task runs. A map's has one table or dataset of its own, and perhaps broadcasts. A
 * reducer's has only shuffled inputs. */
struct fragment {
    const char *sql;
    LIST(const struct input *) inputs;
    LIST(struct operation) operations;
    const char *prologue; /* statements that run first; or NULL */
};

/* Rows that are equal in these columns, as these types, are in the same task. */
struct partitioning {
    id_list columns;
    text_list types;
};

typedef LIST(struct partitioning) partitioning_list;

struct relation {
    LIST(struct fragment) fragments; /* several only for the maps of a UNION ALL */
    id_list columns;                 /* that are still of use; the SQL may give more */
    bool is_reduced;                 /* its tasks are reducers */
    bool is_single;                  /* it has one task, which runs even without rows */
    partitioning_list partitionings; /* that all hold */
    struct stored_rows *stored;      /* if it is just that */

    double rows;      /* as estimated */
    double selected;  /* the share of its tables' rows that has come this far */
    double most_rows; /* had nothing been filtered */
    bool is_guess;    /* the estimate may be far too high */
};

/* ---- Sizes ---- */

double bytes_of_relation(struct planner *planner, const struct relation *relation);
/* As SQL_BROADCAST_SIZE counts it: with what a hash table adds for each row. */
double broadcast_size(struct planner *planner, const struct relation *relation);

/* ---- In each task ---- */

/* Its SQL goes in parentheses between the two. */
struct relation wrap(struct planner *planner, struct relation relation, const char *before,
                     const char *after);
struct relation explain(struct planner *planner, struct relation relation, const char *kind,
                        const char *detail);
struct relation add_column(struct planner *planner, struct relation relation, column_id column,
                           const char *sql);
struct relation narrow(struct planner *planner, struct relation relation, id_list needed);
/* It has just those, each of which is the one of `from` at its place, or NULL for 0. */
struct relation rename_columns(struct planner *planner, struct relation relation, id_list from,
                               id_list to);
/* Whether rows that are equal in those columns are in the same task. */
bool has_together(const struct relation *relation, id_list columns);

/* ---- Between tasks ---- */

struct relation relation_of_input(struct planner *planner, const struct input *input);
/* One task that reads nothing. */
struct relation relation_of_sql(struct planner *planner, const char *sql, id_list columns);
struct relation materialize(struct planner *planner, struct relation relation);
struct relation materialize_to_keep(struct planner *planner, struct relation relation);

/* `last_column` is SQL, for a route that takes one. */
struct input *exchange(struct planner *planner, struct relation relation, enum route route,
                       const char *last_column, const char *explanation);
/* The reducers that read that. */
struct relation after_exchange(struct planner *planner, struct relation before,
                               const struct input *input);
const char *hash_of(struct planner *planner, struct partitioning keys);
struct relation shuffle(struct planner *planner, struct relation relation, struct partitioning keys,
                        enum route route);
/* Shuffles unless has_together. */
struct relation bring_together(struct planner *planner, struct relation relation, id_list columns);
/* Into one task. */
struct relation gather(struct planner *planner, struct relation relation);
/* The same where that is for want of a better plan, which the user is told. */
struct relation in_one_task(struct planner *planner, struct relation relation, const char *reason);

/* These give the first relation's tasks the other's rows too, and return the SQL for those. The
 * first gives each task all of them. The second is for reducers whose shuffles agree. */
const char *add_broadcast(struct planner *planner, struct relation *relation,
                          struct relation other);
const char *add_reduced(struct planner *planner, struct relation *relation, struct relation other);

/* Gives each task a key filter of those hashes, and returns the SQL for its number. */
const char *add_key_filter(struct planner *planner, struct relation *relation,
                           struct relation hashes);

#endif
