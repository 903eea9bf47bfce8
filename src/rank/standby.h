/* Every rank watches the leader. When it falls silent, the lowest rank still alive takes over. */
#ifndef FARO_RANK_STANDBY_H
#define FARO_RANK_STANDBY_H

#include "rank/state.h"

/* A zeroed one suspects nothing. */
struct standby {
    bool suspicious;
    int heir; /* the ranks below it are all silent */
    int64_t heir_since;
};

void standby_check(struct standby *standby, struct rank *rank);

#endif
