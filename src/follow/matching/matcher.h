/* What the two steps of matching share. The first finds the files that continue entries, and the
 * second judges the others. */
#ifndef FARO_FOLLOW_MATCHING_MATCHER_H
#define FARO_FOLLOW_MATCHING_MATCHER_H

#include "follow/matching/index.h"
#include "follow/matching/matching.h"

/* An entry goes by several names, none with a codec's extension. */
enum { BY_PATH, BY_FIRST_PATH, BY_UNNUMBERED_PATH, BY_BASE_NAME };

struct matcher {
    const struct listing_to_match *listing;
    struct match *matches;
    struct fate *fates;
    bool *is_repeated; /* for each file */
    struct name_index inodes, file_names, entry_names;
    struct error *error;
};

static inline struct match *match_of(const struct matcher *matcher, const struct sighting *file)
{
    return &matcher->matches[file - matcher->listing->files];
}

static inline struct fate *fate_of(const struct matcher *matcher, const struct ledger_entry *entry)
{
    return &matcher->fates[entry - matcher->listing->entries];
}

static inline bool is_free(const struct matcher *matcher, const struct sighting *file)
{
    return !match_of(matcher, file)->role && !matcher->is_repeated[file - matcher->listing->files];
}

static inline bool is_orphan(const struct matcher *matcher, const struct ledger_entry *entry)
{
    return consumed_of(entry) && !fate_of(matcher, entry)->file;
}

/* From the latest entry of a key to the earliest. */
static inline struct ledger_entry *next_entry(const struct matcher *matcher, struct found *found)
{
    return found->count ? &matcher->listing->entries[found->keys[--found->count].item] : NULL;
}

static inline const struct sighting *next_file(const struct matcher *matcher, struct found *found)
{
    return found->count ? &matcher->listing->files[found->keys[--found->count].item] : NULL;
}

static inline int compare_to_entry(const struct matcher *matcher, const struct sighting *file,
                                   const struct ledger_entry *entry, struct likeness *likeness)
{
    const struct listing_to_match *listing = matcher->listing;
    return listing->compare(listing->context, file, entry, likeness, matcher->error);
}

/* The second step: gives a free file its role, if it is to have one. */
int judge_unconsumed(const struct matcher *matcher, const struct sighting *file);
/* Once all have their roles. */
void find_emptied_files(const struct matcher *matcher);

#endif
