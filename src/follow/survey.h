/* What the steps of a survey share. It lists the files and matches them with the ledger, tells the
 * user what is doubtful, and enters the outcome into the ledger. */
#ifndef FARO_FOLLOW_SURVEY_H
#define FARO_FOLLOW_SURVEY_H

#include "follow/matching/matching.h"
#include "follow/watcher.h"

#define MINUTE (60 * SECOND)
/* A file that has gone may come back, or turn up as a copy. */
#define LONG_MEMORY (MINUTE * 60 * 24)
#define SHORT_MEMORY MINUTE

/* Its holder sets the first two, zeroes the rest, and frees it, also after an error. */
struct survey {
    struct watcher *watcher;
    struct error *error;

    ARRAY(struct sighting) files;
    size_t input_count; /* those come first */
    bool *has_files;    /* for each argument */
    struct match *matches;
    struct fate *fates;
};

int survey_list_and_match(struct survey *survey);
void survey_free(struct survey *survey);

int survey_refuse_conflicts(const struct survey *survey);
/* Before the ledger changes. */
void survey_tell_remarks(const struct survey *survey);
void survey_tell_of_missing_inputs(const struct survey *survey);

#endif
