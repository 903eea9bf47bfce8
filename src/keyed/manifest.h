/* Edits of a keyed table's next manifest. docs/formats.md has its fields. All give false if memory
 * ran out. */
#ifndef FARO_KEYED_MANIFEST_H
#define FARO_KEYED_MANIFEST_H

#include "keyed/compaction.h"

/* Before the others: gives a new table's its lists. */
bool kv_manifest_begin(json_t *manifest);
/* For one of the manifest's own shape. */
bool kv_manifest_compact(json_t *manifest, const struct kv_compaction *compaction);
/* Adds a change. Where that is the same, its files become ranges at once. */
bool kv_manifest_add(json_t *manifest, const struct kv_layer *change, uint64_t range_size);
/* Makes the files all of the ranges. They have all changes up to that version. */
bool kv_manifest_replace_ranges(json_t *manifest, const struct kv_layer *ranges, uint64_t through);

/* Makes it hold what an earlier one does, which must still be kept. */
bool kv_manifest_restore(json_t *manifest, json_t *earlier);

#endif
