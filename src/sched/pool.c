/* A launch looks at every job once. An event that frees nothing, such as progress, looks only at
 * its own job. */
#include "sched/pool.h"

#include "base/units.h"
#include "sched/locality.h"
#include "sched/placement.h"
#include "sched/spans.h"
#include "sched/steps.h"

#include <assert.h>
#include <strings.h>

/* With more jobs than slots, a span may keep its slot for this long. */
#define TURN (500 * MILLISECOND)

/* What a queue or a job holds, against what it is due. */
struct claim {
    uint64_t slots;
    double weight;
    uint64_t turn; /* when it last got a slot, or else began */
};

struct pool_queue {
    struct claim claim;
    double max_percent;
    uint64_t owed_jobs;
};

struct pool_job {
    struct sched *sched;
    struct pool_terms terms;
    struct pool_queue *queue;
    struct claim claim;
    bool started, reviewing;
    /* Its turn came, but its retry must avoid the free ranks. It keeps the turn, and its place
     * under the maximum, or it could wait for ever in a queue whose slots all
     * lie on those ranks. */
    bool owed;
    struct link link;
};

struct pool_rank {
    enum standing standing;
    uint32_t slots;
};

/* Owns its arrays and its jobs, and each job its scheduler. */
struct pool {
    enum pool_policy policy;
    struct pool_queue *queues;
    size_t queue_count;
    struct pool_rank *ranks;
    int rank_count;
    uint64_t slots; /* of the living ranks */
    struct shared_slots shared;
    struct list jobs; /* in the order added */
    uint64_t turns;
    int64_t now;
    int holds;
    bool out_of_memory;
};

static const char *const policy_names[] = {"fifo", "capacity", "fair"};
static const char *const priority_names[] = {"VERY_LOW", "LOW", "NORMAL", "HIGH", "VERY_HIGH"};

static struct pool_job *job_at(struct link *link)
{
    return LIST_ITEM(link, struct pool_job, link);
}

static struct pool_job *first_job(const struct pool *pool)
{
    return job_at(pool->jobs.first);
}

static struct pool_job *next_job(const struct pool_job *job)
{
    return job_at(job->link.next);
}

/* ---- Policies ---- */

/* A tie goes to the longer wait, so that all get turns when they outnumber the slots. */
static bool is_further_below_share(const struct claim *a, const struct claim *b)
{
    double a_use = (double)a->slots * b->weight, b_use = (double)b->slots * a->weight;
    return a_use != b_use ? a_use < b_use : a->turn < b->turn;
}

static bool goes_before(const struct pool *pool, const struct pool_job *a, const struct pool_job *b)
{
    if (a->owed != b->owed)
        return a->owed;
    if (pool->policy != POOL_FIFO && a->queue != b->queue)
        return is_further_below_share(&a->queue->claim, &b->queue->claim);
    if (pool->policy == POOL_FAIR)
        return is_further_below_share(&a->claim, &b->claim);
    if (a->terms.priority != b->terms.priority)
        return a->terms.priority > b->terms.priority;
    return a->terms.arrival < b->terms.arrival;
}

/* How many more slots the job may take. However low its maximum, a queue may hold one. */
static uint64_t headroom(const struct pool *pool, const struct pool_job *job)
{
    const struct pool_queue *queue = job->queue;
    uint64_t reserved = job->owed || queue->max_percent >= 100 ? 0 : queue->owed_jobs;
    uint64_t most = MAX((uint64_t)((double)pool->slots * queue->max_percent / 100), 1);
    uint64_t own = job->terms.most_slots ? job->terms.most_slots : UINT64_MAX;
    return MIN(most - MIN(queue->claim.slots + reserved, most), own - MIN(job->claim.slots, own));
}

/* ---- Giving out slots ---- */

static bool has_retry_due(const struct sched *sched)
{
    return is_active(sched) && sched->phases[launchable_kind(sched)].retries.count;
}

static void set_owed(struct pool_job *job, bool owed)
{
    job->queue->owed_jobs += (int)owed - (int)job->owed;
    job->owed = owed;
}

/* Must follow each call to the job's scheduler. */
static void settle(struct pool *pool, struct pool_job *job)
{
    uint64_t slots = running_attempts(job->sched);
    if (slots > job->claim.slots || !has_retry_due(job->sched))
        set_owed(job, false);
    if (slots > job->claim.slots)
        job->claim.turn = job->queue->claim.turn = ++pool->turns;
    job->queue->claim.slots += slots - job->claim.slots;
    job->claim.slots = slots;
    pool->out_of_memory |= job->sched->out_of_memory;
}

static void tell(struct pool *pool, struct pool_job *job, const struct sched_event *event)
{
    job->sched->now = pool->now;
    job->reviewing = sched_absorb(job->sched, event);
    settle(pool, job);
}

static void share_spans(struct pool *pool)
{
    for (struct pool_job *job = first_job(pool); job; job = next_job(job)) {
        sched_share_spans(job->sched, headroom(pool, job));
        pool->out_of_memory |= job->sched->out_of_memory;
    }
}

static void give_out_slots(struct pool *pool)
{
    while (!pool->holds) {
        struct pool_job *best = NULL;
        for (struct pool_job *job = first_job(pool); job; job = next_job(job))
            if (sched_may_place(job->sched) && headroom(pool, job) &&
                (!best || goes_before(pool, job, best)))
                best = job;
        if (!best) {
            share_spans(pool);
            return;
        }
        best->sched->now = pool->now;
        sched_place_one(best->sched, best->reviewing);
        set_owed(best, true); /* unless settling finds that it launched, or has no retry */
        settle(pool, best);
    }
}

/* A slot that is free by now is of no use to a first attempt, unless it waits for locality. */
static void give_out_backups(struct pool *pool)
{
    bool spoken_for = false;
    for (struct pool_job *job = first_job(pool); job; job = next_job(job))
        spoken_for |=
            is_active(job->sched) && locality_is_waiting(job->sched) && headroom(pool, job);
    for (struct pool_job *job = first_job(pool); job; job = next_job(job)) {
        if (!job->reviewing)
            continue;
        job->reviewing = false;
        sched_end_review(job->sched, spoken_for ? 0 : headroom(pool, job));
        settle(pool, job);
    }
}

/* ---- Taking slots back ---- */

/* How many more slots the job would use, if others gave them up. */
static uint64_t slots_wanted(const struct pool *pool, const struct pool_job *job)
{
    const struct sched *sched = job->sched;
    uint64_t room = headroom(pool, job), in_queue = job->queue->claim.slots - job->claim.slots;
    bool has_its_most = job->terms.most_slots && job->claim.slots >= job->terms.most_slots;
    if (!is_active(sched) || has_its_most || (room && sched->healthy_vacancies.count))
        return 0;
    return MIN(sched->phases[launchable_kind(sched)].in_state[TASK_PENDING], room + in_queue);
}

/* How many slots must pass from one claim to the other before they are as even as can be. */
static uint64_t slots_due(const struct claim *to, const struct claim *from)
{
    double excess = ((double)from->slots - 1) * to->weight - (double)to->slots * from->weight;
    double slots = excess / (to->weight + from->weight);
    return slots > 0 ? (uint64_t)(slots + 0.999999) : 0;
}

static uint64_t take_back_slots(struct pool *pool, const struct pool_job *waiting,
                                struct pool_job *holder, uint64_t wanted)
{
    bool by_queue = pool->policy != POOL_FIFO && waiting->queue != holder->queue;
    if (waiting->queue != holder->queue)
        wanted = MIN(wanted, headroom(pool, waiting));
    if (!by_queue && pool->policy != POOL_FAIR)
        return goes_before(pool, waiting, holder) ? sched_yield_spans(holder->sched, wanted, 0) : 0;
    const struct claim *to = by_queue ? &waiting->queue->claim : &waiting->claim;
    uint64_t due = slots_due(to, by_queue ? &holder->queue->claim : &holder->claim);
    return due ? sched_yield_spans(holder->sched, MIN(due, wanted), 0)
               : sched_yield_spans(holder->sched, wanted && !to->slots, TURN);
}

/* Only the job that is next in line is served, so that a tick looks at each job twice at most. */
static void cut_spans_for_waiting_job(struct pool *pool)
{
    struct pool_job *waiting = NULL;
    for (struct pool_job *job = first_job(pool); job; job = next_job(job))
        if (slots_wanted(pool, job) && (!waiting || goes_before(pool, job, waiting)))
            waiting = job;
    uint64_t wanted = waiting ? slots_wanted(pool, waiting) : 0;
    for (struct pool_job *job = first_job(pool); wanted && job; job = next_job(job))
        if (job != waiting && job->reviewing)
            wanted -= take_back_slots(pool, waiting, job, wanted);
}

/* ---- Events ---- */

static void note_rank(struct pool *pool, const struct sched_event *event)
{
    if (event->rank < 0 || event->rank >= pool->rank_count)
        return;
    struct pool_rank *rank = &pool->ranks[event->rank];
    pool->slots -= rank->slots;
    if (event->type == SCHED_RANK_LOST)
        *rank = (struct pool_rank){RANK_LOST, 0};
    else if (rank->standing == RANK_AWAITED)
        *rank = (struct pool_rank){RANK_USABLE, event->slots};
    pool->slots += rank->slots;
}

static void tell_all(struct pool *pool, const struct sched_event *event)
{
    for (struct pool_job *job = first_job(pool); job; job = next_job(job))
        if (job->started)
            tell(pool, job, event);
    give_out_slots(pool);
}

int pool_step(struct pool *pool, struct pool_job *job, const struct sched_event *event)
{
    pool->now = MAX(pool->now, event->now);
    if (event->type == SCHED_TICK) {
        assert(!pool->holds);
        tell_all(pool, event);
        cut_spans_for_waiting_job(pool);
        give_out_backups(pool);
    } else if (event->type == SCHED_RANK_JOINED || event->type == SCHED_RANK_LOST) {
        note_rank(pool, event);
        tell_all(pool, event);
    } else if (job) {
        uint64_t held = job->claim.slots;
        tell(pool, job, event);
        if (job->claim.slots < held || sched_may_place(job->sched))
            give_out_slots(pool);
    }
    return pool->out_of_memory ? -1 : 0;
}

void pool_hold(struct pool *pool)
{
    pool->holds++;
}

int pool_release(struct pool *pool)
{
    assert(pool->holds > 0);
    pool->holds--;
    if (!pool->out_of_memory)
        give_out_slots(pool);
    return pool->out_of_memory ? -1 : 0;
}

/* ---- Jobs ---- */

struct pool_job *pool_add(struct pool *pool, const struct sched_config *config,
                          struct pool_terms terms, sched_act *act, void *context)
{
    if (terms.queue >= pool->queue_count || terms.priority < POOL_VERY_LOW ||
        terms.priority > POOL_VERY_HIGH)
        return NULL;
    struct sched_config on_all_ranks = *config;
    on_all_ranks.ranks = pool->rank_count;
    struct pool_job *job = calloc(1, sizeof *job);
    if (!job || !(job->sched = sched_create(&on_all_ranks, act, context))) {
        free(job);
        return NULL;
    }
    job->terms = terms;
    job->queue = &pool->queues[terms.queue];
    job->claim = (struct claim){0, 1 << (terms.priority - POOL_VERY_LOW), ++pool->turns};
    job->sched->shared = &pool->shared;
    list_move_to_back(&pool->shared.schedulers, &job->sched->sharing);
    list_move_to_back(&pool->jobs, &job->link);
    return job;
}

int pool_start(struct pool *pool, struct pool_job *job, int64_t now)
{
    pool->now = MAX(pool->now, now);
    job->started = true;
    for (int index = 0; index < pool->rank_count; index++) {
        const struct pool_rank *rank = &pool->ranks[index];
        struct sched_event event = {.type = rank->standing == RANK_LOST ? SCHED_RANK_LOST
                                                                        : SCHED_RANK_JOINED,
                                    .rank = index,
                                    .slots = rank->slots};
        if (rank->standing != RANK_AWAITED)
            tell(pool, job, &event);
    }
    give_out_slots(pool);
    return pool->out_of_memory ? -1 : 0;
}

static void free_job(struct pool_job *job)
{
    set_owed(job, false);
    list_leave(&job->sched->sharing);
    list_leave(&job->link);
    sched_destroy(job->sched);
    free(job);
}

int pool_remove(struct pool *pool, struct pool_job *job, int64_t now)
{
    job->sched->now = pool->now = MAX(pool->now, now);
    sched_kill_all(job->sched, TASK_MAP, KILL_JOB_ENDED);
    sched_kill_all(job->sched, TASK_REDUCE, KILL_JOB_ENDED);
    settle(pool, job);
    free_job(job);
    give_out_slots(pool);
    return pool->out_of_memory ? -1 : 0;
}

const struct sched *pool_job_sched(const struct pool_job *job)
{
    return job->sched;
}

uint64_t pool_job_slots(const struct pool_job *job)
{
    return job->claim.slots;
}

/* ---- The pool ---- */

struct pool *pool_create(int ranks, enum pool_policy policy, const struct queues *queues)
{
    struct pool *pool = malloc(sizeof *pool);
    if (!pool)
        return NULL;
    size_t count = queues ? queues->count : 1;
    *pool = (struct pool){.policy = policy,
                          .queues = calloc(count, sizeof *pool->queues),
                          .queue_count = count,
                          .ranks = calloc((size_t)ranks, sizeof *pool->ranks),
                          .rank_count = ranks,
                          .shared.taken = calloc((size_t)ranks, sizeof *pool->shared.taken)};
    if (!pool->queues || !pool->ranks || !pool->shared.taken) {
        pool_destroy(pool);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        pool->queues[i].claim.weight = queues ? queues->items[i].share : 1;
        pool->queues[i].max_percent = queues ? queues->items[i].max_percent : 100;
    }
    return pool;
}

void pool_destroy(struct pool *pool)
{
    if (!pool)
        return;
    for (struct pool_job *job = first_job(pool), *next; job; job = next) {
        next = next_job(job);
        free_job(job);
    }
    free(pool->queues);
    free(pool->ranks);
    free(pool->shared.taken);
    free(pool);
}

/* ---- Names ---- */

static int find_name(const char *const *names, size_t count, const char *text)
{
    for (size_t i = 0; i < count; i++)
        if (!strcasecmp(names[i], text))
            return (int)i;
    return -1;
}

bool pool_parse_policy(const char *text, enum pool_policy *policy)
{
    int index = find_name(policy_names, COUNT_OF(policy_names), text);
    if (index >= 0)
        *policy = (enum pool_policy)index;
    return index >= 0;
}

bool pool_parse_priority(const char *text, enum pool_priority *priority)
{
    int index = find_name(priority_names, COUNT_OF(priority_names), text);
    if (index >= 0)
        *priority = (enum pool_priority)(POOL_VERY_LOW + index);
    return index >= 0;
}

const char *pool_priority_name(enum pool_priority priority)
{
    return priority_names[priority - POOL_VERY_LOW];
}
