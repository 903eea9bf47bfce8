/* What the job API keeps during an attempt for tables, fields, pairs and held values. It starts
 * zeroed. */
#ifndef FARO_API_TABLES_H
#define FARO_API_TABLES_H

#include "format/batch.h"

/* A combiner runs inside a map's faro_emit, so each of the two has a workspace. */
struct workspace {
    struct buffer fields, pair, first;
};

void workspace_free(struct workspace *workspace);

struct task_tables {
    struct column_set *column_sets;
    struct workspace workspaces[2];
    struct buffer header_types; /* fields, for the names that have been put */
    struct buffer header_key;   /* fields, from faro_header_key */
    struct column_values slab_values;
    struct held *held;
};

/* After a job's .check: notes in the plan if the keys that it chose are spelled in several ways. */
int task_review_keys(faro_task *task);
/* Whether it has chosen columns of an INPUT argument other than the first, as a join does. */
bool task_tells_inputs_apart(const faro_task *task);
/* The types that go with the names that a job has for its header, until it puts more. */
faro_bytes task_take_header_types(faro_task *task, faro_bytes names);

void task_free_columns(faro_task *task);
void task_free_workspaces(faro_task *task);
void task_free_held(faro_task *task);

#endif
