/* The keys that have a state, in the order of the job's comparator. That may tie keys whose bytes
 * differ, such as "The" and "the", and their state lies under the one that came first.
 *
 * The keys lie in *pages*, and a *directory* has each page's first key. Only one reducer may change
 * them. docs/formats.md has the bytes. */
#ifndef FARO_KV_KEY_ORDER_H
#define FARO_KV_KEY_ORDER_H

#include "keyed/sorting.h"
#include "keyed/table.h"

/* Its holder sets the first three, which are borrowed, zeroes the rest, and frees it. */
struct kv_key_order {
    key_comparator *compare;
    struct kv_table *table; /* zeroed if there are no states yet */
    struct kv_sorter *sorter;

    /* Both as they were, what has not been passed of that, and as they are to be. */
    struct rewritten_list {
        struct buffer before;
        struct wire rest;
        struct buffer after;
        bool has_changed;
    } directory, page;
    uint64_t pages, page_number;
    bool has_begun;
};

/* Keys come in order. Each is added, or else replaced by the one that it ties with, which is valid
 * until the next call. */
int kv_key_order_find(struct kv_key_order *order, faro_bytes *key, struct error *error);
/* Writes what has changed. */
int kv_key_order_finish(struct kv_key_order *order, struct error *error);
void kv_key_order_free(struct kv_key_order *order);

#endif
