#include "keyed/manifest.h"

#include "base/ascii.h"
#include "base/json_text.h"

/* A smaller change would leave ranges that are too small. */
#define LEAST_PART_OF_RANGE 4

static bool set_number(json_t *manifest, const char *name, uint64_t number)
{
    return !json_object_set_new(manifest, name, json_integer((json_int_t)number));
}

/* The shape changes whenever a layer or a range goes, or moves in its list. It is not counted up,
 * since a version that has been lost may have had the next. */
static bool change_shape(json_t *manifest)
{
    return set_number(manifest, "shape", (uint64_t)number_field(manifest, "number"));
}

bool kv_manifest_begin(json_t *manifest)
{
    json_t *lists = json_pack("{s{} s[] s[]}", "pieces", "ranges", "changes");
    bool fits = !json_object_update_missing(manifest, lists);
    json_decref(lists);
    return fits;
}

static void remove_files(json_t *manifest, json_t *names, size_t first, size_t count)
{
    while (count--) {
        json_object_del(json_object_get(manifest, "pieces"),
                        json_string_value(json_array_get(names, first + count)));
        json_array_remove(names, first + count);
    }
}

static bool insert_files(json_t *manifest, json_t *names, size_t place,
                         const struct kv_layer *layer)
{
    for (size_t i = 0; i < layer->files.count; i++) {
        const struct kv_file *file = &layer->files.items[i];
        if (json_object_set_new(json_object_get(manifest, "pieces"), kv_file_name(file),
                                kv_file_to_json(file)) ||
            json_array_insert_new(names, place + i, json_string(kv_file_name(file))))
            return false;
    }
    return true;
}

/* ---- Layers of changes ---- */

static void remove_change(json_t *manifest, size_t place)
{
    json_t *changes = json_object_get(manifest, "changes");
    json_t *names = json_object_get(json_array_get(changes, place), "files");
    remove_files(manifest, names, 0, json_array_size(names));
    json_array_remove(changes, place);
}

static bool insert_change(json_t *manifest, size_t place, const struct kv_layer *layer,
                          int64_t through)
{
    json_t *changes = json_object_get(manifest, "changes");
    return !json_array_insert_new(changes, place,
                                  json_pack("{sI s[]}", "through", (json_int_t)through, "files")) &&
           insert_files(manifest, json_object_get(json_array_get(changes, place), "files"), 0,
                        layer);
}

/* Once all ranges have the changes up to that version. */
static bool drop_changes(json_t *manifest, uint64_t through)
{
    json_t *changes = json_object_get(manifest, "changes");
    while (json_array_size(changes) &&
           (uint64_t)number_field(json_array_get(changes, 0), "through") <= through)
        remove_change(manifest, 0);
    json_object_del(manifest, "fold");
    return set_number(manifest, "folded", through);
}

/* ---- Whole edits ---- */

bool kv_manifest_compact(json_t *manifest, const struct kv_compaction *compaction)
{
    const struct kv_replacement *merged = &compaction->merged, *folded = &compaction->folded;
    json_t *ranges = json_object_get(manifest, "ranges");
    for (size_t i = 0; i < merged->count; i++)
        remove_change(manifest, merged->first);
    if (merged->count &&
        !insert_change(manifest, merged->first, &merged->files, (int64_t)merged->files.through))
        return false;
    if (!compaction->folds)
        return !merged->count || change_shape(manifest);
    remove_files(manifest, ranges, folded->first, folded->count);
    if (!change_shape(manifest) || !insert_files(manifest, ranges, folded->first, &folded->files))
        return false;
    return !compaction->next_key.size
               ? drop_changes(manifest, compaction->fold_through)
               : !json_object_set_new(manifest, "fold",
                                      json_pack("{sI so}", "through",
                                                (json_int_t)compaction->fold_through, "next",
                                                json_bytes(buffer_bytes(&compaction->next_key))));
}

/* Hexadecimal keys order as their bytes do. */
static bool lies_past_ranges(json_t *manifest, const struct kv_layer *change)
{
    json_t *ranges = json_object_get(manifest, "ranges");
    const char *name = json_string_value(json_array_get(ranges, json_array_size(ranges) - 1));
    json_t *first = json_bytes(buffer_bytes(&change->files.items[0].first));
    bool lies_past =
        first &&
        strcmp(text_field(json_object_get(json_object_get(manifest, "pieces"), name), "last"),
               json_string_value(first)) < 0;
    json_decref(first);
    return lies_past;
}

bool kv_manifest_add(json_t *manifest, const struct kv_layer *change, uint64_t range_size)
{
    json_t *ranges = json_object_get(manifest, "ranges");
    size_t changes = json_array_size(json_object_get(manifest, "changes"));
    int64_t version = number_field(manifest, "number");
    if (!change->files.count)
        return true;
    if (changes || (json_array_size(ranges) &&
                    (kv_files_size(kv_files_of(change)) < range_size / LEAST_PART_OF_RANGE ||
                     !lies_past_ranges(manifest, change))))
        return insert_change(manifest, changes, change, version);
    return insert_files(manifest, ranges, json_array_size(ranges), change) &&
           change_shape(manifest) && drop_changes(manifest, (uint64_t)version);
}

bool kv_manifest_replace_ranges(json_t *manifest, const struct kv_layer *ranges, uint64_t through)
{
    json_t *names = json_object_get(manifest, "ranges");
    remove_files(manifest, names, 0, json_array_size(names));
    return insert_files(manifest, names, 0, ranges) && change_shape(manifest) &&
           drop_changes(manifest, through);
}

static bool is_about_table_itself(const char *field)
{
    static const char *const fields[] = {"format", "version", "number", "change", "retired",
                                         "jobs",   "shape",   "keep",   "oldest", "range_size"};
    return is_one_of(faro_text(field), fields, COUNT_OF(fields));
}

/* A compaction that is under way has the rows from before, so all counts as folded. */
bool kv_manifest_restore(json_t *manifest, json_t *earlier)
{
    const char *name;
    json_t *value;
    void *next;
    json_object_foreach_safe (manifest, next, name, value)
        if (!is_about_table_itself(name))
            json_object_del(manifest, name);
    json_object_foreach (earlier, name, value)
        if (!is_about_table_itself(name) && json_object_set(manifest, name, value))
            return false;
    json_object_foreach (json_object_get(manifest, "pieces"), name, value)
        json_object_del(json_object_get(manifest, "retired"), name);
    json_object_del(manifest, "fold");
    return change_shape(manifest) &&
           set_number(manifest, "folded", (uint64_t)number_field(manifest, "number"));
}
