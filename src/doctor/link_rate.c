#include "doctor/link_rate.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/json_text.h"

#include <sched.h>

#define CHUNK MIB
#define FIRST_LOOK (200 * MILLISECOND)
#define SECOND_LOOK (3 * SECOND)
/* The first chunk also pays for the connection. */
#define LEAST_CHUNKS 2
#define NOBODY (-1)

struct ring {
    struct team *team;
    struct link_listener listener;
    int source;
    uint64_t offered[CHUNK / sizeof(uint64_t)], fetched[CHUNK / sizeof(uint64_t)];
    bool is_fetching, is_damaged;
    size_t fetched_size;
    uint64_t rates[]; /* the best so far, of each rank */
};

static struct answer on_question(void *context, int peer, faro_bytes question)
{
    (void)peer, (void)question;
    struct ring *ring = context;
    return (struct answer){.bytes = bytes_of(ring->offered, CHUNK)};
}

static void on_answer(void *context, int peer, size_t size)
{
    (void)peer;
    struct ring *ring = context;
    ring->is_fetching = false;
    ring->fetched_size = size;
}

static int find_source(const struct team *team)
{
    int self = team->world.rank, size = team->world.size;
    if (team_host_of(team, self) == self)
        for (int rank = (self + size - 1) % size; rank != self; rank = (rank + size - 1) % size)
            if (team_host_of(team, rank) == rank)
                return rank;
    /* Only on a single host does rank 0 come here. */
    return self == 0 && size > 1 ? 1 : NOBODY;
}

static bool chunk_is_right(const struct ring *ring)
{
    bool is_right = ring->fetched_size == CHUNK;
    for (size_t i = 0; i < COUNT_OF(ring->fetched); i++)
        is_right &= ring->fetched[i] == hash_words((uint64_t)ring->source, i);
    return is_right;
}

static int fetch_chunk(struct ring *ring, struct error *error)
{
    struct team *team = ring->team;
    uint64_t *best = &ring->rates[team->world.rank];
    ring->is_fetching = true;
    team_begin_wait(team);
    links_ask(team->links, &ring->listener, ring->source, &(struct buffer){0}, ring->fetched,
              CHUNK);
    for (; ring->is_fetching; sched_yield())
        if (team_turn(team, error))
            return error_prefix(error, "%s fetched data from %s",
                                team->world.peers[team->world.rank].host,
                                team->world.peers[ring->source].host);
    *best = MAX(*best, CHUNK * SECOND / (uint64_t)MAX(clock_now() - team->waits_since, 1));
    return 0;
}

/* Until time is up or the rate is enough. Then all learn each other's rates. */
static int look(struct ring *ring, int64_t time, uint64_t enough, struct error *error)
{
    const uint64_t *best = &ring->rates[ring->team->world.rank];
    int64_t began = clock_now();
    int chunks = 0;
    for (; ring->source != NOBODY && *best < enough &&
           (chunks < LEAST_CHUNKS || clock_now() - began < time);
         chunks++)
        if (fetch_chunk(ring, error))
            return -1;
    ring->is_damaged |= chunks && !chunk_is_right(ring);
    return team_share(ring->team, ring->rates, sizeof *ring->rates, error);
}

static int compare_rates(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

/* The median of those that were measured. It leaves only this rank's own entry in place. */
static uint64_t take_usual_rate(struct ring *ring)
{
    size_t size = (size_t)ring->team->world.size, first = 0;
    uint64_t own = ring->rates[ring->team->world.rank];
    qsort(ring->rates, size, sizeof *ring->rates, compare_rates);
    while (first < size - 1 && !ring->rates[first])
        first++;
    uint64_t usual = ring->rates[(first + size) / 2];
    ring->rates[ring->team->world.rank] = own;
    return usual;
}

int link_rate_measure(struct team *team, json_t *host, struct error *error)
{
    const struct world *world = &team->world;
    if (world->size == 1)
        return 0;
    struct ring *ring =
        allocate_zeroed(sizeof *ring + (size_t)world->size * sizeof *ring->rates, error);
    if (!ring)
        return team_fall_out_of_step(team);
    ring->team = team;
    ring->source = find_source(team);
    ring->listener =
        (struct link_listener){.context = ring, .on_question = on_question, .on_answer = on_answer};
    for (size_t i = 0; i < COUNT_OF(ring->offered); i++)
        ring->offered[i] = hash_words((uint64_t)world->rank, i);
    links_listen(team->links, &ring->listener);
    if (team_meet(team, error) || look(ring, FIRST_LOOK, UINT64_MAX, error))
        return -1;
    uint64_t usual = take_usual_rate(ring);
    if (look(ring, MIN(SECOND_LOOK, team->timeout / 2), link_rate_expected(usual), error))
        return -1;
    if (ring->source != NOBODY)
        json_object_set_new(host, "link",
                            json_pack("{so sI sI sb}", "from",
                                      json_text(world->peers[ring->source].host), "rate",
                                      (json_int_t)ring->rates[world->rank], "usual_rate",
                                      (json_int_t)usual, "damaged", ring->is_damaged));
    links_ignore(team->links, &ring->listener);
    free(ring);
    return 0;
}
