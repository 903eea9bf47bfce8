/* Time, the network and the faults. */
#include "world.h"

void post(struct world *world, int64_t at, struct happening happening)
{
    agenda_post(&world->agenda, at, world->happenings.count);
    if (!ARRAY_PUSH(&world->happenings, happening))
        abort();
}

static int64_t next_arrival(struct world *world, int64_t *last_arrival)
{
    int64_t longest = world->scenario->max_message_delay;
    if (!random_chance(&world->random, 10))
        longest /= 20;
    int64_t arrival = world->now + random_between(&world->random, 0, longest);
    return *last_arrival = MAX(*last_arrival, arrival);
}

void send_to_rank(struct world *world, struct happening message)
{
    struct model_rank *rank = &world->ranks[message.rank];
    message.epoch = world->epoch;
    if (!rank->given_up)
        post(world, next_arrival(world, &rank->last_arrival_here), message);
}

void send_to_scheduler(struct world *world, int rank, struct sched_event event, size_t digests)
{
    struct model_rank *sender = &world->ranks[rank];
    event.rank = rank;
    post(world, next_arrival(world, &sender->last_arrival_at_scheduler),
         (struct happening){
             .type = HAPPENING_EVENT, .epoch = sender->epoch, .digests = digests, .event = event});
}

static void strike(struct world *world, const struct fault *fault)
{
    if (fault->type == FAULT_RESTART) {
        /* Counting actions lets it stop halfway through the consequences of one event. */
        if (world->is_scheduling)
            world->actions_until_restart = (int)random_between(&world->random, 1, 8);
        return;
    }
    if (fault->type == FAULT_CRASH)
        world->ranks[fault->rank].crashed = true;
    else
        rank_pause(world, fault->rank, fault->duration);
    int64_t timeout = world->scenario->rank_timeout;
    if (fault->type == FAULT_CRASH || fault->duration > timeout)
        post(world, world->now + timeout,
             (struct happening){.type = HAPPENING_RANK_TIMED_OUT, .rank = fault->rank});
}

static void happen(struct world *world, struct appointment appointment)
{
    struct happening happening = world->happenings.items[appointment.subject];
    struct model_rank *rank = &world->ranks[happening.rank];
    switch (happening.type) {
    case HAPPENING_FAULT:
        strike(world, &happening.fault);
        break;
    case HAPPENING_RANK_TIMED_OUT:
        rank->given_up = true;
        harness_handle(world,
                       (struct sched_event){.type = SCHED_RANK_LOST, .rank = happening.rank});
        break;
    case HAPPENING_RESTART:
        harness_restart(world);
        break;
    case HAPPENING_TICK:
        harness_handle(world, (struct sched_event){.type = SCHED_TICK});
        agenda_post(&world->agenda, world->now + TICK_INTERVAL, appointment.subject);
        break;
    case HAPPENING_EVENT:
        if (happening.digests)
            happening.event.digests = &world->digests.items[happening.digests - 1];
        if (happening.epoch == world->epoch)
            harness_handle(world, happening.event);
        break;
    default:
        if (rank->paused_until > world->now)
            agenda_postpone(&world->agenda, appointment, rank->paused_until);
        else if (!rank->crashed)
            rank_handle(world, &happening);
    }
}

struct world *world_create(const struct scenario *scenario, bool trace, int64_t now)
{
    struct world *world = calloc(1, sizeof *world);
    if (!world)
        abort();
    world->scenario = scenario;
    world->trace = trace;
    world->random.state = ~scenario->seed;
    world->now = now;
    for (int rank = 0; rank < scenario->config.ranks; rank++)
        post(world, now + random_between(&world->random, 0, REPORT_INTERVAL),
             (struct happening){.type = HAPPENING_REPORT_DUE, .rank = rank});
    return world;
}

void world_advance(struct world *world)
{
    struct appointment next = agenda_take(&world->agenda);
    world->now = world->outcome.time = next.at;
    happen(world, next);
    require(world, world->now < DEADLINE, "the job never ends");
}

void world_destroy(struct world *world)
{
    harness_retire(world);
    agenda_free(&world->agenda);
    ARRAY_FREE(&world->happenings);
    ARRAY_FREE(&world->digests);
    free(world);
}

struct outcome sim_run(const struct scenario *scenario, bool trace)
{
    struct world *world = world_create(scenario, trace, 0);
    post(world, 0, (struct happening){.type = HAPPENING_RESTART});
    post(world, 0, (struct happening){.type = HAPPENING_TICK});
    for (int i = 0; i < scenario->fault_count; i++)
        post(world, scenario->faults[i].at,
             (struct happening){.type = HAPPENING_FAULT, .fault = scenario->faults[i]});
    while (!world->ended && !world->outcome.violation)
        world_advance(world);
    struct outcome outcome = world->outcome;
    world_destroy(world);
    return outcome;
}
