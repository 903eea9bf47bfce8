#include "worker/holdings.h"

#include "history/job_state.h"

#define STEP_BITS 20
_Static_assert(MAX_STEPS < 1 << STEP_BITS, "each step needs a topic of its own");

struct held_outputs *holdings_find(const struct worker *worker, struct step_tag tag,
                                   enum holding holding)
{
    for (size_t i = worker->holdings.count; i-- > 0;) {
        struct held_outputs *held = worker->holdings.items[i];
        if (step_tag_equal(held->tag, tag) && held->holding == holding && !held->exchange.closed)
            return held;
    }
    return NULL;
}

static void destroy(struct held_outputs *held)
{
    exchange_free(&held->exchange);
    free(held);
}

static struct held_outputs *add(struct worker *worker, struct step_tag tag, enum holding holding)
{
    struct held_outputs *held = malloc(sizeof *held);
    struct error ignored;
    if (!held)
        return NULL;
    *held = (struct held_outputs){
        tag, holding,
        .exchange = {.strategy = exchange_strategy_find(PULL_EXCHANGE),
                     .world = worker->world,
                     .links = worker->links,
                     .sites = worker->sites,
                     .topic = TOPIC_EXCHANGES + 2 * (tag.job << STEP_BITS | tag.step) + holding,
                     .store = &worker->store,
                     .space = &worker->space,
                     .helper = worker->helper,
                     .now = worker->now}};
    /* NOLINTNEXTLINE(bugprone-sizeof-expression) */
    if (!exchange_init(&held->exchange, &ignored) && ARRAY_PUSH(&worker->holdings, held))
        return held;
    destroy(held);
    return NULL;
}

struct held_outputs *holdings_open(struct worker *worker, struct step_tag tag, enum holding holding,
                                   uint64_t layout)
{
    struct held_outputs *held = holdings_find(worker, tag, holding);
    if (!held && !(held = add(worker, tag, holding))) {
        worker->out_of_memory = true;
        return NULL;
    }
    if (held->layout != layout)
        outputs_free(&held->exchange.outputs, &worker->space);
    held->layout = layout;
    return held;
}

void holding_begin_round(struct worker *worker, struct held_outputs *held, uint32_t round,
                         uint32_t tasks, uint32_t reducers)
{
    struct error ignored;
    struct exchange_tag tag = {worker->term, round};
    worker->out_of_memory |= exchange_begin(&held->exchange, tag, tasks, reducers, &ignored) != 0;
}

void holding_suspend(struct worker *worker, struct held_outputs *held)
{
    holding_begin_round(worker, held, 0, 0, 0);
    outputs_keep_for_offer(&held->exchange.outputs);
}

/* The new master does not know what the old one accepted last, so nothing fetched is trusted. */
void holdings_offer(struct worker *worker, struct buffer *report)
{
    for (size_t i = 0; i < worker->holdings.count; i++) {
        struct held_outputs *held = worker->holdings.items[i];
        const struct outputs *outputs = &held->exchange.outputs;
        if (held->exchange.closed)
            continue;
        holding_suspend(worker, held);
        struct buffer offer = {0};
        wire_put(&offer, held->holding);
        wire_put(&offer, held->layout);
        for (size_t o = 0; o < outputs->held.count; o++) {
            if (outputs->held.items[o].state == OUTPUT_KEPT) {
                wire_put(&offer, outputs->held.items[o].attempt.task);
                wire_put(&offer, outputs->held.items[o].digest);
                wire_put(&offer, outputs->held.items[o].splits);
            }
        }
        step_tag_encode(held->tag, report);
        wire_put_bytes(report, buffer_bytes(&offer));
        report->failed |= offer.failed;
        buffer_free(&offer);
    }
}

void holdings_free(struct worker *worker)
{
    for (size_t i = 0; i < worker->holdings.count; i++)
        destroy(worker->holdings.items[i]);
    ARRAY_FREE(&worker->holdings);
}

void holdings_on_peer_lost(struct worker *worker, int peer)
{
    for (size_t i = 0; i < worker->holdings.count; i++)
        exchange_peer_lost(&worker->holdings.items[i]->exchange, peer);
}

/* A step's collective waits for those of earlier steps, so that all ranks keep one order. */
bool holdings_advance(struct worker *worker)
{
    bool moved = false, in_collective = false;
    size_t kept = 0;
    for (size_t i = 0; i < worker->holdings.count; i++) {
        struct held_outputs *held = worker->holdings.items[i];
        struct exchange *exchange = &held->exchange;
        if (held->maps_done && !in_collective) {
            held->maps_done = false;
            exchange_maps_done(exchange);
        }
        moved |= exchange_advance(exchange);
        in_collective |= exchange->alltoall != NULL;
        worker->left_collective |= exchange->left_collective;
        worker->out_of_memory |= exchange->out_of_memory;
        if (exchange->closed && !held->maps_done && exchange_is_quiet(exchange))
            destroy(held);
        else
            worker->holdings.items[kept++] = held;
    }
    worker->holdings.count = kept;
    return moved;
}

bool holdings_are_busy(const struct worker *worker)
{
    for (size_t i = 0; i < worker->holdings.count; i++)
        if (exchange_is_busy(&worker->holdings.items[i]->exchange))
            return true;
    return false;
}

bool holdings_are_in_collective(const struct worker *worker)
{
    for (size_t i = 0; i < worker->holdings.count; i++)
        if (worker->holdings.items[i]->exchange.alltoall || worker->holdings.items[i]->maps_done)
            return true;
    return false;
}
