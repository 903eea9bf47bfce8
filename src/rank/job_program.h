/* The program of faro run and faro streaming: one job. Its output directory also settles which rank
 * leads. */
#ifndef FARO_RANK_JOB_PROGRAM_H
#define FARO_RANK_JOB_PROGRAM_H

#include "rank/program.h"

/* The job is the one in the settings that the caller gives the program. */
struct program *job_program(void);

#endif
