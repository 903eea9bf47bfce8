/* A job's output directory. Attempts write into their epoch's staging directory, and only the
 * master moves files from there into the output. A newer master moves that directory away, after
 * which the older one can publish nothing. */
#ifndef FARO_TASK_COMMIT_H
#define FARO_TASK_COMMIT_H

#include "base/buffer.h"
#include "base/task_id.h"

enum output_state {
    OUTPUT_ABSENT,
    OUTPUT_EMPTY,
    OUTPUT_UNFINISHED,
    OUTPUT_FINISHED,
    OUTPUT_FOREIGN /* a file, or a directory with something in it and no job log */
};

int output_inspect(const char *output, enum output_state *state, struct error *error);

/* With `exclusive`, the directory must not exist yet. */
int output_create(const char *output, bool exclusive, struct error *error);
/* Of several masters that claim one epoch, all but one fail with errno EEXIST. */
int output_claim_epoch(const char *output, uint32_t epoch, struct error *error);
/* Shuts out all earlier epochs. Fails with errno EEXIST if a later one is claimed already. */
int output_fence(const char *output, uint32_t epoch, struct error *error);
bool output_is_fenced_off(const char *output, uint32_t epoch);

int output_publish_part(const char *output, uint32_t epoch, struct attempt_id attempt,
                        const char *name, struct error *error);
/* Publishes that there is no such part: an earlier attempt's, if any, goes into the staging. */
int output_retract_part(const char *output, uint32_t epoch, struct attempt_id attempt,
                        const char *name, struct error *error);
bool output_has_part(const char *output, const char *name, uint64_t size);
int output_publish_success(const char *output, uint32_t epoch, struct error *error);

/* These only tidy up, so they do not fail. */
void output_discard_part(const char *output, uint32_t epoch, struct attempt_id attempt);
void output_clear_staging(const char *output, uint32_t epoch);

/* Appends to a path. */
void staged_part_path(struct buffer *path, const char *output, uint32_t epoch,
                      struct attempt_id attempt);

#endif
