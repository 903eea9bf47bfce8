/* Makes one row of what several changes did to a key, and one sorted stream of several layers. */
#ifndef FARO_KEYED_MERGE_H
#define FARO_KEYED_MERGE_H

#include "keyed/file_reader.h"

/* What becomes of a key that comes more than once. */
enum kv_duplicates {
    KV_DUPLICATES_LAST, /* each row goes over those before it, as changes do */
    KV_DUPLICATES_FIRST,
    KV_DUPLICATES_REFUSED,
    KV_DUPLICATES_HANDED_OVER, /* refused too, but a deletion gives way to a row that replaces */
};
#define KV_DUPLICATES_NAMES "last|first|refuse"
#define PARAM_KV_DUPLICATES "kv.duplicates"

/* Its holder sets the first two, of which the schema is borrowed, zeroes the rest, and frees it. */
struct kv_row_merger {
    const struct kv_schema *schema;
    enum kv_duplicates duplicates;
    struct buffer key, row; /* the result so far */

    ARRAY(uint64_t) seen; /* for each column, the latest merge that has a cell for it */
    uint64_t merges;
};

/* Rows come from the newest to the oldest. */
int kv_row_merger_begin(struct kv_row_merger *merger, struct kv_record newest, struct error *error);
int kv_row_merger_add(struct kv_row_merger *merger, faro_bytes older, struct error *error);
void kv_row_merger_free(struct kv_row_merger *merger);

static inline struct kv_record kv_row_merger_result(const struct kv_row_merger *merger)
{
    return (struct kv_record){buffer_bytes(&merger->key), buffer_bytes(&merger->row)};
}

/* Both return -1. The second is for a following job. */
int kv_refuse_duplicate(const struct kv_schema *schema, faro_bytes stored_key, struct error *error);
int kv_refuse_shared_row(const struct kv_schema *schema, faro_bytes stored_key,
                         struct error *error);

/* Its holder sets the first three and the merger's first two, zeroes the rest, and frees it. The
 * keys and the files must outlive it. It has one file of each layer open. */
struct kv_merge {
    faro_bytes from, to; /* as in a kv_span */
    bool drops_deleted;  /* since there is no layer below these */
    struct kv_row_merger merger;

    ARRAY(struct kv_source) sources;
    struct kv_source **heap; /* those that have a row, with the next one's on top */
    size_t waiting;
    bool top_is_given;
};

/* From the oldest layer to the newest, before the first row is asked for. */
int kv_merge_add(struct kv_merge *merge, struct kv_files layer, struct error *error);
/* 1 with a record that is valid until the next call, 0 at the end, or -1. */
int kv_merge_next(struct kv_merge *merge, struct kv_record *record, struct error *error);
void kv_merge_free(struct kv_merge *merge);

#endif
