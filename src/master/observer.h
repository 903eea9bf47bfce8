/* How a master tells the user what is happening. All that it passes is borrowed. */
#ifndef FARO_MASTER_OBSERVER_H
#define FARO_MASTER_OBSERVER_H

#include "graph/settings.h"
#include "graph/task_name.h"
#include "history/job_state.h"
#include "history/stage_times.h"

struct job_progress {
    uint32_t step;            /* of a chain, or 0 for the job that writes the output */
    uint32_t stages;          /* of that step; 0 if none is running */
    double done[STAGE_KINDS]; /* from 0 to 1 */
    int64_t elapsed;
    int64_t retries, skipped; /* failed attempts of tasks that were not skipped; maps that were */
    uint64_t finished;        /* tasks of the last job and steps before it, in all launches */
    const char *waits_for; /* what holds the job up, as in "the file system to tidy up"; or NULL */
    const char *label;     /* of the step if it is a stage of a query, or NULL */
};

struct job_ending {
    enum exit_status status;
    const char *cause;             /* unless it succeeded */
    const struct job_state *state; /* without a name if the job never began */
    const struct counters *counters;
    const struct counters *driver_counters; /* the part of them that a driver counted, or NULL */
    const struct stage_times *stage_times;  /* or NULL */
    struct task_name failed_task;           /* whose last attempt failed the job, if one did */
    int64_t elapsed;
    int ranks;
    bool wrote_log;  /* not if it was refused, or found its output finished */
    bool lost_ranks; /* or seemingly about to, so that mpirun may never end */
};

struct observer {
    /* A few times a second, for as long as this rank leads. NULL only shows that it does. */
    void (*progress)(struct observer *observer, const struct job_progress *progress);
    void (*notice)(struct observer *observer, const char *text);
    /* What the job's code or its compiler printed. */
    void (*printed)(struct observer *observer, const char *source, const char *text);
    void (*ended)(struct observer *observer, const struct job_ending *ending);
    /* A notice that must not be missed, however quiet the command. */
    void (*warning)(struct observer *observer, const char *text);
    /* NULL without a launcher. Asks it for a restart. The cause is empty if a notice has told it.
     */
    void (*restart)(struct observer *observer, const char *cause);
    /* Optional. Tells what names the command in its job's log. */
    void (*launched)(struct observer *observer, uint64_t launch_id);
};

void observer_notice(struct observer *observer, const char *format, va_list arguments)
    PRINTF_LIKE(2, 0);
/* An ending that is no job's. */
struct job_ending bare_ending(enum exit_status status, const char *cause);
/* Reports an ending where no master is left to. */
void observer_end_without_master(struct observer *observer, enum exit_status status,
                                 const char *cause, int64_t launch_time);

#endif
