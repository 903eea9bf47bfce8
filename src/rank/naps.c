#include "rank/naps.h"

#include "base/bytes.h"
#include "base/units.h"

#include <sched.h>
#include <sys/prctl.h>

#define FIRST_NAP 20
#define TRANSFER_NAP 80
#define USUAL_NAP MILLISECOND
#define LONELY_NAP (25 * MILLISECOND)
/* Each grows with the silence, so that a wait for a paused rank costs nothing. */
#define LONGEST_NAP (5 * MILLISECOND)
#define SILENCE_PER_NAP 8
/* A peer answers once it has copied a chunk, and even the shortest nap takes as long as that. So
 * where the core would otherwise be idle, the rank stays awake for some turns. They are not timed,
 * because MPI copies this rank's own chunk within a turn that looks idle. */
#define VIGIL_TURNS 100

void naps_init(struct naps *naps, const struct world *world)
{
    cpu_set_t cores = {0};
    sched_getaffinity(0, sizeof cores, &cores);
    int sharers = 0;
    for (int rank = 0; rank < world->size; rank++)
        sharers += world->peers[rank].cpu_set == world->peers[world->rank].cpu_set;
    *naps = (struct naps){.alone = world->size == 1, .has_core = sharers <= CPU_COUNT(&cores)};
    prctl(PR_SET_TIMERSLACK, 1000 * FIRST_NAP);
}

int64_t naps_next(struct naps *naps, int64_t now, struct turn turn)
{
    if (turn.active)
        naps->active_at = now;
    naps->idle_turns = turn.active ? 0 : naps->idle_turns + 1;
    if (turn.active ||
        (turn.moving_data && turn.idle_slot && naps->has_core && naps->idle_turns < VIGIL_TURNS))
        return naps->length = 0;
    int64_t usual = naps->alone ? LONELY_NAP : turn.moving_data ? TRANSFER_NAP : USUAL_NAP;
    int64_t longest = MAX(usual, MIN((now - naps->active_at) / SILENCE_PER_NAP, LONGEST_NAP));
    /* Each waking takes the core from a task, so it is worth it only if something waits. */
    int64_t shortest = turn.idle_slot || turn.moving_data ? FIRST_NAP : USUAL_NAP / 2;
    return naps->length = MIN(MAX(2 * naps->length, shortest), longest);
}
