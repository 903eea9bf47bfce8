/* The program of faro run and faro streaming: one job. Its output directory also settles which rank
 * leads. */
#ifndef FARO_RANK_JOB_PROGRAM_H
#define FARO_RANK_JOB_PROGRAM_H

#include "rank/observer.h"

/* As rank_run. */
enum exit_status rank_run_job(const struct settings *settings, struct observer *observer);

#endif
