#include "shuffle/pull.h"

#include "base/units.h"
#include "shuffle/copies.h"

#include <assert.h>

#define MAX_STAGES 4
/* Of indexes for one listing. Each may add a span of 10 bytes to it. */
#define ENOUGH_INDEXES 1024
/* What was read for a peer is kept this long before another peer may have its buffer. */
#define STAGE_PATIENCE (100 * MILLISECOND)
#define LINGER (2 * MILLISECOND)

/* A buffer in which an answer is put together. */
struct stage {
    struct copies reads;
    bool reading, in_flight;
    int peer;
    struct buffer holds; /* what it has read or is reading for the peer: extents, or a question */
    bool is_listing;
    struct excerpt excerpt;
    struct listing_request request;
    size_t listing_size; /* 0 if memory ran out */
    int64_t filled_at;
    const int64_t *now;
    char bytes[];
};

struct pull_server {
    struct exchange *exchange;
    struct stage *stages[MAX_STAGES]; /* made when first needed */
    struct exchange_tag tag;
    int64_t read_at;
    faro_bytes parts[PULL_MAX_PARTS]; /* of the latest answer */
};

static const struct answer not_yet = {.bytes = {"", 0}};
static const struct answer ask_again = {.bytes = {PULL_ASK_AGAIN, sizeof PULL_ASK_AGAIN - 1}};

struct pull_server *pull_server_create(struct exchange *exchange)
{
    struct pull_server *server = calloc(1, sizeof *server);
    if (server)
        *server = (struct pull_server){.exchange = exchange, .read_at = -LINGER};
    return server;
}

void pull_server_destroy(struct pull_server *server)
{
    for (size_t i = 0; server && i < MAX_STAGES; i++) {
        struct stage *stage = server->stages[i];
        if (stage && !stage->in_flight) {
            ARRAY_FREE(&stage->reads.list);
            ARRAY_FREE(&stage->excerpt.indexes);
            buffer_free(&stage->holds);
            free(stage);
        }
    }
    free(server);
}

static struct stage *take_stage(struct pull_server *server, int peer)
{
    int64_t now = *server->exchange->now;
    for (size_t i = 0; i < MAX_STAGES; i++) {
        if (!server->stages[i])
            server->stages[i] =
                calloc(1, sizeof(struct stage) + pull_buffer_size(server->exchange));
        struct stage *stage = server->stages[i];
        if (!stage || stage->reading || stage->in_flight ||
            (stage->holds.size && now - stage->filled_at < STAGE_PATIENCE))
            continue;
        buffer_truncate(&stage->holds, 0);
        stage->is_listing = false;
        stage->peer = peer;
        stage->now = server->exchange->now;
        return stage;
    }
    return NULL;
}

static struct stage *find_stage(const struct pull_server *server, int peer, bool is_listing,
                                faro_bytes held)
{
    for (size_t i = 0; i < MAX_STAGES; i++) {
        struct stage *stage = server->stages[i];
        if (stage && stage->peer == peer && stage->is_listing == is_listing &&
            bytes_equal(buffer_bytes(&stage->holds), held))
            return stage;
    }
    return NULL;
}

static struct answer answer_from(struct stage *stage, size_t size)
{
    assert(!stage->reading && !stage->in_flight);
    buffer_truncate(&stage->holds, 0);
    return (struct answer){{stage->bytes, size}, .in_flight = &stage->in_flight};
}

static void on_read(struct work_item *item)
{
    struct stage *stage = (struct stage *)item;
    stage->reading = false;
    stage->filled_at = *stage->now;
}

static void make_listing(struct work_item *item)
{
    struct stage *stage = (struct stage *)item;
    struct listing listing = {0};
    struct buffer encoded = {0};
    encoded.failed = !listing_make(&listing, stage->reads.store, &stage->excerpt, stage->request);
    listing_encode(&listing, &encoded);
    stage->listing_size = encoded.failed ? 0 : encoded.size;
    assert(stage->listing_size <= PULL_LISTING_MAX);
    memcpy(stage->bytes, buffer_text(&encoded), stage->listing_size);
    buffer_free(&encoded);
    listing_free(&listing);
}

static struct listing_request decode_request(struct wire question)
{
    struct listing_request request = {.max_segments = PULL_MAX_LISTED};
    request.reducers.first = (uint32_t)wire_get(&question);
    request.reducers.past = (uint32_t)wire_get(&question);
    request.from.index = (uint32_t)wire_get(&question);
    request.from.entry = wire_get(&question);
    request.max_bytes = wire_get(&question);
    return request;
}

/* NULL if there is no stage for it now. */
static struct stage *start_listing(struct pull_server *server, int peer, struct wire question)
{
    const struct exchange *exchange = server->exchange;
    struct listing_request request = decode_request(question);
    struct stage *stage = take_stage(server, peer);
    if (!stage ||
        !excerpt_take(&stage->excerpt, &exchange->outputs, request.from.index, ENOUGH_INDEXES))
        return NULL;
    stage->is_listing = true;
    stage->request = request;
    stage->reads.store = exchange->store;
    stage->reads.item = (struct work_item){.work = make_listing, .finish = on_read};
    if (excerpt_is_in_arena(&stage->excerpt)) {
        make_listing(&stage->reads.item);
    } else {
        buffer_append(&stage->holds, question.rest.data, question.rest.size);
        stage->reading = true;
        helper_thread_send(exchange->helper, &stage->reads.item);
    }
    return stage;
}

static struct answer answer_listing(struct pull_server *server, int peer, struct wire question)
{
    if (decode_request(question).from.index >= server->exchange->outputs.catalogue.count)
        return not_yet;
    server->read_at = *server->exchange->now;
    struct stage *stage = find_stage(server, peer, true, question.rest);
    if (!stage)
        stage = start_listing(server, peer, question);
    return stage && !stage->reading ? answer_from(stage, stage->listing_size) : ask_again;
}

struct chunk {
    faro_bytes extents;
    struct extent first;
    size_t size; /* 0 if the extents are not this store's */
    bool in_arena;
};

static struct chunk examine_chunk(const struct exchange *exchange, faro_bytes extents)
{
    struct chunk chunk = {.extents = extents, .in_arena = true};
    for (struct wire rest = {extents, false}; rest.rest.size;) {
        struct extent extent = extent_decode(&rest);
        if (rest.failed || !run_store_contains(exchange->store, extent) ||
            extent.size > exchange->chunk - chunk.size)
            return (struct chunk){0};
        if (!chunk.size)
            chunk.first = extent;
        chunk.size += extent.size;
        chunk.in_arena &= extent.medium == MEDIUM_ARENA;
    }
    return chunk;
}

static void list_reads(struct stage *stage, struct run_store *store, struct chunk chunk)
{
    copies_begin(&stage->reads, store);
    char *to = stage->bytes;
    for (struct wire rest = {chunk.extents, false}; rest.rest.size;) {
        struct extent extent = extent_decode(&rest);
        copies_add(&stage->reads, extent, to, false);
        to += extent.size;
    }
}

static void read_from_scratch(struct pull_server *server, int peer, struct chunk chunk)
{
    if (!chunk.size || chunk.in_arena || find_stage(server, peer, false, chunk.extents))
        return;
    struct stage *stage = take_stage(server, peer);
    if (!stage)
        return;
    buffer_append(&stage->holds, chunk.extents.data, chunk.extents.size);
    list_reads(stage, server->exchange->store, chunk);
    stage->reading = true;
    stage->reads.item.finish = on_read;
    helper_thread_send(server->exchange->helper, &stage->reads.item);
}

static struct answer answer_chunk(struct pull_server *server, int peer, struct chunk chunk)
{
    struct run_store *store = server->exchange->store;
    if (!chunk.size)
        return not_yet;
    if (chunk.in_arena && chunk.first.size == chunk.size)
        return (struct answer){.bytes = {store->arena + chunk.first.offset, chunk.size}};
    read_from_scratch(server, peer, chunk);
    struct stage *stage =
        chunk.in_arena ? take_stage(server, peer) : find_stage(server, peer, false, chunk.extents);
    if (!stage || stage->reading)
        return not_yet;
    if (chunk.in_arena) {
        list_reads(stage, store, chunk);
        copies_run(&stage->reads);
    }
    return answer_from(stage, chunk.size);
}

static struct answer answer_parts(struct pull_server *server, struct wire extents)
{
    const struct run_store *store = server->exchange->store;
    size_t count = 0;
    do {
        struct extent part = extent_decode(&extents);
        if (extents.failed || count == PULL_MAX_PARTS || part.medium != MEDIUM_ARENA ||
            !part.size || !run_store_contains(store, part))
            return not_yet;
        server->parts[count++] = bytes_of(store->arena + part.offset, part.size);
    } while (extents.rest.size);
    return (struct answer){server->parts[0], NULL, server->parts + 1, count - 1};
}

static bool tags_equal(struct exchange_tag a, struct exchange_tag b)
{
    return a.epoch == b.epoch && a.refetches == b.refetches;
}

struct answer pull_server_answer(struct pull_server *server, int peer, faro_bytes bytes)
{
    const struct exchange *exchange = server->exchange;
    struct wire question = {bytes, false};
    uint64_t type = wire_get(&question);
    struct exchange_tag tag;
    tag.epoch = (uint32_t)wire_get(&question);
    tag.refetches = (uint32_t)wire_get(&question);
    if (!tags_equal(tag, exchange->tag))
        return not_yet;
    /* Under another tag, the same extents may hold other bytes. */
    for (size_t i = 0; !tags_equal(tag, server->tag) && i < MAX_STAGES; i++)
        if (server->stages[i])
            buffer_truncate(&server->stages[i]->holds, 0);
    server->tag = tag;
    if (type == PULL_LIST)
        return answer_listing(server, peer, question);

    server->read_at = *exchange->now;
    if (type == PULL_PARTS)
        return answer_parts(server, question);
    struct answer answer =
        answer_chunk(server, peer, examine_chunk(exchange, wire_get_bytes(&question)));
    if (answer.bytes.size) {
        if (answer.in_flight)
            *answer.in_flight = true;
        read_from_scratch(server, peer, examine_chunk(exchange, wire_get_bytes(&question)));
    }
    return answer;
}

bool pull_server_is_idle(const struct pull_server *server)
{
    for (size_t i = 0; i < MAX_STAGES; i++)
        if (server->stages[i] && (server->stages[i]->reading || server->stages[i]->in_flight))
            return false;
    return true;
}

bool pull_server_is_serving(const struct pull_server *server)
{
    return *server->exchange->now - server->read_at < LINGER;
}

void pull_server_peer_lost(struct pull_server *server, int peer)
{
    /* Such a stage stays MPI's, and a new one takes its place. */
    for (size_t i = 0; i < MAX_STAGES; i++)
        if (server->stages[i] && server->stages[i]->peer == peer && server->stages[i]->in_flight)
            server->stages[i] = NULL;
}
