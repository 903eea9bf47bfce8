#include "master/control.h"

#include "graph/task_spec.h"

#include <assert.h>

#define SHOW_INTERVAL (100 * MILLISECOND)

static struct master *find_master(const struct control *control, uint64_t job)
{
    for (size_t i = 0; i < control->masters.count; i++) {
        struct master *master = control->masters.items[i];
        if (master_job_number(master) == job && master_state(master) < MASTER_ENDED)
            return master;
    }
    return NULL;
}

const struct master *control_find_master(const struct control *control, uint64_t job)
{
    return find_master(control, job);
}

static void tell_cluster(struct control *control, struct cluster_event event)
{
    event.now = leader_now(&control->leader);
    if (cluster_step(&control->leader.cluster, &event))
        control->leader.out_of_memory = true;
}

static void tell_masters(struct control *control, struct master_event event)
{
    for (size_t i = 0; i < control->masters.count; i++)
        master_step(control->masters.items[i], &event);
}

static void add_master(struct control *control, const struct assignment *job,
                       struct candidacy candidacy)
{
    struct master *master = master_create(&control->leader, job, candidacy);
    if (master && ARRAY_PUSH(&control->masters, master)) /* NOLINT(bugprone-sizeof-expression) */
        return;
    master_destroy(master);
    control->leader.out_of_memory = true;
}

static void end_job(struct control *control, uint64_t job, enum exit_status status,
                    const char *cause)
{
    struct master *master = find_master(control, job);
    if (master)
        master_step(master, &(struct master_event){MASTER_STOP, .status = status, .cause = cause});
}

static void stop(struct control *control, enum exit_status status, const char *cause)
{
    if (control->setup.sole_job)
        end_job(control, control->setup.sole_job->number, status, cause);
    else
        leader_emit(&control->leader,
                    (struct action){ACTION_STOP, .status = status, .cause = cause});
}

/* ---- What the cluster says ---- */

static void take_beat(struct control *control, struct wire beat)
{
    while (beat.rest.size && !beat.failed) {
        struct step_tag tag = step_tag_decode(&beat);
        struct master_event event = {MASTER_PROGRESS, .step = tag.step,
                                     .attempt = attempt_id_decode(&beat)};
        event.progress = (double)wire_get(&beat) / PROGRESS_SCALE;
        event.has_input = wire_get(&beat);
        struct master *master = find_master(control, tag.job);
        if (master)
            master_step(master, &event);
    }
}

static void deliver(struct control *control, int peer, enum message_type type, struct wire fields)
{
    if (type < REPORT_JOIN || type == REPORT_PROGRAM) {
        leader_emit(&control->leader,
                    (struct action){ACTION_DELIVER, peer, .message_type = type, .fields = fields});
    } else if (type == REPORT_BEAT) {
        take_beat(control, fields);
    } else if (type == REPORT_STOP) {
        stop(control, STATUS_STOPPED, "stopped by a signal");
    } else {
        struct step_tag tag = step_tag_decode(&fields);
        struct master *master = find_master(control, tag.job);
        struct master_event event = {type == REPORT_RESULT ? MASTER_RESULT
                                     : type == REPORT_CUT  ? MASTER_CUT
                                                           : MASTER_REQUEST,
                                     .peer = peer, .step = tag.step, .report = fields};
        if (master)
            master_step(master, &event);
    }
}

static void admit(struct control *control, int peer, struct wire offers, const char *unready)
{
    struct leader *leader = &control->leader;
    struct offer offer;
    for (const char *start = offers.rest.data; offer_next(&offers, &offer);
         start = offers.rest.data) {
        if (find_master(control, offer.tag.job)) {
            buffer_append(&leader->offers[peer], start, (size_t)(offers.rest.data - start));
            continue;
        }
        /* The job may have ended just as its master was lost. If it is yet to be added, it must not
         * count on what is dropped here. */
        struct buffer order = step_message_begin(leader->cluster.term, ORDER_CLOSE, offer.tag);
        leader_emit(leader, (struct action){ACTION_SEND, peer, .message = &order});
        buffer_free(&order);
    }
    leader->out_of_memory |= leader->offers[peer].failed;
    leader_schedule(leader, NULL,
                    (struct sched_event){.type = SCHED_RANK_JOINED,
                                         .rank = peer,
                                         .slots = leader->cluster.members[peer].slots});
    struct error cause;
    if (*unready && error_set(&cause, "rank %d on %s: %s", peer,
                              control->setup.world->peers[peer].host, unready))
        stop(control, STATUS_FAILED, cause.message);
}

/* The pool is held, so that nothing starts on that rank, or in the hope of input from it. */
static void lose(struct control *control, int peer)
{
    struct leader *leader = &control->leader;
    leader_emit(leader, (struct action){ACTION_ABANDON, .peer = peer});
    pool_hold(leader->pool);
    tell_masters(control, (struct master_event){MASTER_RANK_LOST, .peer = peer});
    leader_schedule(leader, NULL, (struct sched_event){.type = SCHED_RANK_LOST, .rank = peer});
    leader->out_of_memory |= pool_release(leader->pool) != 0;
}

static void stand(struct control *control)
{
    const struct cluster *cluster = &control->leader.cluster;
    struct candidacy candidacy = {.takes_over = cluster->leader != cluster->world->rank,
                                  .known_epoch = MAX(control->rival_epoch, cluster->term)};
    if (control->setup.sole_job)
        add_master(control, control->setup.sole_job, candidacy);
    else
        leader_emit(&control->leader, (struct action){.type = ACTION_STAND});
}

static void act_for_cluster(void *context, const struct cluster_action *action)
{
    struct control *control = context;
    switch (action->type) {
    case CLUSTER_SEND:
        leader_emit(&control->leader,
                    (struct action){ACTION_SEND, action->peer, .message = action->message});
        break;
    case CLUSTER_PING:
        leader_emit(&control->leader, (struct action){ACTION_PING, .peer = action->peer});
        break;
    case CLUSTER_DELIVER:
        deliver(control, action->peer, action->message_type, action->fields);
        break;
    case CLUSTER_STAND:
        stand(control);
        break;
    case CLUSTER_JOINED:
        admit(control, action->peer, action->fields, action->text);
        break;
    case CLUSTER_LOST:
        lose(control, action->peer);
        break;
    case CLUSTER_NOTICE:
        control->setup.observer->notice(control->setup.observer, action->text);
        break;
    }
}

static struct peer_status probe(void *context, int peer)
{
    const struct control *control = context;
    return control->setup.probe(control->setup.context, peer);
}

/* ---- What the masters say ---- */

static void show_sign_of_life(struct control *control)
{
    control->setup.observer->progress(control->setup.observer, NULL);
}

/* A sole job's claim is the election. True if the master is done with. */
static bool heed(struct control *control, struct master *master)
{
    enum master_state state = master_state(master);
    if (state == MASTER_DISPLACED) {
        tell_cluster(control, (struct cluster_event){.type = CLUSTER_STEP_ASIDE});
    } else if (state == MASTER_DEFEATED) {
        control->rival_epoch = master_epoch(master);
        tell_cluster(control, (struct cluster_event){.type = CLUSTER_DEFEATED});
    } else if (state > MASTER_CLAIMING && control->leader.cluster.role == ROLE_CANDIDATE) {
        tell_cluster(control,
                     (struct cluster_event){CLUSTER_ELECTED, .term = master_epoch(master)});
        show_sign_of_life(control);
    }
    return state > MASTER_ENDED || (state == MASTER_ENDED && !control->setup.sole_job);
}

/* The pool is shared, so what one master does can give work to another. */
static void settle(struct control *control)
{
    for (size_t i = 0; i < control->masters.count;) {
        struct master *master = control->masters.items[i];
        if (!heed(control, master)) {
            i++;
            continue;
        }
        leader_emit(&control->leader,
                    (struct action){ACTION_FORGET_FILES, .job = master_job_number(master)});
        master_destroy(master);
        for (size_t later = i + 1; later < control->masters.count; later++)
            control->masters.items[later - 1] = control->masters.items[later];
        control->masters.count--;
    }
    for (bool again = true; again && !control->leader.out_of_memory;) {
        tell_masters(control, (struct master_event){.type = MASTER_CARRY_ON});
        again = false;
        for (size_t i = 0; i < control->masters.count; i++)
            again |= !master_is_settled(control->masters.items[i]);
    }
}

static void tick(struct control *control)
{
    struct leader *leader = &control->leader;
    tell_cluster(control, (struct cluster_event){.type = CLUSTER_TICK});
    if (leader->cluster.role != ROLE_LEADER && leader->cluster.role != ROLE_CANDIDATE)
        return;
    bool shows = !control->shown_at || leader_now(leader) - control->shown_at >= SHOW_INTERVAL;
    if (shows) {
        control->shown_at = leader_now(leader);
        show_sign_of_life(control);
    }
    leader_schedule(leader, NULL, (struct sched_event){.type = SCHED_TICK});
    tell_masters(control, (struct master_event){MASTER_TICK, .shows_progress = shows});
}

static void route(struct control *control, const struct control_event *event)
{
    struct cluster_event for_cluster = {.peer = event->peer,
                                        .term = event->term,
                                        .message = event->message,
                                        .status = event->status};
    static const enum cluster_event_type counterparts[] = {
        [CONTROL_START] = CLUSTER_START,         [CONTROL_MESSAGE] = CLUSTER_MESSAGE,
        [CONTROL_SHUNNED] = CLUSTER_SHUNNED,     [CONTROL_SIGNAL] = CLUSTER_SIGNAL,
        [CONTROL_ELECTED] = CLUSTER_ELECTED,     [CONTROL_STEP_ASIDE] = CLUSTER_STEP_ASIDE,
        [CONTROL_SHUT_DOWN] = CLUSTER_SHUT_DOWN,
    };
    switch (event->type) {
    case CONTROL_TICK:
        tick(control);
        break;
    case CONTROL_FILE_DONE:
        master_step(find_master(control, event->file->job),
                    &(struct master_event){MASTER_FILE_DONE, .file = event->file});
        break;
    case CONTROL_ADD_JOB:
        assert(control->leader.cluster.role == ROLE_LEADER);
        add_master(control, event->assignment, (struct candidacy){0});
        break;
    case CONTROL_END_JOB:
        end_job(control, event->job, event->status, event->cause);
        break;
    default:
        for_cluster.type = counterparts[event->type];
        tell_cluster(control, for_cluster);
        if (event->type == CONTROL_ELECTED)
            show_sign_of_life(control);
    }
}

int control_step(struct control *control, const struct control_event *event)
{
    struct leader *leader = &control->leader;
    assert(event->now >= leader->cluster.now && !leader->out_of_memory);
    leader->cluster.now = event->now;
    leader->time = event->time;
    if (leader->cluster.role != ROLE_LEAVING)
        route(control, event);
    if (leader->cluster.role != ROLE_LEAVING && !leader->out_of_memory)
        settle(control);
    return leader->out_of_memory ? -1 : 0;
}

bool control_init(struct control *control, const struct control_setup *setup)
{
    const struct assignment *job = setup->sole_job;
    *control = (struct control){
        .setup = *setup,
        .leader = {.cluster = {.world = setup->world,
                               .timeout = setup->timeout,
                               .elects_in_store =
                                   setup->sites &&
                                   (!job || output_is_in_store(job->settings->request.output)),
                               .act = act_for_cluster,
                               .probe = probe,
                               .context = control},
                   .sites = setup->sites,
                   .transport = setup->transport,
                   .pool = pool_create(setup->world->size, setup->policy, setup->queues),
                   .act = setup->act,
                   .context = setup->context,
                   .offers = calloc((size_t)setup->world->size, sizeof(struct buffer))}};
    return cluster_init(&control->leader.cluster) && control->leader.pool && control->leader.offers;
}

void control_free(struct control *control)
{
    struct leader *leader = &control->leader;
    for (size_t i = 0; i < control->masters.count; i++)
        master_destroy(control->masters.items[i]);
    ARRAY_FREE(&control->masters);
    pool_destroy(leader->pool);
    for (int peer = 0; leader->offers && peer < leader->cluster.world->size; peer++)
        buffer_free(&leader->offers[peer]);
    free(leader->offers);
    cluster_free(&leader->cluster);
}
