/* A model of src/worker, and of the exchange: it obeys orders, holds what its attempts make, and
 * gathers their input from the ranks that it can reach and that are in the same round. */
#include "history/attempt_facts.h"
#include "parts.h"

#define BUSY_BEAT (100 * MILLISECOND)
#define MEMORY (64 * MIB)

static struct worker_step *step_at(struct rank *rank, struct step_tag tag)
{
    return &rank->worker.steps[tag.job - 1][tag.step];
}

static void report(struct rank *rank, struct buffer *message)
{
    link_send(rank, rank->worker.leader, message);
    buffer_free(message);
}

/* ---- Holdings ---- */

static void close_holding(struct model_holding *held)
{
    outputs_free(&held->outputs, NULL);
    held->is_open = false;
}

static void begin_round(struct rank *rank, struct model_holding *held, uint32_t round)
{
    held->term = rank->worker.term;
    held->round = round;
    memset(held->fetched, 0, sizeof held->fetched);
}

static void open_holding(struct rank *rank, struct model_holding *held, uint64_t layout,
                         uint32_t round)
{
    if (held->layout != layout)
        close_holding(held);
    held->is_open = true;
    held->layout = layout;
    begin_round(rank, held, round);
}

static void suspend(struct rank *rank, struct model_holding *held)
{
    begin_round(rank, held, 0);
    held->prefetches = false;
    outputs_keep_for_offer(&held->outputs);
}

static struct model_holding *holding_for(struct rank *rank, struct step_tag tag,
                                         struct attempt_id attempt)
{
    bool feeds_shuffle =
        attempt.kind == TASK_MAP && job_of(rank->sim, tag)->model->steps[tag.step].reducers;
    struct model_holding *held =
        &step_at(rank, tag)->holdings[feeds_shuffle ? HOLDING_MAP_OUTPUT : HOLDING_DATASET];
    return attempt.kind < TASK_PLAN && held->is_open ? held : NULL;
}

/* An output is taken whole, and only if none of its splits is here. A dataset's partition is its
 * own reader. */
static void pull(struct rank *rank, struct step_tag tag, enum holding holding, int peer,
                 uint32_t reader)
{
    struct model_holding *here = &step_at(rank, tag)->holdings[holding];
    const struct model_holding *there = &step_at(&rank->sim->ranks[peer], tag)->holdings[holding];
    if (!link_works(rank, peer)) {
        link_ping(rank, peer);
        return;
    }
    if (!there->is_open || there->term != here->term || there->round != here->round)
        return;
    for (size_t i = 0; i < there->outputs.served.count; i++) {
        const struct map_output *output =
            &there->outputs.held.items[there->outputs.served.items[i]];
        uint64_t *fetched = &here->fetched[reader][output->attempt.task];
        bool lacks_all = output->state == OUTPUT_SERVED;
        for (uint32_t split = 0; split < output->splits; split++)
            lacks_all &= !fetched[split];
        for (uint32_t split = 0; lacks_all && split < output->splits; split++)
            fetched[split] = digest_of_split(rank->sim, output, split);
    }
}

uint64_t worker_fetch(struct rank *rank, uint64_t job, struct partition_place place)
{
    struct step_tag tag = {job, place.step};
    struct model_holding *held = &step_at(rank, tag)->holdings[HOLDING_DATASET];
    if (!held->is_open)
        return 0;
    pull(rank, tag, HOLDING_DATASET, place.holder, place.partition);
    return held->fetched[place.partition][place.partition];
}

static void pull_maps(struct rank *rank, struct step_tag tag, uint32_t reducer)
{
    for (int peer = 0; peer < rank->world.size; peer++)
        pull(rank, tag, HOLDING_MAP_OUTPUT, peer, reducer);
}

static void prefetch(struct rank *rank, struct step_tag tag)
{
    struct reducer_range home = reducers_at_home(
        rank->index, rank->world.size, job_of(rank->sim, tag)->model->steps[tag.step].reducers);
    for (uint32_t reducer = home.first; reducer < home.past; reducer++)
        pull_maps(rank, tag, reducer);
}

/* ---- Attempts ---- */

static void remove_attempt(struct model_worker *worker, size_t index)
{
    struct model_attempt *removed = &worker->attempts.items[index];
    buffer_free(&removed->order);
    memmove(removed, removed + 1, (--worker->attempts.count - index) * sizeof *removed);
}

static void queue_attempt(struct rank *rank, struct step_tag tag, faro_bytes order)
{
    struct model_worker *worker = &rank->worker;
    struct model_attempt attempt = {.tag = tag};
    buffer_append(&attempt.order, order.data, order.size);
    task_spec_decode(&attempt.spec, &(struct wire){buffer_bytes(&attempt.order), false});
    span_start(&attempt.span, attempt.spec.splits);
    must(ARRAY_PUSH(&worker->attempts, attempt));
    if (attempt.spec.id.kind >= TASK_PLAN)
        return;
    uint32_t busy = 0;
    for (size_t i = 0; i < worker->attempts.count; i++)
        busy += worker->attempts.items[i].spec.id.kind < TASK_PLAN;
    require(rank->sim, busy <= rank->sim->scenario->slots[rank->index],
            "rank %d has more attempts than slots", rank->index);
    require(rank->sim, step_at(rank, tag)->has_begun, "an attempt's step has not begun");
    rank->sim->outcome.attempts[tag.step][attempt.spec.id.kind]++;
}

static void kill_attempt(struct rank *rank, struct step_tag tag, struct attempt_id id)
{
    struct model_worker *worker = &rank->worker;
    for (size_t i = worker->attempts.count; i-- > 0;)
        if (step_tag_equal(worker->attempts.items[i].tag, tag) &&
            attempt_equal(worker->attempts.items[i].spec.id, id))
            remove_attempt(worker, i);
    if (holding_for(rank, tag, id))
        outputs_drop_pending(&holding_for(rank, tag, id)->outputs, NULL, id);
}

static double progress_of(const struct rank *rank, const struct model_attempt *attempt)
{
    if (attempt->ends <= attempt->began)
        return 0;
    double of_split =
        (double)(rank->now - attempt->began) / (double)(attempt->ends - attempt->began);
    return span_read(&attempt->span).begun - 1 + MIN(of_split, 0.999);
}

static void cut_span(struct rank *rank, struct step_tag tag, struct wire order)
{
    struct attempt_id id = attempt_id_decode(&order);
    double kept = (double)wire_get(&order) / PROGRESS_SCALE;
    for (size_t i = 0; i < rank->worker.attempts.count; i++) {
        struct model_attempt *attempt = &rank->worker.attempts.items[i];
        if (!step_tag_equal(attempt->tag, tag) || !attempt_equal(attempt->spec.id, id))
            continue;
        struct span_state span = span_cut(&attempt->span, progress_of(rank, attempt), kept);
        struct buffer message = step_message_begin(rank->worker.term, REPORT_CUT, tag);
        attempt_id_encode(id, &message);
        wire_put(&message, span.splits);
        wire_put(&message, span.begun);
        report(rank, &message);
    }
}

static bool gather_partitions(struct rank *rank, uint64_t job, faro_bytes places,
                              struct value *value)
{
    bool has_all = true;
    for (struct wire rest = {places, false}; rest.rest.size;) {
        uint64_t digest = worker_fetch(rank, job, partition_place_decode(&rest));
        if (digest)
            value_add(value, value_of(rank->sim, digest));
        has_all &= digest != 0;
    }
    return has_all;
}

struct value worker_value_of_split(struct rank *rank, const struct model_attempt *attempt,
                                   uint32_t index)
{
    if (!index)
        return attempt->value;
    struct value value = value_begin(
        (struct model_task){attempt->tag.step, TASK_MAP, attempt->spec.id.task + index});
    value_add(&value, value_of(rank->sim, step_at(rank, attempt->tag)->shared));
    return value;
}

static bool gather(struct rank *rank, struct model_attempt *attempt)
{
    const struct task_spec *spec = &attempt->spec;
    struct worker_step *step = step_at(rank, attempt->tag);
    struct value *value = &attempt->value;
    *value = value_begin((struct model_task){attempt->tag.step, spec->id.kind, spec->id.task});
    if (spec->id.kind == TASK_MAP) {
        value_add(value, value_of(rank->sim, step->shared));
        bool has_own = gather_partitions(rank, attempt->tag.job, spec->partitions, value);
        return gather_partitions(rank, attempt->tag.job, spec->broadcast, value) && has_own;
    }
    if (spec->id.kind != TASK_REDUCE)
        return true;
    pull_maps(rank, attempt->tag, spec->id.task);
    const uint64_t *fetched = step->holdings[HOLDING_MAP_OUTPUT].fetched[spec->id.task];
    uint32_t count = 0;
    for (uint32_t map = 0; map < MAX_TASKS; map++) {
        if (fetched[map])
            value_add(value, value_of(rank->sim, fetched[map]));
        count += fetched[map] != 0;
    }
    return count >= spec->inputs;
}

void worker_report_result(struct rank *rank, const struct model_attempt *attempt,
                          struct task_result *result)
{
    struct attempt_id id = attempt->spec.id;
    struct model_holding *held = holding_for(rank, attempt->tag, id);
    trace(rank, "job %d, step %u: %s %u.%u %s", (int)attempt->tag.job, attempt->tag.step,
          task_kind_name(id.kind), id.task, id.number, result->failed ? result->cause : "is done");
    if (held && !result->failed)
        must(outputs_hold(
            &held->outputs, NULL,
            (struct map_output){id, MAX(result->splits, 1), .digest = result->outcome.digest}));
    struct buffer message = step_message_begin(rank->worker.term, REPORT_RESULT, attempt->tag);
    attempt_id_encode(id, &message);
    wire_put_string(&message, "");
    attempt_facts_encode(&(struct attempt_facts){0}, &message);
    task_result_encode(result, &message);
    report(rank, &message);
    counters_free(&result->outcome.counters);
}

/* ---- Orders ---- */

static void end_step(struct rank *rank, struct step_tag tag)
{
    step_at(rank, tag)->has_begun = false;
    for (size_t i = rank->worker.attempts.count; i-- > 0;)
        if (step_tag_equal(rank->worker.attempts.items[i].tag, tag))
            remove_attempt(&rank->worker, i);
}

static void drop(struct rank *rank, struct step_tag tag)
{
    end_step(rank, tag);
    close_holding(&step_at(rank, tag)->holdings[HOLDING_MAP_OUTPUT]);
    close_holding(&step_at(rank, tag)->holdings[HOLDING_DATASET]);
}

static void offer(struct rank *rank, struct step_tag tag, enum holding holding, struct buffer *to)
{
    struct model_holding *held = &step_at(rank, tag)->holdings[holding];
    struct buffer outputs = {0};
    if (!held->is_open)
        return;
    suspend(rank, held);
    wire_put(&outputs, holding);
    wire_put(&outputs, held->layout);
    for (size_t i = 0; i < held->outputs.held.count; i++) {
        if (held->outputs.held.items[i].state == OUTPUT_KEPT) {
            wire_put(&outputs, held->outputs.held.items[i].attempt.task);
            wire_put(&outputs, held->outputs.held.items[i].digest);
            wire_put(&outputs, held->outputs.held.items[i].splits);
        }
    }
    step_tag_encode(tag, to);
    wire_put_bytes(to, buffer_bytes(&outputs));
    buffer_free(&outputs);
}

static void follow(struct rank *rank, int leader)
{
    rank->worker.leader = leader;
    rank->worker.term = rank_cluster(rank)->term;
    trace(rank, "follows rank %d in term %u", leader, rank->worker.term);
    struct buffer message = message_begin(rank->worker.term, REPORT_JOIN);
    wire_put(&message, rank->sim->scenario->slots[rank->index]);
    wire_put(&message, MEMORY);
    wire_put_string(&message, "");
    for (struct step_tag tag = {.job = 1}; tag.job <= MAX_JOBS; tag.job++) {
        for (tag.step = 0; tag.step < STEPS; tag.step++) {
            end_step(rank, tag);
            offer(rank, tag, HOLDING_MAP_OUTPUT, &message);
            offer(rank, tag, HOLDING_DATASET, &message);
        }
    }
    report(rank, &message);
}

static void begin_step(struct rank *rank, struct step_tag tag, struct wire order)
{
    struct worker_step *step = step_at(rank, tag);
    struct model_holding *maps = &step->holdings[HOLDING_MAP_OUTPUT];
    struct job_spec spec = {0};
    uint32_t round = (uint32_t)wire_get(&order);
    wire_get_string(&order);
    maps->prefetches = wire_get(&order);
    must(!job_spec_decode(&spec, order.rest, &(struct error){0}));
    require(rank->sim, !step->has_begun, "step %u begins twice", tag.step);
    step->has_begun = true;
    memcpy(&step->shared, spec.attachment.data, sizeof step->shared);
    open_holding(rank, maps, spec.layout, round);
    job_spec_free(&spec);
}

static void serve(struct rank *rank, struct step_tag tag, struct wire order)
{
    enum holding holding = (enum holding)wire_get(&order);
    struct model_holding *held = &step_at(rank, tag)->holdings[holding];
    struct attempt_id attempt = attempt_id_decode(&order);
    bool was_offered = wire_get(&order);
    size_t served = held->outputs.served.count;
    if (was_offered)
        remark(rank, "serves a %s that it offered",
               holding == HOLDING_DATASET ? "partition" : "map");
    must(outputs_serve(&held->outputs, attempt, was_offered));
    require(rank->sim, held->is_open && held->outputs.served.count > served,
            "rank %d is to serve what it does not hold, of step %u", rank->index, tag.step);
    if (was_offered && held->outputs.served.count > served &&
        held->outputs.held.items[held->outputs.served.items[served]].splits > 1)
        remark(rank, "serves a span that it offered");
}

static void answer_driver(struct rank *rank, struct step_tag tag, enum message_type type,
                          struct wire order)
{
    for (size_t i = 0; i < rank->worker.attempts.count; i++) {
        struct model_attempt *attempt = &rank->worker.attempts.items[i];
        if (attempt->tag.job != tag.job || attempt->spec.id.kind != TASK_PLAN)
            continue;
        require(rank->sim,
                attempt->driver.awaits &&
                    (type == ORDER_FETCH) == (attempt->driver.awaits == AWAITS_PARTITION),
                "the driver gets an answer to what it has not asked");
        if (type == ORDER_FETCH)
            attempt->driver.fetches = partition_place_decode(&order);
        else
            driver_take_answer(rank, attempt, order);
    }
}

void worker_obey(struct rank *rank, int leader, enum message_type type, struct wire order)
{
    if (type == ORDER_LEAD)
        follow(rank, leader);
    else if (type == ORDER_FAULT)
        rank_crash(rank);
    if (type < ORDER_BEGIN_STEP)
        return;
    struct step_tag tag = step_tag_decode(&order);
    struct worker_step *step = step_at(rank, tag);
    struct model_holding *maps = &step->holdings[HOLDING_MAP_OUTPUT];
    uint32_t round;
    switch (type) {
    case ORDER_BEGIN_STEP:
        begin_step(rank, tag, order);
        break;
    case ORDER_LAUNCH:
        queue_attempt(rank, tag, order.rest);
        break;
    case ORDER_CUT:
        cut_span(rank, tag, order);
        break;
    case ORDER_KILL:
        kill_attempt(rank, tag, attempt_id_decode(&order));
        break;
    case ORDER_SERVE:
        serve(rank, tag, order);
        break;
    case ORDER_FORGET:
        outputs_withdraw(&maps->outputs, (uint32_t)wire_get(&order));
        break;
    case ORDER_REFETCH:
        begin_round(rank, maps, (uint32_t)wire_get(&order));
        break;
    case ORDER_END_STEP:
        end_step(rank, tag);
        if (wire_get(&order))
            suspend(rank, maps);
        else
            close_holding(maps);
        break;
    case ORDER_HOLD:
        round = (uint32_t)wire_get(&order);
        open_holding(rank, &step->holdings[HOLDING_DATASET], wire_get(&order), round);
        break;
    case ORDER_DROP:
        drop(rank, tag);
        break;
    case ORDER_CLOSE:
        for (tag.step = 0; tag.step < STEPS; tag.step++)
            drop(rank, tag);
        break;
    case ORDER_ANSWER:
    case ORDER_FETCH:
        answer_driver(rank, tag, type, order);
        break;
    default:
        break;
    }
}

/* ---- Of its own accord ---- */

static void beat_if_due(struct rank *rank)
{
    struct model_worker *worker = &rank->worker;
    int64_t interval = worker->attempts.count ? BUSY_BEAT : idle_beat(rank->sim->scenario->timeout);
    if (rank->now - worker->beat_at < interval ||
        link_waiting_for(rank, worker->leader) > BUSY_BEAT)
        return;
    worker->beat_at = rank->now;
    struct buffer beat = message_begin(worker->term, REPORT_BEAT);
    for (size_t i = 0; i < worker->attempts.count; i++) {
        const struct model_attempt *attempt = &worker->attempts.items[i];
        if (attempt->spec.id.kind >= TASK_PLAN)
            continue;
        step_tag_encode(attempt->tag, &beat);
        attempt_id_encode(attempt->spec.id, &beat);
        wire_put(&beat, (uint64_t)(progress_of(rank, attempt) * PROGRESS_SCALE));
        wire_put(&beat, attempt->has_input);
    }
    report(rank, &beat);
    for (struct step_tag tag = {.job = 1}; tag.job <= MAX_JOBS; tag.job++)
        for (tag.step = 0; tag.step < STEPS; tag.step++)
            if (step_at(rank, tag)->has_begun &&
                step_at(rank, tag)->holdings[HOLDING_MAP_OUTPUT].prefetches)
                prefetch(rank, tag);
}

static void report_unreachable_peers(struct rank *rank)
{
    int64_t timeout = rank->sim->scenario->timeout;
    if (rank->now - rank->worker.checked_at < timeout)
        return;
    rank->worker.checked_at = rank->now;
    for (int peer = 0; peer < rank->world.size; peer++) {
        if (peer == rank->worker.leader || link_waiting_for(rank, peer) < 2 * timeout)
            continue;
        struct buffer message = message_begin(rank->worker.term, REPORT_UNREACHABLE);
        wire_put(&message, (uint64_t)peer);
        report(rank, &message);
    }
}

void worker_go_on(struct rank *rank)
{
    struct model_worker *worker = &rank->worker;
    for (size_t i = 0; i < worker->attempts.count;) {
        struct model_attempt *attempt = &worker->attempts.items[i];
        attempt->has_input = attempt->has_input || gather(rank, attempt);
        if (attempt->has_input &&
            (attempt->spec.id.kind == TASK_PLAN ? driver_go_on : executor_go_on)(rank, attempt))
            remove_attempt(worker, i);
        else
            i++;
    }
    beat_if_due(rank);
    report_unreachable_peers(rank);
}

void worker_clear(struct model_worker *worker)
{
    while (worker->attempts.count)
        remove_attempt(worker, 0);
    ARRAY_FREE(&worker->attempts);
    for (int job = 0; job < MAX_JOBS; job++)
        for (int step = 0; step < STEPS; step++)
            for (int holding = 0; holding < 2; holding++)
                close_holding(&worker->steps[job][step].holdings[holding]);
}
