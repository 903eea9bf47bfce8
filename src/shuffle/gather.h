/* Which inboxes an exchange has, and what it gives an attempt that is about to start.
 *
 * Between nodes, the home inbox fetches while the maps run, as long as half of the arena is free.
 * Within one node that would gain nothing, and cost fresh pages. Whatever the home inbox lacks is
 * fetched in batches of reducers: for those that were launched, and meanwhile for the next ones. A
 * batch lands in the part of the arena that maps leave free, which is used again once its reducers
 * have ended. One that does not fit is halved, so only a single reducer's input goes to scratch.
 *
 * exchange.h has the calls for attempts. These are for the exchange itself. */
#ifndef FARO_SHUFFLE_GATHER_H
#define FARO_SHUFFLE_GATHER_H

#include "shuffle/exchange.h"

/* Drops all the inboxes, and makes the home inbox if there are reducers. False if memory ran out.
 */
bool gather_begin(struct exchange *exchange);
/* Takes in this rank's own outputs, and looks ahead. */
void gather_advance(struct exchange *exchange);
/* The helper thread holds none of its memory. */
bool gather_is_idle(const struct exchange *exchange);
void gather_free(struct exchange *exchange);

/* The most bytes that one listing should name. */
uint64_t gather_listing_bytes(const struct exchange *exchange);
/* Finds room for what is to come for the inbox. If there is none, the inbox is cramped or has
 * failed, and it returns false. */
bool gather_grant_landing(struct exchange *exchange, struct inbox *inbox, uint64_t size,
                          struct extent *landing);

#endif
