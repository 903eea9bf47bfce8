/* Finds the entrant with the highest score at once, while a score changes in logarithmic time. */
#ifndef FARO_SCHED_TOURNAMENT_H
#define FARO_SCHED_TOURNAMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct contender {
    uint64_t score;
    size_t entrant;
};

/* Owns its nodes. Node 1 is the root, and the entrants are the last half. */
struct tournament {
    struct contender *nodes;
    size_t entrants;
};

/* All scores start at 0. False if memory ran out. */
bool tournament_init(struct tournament *tournament, size_t entrants);
void tournament_free(struct tournament *tournament);
void tournament_set(struct tournament *tournament, size_t entrant, uint64_t score);

/* A tie goes to the lowest entrant. With a score of 0, the entrant means nothing. */
static inline struct contender tournament_winner(const struct tournament *tournament)
{
    return tournament->nodes[1];
}

#endif
