/* One change of a keyed table, which becomes its next version whole or not at all.
 *
 * A change writes its rows as a new layer, and then adds that to whatever manifest is the latest.
 * So writers need no lock, and none loses another's change. */
#ifndef FARO_KEYED_CHANGE_H
#define FARO_KEYED_CHANGE_H

#include "keyed/sorting.h"
#include "keyed/table.h"

/* Starts zeroed. Its holder frees it, also after an error, and does not move it. */
struct kv_change {
    struct kv_table table;   /* as it was when the change began, or later */
    struct kv_schema schema; /* of the new rows; at first it has the table's key, if there is one */
    struct kv_destination destination;
    struct kv_sorter sorter;
    struct kv_layer layer;

    /* For the holder to set first: there are no new rows, and the table is to be as in this
     * version, even if its latest is missing or damaged. */
    uint64_t restores;

    /* For the holder to set, before the change is published. */
    const char *what;    /* for the history, such as "put" */
    bool replaces;       /* all earlier rows and columns */
    uint64_t compacts;   /* the rows are not new, but all of this version's */
    uint64_t keep;       /* how many versions are kept from now on; 0 for as many as before */
    uint64_t range_size; /* likewise */
    const uint64_t *visible_rows; /* for the history, if the layer also has states; or NULL */
    bool skips_sync;
    bool is_of_follower;   /* who alone may change a table that has a job's totals */
    bool doubts_own_types; /* so all values are checked against the table's */
    /* Optional. It comes first in each attempt to publish, and may decline or fail the change. */
    manifest_edit *edit;
    void *context;

    /* Afterwards. */
    uint64_t version;    /* that it has become, or 0 if the edit declined */
    struct buffer notes; /* for the user; each ends in a NUL */
    bool may_be_published;
};

/* There need be no table yet, and then the caller gives the schema its key. */
int kv_change_begin(struct kv_change *change, const char *path, struct error *error);
/* The schema's column of that name, which is added with that type if it is missing; or -1. A name
 * that the table has in another case is spelt as it is there. The key's is an error. */
ptrdiff_t kv_change_column(struct kv_change *change, faro_bytes name, const char *type,
                           struct error *error);
/* Rows come in any order and any number. One goes over an earlier one of its key. */
int kv_change_add(struct kv_change *change, struct kv_record record, struct error *error);
/* In place of that, for files that others have written: see kv_layer_from_files. The caller must
 * then move those of the layer's that lie elsewhere, each to the destination's next path. */
int kv_change_take_files(struct kv_change *change, struct kv_layer *list,
                         enum kv_duplicates duplicates, struct error *error);

/* It is durable once this returns. */
int kv_change_publish(struct kv_change *change, struct error *error);
/* Removes what it has written, unless that may have been published. */
void kv_change_free(struct kv_change *change);

#endif
