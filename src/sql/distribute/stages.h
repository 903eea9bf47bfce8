/* Runs a relation as a stage, which is a step of the job. Under EXPLAIN, stages are only described,
 * and their sizes are the estimates. */
#ifndef FARO_SQL_DISTRIBUTE_STAGES_H
#define FARO_SQL_DISTRIBUTE_STAGES_H

#include "sql/distribute/relation.h"

/* The kind of an operation whose detail is a reason. */
#define IN_ONE_TASK "in one task, since"

struct stages {
    const char *setup; /* statements for each task's connection */
    bool is_seeded;
    bool only_explains;
    uint32_t asked_reducers;    /* by --reducers, or 0 */
    bool has_unknown_columns;   /* so stand-ins cannot tell whether SQL is right */
    const char *output_columns; /* as PARAM_OUTPUT_COLUMNS has them, once they are known */
    uint32_t steps;             /* so far */
    text_list explanation;      /* its lines so far */
};

double broadcast_limit(struct planner *planner);
/* The first is for a relation whose tasks are reducers, and the second for a dataset. */
uint32_t reducers_for(struct planner *planner, const struct relation *relation);
uint32_t reducers_for_sort(struct planner *planner, const struct relation *relation);
size_t count_splits(struct planner *planner, const struct input *scan);
/* The table's splits, for tasks that also read so many bytes of broadcasts. */
const struct input_plan *split_scan(struct planner *planner, const struct input *scan,
                                    double broadcast_bytes);

/* It gives up, before anything runs, if DuckDB does not take the stage's SQL. */
struct stored_rows *run_stage(struct planner *planner, struct relation relation);
/* Makes it the job's last stage, whose SQL gives what the route needs. */
void finish_with_stage(struct planner *planner, struct relation relation, enum route route,
                       bool is_partitioned);

/* Brings a small relation of VARCHARs and BLOBs to the driver. It has no rows under EXPLAIN. */
const struct text_rows *fetch_rows(struct planner *planner, struct relation relation,
                                   const char *order);

/* ---- For explanation.c and outline.c ---- */

typedef LIST(struct stored_rows *) stored_list;

/* One member of a step's union. */
struct member {
    const struct fragment *fragment;
    const struct input *destination; /* NULL in a step without a shuffle */
    bool is_single;
    const struct input_plan *splits; /* or NULL if it reads a dataset */
    size_t tasks;
};

struct stage {
    uint32_t number; /* 0 for the last */
    struct relation relation;
    LIST(struct member) members;
    uint32_t reducers;
};

/* Adds its lines to the explanation, and notes in the summary what runs in one task. */
void explain_stage(struct planner *planner, const struct stage *stage);
void explain_rows_left(struct planner *planner, double rows);
/* Of the step that makes one broadcast of several. */
void explain_collecting(struct planner *planner, stored_list broadcasts);

/* These set the next step's label and outline. */
void outline_stage(struct planner *planner, const struct stage *stage);
void outline_collecting(struct planner *planner, stored_list broadcasts);

#endif
