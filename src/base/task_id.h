/* Names for a job's tasks and their attempts. */
#ifndef FARO_BASE_TASK_ID_H
#define FARO_BASE_TASK_ID_H

#include <stdbool.h>
#include <stdint.h>

enum task_kind {
    TASK_MAP,
    TASK_REDUCE,
    TASK_RESTORE, /* reads a saved partition back, in place of making it */
    TASK_PLAN,    /* compiles the job and cuts its splits; a driver runs in it */
    TASK_FINISH,  /* what is left to do over all the parts, such as joining them into one file */
};

/* The first two make up stages. */
#define STAGE_KINDS 2

/* The most splits that one attempt of a map takes. */
#define MAX_SPAN 1024

struct attempt_id {
    enum task_kind kind;
    uint32_t task;   /* of a span of maps, the first */
    uint32_t number; /* counts a task's attempts from 0, under one master */
};

static inline bool attempt_equal(struct attempt_id a, struct attempt_id b)
{
    return a.kind == b.kind && a.task == b.task && a.number == b.number;
}

static inline const char *task_kind_name(enum task_kind kind)
{
    static const char *const names[] = {"map", "reduce", "restore", "plan", "finish"};
    return names[kind];
}

/* Reducers have homes in blocks, so what a map has for one rank is contiguous. Rank r is home to
 * the reducers from first_home_reducer(r) up to, and without, first_home_reducer(r + 1). */
static inline uint32_t first_home_reducer(int rank, int ranks, uint32_t reducers)
{
    return (uint32_t)(((uint64_t)rank * reducers + (uint64_t)ranks - 1) / (uint64_t)ranks);
}

static inline int home_rank(uint32_t reducer, int ranks, uint32_t reducers)
{
    return (int)((uint64_t)reducer * (uint64_t)ranks / reducers);
}

#endif
