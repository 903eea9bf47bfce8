#include "keyed/compaction.h"

#include "base/json_text.h"
#include "keyed/sorting.h"

/* Counts of layers of changes. */
#define LAYERS_TO_MERGE 8
#define LAYERS_TO_FOLD 16
/* Changes are folded once the ranges that they touch are at most so many times as large. */
#define RANGES_PER_CHANGE 4
/* In parts or multiples of a full range. */
#define LEAST_WORTH_A_FOLD 64
#define LEAST_LAYER_COST 4096
#define MOST_MERGED 2
#define MOST_FOLDED 4
#define MOST_FOLDED_BY_LARGE_CHANGE 16

struct compactor {
    const struct kv_table *table;
    struct kv_files ranges;
    const struct kv_layer *changes;
    size_t change_count;
    uint64_t range_size;
    struct kv_destination *destination;
    struct error *error;
};

static int write_layers(const struct compactor *compactor, size_t first, struct kv_merge merge,
                        struct kv_layer *into)
{
    const struct kv_table *table = compactor->table;
    int status = 0;
    merge.merger = (struct kv_row_merger){&table->schema, .duplicates = KV_DUPLICATES_LAST};
    for (size_t i = first; !status && i < table->layers.count; i++)
        status = kv_merge_add(&merge, kv_files_of(&table->layers.items[i]), compactor->error);
    status = status ? -1 : kv_write_merged(&merge, compactor->destination, into, compactor->error);
    kv_merge_free(&merge);
    return status;
}

/* ---- Merging changes ---- */

/* A layer joins in while it is at most twice the newer ones, so a row is merged about once for each
 * doubling of the changes. */
static int merge_newest(const struct compactor *compactor, struct kv_replacement *merged)
{
    size_t first = compactor->change_count;
    for (uint64_t total = 0; first > 0; first--) {
        uint64_t size = MAX(kv_files_size(kv_files_of(&compactor->changes[first - 1])),
                            compactor->range_size / LEAST_LAYER_COST);
        if ((total && size > 2 * total) || total + size > MOST_MERGED * compactor->range_size)
            break;
        total += size;
    }
    if (compactor->change_count - first < 2)
        return 0;
    *merged = (struct kv_replacement){
        first,
        compactor->change_count - first,
        {.through = compactor->changes[compactor->change_count - 1].through}};
    return write_layers(compactor, 1 + first,
                        (struct kv_merge){KV_FIRST_KEY, .to = KV_PAST_ALL_KEYS}, &merged->files);
}

/* ---- Folding ---- */

/* A range has the keys from its first up to the next range's, and the first has all before it.
 * Where there is none, one that is empty has them all. */
static size_t count_ranges(const struct compactor *compactor)
{
    return MAX(compactor->ranges.count, 1);
}

static faro_bytes start_of(const struct compactor *compactor, size_t range)
{
    return !range                            ? KV_FIRST_KEY
           : range < compactor->ranges.count ? buffer_bytes(&compactor->ranges.items[range].first)
                                             : KV_PAST_ALL_KEYS;
}

static uint64_t size_of(const struct compactor *compactor, size_t range)
{
    return range < compactor->ranges.count ? compactor->ranges.items[range].size : 0;
}

static bool is_touched(const struct compactor *compactor, size_t range)
{
    for (size_t i = 0; i < compactor->change_count; i++)
        if (kv_files_within(kv_files_of(&compactor->changes[i]), start_of(compactor, range),
                            start_of(compactor, range + 1))
                .count)
            return true;
    return false;
}

static size_t next_touched(const struct compactor *compactor, size_t range)
{
    while (range < count_ranges(compactor) && !is_touched(compactor, range))
        range++;
    return range;
}

static bool is_time_to_fold(const struct compactor *compactor)
{
    uint64_t changed = 0, touched = 0;
    for (size_t i = 0; i < compactor->change_count; i++)
        changed += kv_files_size(kv_files_of(&compactor->changes[i]));
    if (compactor->change_count < LAYERS_TO_MERGE &&
        changed < compactor->range_size / LEAST_WORTH_A_FOLD)
        return false;
    for (size_t i = 0; i < compactor->ranges.count && touched <= RANGES_PER_CHANGE * changed; i++)
        touched += is_touched(compactor, i) ? size_of(compactor, i) : 0;
    return touched <= RANGES_PER_CHANGE * changed || compactor->change_count >= LAYERS_TO_FOLD;
}

static int add_size_of_changes(const struct compactor *compactor, struct kv_merge span,
                               uint64_t *total)
{
    for (size_t i = 0; i < compactor->change_count; i++) {
        uint64_t size;
        if (kv_size_within(compactor->table, kv_files_of(&compactor->changes[i]), span.from,
                           span.to, &size, NULL, compactor->error))
            return -1;
        *total += size;
    }
    return 0;
}

/* A range that has outgrown its size is cut evenly, or it would soon be cut again. */
static uint64_t even_size(uint64_t total, uint64_t range_size)
{
    uint64_t files = divide_up(total, range_size);
    return files > 1 ? total / files + total / files / 16 : range_size + range_size / 16;
}

static int fold_some(const struct compactor *compactor, size_t first, uint64_t change_size,
                     struct kv_compaction *compaction)
{
    uint64_t range_size = compactor->range_size;
    uint64_t share = MIN(RANGES_PER_CHANGE * change_size, MOST_FOLDED_BY_LARGE_CHANGE * range_size);
    size_t past = first = next_touched(compactor, first);
    uint64_t size = 0;
    while (past < count_ranges(compactor) && size < MAX(share, range_size / 2) &&
           is_touched(compactor, past))
        size += size_of(compactor, past++);
    struct kv_merge span = {start_of(compactor, first), start_of(compactor, past),
                            .drops_deleted = true};
    uint64_t changed = 0;
    if (add_size_of_changes(compactor, span, &changed))
        return -1;
    if ((compaction->is_too_large = changed > MAX(share, MOST_FOLDED * range_size)))
        return 0;
    size_t next = next_touched(compactor, past), count = compactor->ranges.count;
    if (next < count)
        buffer_append(&compaction->next_key, start_of(compactor, next).data,
                      start_of(compactor, next).size);
    compaction->folds = true;
    compaction->folded =
        (struct kv_replacement){MIN(first, count), .count = MIN(past, count) - MIN(first, count)};
    /* Nobody asks a range's filter. */
    struct kv_destination *destination = compactor->destination, for_changes = *destination;
    destination->full_size = even_size(size + changed, range_size);
    destination->most_filtered_rows = 0;
    int status = write_layers(compactor, 0, span, &compaction->folded.files);
    destination->full_size = for_changes.full_size;
    destination->most_filtered_rows = for_changes.most_filtered_rows;
    return !status && compaction->next_key.failed ? error_no_memory(compactor->error) : status;
}

int kv_compact_a_little(const struct kv_table *table, uint64_t change_size,
                        struct kv_destination *destination, struct kv_compaction *compaction,
                        struct error *error)
{
    const json_t *manifest = table->versions.manifest, *fold = json_object_get(manifest, "fold");
    struct compactor compactor = {table,
                                  kv_files_of(table->layers.items),
                                  table->layers.items + 1,
                                  table->layers.count - 1,
                                  kv_table_range_size(table),
                                  destination,
                                  error};
    struct buffer next_key = {0};
    json_bytes_value(json_object_get(fold, "next"), &next_key);
    size_t first = kv_files_seek(compactor.ranges, buffer_bytes(&next_key));
    buffer_free(&next_key);
    compaction->shape = number_field(manifest, "shape");
    compaction->fold_through =
        fold ? (uint64_t)number_field(fold, "through") : table->versions.number;
    if ((fold || is_time_to_fold(&compactor)) &&
        fold_some(&compactor, first, change_size, compaction))
        return -1;
    bool ends_fold = compaction->folds && !compaction->next_key.size;
    return compactor.change_count >= LAYERS_TO_MERGE && !ends_fold
               ? merge_newest(&compactor, &compaction->merged)
               : 0;
}

void kv_compaction_free(struct kv_compaction *compaction, bool discards)
{
    (discards ? kv_layer_discard : kv_layer_free)(&compaction->merged.files);
    (discards ? kv_layer_discard : kv_layer_free)(&compaction->folded.files);
    buffer_free(&compaction->next_key);
    *compaction = (struct kv_compaction){0};
}
