#include "kv/finish.h"

#include "base/clock.h"
#include "base/json_text.h"
#include "commit/commit.h"
#include "commit/job_notes.h"
#include "commit/versions/jobs.h"
#include "history/events.h"
#include "keyed/change.h"
#include "kv/batch.h"
#include "kv/continuing.h"
#include "kv/jobs.h"
#include "kv/parameters.h"

#include <errno.h>
#include <inttypes.h>

#define MOST_BOOKMARKS 100

struct finishing {
    const char *output;
    const struct output_request *request;
    struct versioning_job job;
    struct kv_change change;
    struct kv_batch batch; /* if the job is a follower's */
    struct vfs_names parts;
    struct kv_layer files; /* a list of the parts', in the order of their tasks */
    struct error *error;
};

/* ---- The parts ---- */

/* Where records name their own columns, tasks may have found different types. */
static int take_columns(struct finishing *finishing, const struct kv_schema *of_file)
{
    struct kv_schema *schema = &finishing->change.schema;
    for (size_t i = 0; i < of_file->columns.count; i++) {
        ptrdiff_t column = name_table_find(&schema->names, name_table_get(&of_file->names, i));
        finishing->change.doubts_own_types |=
            column >= 0 &&
            kv_type_needs_check(of_file->columns.items[i].type, schema->columns.items[column].type);
    }
    return kv_schema_absorb(schema, of_file, finishing->error);
}

/* Described rows bring their columns along, so a file of states may have been written without. */
static bool tells_columns(const struct finishing *finishing, const struct kv_file *file)
{
    if (file->rows && params_is_on(finishing->request->params, PARAM_KV_WRITES_DESCRIBED))
        return *file->first.data == KV_SPACE_OF_ROWS;
    return file->rows || !finishing->files.files.count;
}

static int take_file(struct finishing *finishing, const char *path)
{
    struct kv_file file = {0};
    struct kv_schema schema = {0};
    bool failed = kv_file_describe(path, &file, &schema, finishing->error) ||
                  (tells_columns(finishing, &file) && take_columns(finishing, &schema)) ||
                  (file.rows && kv_layer_take(&finishing->files, &file, finishing->error));
    kv_file_free(&file);
    kv_schema_free(&schema);
    output_note_activity(finishing->request);
    return failed ? -1 : 0;
}

static int take_part(struct finishing *finishing, const char *name)
{
    struct vfs_names names = {0};
    struct buffer path = {0};
    buffer_printf(&path, "%s/%s", finishing->output, name);
    size_t size = path.size;
    int status = vfs_list(buffer_text(&path), &names, finishing->error);
    for (size_t i = 0; !status && i < names.list.count; i++) {
        buffer_truncate(&path, size);
        buffer_printf(&path, "/%s", names.list.items[i]);
        status = path.failed ? error_no_memory(finishing->error) : take_file(finishing, path.data);
    }
    vfs_names_free(&names);
    buffer_free(&path);
    return status;
}

/* By way of the staging directory, so that a task whose master is fenced off takes nothing. */
static int move_into_table(struct finishing *finishing, struct kv_file *file)
{
    const char *staged = finishing->request->path;
    char *path = kv_destination_next_path(&finishing->change.destination, finishing->error);
    if (!path || vfs_rename(file->path, staged, finishing->error) ||
        vfs_rename_exclusive(staged, path, finishing->error)) {
        free(path);
        return -1;
    }
    free(file->path);
    file->path = path;
    return 0;
}

static bool lies_in_part(const struct finishing *finishing, const struct kv_file *file)
{
    return file->path && starts_with(file->path, finishing->output);
}

/* An earlier attempt that died while it moved files has left too few. */
static int claim_parts(struct finishing *finishing, bool only_asks)
{
    struct short_text name;
    snprintf(name.text, sizeof name.text, "taken-%" PRIu32, finishing->request->epoch);
    uint64_t proposal = only_asks ? 0 : unique_number() | 1, agreed = proposal;
    if (job_agree_on(finishing->output, name.text, &agreed, finishing->error))
        return -1;
    return agreed == proposal
               ? 0
               : error_permanent(finishing->error,
                                 "the task that was to publish the parts died, and the table "
                                 "is as it was; --resume makes them again");
}

/* A follower's rows are one more file, which is merged with the parts' if they are small. */
static int take_ledger(struct finishing *finishing)
{
    const char *path = params_get(finishing->request->params, PARAM_KV_BATCH);
    struct kv_sorter *sorter = &finishing->change.sorter;
    struct kv_layer *written = &sorter->writer.written;
    bool failed =
        path && (kv_batch_read(&finishing->batch, path, finishing->error) ||
                 kv_batch_add_to(&finishing->batch, &finishing->change, finishing->error) ||
                 kv_sorter_finish(sorter, finishing->error));
    for (size_t i = 0; !failed && i < written->files.count; i++)
        failed = kv_layer_take(&finishing->files, &written->files.items[i], finishing->error);
    kv_layer_discard(written);
    return failed ? -1 : 0;
}

static void remove_merged_ledger(const struct finishing *finishing)
{
    for (size_t i = 0; i < finishing->files.files.count; i++) {
        const struct kv_file *file = &finishing->files.files.items[i];
        if (file->path && !lies_in_part(finishing, file))
            vfs_remove(file->path, &(struct error){0});
    }
}

static int make_layer(struct finishing *finishing)
{
    struct kv_change *change = &finishing->change;
    kv_schema_free(&change->schema);
    if (claim_parts(finishing, true))
        return -1;
    for (size_t i = 0; i < finishing->parts.list.count; i++)
        if (take_part(finishing, finishing->parts.list.items[i]))
            return -1;
    int status = take_ledger(finishing)
                     ? -1
                     : kv_change_take_files(change, &finishing->files,
                                            kv_duplicates_asked(finishing->request->params),
                                            finishing->error);
    remove_merged_ledger(finishing);
    bool has_claimed = false;
    for (size_t i = 0; i < change->layer.files.count; i++) {
        struct kv_file *file = &change->layer.files.items[i];
        if (!status && lies_in_part(finishing, file)) {
            status = !has_claimed && claim_parts(finishing, false)
                         ? -1
                         : move_into_table(finishing, file);
            has_claimed = true;
        }
        /* Or the change would remove it. */
        if (lies_in_part(finishing, file))
            kv_file_free(file);
    }
    return status;
}

static void remove_parts(const struct finishing *finishing)
{
    struct error ignored;
    for (size_t i = 0; i < finishing->parts.list.count; i++) {
        char *path = vfs_join(finishing->output, finishing->parts.list.items[i], &ignored);
        if (path && !vfs_rename(path, finishing->request->path, &ignored))
            vfs_remove_tree(finishing->request->path, &ignored);
        free(path);
    }
}

/* ---- The version ---- */

/* The object keeps its order, so the one that has been unused for longest goes. */
static bool note_bookmark(json_t *manifest, const struct params *params)
{
    const char *name = params_get(params, PARAM_KV_BOOKMARK);
    if (!name)
        return true;
    json_t *bookmarks = manifest_part(manifest, KV_BOOKMARKS);
    json_object_del(bookmarks, name);
    if (json_object_size(bookmarks) >= MOST_BOOKMARKS)
        json_object_del(bookmarks, json_object_iter_key(json_object_iter(bookmarks)));
    return !json_object_set_new(bookmarks, name,
                                json_string(params_get(params, PARAM_KV_BOOKMARK_TEXT)));
}

static bool note_writer(json_t *manifest, const struct params *params)
{
    return params_is_on(params, KV_LOAD_MARK) || params_is_on(params, PARAM_KV_READS_STORED) ||
           (!json_object_set_new(manifest, KV_OF_JOB, json_true()) &&
            note_bookmark(manifest, params));
}

static int note_job(json_t *manifest, void *context, struct error *error)
{
    struct finishing *finishing = context;
    int edited = manifest_note_job(manifest, &finishing->job, error);
    if (edited > 0 && !note_writer(manifest, finishing->request->params))
        return error_no_memory(error);
    if (edited > 0 && finishing->batch.record)
        edited = kv_batch_edit_manifest(manifest, &finishing->batch, error);
    return edited > 0 && kv_note_continued(manifest, &finishing->change, finishing->request->params,
                                           finishing->output, error)
               ? -1
               : edited;
}

static int publish(struct finishing *finishing)
{
    const struct params *params = finishing->request->params;
    struct kv_change *change = &finishing->change;
    change->what = finishing->request->job;
    change->replaces = params_is_on(params, PARAM_REPLACES_VERSION);
    change->keep = kv_number_asked(params, PARAM_KV_KEEP);
    change->range_size = kv_number_asked(params, PARAM_KV_RANGE_SIZE);
    change->skips_sync = finishing->request->skips_sync;
    change->destination.activity = finishing->request->activity;
    change->edit = note_job;
    change->context = finishing;
    return job_agree_on(finishing->output, KV_COMPACTED_VERSION, &change->compacts,
                        finishing->error) ||
                   make_layer(finishing) ||
                   kv_check_continued_rows(change, finishing->request, finishing->error) ||
                   kv_change_publish(change, finishing->error)
               ? -1
               : 0;
}

static int tell_of_version(const struct finishing *finishing)
{
    const struct kv_change *change = &finishing->change;
    struct buffer *notes = finishing->request->notes;
    if (!params_get(finishing->request->params, PARAM_KV_BATCH))
        buffer_printf(notes, "%c" KV_VERSION_REMARK "%" PRIu64 " of the table%c", REMARK_MARK,
                      manifest_version_of_job(change->table.versions.manifest, &finishing->job),
                      '\0');
    buffer_append(notes, change->notes.data, change->notes.size);
    return notes->failed ? error_no_memory(finishing->error) : 0;
}

int kv_finish_job(const char *output, const struct output_request *request, bool may_merge,
                  struct error *error)
{
    (void)may_merge;
    struct finishing finishing = {output, request, .error = error};
    const char *table = params_get(request->params, PARAM_VERSIONED_OUTPUT);
    struct versions *versions = &finishing.change.table.versions;
    bool failed =
        versioning_job_init(&finishing.job, output, request->epoch, error) ||
        kv_change_begin(&finishing.change, table, error) ||
        list_part_names(output, &finishing.parts, error) ||
        (!manifest_version_of_job(versions->manifest, &finishing.job) && publish(&finishing)) ||
        /* The task that published it may have died before it could make that last. */
        (!finishing.change.version && !request->skips_sync && versions_sync(versions, error)) ||
        tell_of_version(&finishing);
    if (!failed) {
        remove_parts(&finishing);
        remove_old_work(table, output);
    }
    kv_change_free(&finishing.change);
    kv_batch_free(&finishing.batch);
    kv_layer_free(&finishing.files);
    vfs_names_free(&finishing.parts);
    struct vfs_file *receipt = failed ? NULL : vfs_open(request->path, VFS_CREATE, error);
    return receipt ? vfs_close(receipt, error) : -1;
}
