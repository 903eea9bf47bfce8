/* A rank's executors, seen from the rank: it starts them when needed, grants them room, watches
 * them for hangs and crashes, and hears their results. */
#ifndef FARO_WORKER_SLOTS_H
#define FARO_WORKER_SLOTS_H

#include "executor/channel.h"
#include "executor/spawner.h"
#include "graph/task_spec.h"
#include "history/attempt_facts.h"
#include "sort/runs/run_space.h"
#include "worker/budget.h"

#include <poll.h>

/* An attempt's end. All of it is borrowed. */
struct work_ending {
    struct attempt_id attempt;
    const struct task_result *result;
    struct wire indexes; /* of its output */
    const char *printed;
    extent_list *extents; /* released afterwards, unless the handler takes them */
    struct attempt_facts facts;
};

/* It must outlive its work, or have it killed. */
struct slot_job {
    void (*on_ending)(struct slot_job *job, struct work_ending *ending);
    void (*on_request)(struct slot_job *job, struct attempt_id driver, faro_bytes request,
                       const char *printed);
    faro_bytes spec;
    uint64_t version;
};

struct slot {
    /* A dying executor keeps its slot and its extents, since it may still be writing. */
    enum { SLOT_EMPTY, SLOT_IDLE, SLOT_BUSY, SLOT_DYING } state;
    struct channel channel;
    int printed_fd;
    struct task_status *status;
    uint64_t family;
    bool is_extra;        /* it does not count as one of the budget's, and ends with its work */
    uint64_t job_version; /* of the spec that the executor has */

    struct slot_job *job; /* while it is busy */
    int64_t task_timeout;
    struct attempt_id attempt;
    struct attempt_facts facts;
    struct buffer splits; /* of a map, each by wire_put_bytes */
    struct buffer printed;
    extent_list extents;
    uint64_t activity;
    int64_t active_at;
    bool timed_out, awaits_answer;
};

struct slots {
    /* Set by the caller before slots_init, and borrowed. */
    struct spawner *spawner;
    const struct budget *budget;
    struct run_space *space;
    const int64_t *now;
    struct store *block_store; /* or NULL */
    const char *store_socket;  /* or NULL: that of a server's store, for executors of no rank */
    int rank;

    struct slot *all;
    uint32_t count; /* past this, all are empty */
    uint64_t job_versions;
    uint32_t slowdown;
};

/* The caller frees the slots, also after an error. */
int slots_init(struct slots *slots, struct error *error);
void slots_free(struct slots *slots);

/* The encoded job_spec for the tasks that follow. It is borrowed until the next one. */
void slots_set_spec(struct slots *slots, struct slot_job *job, faro_bytes spec);
void slots_slow_down(struct slots *slots, uint32_t factor);

/* True if the task can start. Planning and finishing need not wait for other tasks, since they can
 * have an extra executor. For any other, an idle executor of another family is sent away, which
 * makes room a little later. */
bool slots_make_room(struct slots *slots, const struct task_spec *spec);
/* It needs room. It is answered by one call of on_ending, perhaps at once, unless it is killed. */
void slots_run(struct slots *slots, struct slot_job *job, const struct task_spec *spec,
               const struct task_input *input, const struct attempt_facts *facts);
/* To the job's driver, if it waits for one. It frees the answer. */
void slots_answer(struct slots *slots, const struct slot_job *job, struct buffer *answer);
/* As span_cut. It gives no splits if the attempt is not running. */
struct span_state slots_cut(struct slots *slots, const struct slot_job *job,
                            struct attempt_id attempt, double kept);
void slots_kill(struct slots *slots, const struct slot_job *job, struct attempt_id attempt);
void slots_kill_job(struct slots *slots, const struct slot_job *job);

/* From 0 to the splits of its span. */
double slot_progress(const struct slot *slot);

/* What to poll: SLOT_FDS for each slot, and one more. */
#define SLOT_FDS 2
size_t slots_watch(const struct slots *slots, struct pollfd *fds);
/* Takes the same list after the poll. Fails if the spawner has died. */
int slots_advance(struct slots *slots, const struct pollfd *fds, struct error *error);

#endif
