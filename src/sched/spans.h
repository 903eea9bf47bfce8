/* A map attempt takes a span of consecutive splits, so that they share one collector. Here a span's
 * length is chosen, and running spans are cut short: for slots that have nothing to do, for age,
 * and for other jobs. A cut is only asked for. The span's rank makes it, and says where it fell.
 *
 * A rank that has fetched an output takes no other that overlaps it. So once a span is accepted, no
 * later one crosses its ends. */
#ifndef FARO_SCHED_SPANS_H
#define FARO_SCHED_SPANS_H

#include "sched/state.h"

/* The span in which the rank is to run a pending map. */
struct task_span sched_choose_span(const struct sched *sched, struct task *map,
                                   const struct rank *rank);
/* No span will reach into this one from outside, or out of it. */
void sched_bound_span(struct sched *sched, struct task_span span);
/* The same, and it runs whole for as long as it can. */
void sched_fix_span(struct sched *sched, struct task_span span);

/* These three scan the running maps. The first follows placement, and frees splits for so many idle
 * slots at most. */
void sched_share_spans(struct sched *sched, uint64_t most_slots);
void sched_end_old_spans(struct sched *sched);
/* Has up to `count` spans of at least that age end with the split that they are reading. Those that
 * were asked before count too. Returns how many will. */
uint64_t sched_yield_spans(struct sched *sched, uint64_t count, int64_t age);

/* The rank's answer. */
void sched_note_cut(struct sched *sched, struct attempt *attempt, uint32_t splits, uint32_t begun);

#endif
