/* How long each stage had the slots to itself, and how even its reducers were, as one master sees
 * it. The closing summary needs no more than this to say where slots were idle, and so need not
 * read the log back. */
#ifndef FARO_HISTORY_STAGE_TIMES_H
#define FARO_HISTORY_STAGE_TIMES_H

#include "base/task_id.h"
#include "history/partition_sizes.h"

struct timed_step {
    uint32_t number;
    json_t *widths; /* its event */
    int64_t alone[STAGE_KINDS];
    uint32_t reducers;
    struct partition_sizes partitions; /* whose time is CPU time */
    bool *is_added;                    /* for each reducer, while only some are */
};

/* Starts zeroed. Its holder frees it. */
struct stage_times {
    uint32_t slots;
    ARRAY(struct timed_step) steps;

    /* Of the latest attempt to start or finish. */
    struct timed_step *step;
    enum task_kind kind;
    int64_t time;
};

/* Takes any event of the log, and borrows it. False if memory ran out. */
bool stage_times_note(struct stage_times *times, json_t *event, int64_t time);
void stage_times_free(struct stage_times *times);

#endif
