#include "rank/worker.h"

#include "base/units.h"

#include <signal.h>

/* The scheduler takes a running attempt that misses several beats for a straggler. */
#define BUSY_BEAT (100 * MILLISECOND)

static void out_of_memory(struct worker *worker)
{
    struct error error;
    error_no_memory(&error);
    rank_give_up(worker->rank, &error);
}

static void report_result(struct worker *worker, struct attempt_id attempt,
                          const struct task_result *result, const char *printed)
{
    struct buffer report = message_begin(worker->rank, REPORT_RESULT);
    attempt_id_encode(attempt, &report);
    wire_put_string(&report, printed);
    task_result_encode(result, &report);
    message_send(worker->rank, worker->rank->leader, &report);
}

static void hold_map_output(struct worker *worker, struct work_ending *ending)
{
    struct map_output output = {.attempt = ending->attempt,
                                .digest = ending->result->outcome.digest,
                                .extents = *ending->extents};
    *ending->extents = (extent_list){0};
    segments_decode(&output.segments, &ending->product);
    if (!outputs_hold(&worker->exchange.outputs, &worker->space, output) || ending->product.failed)
        out_of_memory(worker);
}

static void on_work_ending(void *context, struct work_ending *ending)
{
    struct worker *worker = context;
    if (ending->planning) {
        struct buffer report = message_begin(worker->rank, REPORT_PLANNED);
        wire_put_string(&report, ending->printed);
        task_result_encode(ending->result, &report);
        buffer_append(&report, ending->product.rest.data, ending->product.rest.size);
        message_send(worker->rank, worker->rank->leader, &report);
        return;
    }
    if (!ending->result->failed && ending->attempt.kind == TASK_MAP && worker->job.reducers)
        hold_map_output(worker, ending);
    if (!worker->rank->leaving)
        report_result(worker, ending->attempt, ending->result, ending->printed);
}

void worker_init(struct worker *worker, struct rank *rank)
{
    const struct settings *settings = rank->settings;
    *worker = (struct worker){
        .rank = rank,
        .slots = {.spawner = &rank->spawner,
                  .budget = &worker->budget,
                  .space = &worker->space,
                  .now = &rank->now,
                  .rank = rank->world.rank,
                  .task_timeout = settings->task_timeout,
                  .on_ending = on_work_ending,
                  .context = worker},
        .exchange = {.strategy = exchange_strategy_find(settings->shuffle),
                     .world = &rank->world,
                     .links = rank->links,
                     .store = &worker->store,
                     .space = &worker->space,
                     .helper = &rank->helper,
                     .now = &rank->now},
    };
    struct budget *budget = &worker->budget;
    struct error *error = &worker->unready;
    worker->ready = !exchange_init(&worker->exchange, error) &&
                    !budget_plan(budget, settings, &rank->world, error) &&
                    !run_store_create(&worker->store, budget->arena, budget->scratch,
                                      budget->scratch_files, error) &&
                    !run_space_init(&worker->space, &worker->store, error) &&
                    !slots_init(&worker->slots, error);
    if (!worker->ready)
        budget->slots = 0;
}

static void remove_waiting(struct worker *worker, size_t index)
{
    struct waiting_attempt *removed = &worker->waiting.items[index];
    buffer_free(&removed->order);
    memmove(removed, removed + 1, (--worker->waiting.count - index) * sizeof *removed);
}

static void drop_all_work(struct worker *worker)
{
    while (worker->waiting.count)
        remove_waiting(worker, worker->waiting.count - 1);
    buffer_free(&worker->planning);
    slots_kill_all(&worker->slots);
}

void worker_free(struct worker *worker)
{
    while (worker->waiting.count)
        remove_waiting(worker, 0);
    ARRAY_FREE(&worker->waiting);
    slots_free(&worker->slots);
    exchange_free(&worker->exchange);
    run_space_free(&worker->space);
    run_store_close(&worker->store);
    job_spec_free(&worker->job);
    buffer_free(&worker->job_message);
    buffer_free(&worker->planning);
}

/* ---- Orders ---- */

static void begin_exchange(struct worker *worker, uint32_t refetches, uint32_t reducers)
{
    struct error error;
    struct exchange_tag tag = {worker->rank->epoch, refetches};
    if (exchange_begin(&worker->exchange, tag, worker->job.maps, reducers, &error))
        rank_give_up(worker->rank, &error);
}

/* The new master does not know what the old one accepted last, so nothing fetched is trusted. */
static void join_master(struct worker *worker)
{
    struct outputs *outputs = &worker->exchange.outputs;
    drop_all_work(worker);
    begin_exchange(worker, 0, 0);
    outputs_keep_for_offer(outputs);

    struct buffer report = message_begin(worker->rank, REPORT_JOIN);
    wire_put(&report, worker->budget.slots);
    wire_put(&report, worker->budget.memory);
    wire_put_string(&report, worker->ready ? "" : worker->unready.message);
    wire_put(&report, worker->job.layout);
    for (size_t i = 0; i < outputs->held.count; i++) {
        if (outputs->held.items[i].state == OUTPUT_KEPT) {
            wire_put(&report, outputs->held.items[i].attempt.task);
            wire_put(&report, outputs->held.items[i].digest);
        }
    }
    message_send(worker->rank, worker->rank->leader, &report);
}

static void take_job(struct worker *worker, faro_bytes encoded)
{
    uint64_t old_layout = worker->job.layout;
    struct error error;
    job_spec_free(&worker->job);
    buffer_free(&worker->job_message);
    buffer_append(&worker->job_message, encoded.data, encoded.size);
    if (job_spec_decode(&worker->job, buffer_bytes(&worker->job_message), &error)) {
        rank_give_up(worker->rank, &error);
        return;
    }
    if (worker->job.layout != old_layout)
        outputs_free(&worker->exchange.outputs, &worker->space);
    slots_set_job(&worker->slots, buffer_bytes(&worker->job_message));
    begin_exchange(worker, 0, worker->job.reducers);
}

static void queue_attempt(struct worker *worker, faro_bytes order)
{
    struct waiting_attempt attempt = {0};
    buffer_append(&attempt.order, order.data, order.size);
    task_spec_decode(&attempt.spec, &(struct wire){buffer_bytes(&attempt.order), false});
    if (attempt.order.failed || !ARRAY_PUSH(&worker->waiting, attempt)) {
        buffer_free(&attempt.order);
        out_of_memory(worker);
    }
}

static void kill_attempt(struct worker *worker, struct attempt_id attempt)
{
    for (size_t i = worker->waiting.count; i-- > 0;)
        if (attempt_equal(worker->waiting.items[i].spec.id, attempt))
            remove_waiting(worker, i);
    slots_kill(&worker->slots, attempt);
    if (attempt.kind == TASK_MAP)
        outputs_drop_pending(&worker->exchange.outputs, &worker->space, attempt);
}

static void suffer_fault(struct worker *worker, struct wire order)
{
    uint64_t action = wire_get(&order);
    uint64_t amount = wire_get(&order);
    if (action == FAULT_KILL)
        raise(SIGKILL);
    else if (action == FAULT_PAUSE)
        spawner_pause_rank(&worker->rank->spawner, (int64_t)amount);
    else
        slots_slow_down(&worker->slots, (uint32_t)amount);
}

void worker_on_order(struct worker *worker, enum message_type type, struct wire order)
{
    struct exchange *exchange = &worker->exchange;
    struct attempt_id attempt;
    switch (type) {
    case ORDER_LEAD:
        join_master(worker);
        break;
    case ORDER_PLAN:
        buffer_append(&worker->planning, order.rest.data, order.rest.size);
        if (worker->planning.failed)
            out_of_memory(worker);
        break;
    case ORDER_JOB:
        take_job(worker, order.rest);
        break;
    case ORDER_LAUNCH:
        queue_attempt(worker, order.rest);
        break;
    case ORDER_KILL:
        kill_attempt(worker, attempt_id_decode(&order));
        break;
    case ORDER_ACCEPT:
        attempt = attempt_id_decode(&order);
        if (!outputs_serve(&exchange->outputs, attempt, wire_get(&order)))
            out_of_memory(worker);
        break;
    case ORDER_FORGET:
        outputs_withdraw(&exchange->outputs, (uint32_t)wire_get(&order));
        break;
    case ORDER_REFETCH:
        begin_exchange(worker, exchange->tag.refetches + 1, worker->job.reducers);
        break;
    case ORDER_MAPS_DONE:
        exchange_maps_done(exchange);
        break;
    case ORDER_FAULT:
        suffer_fault(worker, order);
        break;
    case ORDER_SHUTDOWN:
        drop_all_work(worker);
        break;
    default:
        break;
    }
}

void worker_peer_lost(struct worker *worker, int peer)
{
    exchange_peer_lost(&worker->exchange, peer);
}

/* ---- Work ---- */

/* True if the attempt waits no longer. */
static bool try_to_start(struct worker *worker, const struct task_spec *spec)
{
    segment_list segments = {0};
    struct error error;
    int has_input = spec->id.kind == TASK_MAP ? 1
                                              : exchange_gather(&worker->exchange, spec->id.task,
                                                                spec->inputs, &segments, &error);
    struct task_result failure = {.failed = true, .cause = error.message, .damaged_map = NO_MAP};
    if (has_input > 0)
        slots_run_task(&worker->slots, spec, &segments);
    else if (has_input < 0)
        report_result(worker, spec->id, &failure, "");
    ARRAY_FREE(&segments);
    return has_input != 0;
}

static bool start_waiting(struct worker *worker)
{
    bool started = worker->planning.size && slots_have_room(&worker->slots);
    if (started) {
        slots_run_planning(&worker->slots, buffer_bytes(&worker->planning));
        buffer_free(&worker->planning);
    }
    for (size_t i = 0; i < worker->waiting.count && slots_have_room(&worker->slots);) {
        if (!try_to_start(worker, &worker->waiting.items[i].spec)) {
            i++;
            continue;
        }
        remove_waiting(worker, i);
        started = true;
    }
    return started;
}

static void put_progress(struct buffer *beat, struct attempt_id attempt, double done,
                         bool has_input)
{
    attempt_id_encode(attempt, beat);
    wire_put(beat, (uint64_t)(done * PROGRESS_SCALE));
    wire_put(beat, has_input);
}

static void beat_if_due(struct worker *worker)
{
    struct rank *rank = worker->rank;
    int64_t since = rank->now - worker->beat_at;
    int64_t longest = rank_idle_beat(rank);
    /* Beats must not pile up for a master that is not listening. */
    if (since < MIN(BUSY_BEAT, longest) || links_waiting_for(rank->links, rank->leader) > BUSY_BEAT)
        return;
    struct buffer beat = message_begin(rank, REPORT_BEAT);
    size_t idle_size = beat.size;
    for (size_t i = 0; i < worker->waiting.count; i++)
        put_progress(&beat, worker->waiting.items[i].spec.id, 0, false);
    for (uint32_t i = 0; i < worker->budget.slots; i++) {
        const struct slot *slot = &worker->slots.all[i];
        if (slot->state == SLOT_BUSY && !slot->planning)
            put_progress(&beat, slot->attempt, slot_progress(slot), true);
    }
    if (beat.size > idle_size || since >= longest) {
        links_post(rank->links, rank->leader, &beat);
        worker->beat_at = rank->now;
    }
    buffer_free(&beat);
}

/* The master may hear a rank that this one cannot. Its own timeout comes first. */
static void report_unreachable_peers(struct worker *worker)
{
    struct rank *rank = worker->rank;
    int64_t timeout = rank->settings->rank_timeout;
    if (rank->now - worker->checked_at < timeout)
        return;
    worker->checked_at = rank->now;
    for (int peer = 0; peer < rank->world.size; peer++) {
        if (peer == rank->leader || links_is_abandoned(rank->links, peer) ||
            (!links_is_broken(rank->links, peer) &&
             links_waiting_for(rank->links, peer) < 2 * timeout))
            continue;
        struct buffer report = message_begin(rank, REPORT_UNREACHABLE);
        wire_put(&report, (uint64_t)peer);
        message_send(rank, rank->leader, &report);
    }
}

bool worker_advance(struct worker *worker)
{
    bool moved = start_waiting(worker);
    moved |= exchange_advance(&worker->exchange);
    if (worker->exchange.out_of_memory)
        out_of_memory(worker);
    beat_if_due(worker);
    report_unreachable_peers(worker);
    return moved;
}
