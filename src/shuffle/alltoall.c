#include "shuffle/alltoall.h"

#include "shuffle/copies.h"
#include "shuffle/gateways.h"

#include <assert.h>
#include <limits.h>

#define CHUNKS_PER_ROUND 4
#define MIN_QUOTA KIB
/* Listed in one wave, for all peers together and for each. */
#define WAVE_SEGMENTS 16384
#define MIN_WAVE_SEGMENTS 16

enum phase { TRADING_SIZES, TRADING_LISTINGS, TRADING_DATA };

/* From the most rounds that any rank needs, every rank works out the same number. */
struct sizes {
    uint64_t listing, data;
    uint64_t listing_rounds, data_rounds;
    uint64_t has_more; /* the sender needs another wave */
};

/* What goes to one peer, or comes from it. */
struct stream {
    struct listing listing;
    struct reducer_range reducers; /* outgoing */
    bool has_ended;                /* outgoing: nothing more is listed */
    struct delivery delivery;      /* incoming */
    struct buffer encoded;
    struct listing_position position; /* after the round's portion */
    struct listing_position start;    /* outgoing: before it */
    struct extent landing;            /* incoming */
    uint64_t landed;
    struct extent portion; /* where the round's data lies or is to lie, or its first piece */
};

/* The bytes that leave this rank, that arrive, or that pass through it as a gateway. */
struct side {
    int count; /* of ranks, or of cells */
    struct sizes *sizes;
    struct portions portions;
    struct stream *streams;
    char *buffer; /* for the rounds in which MPI cannot use the arena itself */
};

struct alltoall {
    struct copies copies; /* of the last round's data in, and the next round's out */
    struct exchange *exchange;
    struct excerpt served; /* all of it */
    enum phase phase;
    bool copying; /* or listing, or indexing: it is not in a collective */
    bool abandoned;
    /* A rank that cannot keep what it receives must still take part. It pulls afterwards, and then
     * meets the cause again with a reducer to tell. */
    bool discarding;
    struct collective collective;
    struct side out, in, through;
    struct gateways gateways; /* without cells where bytes go straight to their receivers */
    bool in_first_hop;
    uint64_t quota; /* the most bytes for one peer in a round */
    uint64_t round, rounds;
};

static void free_side(struct side *side, struct run_space *space)
{
    for (int peer = 0; side->streams && peer < side->count; peer++) {
        listing_free(&side->streams[peer].listing);
        delivery_free(&side->streams[peer].delivery, space);
        buffer_free(&side->streams[peer].encoded);
        run_space_release(space, side->streams[peer].landing);
    }
    free(side->streams);
    free(side->sizes);
    free(side->buffer);
    free(side->portions.counts);
    free(side->portions.offsets);
}

static void destroy(struct alltoall *trade)
{
    free_side(&trade->out, trade->exchange->space);
    free_side(&trade->in, trade->exchange->space);
    free_side(&trade->through, trade->exchange->space);
    gateways_free(&trade->gateways);
    ARRAY_FREE(&trade->copies.list);
    ARRAY_FREE(&trade->served.indexes);
    free(trade);
}

static bool allocate_counts(struct side *side, int count)
{
    side->count = count;
    side->sizes = calloc((size_t)count, sizeof *side->sizes);
    side->portions.counts = calloc((size_t)count, sizeof(int));
    return side->sizes && side->portions.counts;
}

static bool allocate_side(const struct alltoall *trade, struct side *side)
{
    int ranks = trade->exchange->world->size;
    side->portions.offsets = calloc((size_t)ranks, sizeof(int));
    side->streams = calloc((size_t)ranks, sizeof *side->streams);
    side->buffer = malloc((size_t)MAX(ranks, trade->gateways.cells) * trade->quota);
    return allocate_counts(side, ranks) && side->portions.offsets && side->streams && side->buffer;
}

static bool allocate(struct alltoall *trade)
{
    const struct exchange *exchange = trade->exchange;
    int ranks = exchange->world->size;
    struct gateways *gateways = &trade->gateways;
    trade->quota = MAX(CHUNKS_PER_ROUND * exchange->chunk / (uint64_t)(ranks - 1), MIN_QUOTA);
    if (exchange->strategy == &hierarchical_strategy &&
        !gateways_init(gateways, exchange->world, exchange->sites))
        return false;
    /* With one node, or one rank on each, one of the hops would only copy. */
    if (gateways->nodes == 1 || gateways->nodes == ranks)
        gateways_free(gateways);
    return excerpt_take(&trade->served, &exchange->outputs, 0, SIZE_MAX) &&
           allocate_side(trade, &trade->out) && allocate_side(trade, &trade->in) &&
           (!gateways->cells || allocate_counts(&trade->through, gateways->cells));
}

/* ---- Rounds ---- */

/* Portions of data end where pieces do, so that MPI can take them from where they lie. Both ends
 * have the listing to see that from, but a gateway has not. */
static bool cuts_at_pieces(const struct alltoall *trade)
{
    return !trade->gateways.cells;
}

static void count_round(const struct alltoall *trade, struct side *side)
{
    for (int i = 0; i < side->count; i++) {
        uint64_t size = trade->phase == TRADING_SIZES      ? sizeof(struct sizes)
                        : trade->phase == TRADING_LISTINGS ? side->sizes[i].listing
                                                           : side->sizes[i].data;
        size -= MIN(size, trade->round * trade->quota);
        if (trade->phase == TRADING_DATA && cuts_at_pieces(trade))
            size = listing_next_chunk(&side->streams[i].listing.segments,
                                      &side->streams[i].position, trade->quota);
        side->portions.counts[i] = (int)MIN(size, trade->quota);
    }
}

static void place_in_buffer(const struct alltoall *trade, struct side *side)
{
    side->portions.data = side->buffer;
    if (trade->gateways.cells && side == &trade->out)
        gateways_place_outgoing(&trade->gateways, &side->portions);
    else if (trade->gateways.cells)
        gateways_place_incoming(&trade->gateways, &side->portions);
    for (int peer = 0, at = 0; !trade->gateways.cells && peer < side->count; peer++) {
        side->portions.offsets[peer] = at;
        at += side->portions.counts[peer];
    }
}

/* This works if each portion is one piece of the arena, and MPI's offsets reach them all. */
static bool place_in_arena(const struct alltoall *trade, struct side *side)
{
    uint64_t low = UINT64_MAX, high = 0;
    for (int peer = 0; peer < side->count; peer++) {
        struct extent portion = side->streams[peer].portion;
        if (!side->portions.counts[peer])
            continue;
        if (portion.medium != MEDIUM_ARENA || portion.size != (uint64_t)side->portions.counts[peer])
            return false;
        low = MIN(low, portion.offset);
        high = MAX(high, portion.offset + portion.size);
    }
    if (trade->gateways.cells || !high || high - low > INT_MAX)
        return false;
    side->portions.data = trade->exchange->store->arena + low;
    for (int peer = 0; peer < side->count; peer++)
        side->portions.offsets[peer] =
            side->portions.counts[peer] ? (int)(side->streams[peer].portion.offset - low) : 0;
    return true;
}

static char *portion_of(const struct side *side, int peer)
{
    return side->portions.data + side->portions.offsets[peer];
}

static void place_arrivals(struct alltoall *trade)
{
    struct side *in = &trade->in;
    bool lands = trade->phase == TRADING_DATA && !trade->discarding;
    count_round(trade, in);
    for (int peer = 0; peer < in->count; peer++) {
        struct stream *stream = &in->streams[peer];
        stream->portion = extent_slice(stream->landing, stream->landed,
                                       lands ? (uint64_t)in->portions.counts[peer] : 0);
        stream->landed += stream->portion.size;
    }
    if (!place_in_arena(trade, in))
        place_in_buffer(trade, in);
    for (int peer = 0; in->portions.data != in->buffer && peer < in->count; peer++)
        if (in->portions.counts[peer])
            run_store_writable(trade->exchange->store, in->streams[peer].portion);
}

static void send_round(struct alltoall *trade)
{
    const struct portions *sent = &trade->out.portions, *received = &trade->in.portions;
    place_arrivals(trade);
    if (trade->gateways.cells) {
        count_round(trade, &trade->through);
        gateways_first_hop(&trade->gateways, sent, received, trade->through.portions.counts);
        sent = &trade->gateways.sent;
        received = &trade->gateways.received;
        trade->in_first_hop = true;
    }
    collective_begin_alltoallv(&trade->collective, trade->exchange->world, sent, received);
    trade->round++;
}

static void send_second_hop(struct alltoall *trade)
{
    struct gateways *gateways = &trade->gateways;
    gateways_second_hop(gateways, &trade->out.portions, &trade->in.portions,
                        trade->through.portions.counts);
    if (trade->phase == TRADING_SIZES)
        memcpy(trade->through.sizes, trade->out.buffer,
               (size_t)gateways->cells * sizeof(struct sizes));
    trade->in_first_hop = false;
    collective_begin_alltoallv(&trade->collective, trade->exchange->world, &gateways->sent,
                               &gateways->received);
}

static void begin_phase(struct alltoall *trade, enum phase phase)
{
    trade->phase = phase;
    trade->round = trade->rounds = 0;
    for (int peer = 0; peer < trade->in.count; peer++) {
        const struct sizes *sizes = &trade->in.sizes[peer];
        trade->rounds =
            MAX(trade->rounds, phase == TRADING_DATA ? sizes->data_rounds : sizes->listing_rounds);
        trade->in.portions.counts[peer] = 0;
    }
}

/* ---- Data ---- */

static void begin_wave(struct alltoall *trade);

static void end_wave(struct work_item *item)
{
    struct alltoall *trade = (struct alltoall *)item;
    struct exchange *exchange = trade->exchange;
    trade->copying = false;
    trade->discarding |= trade->copies.failed;
    if (trade->abandoned) {
        destroy(trade);
        return;
    }
    bool has_more = false;
    for (int peer = 0; peer < trade->in.count; peer++) {
        struct stream *stream = &trade->in.streams[peer];
        has_more |= trade->in.sizes[peer].has_more != 0;
        trade->discarding |= !delivery_keep(&stream->delivery, exchange->space, stream->landing);
        stream->landing.size = 0;
        if (!trade->discarding && trade->in.sizes[peer].listing && !stream->listing.is_partial)
            inbox_take(exchange->home, exchange->space, peer, &stream->listing, &stream->delivery);
    }
    if (has_more) {
        begin_wave(trade);
        return;
    }
    exchange->alltoall = NULL;
    exchange->undisturbed = false;
    destroy(trade);
}

static void index_landings(struct alltoall *trade)
{
    copies_begin(&trade->copies, trade->exchange->store);
    for (int peer = 0; !trade->discarding && peer < trade->in.count; peer++) {
        struct stream *stream = &trade->in.streams[peer];
        assert(stream->landed == trade->in.sizes[peer].data);
        if (!stream->landed)
            continue;
        struct extent index = landing_index(&stream->listing, stream->landing);
        char *entries = buffer_extend(&stream->encoded, index.size);
        trade->discarding = !entries || !delivery_index(&stream->delivery, &stream->listing,
                                                        stream->landing, entries);
        if (!trade->discarding)
            copies_add(&trade->copies, index, entries, true);
    }
    trade->copying = true;
    trade->copies.item.finish = end_wave;
    copies_start(&trade->copies, trade->exchange->helper);
}

static void on_copied(struct work_item *item)
{
    struct alltoall *trade = (struct alltoall *)item;
    trade->copying = false;
    trade->discarding |= trade->copies.failed;
    if (trade->abandoned)
        destroy(trade);
    else if (trade->round < trade->rounds)
        send_round(trade);
    else
        index_landings(trade);
}

static void list_departures(struct alltoall *trade)
{
    struct side *out = &trade->out;
    count_round(trade, out);
    for (int peer = 0; peer < out->count; peer++) {
        struct stream *stream = &out->streams[peer];
        struct listing_position start = stream->start;
        stream->portion = listing_next_piece(&stream->listing.segments, &start,
                                             (uint64_t)out->portions.counts[peer]);
    }
    bool in_arena = place_in_arena(trade, out);
    if (!in_arena)
        place_in_buffer(trade, out);
    for (int peer = 0; peer < out->count; peer++) {
        struct stream *stream = &out->streams[peer];
        for (uint64_t packed = 0, size = (uint64_t)out->portions.counts[peer]; packed < size;) {
            struct extent piece =
                listing_next_piece(&stream->listing.segments, &stream->start, size - packed);
            if (!in_arena)
                copies_add(&trade->copies, piece, portion_of(out, peer) + packed, false);
            packed += piece.size;
        }
    }
}

static void trade_data(struct alltoall *trade)
{
    const struct side *in = &trade->in;
    copies_begin(&trade->copies, trade->exchange->store);
    for (int peer = 0; in->portions.data == in->buffer && peer < in->count; peer++)
        if (in->streams[peer].portion.size)
            copies_add(&trade->copies, in->streams[peer].portion, portion_of(in, peer), true);
    list_departures(trade);
    trade->copying = true;
    trade->copies.item.finish = on_copied;
    copies_start(&trade->copies, trade->exchange->helper);
}

/* ---- Sizes and listings ---- */

/* False if a listing could not be kept, without which this rank cannot tell what is to come. */
static bool prepare_landings(struct alltoall *trade)
{
    for (int peer = 0; peer < trade->in.count; peer++) {
        struct stream *stream = &trade->in.streams[peer];
        struct wire encoded = {buffer_bytes(&stream->encoded), stream->encoded.failed};
        struct error ignored;
        if (trade->in.sizes[peer].listing)
            listing_decode(&stream->listing, &encoded);
        buffer_free(&stream->encoded);
        if (encoded.failed)
            return false;
        if (trade->in.sizes[peer].data && !trade->discarding)
            trade->discarding = run_space_grant(
                trade->exchange->space, landing_size(&stream->listing), &stream->landing, &ignored);
    }
    return true;
}

static void trade_listings(struct alltoall *trade)
{
    struct exchange *exchange = trade->exchange;
    count_round(trade, &trade->out);
    place_in_buffer(trade, &trade->out);
    for (int peer = 0; peer < trade->out.count; peer++) {
        if (trade->in.portions.counts[peer])
            buffer_append(&trade->in.streams[peer].encoded, portion_of(&trade->in, peer),
                          (size_t)trade->in.portions.counts[peer]);
        if (trade->out.portions.counts[peer])
            memcpy(portion_of(&trade->out, peer),
                   trade->out.streams[peer].encoded.data + trade->round * trade->quota,
                   (size_t)trade->out.portions.counts[peer]);
    }
    if (trade->round < trade->rounds) {
        send_round(trade);
    } else if (prepare_landings(trade)) {
        exchange->moved_data = true;
        begin_phase(trade, TRADING_DATA);
        trade_data(trade);
    } else {
        exchange->strategy->give_up(exchange);
        exchange->out_of_memory = true;
    }
}

static uint64_t count_data_rounds(const struct alltoall *trade, int peer)
{
    if (!cuts_at_pieces(trade))
        return divide_up(trade->out.sizes[peer].data, trade->quota);
    uint64_t rounds = 0;
    struct listing_position position = {0};
    while (listing_next_chunk(&trade->out.streams[peer].listing.segments, &position, trade->quota))
        rounds++;
    return rounds;
}

/* A peer for which no listing can be made gets nothing more, and pulls afterwards. */
static void list_for_peer(struct alltoall *trade, int peer)
{
    struct stream *stream = &trade->out.streams[peer];
    struct listing_request request = {
        stream->reducers, stream->listing.next,
        MAX(WAVE_SEGMENTS / (size_t)(trade->out.count - 1), MIN_WAVE_SEGMENTS), UINT64_MAX};
    stream->encoded.failed =
        !listing_make(&stream->listing, trade->copies.store, &trade->served, request) ||
        stream->listing.is_damaged;
    listing_encode(&stream->listing, &stream->encoded);
    stream->has_ended =
        stream->encoded.failed || excerpt_ends_at(&trade->served, stream->listing.next);
    if (stream->encoded.failed) {
        stream->listing.segments.count = 0;
        return;
    }
    trade->out.sizes[peer].listing = stream->encoded.size;
    trade->out.sizes[peer].data = segments_size(&stream->listing.segments);
}

static void list_outputs(struct work_item *item)
{
    struct alltoall *trade = (struct alltoall *)item;
    for (int peer = 0; peer < trade->out.count; peer++)
        if (!trade->out.streams[peer].has_ended)
            list_for_peer(trade, peer);
}

static void send_sizes(struct work_item *item)
{
    struct alltoall *trade = (struct alltoall *)item;
    struct side *out = &trade->out;
    trade->copying = false;
    if (trade->abandoned) {
        destroy(trade);
        return;
    }
    uint64_t listing_rounds = 0, data_rounds = 0;
    bool has_more = false;
    for (int peer = 0; peer < out->count; peer++) {
        uint64_t rounds = count_data_rounds(trade, peer);
        data_rounds = MAX(data_rounds, rounds);
        listing_rounds = MAX(listing_rounds, divide_up(out->sizes[peer].listing, trade->quota));
        has_more |= !out->streams[peer].has_ended;
    }
    count_round(trade, out);
    place_in_buffer(trade, out);
    for (int peer = 0; peer < out->count; peer++) {
        out->sizes[peer].listing_rounds = listing_rounds;
        out->sizes[peer].data_rounds = data_rounds;
        out->sizes[peer].has_more = has_more;
        memcpy(portion_of(out, peer), &out->sizes[peer], sizeof(struct sizes));
    }
    send_round(trade);
}

static void rewind_side(struct side *side)
{
    for (int peer = 0; peer < side->count; peer++) {
        struct stream *stream = &side->streams[peer];
        buffer_free(&stream->encoded);
        stream->listing.segments.count = 0;
        stream->position = stream->start = (struct listing_position){0};
        stream->landed = 0;
        stream->portion = (struct extent){0};
        side->sizes[peer] = (struct sizes){0};
    }
}

static void begin_wave(struct alltoall *trade)
{
    rewind_side(&trade->out);
    rewind_side(&trade->in);
    begin_phase(trade, TRADING_SIZES);
    trade->copying = true;
    trade->copies.store = trade->exchange->store;
    trade->copies.item = (struct work_item){.work = list_outputs, .finish = send_sizes};
    if (excerpt_is_in_arena(&trade->served)) {
        list_outputs(&trade->copies.item);
        send_sizes(&trade->copies.item);
    } else {
        helper_thread_send(trade->exchange->helper, &trade->copies.item);
    }
}

static void take_sizes(struct alltoall *trade)
{
    for (int peer = 0; peer < trade->in.count; peer++)
        memcpy(&trade->in.sizes[peer], portion_of(&trade->in, peer), sizeof(struct sizes));
    begin_phase(trade, TRADING_LISTINGS);
    trade_listings(trade);
}

/* ---- The strategies ---- */

static void begin_trade(struct exchange *exchange)
{
    if (!exchange->undisturbed || exchange->alltoall || exchange->world->size < 2)
        return;
    struct alltoall *trade = calloc(1, sizeof *trade);
    if (trade)
        trade->exchange = exchange;
    if (!trade || !allocate(trade)) {
        if (trade)
            destroy(trade);
        exchange->out_of_memory = true;
        return;
    }
    exchange->alltoall = trade;
    for (int peer = 0; peer < trade->out.count; peer++) {
        struct stream *stream = &trade->out.streams[peer];
        stream->reducers = home_reducers(exchange, peer);
        stream->has_ended =
            peer == exchange->world->rank || stream->reducers.first == stream->reducers.past;
    }
    begin_wave(trade);
}

/* In a collective, the trade's buffers stay MPI's, and so does the part of a landing that it was to
 * fill. */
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
    for (int peer = 0; !trade->copying && peer < trade->in.count; peer++) {
        struct stream *stream = &trade->in.streams[peer];
        struct extent landing = stream->landing;
        delivery_free(&stream->delivery, exchange->space);
        uint64_t kept = trade->in.portions.data == trade->in.buffer ? 0 : stream->portion.size;
        run_space_release(exchange->space, extent_slice(landing, 0, stream->landed - kept));
        run_space_release(exchange->space,
                          extent_slice(landing, stream->landed, landing.size - stream->landed));
    }
}

static bool advance(struct exchange *exchange)
{
    struct alltoall *trade = exchange->alltoall;
    int status = trade && !trade->copying ? collective_poll(&trade->collective) : 0;
    if (!status)
        return false;
    if (status < 0)
        give_up(exchange);
    else if (trade->in_first_hop)
        send_second_hop(trade);
    else if (trade->phase == TRADING_SIZES)
        take_sizes(trade);
    else if (trade->phase == TRADING_LISTINGS)
        trade_listings(trade);
    else
        trade_data(trade);
    return true;
}

static bool is_in_charge(const struct exchange *exchange)
{
    return exchange->undisturbed;
}

const struct exchange_strategy alltoall_strategy = {"alltoall", is_in_charge, begin_trade, advance,
                                                    give_up};
const struct exchange_strategy hierarchical_strategy = {"hierarchical", is_in_charge, begin_trade,
                                                        advance, give_up};
