/* The executor's processes during a Streaming attempt: its commands, and whatever they start. A
 * process whose parent has ended becomes the executor's child, so none gets out of sight. */
#ifndef FARO_STREAMING_PROCESS_CHILDREN_H
#define FARO_STREAMING_PROCESS_CHILDREN_H

#include "api/front_end.h"
#include "base/units.h"

#include <sys/types.h>

/* How often a waiting executor looks at its children. */
#define CHILDREN_INTERVAL (20 * MILLISECOND)

/* A command's own process. It must stay where it is until it has ended. */
struct child {
    pid_t pid;  /* 0 once it has ended */
    int ending; /* then as from waitpid */
    struct child *next;
};

/* The commands that have not ended. Waiting for one may end any, so an attempt has one list. It
 * starts zeroed. */
struct children {
    struct child *first;
};

/* Before a command is started. */
int children_adopt_orphans(struct error *error);
void child_watch(struct children *children, struct child *child, pid_t pid);
/* Both return once it has ended. */
int child_wait(struct children *children, struct child *child, struct error *error);
void child_kill(struct children *children, struct child *child);
/* Notes the endings so far. False if no process is left. */
bool children_reap(struct children *children);

/* The wait for the processes that an ended command left running. Starts zeroed. */
struct patience {
    int64_t began_at, looked_at, idle_time;
};

/* Whether to wait longer. Processes that may still add to the job's output are waited for until all
 * have slept for some seconds; the others, only while they finish what they were doing. */
bool patience_lasts(struct patience *patience, faro_task *task, bool may_write);

/* Kills every process that is left, and says whether there was any. */
bool children_kill_all(struct children *children);

#endif
