#include "rank/share.h"

#include "base/clock.h"
#include "rank/worker.h"

static struct buffer begin_report(const struct share *share, enum message_type type)
{
    return job_message_begin(share->worker->rank, type, share->tag);
}

static void send_report(const struct share *share, struct buffer *report)
{
    message_send(share->worker->rank, share->worker->rank->leader, report);
}

static void report_result(struct share *share, struct attempt_id attempt,
                          const struct task_result *result, const char *printed,
                          const struct attempt_facts *facts)
{
    struct buffer report = begin_report(share, REPORT_RESULT);
    attempt_id_encode(attempt, &report);
    wire_put_string(&report, printed);
    attempt_facts_encode(facts, &report);
    task_result_encode(result, &report);
    send_report(share, &report);
}

static uint64_t size_in_scratch(const struct segment *segment)
{
    return segment->extent.medium == MEDIUM_ARENA ? 0 : segment->extent.size;
}

static void hold_output(struct exchange *exchange, struct work_ending *ending)
{
    struct map_output output = {.attempt = ending->attempt,
                                .digest = ending->result->outcome.digest,
                                .extents = *ending->extents};
    *ending->extents = (extent_list){0};
    segments_decode(&output.segments, &ending->product);
    for (size_t i = 0; i < output.segments.count; i++) {
        output.segments.items[i].origin = (uint32_t)exchange->world->rank;
        ending->facts.scratch += size_in_scratch(&output.segments.items[i]);
    }
    exchange->out_of_memory |=
        !outputs_hold(&exchange->outputs, exchange->space, output) || ending->product.failed;
}

/* The share that holds an attempt's output, or NULL if that is a part file. */
static struct share *holder_of(struct share *share, struct attempt_id attempt)
{
    if (attempt.kind != final_kind(share->spec.reducers))
        return share;
    return share->spec.step ? worker_find_share(share->worker, KEPT_SHARE(share->tag.number))
                            : NULL;
}

static void on_question(struct slot_job *work, faro_bytes question, const char *printed)
{
    struct buffer report = begin_report((struct share *)work, REPORT_QUESTION);
    wire_put_string(&report, printed);
    buffer_append(&report, question.data, question.size);
    send_report((struct share *)work, &report);
}

static void on_work_ending(struct slot_job *work, struct work_ending *ending)
{
    struct share *share = (struct share *)work;
    if (ending->planning) {
        struct buffer report = begin_report(share, REPORT_PLANNED);
        wire_put_string(&report, ending->printed);
        task_result_encode(ending->result, &report);
        buffer_append(&report, ending->product.rest.data, ending->product.rest.size);
        send_report(share, &report);
        return;
    }
    struct share *holder = holder_of(share, ending->attempt);
    if (!ending->result->failed && holder)
        hold_output(&holder->exchange, ending);
    if (!share->worker->rank->leaving && !(holder && holder->exchange.out_of_memory))
        report_result(share, ending->attempt, ending->result, ending->printed, &ending->facts);
}

struct share *share_create(struct worker *worker, uint64_t number)
{
    struct rank *rank = worker->rank;
    struct share *share = calloc(1, sizeof *share);
    if (!share)
        return NULL;
    *share = (struct share){
        .work = {.on_ending = on_work_ending, .on_question = on_question},
        .worker = worker,
        .tag.number = number,
        .exchange = {.strategy = exchange_strategy_find(PULL_EXCHANGE),
                     .world = &rank->world,
                     .links = rank->links,
                     .sites = rank->sites,
                     .topic = TOPIC_JOBS + number,
                     .store = &worker->store,
                     .space = &worker->space,
                     .helper = &rank->helper,
                     .now = &rank->now},
    };
    struct error error;
    if (!exchange_init(&share->exchange, &error))
        return share;
    share_destroy(share);
    return NULL;
}

static void remove_waiting(struct share *share, size_t index)
{
    struct waiting_attempt *removed = &share->waiting.items[index];
    buffer_free(&removed->order);
    memmove(removed, removed + 1, (--share->waiting.count - index) * sizeof *removed);
}

static void drop_all_work(struct share *share)
{
    while (share->waiting.count)
        remove_waiting(share, share->waiting.count - 1);
    buffer_free(&share->planning);
    share->for_driver.share = 0;
    slots_kill_job(&share->worker->slots, &share->work);
}

void share_close(struct share *share)
{
    drop_all_work(share);
    exchange_close(&share->exchange);
}

void share_destroy(struct share *share)
{
    while (share->waiting.count)
        remove_waiting(share, share->waiting.count - 1);
    ARRAY_FREE(&share->waiting);
    exchange_free(&share->exchange);
    job_spec_free(&share->spec);
    buffer_free(&share->job_message);
    buffer_free(&share->planning);
    free(share);
}

/* ---- Orders ---- */

static void begin_exchange(struct share *share, uint32_t refetches, uint32_t reducers)
{
    struct error error;
    struct exchange_tag tag = {share->tag.epoch, refetches};
    if (exchange_begin(&share->exchange, tag, share->spec.maps, reducers, &error))
        rank_give_up(share->worker->rank, &error);
}

/* The new master does not know what the old one accepted last, so nothing fetched is trusted. */
void share_offer(struct share *share, struct buffer *offers)
{
    struct outputs *outputs = &share->exchange.outputs;
    drop_all_work(share);
    begin_exchange(share, 0, 0);
    outputs_keep_for_offer(outputs);
    wire_put(offers, share->spec.layout);
    for (size_t i = 0; i < outputs->held.count; i++) {
        if (outputs->held.items[i].state == OUTPUT_KEPT) {
            wire_put(offers, outputs->held.items[i].attempt.task);
            wire_put(offers, outputs->held.items[i].digest);
        }
    }
}

static void take_job(struct share *share, struct wire order)
{
    struct exchange *exchange = &share->exchange;
    const struct exchange_strategy *strategy = exchange_strategy_find(wire_get_string(&order));
    uint64_t old_layout = share->spec.layout;
    struct error error;
    job_spec_free(&share->spec);
    buffer_free(&share->job_message);
    buffer_append(&share->job_message, order.rest.data, order.rest.size);
    struct wire message = {buffer_bytes(&share->job_message), false};
    wire_get_string(&message);
    if (job_spec_decode(&share->spec, message.rest, &error)) {
        rank_give_up(share->worker->rank, &error);
        return;
    }
    if (share->spec.layout != old_layout)
        outputs_free(&exchange->outputs, exchange->space);
    if (exchange->undisturbed)
        exchange->strategy = strategy;
    slots_set_spec(&share->worker->slots, &share->work, buffer_bytes(&share->job_message));
    begin_exchange(share, 0, share->spec.reducers);
}

static bool queue_attempt(struct share *share, faro_bytes order)
{
    struct waiting_attempt attempt = {0};
    buffer_append(&attempt.order, order.data, order.size);
    task_spec_decode(&attempt.spec, &(struct wire){buffer_bytes(&attempt.order), false});
    if (!attempt.order.failed && ARRAY_PUSH(&share->waiting, attempt))
        return true;
    buffer_free(&attempt.order);
    return false;
}

static void kill_attempt(struct share *share, struct attempt_id attempt)
{
    for (size_t i = share->waiting.count; i-- > 0;)
        if (attempt_equal(share->waiting.items[i].spec.id, attempt))
            remove_waiting(share, i);
    slots_kill(&share->worker->slots, &share->work, attempt);
    struct share *holder = holder_of(share, attempt);
    if (holder)
        outputs_drop_pending(&holder->exchange.outputs, holder->exchange.space, attempt);
}

void share_on_order(struct share *share, enum message_type type, struct wire order)
{
    struct exchange *exchange = &share->exchange;
    struct attempt_id attempt;
    struct buffer answer = {0};
    bool has_memory = true;
    switch (type) {
    case ORDER_PLAN:
        drop_all_work(share);
        job_conditions_decode(&share->work.conditions, &order);
        buffer_append(&share->planning, order.rest.data, order.rest.size);
        has_memory = !share->planning.failed;
        break;
    case ORDER_JOB:
        job_conditions_decode(&share->work.conditions, &order);
        take_job(share, order);
        break;
    case ORDER_LAUNCH:
        has_memory = queue_attempt(share, order.rest);
        break;
    case ORDER_KILL:
        kill_attempt(share, attempt_id_decode(&order));
        break;
    case ORDER_ACCEPT:
        attempt = attempt_id_decode(&order);
        has_memory = outputs_serve(&exchange->outputs, attempt, wire_get(&order));
        break;
    case ORDER_FORGET:
        outputs_withdraw(&exchange->outputs, (uint32_t)wire_get(&order));
        break;
    case ORDER_REFETCH:
        begin_exchange(share, exchange->tag.refetches + 1, share->spec.reducers);
        break;
    case ORDER_KEEP:
        share->spec.maps = (uint32_t)wire_get(&order);
        begin_exchange(share, 0, 0);
        break;
    case ORDER_ANSWER:
        buffer_append(&answer, order.rest.data, order.rest.size);
        slots_answer(&share->worker->slots, &share->work, &answer);
        break;
    case ORDER_FETCH:
        share->for_driver.share = wire_get(&order);
        share->for_driver.part = (uint32_t)wire_get(&order);
        share->for_driver.holder = (int)wire_get(&order);
        break;
    case ORDER_MAPS_DONE:
        share->maps_done = true;
        break;
    default:
        share_close(share);
        break;
    }
    if (!has_memory)
        rank_run_out_of_memory(share->worker->rank);
}

/* ---- Work ---- */

/* As exchange_gather. */
static int fetch_kept(const struct share *share, struct kept_part wanted, segment_list *segments,
                      struct error *error)
{
    struct share *holder = worker_find_share(share->worker, wanted.share);
    if (!holder)
        return error_set(error, "it was lost with its rank");
    return exchange_fetch(&holder->exchange, wanted.part, wanted.holder, segments, error);
}

/* A part that is lost on the way is asked for again. */
static bool fetch_for_driver(struct share *share)
{
    segment_list segments = {0};
    struct error error;
    struct buffer answer = {0};
    bool is_lost = !worker_find_share(share->worker, share->for_driver.share);
    int status = fetch_kept(share, share->for_driver, &segments, &error);
    if (status) {
        share->for_driver.share = 0;
        wire_put(&answer, is_lost);
        wire_put_string(&answer, status < 0 ? error.message : "");
        segments_encode(&segments, &answer);
        slots_answer(&share->worker->slots, &share->work, &answer);
    }
    ARRAY_FREE(&segments);
    return status != 0;
}

static void measure_input(const segment_list *segments, int ranks, struct attempt_facts *facts)
{
    for (size_t i = 0; i < segments->count; i++) {
        const struct segment *segment = &segments->items[i];
        uint32_t group = segment->origin % (uint32_t)ranks / ranks_per_group((uint32_t)ranks);
        facts->sources[group] += segment->extent.size;
        facts->group_count = MAX(facts->group_count, group + 1);
        facts->scratch += size_in_scratch(segment);
    }
}

/* True if the attempt waits no longer. */
static bool try_to_start(struct share *share, struct waiting_attempt *attempt)
{
    const struct task_spec *spec = &attempt->spec;
    segment_list segments = {0};
    struct error error;
    int has_input = 1;
    if (spec->id.kind == TASK_REDUCE)
        has_input =
            exchange_gather(&share->exchange, spec->id.task, spec->inputs, &segments, &error);
    else if (spec->source)
        has_input = fetch_kept(share, (struct kept_part){spec->source, spec->id.task, spec->holder},
                               &segments, &error);
    struct task_result failure = {.failed = true, .cause = error.message, .damaged_map = NO_MAP};
    struct attempt_facts facts = {0};
    if (has_input && attempt->waits_since)
        facts.waited = clock_now() - attempt->waits_since;
    measure_input(&segments, share->exchange.world->size, &facts);
    if (has_input > 0)
        slots_run_task(&share->worker->slots, &share->work, spec, &segments, &facts);
    else if (has_input < 0)
        report_result(share, spec->id, &failure, "", &facts);
    else if (!attempt->waits_since)
        attempt->waits_since = clock_now();
    ARRAY_FREE(&segments);
    return has_input != 0;
}

bool share_start_waiting(struct share *share)
{
    struct slots *slots = &share->worker->slots;
    bool started = share->planning.size && slots_can_plan(slots, &share->work);
    if (started) {
        slots_run_planning(slots, &share->work, buffer_bytes(&share->planning));
        buffer_free(&share->planning);
    }
    started |= share->for_driver.share && fetch_for_driver(share);
    for (size_t i = 0; i < share->waiting.count && slots_make_room(slots, &share->work);) {
        if (!try_to_start(share, &share->waiting.items[i])) {
            i++;
            continue;
        }
        remove_waiting(share, i);
        started = true;
    }
    return started;
}
