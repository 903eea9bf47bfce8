/* What a follower commits with each batch: its ledger's changed rows, and a record in the manifest.
 *
 * Each record has a random *mark*. A batch counts only on top of the record that it was chosen
 * under, so two followers, or a job that has outlived its own, count nothing twice. */
#ifndef FARO_KV_BATCH_H
#define FARO_KV_BATCH_H

#include "keyed/change.h"

/* Starts zeroed, and its holder frees it. */
struct kv_batch {
    uint64_t earlier_mark; /* 0 if there was no record */
    json_t *record;
    struct buffer rows;
};

/* Of the manifest's record, or 0. */
uint64_t kv_batch_mark_in(const json_t *manifest);

/* A row without data is deleted. */
void kv_batch_put(struct kv_batch *batch, uint64_t key, faro_bytes row);
/* Calls `take` for each row of the table's ledger, in the order of the keys. */
int kv_read_ledger(const struct kv_table *table,
                   int (*take)(void *context, uint64_t key, faro_bytes row, struct error *error),
                   void *context, struct error *error);

/* By a file, it gets from the follower to a job's finishing task. */
void kv_batch_encode(const struct kv_batch *batch, struct buffer *to);
int kv_batch_read(struct kv_batch *batch, const char *path, struct error *error);

int kv_batch_add_to(const struct kv_batch *batch, struct kv_change *change, struct error *error);
/* That change's manifest_edit, or a part of it. */
int kv_batch_edit_manifest(json_t *manifest, void *batch, struct error *error);
void kv_batch_free(struct kv_batch *batch);

#endif
