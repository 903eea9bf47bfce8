/* The volumes that a store has had, as its namespace records them. Pure. */
#ifndef FARO_STORE_NAMESPACE_VOLUME_TABLE_H
#define FARO_STORE_NAMESPACE_VOLUME_TABLE_H

#include "base/wire.h"

/* Stored, so the numbers must not change. */
enum volume_flag {
    VOLUME_KEEPS_LOG = 1,
    VOLUME_KEPT_LOG = 2, /* set only while the journal nodes change */
    VOLUME_RETIRED = 4,
    VOLUME_GIVEN_UP = 8, /* by a recovery, and not yet set aside */
};

struct volume_label {
    uint64_t id;
    uint32_t flags;
    char name[32], host[64], rack[128];
    uint32_t recovery; /* the number of the one that gave it up, or else of the latest, or 0 */
};

typedef ARRAY(struct volume_label) volume_table;

void volume_label_encode(const struct volume_label *label, struct buffer *to);
void volume_label_decode(struct volume_label *label, struct wire *from);

/* The table is its labels, one after another. */
void volume_table_encode(const volume_table *table, struct buffer *to);
/* Replaces the table, unless the bytes are malformed or memory runs out. */
bool volume_table_decode(volume_table *table, faro_bytes bytes);
/* NULL if it has no such volume. */
struct volume_label *volume_table_find(const volume_table *table, uint64_t id);

typedef bool volume_test(void *context, uint64_t id);

/* Whether the volumes that `counts` accepts are a majority of the log's journal nodes and, while
 * those change, of the earlier ones too. Any two such sets share a volume. */
bool volume_table_has_majority(const volume_table *table, volume_test *counts, void *context);
/* Whether every majority includes one of them, so that no edit can have passed them all by. */
bool volume_table_meets_every_majority(const volume_table *table, volume_test *counts,
                                       void *context);

#endif
