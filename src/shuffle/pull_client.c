#include "shuffle/pull.h"

#include "base/units.h"
#include "shuffle/copies.h"
#include "shuffle/gather.h"

#include <assert.h>

#define MAX_TRANSFERS 4
/* A smaller piece is copied together with others in less time than its own message takes. */
#define MIN_PART (32 * KIB)
/* While a rank copies a part it hears nothing. */
#define CHUNKS_PER_PART 4
/* While maps run there is no hurry, and asking must cost an idle rank next to nothing. */
#define PREFETCH_PAUSE (25 * MILLISECOND)
#define FIRST_PAUSE (MILLISECOND / 4)
#define LONGEST_PAUSE (150 * MILLISECOND)

/* Some whole outputs that one peer has ready for one inbox, in one listing or several. */
struct transfer {
    struct copies write; /* of a chunk that is bound for scratch, or of the index */
    struct pull_client *client;
    struct inbox *inbox; /* NULL once cancelled */
    int peer;
    enum { LISTING, READING, WRITING, INDEXING } state;
    bool is_resting; /* before it repeats its question */
    int64_t resume_at, pause;

    struct listing_cursor cursor;
    struct listing listing;
    struct delivery delivery;
    struct extent landing;
    uint64_t size, landed, chunk_size; /* of the listing's segments */
    struct listing_position position, after_chunk;
    char buffer[];
};

struct pull_client {
    struct exchange *exchange;
    struct transfer *transfers[MAX_TRANSFERS]; /* made when first needed, then reused */
    bool active[MAX_TRANSFERS];
    struct buffer question;
};

struct pull_client *pull_client_create(struct exchange *exchange)
{
    struct pull_client *client = calloc(1, sizeof *client);
    if (client)
        client->exchange = exchange;
    return client;
}

void pull_client_destroy(struct pull_client *client)
{
    if (!client)
        return;
    for (size_t i = 0; i < MAX_TRANSFERS; i++) {
        /* MPI may still write into an active one. */
        if (client->transfers[i] && !client->active[i]) {
            listing_free(&client->transfers[i]->listing);
            ARRAY_FREE(&client->transfers[i]->write.list);
            free(client->transfers[i]);
        }
    }
    buffer_free(&client->question);
    free(client);
}

static size_t find_transfer(const struct pull_client *client, int peer)
{
    size_t i = 0;
    while (i < MAX_TRANSFERS && !(client->active[i] && client->transfers[i]->peer == peer))
        i++;
    return i;
}

static void end_transfer(struct transfer *transfer)
{
    struct pull_client *client = transfer->client;
    assert(find_transfer(client, transfer->peer) < MAX_TRANSFERS);
    run_space_release(client->exchange->space, transfer->landing);
    delivery_free(&transfer->delivery, client->exchange->space);
    client->active[find_transfer(client, transfer->peer)] = false;
}

static void fail_transfer(struct transfer *transfer, const struct error *error)
{
    inbox_fail(transfer->inbox, error,
               transfer->listing.is_damaged ? transfer->listing.damaged_map : NO_MAP);
    end_transfer(transfer);
}

static struct buffer *begin_question(struct pull_client *client, enum pull_question type)
{
    buffer_truncate(&client->question, 0);
    wire_put(&client->question, type);
    wire_put(&client->question, client->exchange->tag.epoch);
    wire_put(&client->question, client->exchange->tag.refetches);
    return &client->question;
}

static void ask_for_listing(struct transfer *transfer)
{
    struct buffer *question = begin_question(transfer->client, PULL_LIST);
    wire_put(question, transfer->inbox->reducers.first);
    wire_put(question, transfer->inbox->reducers.past);
    wire_put(question, transfer->cursor.index);
    wire_put(question, transfer->cursor.entry);
    struct exchange *exchange = transfer->client->exchange;
    wire_put(question, gather_listing_bytes(exchange));
    transfer->state = LISTING;
    links_ask(exchange->links, &exchange->listener, transfer->peer, question, transfer->buffer,
              PULL_LISTING_MAX);
}

/* From arena to arena on one machine, bytes need no buffer and hold up no slow link. There many
 * pieces are asked for at once, which saves round trips between two busy ranks. This passes the
 * next such piece; if it is not one, it gives an empty extent. */
static struct extent pass_part(const struct transfer *transfer, struct listing_position *position)
{
    const struct exchange *exchange = transfer->client->exchange;
    const struct peer *peers = exchange->world->peers;
    struct listing_position after = *position;
    struct extent piece =
        listing_next_piece(&transfer->listing.segments, &after, CHUNKS_PER_PART * exchange->chunk);
    if (piece.size < MIN_PART || piece.medium != MEDIUM_ARENA ||
        transfer->landing.medium != MEDIUM_ARENA ||
        peers[transfer->peer].machine != peers[exchange->world->rank].machine)
        return (struct extent){0};
    *position = after;
    return piece;
}

/* False if no part comes next. */
static bool ask_for_parts(struct transfer *transfer)
{
    struct exchange *exchange = transfer->client->exchange;
    struct buffer *question = begin_question(transfer->client, PULL_PARTS);
    transfer->after_chunk = transfer->position;
    transfer->chunk_size = 0;
    for (int count = 0;
         count < PULL_MAX_PARTS && transfer->chunk_size < gather_listing_bytes(exchange); count++) {
        struct extent part = pass_part(transfer, &transfer->after_chunk);
        if (!part.size)
            break;
        extent_encode(part, question);
        transfer->chunk_size += part.size;
    }
    if (!transfer->chunk_size)
        return false;
    struct extent place = extent_slice(transfer->landing, transfer->landed, transfer->chunk_size);
    links_ask_for_parts(exchange->links, &exchange->listener, transfer->peer, question,
                        run_store_writable(exchange->store, place), place.size);
    return true;
}

/* Returns the chunk's size. */
static uint64_t put_chunk(struct buffer *question, const struct transfer *transfer,
                          struct listing_position *position)
{
    struct buffer pieces = {0};
    struct listing_position next = *position;
    uint64_t size = listing_next_chunk(&transfer->listing.segments, position,
                                       transfer->client->exchange->chunk);
    for (uint64_t left = size; left;) {
        struct extent piece = listing_next_piece(&transfer->listing.segments, &next, left);
        extent_encode(piece, &pieces);
        left -= piece.size;
    }
    wire_put_bytes(question, buffer_bytes(&pieces));
    question->failed |= pieces.failed;
    buffer_free(&pieces);
    return size;
}

static void ask_for_chunk(struct transfer *transfer)
{
    struct exchange *exchange = transfer->client->exchange;
    transfer->state = READING;
    exchange->moved_data = true;
    if (ask_for_parts(transfer))
        return;
    struct buffer *question = begin_question(transfer->client, PULL_READ);
    transfer->after_chunk = transfer->position;
    transfer->chunk_size = put_chunk(question, transfer, &transfer->after_chunk);
    struct listing_position ahead = transfer->after_chunk;
    if (pass_part(transfer, &ahead).size)
        wire_put_bytes(question, FARO_EMPTY);
    else
        put_chunk(question, transfer, &ahead);

    struct extent place = extent_slice(transfer->landing, transfer->landed, transfer->chunk_size);
    char *room = place.medium == MEDIUM_ARENA ? run_store_writable(exchange->store, place)
                                              : transfer->buffer;
    links_ask(exchange->links, &exchange->listener, transfer->peer, question, room, place.size);
}

static void fail_for_memory(struct transfer *transfer)
{
    struct error error;
    error_no_memory(&error);
    fail_transfer(transfer, &error);
}

static void listing_landed(struct transfer *transfer)
{
    struct exchange *exchange = transfer->client->exchange;
    bool is_kept = delivery_keep(&transfer->delivery, exchange->space, transfer->landing);
    transfer->landing.size = 0;
    transfer->cursor = transfer->listing.next;
    if (!is_kept) {
        fail_for_memory(transfer);
    } else if (transfer->listing.is_partial) {
        ask_for_listing(transfer);
    } else {
        inbox_take(transfer->inbox, exchange->space, transfer->peer, &transfer->listing,
                   &transfer->delivery);
        /* The peer may have more, and other inboxes may have been waiting for it. */
        for (size_t i = 0; i < exchange->inboxes.count; i++)
            exchange->inboxes.items[i]->resume_at = exchange->inboxes.items[i]->pause = 0;
        end_transfer(transfer);
    }
}

static void on_written(struct work_item *item);

static void write_buffer(struct transfer *transfer, struct extent place)
{
    struct exchange *exchange = transfer->client->exchange;
    copies_begin(&transfer->write, exchange->store);
    copies_add(&transfer->write, place, transfer->buffer, true);
    transfer->write.item.finish = on_written;
    copies_start(&transfer->write, exchange->helper);
}

static void read_on(struct transfer *transfer)
{
    if (transfer->landed < transfer->size) {
        ask_for_chunk(transfer);
    } else if (!transfer->size) {
        listing_landed(transfer);
    } else if (delivery_index(&transfer->delivery, &transfer->listing, transfer->landing,
                              transfer->buffer)) {
        transfer->state = INDEXING;
        write_buffer(transfer, landing_index(&transfer->listing, transfer->landing));
    } else {
        fail_for_memory(transfer);
    }
}

static void chunk_landed(struct transfer *transfer)
{
    transfer->landed += transfer->chunk_size;
    assert(transfer->landed <= transfer->size);
    transfer->position = transfer->after_chunk;
    transfer->pause = 0;
    read_on(transfer);
}

static void on_written(struct work_item *item)
{
    struct transfer *transfer = (struct transfer *)item;
    assert(transfer->state == WRITING || transfer->state == INDEXING);
    if (!transfer->inbox)
        end_transfer(transfer);
    else if (transfer->write.failed)
        fail_transfer(transfer, &transfer->write.error);
    else if (transfer->state == INDEXING)
        listing_landed(transfer);
    else
        chunk_landed(transfer);
}

static int64_t longer(int64_t pause)
{
    return MIN(MAX(pause + pause / 2, FIRST_PAUSE), LONGEST_PAUSE);
}

static void rest(struct transfer *transfer)
{
    transfer->is_resting = true;
    transfer->resume_at =
        *transfer->client->exchange->now + MIN(transfer->pause, PREFETCH_PAUSE) / 4;
    transfer->pause = longer(transfer->pause);
}

static void on_chunk(struct transfer *transfer, size_t size)
{
    if (size != transfer->chunk_size) {
        rest(transfer);
    } else if (transfer->landing.medium == MEDIUM_ARENA) {
        chunk_landed(transfer);
    } else {
        transfer->state = WRITING;
        write_buffer(transfer, extent_slice(transfer->landing, transfer->landed, size));
    }
}

/* Any other inbox exists only once the maps are done. */
static bool is_prefetching(const struct inbox *inbox)
{
    return inbox->kind == INBOX_HOME && !inbox->awaited;
}

static void start_reading(struct transfer *transfer)
{
    inbox_filter(transfer->inbox, &transfer->listing);
    transfer->size = segments_size(&transfer->listing.segments);
    transfer->landed = 0;
    transfer->position = (struct listing_position){0};
    transfer->pause = 0;
    if (!transfer->size ||
        gather_grant_landing(transfer->client->exchange, transfer->inbox,
                             landing_size(&transfer->listing), &transfer->landing))
        read_on(transfer);
    else
        end_transfer(transfer);
}

static void on_listing(struct transfer *transfer, size_t size)
{
    struct exchange *exchange = transfer->client->exchange;
    struct inbox *inbox = transfer->inbox;
    if (!size) {
        if (is_prefetching(inbox))
            inbox->resume_at = *exchange->now + MAX(inbox->pause, PREFETCH_PAUSE);
        end_transfer(transfer);
        return;
    }
    if (size == strlen(PULL_ASK_AGAIN)) {
        rest(transfer);
        return;
    }
    struct wire answer = {{transfer->buffer, size}, false};
    struct error error;
    listing_decode(&transfer->listing, &answer);
    if (answer.failed || transfer->listing.segments.count > PULL_MAX_LISTED) {
        error_set(&error, "cannot take in the listing of rank %d", transfer->peer);
        fail_transfer(transfer, &error);
    } else if (transfer->listing.is_damaged) {
        index_report_damage(transfer->listing.damaged_map, &error);
        fail_transfer(transfer, &error);
    } else {
        start_reading(transfer);
    }
}

void pull_client_on_answer(struct pull_client *client, int peer, size_t size)
{
    size_t index = find_transfer(client, peer);
    if (index == MAX_TRANSFERS)
        return;
    struct transfer *transfer = client->transfers[index];
    assert(transfer->state == LISTING || transfer->state == READING);
    if (!transfer->inbox)
        end_transfer(transfer);
    else if (transfer->state == LISTING)
        on_listing(transfer, size);
    else
        on_chunk(transfer, size);
}

static void start_transfer(struct pull_client *client, size_t index, struct inbox *inbox, int peer)
{
    /* An answer names only its peer, so each has one transfer at most. */
    assert(!client->active[index] && find_transfer(client, peer) == MAX_TRANSFERS);
    if (!client->transfers[index])
        client->transfers[index] =
            calloc(1, sizeof(struct transfer) + pull_buffer_size(client->exchange));
    struct transfer *transfer = client->transfers[index];
    if (!transfer) {
        struct error error;
        error_no_memory(&error);
        inbox_fail(inbox, &error, NO_MAP);
        return;
    }
    client->active[index] = true;
    transfer->client = client;
    transfer->inbox = inbox;
    transfer->peer = peer;
    transfer->cursor = (struct listing_cursor){inbox->listed[peer], 0};
    transfer->landing = (struct extent){0};
    transfer->is_resting = false;
    transfer->pause = 0;
    ask_for_listing(transfer);
}

static size_t free_transfer(const struct pull_client *client)
{
    size_t i = 0;
    while (i < MAX_TRANSFERS && client->active[i])
        i++;
    return i;
}

static bool wants_more(const struct inbox *inbox)
{
    return !inbox->failed && !inbox->cramped && !inbox->frozen &&
           inbox->reducers.first < inbox->reducers.past && !inbox_is_complete(inbox);
}

/* Goes round the peers. Each rank starts at its own neighbour,
 * so they do not all ask the same one. */
static bool visit_peers(struct pull_client *client, struct inbox *inbox)
{
    const struct exchange *exchange = client->exchange;
    const struct world *world = exchange->world;
    bool started = false;
    while (wants_more(inbox) && inbox->resume_at <= *exchange->now &&
           free_transfer(client) < MAX_TRANSFERS) {
        if (inbox->peers_passed == world->size - 1) {
            inbox->peers_passed = 0;
            inbox->pause = MAX(longer(inbox->pause), is_prefetching(inbox) ? PREFETCH_PAUSE : 0);
            inbox->resume_at = *exchange->now + inbox->pause;
            break;
        }
        int peer = (world->rank + ++inbox->peers_passed) % world->size;
        if (links_is_abandoned(exchange->links, peer) ||
            (inbox->only_peer >= 0 && peer != inbox->only_peer) ||
            find_transfer(client, peer) < MAX_TRANSFERS)
            continue;
        start_transfer(client, free_transfer(client), inbox, peer);
        started = true;
    }
    return started;
}

bool pull_client_advance(struct pull_client *client)
{
    const struct exchange *exchange = client->exchange;
    bool moved = false;
    for (size_t i = 0; i < MAX_TRANSFERS; i++) {
        struct transfer *transfer = client->transfers[i];
        if (client->active[i] && transfer->is_resting && transfer->resume_at <= *exchange->now) {
            transfer->is_resting = false;
            (transfer->state == LISTING ? ask_for_listing : ask_for_chunk)(transfer);
            moved = true;
        }
    }
    /* What nobody waits for yet comes last, and one inbox at a time. */
    struct inbox *ahead = NULL;
    bool is_urgent = false;
    for (size_t i = 0; i < exchange->inboxes.count; i++) {
        struct inbox *inbox = exchange->inboxes.items[i];
        if (inbox->frozen || inbox_is_complete(inbox))
            continue;
        if (inbox->awaited) {
            is_urgent = true;
            moved |= visit_peers(client, inbox);
        } else if (!ahead || inbox->reducers.first < ahead->reducers.first) {
            ahead = inbox;
        }
    }
    return (ahead && !is_urgent && visit_peers(client, ahead)) || moved;
}

bool pull_client_is_idle(const struct pull_client *client)
{
    return !memchr(client->active, true, sizeof client->active);
}

bool pull_client_is_reading(const struct pull_client *client)
{
    for (size_t i = 0; i < MAX_TRANSFERS; i++)
        if (client->active[i] &&
            (client->transfers[i]->state != LISTING ||
             (client->transfers[i]->inbox && client->transfers[i]->inbox->kind == INBOX_BATCH)))
            return true;
    return false;
}

void pull_client_cancel(struct pull_client *client, const struct inbox *inbox)
{
    for (size_t i = 0; i < MAX_TRANSFERS; i++) {
        if (!client->active[i] || (inbox && client->transfers[i]->inbox != inbox))
            continue;
        client->transfers[i]->inbox = NULL;
        if (client->transfers[i]->is_resting)
            end_transfer(client->transfers[i]);
    }
}

void pull_client_peer_lost(struct pull_client *client, int peer)
{
    size_t index = find_transfer(client, peer);
    if (index == MAX_TRANSFERS)
        return;
    struct transfer *transfer = client->transfers[index];
    transfer->inbox = NULL;
    if (transfer->is_resting) {
        end_transfer(transfer);
    } else if (transfer->state == LISTING || transfer->state == READING) {
        delivery_free(&transfer->delivery, client->exchange->space);
        /* A rank that was only paused may yet answer, so the buffer and the landing stay MPI's. */
        client->transfers[index] = NULL;
        client->active[index] = false;
    }
}
