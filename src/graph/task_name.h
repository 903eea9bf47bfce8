/* A task as a command line names it: plan, map:3, map:3-7 for a span, or step:2,reduce:0. */
#ifndef FARO_GRAPH_TASK_NAME_H
#define FARO_GRAPH_TASK_NAME_H

#include "base/task_id.h"

/* A zeroed one names nothing. */
struct task_name {
    uint32_t step; /* of a chain, or 0 for the job that writes the output */
    enum task_kind kind;
    uint32_t first, splits; /* 1 for anything but a span */
};

struct task_name_text {
    char text[48];
};

struct task_name_text task_name_format(struct task_name name);
bool task_name_parse(const char *text, struct task_name *name);

#endif
