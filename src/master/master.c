/* The master's state machine. The other files of this folder are what its states do. */
#include "master/state.h"

#define FENCE_CHECK_INTERVAL SECOND
/* The lines of a busy job go together, since each write wakes a thread. */
#define LOG_INTERVAL (10 * MILLISECOND)

#define TO(state) (1U << MASTER_##state)

static const unsigned successors[MASTER_DISPLACED + 1] = {
    [MASTER_NEW] = TO(INSPECTING) | TO(ABORTING),
    [MASTER_INSPECTING] = TO(CLAIMING) | TO(CLAIMED) | TO(DEFEATED) | TO(DISPLACED) | TO(ABORTING),
    [MASTER_CLAIMING] = TO(CLAIMED) | TO(DEFEATED) | TO(ABORTING),
    [MASTER_CLAIMED] = TO(PLANNING) | TO(ABORTING),
    [MASTER_PLANNING] = TO(FENCING) | TO(RUNNING) | TO(ABORTING),
    [MASTER_FENCING] = TO(RUNNING) | TO(ABORTING),
    [MASTER_RUNNING] = TO(PUBLISHING) | TO(COMMITTING) | TO(ABORTING),
    [MASTER_PUBLISHING] = TO(FINISHING) | TO(COMMITTING) | TO(ABORTING),
    [MASTER_FINISHING] = TO(COMMITTING) | TO(ABORTING),
    [MASTER_COMMITTING] = TO(CLOSING) | TO(ABORTING),
    [MASTER_ABORTING] = TO(CHECKING),
    [MASTER_CHECKING] = TO(CLOSING) | TO(DISPLACED),
    [MASTER_CLOSING] = TO(DELIVERING) | TO(ENDED),
    [MASTER_DELIVERING] = TO(ENDED),
};

void master_enter(struct master *master, enum master_state state)
{
    assert(successors[master->state] >> state & 1);
    assert(state < MASTER_ENDED || STAILQ_EMPTY(&master->file_actions));
    master->state = state;
    master->has_news = true;
}

static void on_file_done(struct master *master, struct file_action *action)
{
    enum master_state state = master->state;
    master_retire_file_action(master, action);
    if (state == MASTER_INSPECTING)
        master_on_inspected(master, action);
    else if (state == MASTER_CLAIMING)
        master_on_claimed(master, action);
    else if (action->type == FILE_COMMIT)
        master_on_committed(master, action);
    else if (action->type == FILE_CHECK && action->replays)
        master_on_ownership_checked(master, action);
    else if (action->type == FILE_CLOSE)
        master_on_closed(master);
    else if (action->type == FILE_DELIVER)
        master_on_delivered(master, action);
    else if (action->outcome != FILE_DONE)
        master_abort(master, STATUS_FAILED, "%s", buffer_text(&action->cause));
    else if (action->is_fenced_off)
        master_abort(master, STATUS_FAILED, "the job's staging directory in %s has gone",
                     master_settings(master)->output_as_typed);
    else if (state == MASTER_FENCING)
        master_on_fenced(master, action);
    else if (state == MASTER_RUNNING && action->type == FILE_PREPARE)
        master_on_prepared(master, action);
    else if (state == MASTER_FINISHING && action->type == FILE_PUBLISH && master->objection.size)
        master_abort(master, STATUS_FAILED, "%s", buffer_text(&master->objection));
    else if (state == MASTER_FINISHING && action->type == FILE_PUBLISH)
        master_commit(master);
    file_action_destroy(action);
}

static void on_tick(struct master *master, bool shows_progress)
{
    int64_t now = master_now(master);
    if (master->writes_log && master->state <= MASTER_FINISHING) {
        /* Otherwise a displaced job would go on until it had something to publish. */
        if (now - master->fence_checked_at >= FENCE_CHECK_INTERVAL &&
            !master->outstanding[FILE_CHECK]) {
            master->fence_checked_at = now;
            master_issue(master, (struct file_action){.type = FILE_CHECK});
        }
        if (now - master->logged_at >= ALIVE_INTERVAL)
            master_log(master, event_alive());
    }
    if (shows_progress)
        master_show_progress(master);
}

/* Does what the state has been waiting for, if that has come. */
static void carry_on(struct master *master)
{
    const struct cluster *cluster = master_cluster(master);
    bool has_proposal = master->proposal.encoded.size;
    switch (master->state) {
    case MASTER_NEW:
        master_inspect(master);
        break;
    case MASTER_CLAIMED:
        if (cluster->role == ROLE_LEADER) {
            master_enter(master, MASTER_PLANNING);
            master_plan(master);
        }
        break;
    case MASTER_PLANNING:
        if (has_proposal && !cluster->awaited && master_check_proposal(master))
            master_fence(master);
        break;
    case MASTER_RUNNING:
        if (has_proposal)
            master_admit_proposal(master);
        master_advance_graph(master);
        master_fire_due_faults(master);
        break;
    case MASTER_PUBLISHING:
        master_withdraw(master, false);
        if (!master->outstanding[FILE_PUBLISH])
            master_finish(master);
        break;
    case MASTER_ABORTING:
        master_check_ownership(master);
        break;
    default:
        break;
    }
    if (master->lines.size && !master->outstanding[FILE_APPEND] &&
        master_now(master) - master->written_at >= LOG_INTERVAL) {
        master->written_at = master_now(master);
        master_write_log(master, LOG_WRITTEN);
    }
}

void master_step(struct master *master, const struct master_event *event)
{
    if (master->state >= MASTER_ENDED || master->leader->out_of_memory)
        return;
    struct step *step = event->step < master->steps.count ? master->steps.items[event->step] : NULL;
    switch (event->type) {
    case MASTER_CARRY_ON:
        master->has_news = false;
        carry_on(master);
        break;
    case MASTER_TICK:
        on_tick(master, event->shows_progress);
        break;
    case MASTER_FILE_DONE:
        on_file_done(master, event->file);
        break;
    case MASTER_RESULT:
        master_on_result(master, event);
        break;
    case MASTER_CUT:
        if (step)
            step_on_cut(step, event->report);
        break;
    case MASTER_REQUEST:
        chain_on_request(master, event->report);
        break;
    case MASTER_PROGRESS:
        if (step)
            step_schedule(step,
                          (struct sched_event){.type = SCHED_PROGRESS,
                                               .attempt = step_attempt_for_sched(event->attempt),
                                               .progress = event->progress,
                                               .has_input = event->has_input});
        break;
    case MASTER_RANK_LOST:
        if (master->state >= MASTER_RUNNING && master->state <= MASTER_FINISHING)
            master_log_loss(master, event->peer);
        datasets_on_rank_lost(master, event->peer);
        break;
    case MASTER_STOP:
        master_abort(master, event->status, "%s", event->cause);
        break;
    }
}

bool master_is_settled(const struct master *master)
{
    return master->state >= MASTER_ENDED ||
           (!master->has_news && (master->state != MASTER_RUNNING || !master->graph_changed));
}

struct master *master_create(struct leader *leader, const struct assignment *job,
                             struct candidacy candidacy)
{
    struct master *master = malloc(sizeof *master);
    if (!master)
        return NULL;
    *master = (struct master){.leader = leader,
                              .job = *job,
                              .candidacy = candidacy,
                              .planner = {.kind = TASK_PLAN},
                              .finisher = {.kind = TASK_FINISH}};
    master->job.recovering |= candidacy.takes_over;
    master->earlier_losses = candidacy.takes_over ? 0 : master_cluster(master)->lost;
    STAILQ_INIT(&master->file_actions);
    return master;
}

void master_destroy(struct master *master)
{
    if (!master)
        return;
    for (struct file_action *action; (action = STAILQ_FIRST(&master->file_actions));) {
        STAILQ_REMOVE_HEAD(&master->file_actions, link);
        file_action_destroy(action);
    }
    for (size_t i = 0; i < master->steps.count; i++)
        step_destroy(master->steps.items[i]);
    ARRAY_FREE(&master->steps);
    ARRAY_FREE(&master->active);
    step_plan_free(&master->proposal);
    replayed_log_free(&master->log);
    stage_times_free(&master->stage_times);
    buffer_free(&master->lines);
    buffer_free(&master->checkpoints);
    buffer_free(&master->held_orders);
    buffer_free(&master->chain.saves);
    buffer_free(&master->cause);
    buffer_free(&master->objection);
    counters_free(&master->counters);
    counters_free(&master->driver_counters);
    free(master);
}

enum master_state master_state(const struct master *master)
{
    return master->state;
}

bool master_has_begun(const struct master *master)
{
    return master->state >= MASTER_RUNNING && master->state <= MASTER_COMMITTING;
}

uint64_t master_job_number(const struct master *master)
{
    return master->job.number;
}

uint32_t master_epoch(const struct master *master)
{
    return master->epoch;
}

uint64_t master_count_slots(const struct master *master)
{
    uint64_t slots = 0;
    for (size_t i = 0; i < master->active.count; i++)
        if (master->active.items[i]->sched)
            slots += pool_job_slots(master->active.items[i]->sched);
    return slots;
}
