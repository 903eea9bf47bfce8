/* The parts of a simulation, and how they call each other. `simulate` owns all that is here. */
#ifndef FARO_SIM_PARTS_H
#define FARO_SIM_PARTS_H

#include "agenda.h"
#include "graph/task_spec.h"
#include "master/control.h"
#include "random.h"
#include "shuffle/outputs.h"
#include "simulation.h"

#include <assert.h>

#define TICK (50 * MILLISECOND)
#define JOINED_NAME "joined"
#define COUNTER_GROUP "model"

/* What a task has made. It travels as its digest, which is never 0. */
struct value {
    uint64_t hash;                       /* of all that went into it, but for chance */
    uint32_t versions[MAX_RANDOM_TASKS]; /* the run of each random task that went into it, or 0 */
    uint32_t is_mixed;                   /* two runs of one did */
};

/* What a span of maps has made. It too travels as its digest. */
struct model_span {
    uint64_t digest, of_splits[MAX_TASKS];
};

/* ---- A worker ---- */

struct model_holding {
    bool is_open, prefetches;
    uint64_t layout;
    uint32_t term, round;
    struct outputs outputs;
    uint64_t fetched[MAX_TASKS][MAX_TASKS]; /* by reader, and by the task that made it */
};

struct model_driver {
    uint32_t call, partition; /* how far it has come */
    enum { AWAITS_NOTHING, AWAITS_START, AWAITS_OUTCOME, AWAITS_PARTITION } awaits;
    uint32_t awaited_step;
    uint64_t digests[STEPS]; /* of the steps that it has waited for */
    struct value shared;     /* all that it has read, which goes into each later step */
    struct partition_place fetches;
};

struct model_attempt {
    struct step_tag tag;
    struct buffer order;
    struct task_spec spec; /* points into the order */
    bool has_input;
    struct value value; /* of its first split */
    span_word span;
    bool is_restoring;
    int64_t began, ends; /* the split that it is at */
    struct model_driver driver;
};

struct worker_step {
    bool has_begun;
    uint64_t shared;
    struct model_holding holdings[2];
};

struct model_worker {
    int leader;
    uint32_t term;
    int64_t beat_at, checked_at;
    ARRAY(struct model_attempt) attempts;
    struct worker_step steps[MAX_JOBS][STEPS];
};

/* ---- A rank ---- */

/* As in net/links.h, at most one request is in flight, with all the messages that were waiting. */
struct model_link {
    struct buffer waiting;
    bool awaits_reply, is_abandoned, is_shunned;
    uint32_t abandoned_in;
    int64_t heard_at, sent_at, cut_until;
};

struct file_thread {
    ARRAY(struct file_action *) queue;
    size_t next;
    bool is_busy;
    struct job_files files;
};

struct rank_job {
    struct rank *rank;
    struct assignment assignment;
    struct file_thread thread;
    /* The referee's account of what this rank, as the leader, has ordered and been told. */
    int holders[STEPS][MAX_TASKS]; /* 1 + the rank that serves a partition, or 0 */
    bool is_released[STEPS];
    int open_attempts; /* that its log has started and not ended */
};

struct rank {
    struct observer observer; /* first, so that its functions find the rest */
    struct sim *sim;
    int index;
    struct world world;
    struct control control;
    struct model_link links[MAX_RANKS];
    struct model_worker worker;
    struct rank_job jobs[MAX_JOBS];

    enum { RANK_RUNNING, RANK_LEAVING, RANK_EXITED, RANK_CRASHED } state;
    int64_t now, leaves_at; /* by its own clock */
    int64_t paused_until, time_paused;
    bool is_signalled, must_stand, must_shut_down, lacked_memory;
    enum exit_status status;
    struct mishap *file_mishap;
};

/* ---- The whole ---- */

struct sim_job {
    const struct model_job *model;
    char output[160]; /* where its directory is by now */
    char work[160], destination[160];
    struct settings settings;
    uint32_t runs_of_random_tasks, driver_crashes;
    uint8_t failures[STEPS][TASK_FINISH + 1][MAX_TASKS];

    bool has_ended; /* in this launch */
    bool has_succeeded, is_doomed;
    uint32_t fenced_below; /* no earlier epoch may change the output */
    bool has_success_mark, lacks_removed_part;
};

struct happening {
    enum {
        HAPPENING_TICK,
        HAPPENING_REQUEST,   /* peer, messages */
        HAPPENING_REPLY,     /* peer */
        HAPPENING_SHUN,      /* peer, term */
        HAPPENING_FILE_TURN, /* job */
        HAPPENING_FILE_DONE, /* file */
        HAPPENING_SUBMISSION /* job */
    } type;
    int rank, peer, job;
    uint32_t term;
    struct buffer messages;
    struct file_action *file;
};

struct sim {
    const struct scenario *scenario;
    bool traces;
    struct outcome outcome;
    struct random random;
    int64_t now;
    char directory[128];
    struct sim_job jobs[MAX_JOBS];
    ARRAY(struct value) values;
    ARRAY(struct model_span) spans;
    uint64_t saves, launch_id;

    /* Of the present launch. */
    int64_t launched_at;
    struct agenda agenda;
    ARRAY(struct happening) happenings;
    struct peer peers[MAX_RANKS];
    struct rank *ranks;
    int latest_leader;
    struct mishap mishaps[MAX_MISHAPS];
    enum { MISHAP_AWAITED, MISHAP_CUED, MISHAP_PAST } progress[MAX_MISHAPS];
    bool was_cut, was_signalled, had_file_failure;
    bool had_rival_servers; /* no file elects a server, so two can take jobs from each other */
};

static inline const struct cluster *rank_cluster(const struct rank *rank)
{
    return control_cluster(&rank->control);
}

static inline struct sim_job *job_of(struct sim *sim, struct step_tag tag)
{
    return &sim->jobs[tag.job - 1];
}

/* The models do not reckon with a lack of memory. */
static inline void must(bool succeeded)
{
    if (!succeeded)
        abort();
}

/* simulation.c */
void require(struct sim *sim, bool holds, const char *violation, ...) PRINTF_LIKE(3, 4);
/* Both go into the trace. The second also counts towards the paths. */
void trace(const struct rank *rank, const char *format, ...) PRINTF_LIKE(2, 3);
void remark(const struct rank *rank, const char *format, ...) PRINTF_LIKE(2, 3);
void note_paths(struct sim *sim, const char *text);
void post(struct sim *sim, int64_t delay, struct happening happening);
/* Mostly a small part of the longest. */
int64_t random_delay(struct sim *sim, int64_t longest);
/* Lets all else go on until then, or until the launch is over. */
void run_until(struct sim *sim, int64_t time);

/* mishaps.c */
void mishaps_see_state(struct sim *sim, enum master_state state);
void mishaps_see_words(struct sim *sim, const char *text);
void mishaps_see_time(struct sim *sim);
void mishaps_see_action(struct sim *sim);
void rank_crash(struct rank *rank);
void rank_pause(struct rank *rank, int64_t duration);

/* rank.c */
void rank_init(struct rank *rank, struct sim *sim, int index);
void rank_free(struct rank *rank);
void rank_control(struct rank *rank, struct control_event event);
void rank_handle(struct rank *rank, const struct happening *happening);

/* network.c */
void link_send(struct rank *rank, int peer, const struct buffer *message);
void link_ping(struct rank *rank, int peer);
void link_receive(struct rank *rank, const struct happening *happening);
int64_t link_waiting_for(const struct rank *rank, int peer);
/* Whether a question would be answered now. */
bool link_works(const struct rank *rank, int peer);

/* disk.c */
void disk_create(struct sim *sim);
void disk_destroy(struct sim *sim);
void file_thread_add(struct rank *rank, struct file_action *action);
void file_thread_take_turn(struct rank *rank, int job);
/* A file that holds a digest. False, or 0, if it cannot be written or read. */
bool digest_write(const char *path, uint64_t digest);
uint64_t digest_read(const char *path);
#define DIGEST_FILE_SIZE sizeof(uint64_t)
/* 0 if there is no such part. */
uint64_t read_part(const struct sim_job *job, uint32_t part);
/* As somebody might, between two launches. */
void make_earlier_output(const struct sim_job *job);

static inline bool is_delivered(const struct sim_job *job)
{
    return !strcmp(job->output, job->destination);
}

void remove_first_part(struct sim_job *job);

/* worker.c */
void worker_obey(struct rank *rank, int leader, enum message_type type, struct wire order);
void worker_go_on(struct rank *rank);
void worker_clear(struct model_worker *worker);
/* Frees the result's counters. */
void worker_report_result(struct rank *rank, const struct model_attempt *attempt,
                          struct task_result *result);
struct value worker_value_of_split(struct rank *rank, const struct model_attempt *attempt,
                                   uint32_t index);
/* 0 if it is not to be had yet. */
uint64_t worker_fetch(struct rank *rank, uint64_t job, struct partition_place place);

/* executor.c and driver.c: the first two return true once the attempt has reported its end. */
bool executor_go_on(struct rank *rank, struct model_attempt *attempt);

bool driver_go_on(struct rank *rank, struct model_attempt *attempt);
void driver_take_answer(struct rank *rank, struct model_attempt *attempt, struct wire answer);

/* answer.c: what tasks compute, and so what a job must come to */
struct value value_begin(struct model_task name);
void value_add(struct value *value, struct value input);
uint64_t value_digest(struct sim *sim, struct value value);
struct value value_of(const struct sim *sim, uint64_t digest);
uint64_t span_digest(struct sim *sim, const uint64_t *of_splits, uint32_t splits);
uint64_t digest_of_split(const struct sim *sim, const struct map_output *output, uint32_t index);
int64_t task_weight(struct model_task name);
bool job_skips_bad_task(const struct model_job *job);
bool job_must_fail(const struct model_job *job);
void check_answer(struct sim *sim, const struct sim_job *job, const struct counters *counters);

/* referee.c */
void referee_see_order(struct rank *rank, int peer, faro_bytes message);
void referee_see_lines(struct rank *rank, const struct file_action *action);
void referee_see_loss(struct rank *rank, int peer);
void referee_see_ending(struct rank *rank, struct sim_job *job, const struct job_ending *ending);
void referee_see_launch_end(struct sim *sim);
void referee_check_log(struct sim *sim, struct sim_job *job);

#endif
