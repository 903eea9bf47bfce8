/* Files that a job's own code reads, through faro_read_file or faro_lookup. Planning cannot know
 * them, so each attempt reports a hash of those it opened, and the master holds that against the
 * log.
 *
 * Hosts may each have a copy of their own, so a file's time is compared only within a host. */
#ifndef FARO_HISTORY_SIDE_INPUTS_H
#define FARO_HISTORY_SIDE_INPUTS_H

#include "base/wire.h"
#include "history/job_state.h"

/* A job that opens a file for each record is watched only so far. */
#define SIDE_INPUTS_OF_ATTEMPT 16
#define SIDE_INPUTS_OF_JOB 1000

/* Appends a file, or a directory of MapFiles, as it is now. A driver may write a file anew for each
 * step, so those of different steps are told apart. */
void side_input_describe(const char *path, uint32_t step, struct buffer *to);

/* For one that is in the log with another hash, its path. Otherwise NULL. */
const char *side_inputs_find_change(json_t *logged, faro_bytes described);
/* Cuts the description down to the next one that the log lacks, and gives its event. */
bool side_inputs_next_event(json_t *logged, faro_bytes *described, json_t **event);

#endif
