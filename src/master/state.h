/* What a master knows, and how its parts call each other. Private to this folder. */
#ifndef FARO_MASTER_STATE_H
#define FARO_MASTER_STATE_H

#include "base/units.h"
#include "graph/task_spec.h"
#include "history/attempt_facts.h"
#include "history/events.h"
#include "master/master.h"
#include "plan/sources.h"

#include <assert.h>

/* What planning made of a step. A zeroed one is none; the last two point into the first. */
struct step_plan {
    struct buffer encoded;
    struct job_plan plan;
    struct job_spec spec;
};

/* Output of a task that lies on a rank. */
struct held_output {
    int holder; /* or SCHED_NO_HOLDER */
    uint64_t digest;
    uint32_t splits; /* of a span. Its first map has these two; the others have only the holder */
};

struct partition {
    struct held_output output;
    bool is_wanted;
};

/* A step's dataset, in the ranks' memory. */
struct held_dataset {
    struct partition *partitions;
    uint32_t held;
    bool is_open;     /* the ranks have been told to hold it */
    bool has_digests; /* those of the log; only then may a partition be read */
    bool is_released; /* by the driver: it goes as soon as no step needs it */
    bool is_pinned;   /* the driver is reading it */
    bool was_read;    /* by the driver, which would want it again after a restart */
    bool is_saved, is_saved_large;
    bool keeps_maps; /* so that a partition can be made again without them all */
    uint64_t kept_bytes;
};

struct task_record {
    uint32_t failures, crashes_injected;
    char *last_failure;
    bool was_interrupted; /* it was in an attempt that failed, or was killed */
};

enum step_state {
    STEP_IDLE,
    STEP_WAITING,   /* for its input */
    STEP_PREPARING, /* for a FILE_PREPARE */
    STEP_RUNNING,
    /* Its scheduler has come to one of these, and is yet to be removed. */
    STEP_DONE,
    STEP_SPOILED /* what it has made is of no use, so it starts again */
};

struct step {
    struct master *master;
    uint32_t number;
    enum step_state state;
    enum {
        RUN_WHOLE,
        RUN_REMAKE, /* only the partitions that are wanted */
        RUN_RESTORE /* the same, from a save */
    } run;
    struct step_plan plan;
    struct held_output *maps;
    struct held_dataset dataset; /* unless it is the output step */
    struct job_state history;    /* of a whole run; the output step has the log's */
    uint32_t next_attempt;
    uint32_t changes; /* how often its output came out differently; then a release is ignored */

    /* While it runs. */
    const struct file_action *preparation;
    struct pool_job *sched; /* the pool's */
    struct task_record *records[STAGE_KINDS];
    struct buffer checkpoints; /* the directory that its tasks save into or restore from */
    uint32_t milestone;        /* the latest that its scheduler was given */
    bool said_maps_done, uses_collectives, saves_all;
};

/* A worker's REPORT_RESULT, while the scheduler decides what becomes of it. */
struct reported_result {
    struct attempt_id attempt;
    int rank;
    const char *printed;
    struct attempt_facts facts;
    struct task_result result;
    const uint64_t *digests; /* of each split, unless it failed */
};

/* The side of a master that only chains have. */
struct chain {
    uint32_t length;       /* how many steps the driver has started */
    uint32_t changed_step; /* the latest that came out differently, or 0 */
    enum { ASKS_NOTHING, ASKS_TO_WAIT, ASKS_TO_FETCH } request;
    uint32_t asked_step, asked_partition;
    bool waits_after_start; /* for the step that it has proposed */
    struct buffer saves;    /* the directory of them all */
    bool has_small_saves;   /* so their directory is there */
    int64_t saved_at;
    uint64_t kept_bytes; /* of maps' output, over all finished steps */
};

struct master {
    struct leader *leader;
    struct assignment job;
    struct candidacy candidacy;
    int earlier_losses; /* ranks that a server had lost when the job came to it */
    enum master_state state;
    bool has_news; /* for a MASTER_CARRY_ON */

    /* The output directory. */
    uint32_t epoch;
    enum output_state found;
    bool starts_afresh;                      /* in place of the job that it found there */
    bool is_at_destination;                  /* an earlier master has moved the directory there */
    enum succession succession;              /* to the sources in the log */
    struct replayed_log log;                 /* with this master's own events */
    struct stage_times stage_times;          /* from those alone */
    bool writes_log;                         /* so events are written, too */
    struct buffer lines;                     /* that have yet to go into a file action */
    STAILQ_HEAD(, file_action) file_actions; /* under way, oldest first */
    size_t outstanding[FILE_DELIVER + 1];    /* how many of them are of each type */
    int64_t logged_at, written_at, fence_checked_at;
    struct buffer checkpoints;

    /* While this file action is under way, orders wait: peers and their messages. */
    const struct file_action *barrier;
    struct buffer held_orders;

    /* The graph. */
    struct attempt_id planner, finisher; /* the latest attempts */
    uint64_t planning_failures;
    int64_t planning_since, started_at, finishing_since;
    struct step_plan proposal;   /* that has yet to join the graph */
    ARRAY(struct step *) steps;  /* by number; they do not move */
    ARRAY(struct step *) active; /* all that are not idle, and some that were not */
    bool graph_changed;
    uint32_t rounds;
    const struct reported_result *reported;
    struct chain chain;

    int64_t skipped_maps, failures_of_skipped; /* under this master */
    double shown_progress;                     /* a sum that changes whenever the figures do */
    int64_t progressed_at;

    enum exit_status verdict;
    struct buffer cause;
    struct buffer objection; /* the finisher's, which fails the job once its file is published */
    struct task_name failed_task;
    struct counters counters, driver_counters;
};

static inline const struct job_state *master_history(const struct master *master)
{
    return &master->log.state;
}

static inline const struct settings *master_settings(const struct master *master)
{
    return master->job.settings;
}

static inline int64_t master_now(const struct master *master)
{
    return leader_now(master->leader);
}

static inline const struct cluster *master_cluster(const struct master *master)
{
    return &master->leader->cluster;
}

/* Passes on whether an allocation succeeded. */
static inline bool master_got_memory(struct master *master, bool succeeded)
{
    master->leader->out_of_memory |= !succeeded;
    return succeeded;
}

/* ---- master.c ---- */

/* The only way to change the state. */
void master_enter(struct master *master, enum master_state state);

/* ---- actions.c ---- */

#define EVERY_RANK (-1)

struct buffer master_order(const struct master *master, enum message_type type, uint32_t step);
/* Frees the order. */
void master_send(struct master *master, int peer, struct buffer *order);
void master_kill(struct master *master, uint32_t step, int rank, struct attempt_id attempt);
void step_end_on_ranks(struct step *step, bool keeps_maps);
void master_notice(struct master *master, const char *format, ...) PRINTF_LIKE(2, 3);
/* What the job's code printed. `source` may be NULL. */
void master_show_printed(struct master *master, const char *source, const char *printed);

/* Applies the event, and writes it with the next file action. Both take the reference; NULL stands
 * for a lack of memory. */
void master_log(struct master *master, json_t *event);
void step_log(struct step *step, json_t *event);
/* For the summary. Each ends in a NUL. */
void master_log_notes(struct master *master, faro_bytes notes);
/* Issues the lines so far. NULL if there was nothing to do. */
const struct file_action *master_write_log(struct master *master, enum log_durability durability);
/* No order goes out until others can read the lines so far. */
void master_hold_orders_for_log(struct master *master);
/* Takes what the action owns, and adds the job's particulars. The lines so far go before it, or for
 * the types that take lines, in it. NULL if memory ran out. */
const struct file_action *master_issue(struct master *master, struct file_action action);
void master_remove_tree(struct master *master, const struct buffer *path);
/* Takes the oldest action off the list. */
void master_retire_file_action(struct master *master, const struct file_action *action);

/* ---- claim.c: from MASTER_NEW to MASTER_RUNNING ---- */

void master_inspect(struct master *master);
void master_on_inspected(struct master *master, struct file_action *action);
void master_on_claimed(struct master *master, const struct file_action *action);
void master_fence(struct master *master);
void master_on_fenced(struct master *master, struct file_action *action);
bool master_has_checkpoints(const struct master *master);
/* If it has, this appends their directory. */
void master_name_checkpoints(const struct master *master, struct buffer *to);
void master_log_loss(struct master *master, int peer);
/* Whether another command has written to a log after this one. */
bool master_is_overtaken(const struct master *master, const struct job_state *logged);

/* ---- planning.c ---- */

/* Starts the planner, or starts it anew. */
void master_plan(struct master *master);
void master_on_planned(struct master *master, const struct reported_result *reported);
void master_propose(struct master *master, faro_bytes plan);
/* Adds the proposal to the graph, if it is of the log's job. */
void master_admit_proposal(struct master *master);
void step_plan_free(struct step_plan *plan);

/* ---- resume.c ---- */

/* Fails the job if the proposal is not of the log's. It changes nothing, so it comes first: a
 * mistaken --resume must leave a running job alone. */
bool master_check_proposal(struct master *master);
/* The proposal's, if the log lacks it. Work of an earlier one then no longer counts. */
void master_log_moment(struct master *master);
void master_log_sources(struct master *master, const struct job_plan *plan);
uint64_t plan_fingerprint(const struct job_plan *plan);

/* ---- steps.c ---- */

/* It is made if it is new. NULL if memory ran out. */
struct step *master_step_numbered(struct master *master, uint32_t number);
/* Takes the plan. */
void step_define(struct step *step, struct step_plan *plan);
/* It will run once its input is there. */
void step_activate(struct step *step);
/* Removes its scheduler, if it has one, and makes it idle. */
void step_stop(struct step *step);
/* Also takes it off the ranks, and frees its plan. */
void step_forget(struct step *step);
void step_destroy(struct step *step);
void master_advance_graph(struct master *master);
void master_on_prepared(struct master *master, const struct file_action *action);

static inline const struct job_spec *step_spec(const struct step *step)
{
    return &step->plan.spec;
}

/* NULL unless it is a stage of a query. */
static inline const char *step_label(const struct step *step)
{
    return params_get(&step_spec(step)->params, PARAM_STEP_LABEL);
}

static inline const struct job_state *step_history(const struct step *step)
{
    return step->number == OUTPUT_STEP ? master_history(step->master) : &step->history;
}

static inline uint32_t step_partitions(const struct step *step)
{
    return step_spec(step)->reducers ? step_spec(step)->reducers : step_spec(step)->maps;
}

static inline void step_schedule(struct step *step, struct sched_event event)
{
    if (step->state == STEP_RUNNING && step->master->state == MASTER_RUNNING)
        leader_schedule(step->master->leader, step->sched, event);
}

static inline void step_end_run(struct step *step, enum step_state outcome)
{
    step->state = outcome;
    step->master->graph_changed = true;
}

/* ---- tasks.c ---- */

/* Its context is the step. */
sched_act step_act;
void master_on_result(struct master *master, const struct master_event *event);
void step_on_cut(struct step *step, struct wire report);
/* Adds what all of the job's tasks have in common. */
void master_launch(struct master *master, uint32_t step, int rank, struct task_spec spec);
void step_redo_reducers(struct step *step, uint32_t changed_map);
/* A step's scheduler knows a restore as a map. */
struct attempt_id step_attempt_for_sched(struct attempt_id attempt);

/* ---- failures.c: the first three are about the result that has just been reported ---- */

void step_note_failure(struct step *step, uint32_t splits);
void step_tell_of_recovery(struct step *step, struct attempt_id task);
void step_fail_job(struct step *step, struct attempt_id attempt);
void step_skip_map(struct step *step, struct attempt_id attempt);
void step_note_ban(struct step *step, int rank);
/* "map 3", or "maps 3-7". */
struct short_text span_name(struct attempt_id attempt, uint32_t splits);
/* Past `most` ranges of a split, the rest are only counted. */
void step_describe_input(const struct step *step, uint32_t map, size_t most, struct buffer *to);

/* ---- datasets.c: which partitions there are, and which must be made ---- */

/* For a step that has just got its plan. */
void dataset_define(struct step *step);
/* Notes where a span's output lies, or that it lies nowhere. */
void step_set_map_output(struct step *step, uint32_t first, struct held_output output);
/* Takes up what the ranks have kept of the step from an earlier master's time. */
void step_take_offers(struct step *step);
/* Whether any of its maps reads from the ranks' memory. A restore reads nothing. */
bool step_reads_datasets(const struct step *step);
/* Chooses the kind of run, and wants all that it lacks. True if it can start. */
bool step_obtain_input(struct step *step);
/* For a step that runs: tells its scheduler which maps have their input, and wants the rest. */
void step_review_input(struct step *step);
/* True if it can be read. Otherwise it is on its way. */
bool dataset_obtain(struct step *step, uint32_t partition);
/* Appends the places of what the map reads over edges of that kind. */
void step_place_input(const struct step *step, uint32_t map, enum edge_kind kind,
                      struct buffer *to);
/* The rank with the map's own input, or SCHED_NO_HOLDER. */
int step_input_holder(const struct step *step, uint32_t map);
void dataset_hold(struct step *step);
/* Has the rank serve an attempt's output, or with `was_offered` what it holds of that task. */
void step_serve(struct step *step, enum holding holding, int rank, struct attempt_id attempt,
                bool was_offered);
/* One that is not what the log says spoils the step. */
void dataset_add(struct step *step, struct attempt_id attempt, struct held_output output);
void dataset_forget_maps(struct step *step);
void dataset_drop(struct step *step);
/* If the driver has released it, and nothing needs it now. */
void dataset_drop_if_unused(struct step *step);
void datasets_on_rank_lost(struct master *master, int peer);

/* ---- chain.c: the driver, and what follows the end of its steps ---- */

void chain_on_request(struct master *master, struct wire report);
void chain_on_step_admitted(struct master *master, struct step *step);
/* Answers the driver, if it waits for what is there now. */
void chain_answer(struct master *master);
/* Decides where a step that is about to run saves its partitions, or finds them. Appends that
 * directory if it must be made. */
void chain_choose_saves(struct step *step, struct buffer *to_make);
/* Tells a task of them. */
void chain_complete_task(const struct step *step, struct task_spec *spec);
/* For a step that is done, or spoiled. */
void chain_end_step(struct step *step);
/* The driver starts from its beginning. What the log knows stays. */
void chain_rewind(struct master *master);

/* ---- ending.c: from MASTER_PUBLISHING or MASTER_ABORTING to the end ---- */

/* The first verdict stands. */
void master_abort(struct master *master, enum exit_status verdict, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* The status is the one for bad paths, if the job has such. */
enum exit_status master_status_for_bad_path(const struct master *master);
void master_finish(struct master *master);
void master_on_finished(struct master *master, const struct reported_result *reported);
void master_commit(struct master *master);
void master_on_committed(struct master *master, const struct file_action *action);
/* Stops all steps. With `everywhere`, it also takes the job off the ranks. */
void master_withdraw(struct master *master, bool everywhere);
void master_check_ownership(struct master *master);
void master_on_ownership_checked(struct master *master, const struct file_action *action);
void master_on_closed(struct master *master);
void master_on_delivered(struct master *master, const struct file_action *action);
void master_report_ending(struct master *master);

/* ---- inject.c: --inject ---- */

int master_check_faults(const struct master *master, const struct job_spec *spec,
                        struct error *error);
/* Before its scheduler starts: a map that is to crash runs alone, so no cut can spare it. */
void step_isolate_crashes(struct step *step);
void master_fire_due_faults(struct master *master);
bool step_should_crash(struct step *step, struct attempt_id attempt);

/* ---- progress.c ---- */

void master_show_progress(struct master *master);

#endif
