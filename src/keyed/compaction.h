/* The compaction that comes with each change. Its work is bounded by the size of a range and of
 * that change, so that a small change stays cheap in a table of any size.
 *
 * Once there are several layers of changes, the newest are merged. Once the changes are large
 * beside the ranges, or many, they are *folded* into the ranges: a few ranges with each change, in
 * key order. When the last range is done, the layers that were there at the start are dropped.
 * Until then a folded range has their rows twice, which gives the same rows, since every later
 * layer follows. */
#ifndef FARO_KEYED_COMPACTION_H
#define FARO_KEYED_COMPACTION_H

#include "keyed/file_writer.h"
#include "keyed/table.h"

/* New files in place of a stretch of a list. */
struct kv_replacement {
    size_t first, count;
    struct kv_layer files;
};

/* What has been written for one version. It starts zeroed, and its holder frees it. */
struct kv_compaction {
    int64_t shape; /* of that version; the work is void once the manifest's differs */
    struct kv_replacement merged; /* among the changes; of none if the count is 0 */
    bool folds;
    struct kv_replacement folded; /* among the ranges */
    uint64_t fold_through;        /* the latest version whose layer the whole fold takes in */
    struct buffer next_key;       /* where the fold goes on; empty if it is complete */
    bool is_too_large;            /* there is work that only a job should do */
};

/* `change_size` is that of the change which pays for it. */
int kv_compact_a_little(const struct kv_table *table, uint64_t change_size,
                        struct kv_destination *destination, struct kv_compaction *compaction,
                        struct error *error);
/* With `discards`, its files are removed too. */
void kv_compaction_free(struct kv_compaction *compaction, bool discards);

#endif
