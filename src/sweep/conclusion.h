/* The end of a sweep: the table of all its cases, and the list of those that failed. */
#ifndef FARO_SWEEP_CONCLUSION_H
#define FARO_SWEEP_CONCLUSION_H

#include "api/self_recording.h"

/* The table's columns by which a case's record is found. */
#define CASE_COLUMN "case"
#define RECORD_COLUMN "record"

int sweep_conclude(const struct job_spec *job, const char *path, bool syncs,
                   struct conclusion *conclusion, struct error *error);

#endif
