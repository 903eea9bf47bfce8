/* Why a stage could not use all the slots, and what would help, for the summary and the report. */
#ifndef FARO_REPORT_FINDINGS_IDLE_H
#define FARO_REPORT_FINDINGS_IDLE_H

#include "base/buffer.h"
#include "base/task_id.h"

#include <jansson.h>

struct narrow_stage {
    enum task_kind kind;
    uint32_t width, slots;    /* those that it can keep busy, and those that there are */
    uint32_t tasks;           /* 0 if the log does not say */
    const char *limit, *file; /* borrowed from the "widths" event; they may be empty */
    int64_t alone;            /* how long no other stage ran beside it */
    const json_t *outline;    /* of its step, or NULL */
};

/* A log without that event has only the number of tasks to go by. */
struct narrow_stage narrow_stage_of(const json_t *widths, enum task_kind kind, uint32_t tasks,
                                    uint32_t slots, int64_t alone, const json_t *outline);
/* The time that using every slot would have saved. The other two need some. */
double narrow_stage_cost(const struct narrow_stage *stage);
/* Appends "1 reducer left 3 of the 4 slots idle for ...", with no full stop. */
void narrow_stage_describe(const struct narrow_stage *stage, struct buffer *to);
const char *narrow_stage_remedy(const struct narrow_stage *stage);
const char *narrow_stage_topic(enum task_kind kind);

#endif
