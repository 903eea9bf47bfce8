#include "embed/lockstep.h"

#include "base/clock.h"
#include "base/hash.h"
#include "net/guest.h"

#include <assert.h>
#include <sched.h>

#define TOPIC_ALARM 0
/* A rank stays awake this long, as in MPI's own waits. Then its naps grow with the silence. */
#define VIGIL (2 * MILLISECOND)
#define SILENCE_PER_NAP 64
#define LONGEST_NAP MILLISECOND

static void on_alarm(void *context, int peer, faro_bytes message)
{
    (void)peer, (void)message;
    ((struct lockstep *)context)->is_wrecked = true;
}

int lockstep_start(struct lockstep *ranks, void *communicator, struct error *error)
{
    helper_thread_do_without(&ranks->helper);
    if (guest_join(&ranks->world, communicator, error))
        return -1;
    ranks->links = links_create(&ranks->world, &ranks->now);
    ranks->alarm = (struct link_listener){TOPIC_ALARM, ranks, .on_message = on_alarm};
    if (ranks->links)
        links_listen(ranks->links, &ranks->alarm);
    return lockstep_meet(ranks, ranks->links ? 0 : error_no_memory(error), error);
}

void lockstep_stop(struct lockstep *ranks)
{
    if (!ranks->is_wrecked)
        links_destroy(ranks->links);
    guest_leave(&ranks->world);
}

/* ---- Waiting ---- */

/* The others may be waiting for data from this rank, and must come to a meeting instead. */
static void raise_alarm(struct lockstep *ranks)
{
    for (int peer = 0; !ranks->is_wrecked && peer < ranks->world.size; peer++)
        links_post(ranks->links, TOPIC_ALARM, peer, &(struct buffer){0});
    ranks->is_wrecked = true;
}

static void take_turn(struct lockstep *ranks)
{
    ranks->now = clock_now();
    int polled = ranks->links ? links_poll(ranks->links) : 0;
    bool active = helper_thread_stand_in(&ranks->helper) || polled > 0, is_stuck = polled < 0;
    for (size_t i = 0; !ranks->is_wrecked && i < ranks->exchange_count; i++) {
        struct exchange *exchange = ranks->exchanges[i];
        active |= exchange_advance(exchange);
        is_stuck |= exchange->out_of_memory || exchange->left_collective;
    }
    if (is_stuck)
        raise_alarm(ranks);
    int64_t silence = ranks->now - ranks->active_at;
    if (active)
        ranks->active_at = ranks->now;
    else if (silence < VIGIL)
        sched_yield();
    else
        clock_sleep(MIN(silence / SILENCE_PER_NAP, LONGEST_NAP));
}

static int report_wreck(struct error *error)
{
    return error_set(error, "data cannot be moved: a rank is out of memory, or MPI has failed");
}

int lockstep_turn(struct lockstep *ranks, struct error *error)
{
    take_turn(ranks);
    return ranks->is_wrecked ? report_wreck(error) : 0;
}

static int await(struct lockstep *ranks, struct collective *collective, struct error *error)
{
    int status;
    ranks->active_at = clock_now();
    while (!(status = collective_poll(collective)))
        take_turn(ranks);
    ranks->active_at = clock_now();
    ranks->is_wrecked |= status < 0;
    return status < 0 ? report_wreck(error) : 0;
}

/* ---- Exchanges ---- */

struct exchange *lockstep_open_exchange(struct lockstep *ranks, struct exchange pattern,
                                        uint32_t maps, uint32_t reducers, struct error *error)
{
    assert(ranks->exchange_count < MOST_EXCHANGES);
    pattern.world = &ranks->world;
    pattern.links = ranks->links;
    pattern.topic = ++ranks->topics;
    pattern.helper = &ranks->helper;
    pattern.now = &ranks->now;
    struct exchange *exchange = allocate_zeroed(sizeof *exchange, error);
    if (!exchange)
        return NULL;
    *exchange = pattern;
    if (!exchange_init(exchange, error) &&
        !exchange_begin(exchange, (struct exchange_tag){0}, maps, reducers, error))
        return ranks->exchanges[ranks->exchange_count++] = exchange;
    exchange_free(exchange);
    free(exchange);
    return NULL;
}

static bool is_quiet(const struct lockstep *ranks)
{
    for (size_t i = 0; i < ranks->exchange_count; i++)
        if (!exchange_is_quiet(ranks->exchanges[i]))
            return false;
    return links_are_drained(ranks->links);
}

static void await_quiet(struct lockstep *ranks)
{
    while (!ranks->is_wrecked && !is_quiet(ranks))
        take_turn(ranks);
}

/* A rank answers until all have their answers, and those must then leave MPI's hands. */
void lockstep_close_exchanges(struct lockstep *ranks)
{
    struct error ignored;
    for (size_t i = 0; i < ranks->exchange_count; i++)
        exchange_close(ranks->exchanges[i]);
    await_quiet(ranks);
    lockstep_meet(ranks, 0, &ignored);
    await_quiet(ranks);
    for (size_t i = 0; !ranks->is_wrecked && i < ranks->exchange_count; i++) {
        ranks->exchanges[i]->outputs = (struct outputs){0};
        exchange_free(ranks->exchanges[i]);
        free(ranks->exchanges[i]);
    }
    ranks->exchange_count = 0;
}

/* ---- Meetings ---- */

/* MPI finds the least of each. The least complement is that of the largest. */
struct ballot {
    uint64_t failed_rank, is_whole, intent, not_intent, not_number;
};

#define NO_RANK UINT64_MAX

static int spread_cause(struct lockstep *ranks, int failed_rank, struct error *error)
{
    /* The minimum serves as a broadcast from any rank, if the others offer only ones. */
    uint64_t words[sizeof error->message / sizeof(uint64_t)];
    struct collective collective;
    memset(words, 0xff, sizeof words);
    if (failed_rank == ranks->world.rank)
        strncpy((char *)words, error->message, sizeof words);
    guest_begin_minimum(&collective, &ranks->world, words, COUNT_OF(words));
    return await(ranks, &collective, error)
               ? -1
               : error_set(error, "%.*s", (int)sizeof words - 1, (char *)words);
}

static int meet(struct lockstep *ranks, int status, uint64_t intent, uint64_t *number,
                struct error *error)
{
    if (ranks->world.size == 1)
        return status;
    if (!status && ranks->is_wrecked)
        status = report_wreck(error);
    /* A failure that all ranks have alike is then known as such. */
    intent = status ? hash_bytes(faro_text(error->message)) : intent;
    struct ballot ballot = {status ? (uint64_t)ranks->world.rank : NO_RANK, !ranks->is_wrecked,
                            intent, ~intent, ~*number};
    struct collective collective;
    guest_begin_minimum(&collective, &ranks->world, &ballot.failed_rank,
                        sizeof ballot / sizeof(uint64_t));
    if (await(ranks, &collective, error))
        return -1;
    *number = ~ballot.not_number;
    ranks->is_wrecked |= !ballot.is_whole;
    if (ballot.intent == ~ballot.not_intent)
        return status;
    if (ballot.failed_rank == NO_RANK)
        return error_set(error, "the ranks are out of step: all must make the same calls, with the "
                                "same job, input, options, parameters and shared bytes");
    spread_cause(ranks, (int)ballot.failed_rank, error);
    return error_prefix(error, "on rank %d", (int)ballot.failed_rank);
}

int lockstep_meet_for(struct lockstep *ranks, int status, uint64_t intent, struct error *error)
{
    return meet(ranks, status, intent, &(uint64_t){0}, error);
}

int lockstep_meet(struct lockstep *ranks, int status, struct error *error)
{
    return lockstep_meet_for(ranks, status, 0, error);
}

int lockstep_find_largest(struct lockstep *ranks, int status, uint64_t *number, struct error *error)
{
    return meet(ranks, status, 0, number, error);
}

static int check_size(const struct buffer *bytes, uint64_t size, struct error *error)
{
    if (size > INT32_MAX)
        return error_set(error, "the job's plan or its results take more than 2 GiB");
    return bytes->failed ? error_no_memory(error) : 0;
}

static int resize(struct buffer *bytes, uint64_t size, struct error *error)
{
    buffer_truncate(bytes, 0);
    if (size <= INT32_MAX)
        buffer_extend(bytes, size);
    return check_size(bytes, size, error);
}

int lockstep_broadcast(struct lockstep *ranks, int status, struct buffer *bytes,
                       struct error *error)
{
    bool is_root = ranks->world.rank == 0;
    uint64_t size = is_root ? bytes->size : 0;
    struct collective collective;
    if (lockstep_find_largest(ranks, status ? status : check_size(bytes, size, error), &size,
                              error) ||
        lockstep_meet(ranks, is_root ? 0 : resize(bytes, size, error), error))
        return -1;
    guest_begin_broadcast(&collective, &ranks->world, bytes->data, (int)size);
    return await(ranks, &collective, error);
}

static int make_room_for_all(struct portions *all, int ranks, struct buffer *room,
                             struct error *error)
{
    uint64_t total = 0;
    all->offsets = all->counts + ranks;
    for (int rank = 0; rank < ranks; rank++) {
        all->offsets[rank] = (int)MIN(total, INT32_MAX);
        total += (uint64_t)all->counts[rank];
    }
    int status = resize(room, total, error);
    all->data = room->data;
    return status;
}

int lockstep_gather(struct lockstep *ranks, int status, struct buffer *bytes, struct error *error)
{
    const struct world *world = &ranks->world;
    struct portions all = {0};
    struct buffer room = {0};
    struct collective collective;
    int size = (int)bytes->size;
    if (!status && !(status = check_size(bytes, bytes->size, error)) && world->rank == 0 &&
        !(all.counts = allocate_zeroed(2 * (size_t)world->size * sizeof *all.counts, error)))
        status = -1;
    if (!(status = lockstep_meet(ranks, status, error))) {
        guest_begin_gather_sizes(&collective, world, &size, all.counts);
        status = await(ranks, &collective, error);
    }
    if (!status)
        status = lockstep_meet(
            ranks, all.counts ? make_room_for_all(&all, world->size, &room, error) : 0, error);
    if (!status) {
        guest_begin_gather(&collective, world, bytes->data, size, &all);
        status = await(ranks, &collective, error);
    }
    free(all.counts);
    buffer_free(bytes);
    *bytes = room;
    return status;
}
