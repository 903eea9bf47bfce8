/* The columns of a job's input, where that is tables. Planning reads them from the first files, and
 * they reach every task in the job's spec. */
#ifndef FARO_PLAN_TABLE_SCHEMAS_H
#define FARO_PLAN_TABLE_SCHEMAS_H

#include "plan/job_to_plan.h"

/* What a spec borrows. It starts zeroed, and its holder frees it, also after an error. */
struct planned_tables {
    struct table_columns columns[MAX_TABLE_INPUTS + 1];
    struct buffer files;
};

/* Sets the spec's schemas and tables. */
int plan_table_schemas(const struct input_format *format, const struct job_to_plan *job,
                       const struct input_plan *plan, struct planned_tables *tables,
                       struct job_spec *spec, struct error *error);
void note_directory_columns(struct input_plan *plan, const struct job_spec *spec);
void planned_tables_free(struct planned_tables *tables);

/* Adds the schemas in the form that a job's fingerprint takes them in, which stored logs fix. */
int schemas_for_fingerprint(const struct job_spec *spec, struct params *hashed,
                            struct error *error);

#endif
