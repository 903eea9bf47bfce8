/* The master of one job, on the rank that leads. It claims the output, has the job planned, and
 * then turns the ranks' reports into the scheduler's events, and its actions into orders. */
#ifndef FARO_RANK_MASTER_H
#define FARO_RANK_MASTER_H

#include "graph/task_spec.h"
#include "history/event_log.h"
#include "rank/assignment.h"
#include "rank/state.h"

struct master;

/* Claims the epoch, or with 0 the next one. If that is refused, the job fails as soon as it starts;
 * errno is then EEXIST if another master was quicker. NULL if memory ran out. */
struct master *master_create(struct rank *rank, const struct assignment *job, uint32_t epoch);
void master_destroy(struct master *master);

struct job_tag master_tag(const struct master *master);
/* It is past the checks of its input and output. */
bool master_has_begun(const struct master *master);
bool master_has_ended(const struct master *master);
uint64_t master_count_slots(const struct master *master);
/* Ends the job now. */
void master_end(struct master *master, enum exit_status status, const char *cause);

/* The rest is for the leader, which calls master_carry_on after any of the others. */
void master_start(struct master *master);
void master_on_report(struct master *master, int peer, enum message_type type, struct wire report);
void master_on_progress(struct master *master, struct attempt_id attempt, double done,
                        bool has_input);
void master_on_rank_lost(struct master *master, int peer);
void master_tick(struct master *master, bool shows_progress);
void master_carry_on(struct master *master);

#endif
