#include "commit/file_action.h"

#include "commit/checkpoint.h"
#include "commit/holders.h"
#include "format/input.h"
#include "vfs/vfs.h"

#include <errno.h>

void file_action_clear(struct file_action *action)
{
    buffer_free(&action->lines);
    buffer_free(&action->path);
    ARRAY_FREE(&action->parts);
    buffer_free(&action->splits);
    buffer_free(&action->cause);
    replayed_log_free(&action->log);
    buffer_free(&action->surroundings.objection);
    free(action->holders);
}

void file_action_destroy(struct file_action *action)
{
    file_action_clear(action);
    free(action);
}

void job_files_close(struct job_files *files)
{
    vfs_close(files->log, NULL);
    buffer_free(&files->first_made);
    *files = (struct job_files){0};
}

/* ---- The log ---- */

static int begin_log(const struct file_action *action, struct job_files *files, struct error *error)
{
    struct buffer path = {0};
    buffer_printf(&path, SEGMENT_FORMAT, action->output, action->epoch);
    if (path.failed)
        error_no_memory(error);
    else
        files->log = vfs_open(path.data, VFS_CREATE, error);
    buffer_free(&path);
    files->has_begun = files->log;
    return files->log ? 0 : -1;
}

static int write_lines(const struct file_action *action, struct job_files *files,
                       enum log_durability durability, struct error *error)
{
    const struct buffer *lines = &action->lines;
    if (files->is_fenced_off && action->type != FILE_CLOSE)
        return 0;
    if (!*files->log_failure.message &&
        (!lines->size || files->log || !begin_log(action, files, error)) &&
        (!lines->size || !vfs_write(files->log, lines->data, lines->size, error)) &&
        (durability == LOG_WRITTEN || !files->log ||
         !(durability == LOG_SYNCED ? vfs_sync : vfs_show)(files->log, error)))
        return 0;
    if (!*files->log_failure.message)
        files->log_failure = *error;
    *error = files->log_failure;
    return -1;
}

/* With the names of all that is published. */
static int make_log_durable(const struct file_action *action, struct job_files *files,
                            struct error *error)
{
    const char *outermost = files->first_made.size ? files->first_made.data : action->output;
    return write_lines(action, files, LOG_SHOWN, error) ||
                   (action->syncs && output_sync(action->output, action->epoch, outermost, error))
               ? -1
               : 0;
}

/* ---- Taking the output ---- */

static int refuse_output(const struct file_action *action, struct error *error)
{
    return error_prefix(error, "cannot use %s for output", action->output_as_typed);
}

/* Another master of this launch may have moved the directory away. */
static bool is_at_destination(const struct file_action *action)
{
    const struct result_delivery *delivery = &action->delivery;
    return delivery->destination && !delivery->is_of_file && result_has_arrived(delivery);
}

static int inspect_at_destination(struct file_action *action, struct error *error)
{
    action->found = OUTPUT_FINISHED;
    action->surroundings.is_delivered = action->surroundings.is_at_destination = true;
    return log_replay(&action->log, action->delivery.destination, error);
}

static int inspect_surroundings(struct file_action *action, struct error *error)
{
    struct surroundings *around = &action->surroundings;
    const char *destination = action->delivery.destination;
    around->replacement_is_pending =
        !destination && action->replays && replacement_is_pending(action->output);
    around->is_keyed_table = (destination || action->found == OUTPUT_FOREIGN) &&
                             input_format_of_directory(destination ? destination : action->output);
    if (!destination)
        return action->found == OUTPUT_UNFINISHED && action->log.state.has_failed
                   ? output_find_stray(action->output, &around->objection, error)
                   : 0;
    around->is_delivered = action->found == OUTPUT_FINISHED && work_is_delivered(action->output);
    if (action->found == OUTPUT_ABSENT && is_at_destination(action))
        return inspect_at_destination(action, error);
    return destination_inspect(destination, action->output, &around->destination,
                               &around->objection, error);
}

static int inspect(struct file_action *action, struct error *error)
{
    if (output_inspect(action->output, &action->found, error))
        return refuse_output(action, error);
    bool has_log = action->found == OUTPUT_UNFINISHED || action->found == OUTPUT_FINISHED;
    bool is_wanted = action->replays || action->starts_afresh || action->delivery.destination ||
                     action->found == OUTPUT_UNFINISHED;
    if (has_log && is_wanted && log_replay(&action->log, action->output, error) && action->replays)
        return -1;
    return inspect_surroundings(action, error) ? refuse_output(action, error) : 0;
}

static void note_missing_directories(struct job_files *files, const char *output)
{
    struct buffer path = {0};
    struct vfs_status status;
    struct error ignored;
    buffer_printf(&path, "%s", output);
    while (path.size && vfs_stat(path.data, &status, &ignored) && errno == ENOENT) {
        buffer_truncate(&files->first_made, 0);
        buffer_append(&files->first_made, path.data, path.size);
        buffer_truncate(&path, (size_t)(strrchr(path.data, '/') - path.data));
    }
    buffer_free(&path);
}

static int claim(struct file_action *action, struct job_files *files, struct error *error)
{
    vfs_mask_directories(action->umask);
    if (action->found == OUTPUT_ABSENT)
        note_missing_directories(files, action->output);
    /* One that has been delivered since must not come back. */
    if (action->found != OUTPUT_UNFINISHED &&
        output_create(action->output, action->is_exclusive, error)) {
        action->outcome = errno == EEXIST ? FILE_OUTPUT_EXISTS : FILE_FAILED;
        buffer_free(&files->first_made);
        return refuse_output(action, error);
    }
    files->made_log_directory = action->found == OUTPUT_ABSENT || action->found == OUTPUT_EMPTY;
    files->has_claimed = !output_claim_epoch(action->output, action->epoch, error);
    if (files->has_claimed || errno != EEXIST)
        return files->has_claimed ? 0 : -1;
    action->outcome = FILE_EPOCH_TAKEN;
    return error_prefix(error, "another run is using %s", action->output_as_typed);
}

static int refuse_checkpoints(const char *path, struct error *error)
{
    return error_prefix(error, "cannot use %.*s for checkpoints", (int)(strrchr(path, '/') - path),
                        path);
}

/* A bad place for checkpoints must leave an earlier master alone, and they are cleared only once it
 * is shut out. The log is read last, so that it is whole if the output is found finished. This
 * epoch's log will build on what was read, which a lost master may never have synced. */
static int fence(struct file_action *action, struct job_files *files, struct error *error)
{
    const char *checkpoints = action->path.data;
    if (checkpoints && vfs_make_directories(checkpoints, error))
        return refuse_checkpoints(checkpoints, error);
    files->has_fenced = action->epoch > 1;
    if (output_fence(action->output, action->epoch, error))
        return -1;
    if (files->has_fenced)
        output_refresh(action->output);
    if (action->starts_afresh && output_clear(action->output, action->epoch, error))
        return refuse_output(action, error);
    if (checkpoints &&
        ((action->clears &&
          output_remove_unless_fenced(action->output, action->epoch, checkpoints, error)) ||
         checkpoint_directory_make(checkpoints, error)))
        return refuse_checkpoints(checkpoints, error);
    return output_inspect(action->output, &action->found, error) ||
                   log_replay(&action->log, action->output, error) ||
                   (action->syncs && output_sync_earlier_logs(action->output, action->epoch, error))
               ? -1
               : 0;
}

/* ---- While the job runs ---- */

static int prepare(struct file_action *action, struct error *error)
{
    for (size_t i = 0; i < action->parts.count; i++) {
        struct logged_part *part = &action->parts.items[i];
        part->is_missing = !output_has_part(action->output, part->name.text, part->size);
    }
    action->holders = holders_of_splits(buffer_bytes(&action->splits), action->ranks);
    return action->path.size ? checkpoint_directory_make(action->path.data, error) : 0;
}

/* The file comes first: the log must never promise a part that is not there. */
static int publish(const struct file_action *action, struct job_files *files, struct error *error)
{
    if (*files->log_failure.message) {
        *error = files->log_failure;
        return -1;
    }
    if ((action->has_part ? output_publish_part : output_retract_part)(
            action->output, action->epoch, action->attempt, action->path.data, error))
        return -1;
    return write_lines(action, files, LOG_WRITTEN, error);
}

/* No rename can fence this, since saves may lie on another file system. A later master gets over
 * earlier saves that have gone, but its tasks may be about to write into their directory. */
static void remove_saves(const struct file_action *action, const struct job_files *files)
{
    struct error ignored;
    if (!files->has_begun) {
        vfs_remove_tree(action->path.data, &ignored);
        return;
    }
    output_remove_unless_fenced(action->output, action->epoch, action->path.data, &ignored);
    if (output_is_fenced_off(action->output, action->epoch) &&
        !vfs_make_directory(action->path.data, &ignored))
        checkpoint_directory_make(action->path.data, &ignored);
}

static int check(struct file_action *action, struct job_files *files, struct error *error)
{
    action->is_fenced_off = files->has_begun && output_is_fenced_off(action->output, action->epoch);
    files->is_fenced_off |= action->is_fenced_off;
    if (action->replays && is_at_destination(action))
        return inspect_at_destination(action, error);
    if (action->replays && files->has_claimed && (action->is_fenced_off || !files->has_begun))
        return log_replay(&action->log, action->output, error);
    return write_lines(action, files, LOG_SHOWN, error);
}

/* ---- Ending ---- */

/* The log comes first, so that a full disk cannot leave a _SUCCESS beside a log that ends early.
 * One that is there is synced too, since its master may have died before it could do that. */
static int commit(const struct file_action *action, struct job_files *files, struct error *error)
{
    if (action->found != OUTPUT_FINISHED &&
        (make_log_durable(action, files, error) ||
         output_publish_success(action->output, action->epoch, error)))
        return -1;
    if (action->syncs && output_sync_success(action->output, error))
        return -1;
    if (action->clears)
        output_discard_pieces(action->output);
    return 0;
}

/* Each directory goes only if it is empty, so another master's claim is safe. */
static void undo_claim(const struct file_action *action, const struct job_files *files)
{
    struct buffer path = {0};
    struct error ignored;
    buffer_printf(&path, EPOCH_DIRECTORY_FORMAT, action->output, action->epoch);
    if (files->has_claimed && !path.failed)
        vfs_remove_tree(path.data, &ignored);
    size_t outermost = files->first_made.size ? files->first_made.size : strlen(action->output) + 1;
    while (files->made_log_directory && path.size > outermost) {
        buffer_truncate(&path, (size_t)(strrchr(path.data, '/') - path.data));
        if (path.size < outermost || vfs_remove(path.data, &ignored))
            break;
    }
    buffer_free(&path);
}

static void close_output(const struct file_action *action, struct job_files *files)
{
    struct error ignored; /* the job has its verdict */
    enum output_state found;
    /* A commit can fail with _SUCCESS in place. The log of a finished output must end as
     * it does. */
    if (action->lines.size && files->has_begun &&
        (output_inspect(action->output, &found, &ignored) || found != OUTPUT_FINISHED))
        make_log_durable(action, files, &ignored);
    if (action->clears && (files->has_begun || files->has_fenced))
        output_clear_staging(action->output, action->epoch);
    else if (action->clears)
        undo_claim(action, files);
    job_files_close(files);
}

static int run(struct file_action *action, struct job_files *files, struct error *error)
{
    switch (action->type) {
    case FILE_INSPECT:
        return inspect(action, error);
    case FILE_CLAIM:
        return claim(action, files, error);
    case FILE_FENCE:
        return fence(action, files, error);
    case FILE_APPEND:
        return write_lines(action, files, action->durability, error);
    case FILE_PREPARE:
        return prepare(action, error);
    case FILE_PUBLISH:
        return publish(action, files, error);
    case FILE_DISCARD:
        output_discard_part(action->output, action->epoch, action->attempt);
        break;
    case FILE_REMOVE:
        remove_saves(action, files);
        break;
    case FILE_CHECK:
        return check(action, files, error);
    case FILE_COMMIT:
        return commit(action, files, error);
    case FILE_CLOSE:
        close_output(action, files);
        break;
    case FILE_DELIVER:
        return deliver_result(&action->delivery, error);
    }
    return 0;
}

void file_action_run(struct file_action *action, struct job_files *files)
{
    struct error error;
    if (!run(action, files, &error))
        return;
    if (action->outcome == FILE_DONE)
        action->outcome = FILE_FAILED;
    buffer_printf(&action->cause, "%s", error.message);
}
