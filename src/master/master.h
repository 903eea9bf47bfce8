/* The master of one job. It claims the output directory, has the job planned, runs its steps, and
 * publishes the result. It is a state machine: master_step takes one event, and whatever is to be
 * done goes out as the actions of leader.h. It never waits; the outcome of a file action is just
 * another event. docs/internals.md draws the states. */
#ifndef FARO_MASTER_MASTER_H
#define FARO_MASTER_MASTER_H

#include "master/assignment.h"
#include "master/leader.h"

enum master_state {
    MASTER_NEW,
    MASTER_INSPECTING, /* reads what the output directory holds */
    MASTER_CLAIMING,   /* makes its epoch's directory, which only one master can */
    MASTER_CLAIMED,    /* waits for its rank to lead */
    MASTER_PLANNING,   /* waits for the first plan, and for all ranks to join */
    MASTER_FENCING,    /* shuts earlier masters out, and reads their log to its end */
    MASTER_RUNNING,    /* schedules the steps' tasks, and publishes parts */
    MASTER_PUBLISHING, /* all tasks are done; waits for the last parts to be published */
    MASTER_FINISHING,  /* runs the task that the job may need over all its parts */
    MASTER_COMMITTING, /* syncs the output, and publishes _SUCCESS */
    MASTER_ABORTING,   /* has failed, or was stopped */
    MASTER_CHECKING,   /* finds out whether the output is still its own */
    MASTER_CLOSING,    /* tidies up */
    MASTER_DELIVERING, /* moves the result to its destination, if the job has one */
    MASTER_ENDED,
    MASTER_DEFEATED,  /* a candidate's: another has claimed a later epoch */
    MASTER_DISPLACED, /* the job goes on under another rank, without this one */
};

enum master_event_type {
    MASTER_CARRY_ON, /* after any event of the rank's, since that may have been good for this job */
    MASTER_TICK,     /* shows_progress */
    MASTER_FILE_DONE, /* file */
    MASTER_RESULT,    /* peer, step, report */
    MASTER_CUT,       /* step, report: where a span now ends */
    MASTER_REQUEST,   /* report: of its driver */
    MASTER_PROGRESS,  /* step, attempt, progress, has_input */
    MASTER_RANK_LOST, /* peer */
    MASTER_STOP,      /* status, cause */
};

struct master_event {
    enum master_event_type type;
    int peer;
    uint32_t step;
    struct wire report;
    struct file_action *file;
    struct attempt_id attempt;
    double progress;
    bool has_input, shows_progress;
    enum exit_status status;
    const char *cause;
};

/* A standby runs the job only if it is the first to claim the epoch after the one that it knows. */
struct candidacy {
    bool takes_over;
    uint32_t known_epoch;
};

struct master;

/* NULL if memory ran out. */
struct master *master_create(struct leader *leader, const struct assignment *job,
                             struct candidacy candidacy);
/* NULL is fine. None of its file actions may be running. */
void master_destroy(struct master *master);

/* The transition function. It must not be called from within an action. */
void master_step(struct master *master, const struct master_event *event);
/* Whether a MASTER_CARRY_ON would do nothing. */
bool master_is_settled(const struct master *master);

enum master_state master_state(const struct master *master);
/* It is past the checks of its input and output, and has not failed. */
bool master_has_begun(const struct master *master);
uint64_t master_job_number(const struct master *master);
/* Its own or, once it is defeated, its rival's. */
uint32_t master_epoch(const struct master *master);
uint64_t master_count_slots(const struct master *master);

#endif
