#include "commit/destination.h"

#include "commit/commit.h"
#include "commit/paths.h"
#include "commit/versions/jobs.h"
#include "history/event_log.h"
#include "vfs/vfs.h"

#include <errno.h>
#include <inttypes.h>

/* Where the earlier output waits until the new one is in its place. */
#define REPLACED LOG_DIRECTORY "/replaced"

static bool exists(const char *path, struct vfs_status *status)
{
    vfs_refresh(path);
    return !vfs_stat(path, status, &(struct error){0});
}

char *work_directory_of(const char *destination, struct error *error)
{
    const char *name = basename(destination);
    char *work;
    if (asprintf(&work, "%.*s.%s" LOG_DIRECTORY, (int)(name - destination), destination, name) >= 0)
        return work;
    error_no_memory(error);
    return NULL;
}

char *latest_job_directory(const char *output, struct error *error)
{
    struct vfs_status beside, inside;
    char *work = latest_work_within(output);
    if (work)
        return work;
    work = work_directory_of(output, error);
    if (!work || (exists(path_of("%s/" LOG_DIRECTORY, work).text, &beside) &&
                  (!exists(path_of("%s/" LOG_DIRECTORY, output).text, &inside) ||
                   beside.modified_ns >= inside.modified_ns)))
        return work;
    free(work);
    return vfs_absolute(output, error);
}

bool replacement_is_pending(const char *output)
{
    struct error ignored;
    enum output_state found;
    char *latest = latest_job_directory(output, &ignored);
    bool is_pending = latest && strcmp(latest, output) != 0 &&
                      !output_inspect(latest, &found, &ignored) && found == OUTPUT_UNFINISHED;
    free(latest);
    return is_pending;
}

/* ---- What is in the way ---- */

/* A rename keeps a file's size and time, and an edit does not. */
static struct path receipt_for(const char *work, const struct vfs_status *file)
{
    return path_of("%s/" RECEIPTS_DIRECTORY "/%" PRIu64 "-%" PRId64, work, file->size,
                   file->modified_ns);
}

static enum destination_state judge_file(const char *work, const struct vfs_status *file,
                                         struct buffer *reason)
{
    struct vfs_status status;
    if (file->kind == VFS_FILE && exists(receipt_for(work, file).text, &status))
        return DESTINATION_FILE;
    buffer_printf(reason, exists(path_of("%s/" RECEIPTS_DIRECTORY, work).text, &status)
                              ? "it has changed since a job wrote it"
                              : NOT_A_JOBS);
    return DESTINATION_FOREIGN;
}

static bool has_failed(const char *output)
{
    struct replayed_log log = {0};
    bool failed = !log_replay(&log, output, &(struct error){0}) && log_ends_in_failure(&log);
    replayed_log_free(&log);
    return failed;
}

int destination_inspect(const char *destination, const char *work, enum destination_state *state,
                        struct buffer *reason, struct error *error)
{
    enum output_state found;
    struct vfs_status status;
    *state = DESTINATION_ABSENT;
    if (output_inspect(destination, &found, error))
        return -1;
    if (found == OUTPUT_ABSENT)
        return 0;
    if (found == OUTPUT_FOREIGN) {
        if (vfs_stat(destination, &status, error))
            return -1;
        *state = judge_file(work, &status, reason);
        return 0;
    }
    if (output_find_stray(destination, reason, error))
        return -1;
    *state = reason->size                                            ? DESTINATION_FOREIGN
             : found == OUTPUT_UNFINISHED && has_failed(destination) ? DESTINATION_FAILED
                                                                     : DESTINATION_OUTPUT;
    return 0;
}

bool work_is_delivered(const char *work)
{
    struct vfs_names names = {0};
    struct vfs_status status;
    bool is_bare = !vfs_list(work, &names, &(struct error){0});
    for (size_t i = 0; i < names.list.count; i++)
        is_bare &= !strcmp(names.list.items[i], LOG_DIRECTORY) ||
                   !strcmp(names.list.items[i], SUCCESS_MARK);
    vfs_names_free(&names);
    return is_bare && exists(path_of("%s/" RECEIPTS_DIRECTORY, work).text, &status);
}

/* ---- Delivering ---- */

/* The receipt of a directory names the launch, since one that only resumes a finished job leaves no
 * line in the log. */
static struct path own_receipt(const struct result_delivery *delivery, const char *directory,
                               const struct vfs_status *result)
{
    return delivery->is_of_file ? receipt_for(directory, result)
                                : path_of("%s/" RECEIPTS_DIRECTORY "/launch-%016" PRIx64, directory,
                                          delivery->launch);
}

static int write_receipt(const struct result_delivery *delivery, const struct vfs_status *result,
                         struct error *error)
{
    struct path receipt = own_receipt(delivery, delivery->work, result);
    struct path receipts = path_of("%s/" RECEIPTS_DIRECTORY, delivery->work);
    /* One level at a time, or a directory that another master has just moved would come back. */
    if ((vfs_make_directory(receipts.text, error) && errno != EEXIST) ||
        (vfs_make_directory(receipt.text, error) && errno != EEXIST))
        return -1;
    return delivery->syncs &&
                   (vfs_sync_name(receipt.text, error) || vfs_sync_name(receipts.text, error))
               ? -1
               : 0;
}

/* One file replaces another in one step. Lustre and NFS cannot do so for directories. */
static int replace(const struct result_delivery *delivery, const char *result,
                   const struct vfs_status *made, struct error *error)
{
    const char *destination = delivery->destination;
    struct path aside = path_of("%s/" REPLACED, delivery->work);
    struct vfs_status earlier;
    struct error ignored;
    if (vfs_stat(destination, &earlier, error))
        return -1;
    /* What was private stays so. */
    if (earlier.kind == made->kind && earlier.mode != made->mode &&
        vfs_change(result, &(struct vfs_change){.sets_mode = true, .mode = earlier.mode}, error))
        return -1;
    if (earlier.kind == VFS_FILE && made->kind == VFS_FILE)
        return vfs_rename(result, destination, error);
    if (vfs_remove_tree(aside.text, error) || vfs_rename(destination, aside.text, error))
        return -1;
    if (!vfs_rename_exclusive(result, destination, error))
        return 0;
    vfs_rename_exclusive(aside.text, destination, &ignored);
    return -1;
}

/* The destination is looked at again, since the job may have run for days. */
static int move_result(const struct result_delivery *delivery, const char *result,
                       const struct vfs_status *made, struct error *error)
{
    enum destination_state state;
    struct buffer reason = {0};
    int status = destination_inspect(delivery->destination, delivery->work, &state, &reason, error);
    if (!status && !destination_is_free(state, delivery->overwrites))
        status = error_set(error, "%s", reason.size ? buffer_text(&reason) : "it exists by now");
    buffer_free(&reason);
    if (status || write_receipt(delivery, made, error))
        return -1;
    return state == DESTINATION_ABSENT ? vfs_rename_exclusive(result, delivery->destination, error)
                                       : replace(delivery, result, made, error);
}

static void tidy_up(const struct result_delivery *delivery)
{
    const char *directory = delivery->is_of_file ? delivery->work : delivery->destination;
    struct path receipts = path_of("%s/" RECEIPTS_DIRECTORY, directory);
    struct vfs_names names = {0};
    struct vfs_status file;
    struct error ignored;
    vfs_remove_tree(path_of("%s/" REPLACED, directory).text, &ignored);
    if (exists(delivery->destination, &file))
        vfs_list(receipts.text, &names, &ignored);
    for (size_t i = 0; i < names.list.count; i++)
        if (strcmp(names.list.items[i], basename(own_receipt(delivery, directory, &file).text)) !=
            0)
            vfs_remove(path_of("%s/%s", receipts.text, names.list.items[i]).text, &ignored);
    vfs_names_free(&names);
}

bool result_has_arrived(const struct result_delivery *delivery)
{
    const char *directory = delivery->is_of_file ? delivery->work : delivery->destination;
    struct vfs_status result, receipt;
    return exists(delivery->destination, &result) &&
           exists(own_receipt(delivery, directory, &result).text, &receipt) &&
           (!delivery->is_of_file || work_is_delivered(directory));
}

int deliver_result(const struct result_delivery *delivery, struct error *error)
{
    const char *work = delivery->work, *destination = delivery->destination;
    struct path result =
        delivery->is_of_file ? path_of("%s/%s", work, basename(destination)) : path_of("%s", work);
    struct vfs_status made;
    enum output_state found;
    bool failed =
        output_inspect(work, &found, error) ||
        (found != OUTPUT_FINISHED && error_set(error, "%s has been removed or taken over", work)) ||
        vfs_stat(result.text, &made, error) ||
        (move_result(delivery, result.text, &made, error) &&
         error_prefix(error, "it waits in %s for --resume", work));
    /* Another master of this launch may have been quicker. */
    if (failed && !result_has_arrived(delivery))
        return error_prefix(error, "cannot put the result at %s", destination);
    if (delivery->syncs && vfs_sync_name(destination, error))
        return -1;
    tidy_up(delivery);
    return 0;
}
