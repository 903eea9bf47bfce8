/* What is yet to happen in a simulation, by time and then by order of posting. A zeroed agenda is
 * empty; its holder frees it. */
#ifndef FARO_SIM_AGENDA_H
#define FARO_SIM_AGENDA_H

#include "base/buffer.h"

struct appointment {
    int64_t at;
    uint64_t order;
    size_t subject; /* whatever the poster likes */
};

struct agenda {
    ARRAY(struct appointment) heap;
    uint64_t posted;
};

/* These abort if memory runs out. */
void agenda_post(struct agenda *agenda, int64_t at, size_t subject);
/* Puts a taken appointment back, still ahead of those that were posted after it. */
void agenda_postpone(struct agenda *agenda, struct appointment appointment, int64_t until);

/* For these two, the agenda must not be empty. */
static inline int64_t agenda_next_time(const struct agenda *agenda)
{
    return agenda->heap.items[0].at;
}

struct appointment agenda_take(struct agenda *agenda);
void agenda_free(struct agenda *agenda);

#endif
