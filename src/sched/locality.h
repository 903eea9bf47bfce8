/* Which pending map a free slot should take, given where the maps' input lies. A job without
 * holders has a NULL sched->locality, and of these may call only the ones that say so. */
#ifndef FARO_SCHED_LOCALITY_H
#define FARO_SCHED_LOCALITY_H

#include "sched/state.h"

/* Copies the config's sites and holders. False if memory ran out. */
bool locality_create(struct sched *sched);
void locality_destroy(struct locality *locality); /* takes NULL */

/* What state.c must tell of: a map's new state, a rank's vacancy, and its standing. */
void locality_note_map(struct sched *sched, const struct task *map);
/* For a map that is not pending. */
void locality_move_input(struct sched *sched, const struct task *map, int rank);
void locality_note_vacancy(struct sched *sched, const struct rank *rank);
void locality_note_standing(struct sched *sched, const struct rank *rank);
void locality_note_finish(struct sched *sched, const struct attempt *map);

/* Launches the best pair of a healthy vacancy and a map that never failed, if one is due. */
bool locality_place(struct sched *sched);
/* The nearest of the maps that never failed, however far; NULL if there is none. */
struct task *locality_nearest_map(struct sched *sched, const struct rank *rank);

/* These work for any job and task. */
enum sched_locality locality_of(const struct sched *sched, const struct task *task,
                                const struct rank *rank);
/* A healthy vacancy that holds the task's input, where it has not failed and does not run. */
struct rank *locality_vacant_holder(const struct sched *sched, const struct task *task);
/* Lets the vacancies that have waited long enough take maps from afar. */
void locality_end_waits(struct sched *sched);
/* Some vacancy will get a map unless a nearer slot comes free first. */
bool locality_is_waiting(const struct sched *sched);

#endif
