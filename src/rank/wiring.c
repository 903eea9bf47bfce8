#include "rank/wiring.h"

#include "store/store.h"

#define SOLE_JOB 1

/* ---- Actions ---- */

static void abandon(struct rank *rank, int peer)
{
    links_abandon(rank->links, peer, rank_cluster(rank)->term);
    holdings_on_peer_lost(&rank->worker, peer);
    if (rank->storage.store)
        store_peer_lost(rank->storage.store, peer);
}

static void deliver(struct rank *rank, const struct action *action)
{
    if (action->message_type == ORDER_LEAD)
        worker_follow(&rank->worker, action->peer, rank_cluster(rank)->term);
    else if (action->message_type == ORDER_PROGRAM)
        rank->program->hear(rank->program, action->fields);
    else if (action->message_type == REPORT_PROGRAM)
        rank->program->hear_report(rank->program, action->peer, action->fields);
    else
        worker_on_order(&rank->worker, action->message_type, action->fields);
}

static void act(void *context, const struct action *action)
{
    struct rank *rank = context;
    struct buffer ping = {0};
    struct error error;
    if (rank->state == RANK_FAILED)
        return;
    switch (action->type) {
    case ACTION_SEND:
        links_post(rank->links, TOPIC_RANKS, action->peer, action->message);
        break;
    case ACTION_PING:
        if (links_is_idle(rank->links, action->peer)) {
            ping = message_begin(rank_cluster(rank)->term, MESSAGE_PING);
            rank_send(rank, action->peer, &ping);
        }
        break;
    case ACTION_ABANDON:
        abandon(rank, action->peer);
        break;
    case ACTION_DELIVER:
        deliver(rank, action);
        break;
    case ACTION_STAND:
        rank->must_stand = true;
        break;
    case ACTION_STOP:
        if (!rank->stop.cause && error_set(&rank->stop_cause, "%s", action->cause))
            rank->stop = (struct job_ending){action->status, .cause = rank->stop_cause.message};
        break;
    case ACTION_FILE:
        if (file_threads_run(&rank->file_threads, action->file, &error))
            rank_give_up(rank, &error);
        break;
    case ACTION_FORGET_FILES:
        file_threads_forget(&rank->file_threads, action->job);
        break;
    }
}

static struct peer_status probe(void *context, int peer)
{
    const struct rank *rank = context;
    return (struct peer_status){.heard_at = links_heard_at(rank->links, peer),
                                .unanswered_for = links_waiting_for(rank->links, peer),
                                .has_exited = world_saw_rank_exit(&rank->world, peer),
                                .is_unreachable = links_is_broken(rank->links, peer)};
}

static void on_file_done(void *context, struct file_action *action)
{
    rank_control(context, (struct control_event){CONTROL_FILE_DONE, .file = action});
}

/* ---- The program ---- */

static void on_sole_job_end(void *context, const struct job_ending *ending)
{
    rank_end_program(context, *ending);
}

/* The next command may start as soon as the ending is reported, so the store is closed before. */
static void report_ending(struct rank *rank)
{
    struct observer *observer = rank->program->observer;
    rank->state = RANK_ENDED;
    rank->ending.lost_ranks = cluster_misses_ranks(rank_cluster(rank));
    observer->ended(observer, &rank->ending);
    rank_control(rank, (struct control_event){CONTROL_SHUT_DOWN, .status = rank->ending.status});
}

static struct rank *rank_of_vetting(struct work_item *item)
{
    return (struct rank *)((char *)item - offsetof(struct rank, vetting));
}

static void vet(struct work_item *item)
{
    struct rank *rank = rank_of_vetting(item);
    rank->is_barred = rank->program->is_barred(rank->program);
}

static void take_office(struct work_item *item)
{
    struct rank *rank = rank_of_vetting(item);
    rank_control(rank, (struct control_event){.type = rank->is_barred ? CONTROL_STEP_ASIDE
                                                                      : CONTROL_ELECTED});
    if (!rank_is_leaving(rank))
        rank->program->lead(rank->program, rank->world.rank != 0);
}

static void stand(struct rank *rank)
{
    struct error error;
    rank->must_stand = false;
    rank->vetting = (struct work_item){.work = vet, .finish = take_office};
    if (rank->world.rank == 0 || !rank->program->is_barred)
        take_office(&rank->vetting);
    else if (file_threads_work(&rank->file_threads, &rank->vetting, &error))
        rank_give_up(rank, &error);
}

bool serve_program(struct rank *rank)
{
    if (rank_is_leaving(rank))
        return false;
    if (rank->must_stand) {
        stand(rank);
    } else if (rank->state == RANK_ENDING && storage_is_closed(&rank->storage)) {
        report_ending(rank);
    } else if (rank->state == RANK_RUNNING && !rank->has_led &&
               rank_cluster(rank)->role == ROLE_LEADER) {
        rank->has_led = true;
        struct error error;
        if (storage_lead(&rank->storage, &error))
            rank_give_up(rank, &error);
    } else if (rank->state == RANK_RUNNING && rank->stop.cause) {
        struct job_ending stop = rank->stop;
        rank->stop.cause = NULL;
        rank->program->stop(rank->program, stop.status, stop.cause);
    } else {
        return false;
    }
    return true;
}

bool wire_control(struct rank *rank, uint64_t launch_id)
{
    struct program *program = rank->program;
    rank->file_threads.on_done = on_file_done;
    rank->file_threads.context = rank;
    rank->sole_job = (struct assignment){.number = SOLE_JOB,
                                         .settings = program->settings,
                                         .secrets = program->secrets,
                                         .observer = program->observer,
                                         .launch_id = launch_id,
                                         .launch_time = rank->launch_time,
                                         .recovering = program->settings->restarted,
                                         .directory = "",
                                         .on_end = on_sole_job_end,
                                         .context = rank};
    return control_init(&rank->control,
                        &(struct control_setup){.world = &rank->world,
                                                .transport = &rank->transport,
                                                .sites = rank->storage.store ? rank->sites : NULL,
                                                .timeout = program->settings->rank_timeout,
                                                .policy = program->policy,
                                                .queues = program->queues,
                                                .observer = program->observer,
                                                .sole_job = program->lead ? NULL : &rank->sole_job,
                                                .act = act,
                                                .probe = probe,
                                                .context = rank});
}
