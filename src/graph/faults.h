/* The faults that --inject asks for. */
#ifndef FARO_GRAPH_FAULTS_H
#define FARO_GRAPH_FAULTS_H

#include "base/error.h"
#include "base/task_id.h"

#define MAX_FAULTS 64
#define WHOEVER_LEADS (-1)

struct fault {
    const char *spec; /* borrowed */
    enum fault_action { FAULT_KILL, FAULT_PAUSE, FAULT_SLOW, FAULT_CRASH } action;

    /* A rank's fault strikes once a `fraction` of the tasks of `kind` is done and `delay` has
     * passed. */
    int rank;
    enum task_kind kind;
    double fraction;
    int64_t delay;
    uint64_t step;   /* in a chain, not before this one */
    uint64_t amount; /* microseconds of a pause, with 0 for ever, or the factor of a slowdown */

    /* A crash strikes the first `amount` attempts of this task of `kind`. */
    uint32_t task;
};

int fault_parse(struct fault *fault, const char *spec, struct error *error);

#endif
