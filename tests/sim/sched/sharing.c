#include "sharing.h"

#include "world.h"

struct tenant {
    struct allocation *allocation;
    int index;
    struct scenario scenario;
    struct world *world; /* while the job is in the pool */
};

struct allocation {
    const struct shared_scenario *scenario;
    struct shared_outcome outcome;
    struct pool *pool;
    struct agenda agenda;
    int64_t now, samples;
    struct tenant tenants[MAX_JOBS];
    int departed;
    unsigned crashed, lost; /* a bit for each rank */
};

/* An appointment's subject is one of these, plus OCCASIONS times the job or the fault. */
enum occasion { ARRIVAL, REMOVAL, FAULT, TIMEOUT, TICK, OCCASIONS };

static void plan(struct allocation *allocation, int64_t at, enum occasion occasion, int index)
{
    agenda_post(&allocation->agenda, at, (size_t)index * OCCASIONS + occasion);
}

static size_t queue_of(const struct allocation *allocation, int job)
{
    return allocation->scenario->submissions[job].terms.queue;
}

static uint32_t slots_held(const struct world *world)
{
    uint32_t slots = 0;
    for (int rank = 0; world && rank < MAX_RANKS; rank++)
        slots += world->referee.busy[rank];
    return slots;
}

static void check_limits(const struct tenant *tenant, int rank)
{
    const struct allocation *allocation = tenant->allocation;
    size_t queue = queue_of(allocation, tenant->index);
    uint32_t on_rank = 0, in_queue = 0, living = 0;
    for (int job = 0; job < allocation->scenario->jobs; job++) {
        const struct world *world = allocation->tenants[job].world;
        on_rank += world ? world->referee.busy[rank] : 0;
        in_queue += queue_of(allocation, job) == queue ? slots_held(world) : 0;
    }
    for (int i = 0; i < tenant->scenario.config.ranks; i++)
        living += allocation->lost >> i & 1 ? 0 : tenant->scenario.ranks[i].slots;
    require(tenant->world, on_rank <= tenant->scenario.ranks[rank].slots,
            "jobs overbook a rank between them");
    require(tenant->world,
            in_queue == 1 ||
                in_queue * 100 <= living * allocation->scenario->queues.items[queue].max_percent,
            "a queue passes its maximum");
}

static void carry_out(void *context, const struct sched_action *action)
{
    struct tenant *tenant = context;
    struct allocation *allocation = tenant->allocation;
    tenant->world->now = allocation->now;
    harness_carry_out(tenant->world, action);
    if (action->type != SCHED_LAUNCH)
        return;
    check_limits(tenant, action->rank);
    if (tenant->world->outcome.actions[SCHED_LAUNCH] == 1)
        allocation->outcome.first_launch[tenant->index] = allocation->now;
}

static void arrive(struct allocation *allocation, int job)
{
    const struct scenario *ranks = &allocation->scenario->allocation;
    const struct submission *submission = &allocation->scenario->submissions[job];
    struct tenant *tenant = &allocation->tenants[job];
    *tenant = (struct tenant){allocation, job, submission->job, NULL};
    tenant->scenario.config.ranks = ranks->config.ranks;
    memcpy(tenant->scenario.ranks, ranks->ranks, sizeof ranks->ranks);

    struct world *world = tenant->world = world_create(&tenant->scenario, false, allocation->now);
    world->is_scheduling = true;
    world->referee.joined = (1U << ranks->config.ranks) - 1;
    world->referee.lost = allocation->lost;
    for (int rank = 0; rank < ranks->config.ranks; rank++)
        world->ranks[rank].crashed = allocation->crashed >> rank & 1;
    struct sched_config config = config_of(&tenant->scenario);
    world->pool = allocation->pool;
    world->job = pool_add(world->pool, &config, submission->terms, carry_out, tenant);
    if (!world->job || pool_start(world->pool, world->job, allocation->now))
        abort();
}

static void depart(struct allocation *allocation, int job)
{
    struct world *world = allocation->tenants[job].world;
    if (!world)
        return;
    if (pool_remove(world->pool, world->job, allocation->now))
        abort();
    require(world, !slots_held(world), "an attempt outlives its job's removal");
    if (!allocation->outcome.violation)
        allocation->outcome.violation = world->outcome.violation;
    allocation->outcome.jobs[job] = world->outcome;
    allocation->outcome.jobs[job].time = allocation->now;
    allocation->tenants[job].world = NULL;
    allocation->departed++;
    world_destroy(world);
}

static void tell_all(struct allocation *allocation, struct sched_event event)
{
    event.now = allocation->now;
    for (int job = 0; job < allocation->scenario->jobs; job++) {
        struct world *world = allocation->tenants[job].world;
        if (world)
            referee_see_event(world, &event);
        if (world && event.type == SCHED_RANK_LOST)
            world->ranks[event.rank].given_up = true;
    }
    if (pool_step(allocation->pool, NULL, &event))
        abort();
}

static void strike(struct allocation *allocation, int index)
{
    const struct scenario *ranks = &allocation->scenario->allocation;
    const struct fault *fault = &ranks->faults[index];
    bool crash = fault->type == FAULT_CRASH;
    allocation->crashed |= (unsigned)crash << fault->rank;
    for (int job = 0; job < allocation->scenario->jobs; job++) {
        struct world *world = allocation->tenants[job].world;
        if (!world)
            continue;
        world->now = allocation->now;
        if (crash)
            world->ranks[fault->rank].crashed = true;
        else
            rank_pause(world, fault->rank, fault->duration);
    }
    if (crash || fault->duration > ranks->rank_timeout)
        plan(allocation, allocation->now + ranks->rank_timeout, TIMEOUT, fault->rank);
}

static void tick(struct allocation *allocation)
{
    const struct shared_scenario *scenario = allocation->scenario;
    tell_all(allocation, (struct sched_event){.type = SCHED_TICK});
    plan(allocation, allocation->now + TICK_INTERVAL, TICK, 0);
    if (allocation->now < scenario->watch_from || allocation->now >= scenario->watch_until)
        return;
    allocation->samples++;
    for (int job = 0; job < scenario->jobs; job++) {
        double *mean = &allocation->outcome.mean_slots[job];
        *mean += (slots_held(allocation->tenants[job].world) - *mean) / (double)allocation->samples;
    }
}

static void keep_appointment(struct allocation *allocation)
{
    size_t subject = agenda_take(&allocation->agenda).subject;
    int index = (int)(subject / OCCASIONS);
    switch (subject % OCCASIONS) {
    case ARRIVAL:
        arrive(allocation, index);
        break;
    case REMOVAL:
        depart(allocation, index);
        break;
    case FAULT:
        strike(allocation, index);
        break;
    case TIMEOUT:
        allocation->lost |= 1U << index;
        tell_all(allocation, (struct sched_event){.type = SCHED_RANK_LOST, .rank = index});
        break;
    default:
        tick(allocation);
    }
}

static void advance(struct allocation *allocation)
{
    struct world *earliest = NULL;
    allocation->now = agenda_next_time(&allocation->agenda);
    for (int job = 0; job < allocation->scenario->jobs; job++) {
        struct world *world = allocation->tenants[job].world;
        if (world && agenda_next_time(&world->agenda) < allocation->now) {
            earliest = world;
            allocation->now = agenda_next_time(&world->agenda);
        }
    }
    if (earliest)
        world_advance(earliest);
    else
        keep_appointment(allocation);
    for (int job = 0; job < allocation->scenario->jobs; job++) {
        const struct world *world = allocation->tenants[job].world;
        if (world && (world->ended || world->outcome.violation))
            depart(allocation, job);
    }
}

struct shared_outcome sim_share(const struct shared_scenario *scenario)
{
    const struct scenario *ranks = &scenario->allocation;
    struct allocation allocation = {
        .scenario = scenario,
        .pool = pool_create(ranks->config.ranks, scenario->policy, &scenario->queues)};
    if (!allocation.pool)
        abort();
    for (int rank = 0; rank < ranks->config.ranks; rank++)
        tell_all(&allocation, (struct sched_event){.type = SCHED_RANK_JOINED,
                                                   .rank = rank,
                                                   .slots = ranks->ranks[rank].slots});
    plan(&allocation, 0, TICK, 0);
    for (int job = 0; job < scenario->jobs; job++) {
        const struct submission *submission = &scenario->submissions[job];
        plan(&allocation, (int64_t)submission->terms.arrival, ARRIVAL, job);
        if (submission->removed_at)
            plan(&allocation, submission->removed_at, REMOVAL, job);
    }
    for (int i = 0; i < ranks->fault_count; i++)
        if (ranks->faults[i].type != FAULT_RESTART)
            plan(&allocation, ranks->faults[i].at, FAULT, i);

    while (allocation.departed < scenario->jobs)
        advance(&allocation);
    pool_destroy(allocation.pool);
    agenda_free(&allocation.agenda);
    return allocation.outcome;
}
