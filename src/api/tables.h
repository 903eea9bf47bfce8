/* What the job API keeps during an attempt for tables, fields, pairs and held values. It starts
 * zeroed. */
#ifndef FARO_API_TABLES_H
#define FARO_API_TABLES_H

#include "base/buffer.h"

struct table_reader;

/* A combiner runs inside a map's faro_emit, so each of the two has a workspace. */
struct workspace {
    struct buffer fields, pair, first;
};

struct task_tables {
    struct table_reader *reader; /* borrowed, while map is on one of its rows */
    uint64_t readers_seen;
    struct column_set *column_sets;
    struct workspace workspaces[2];
    struct buffer slab_numbers; /* what faro_slab_exact gave */
    struct held *held;
};

/* Around the reading of a range of a table. The second adds to the task's counters. */
void task_begin_table(faro_task *task, struct table_reader *reader);
void task_end_table(faro_task *task);
/* Appends the row as a Streaming mapper gets it. */
int task_print_row(faro_task *task, const faro_columns *columns, struct buffer *to);

/* After a job's .check: notes in the plan if the keys that it chose are spelled in several ways. */
int task_review_keys(faro_task *task);

void task_free_columns(faro_task *task);
void task_free_workspaces(faro_task *task);
/* After each call of reduce. */
void task_drop_held(faro_task *task);
void task_free_held(faro_task *task);

#endif
