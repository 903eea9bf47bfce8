/* A job that is to replace OUTPUT, or to make it a single file, cannot work in it. It has the *work
 * directory* .NAME.faro beside it for its output, and OUTPUT is its *destination*. Once the job has
 * succeeded, its master *delivers* the result: the whole directory, or the one file in it, in which
 * case the directory stays with the log. By a *receipt* beside the log, the result is known again.
 */
#ifndef FARO_COMMIT_DESTINATION_H
#define FARO_COMMIT_DESTINATION_H

#include "base/buffer.h"

/* Both take an absolute path, and the caller frees what they give. The second is the directory that
 * holds the log of the latest job for that OUTPUT, or else the path itself. */
char *work_directory_of(const char *destination, struct error *error);
char *latest_job_directory(const char *output, struct error *error);

#define NOT_A_JOBS "it is not a Faro job's"

enum destination_state {
    DESTINATION_ABSENT,
    DESTINATION_FAILED,  /* what a failed job left */
    DESTINATION_OUTPUT,  /* any other job's directory, or an empty one */
    DESTINATION_FILE,    /* a job's single file, as it was delivered */
    DESTINATION_FOREIGN, /* removing it could lose something of the user's */
};

/* For what is foreign, it appends the reason, which starts with "it". */
int destination_inspect(const char *destination, const char *work, enum destination_state *state,
                        struct buffer *reason, struct error *error);

static inline bool destination_is_free(enum destination_state state, bool overwrites)
{
    return overwrites ? state != DESTINATION_FOREIGN : state <= DESTINATION_FAILED;
}

/* Whether the latest job for that OUTPUT is an unfinished one in its work directory. */
bool replacement_is_pending(const char *output);
/* Whether a finished work directory has only a log left. */
bool work_is_delivered(const char *work);

struct result_delivery {
    const char *work, *destination;
    uint64_t launch;
    bool is_of_file, overwrites, syncs;
};

/* For a directory, only if it is this launch that has delivered it. */
bool result_has_arrived(const struct result_delivery *delivery);
/* It can be repeated after a crash at any point, and does nothing if it is complete. */
int deliver_result(const struct result_delivery *delivery, struct error *error);

#endif
