/* What the two halves of a follower's look at its input share: the survey, which brings the ledger
 * up to date with the files, and the selection of the next batch from that. */
#ifndef FARO_FOLLOW_WATCHER_H
#define FARO_FOLLOW_WATCHER_H

#include "follow/follower.h"
#include "follow/ledger.h"

#define ADVISE_CHANGED_FILE                                                                        \
    "to go on, move the file out of its directory, or give --overwrite, which starts anew"

/* Its holder sets all that is borrowed, zeroes the rest, and frees the ledger. */
struct watcher {
    const struct follow_request *request;
    const struct params *params; /* the job's, with its defaults for reading */
    const struct input_format *format;
    struct follower_host *host;

    struct file_ledger ledger;
    int64_t now; /* of the latest survey, since 1970 */
    bool has_surveyed;
};

/* Warnings are shown under --quiet too. */
void watcher_note(const struct watcher *watcher, const char *format, ...) PRINTF_LIKE(2, 3);
void watcher_warn(const struct watcher *watcher, const char *format, ...) PRINTF_LIKE(2, 3);

/* If it is not permanent, an error may be only that a file has just changed, and the ledger is as
 * sound as before. */
int survey_input(struct watcher *watcher, struct error *error);

#endif
