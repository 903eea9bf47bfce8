#include "commit/job_notes.h"

#include "commit/paths.h"
#include "vfs/vfs.h"

#include <errno.h>
#include <inttypes.h>

static int read_agreed(const char *path, uint64_t *number, struct error *error)
{
    struct buffer text = {0};
    *number = 0;
    int status = 0;
    if (vfs_read_file(path, &text, error))
        status = errno == ENOENT ? 0 : -1;
    else if (!(*number = strtoull(buffer_text(&text), NULL, 10)))
        status = error_permanent(error, "%s is damaged", path);
    buffer_free(&text);
    return status;
}

int job_agree_on(const char *output, const char *name, uint64_t *number, struct error *error)
{
    struct path path = path_of("%s/" LOG_DIRECTORY "/agreed-%s", output, name);
    struct path proposal = path_of("%" PRIu64, *number);
    bool only_asks = !*number;
    if (read_agreed(path.text, number, error))
        return -1;
    if (*number || only_asks)
        return 0;
    if (vfs_write_file(path.text, faro_text(proposal.text), &(struct vfs_creation){0}, error) &&
        errno != EEXIST)
        return -1;
    if (read_agreed(path.text, number, error))
        return -1;
    return *number ? 0 : error_set(error, "another run has taken over %s", output);
}

/* It is the directory of the latest epoch, which a job that starts afresh removes. */
int job_append_mark(const char *output, struct buffer *mark, struct error *error)
{
    epoch_list epochs = {0};
    bool failed = list_epochs(output, &epochs, error) ||
                  (!epochs.count && error_set(error, "no job works in %s", output));
    if (!failed)
        buffer_printf(mark, EPOCH_DIRECTORY_FORMAT, output, epochs.items[epochs.count - 1]);
    ARRAY_FREE(&epochs);
    return failed ? -1 : mark->failed ? error_no_memory(error) : 0;
}

/* Until the epoch has a log, a _SUCCESS may be that of the job which it is to replace. */
bool marked_job_has_ended(const char *mark)
{
    const char *epoch = strrchr(mark, '/');
    if (!epoch || (size_t)(epoch - mark) < strlen(LOG_DIRECTORY))
        return false;
    vfs_refresh(mark);
    if (!vfs_exists(mark))
        return errno == ENOENT;
    int size = (int)(epoch - mark) - (int)strlen(LOG_DIRECTORY);
    return vfs_exists(path_of("%s/" SEGMENT_NAME, mark).text) &&
           vfs_exists(path_of("%.*s" SUCCESS_MARK, size, mark).text);
}
