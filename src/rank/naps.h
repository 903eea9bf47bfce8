/* How long a rank's loop sleeps between its turns. MPI has no descriptor to wait on, so the loop
 * polls it, less and less often while nothing happens. */
#ifndef FARO_RANK_NAPS_H
#define FARO_RANK_NAPS_H

#include "net/world.h"

struct naps {
    bool alone;    /* there is no other rank to hear from */
    bool has_core; /* it shares its cores with no more ranks than there are cores */
    int64_t active_at, length, idle_turns;
};

/* What the rank was doing in its last turn. */
struct turn {
    bool active; /* something happened */
    bool moving_data;
    bool idle_slot;
};

/* Also makes the kernel end this thread's naps on time. */
void naps_init(struct naps *naps, const struct world *world);
int64_t naps_next(struct naps *naps, int64_t now, struct turn turn);

#endif
