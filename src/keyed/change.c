#include "keyed/change.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/json_text.h"
#include "keyed/manifest.h"

#include <errno.h>

#define SORTING_MEMORY (32 * MIB)
#define MOST_FILTERED_ROWS ((size_t)1 << 21)

/* ---- Rows ---- */

int kv_change_begin(struct kv_change *change, const char *path, struct error *error)
{
    const struct kv_schema *held = &change->table.schema;
    change->sorter =
        kv_sorter_for(&change->destination, &change->schema, KV_DUPLICATES_LAST, SORTING_MEMORY);
    change->table.passes_damage = change->restores != 0;
    if (kv_table_open_to_change(&change->table, path, error))
        return -1;
    change->destination.full_size = kv_table_range_size(&change->table);
    change->destination.most_filtered_rows = MOST_FILTERED_ROWS;
    change->schema.key_type = held->key_type;
    change->schema.key_columns = held->key_columns;
    for (size_t i = 0; i < held->key_columns; i++)
        if (kv_schema_add(&change->schema, name_table_get(&held->names, i),
                          held->columns.items[i].type, error))
            return -1;
    return 0;
}

ptrdiff_t kv_change_column(struct kv_change *change, faro_bytes name, const char *type,
                           struct error *error)
{
    const struct kv_schema *held = &change->table.schema;
    ptrdiff_t column = name_table_find(&change->schema.names, name);
    if (column < 0 && (column = kv_schema_find(held, name)) >= 0) {
        name = name_table_get(&held->names, (size_t)column);
        column = name_table_find(&change->schema.names, name);
    }
    if (column < 0)
        return kv_schema_add(&change->schema, name, type, error)
                   ? -1
                   : (ptrdiff_t)change->schema.columns.count - 1;
    return (size_t)column >= change->schema.key_columns
               ? column
               : error_permanent(error,
                                 "the column '%s' is the table's key, which no row can change",
                                 kv_column_name(&change->schema, (size_t)column));
}

/* The marker comes first, so that a rival does not take the directory for a stranger's. */
static int prepare_directory(struct kv_change *change, struct error *error)
{
    struct versions *versions = &change->table.versions;
    struct buffer *stem = &change->destination.stem;
    if (stem->size)
        return 0;
    versions->skips_sync = change->skips_sync;
    if (change->range_size)
        change->destination.full_size = change->range_size;
    if (!versions->number) {
        char *marker = vfs_join(versions->directory, KV_MARKER, error);
        struct vfs_file *file = marker && !vfs_make_directories(versions->directory, error)
                                    ? vfs_open(marker, VFS_CREATE, error)
                                    : NULL;
        bool failed = (!file || vfs_close(file, error)) && (!marker || errno != EEXIST);
        free(marker);
        if (failed || versions_make_directories(versions, error))
            return -1;
    }
    versions_append_pieces_directory(versions, stem);
    buffer_printf(stem, "/");
    append_own_piece_stem(stem);
    return stem->failed ? error_no_memory(error) : 0;
}

int kv_change_add(struct kv_change *change, struct kv_record record, struct error *error)
{
    return prepare_directory(change, error) ? -1 : kv_sorter_add(&change->sorter, record, error);
}

int kv_change_take_files(struct kv_change *change, struct kv_layer *list,
                         enum kv_duplicates duplicates, struct error *error)
{
    return prepare_directory(change, error)
               ? -1
               : kv_layer_from_files(&change->layer, list, &change->schema, duplicates,
                                     &change->destination, error);
}

/* ---- Publishing ---- */

struct publishing {
    struct kv_change *change;
    struct kv_compaction compaction;
    bool has_offered_compaction;
    uint64_t checked_types; /* a hash of those that the values are known to fit */
};

static int check_rows(const struct kv_change *change, const struct kv_schema *table,
                      const bool *doubts, struct error *error)
{
    struct kv_merge merge = {KV_FIRST_KEY, KV_PAST_ALL_KEYS, .merger = {.schema = table}};
    struct kv_record record;
    struct kv_cell cell;
    int status = kv_merge_add(&merge, kv_files_of(&change->layer), error);
    while (status >= 0 && (status = kv_merge_next(&merge, &record, error)) > 0) {
        faro_bytes body =
            kv_row_kind(record.row) <= KV_ROW_REPLACES ? kv_row_body(record.row) : FARO_EMPTY;
        while (status > 0 && kv_cut_cell(&body, &cell) > 0)
            if (cell.column < table->columns.count && doubts[cell.column] &&
                kv_check_value(table, record.key, cell, error))
                status = -1;
        if (change->destination.activity)
            ++*change->destination.activity;
    }
    kv_merge_free(&merge);
    return status;
}

/* It may take long, so it is not repeated just because a rival was quicker to publish. */
static int check_types(struct publishing *publishing, const struct kv_schema *table,
                       struct error *error)
{
    const struct kv_schema *own = &publishing->change->schema;
    bool *doubts = allocate_zeroed(table->columns.count, error);
    uint64_t types = 0;
    for (size_t i = own->key_columns; doubts && i < own->columns.count; i++) {
        ptrdiff_t column = name_table_find(&table->names, name_table_get(&own->names, i));
        const char *type = table->columns.items[column].type;
        if ((doubts[column] = kv_type_needs_check(
                 publishing->change->doubts_own_types ? "" : own->columns.items[i].type, type)))
            types = hash_chain_text(hash_chain(types, i), type);
    }
    int status = !doubts ? -1
                 : types == publishing->checked_types
                     ? 0
                     : check_rows(publishing->change, table, doubts, error);
    publishing->checked_types = types;
    free(doubts);
    return status;
}

static int settle_schema(struct publishing *publishing, json_t *manifest, struct error *error)
{
    const struct kv_change *change = publishing->change;
    const json_t *held = json_object_get(manifest, "schema");
    struct kv_schema schema = {0};
    bool starts_anew = change->replaces && change->is_of_follower;
    if (held && (change->compacts || (!change->schema.key_columns && !starts_anew)))
        return 0;
    bool failed = held && !change->replaces && kv_schema_from_json(&schema, held, error);
    if (kv_is_blank(manifest, &schema))
        kv_schema_free(&schema);
    failed = failed || kv_schema_absorb(&schema, &change->schema, error);
    schema.insists_on_types = false;
    failed = failed ||
             (!schema.key_columns &&
              kv_schema_set_key(&schema, faro_text(KV_DEFAULT_KEY_NAME), KV_TEXT_KEYS, error)) ||
             check_types(publishing, &schema, error) ||
             (json_object_set_new(manifest, "schema", kv_schema_to_json(&schema)) &&
              error_no_memory(error));
    kv_schema_free(&schema);
    return failed ? error_prefix(error, "cannot change %s", change->table.directory) : 0;
}

/* Where others have folded later changes meanwhile, a compaction would undo those. */
static bool is_overtaken(const struct kv_change *change, const json_t *manifest)
{
    return change->compacts && (uint64_t)number_field(manifest, "folded") > change->compacts;
}

static bool add_layer(struct publishing *publishing, json_t *manifest)
{
    const struct kv_change *change = publishing->change;
    if (change->compacts)
        return is_overtaken(change, manifest) ||
               kv_manifest_replace_ranges(manifest, &change->layer, change->compacts);
    if (change->replaces)
        return kv_manifest_replace_ranges(manifest, &change->layer,
                                          (uint64_t)number_field(manifest, "number"));
    if (publishing->compaction.shape == number_field(manifest, "shape")) {
        publishing->has_offered_compaction = true;
        if (!kv_manifest_compact(manifest, &publishing->compaction))
            return false;
    }
    return kv_manifest_add(manifest, &change->layer, change->destination.full_size);
}

static bool describe(const struct kv_change *change, json_t *manifest)
{
    int64_t rows = 0, keep = change->keep ? (int64_t)change->keep : number_field(manifest, "keep");
    int64_t range_size =
        change->range_size ? (int64_t)change->range_size : number_field(manifest, "range_size");
    for (size_t i = 0; i < change->layer.files.count; i++)
        rows += (int64_t)change->layer.files.items[i].rows;
    rows = change->visible_rows ? (int64_t)*change->visible_rows : rows;
    keep = keep ? keep : KV_DEFAULT_KEEP;
    int64_t oldest =
        MAX(number_field(manifest, "oldest"), MAX(number_field(manifest, "number") - keep + 1, 1));
    return !json_add_fields(
        manifest, json_pack("{so sI sI sI sI sI}", "what", json_text(change->what), "time",
                            (json_int_t)clock_read(CLOCK_REALTIME), "rows", (json_int_t)rows,
                            "keep", (json_int_t)keep, "oldest", (json_int_t)oldest, "range_size",
                            (json_int_t)(range_size ? range_size : (int64_t)KV_FULL_FILE)));
}

/* So that its follower knows that batches may have been undone. */
static bool mark_if_set_back(const struct versions *versions, json_t *earlier)
{
    json_t *record = json_object_get(earlier, KV_FOLLOWING);
    return !record ||
           (!versions_lack_latest(versions) &&
            json_equal(record, json_object_get(versions->manifest, KV_FOLLOWING))) ||
           !json_object_set_new(record, KV_SET_BACK, json_true());
}

static int restore(struct kv_change *change, json_t *manifest, struct error *error)
{
    const struct versions *versions = &change->table.versions;
    json_t *earlier = versions_check_kept(versions, change->restores, error)
                          ? NULL
                          : versions_load(versions, change->restores, error);
    int edited = !earlier ? -1
                 : mark_if_set_back(versions, earlier) && kv_manifest_restore(manifest, earlier) &&
                         describe(change, manifest)
                     ? 1
                     : error_no_memory(error);
    json_decref(earlier);
    return edited;
}

static int edit_manifest(json_t *manifest, void *context, struct error *error)
{
    struct publishing *publishing = context;
    struct kv_change *change = publishing->change;
    /* An attempt that seemed to fail may have worked, and another change may have followed it. */
    if (change->layer.files.count && json_object_get(json_object_get(manifest, "pieces"),
                                                     kv_file_name(change->layer.files.items)))
        return 0;
    if (change->replaces) {
        json_object_del(manifest, KV_STATES);
        json_object_del(manifest, KV_OF_JOB);
        json_object_del(manifest, KV_BOOKMARKS);
    }
    /* A follower's totals go back together with its ledger, and after a loss nothing else helps. */
    bool is_of_stranger = !change->is_of_follower && !change->compacts &&
                          !versions_lack_latest(&change->table.versions);
    if (is_of_stranger && change->replaces)
        json_object_del(manifest, KV_FOLLOWING);
    if (is_of_stranger && kv_refuse_followed(manifest, change->table.directory, error))
        return -1;
    int edited = change->edit ? change->edit(manifest, change->context, error) : 1;
    if (edited > 0 && change->restores)
        return restore(change, manifest, error);
    if (edited <= 0 || settle_schema(publishing, manifest, error))
        return edited ? -1 : 0;
    change->may_be_published |= !is_overtaken(change, manifest);
    return kv_manifest_begin(manifest) && add_layer(publishing, manifest) &&
                   describe(change, manifest)
               ? 1
               : error_no_memory(error);
}

static int sync_files(const struct kv_layer *layer, struct error *error)
{
    for (size_t i = 0; i < layer->files.count; i++)
        if (vfs_sync_path(layer->files.items[i].path, VFS_ITSELF, error))
            return -1;
    return 0;
}

static int make_durable(const struct publishing *publishing, struct error *error)
{
    const struct kv_change *change = publishing->change;
    return !change->skips_sync && (sync_files(&change->layer, error) ||
                                   sync_files(&publishing->compaction.merged.files, error) ||
                                   sync_files(&publishing->compaction.folded.files, error) ||
                                   vfs_sync_name(change->destination.stem.data, error))
               ? -1
               : 0;
}

/* A change does not fail for the sake of compaction. Its files may just have been compacted by a
 * rival. */
static void compact_a_little(struct publishing *publishing)
{
    struct kv_change *change = publishing->change;
    const char *directory = change->table.directory;
    struct kv_table latest = {0};
    struct error error;
    bool is_current = versions_is_current(&change->table.versions);
    if ((!is_current && kv_table_open_to_change(&latest, directory, &error)) ||
        kv_compact_a_little(is_current ? &change->table : &latest,
                            kv_files_size(kv_files_of(&change->layer)), &change->destination,
                            &publishing->compaction, &error)) {
        kv_compaction_free(&publishing->compaction, true);
        if (error.permanent)
            buffer_printf(&change->notes, "the table could not be compacted: %s%c", error.message,
                          '\0');
    } else if (publishing->compaction.is_too_large) {
        buffer_printf(
            &change->notes,
            "%s has large changes, which slow its readers; 'faro kv compact' merges them%c",
            directory, '\0');
    }
    kv_table_close(&latest);
}

int kv_change_publish(struct kv_change *change, struct error *error)
{
    struct publishing publishing = {.change = change};
    struct kv_layer *sorted = &change->sorter.writer.written;
    if (prepare_directory(change, error) || kv_sorter_finish(&change->sorter, error) ||
        (sorted->files.count && kv_change_take_files(change, sorted, KV_DUPLICATES_LAST, error)))
        return -1;
    kv_layer_discard(sorted);
    if (!change->compacts && !change->replaces && !change->restores)
        compact_a_little(&publishing);
    int published =
        make_durable(&publishing, error)
            ? -1
            : versions_change(&change->table.versions, edit_manifest, &publishing, error);
    change->version = published > 0 ? change->table.versions.number : 0;
    kv_compaction_free(&publishing.compaction, !publishing.has_offered_compaction);
    return MIN(published, 0);
}

void kv_change_free(struct kv_change *change)
{
    (change->may_be_published ? kv_layer_free : kv_layer_discard)(&change->layer);
    kv_sorter_free(&change->sorter);
    kv_schema_free(&change->schema);
    kv_table_close(&change->table);
    buffer_free(&change->destination.stem);
    buffer_free(&change->notes);
    *change = (struct kv_change){0};
}
