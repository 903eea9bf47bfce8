/* From a file of parameters to cases: one for each line, or for each row of a table. */
#ifndef FARO_SWEEP_CASES_H
#define FARO_SWEEP_CASES_H

#include "sweep/template.h"

#define MAX_CASES 1000000

/* Starts zeroed. Its holder frees it, also after an error. */
struct case_list {
    struct buffer names; /* of a table's columns, as fields; or empty */
    struct command_template command;
    ARRAY(struct sweep_case) cases;
    struct buffer fields; /* that they point into */
};

/* Reads the request's input, and checks every case against the command. What is passed over goes
 * into the plan's notes; the caller frees the plan. */
int case_list_read(struct case_list *list, const struct job_request *request,
                   const struct sweep_config *config, struct input_plan *plan, struct error *error);
void case_list_free(struct case_list *list);

#endif
