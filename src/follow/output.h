/* A follower's OUTPUT: taking it, the record of its latest batch, and the places in which batches
 * are prepared and run. docs/formats.md has the record and the names. */
#ifndef FARO_FOLLOW_OUTPUT_H
#define FARO_FOLLOW_OUTPUT_H

#include "commit/owner.h"
#include "follow/follower.h"
#include "follow/job.h"
#include "follow/ledger.h"

/* Its holder sets the first two, zeroes the rest, and closes it, also after an error. */
struct followed_output {
    const struct follow_request *request;
    const struct followed_job_code *job;

    char *table; /* that has the ledger */
    struct owner owner;
    struct buffer own; /* a directory for what the follower gives its jobs; it shows it alive too */
    json_t *record;    /* or NULL */
    bool starts_anew;  /* with the next batch, whatever the record says */
    /* The highest number that a batch may have had. That is past the record's if the ledger has
     * been set back, until the next batch. */
    uint64_t latest_batch;
    bool is_set_back;
    /* Where an ordinary job's output waits for the first batch, if that is to replace it. */
    struct buffer aside;
    bool has_set_aside, has_advanced;
};

/* Refuses an output that is another job's, or that another process on this host follows. */
int followed_output_open(struct followed_output *output, struct file_ledger *ledger,
                         struct error *error);
/* Whether the record is still the latest: 1, 0 or -1. */
int followed_output_has_mark(const struct followed_output *output, uint64_t mark,
                             struct error *error);
/* Takes a later record, and its ledger. */
int followed_output_reload(struct followed_output *output, struct file_ledger *ledger,
                           struct error *error);
void followed_output_close(struct followed_output *output, enum exit_status status);

/* Of the record; 0 if the output starts anew. */
uint64_t followed_output_total(const struct followed_output *output, const char *field);
/* Whether --resume=force has let, or is about to let, another job add to it. */
bool followed_output_is_mixed(const struct followed_output *output);
/* Replaces the buffer's text by the directory in which a try at a batch works. */
void followed_output_name_work(const struct followed_output *output, uint64_t attempt,
                               struct buffer *work);
/* Gives a zeroed batch its marks and its record. */
int followed_output_begin_batch(const struct followed_output *output, const char *work,
                                uint64_t bytes, struct kv_batch *batch, struct error *error);
/* For a batch of parts whose job has succeeded, or one without a job. A table's job commits by
 * itself. */
int followed_output_commit(const struct followed_output *output, struct kv_batch *batch,
                           struct error *error);
/* For any batch, once it is committed. */
int followed_output_advance(struct followed_output *output, const struct kv_batch *batch,
                            struct error *error);
/* Removes what followers that have ended have left, but for the latest log. */
void followed_output_tidy(const struct followed_output *output);

#endif
