/* A program that serves as a job's executors in place of Faro's own, such as the user's Python.
 *
 * It is started with its command, followed by the numbers of the descriptors that executor_main
 * takes. It is plain data, and goes with each task: it holds variables, so it is never stored. */
#ifndef FARO_GRAPH_RUNTIME_H
#define FARO_GRAPH_RUNTIME_H

#include "base/wire.h"

enum runtime_item {
    RUNTIME_WORD,    /* of the command; the first is an absolute path */
    RUNTIME_VARIABLE /* NAME=VALUE, on top of the rank's */
};

static inline void runtime_add(struct buffer *runtime, enum runtime_item item, const char *text)
{
    wire_put(runtime, item);
    wire_put_string(runtime, text);
}

/* The text points into the runtime. False at its end. */
static inline bool runtime_next(struct wire *runtime, enum runtime_item *item, const char **text)
{
    *item = (enum runtime_item)wire_get(runtime);
    *text = wire_get_string(runtime);
    return !runtime->failed;
}

#endif
