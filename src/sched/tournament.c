#include "sched/tournament.h"

#include <stdlib.h>

bool tournament_init(struct tournament *tournament, size_t entrants)
{
    tournament->entrants = entrants;
    tournament->nodes = calloc(2 * entrants + 2, sizeof *tournament->nodes);
    return tournament->nodes;
}

void tournament_free(struct tournament *tournament)
{
    free(tournament->nodes);
    *tournament = (struct tournament){0};
}

static struct contender better_of(struct contender a, struct contender b)
{
    if (a.score != b.score)
        return a.score > b.score ? a : b;
    return a.entrant < b.entrant ? a : b;
}

void tournament_set(struct tournament *tournament, size_t entrant, uint64_t score)
{
    struct contender *nodes = tournament->nodes;
    size_t node = tournament->entrants + entrant;
    if (nodes[node].score == score)
        return;
    nodes[node] = (struct contender){score, entrant};
    for (node /= 2; node; node /= 2)
        nodes[node] = better_of(nodes[2 * node], nodes[2 * node + 1]);
}
