/* What a rank waits for before it goes. The leader's last order must arrive, and no rank should
 * vanish under a peer that is still reading from it or in a collective with it. */
#ifndef FARO_RANK_LEAVE_H
#define FARO_RANK_LEAVE_H

#include "net/collective.h"
#include "rank/state.h"

struct leave {
    bool is_over;
    bool together; /* once it is over: all ranks have come this far */
    bool is_ordered, in_barrier, woke_neighbours, asked_to_wake;
    struct collective barrier;
    int64_t since, waking_until;
};

struct leave leave_begin(const struct rank *rank);
/* After each turn of the rank's loop, until it is over. */
void leave_advance(struct rank *rank, struct leave *leave);

#endif
