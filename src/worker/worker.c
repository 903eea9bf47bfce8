#include "worker/worker.h"

#include "worker/attempts.h"

#include <assert.h>
#include <signal.h>

/* The scheduler takes a running attempt that misses several beats for a straggler. */
#define BUSY_BEAT (100 * MILLISECOND)

void worker_init(struct worker *worker)
{
    struct budget *budget = &worker->budget;
    struct error *error = &worker->unready;
    worker->slots = (struct slots){.spawner = worker->spawner,
                                   .budget = budget,
                                   .space = &worker->space,
                                   .now = worker->now,
                                   .block_store = worker->block_store,
                                   .rank = worker->world->rank};
    worker->ready = !budget_plan(budget, worker->settings, worker->world, error) &&
                    !run_store_create(&worker->store, budget->arena, budget->scratch,
                                      budget->scratch_files, error) &&
                    !run_space_init(&worker->space, &worker->store, error) &&
                    !slots_init(&worker->slots, error);
    worker->space.reserved = budget->landing;
    if (!worker->ready)
        budget->slots = 0;
}

/* ---- Steps ---- */

static struct worker_step *find_step(const struct worker *worker, struct step_tag tag)
{
    for (size_t i = 0; i < worker->steps.count; i++)
        if (step_tag_equal(worker->steps.items[i]->tag, tag))
            return worker->steps.items[i];
    return NULL;
}

static struct worker_step *open_step(struct worker *worker, struct step_tag tag)
{
    struct worker_step *step = find_step(worker, tag);
    /* NOLINTNEXTLINE(bugprone-sizeof-expression) */
    if (step || ((step = worker_step_create(worker, tag)) && ARRAY_PUSH(&worker->steps, step)))
        return step;
    free(step);
    worker->out_of_memory = true;
    return NULL;
}

#define ANY_JOB 0
#define ANY_STEP UINT32_MAX

static bool matches(struct step_tag tag, struct step_tag pattern)
{
    return (pattern.job == ANY_JOB || tag.job == pattern.job) &&
           (pattern.step == ANY_STEP || tag.step == pattern.step);
}

static void end_steps(struct worker *worker, struct step_tag pattern)
{
    size_t kept = 0;
    for (size_t i = 0; i < worker->steps.count; i++) {
        if (matches(worker->steps.items[i]->tag, pattern))
            worker_step_destroy(worker->steps.items[i]);
        else
            worker->steps.items[kept++] = worker->steps.items[i];
    }
    worker->steps.count = kept;
}

static void drop(struct worker *worker, struct step_tag pattern)
{
    end_steps(worker, pattern);
    for (size_t i = 0; i < worker->holdings.count; i++) {
        struct held_outputs *held = worker->holdings.items[i];
        if (matches(held->tag, pattern) && !held->exchange.closed)
            exchange_close(&held->exchange);
    }
}

void worker_free(struct worker *worker)
{
    slots_free(&worker->slots);
    end_steps(worker, (struct step_tag){ANY_JOB, ANY_STEP});
    ARRAY_FREE(&worker->steps);
    holdings_free(worker);
    run_space_free(&worker->space);
    run_store_close(&worker->store);
}

static void begin_step(struct worker *worker, struct step_tag tag, struct wire order)
{
    struct worker_step *step = open_step(worker, tag);
    uint32_t round = (uint32_t)wire_get(&order);
    const struct exchange_strategy *strategy = exchange_strategy_find(wire_get_string(&order));
    bool prefetches = wire_get(&order);
    struct error ignored;
    if (!step)
        return;
    assert(!step->encoded_spec.size);
    buffer_append(&step->encoded_spec, order.rest.data, order.rest.size);
    worker->out_of_memory |=
        job_spec_decode(&step->spec, buffer_bytes(&step->encoded_spec), &ignored) != 0;
    slots_set_spec(&worker->slots, &step->work, buffer_bytes(&step->encoded_spec));
    struct held_outputs *maps = holdings_open(worker, tag, HOLDING_MAP_OUTPUT, step->spec.layout);
    if (!maps)
        return;
    if (maps->exchange.undisturbed)
        maps->exchange.strategy = strategy;
    holding_begin_round(worker, maps, round, step->spec.maps, prefetches ? step->spec.reducers : 0);
}

static void end_step(struct worker *worker, struct step_tag tag, bool keeps_maps)
{
    struct held_outputs *maps = holdings_find(worker, tag, HOLDING_MAP_OUTPUT);
    end_steps(worker, tag);
    if (maps && keeps_maps)
        holding_suspend(worker, maps);
    else if (maps)
        exchange_close(&maps->exchange);
}

static void hold_dataset(struct worker *worker, struct step_tag tag, struct wire order)
{
    uint32_t round = (uint32_t)wire_get(&order);
    struct held_outputs *dataset = holdings_open(worker, tag, HOLDING_DATASET, wire_get(&order));
    if (dataset)
        holding_begin_round(worker, dataset, round, (uint32_t)wire_get(&order), 0);
}

static void serve(struct worker *worker, struct step_tag tag, struct wire order)
{
    struct held_outputs *held = holdings_find(worker, tag, (enum holding)wire_get(&order));
    struct attempt_id attempt = attempt_id_decode(&order);
    assert(held);
    worker->out_of_memory |= !outputs_serve(&held->exchange.outputs, attempt, wire_get(&order));
}

/* ---- Orders ---- */

void worker_follow(struct worker *worker, int leader, uint32_t term)
{
    worker->leader = leader;
    worker->term = term;
    end_steps(worker, (struct step_tag){ANY_JOB, ANY_STEP});
    struct buffer report = message_begin(term, REPORT_JOIN);
    wire_put(&report, worker->budget.slots);
    wire_put(&report, worker->budget.memory);
    wire_put_string(&report, worker->ready ? "" : worker->unready.message);
    holdings_offer(worker, &report);
    worker_report(worker, &report);
}

static void suffer_fault(struct worker *worker, struct wire order)
{
    uint64_t action = wire_get(&order);
    uint64_t amount = wire_get(&order);
    if (action == FAULT_KILL)
        raise(SIGKILL);
    else if (action == FAULT_PAUSE)
        spawner_pause_rank(worker->spawner, (int64_t)amount);
    else
        slots_slow_down(&worker->slots, (uint32_t)amount);
}

/* An attempt that has ended needs no answer, since its result says how long it was. */
static void cut_span(struct worker_step *step, struct wire order)
{
    struct attempt_id attempt = attempt_id_decode(&order);
    double kept = (double)wire_get(&order) / PROGRESS_SCALE;
    struct span_state span = slots_cut(&step->worker->slots, &step->work, attempt, kept);
    for (size_t i = 0; i < step->waiting.count; i++) {
        struct task_spec *spec = &step->waiting.items[i].spec;
        if (attempt_equal(spec->id, attempt)) {
            span_word unstarted;
            span_start(&unstarted, spec->splits);
            span = span_cut(&unstarted, 0, kept);
            spec->splits = span.splits;
        }
    }
    if (!span.splits)
        return;
    struct buffer report = step_message_begin(step->worker->term, REPORT_CUT, step->tag);
    attempt_id_encode(attempt, &report);
    wire_put(&report, span.splits);
    wire_put(&report, span.begun);
    worker_report(step->worker, &report);
}

/* For a step that has begun. */
static void obey_in_step(struct worker_step *step, enum message_type type, struct wire order)
{
    struct worker *worker = step->worker;
    struct held_outputs *maps = holdings_find(worker, step->tag, HOLDING_MAP_OUTPUT);
    struct buffer answer = {0};
    if (type == ORDER_LAUNCH) {
        attempt_queue(step, order.rest);
    } else if (type == ORDER_CUT) {
        cut_span(step, order);
    } else if (type == ORDER_KILL) {
        attempt_kill(step, attempt_id_decode(&order));
    } else if (type == ORDER_FORGET) {
        outputs_withdraw(&maps->exchange.outputs, (uint32_t)wire_get(&order));
    } else if (type == ORDER_REFETCH) {
        holding_begin_round(worker, maps, (uint32_t)wire_get(&order), maps->exchange.maps,
                            maps->exchange.reducers);
    } else if (type == ORDER_MAPS_DONE) {
        maps->maps_done = true;
    } else if (type == ORDER_FETCH) {
        step->for_driver = partition_place_decode(&order);
    } else {
        assert(type == ORDER_ANSWER);
        buffer_append(&answer, order.rest.data, order.rest.size);
        slots_answer(&worker->slots, &step->work, &answer);
    }
}

void worker_on_order(struct worker *worker, enum message_type type, struct wire order)
{
    if (type == ORDER_FAULT)
        suffer_fault(worker, order);
    else if (type == ORDER_SHUTDOWN)
        drop(worker, (struct step_tag){ANY_JOB, ANY_STEP});
    if (type < ORDER_BEGIN_STEP || worker->out_of_memory)
        return;
    struct step_tag tag = step_tag_decode(&order);
    struct worker_step *step = NULL;
    switch (type) {
    case ORDER_BEGIN_STEP:
        begin_step(worker, tag, order);
        break;
    case ORDER_END_STEP:
        end_step(worker, tag, wire_get(&order));
        break;
    case ORDER_HOLD:
        hold_dataset(worker, tag, order);
        break;
    case ORDER_SERVE:
        serve(worker, tag, order);
        break;
    case ORDER_DROP:
        drop(worker, tag);
        break;
    case ORDER_CLOSE:
        drop(worker, (struct step_tag){tag.job, ANY_STEP});
        break;
    default:
        step = type == ORDER_LAUNCH ? open_step(worker, tag) : find_step(worker, tag);
    }
    if (step)
        obey_in_step(step, type, order);
}

/* ---- Reports ---- */

static void put_progress(struct buffer *beat, const struct worker_step *step,
                         struct attempt_id attempt, double done, bool has_input)
{
    if (attempt.kind >= TASK_PLAN)
        return;
    step_tag_encode(step->tag, beat);
    attempt_id_encode(attempt, beat);
    wire_put(beat, (uint64_t)(done * PROGRESS_SCALE));
    wire_put(beat, has_input);
}

static void beat_if_due(struct worker *worker)
{
    int64_t since = *worker->now - worker->beat_at;
    int64_t longest = idle_beat(worker->settings->rank_timeout);
    /* Beats must not pile up for a leader that is not listening. */
    if (since < MIN(BUSY_BEAT, longest) ||
        links_waiting_for(worker->links, worker->leader) > BUSY_BEAT)
        return;
    struct buffer beat = message_begin(worker->term, REPORT_BEAT);
    size_t idle_size = beat.size;
    for (size_t s = 0; s < worker->steps.count; s++) {
        const struct worker_step *step = worker->steps.items[s];
        for (size_t i = 0; i < step->waiting.count; i++)
            put_progress(&beat, step, step->waiting.items[i].spec.id, 0, false);
    }
    for (uint32_t i = 0; i < worker->slots.count; i++) {
        const struct slot *slot = &worker->slots.all[i];
        if (slot->state == SLOT_BUSY)
            put_progress(&beat, (const struct worker_step *)slot->job, slot->attempt,
                         slot_progress(slot), true);
    }
    if (beat.size > idle_size || since >= longest) {
        worker_report(worker, &beat);
        worker->beat_at = *worker->now;
    }
    buffer_free(&beat);
}

/* The leader may hear a rank that this one cannot. Its own timeout comes first. */
static void report_unreachable_peers(struct worker *worker)
{
    int64_t timeout = worker->settings->rank_timeout;
    if (*worker->now - worker->checked_at < timeout)
        return;
    worker->checked_at = *worker->now;
    for (int peer = 0; peer < worker->world->size; peer++) {
        if (peer == worker->leader || links_is_abandoned(worker->links, peer) ||
            (!links_is_broken(worker->links, peer) &&
             links_waiting_for(worker->links, peer) < 2 * timeout))
            continue;
        struct buffer report = message_begin(worker->term, REPORT_UNREACHABLE);
        wire_put(&report, (uint64_t)peer);
        worker_report(worker, &report);
    }
}

bool worker_advance(struct worker *worker)
{
    bool moved = false;
    for (size_t i = 0; i < worker->steps.count; i++)
        moved |= attempts_start(worker->steps.items[i]);
    moved |= holdings_advance(worker);
    beat_if_due(worker);
    report_unreachable_peers(worker);
    return moved;
}
