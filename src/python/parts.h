/* A part of a table, or of HDF5, takes its form from its own first record: its columns, or its
 * types. Each task counts its form, and the job fails if it ends up with more than one. */
#ifndef FARO_PYTHON_PARTS_H
#define FARO_PYTHON_PARTS_H

#include "base/params.h"
#include "history/counters.h"

/* What to do about that. It is set only where parts may differ. */
#define PYTHON_FORM_ADVICE "python.form.advice"

/* The form is described for the user, in at most MAX_COUNTER_NAME bytes. Errors fail the task. */
void python_declare_form(faro_task *task, const char *form);

/* For the job's kind. */
bool python_parts_may_differ(const struct params *params);
int python_check_forms(const struct params *params, const struct counters *totals,
                       struct buffer *notes, struct error *error);

#endif
