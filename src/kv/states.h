/* What a reducer of a job that continues a keyed table reads of it and writes to it: the "kv"
 * output format's side of format/continuable.h. docs/formats.md has the bytes.
 *
 * A state lists the rows that its key has written, so that those which it no longer writes can be
 * deleted. A row that is new to a key, but is in the table, is written as a *claim*. That is right
 * only if its earlier key deletes it in the same job, which shows when the parts are merged. */
#ifndef FARO_KV_STATES_H
#define FARO_KV_STATES_H

#include "format/continuable.h"
#include "keyed/sorting.h"
#include "kv/key_order.h"

struct earlier_row {
    faro_bytes key; /* without its space */
    bool is_written_again;
};

/* Starts zeroed. Its holder frees it, also after an error, and does not move it. */
struct kv_states {
    /* One version twice, so that the look-ups in each go forward. Zeroed if there are no states. */
    struct kv_table of_states, of_rows;
    struct kv_merge all_states;
    struct kv_key_order order;
    struct kv_sorter *rows; /* borrowed */
    struct kv_sorter sorter;
    struct buffer stored_key, stored_state;

    /* Of the key that is open. */
    faro_bytes key;
    ARRAY(struct earlier_row) earlier;
    struct buffer written; /* the list of its rows */
};

/* The states go where the rows go. */
int kv_states_begin(struct kv_states *states, struct kv_sorter *rows, const struct params *params,
                    const char *work, key_comparator *compare, struct error *error);
/* These four are those of a continuable_output. */
int kv_states_recall(struct kv_states *states, faro_bytes *key, struct key_state *state,
                     struct error *error);
int kv_states_next(struct kv_states *states, faro_bytes *key, struct key_state *state,
                   struct error *error);
int kv_states_open_key(struct kv_states *states, faro_bytes key, faro_bytes rows,
                       struct error *error);
int kv_states_close_key(struct kv_states *states, faro_bytes values, uint32_t digest,
                        struct error *error);
/* For the key that is open. It sets the row's kind. */
int kv_states_add_row(struct kv_states *states, faro_bytes stored_key, struct buffer *row,
                      struct error *error);
/* Completes their files, and adds those files' size. */
int kv_states_finish(struct kv_states *states, uint64_t *size, struct error *error);
void kv_states_free(struct kv_states *states);

#endif
