#include "keyed/table.h"

#include "base/hash.h"
#include "base/json_text.h"
#include "base/units.h"
#include "commit/job_notes.h"
#include "format/files/output_names.h"
#include "keyed/file_writer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define FORMAT "faro-keyed-table"
#define FORMAT_VERSION 1
#define REMEDY                                                                                     \
    "put that file back from a copy, or go on from an earlier version: 'faro kv history' lists "   \
    "them, --version reads one, and 'faro kv restore' makes it the latest"

/* ---- Opening ---- */

static int locate(struct kv_table *table, const char *path, struct error *error)
{
    if (!*path)
        return error_permanent(error, "the name of a keyed table cannot be empty");
    table->directory = vfs_absolute(path, error);
    table->versions = (struct versions){.directory = table->directory,
                                        .format = FORMAT,
                                        .format_version = FORMAT_VERSION,
                                        .remedy = REMEDY,
                                        .needs_checksums = true,
                                        .passes_damage = table->passes_damage};
    table->merger = (struct kv_row_merger){&table->schema, .duplicates = KV_DUPLICATES_LAST};
    return table->directory ? 0 : -1;
}

static int read_layer(struct kv_table *table, const json_t *names, uint64_t through,
                      struct error *error)
{
    if (!ARRAY_PUSH(&table->layers, (struct kv_layer){.through = through}))
        return error_no_memory(error);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        struct buffer path = {0};
        int status = versions_append_path(&table->versions, name, &path, error);
        struct kv_file file = {.path = path.data};
        const json_t *listed = json_object_get(table->versions.manifest, "pieces");
        if (!status && !kv_file_from_json(&file, json_object_get(listed, name)))
            status = error_no_memory(error);
        if (status || kv_layer_take(&table->layers.items[table->layers.count - 1], &file, error)) {
            kv_file_free(&file);
            return -1;
        }
    }
    return 0;
}

static int read_manifest(struct kv_table *table, struct error *error)
{
    const json_t *manifest = table->versions.manifest;
    const json_t *changes = json_object_get(manifest, "changes");
    if ((table->versions.number &&
         kv_schema_from_json(&table->schema, json_object_get(manifest, "schema"), error) &&
         error_prefix(error, "%s", table->directory)) ||
        read_layer(table, json_object_get(manifest, "ranges"), 0, error))
        return -1;
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);
        if (read_layer(table, json_object_get(change, "files"),
                       (uint64_t)number_field(change, "through"), error))
            return -1;
    }
    return 0;
}

/* Before there is a version, a table's directory has its marker, or at most the work of jobs. */
static int check_is_free(const struct kv_table *table, const char *path, struct error *error)
{
    struct vfs_names names = {0};
    struct vfs_status status;
    char *marker = vfs_join(table->directory, KV_MARKER, error);
    int listed = marker ? vfs_list(table->directory, &names, error) : -1, cause = errno;
    bool is_free =
        listed ? cause == ENOENT
               : !names.list.count ||
                     (names.list.count == 1 && !strcmp(*names.list.items, JOBS_DIRECTORY)) ||
                     !vfs_stat(marker, &status, error);
    vfs_names_free(&names);
    free(marker);
    if (is_free || (listed && cause != ENOTDIR))
        return is_free ? versions_check_none_lost(&table->versions, error) : -1;
    return error_permanent(error, "%s is not a keyed table, but a %s", path,
                           listed ? "file" : "directory with other things in it");
}

static int refuse_absence(const struct kv_table *table, const char *path, struct error *error)
{
    if (!check_is_free(table, path, error))
        error_permanent(error, "there is no keyed table at %s", path);
    error->bad_path = true;
    return -1;
}

int kv_table_open(struct kv_table *table, const char *path, uint64_t version, struct error *error)
{
    if (locate(table, path, error))
        return -1;
    if (versions_hold_one(&table->versions, version, error))
        return errno == ENOTDIR && !error->permanent ? refuse_absence(table, path, error) : -1;
    return table->versions.number ? read_manifest(table, error)
                                  : refuse_absence(table, path, error);
}

static int turn_to_held(struct kv_table *table, uint64_t version, struct error *error)
{
    if (!versions_turn_to(&table->versions, version, error))
        return read_manifest(table, error);
    return errno != ENOENT
               ? -1
               : error_permanent(error,
                                 "%s no longer keeps version %" PRIu64 ", which the job "
                                 "reads; run the job afresh",
                                 table->directory, version);
}

int kv_table_open_held_version(struct kv_table *table, const char *path, uint64_t version,
                               struct error *error)
{
    return locate(table, path, error) ? -1 : turn_to_held(table, version, error);
}

int kv_table_open_held(struct kv_table *table, const char *manifest, struct error *error)
{
    size_t size;
    uint64_t version;
    if (!parse_manifest_path(manifest, &size, &version))
        return error_permanent(error, "%s is not a keyed table", manifest);
    char *directory = strndup(manifest, size);
    int status = directory ? kv_table_open_held_version(table, directory, version, error)
                           : error_no_memory(error);
    free(directory);
    return status;
}

int kv_table_open_for_job(struct kv_table *table, const char *path, const char *job_output,
                          struct error *error)
{
    if (locate(table, path, error))
        return -1;
    struct short_text name;
    uint64_t version = 0;
    snprintf(name.text, sizeof name.text, "%016" PRIx64, hash_bytes(faro_text(table->directory)));
    if (job_agree_on(job_output, name.text, &version, error))
        return -1;
    if (!version) {
        struct kv_table latest = {0};
        int status = kv_table_open(&latest, path, 0, error);
        version = latest.versions.number;
        if (!status)
            versions_hold_for_job(&latest.versions, job_output);
        kv_table_close(&latest);
        if (status || job_agree_on(job_output, name.text, &version, error))
            return -1;
    }
    return turn_to_held(table, version, error);
}

int kv_table_open_to_change(struct kv_table *table, const char *path, struct error *error)
{
    if (locate(table, path, error))
        return -1;
    if (versions_read(&table->versions, error))
        return errno == ENOTDIR && !error->permanent ? refuse_absence(table, path, error) : -1;
    return !table->versions.number && check_is_free(table, path, error)
               ? -1
               : read_manifest(table, error);
}

int kv_table_require(const struct kv_table *table, const char *path, struct error *error)
{
    return table->versions.number ? 0 : refuse_absence(table, path, error);
}

int kv_table_open_unheld(struct kv_table *table, const char *path, struct error *error)
{
    return kv_table_open_to_change(table, path, error) ? -1 : kv_table_require(table, path, error);
}

void kv_table_close(struct kv_table *table)
{
    for (size_t i = 0; i < table->layers.count; i++)
        kv_layer_free(&table->layers.items[i]);
    ARRAY_FREE(&table->layers);
    kv_schema_free(&table->schema);
    kv_index_cache_free(&table->cache);
    kv_row_merger_free(&table->merger);
    versions_close(&table->versions);
    free(table->directory);
    *table = (struct kv_table){0};
}

void kv_collect_garbage(const char *path)
{
    struct kv_table table = {0};
    if (!kv_table_open_unheld(&table, path, &(struct error){0}))
        versions_collect_garbage(&table.versions);
    kv_table_close(&table);
}

/* A first key is hexadecimal, and starts with its space. */
bool kv_has_rows(const json_t *manifest)
{
    const char *name;
    json_t *file;
    json_object_foreach (json_object_get(manifest, "pieces"), name, file)
        if (starts_with(text_field(file, "first"), "01"))
            return true;
    return false;
}

bool kv_is_blank(const json_t *manifest, const struct kv_schema *schema)
{
    bool is_blank = !kv_has_rows(manifest) && schema->key_type == KV_TEXT_KEYS &&
                    schema->columns.count == schema->key_columns;
    for (size_t i = 0; is_blank && i < schema->columns.count; i++)
        is_blank = !*schema->columns.items[i].type;
    return is_blank;
}

int kv_refuse_followed(const json_t *manifest, const char *directory, struct error *error)
{
    return json_is_true(json_object_get(json_object_get(manifest, KV_FOLLOWING), "totals"))
               ? error_permanent(error,
                                 "%s has the totals of a job that follows its input, so nothing "
                                 "else can change it; load it into another table to change a copy",
                                 directory)
               : 0;
}

uint64_t kv_table_range_size(const struct kv_table *table)
{
    uint64_t size = (uint64_t)number_field(table->versions.manifest, "range_size");
    return size ? size : KV_FULL_FILE;
}

/* ---- Reading ---- */

/* The file that was opened first makes room. */
static int keep_open(struct kv_table *table, struct kv_file *file, struct error *error)
{
    struct kv_file **place = &table->open_files[table->files_opened % KV_OPEN_FILES];
    if (*place) {
        kv_reader_close((*place)->reader);
        (*place)->reader = NULL;
        *place = NULL;
    }
    if (!(file->reader = kv_reader_open(file, &table->schema, error)))
        return -1;
    *place = file;
    table->files_opened++;
    return 0;
}

static int get_from_layer(struct kv_table *table, const struct kv_layer *layer, faro_bytes key,
                          faro_bytes *row, struct error *error)
{
    size_t place = kv_files_seek(kv_files_of(layer), key);
    if (place == layer->files.count)
        return 0;
    struct kv_file *file = &layer->files.items[place];
    if (bytes_compare(key, buffer_bytes(&file->first)) < 0)
        return 0;
    if (!file->reader && keep_open(table, file, error))
        return -1;
    /* The ranges most likely have the key, and their filters would take much memory. */
    int status = layer == table->layers.items ? 1 : kv_reader_may_have(file->reader, key, error);
    return status > 0 ? kv_reader_get(file->reader, &table->cache, key, row, error) : status;
}

int kv_table_get(struct kv_table *table, faro_bytes key, faro_bytes *row, struct error *error)
{
    bool is_found = false;
    for (size_t i = table->layers.count; i-- > 0;) {
        faro_bytes own;
        int status = get_from_layer(table, &table->layers.items[i], key, &own, error);
        if (status < 0)
            return -1;
        if (!status)
            continue;
        if (!is_found && (!i || kv_row_kind(own) != KV_ROW_UPDATES)) {
            *row = own;
            return kv_row_kind(own) != KV_ROW_DELETES;
        }
        if (is_found ? kv_row_merger_add(&table->merger, own, error)
                     : kv_row_merger_begin(&table->merger, (struct kv_record){key, own}, error))
            return -1;
        is_found = true;
        *row = buffer_bytes(&table->merger.row);
        if (kv_row_kind(*row) != KV_ROW_UPDATES)
            break;
    }
    return is_found;
}

int kv_table_scan(const struct kv_table *table, const struct kv_span *span, struct kv_merge *merge,
                  struct error *error)
{
    *merge = (struct kv_merge){buffer_bytes(&span->from), buffer_bytes(&span->to), true,
                               .merger = {&table->schema, .duplicates = KV_DUPLICATES_LAST}};
    for (size_t i = 0; i < table->layers.count; i++)
        if (kv_merge_add(merge, kv_files_of(&table->layers.items[i]), error))
            return -1;
    return 0;
}
