/* For an embedded step that writes files, rank 0 does with the output what a master would. Nothing
 * can take over from it, so it logs and publishes everything at the end. */
#ifndef FARO_EMBED_PUBLISHING_H
#define FARO_EMBED_PUBLISHING_H

#include "commit/file_action.h"
#include "embed/step_state.h"

#define EMBEDDED_EPOCH 1

/* Starts zeroed but for the first two. Any rank closes it. */
struct publisher {
    struct embedded_step *step;
    const char *as_typed;
    char *output;
    struct job_files files;
    int64_t began;
};

/* Before planning. The directory must be new. */
int publisher_claim(struct publisher *publisher);
/* Once the step has the attempts of all ranks. */
int publisher_commit(struct publisher *publisher);
/* A step that failed cannot be resumed, so its directory is removed. */
void publisher_close(struct publisher *publisher, bool failed);

#endif
