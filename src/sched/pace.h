/* How fast attempts and ranks go: the estimates that speculation and placement act on. */
#ifndef FARO_SCHED_PACE_H
#define FARO_SCHED_PACE_H

#include "base/units.h"
#include "sched/state.h"

/* A busy machine delays a healthy task by this much, so a shorter delay proves nothing. */
#define TIMING_NOISE (500 * MILLISECOND)

void sched_note_progress(struct sched *sched, struct attempt *attempt, double progress,
                         bool has_input);
/* Learns from a finished attempt, and from the rival that it beat, before either is released. */
void sched_note_finish(struct sched *sched, const struct attempt *winner);

/* Its rank has stopped reporting on it. */
bool sched_is_silent(const struct sched *sched, const struct attempt *attempt);
/* It has advanced twice, so its time left is more than a guess. */
bool sched_has_pace(const struct attempt *attempt);
int64_t sched_time_left(const struct sched *sched, const struct attempt *attempt);
/* Puts the one with the most time left first. */
void sched_sort_stragglers(struct sched *sched);

/* Sets the phase's `typical`. It scans the running attempts, under a new `review` number. */
void sched_update_typical(struct sched *sched, struct phase *phase);
/* An idle rank cannot show that it has recovered, so in time it gets another chance. */
void sched_forgive_idle_ranks(struct sched *sched);

#endif
