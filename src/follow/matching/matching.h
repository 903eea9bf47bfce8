/* Which of the files that are there now continues which entry of the ledger, and which is new.
 *
 * This is pure: it has a listing and the entries, and asks its caller about contents. A file
 * continues an entry only if it starts with the consumed bytes. Since two files may start alike, it
 * also needs, in this order of preference, the entry's inode, a name that rotation would have given
 * it, or its path. */
#ifndef FARO_FOLLOW_MATCHING_MATCHING_H
#define FARO_FOLLOW_MATCHING_MATCHING_H

#include "base/units.h"
#include "follow/ledger.h"

/* For so long after a file has lost its consumed bytes, they may turn up again. */
#define TIME_OF_DOUBT SECOND

struct sighting {
    char *path;
    bool is_input; /* or else it only lies beside a file that was */
    bool is_compressed, is_link;
    uint32_t argument;
    uint64_t device;
    struct file_facts facts;
    bool is_draft; /* by its name, which is not one that the user has asked for */
};

enum role {
    ROLE_NONE, /* it is no input, or is another name of a file that has a role */
    ROLE_CONTINUES,
    ROLE_IS_NEW,
    ROLE_IS_COUNTED, /* a copy, made before the last lines were consumed from its original */
    ROLE_WAITS_AS_COPY,
    ROLE_WAITS_AS_DRAFT,
    ROLE_WAITS_IN_DOUBT,
    ROLE_CONFLICTS, /* it is an entry's file with a change in the consumed bytes */
};

/* What the user should hear of, since it could have been otherwise. */
enum remark {
    NO_REMARK,
    SEEMS_RENAMED,
    IS_ROTATED_COPY,
    SEEMS_COPIED, /* though its original was neither truncated nor compressed, but has gone */
    EXTENDS_REPLACED,
    REPLACES,
    REPEATS_START,
    REPEATS_REPLACED, /* it was consumed under one name, and then replaced an earlier version */
    SEEMS_MOVED,
    WAS_MISSED,     /* it had an input's name between two listings */
    MAY_BE_MISSED,  /* the same, but it is too uncertain to be read */
    MAY_BE_EMPTIED, /* it was and is empty, but has changed, and no copy is to be seen */
};

struct match {
    enum role role;
    enum remark remark;
    /* Either may be NULL. Unless the file continues it, the first has nothing consumed. */
    struct ledger_entry *entry;
    struct ledger_entry *other; /* that the role or the remark is about */
    const char *original;       /* of a copy that waits, or the name that a missed file had */
    uint32_t argument;          /* of that name */
};

struct listing_to_match {
    const struct sighting *files;
    size_t file_count;
    struct ledger_entry *entries; /* which are not changed */
    size_t entry_count;
    int64_t now;

    /* As fingerprint_compare and is_copy_of. An error ends the matching. */
    int (*compare)(void *context, const struct sighting *file, const struct ledger_entry *entry,
                   struct likeness *likeness, struct error *error);
    int (*is_copy)(void *context, const struct sighting *copy, const struct sighting *original,
                   struct error *error);
    void *context;
    bool may_have_moved; /* the input as a whole, to other directories and inodes */
};

/* What has become of an entry. */
struct fate {
    const struct sighting *file; /* or NULL */
    bool is_truncated;           /* its inode is there, without the consumed bytes */
    bool has_path_taken; /* by some file; if nothing is consumed, by one that may have its bytes */
};

/* Fills a zeroed match for each file, and a zeroed fate for each entry. If a file has changed since
 * the listing so that this cannot be told, that is an error which is not permanent. */
int match_files(const struct listing_to_match *listing, struct match *matches, struct fate *fates,
                struct error *error);

/* Whether it is an input of which nothing is consumed, and that is new or has changed. No
 * fingerprint can tell if that was rotated, so the files beside it should be listed too. */
bool is_fresh(const struct sighting *file, const struct match *match);

/* When it last changed, by its own times. */
int64_t time_of_last_change(const struct file_facts *facts, int64_t now);

#endif
