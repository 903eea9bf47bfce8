/* Runs the production control on every rank, and the production file actions in a temporary
 * directory, in simulated time. Workers, drivers and the network are models. A job that is stopped
 * or fails is resumed, and one that loses all its ranks is launched again. A scenario always has
 * the same outcome. */
#ifndef FARO_SIM_SIMULATION_H
#define FARO_SIM_SIMULATION_H

#include "scenario.h"

enum { MASTER_STATES = MASTER_DISPLACED + 1, MAX_PATHS = 64 };

/* Paths worth reaching, each as words that a log or the trace then has. NULL ends the list. */
extern const char *const paths[];

struct outcome {
    char violation[600]; /* the first broken rule, or "" */
    int64_t time;
    int launches, jobs_succeeded, ranks_lost, ranks_out_of_memory;
    bool states[MASTER_STATES], paths[MAX_PATHS];
    uint32_t attempts[STEPS][TASK_RESTORE + 1]; /* that workers were told to run */
    uint64_t history;                           /* a hash of all actions and their times */
};

/* With `traces`, it tells on stderr all that happens. */
struct outcome simulate(const struct scenario *scenario, bool traces);

/* Of the first path that has these words. */
bool outcome_has_path(struct outcome outcome, const char *words);

/* Whether a control is running, and not a model. */
bool simulation_is_in_control(void);

const char *master_state_name(enum master_state state);

#endif
