/* Choosing the next batch: of each file, the whole records that are not consumed yet. */
#ifndef FARO_FOLLOW_SELECTION_H
#define FARO_FOLLOW_SELECTION_H

#include "follow/watcher.h"

/* The longest that a file has to be left alone before it is consumed, unless the user says so. */
#define LONGEST_BRIEF_WAIT (5 * SECOND)

struct selected_file {
    size_t entry;                /* in the ledger */
    struct consumption consumed; /* after the batch */
    struct input_file file;      /* as the job gets it */
    bool is_unchecked;           /* it is only taken to be complete */
};

/* Its holder sets the first two, zeroes the rest, and frees it. */
struct selection {
    uint64_t most_bytes;
    const char *directory; /* for files that must be unpacked; it is made if there are any */

    ARRAY(struct selected_file) files; /* in the ledger's order */
    uint64_t bytes;
    bool is_full;       /* more could have been consumed */
    bool waits_briefly; /* more may be within LONGEST_BRIEF_WAIT, though nothing changes */
};

/* After a survey. Errors are as that one's. */
int select_batch(struct watcher *watcher, struct selection *selection, struct error *error);
/* Appends the job's input, as PARAM_GIVEN_INPUT has it. */
int selection_encode(const struct watcher *watcher, const struct selection *selection,
                     struct buffer *to, struct error *error);
/* The rows that change in the ledger with this batch; and the same in memory, once it counts. */
void selection_put(const struct watcher *watcher, const struct selection *selection,
                   struct kv_batch *batch);
void selection_apply(struct watcher *watcher, const struct selection *selection);

/* After the job has failed: how far the files may be to blame, so that another try can go better.
 */
enum blame { FILES_ARE_SAME, FILES_HAVE_GROWN, FILES_WERE_UNFIT };
enum blame selection_blame(struct watcher *watcher, const struct selection *selection);
void selection_free(struct selection *selection);

/* How many of the file's bytes are yet to be consumed. */
uint64_t bytes_waiting(const struct ledger_entry *entry);

#endif
