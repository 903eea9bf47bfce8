#include "task/commit.h"

#include "history/event_log.h"
#include "vfs/vfs.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

#define STAGING "staging"
#define FENCED "fenced"
#define SUCCESS "_SUCCESS"

/* One byte over what the kernel takes, so that a path cut short here is refused there. */
struct path {
    char text[PATH_MAX + 1];
};

PRINTF_LIKE(1, 2) static struct path path_of(const char *format, ...)
{
    struct path path;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

static struct path in_epoch(const char *output, uint32_t epoch, const char *name)
{
    return path_of(EPOCH_DIRECTORY_FORMAT "/%s", output, epoch, name);
}

static struct path staged_part(const char *output, uint32_t epoch, struct attempt_id attempt)
{
    return path_of("%s/%s-%u.attempt-%u", in_epoch(output, epoch, STAGING).text,
                   task_kind_name(attempt.kind), attempt.task, attempt.number);
}

void staged_part_path(struct buffer *path, const char *output, uint32_t epoch,
                      struct attempt_id attempt)
{
    buffer_printf(path, "%s", staged_part(output, epoch, attempt).text);
}

int output_inspect(const char *output, enum output_state *state, struct error *error)
{
    struct vfs_status status;
    if (vfs_stat(output, &status, error)) {
        *state = OUTPUT_ABSENT;
        return errno == ENOENT ? 0 : -1;
    }
    *state = OUTPUT_FOREIGN;
    if (status.kind != VFS_DIRECTORY)
        return 0;
    struct vfs_names names = {0};
    int listed = vfs_list(output, &names, error);
    bool logged = false, finished = false;
    for (size_t i = 0; i < names.list.count; i++) {
        logged |= !strcmp(names.list.items[i], LOG_DIRECTORY);
        finished |= !strcmp(names.list.items[i], SUCCESS);
    }
    if (logged)
        *state = finished ? OUTPUT_FINISHED : OUTPUT_UNFINISHED;
    else if (!names.list.count)
        *state = OUTPUT_EMPTY;
    vfs_names_free(&names);
    return listed;
}

int output_create(const char *output, bool exclusive, struct error *error)
{
    struct path parent = path_of("%.*s/", (int)(strrchr(output, '/') - output), output);
    if (vfs_make_directories(parent.text, error) ||
        (exclusive && vfs_make_directory(output, error)))
        return -1;
    return vfs_make_directories(path_of("%s/" LOG_DIRECTORY, output).text, error);
}

int output_claim_epoch(const char *output, uint32_t epoch, struct error *error)
{
    return vfs_make_directory(path_of(EPOCH_DIRECTORY_FORMAT, output, epoch).text, error);
}

/* This epoch's staging is made before the others are listed. So of two masters that fence at once,
 * the later epoch moves the earlier one's staging, or the earlier one sees the later and gives up.
 */
int output_fence(const char *output, uint32_t epoch, struct error *error)
{
    epoch_list epochs = {0};
    bool failed = vfs_make_directory(in_epoch(output, epoch, STAGING).text, error) ||
                  list_epochs(output, &epochs, error);
    bool outranked = false;
    for (size_t i = 0; !failed && i < epochs.count; i++) {
        uint32_t other = epochs.items[i];
        outranked |= other > epoch;
        if (other < epoch)
            failed = vfs_rename(in_epoch(output, other, STAGING).text,
                                in_epoch(output, other, FENCED).text, error) &&
                     errno != ENOENT;
    }
    ARRAY_FREE(&epochs);
    if (failed || !outranked)
        return failed ? -1 : 0;
    error_set(error, "another master has taken over %s", output);
    errno = EEXIST;
    return -1;
}

bool output_is_fenced_off(const char *output, uint32_t epoch)
{
    struct vfs_status status;
    struct error ignored;
    return vfs_stat(in_epoch(output, epoch, STAGING).text, &status, &ignored) && errno == ENOENT;
}

int output_publish_part(const char *output, uint32_t epoch, struct attempt_id attempt,
                        const char *name, struct error *error)
{
    return vfs_rename(staged_part(output, epoch, attempt).text, path_of("%s/%s", output, name).text,
                      error);
}

/* By rename, so that a master which is fenced off cannot do it. */
int output_retract_part(const char *output, uint32_t epoch, struct attempt_id attempt,
                        const char *name, struct error *error)
{
    struct path staged = staged_part(output, epoch, attempt);
    if (vfs_rename(path_of("%s/%s", output, name).text, staged.text, error) && errno != ENOENT)
        return -1;
    return vfs_remove(staged.text, error);
}

bool output_has_part(const char *output, const char *name, uint64_t size)
{
    struct vfs_status status;
    struct error ignored;
    return !vfs_stat(path_of("%s/%s", output, name).text, &status, &ignored) && status.size == size;
}

int output_publish_success(const char *output, uint32_t epoch, struct error *error)
{
    struct path staged = in_epoch(output, epoch, STAGING "/" SUCCESS);
    struct vfs_file *file = vfs_open(staged.text, VFS_CREATE, error);
    if (!file || vfs_close(file, error))
        return -1;
    return vfs_rename(staged.text, path_of("%s/" SUCCESS, output).text, error);
}

void output_discard_part(const char *output, uint32_t epoch, struct attempt_id attempt)
{
    struct error ignored;
    vfs_remove(staged_part(output, epoch, attempt).text, &ignored);
}

void output_clear_staging(const char *output, uint32_t epoch)
{
    struct error ignored;
    /* Moved first, so that an attempt which is not dead yet can add nothing. */
    vfs_rename(in_epoch(output, epoch, STAGING).text, in_epoch(output, epoch, FENCED).text,
               &ignored);
    for (; epoch > 0; epoch--)
        vfs_remove_tree(in_epoch(output, epoch, FENCED).text, &ignored);
}
