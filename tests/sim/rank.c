/* Wires a production control to the models, as rank/wiring.c does to the real things. On a server,
 * this is also the program: it gives each new leader all jobs that have not ended. */
#include "base/hash.h"
#include "parts.h"
#include "wrapper.h"

#include <stdio.h>

#define TIME_OF_DAY (1700000000 * SECOND)

/* For the functions that the linker puts in between, which get no context. */
static struct rank *controlled;
static bool is_in_control;

bool simulation_is_in_control(void)
{
    return is_in_control;
}

const char *master_state_name(enum master_state state)
{
    static const char *const names[MASTER_STATES] = {
        "new",     "inspecting", "claiming",  "claimed",    "planning", "fencing",
        "running", "publishing", "finishing", "committing", "aborting", "checking",
        "closing", "delivering", "ended",     "defeated",   "displaced"};
    return names[state];
}

/* Some states last for less than one event. */
WRAPPER(void, master_enter, struct master *master, enum master_state state)
{
    trace(controlled, "the master of job %d, epoch %u, is %s", (int)master_job_number(master),
          master_epoch(master), master_state_name(state));
    mishaps_see_state(controlled->sim, master_state(master));
    mishaps_see_state(controlled->sim, state);
    __real_master_enter(master, state);
}

static void carry_out(struct rank *rank, const struct action *action)
{
    switch (action->type) {
    case ACTION_SEND:
        require(rank->sim, !action->message->failed, "a message is sent that is not whole");
        referee_see_order(rank, action->peer, buffer_bytes(action->message));
        link_send(rank, action->peer, action->message);
        break;
    case ACTION_PING:
        link_ping(rank, action->peer);
        break;
    case ACTION_ABANDON:
        referee_see_loss(rank, action->peer);
        rank->links[action->peer].is_abandoned = true;
        rank->links[action->peer].abandoned_in = rank_cluster(rank)->term;
        break;
    case ACTION_DELIVER:
        worker_obey(rank, action->peer, action->message_type, action->fields);
        break;
    case ACTION_STAND:
        rank->must_stand = true;
        break;
    case ACTION_STOP:
        require(rank->sim, false, "the server is stopped: %s", action->cause);
        break;
    case ACTION_FILE:
        file_thread_add(rank, action->file);
        break;
    case ACTION_FORGET_FILES:
        require(rank->sim, !rank->jobs[action->job - 1].thread.is_busy,
                "a file thread is stopped while it has work");
        job_files_close(&rank->jobs[action->job - 1].thread.files);
        break;
    }
}

static void act(void *context, const struct action *action)
{
    struct rank *rank = context;
    struct sim *sim = rank->sim;
    if (rank->state != RANK_RUNNING)
        return;
    is_in_control = false;
    require(sim, !rank->control.leader.out_of_memory, "a control acts without memory");
    sim->outcome.history = hash_chain(hash_chain(sim->outcome.history, (uint64_t)sim->now),
                                      (uint64_t)action->type << 8 | (unsigned)action->peer);
    if (action->type == ACTION_SEND || action->type == ACTION_FILE)
        mishaps_see_action(sim);
    if (rank->state == RANK_RUNNING)
        carry_out(rank, action);
    else
        remark(rank, "crashes between two actions");
    is_in_control = true;
}

static struct peer_status probe(void *context, int peer)
{
    const struct rank *rank = context;
    return (struct peer_status){.heard_at = rank->links[peer].heard_at,
                                .unanswered_for = link_waiting_for(rank, peer),
                                .has_exited = rank->sim->scenario->sees_exits &&
                                              rank->sim->ranks[peer].state >= RANK_EXITED};
}

static void on_end(void *context, const struct job_ending *ending)
{
    struct rank_job *job = context;
    struct rank *rank = job->rank;
    if (rank->state != RANK_RUNNING)
        return;
    is_in_control = false;
    require(rank->sim, !rank->control.leader.out_of_memory, "a job ends without memory");
    referee_see_ending(rank, &rank->sim->jobs[job - rank->jobs], ending);
    rank->must_shut_down = !rank->sim->scenario->is_server;
    rank->status = ending->status;
    is_in_control = true;
}

static void show_progress(struct observer *observer, const struct job_progress *progress)
{
    for (uint32_t kind = 0; progress && kind < progress->stages; kind++)
        require(((struct rank *)observer)->sim,
                progress->done[kind] >= 0 && progress->done[kind] <= 1.000001,
                "a stage is shown as %g done", progress->done[kind]);
}

static void show_notice(struct observer *observer, const char *text)
{
    remark((struct rank *)observer, "notice: %s", text);
}

static void leave(struct rank *rank)
{
    trace(rank, "leaves");
    rank->state = RANK_LEAVING;
    rank->leaves_at = rank->now + rank->sim->scenario->timeout;
}

void rank_control(struct rank *rank, struct control_event event)
{
    struct sim *sim = rank->sim;
    if (rank->state != RANK_RUNNING)
        return;
    event.now = rank->now;
    event.time = TIME_OF_DAY + sim->now;
    controlled = rank;
    is_in_control = true;
    int status = control_step(&rank->control, &event);
    is_in_control = false;
    if (status) {
        trace(rank, "has run out of memory");
        rank->lacked_memory = true;
        sim->outcome.ranks_out_of_memory++;
    }
    if (rank->state == RANK_RUNNING && (status || rank_cluster(rank)->role == ROLE_LEAVING))
        leave(rank);
    else if (rank_cluster(rank)->role == ROLE_CANDIDATE)
        sim->latest_leader = rank->index;
}

/* ---- The program ---- */

static bool leads(const struct rank *rank)
{
    return rank->state == RANK_RUNNING && rank_cluster(rank)->role == ROLE_LEADER;
}

static void serve(struct rank *rank)
{
    struct sim *sim = rank->sim;
    if (rank->must_stand) {
        rank->must_stand = false;
        rank_control(rank, (struct control_event){.type = CONTROL_ELECTED});
        for (int job = 0; job < sim->scenario->job_count; job++)
            post(sim, random_delay(sim, SECOND),
                 (struct happening){HAPPENING_SUBMISSION, rank->index, .job = job});
    }
    if (rank->is_signalled && leads(rank)) {
        rank->is_signalled = false;
        rank_control(rank, (struct control_event){CONTROL_END_JOB, .job = 1,
                                                  .status = STATUS_STOPPED, .cause = "killed"});
    }
    rank->must_shut_down = true;
    for (int job = 0; job < sim->scenario->job_count; job++)
        rank->must_shut_down &= sim->jobs[job].has_ended;
}

static void run_program(struct rank *rank)
{
    if (rank->sim->scenario->is_server) {
        serve(rank);
    } else if (rank->is_signalled) {
        trace(rank, "gets a signal");
        rank->is_signalled = false;
        rank_control(rank, (struct control_event){.type = CONTROL_SIGNAL});
    }
    if (rank->must_shut_down && leads(rank))
        rank_control(rank, (struct control_event){CONTROL_SHUT_DOWN, .status = rank->status});
}

/* Its last orders must arrive. */
static void exit_if_done(struct rank *rank)
{
    bool waits = false;
    for (int peer = 0; peer < rank->world.size; peer++)
        waits |= rank->must_shut_down && link_waiting_for(rank, peer);
    if (!waits || rank->now >= rank->leaves_at)
        rank->state = RANK_EXITED;
}

void rank_handle(struct rank *rank, const struct happening *happening)
{
    struct sim *sim = rank->sim;
    rank->now = MAX(rank->now, sim->now - sim->launched_at - rank->time_paused);
    if (happening->type == HAPPENING_TICK && rank->state == RANK_LEAVING)
        exit_if_done(rank);
    else if (happening->type == HAPPENING_TICK)
        rank_control(rank, (struct control_event){.type = CONTROL_TICK});
    else if (happening->type == HAPPENING_FILE_DONE)
        rank_control(rank, (struct control_event){CONTROL_FILE_DONE, .file = happening->file});
    else if (happening->type != HAPPENING_SUBMISSION)
        link_receive(rank, happening);
    else if (leads(rank) && !sim->jobs[happening->job].has_ended)
        rank_control(rank,
                     (struct control_event){CONTROL_ADD_JOB,
                                            .assignment = &rank->jobs[happening->job].assignment});
    if (rank->state == RANK_RUNNING)
        run_program(rank);
    if (rank->state == RANK_RUNNING)
        worker_go_on(rank);
}

void rank_init(struct rank *rank, struct sim *sim, int index)
{
    static const struct secrets none;
    static const struct rank_site sites[MAX_RANKS];
    const struct scenario *scenario = sim->scenario;
    rank->observer = (struct observer){show_progress, .notice = show_notice};
    rank->sim = sim;
    rank->index = index;
    snprintf(sim->peers[index].host, sizeof sim->peers[index].host, "node%d", index);
    rank->world = (struct world){index, scenario->ranks, (uint64_t)sim->outcome.launches,
                                 .peers = sim->peers};
    for (int i = 0; i < scenario->job_count; i++) {
        const struct settings *settings = &sim->jobs[i].settings;
        rank->jobs[i].rank = rank;
        rank->jobs[i].assignment =
            (struct assignment){.number = (uint64_t)i + 1,
                                .settings = settings,
                                .secrets = &none,
                                .observer = &rank->observer,
                                .launch_id = sim->launch_id,
                                .launch_time = TIME_OF_DAY,
                                .recovering = settings->restarted || (scenario->is_server && index),
                                .directory = "",
                                .on_end = on_end,
                                .context = &rank->jobs[i]};
    }
    static const struct transport simulated = {"simulated", .recovery = RECOVERY_IN_PLACE};
    struct control_setup setup = {.world = &rank->world,
                                  .transport = &simulated,
                                  .sites = scenario->has_store ? sites : NULL,
                                  .timeout = scenario->timeout,
                                  .policy = scenario->policy,
                                  .observer = &rank->observer,
                                  .sole_job = scenario->is_server ? NULL : &rank->jobs->assignment,
                                  .act = act,
                                  .probe = probe,
                                  .context = rank};
    is_in_control = true;
    rank->lacked_memory = !control_init(&rank->control, &setup);
    is_in_control = false;
    if (rank->lacked_memory) {
        sim->outcome.ranks_out_of_memory++;
        leave(rank);
    }
    post(sim, random_between(&sim->random, 0, TICK),
         (struct happening){HAPPENING_TICK, .rank = index});
}

void rank_free(struct rank *rank)
{
    for (int job = 0; job < MAX_JOBS; job++) {
        job_files_close(&rank->jobs[job].thread.files);
        ARRAY_FREE(&rank->jobs[job].thread.queue);
    }
    control_free(&rank->control);
    worker_clear(&rank->worker);
    for (int peer = 0; peer < MAX_RANKS; peer++)
        buffer_free(&rank->links[peer].waiting);
}
