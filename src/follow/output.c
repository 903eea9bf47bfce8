#include "follow/output.h"

#include "base/clock.h"
#include "base/json_text.h"
#include "commit/destination.h"
#include "commit/versions/jobs.h"
#include "follow/parts.h"
#include "format/files/listing.h"
#include "format/files/output_names.h"

#include <errno.h>
#include <inttypes.h>

#define RECORD_VERSION 1
/* One that has just been killed takes a moment to go. */
#define PATIENCE_WITH_RIVAL (500 * MILLISECOND)
#define LOOK_INTERVAL (10 * MILLISECOND)
/* On another host, where it cannot be seen to have ended. */
#define IDLE_SECONDS 3600

static const char *directory_of(const struct followed_output *output)
{
    return output->request->settings->request.output;
}

static const char *name_of(const struct followed_output *output)
{
    return output->request->settings->output_as_typed;
}

static bool syncs(const struct followed_output *output)
{
    return !output->request->settings->request.skips_sync;
}

/* Replaces the buffer's text. */
static const char *path_within(const struct followed_output *output, const char *name,
                               struct buffer *path)
{
    buffer_truncate(path, 0);
    buffer_printf(path, "%s/%s", directory_of(output), name);
    return buffer_text(path);
}

/* ---- Other followers ---- */

static bool is_of_other_follower(const struct followed_output *output, const char *name)
{
    return strchr(name, '-') && !starts_with(name, output->owner.text);
}

/* Its process id, or 0. */
static long find_rival(const struct followed_output *output)
{
    struct buffer path = {0};
    struct vfs_names names = {0};
    long rival = 0;
    vfs_list(path_within(output, JOBS_DIRECTORY, &path), &names, &(struct error){0});
    for (size_t i = 0; !rival && i < names.list.count; i++)
        if (is_of_other_follower(output, names.list.items[i]) &&
            owner_is_alive(names.list.items[i]))
            rival = strtol(strchr(names.list.items[i], '-') + 1, NULL, 10);
    vfs_names_free(&names);
    buffer_free(&path);
    return rival;
}

static int refuse_rival(const struct followed_output *output, struct error *error)
{
    long rival;
    for (int64_t waited = 0; (rival = find_rival(output)) && waited < PATIENCE_WITH_RIVAL;
         waited += LOOK_INTERVAL)
        clock_sleep(LOOK_INTERVAL);
    return rival ? error_permanent(error, "process %ld is following into %s already", rival,
                                   name_of(output))
                 : 0;
}

/* The parts of the latest batch may wait in one of these, if that has only just been committed. */
void followed_output_tidy(const struct followed_output *output)
{
    struct buffer jobs = {0};
    struct vfs_names names = {0};
    struct error ignored;
    vfs_list(path_within(output, JOBS_DIRECTORY, &jobs), &names, &ignored);
    size_t ended = 0;
    for (size_t i = 0; i < names.list.count; i++) {
        char *name = names.list.items[i], *path = vfs_join(buffer_text(&jobs), name, &ignored);
        if (path && is_of_other_follower(output, name) && !owner_is_alive(name) &&
            (owner_has_ended(name) || !has_changed_since(path, seconds_now() - IDLE_SECONDS))) {
            names.list.items[i] = names.list.items[ended];
            names.list.items[ended++] = name;
        }
        free(path);
    }
    char *latest = latest_work_within(directory_of(output));
    bool is_current =
        ended && followed_output_has_mark(output, hash_field(output->record, "mark"), &ignored) > 0;
    for (size_t i = 0; is_current && i < ended; i++) {
        char *path = vfs_join(buffer_text(&jobs), names.list.items[i], &ignored);
        if (path && (!latest || strcmp(path, latest) != 0))
            vfs_remove_tree(path, &ignored);
        free(path);
    }
    free(latest);
    vfs_names_free(&names);
    buffer_free(&jobs);
}

/* ---- Taking it ---- */

static int refuse_existing(const struct followed_output *output, const char *why,
                           const char *advice, struct error *error)
{
    error_permanent(error, "output %s already exists, and %s; %s", name_of(output), why, advice);
    error->bad_path = true;
    return -1;
}

static int see_nothing(void *context, const char *path, uint32_t argument,
                       const struct vfs_status *status, int64_t born_ns, struct error *error)
{
    (void)context, (void)path, (void)argument, (void)status, (void)born_ns, (void)error;
    return 0;
}

static int refuse_input_within(const struct followed_output *output, struct error *error)
{
    const struct job_request *job = &output->request->settings->request;
    struct input_request request = {job->inputs.items, job->inputs.count, .params = &job->params,
                                    .destination = job->output};
    return watch_input_files(&request, &(struct input_watcher){.see = see_nothing}, error);
}

static int set_aside(struct followed_output *output, struct error *error)
{
    if (refuse_input_within(output, error) || vfs_remove_tree(output->aside.data, error) ||
        vfs_rename_exclusive(directory_of(output), output->aside.data, error))
        return -1;
    output->has_set_aside = true;
    return 0;
}

static int clear_other_output(struct followed_output *output, struct error *error)
{
    struct buffer reason = {0};
    enum destination_state state;
    const char *directory = directory_of(output);
    int status = destination_inspect(directory, directory, &state, &reason, error);
    if (!status && state == DESTINATION_FOREIGN)
        status =
            refuse_existing(output, buffer_text(&reason), "remove it, or choose another", error);
    else if (!status && !destination_is_free(state, output->request->settings->overwrites))
        status =
            refuse_existing(output, "was not made with --follow", "--overwrite replaces it", error);
    else if (!status)
        status = set_aside(output, error);
    buffer_free(&reason);
    return status;
}

static int check_kind(struct followed_output *output, struct error *error)
{
    struct vfs_names names = {0};
    bool is_table = false, has_parts = false, has_others = false;
    vfs_refresh(directory_of(output));
    if (vfs_list(directory_of(output), &names, error) && errno != ENOENT) {
        vfs_names_free(&names);
        return errno == ENOTDIR ? clear_other_output(output, error) : -1;
    }
    for (size_t i = 0; i < names.list.count; i++) {
        is_table |= !strcmp(names.list.items[i], KV_MARKER);
        has_parts |= !strcmp(names.list.items[i], LEDGER_DIRECTORY);
        has_others |= strcmp(names.list.items[i], JOBS_DIRECTORY) != 0;
        output->latest_batch = MAX(output->latest_batch, batch_of_part(names.list.items[i]));
    }
    vfs_names_free(&names);
    if (output->job->result == RESULT_PARTS ? is_table : has_parts)
        return refuse_existing(output,
                               is_table ? "is a keyed table, while this job adds parts"
                                        : "has parts, while this job makes a keyed table",
                               "remove it, or choose another", error);
    output->latest_batch = has_parts ? output->latest_batch : 0;
    return has_others && !is_table && !has_parts ? clear_other_output(output, error) : 0;
}

static bool has_other_result(const struct followed_output *output)
{
    return json_is_true(json_object_get(output->record, "totals")) !=
           (output->job->result == RESULT_TOTALS);
}

static bool was_restored(const struct followed_output *output)
{
    return json_is_true(json_object_get(output->record, KV_SET_BACK));
}

static int check_job(struct followed_output *output, bool has_table, bool may_start_anew,
                     struct error *error)
{
    const struct follow_request *request = output->request;
    struct buffer difference = {0};
    if (output->record)
        followed_job_compare(output->job, json_object_get(output->record, "job"), &difference);
    bool is_same = output->record && !difference.size && !has_other_result(output);
    bool is_empty =
        output->record && !number_field(output->record, "bytes") && !was_restored(output);
    bool is_spared = (is_same && request->resumes) || (output->record && request->spares_followed);
    output->starts_anew = may_start_anew && has_table &&
                          ((request->settings->overwrites && !is_spared) || (is_empty && !is_same));
    int status = 0;
    if (is_same || output->starts_anew)
        status = 0;
    else if (!output->record && has_table && output->job->result == RESULT_TOTALS)
        status =
            refuse_existing(output, "was not made with --follow", "--overwrite replaces it", error);
    else if (output->record && has_other_result(output))
        status =
            refuse_existing(output, "is that of another job", "--overwrite starts anew", error);
    else if (output->record && !request->forces)
        status = error_permanent(error,
                                 "%s was made with %s; --resume=force carries on all the same, and "
                                 "--overwrite starts anew",
                                 name_of(output), buffer_text(&difference));
    buffer_free(&difference);
    return status;
}

/* A table goes back together with its ledger. Parts do not, and may have been moved away. No batch
 * has a higher number than its version. */
static int check_is_not_set_back(struct followed_output *output, uint64_t version,
                                 struct error *error)
{
    uint64_t recorded = (uint64_t)number_field(output->record, "number");
    output->latest_batch = MAX(output->latest_batch, was_restored(output) ? version : recorded);
    output->is_set_back =
        !output->starts_anew && (was_restored(output) || output->latest_batch > recorded);
    if (!output->is_set_back || output->job->result != RESULT_PARTS || output->request->forces)
        return 0;
    return error_permanent(error,
                           "the ledger in %s has gone back to batch %" PRIu64 ", so the input of "
                           "later batches would count twice\nremove the parts with higher numbers, "
                           "wherever they are now, and give --resume=force, which reads that input "
                           "again; or give --overwrite, which starts anew",
                           name_of(output), recorded);
}

/* What a crash may have cut short after the commit. */
static int finish_batch(const struct followed_output *output, struct error *error)
{
    const json_t *record = output->record;
    const char *work = text_field(record, "work");
    struct buffer path = {0};
    if (output->job->result != RESULT_PARTS || !record)
        return 0;
    buffer_printf(&path, "%s/" JOBS_DIRECTORY "/%s", directory_of(output), work);
    bool failed =
        (path.failed && error_no_memory(error)) ||
        (json_is_true(json_object_get(record, "clears")) &&
         remove_parts_before(directory_of(output), (uint64_t)number_field(record, "number"),
                             syncs(output), error)) ||
        (*work && !strpbrk(work, "/.") &&
         move_parts(path.data, directory_of(output), (uint64_t)number_field(record, "number"),
                    syncs(output), error));
    buffer_free(&path);
    return failed ? -1 : 0;
}

static int load(struct followed_output *output, struct file_ledger *ledger, bool may_start_anew,
                struct error *error)
{
    struct kv_table latest = {0}, held = {0};
    bool failed = kv_table_open_to_change(&latest, output->table, error) ||
                  (latest.versions.number && kv_table_open(&held, output->table, 0, error));
    json_decref(output->record);
    output->record = json_incref(json_object_get(held.versions.manifest, KV_FOLLOWING));
    file_ledger_free(ledger);
    failed = failed ||
             (number_field(output->record, "version") > RECORD_VERSION &&
              error_permanent(error, "%s was made by a later Faro", name_of(output))) ||
             check_job(output, held.versions.number, may_start_anew, error) ||
             check_is_not_set_back(output, held.versions.number, error) ||
             /* Whoever committed it may have died before that lasted. */
             (output->record && syncs(output) && versions_sync(&held.versions, error)) ||
             finish_batch(output, error) ||
             (output->record && !output->starts_anew && file_ledger_load(ledger, &held, error));
    kv_table_close(&latest);
    kv_table_close(&held);
    return failed ? -1 : 0;
}

int followed_output_open(struct followed_output *output, struct file_ledger *ledger,
                         struct error *error)
{
    const char *directory = directory_of(output);
    output->owner = owner_of_this_process();
    output->table = output->job->result == RESULT_PARTS
                        ? vfs_join(directory, LEDGER_DIRECTORY, error)
                        : vfs_absolute(directory, error);
    const char *name = strrchr(directory, '/') + 1;
    buffer_printf(&output->aside, "%.*s.%s.replaced" LOG_DIRECTORY, (int)(name - directory),
                  directory, name);
    if (!output->table || (output->aside.failed && error_no_memory(error)) ||
        refuse_rival(output, error) || check_kind(output, error) ||
        load(output, ledger, true, error))
        return -1;
    followed_output_tidy(output);
    buffer_printf(&output->own, "%s/" JOBS_DIRECTORY "/%s", directory, output->owner.text);
    return output->own.failed ? error_no_memory(error)
                              : vfs_make_directories(output->own.data, error);
}

int followed_output_has_mark(const struct followed_output *output, uint64_t mark,
                             struct error *error)
{
    struct kv_table latest = {0};
    int status = kv_table_open_to_change(&latest, output->table, error)
                     ? -1
                     : kv_batch_mark_in(latest.versions.manifest) == mark;
    kv_table_close(&latest);
    return status;
}

int followed_output_reload(struct followed_output *output, struct file_ledger *ledger,
                           struct error *error)
{
    return load(output, ledger, output->starts_anew, error);
}

void followed_output_close(struct followed_output *output, enum exit_status status)
{
    struct buffer jobs = {0};
    struct error ignored;
    bool has_failed = status == STATUS_FAILED;
    /* The other two go only if they are empty. */
    if (output->own.size && !vfs_remove_tree(output->own.data, &ignored) &&
        !vfs_remove(path_within(output, JOBS_DIRECTORY, &jobs), &ignored) && has_failed)
        vfs_remove(directory_of(output), &ignored);
    if (output->has_set_aside && !status)
        vfs_remove_tree(output->aside.data, &ignored);
    else if (output->has_set_aside && !output->has_advanced &&
             followed_output_has_mark(output, 0, &ignored) > 0 &&
             !vfs_remove_tree(directory_of(output), &ignored))
        vfs_rename_exclusive(output->aside.data, directory_of(output), &ignored);
    buffer_free(&jobs);
    buffer_free(&output->aside);
    buffer_free(&output->own);
    json_decref(output->record);
    free(output->table);
}

/* ---- Batches ---- */

uint64_t followed_output_total(const struct followed_output *output, const char *field)
{
    return output->starts_anew ? 0 : (uint64_t)number_field(output->record, field);
}

bool followed_output_is_mixed(const struct followed_output *output)
{
    return output->record && !output->starts_anew &&
           (json_is_true(json_object_get(output->record, "mixed")) ||
            !json_equal(json_object_get(output->record, "job"), output->job->identity));
}

void followed_output_name_work(const struct followed_output *output, uint64_t attempt,
                               struct buffer *work)
{
    buffer_truncate(work, 0);
    buffer_printf(work, "%s-%" PRIu64, buffer_text(&output->own), attempt);
}

/* The number goes on rising when the output starts anew, so that old parts can be told from new. */
int followed_output_begin_batch(const struct followed_output *output, const char *work,
                                uint64_t bytes, struct kv_batch *batch, struct error *error)
{
    batch->earlier_mark = hash_field(output->record, "mark");
    batch->record = json_pack(
        "{si so sI sI sI sb sb sb ss sO}", "version", RECORD_VERSION, "mark",
        json_hash(unique_number() | 1), "number",
        (json_int_t)output->latest_batch + (bytes || output->starts_anew), "batches",
        (json_int_t)followed_output_total(output, "batches") + (bytes > 0), "bytes",
        (json_int_t)followed_output_total(output, "bytes") + (json_int_t)bytes, "totals",
        output->job->result == RESULT_TOTALS, "mixed", followed_output_is_mixed(output), "clears",
        output->starts_anew, "work", strrchr(work, '/') + 1, "job", output->job->identity);
    return batch->record ? 0 : error_no_memory(error);
}

int followed_output_commit(const struct followed_output *output, struct kv_batch *batch,
                           struct error *error)
{
    struct kv_change change = {.what = "batch",
                               .replaces = output->starts_anew,
                               .keep = output->job->result == RESULT_PARTS,
                               .skips_sync = !syncs(output),
                               .edit = kv_batch_edit_manifest,
                               .context = batch};
    /* The job has synced only the names that it made. */
    bool failed =
        (syncs(output) && vfs_sync_name(output->own.data, error)) ||
        kv_change_begin(&change, output->table, error) ||
        (!change.schema.key_columns &&
         kv_schema_set_key(&change.schema, faro_text(KV_DEFAULT_KEY_NAME), KV_TEXT_KEYS, error)) ||
        kv_batch_add_to(batch, &change, error) || kv_change_publish(&change, error);
    kv_change_free(&change);
    return failed ? -1 : 0;
}

int followed_output_advance(struct followed_output *output, const struct kv_batch *batch,
                            struct error *error)
{
    json_decref(output->record);
    output->record = json_incref(batch->record);
    output->latest_batch = (uint64_t)number_field(output->record, "number");
    output->starts_anew = output->is_set_back = false;
    /* Also one that a follower has left which was killed. */
    if (!output->has_advanced)
        vfs_remove_tree(output->aside.data, &(struct error){0});
    output->has_advanced = true;
    return finish_batch(output, error);
}
