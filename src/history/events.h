/* Makes the events of a job's log. The caller owns each; NULL if memory ran out. */
#ifndef FARO_HISTORY_EVENTS_H
#define FARO_HISTORY_EVENTS_H

#include "base/units.h"
#include "history/job_state.h"

/* A master with nothing else to log says this often that it is alive. */
#define ALIVE_INTERVAL (5 * SECOND)
/* A job that is killed fails, with this for its cause. */
#define KILLED_CAUSE "the job was killed by 'faro job -kill'"

json_t *event_epoch(uint64_t launch, uint64_t world, int64_t started, int master, int ranks);
/* Takes an "epoch" event, and a record as in transport_record.h. */
json_t *event_with_transport(json_t *epoch, json_t *transport);
/* Takes an "epoch" event, and the time at which a server took the job from its queue, or 0. */
json_t *event_with_admission(json_t *epoch, int64_t admitted_at);
json_t *event_job(const char *name, struct fingerprint fingerprint, uint32_t maps,
                  uint32_t reducers, uint64_t input_bytes);
/* Takes a "job" event and the list of its inputs. `shuffle` is NULL for a map-only job. */
json_t *event_with_edges(json_t *job, json_t *inputs, const char *shuffle);
/* Takes a "job" event, and the name of the chain that it is a step of, or "". */
json_t *event_with_chain(json_t *job, const char *chain);
json_t *event_as_self_recording(json_t *job);
/* Takes any event, and makes it one of a chain's step. */
json_t *event_in_step(json_t *event, uint32_t step);
json_t *event_options(const char *shuffle, bool speculation, int64_t rank_timeout);
json_t *event_redo_all(void);
json_t *event_moment(const char *text);
/* A note that starts with this is a remark, which a quiet summary leaves out. */
#define REMARK_MARK '\1'
static inline const char *text_of_note(const char *note)
{
    return note + (*note == REMARK_MARK);
}
json_t *event_note(const char *note);
json_t *event_alive(void);
json_t *event_rank_joined(int rank, const char *host, uint32_t slots, uint64_t memory);
/* A loss from `earlier` than the job is no fault of it, and only bars that rank from leading. */
json_t *event_rank_lost(int rank, const char *cause, bool earlier);
json_t *event_rank_banned(int rank);

json_t *event_start(struct attempt_id attempt, int rank, bool backup);
/* Takes a start, a fail or a kill, and says how long the span is. */
json_t *event_with_splits(json_t *event, uint32_t splits);
/* `locality` is as in its start. */
json_t *event_cut(struct attempt_id attempt, int rank, uint32_t splits, uint32_t freed,
                  const char *locality);
/* Takes a map's start, and adds what it reads and, unless NULL, how near that is. */
json_t *event_with_input(json_t *start, const char *input, const char *locality);
/* `printed` is the end of what the attempt wrote to stdout and stderr. */
json_t *event_done(struct attempt_id attempt, int rank, const struct task_state *outcome,
                   bool restored, const char *printed);
/* For a span of more than one split. */
json_t *event_with_digests(json_t *done, const uint64_t *digests, uint32_t splits);
json_t *event_with_transcript(json_t *done, const char *transcript);
json_t *event_fail(struct attempt_id attempt, int rank, const char *cause, const char *printed);
json_t *event_kill(struct attempt_id attempt, int rank, const char *reason);
json_t *event_skip(uint32_t map, const char *input, const char *cause);
/* A task's part file has gone missing, or a skipped map gets another chance. */
json_t *event_undo(enum task_kind kind, uint32_t task);
json_t *event_redo_reducers(uint32_t changed_map);

/* A step of a chain has finished, in this state. `large` says in which directory its parts are
 * saved, and `same` that it has run before, with the same output. */
json_t *event_step(uint32_t step, const struct job_state *state, const struct counters *counters,
                   uint64_t fingerprint, bool large, bool same);
/* Takes the list of a finished step's partitions that are wanted, and that no rank holds. */
json_t *event_remake(json_t *partitions, bool from_save);
json_t *event_inject(int fault, const char *spec);
json_t *event_end(const char *status, const char *cause, const struct counters *counters);
/* An "end" that also keeps a driver's part of the counters, since a finished one does not run
 * again. */
json_t *event_success(const struct counters *counters, const struct counters *driver_counters);

#endif
