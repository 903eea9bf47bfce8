#include "shuffle/alltoall.h"

#include "net/collective.h"
#include "shuffle/copies.h"

#define ROUND_SIZE (4 * EXCHANGE_CHUNK)
#define MIN_QUOTA KIB

/* From the longest that any rank sends, every rank works out the same number of rounds. */
struct sizes {
    uint64_t listing, data;
    uint64_t longest_listing, longest_data;
};

/* What goes to one peer, or comes from it. */
struct stream {
    segment_list listing;
    struct buffer encoded;
    struct listing_position position; /* outgoing */
    struct extent landing;            /* incoming */
};

struct side {
    struct sizes *sizes;
    struct stream *streams;
    struct shares shares;
};

struct alltoall {
    struct copies copies; /* of the last round's data in, and the next round's out */
    struct exchange *exchange;
    enum { TRADING_SIZES, TRADING_LISTINGS, TRADING_DATA } phase;
    bool copying, abandoned;
    /* A rank that cannot keep what it receives must still take part. It pulls afterwards, and then
     * meets the cause again with a reducer to tell. */
    bool discarding;
    struct collective collective;
    struct side out, in;
    uint64_t quota, traded, longest; /* bytes a peer: in a round, so far, and in all */
};

static int rank_count(const struct alltoall *trade)
{
    return trade->exchange->world->size;
}

static void free_side(struct side *side, int ranks, struct run_space *space)
{
    for (int peer = 0; side->streams && peer < ranks; peer++) {
        ARRAY_FREE(&side->streams[peer].listing);
        buffer_free(&side->streams[peer].encoded);
        run_space_release(space, side->streams[peer].landing);
    }
    free(side->streams);
    free(side->sizes);
    free(side->shares.data);
    free(side->shares.counts);
    free(side->shares.offsets);
}

static void destroy(struct alltoall *trade)
{
    free_side(&trade->out, rank_count(trade), trade->exchange->space);
    free_side(&trade->in, rank_count(trade), trade->exchange->space);
    ARRAY_FREE(&trade->copies.list);
    free(trade);
}

static bool allocate_side(struct side *side, size_t ranks, uint64_t quota)
{
    *side = (struct side){
        calloc(ranks, sizeof *side->sizes),
        calloc(ranks, sizeof *side->streams),
        {calloc(ranks, quota), calloc(ranks, sizeof(int)), calloc(ranks, sizeof(int))}};
    for (size_t peer = 0; side->shares.offsets && peer < ranks; peer++)
        side->shares.offsets[peer] = (int)(peer * quota);
    return side->sizes && side->streams && side->shares.data && side->shares.counts &&
           side->shares.offsets;
}

/* A peer for which there is no memory to make a listing gets nothing, and pulls afterwards. */
static void list_outputs(struct alltoall *trade)
{
    const struct exchange *exchange = trade->exchange;
    uint64_t longest_listing = 0, longest_data = 0;
    for (int peer = 0; peer < rank_count(trade); peer++) {
        struct stream *stream = &trade->out.streams[peer];
        struct sizes *sizes = &trade->out.sizes[peer];
        struct reducer_range reducers = home_reducers(exchange, peer);
        if (peer == exchange->world->rank || reducers.first == reducers.past ||
            !outputs_list(&exchange->outputs, reducers, &(struct listing_cursor){0}, SIZE_MAX,
                          UINT64_MAX, &stream->listing))
            continue;
        segments_encode(&stream->listing, &stream->encoded);
        if (stream->encoded.failed)
            continue;
        sizes->listing = stream->encoded.size;
        for (size_t i = 0; i < stream->listing.count; i++)
            sizes->data += stream->listing.items[i].extent.size;
        longest_listing = MAX(longest_listing, sizes->listing);
        longest_data = MAX(longest_data, sizes->data);
    }
    for (int peer = 0; peer < rank_count(trade); peer++) {
        trade->out.sizes[peer].longest_listing = longest_listing;
        trade->out.sizes[peer].longest_data = longest_data;
    }
}

static void begin_trade(struct exchange *exchange)
{
    size_t ranks = (size_t)exchange->world->size;
    if (!exchange->undisturbed || exchange->alltoall || ranks == 1)
        return;
    struct alltoall *trade = calloc(1, sizeof *trade);
    if (trade) {
        trade->exchange = exchange;
        trade->quota = MAX(ROUND_SIZE / ranks, MIN_QUOTA);
    }
    if (!trade || !allocate_side(&trade->out, ranks, trade->quota) ||
        !allocate_side(&trade->in, ranks, trade->quota)) {
        if (trade)
            destroy(trade);
        exchange->out_of_memory = true;
        return;
    }
    exchange->alltoall = trade;
    list_outputs(trade);
    collective_begin_alltoall(&trade->collective, exchange->world, trade->out.sizes,
                              trade->in.sizes, sizeof(struct sizes));
}

static void begin_phase(struct alltoall *trade, unsigned phase)
{
    trade->phase = phase;
    trade->traded = trade->longest = 0;
    for (int peer = 0; peer < rank_count(trade); peer++) {
        const struct sizes *sizes = &trade->in.sizes[peer];
        trade->longest = MAX(trade->longest,
                             phase == TRADING_DATA ? sizes->longest_data : sizes->longest_listing);
        trade->in.shares.counts[peer] = 0;
    }
}

static void count_round(const struct alltoall *trade, struct side *side)
{
    for (int peer = 0; peer < rank_count(trade); peer++) {
        uint64_t size =
            trade->phase == TRADING_DATA ? side->sizes[peer].data : side->sizes[peer].listing;
        side->shares.counts[peer] = (int)MIN(size - MIN(size, trade->traded), trade->quota);
    }
}

static char *share_of(const struct side *side, int peer)
{
    return side->shares.data + side->shares.offsets[peer];
}

static void send_round(struct alltoall *trade)
{
    count_round(trade, &trade->in);
    collective_begin_alltoallv(&trade->collective, trade->exchange->world, &trade->out.shares,
                               &trade->in.shares);
    trade->traded += trade->quota;
}

static void end_trade(struct alltoall *trade)
{
    struct exchange *exchange = trade->exchange;
    for (int peer = 0; !trade->discarding && peer < rank_count(trade); peer++) {
        struct stream *stream = &trade->in.streams[peer];
        inbox_add(exchange->inboxes.items[0], exchange->space, &stream->listing, &stream->landing);
        stream->landing.size = 0;
    }
    exchange->alltoall = NULL;
    exchange->undisturbed = false;
    destroy(trade);
}

static void on_copied(struct errand *errand)
{
    struct alltoall *trade = (struct alltoall *)errand;
    trade->copying = false;
    trade->discarding |= trade->copies.failed;
    if (trade->abandoned)
        destroy(trade);
    else if (trade->traded < trade->longest)
        send_round(trade);
    else
        end_trade(trade);
}

static void copy_data(struct alltoall *trade)
{
    copies_begin(&trade->copies, trade->exchange->store);
    count_round(trade, &trade->out);
    for (int peer = 0; peer < rank_count(trade); peer++) {
        uint64_t arrived = (uint64_t)trade->in.shares.counts[peer];
        if (arrived && !trade->discarding)
            copies_add(&trade->copies,
                       extent_slice(trade->in.streams[peer].landing, trade->traded - trade->quota,
                                    arrived),
                       share_of(&trade->in, peer), true);
        struct stream *stream = &trade->out.streams[peer];
        for (uint64_t packed = 0, size = (uint64_t)trade->out.shares.counts[peer]; packed < size;) {
            struct extent piece =
                listing_next_piece(&stream->listing, &stream->position, size - packed);
            copies_add(&trade->copies, piece, share_of(&trade->out, peer) + packed, false);
            packed += piece.size;
        }
    }
    trade->copying = true;
    trade->copies.errand.finish = on_copied;
    helper_thread_send(trade->exchange->helper, &trade->copies.errand);
}

static void prepare_landings(struct alltoall *trade)
{
    for (int peer = 0; !trade->discarding && peer < rank_count(trade); peer++) {
        struct stream *stream = &trade->in.streams[peer];
        struct wire encoded = {buffer_bytes(&stream->encoded), stream->encoded.failed};
        struct error ignored;
        if (trade->in.sizes[peer].listing)
            segments_decode(&stream->listing, &encoded);
        uint64_t size = trade->in.sizes[peer].data;
        trade->discarding = encoded.failed || (size && run_space_grant(trade->exchange->space, size,
                                                                       &stream->landing, &ignored));
    }
}

static void trade_listings(struct alltoall *trade)
{
    count_round(trade, &trade->out);
    for (int peer = 0; peer < rank_count(trade); peer++) {
        buffer_append(&trade->in.streams[peer].encoded, share_of(&trade->in, peer),
                      (size_t)trade->in.shares.counts[peer]);
        if (trade->out.shares.counts[peer])
            memcpy(share_of(&trade->out, peer),
                   trade->out.streams[peer].encoded.data + trade->traded,
                   (size_t)trade->out.shares.counts[peer]);
    }
    if (trade->traded < trade->longest) {
        send_round(trade);
        return;
    }
    prepare_landings(trade);
    begin_phase(trade, TRADING_DATA);
    copy_data(trade);
}

/* In a collective, the trade's buffers stay MPI's. Only its landings, which MPI never sees, return.
 */
static void give_up(struct exchange *exchange)
{
    struct alltoall *trade = exchange->alltoall;
    /* Other ranks may have begun, even if this one has not. */
    exchange->left_collective |= exchange->undisturbed;
    exchange->undisturbed = false;
    exchange->alltoall = NULL;
    if (!trade)
        return;
    trade->abandoned = true;
    for (int peer = 0; !trade->copying && peer < rank_count(trade); peer++)
        run_space_release(exchange->space, trade->in.streams[peer].landing);
}

static bool advance(struct exchange *exchange)
{
    struct alltoall *trade = exchange->alltoall;
    int status = trade && !trade->copying ? collective_poll(&trade->collective) : 0;
    if (status < 0) {
        give_up(exchange);
    } else if (status > 0 && trade->phase == TRADING_DATA) {
        copy_data(trade);
    } else if (status > 0) {
        if (trade->phase == TRADING_SIZES)
            begin_phase(trade, TRADING_LISTINGS);
        trade_listings(trade);
    }
    return status != 0;
}

static bool is_in_charge(const struct exchange *exchange)
{
    return exchange->undisturbed;
}

const struct exchange_strategy alltoall_strategy = {"alltoall", is_in_charge, begin_trade, advance,
                                                    give_up};
