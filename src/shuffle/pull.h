/* The pull: a rank asks a peer to list what it has for some reducers, then reads that in chunks.
 * The server remembers nothing of its readers.
 *
 * A question is its type and the exchange's tag, and then:
 *   PULL_LIST  the reducers, a cursor and the most bytes to list. The answer is a listing, or
 *              PULL_ASK_AGAIN while that is being made, or empty if there is nothing new.
 *   PULL_READ  two runs of extents: the chunk wanted, and the one after it, which the server may
 *              read ahead. The answer is the first one's bytes.
 *   PULL_PARTS extents of the arena. The answer is their bytes, each as a part. */
#ifndef FARO_SHUFFLE_PULL_H
#define FARO_SHUFFLE_PULL_H

#include "shuffle/exchange.h"

enum pull_question { PULL_LIST, PULL_READ, PULL_PARTS };

/* No listing is this short. */
#define PULL_ASK_AGAIN "?"
#define PULL_LISTING_MAX (256 * KIB)
/* Encoded, or in an index, a segment takes at most 56 bytes. */
#define PULL_MAX_LISTED (PULL_LISTING_MAX / 64)
#define PULL_MAX_PARTS 128

/* Room for any answer. */
static inline size_t pull_buffer_size(const struct exchange *exchange)
{
    return MAX(exchange->chunk, PULL_LISTING_MAX);
}

/* These two belong to the exchange. Creating gives NULL if memory ran out. */
struct pull_client *pull_client_create(struct exchange *exchange);
void pull_client_destroy(struct pull_client *client);
bool pull_client_advance(struct pull_client *client);
bool pull_client_is_idle(const struct pull_client *client);
bool pull_client_is_reading(const struct pull_client *client);
void pull_client_on_answer(struct pull_client *client, int peer, size_t size);
/* Cuts the inbox's transfers loose from it; with NULL, those of every inbox. */
void pull_client_cancel(struct pull_client *client, const struct inbox *inbox);
void pull_client_peer_lost(struct pull_client *client, int peer);

struct pull_server *pull_server_create(struct exchange *exchange);
void pull_server_destroy(struct pull_server *server);
struct answer pull_server_answer(struct pull_server *server, int peer, faro_bytes question);
/* Neither MPI nor the helper thread holds any of its memory. */
bool pull_server_is_idle(const struct pull_server *server);
bool pull_server_is_serving(const struct pull_server *server);
void pull_server_peer_lost(struct pull_server *server, int peer);

#endif
