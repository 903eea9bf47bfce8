/* The ledger: an entry for each file that a follower knows, with how much of it is consumed.
 *
 * A batch stores the entries that have changed since the last. All but what is consumed can be
 * found out again from the files, so nothing is stored between batches. docs/formats.md has the
 * bytes. */
#ifndef FARO_FOLLOW_LEDGER_H
#define FARO_FOLLOW_LEDGER_H

#include "follow/fingerprint.h"
#include "kv/batch.h"

/* Without its device, which each host numbers in its own way. */
struct file_facts {
    uint64_t inode, size;
    int64_t born_ns; /* 0 if it is not known */
    int64_t modified_ns, changed_ns;
};

static inline struct file_facts facts_of(const struct vfs_status *status, int64_t born_ns)
{
    return (struct file_facts){status->inode, status->size, born_ns, status->modified_ns,
                               status->changed_ns};
}

static inline bool have_same_content(const struct file_facts *a, const struct file_facts *b)
{
    return a->inode == b->inode && a->size == b->size && a->modified_ns == b->modified_ns;
}

struct consumption {
    struct fingerprint_of_file print; /* whose size is how much is consumed */
    bool is_whole;                    /* so the file must not grow */
    bool ends_open;                   /* these two as in a growth */
    uint64_t layout;
};

/* What a follower keeps in mind of a file, and does not store. Times are since 1970. */
struct file_watch {
    enum { WATCH_GONE, WATCH_READY, WATCH_AS_COPY, WATCH_AS_DRAFT, WATCH_IN_DOUBT } state;
    bool is_outside;    /* of the input, since it was rotated */
    bool is_doubted;    /* it has been seen incomplete */
    bool has_no_record; /* in what is not consumed, as with a header alone */
    bool may_be_emptied, was_missed_twice;
    bool was_touched, has_told_of_replacement, has_told_of_waiting;
    int64_t changed_at, waiting_since, zeros_since;
    uint64_t judged_as; /* a hash of all that made it wait, or 0 */
    char *waits_since;  /* why, or NULL */
};

struct ledger_entry {
    uint64_t number;
    uint32_t argument;
    char *path, *first_path;
    struct file_facts facts; /* when it last had the consumed bytes */
    struct consumption consumed;

    /* Once no file has them. */
    int64_t gone_at; /* or 0 */
    bool was_truncated;
    bool was_absent;    /* nothing had its path for a while */
    bool is_superseded; /* what has its path now is known to be another file */

    bool is_stored, has_changed;
    struct file_watch watch;
};

static inline uint64_t consumed_of(const struct ledger_entry *entry)
{
    return entry->consumed.print.size;
}

/* A zeroed one is empty. It owns its entries' strings. */
struct file_ledger {
    ARRAY(struct ledger_entry) entries; /* by number */
    ARRAY(uint64_t) forgotten;          /* of stored entries */
    uint64_t latest_number;
};

/* The new entry, which later ones may move; or NULL if memory ran out. */
struct ledger_entry *file_ledger_add(struct file_ledger *ledger, const char *path);
/* Drops the entries whose path has been freed by the first. */
void file_ledger_forget(struct file_ledger *ledger, struct ledger_entry *entry);
void file_ledger_close_gaps(struct file_ledger *ledger);
void file_ledger_free(struct file_ledger *ledger);

/* Into an empty one. */
int file_ledger_load(struct file_ledger *ledger, const struct kv_table *table, struct error *error);
/* Puts an entry into a batch, as it will be once that has consumed so much. */
void ledger_entry_put(const struct ledger_entry *entry, const struct consumption *consumed,
                      struct kv_batch *batch);

#endif
