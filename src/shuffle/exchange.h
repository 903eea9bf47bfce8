/* The shuffle, as one rank sees it: it serves its maps' output, and gathers its reducers' input.
 *
 * A collective strategy moves the bulk to each reducer's home. Whatever that leaves undone, after a
 * loss or for a reducer that runs away from home, is pulled. gather.h says when, and into what. */
#ifndef FARO_SHUFFLE_EXCHANGE_H
#define FARO_SHUFFLE_EXCHANGE_H

#include "base/system/helper_thread.h"
#include "net/links.h"
#include "net/topology.h"
#include "shuffle/inbox.h"

/* The unit of transfer. Larger ones leave the cache; smaller ones wait on more round trips. */
#define EXCHANGE_CHUNK (512 * KIB)

struct exchange;

struct exchange_strategy {
    const char *name;
    /* While this holds, nothing is pulled. */
    bool (*is_in_charge)(const struct exchange *exchange);
    void (*maps_done)(struct exchange *exchange);
    bool (*advance)(struct exchange *exchange); /* true if anything happened */
    /* A rank was lost, or what was fetched is void. */
    void (*give_up)(struct exchange *exchange);
};

#define PULL_EXCHANGE "pull"

/* As a message lists them. */
#define EXCHANGE_NAMES "pull|alltoall|hierarchical"

/* NULL for an unknown name. */
const struct exchange_strategy *exchange_strategy_find(const char *name);

/* Ranks trade data only while they agree on this, so none takes in what the master
 * has invalidated. */
struct exchange_tag {
    uint32_t epoch, refetches;
};

struct exchange {
    /* Set by the caller before exchange_init, and borrowed. */
    const struct exchange_strategy *strategy;
    const struct world *world;
    const struct rank_site *sites; /* for each rank, or NULL if racks are unknown */
    struct links *links;
    uint64_t topic; /* the same on all ranks, and no other listener's */
    struct run_store *store;
    struct run_space *space;
    struct helper_thread *helper;
    const int64_t *now;
    uint64_t chunk; /* the same on all ranks; 0 for EXCHANGE_CHUNK */

    struct link_listener listener;
    struct outputs outputs;
    struct exchange_tag tag;
    uint32_t maps, reducers;
    ARRAY(struct inbox *) inboxes; /* oldest first */
    struct inbox *home;            /* one of them; NULL without reducers */
    ARRAY(struct gathering *) gatherings;
    uint32_t launched_past; /* the home's reducers from here on have not been launched */
    uint32_t batch_size;    /* in reducers */
    bool on_one_node;
    struct pull_client *client;
    struct pull_server *server;
    struct alltoall *alltoall; /* while a collective exchange, of either kind, is under way */
    bool moved_data;           /* it has got beyond listings */
    bool undisturbed;     /* no rank was lost and nothing invalidated, so the collective can run */
    bool left_collective; /* one was abandoned, so MPI cannot be shut down */
    bool closed;
    bool out_of_memory; /* the rank cannot go on */
};

/* The caller frees the exchange, also after an error: once it is closed and quiet, or the helper
 * thread has stopped. */
int exchange_init(struct exchange *exchange, struct error *error);
/* Nothing more is pulled or served, but other ranks may still need this one's part in a collective,
 * so it must still be advanced. */
void exchange_close(struct exchange *exchange);
bool exchange_is_quiet(const struct exchange *exchange);
void exchange_free(struct exchange *exchange);

/* Drops all that was fetched, and starts to gather under a new tag.
 * No reducers means no traffic. */
int exchange_begin(struct exchange *exchange, struct exchange_tag tag, uint32_t maps,
                   uint32_t reducers, struct error *error);
void exchange_maps_done(struct exchange *exchange);
void exchange_peer_lost(struct exchange *exchange, int peer);

/* Ask until it returns 1, with the reducer's segments in the order of the input, in a list that was
 * empty, or -1, with `damaged_map` set if an index was to blame. `inputs` is the number of splits
 * that feed it. The segments stay valid until their release, or the next exchange_begin. */
int exchange_gather(struct exchange *exchange, struct attempt_id reducer, uint32_t inputs,
                    segment_list *segments, uint32_t *damaged_map, struct error *error);
/* The attempt has ended, or waits no longer. It need not have asked. */
void exchange_release(struct exchange *exchange, struct attempt_id reducer);

/* The same, where map N has output only for reducer N, and `holder` serves it. It appends to the
 * list. It may be asked for any number of times, and is kept until the next exchange_begin. */
int exchange_fetch(struct exchange *exchange, uint32_t part, int holder, segment_list *segments,
                   struct error *error);

/* True if anything happened. */
bool exchange_advance(struct exchange *exchange);
/* Data is on the move, so polling should be quick. */
bool exchange_is_busy(const struct exchange *exchange);

static inline struct reducer_range home_reducers(const struct exchange *exchange, int rank)
{
    return reducers_at_home(rank, exchange->world->size, exchange->reducers);
}

#endif
