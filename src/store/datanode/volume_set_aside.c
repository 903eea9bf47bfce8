/* Keeping a volume as it is now, in a directory that is a store of its own. */
#include "store/datanode/volume.h"

#include "store/client/replica.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRAFT ".copying"

static const char *const kept_directories[] = {REPLICA_DIRECTORY, JOURNAL_DIRECTORY};

struct keeping {
    struct volume_task task; /* first, for volume_visit */
    struct volume copy;
    const char *directory; /* in both */
    bool has_files;
};

static int copy_bytes(const char *from, const char *to)
{
    int source = open(from, O_RDONLY | O_CLOEXEC);
    int target = source < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    ssize_t sent = -1;
    while (target >= 0 && (sent = sendfile(target, source, NULL, GIB)) > 0)
        continue;
    int cause = sent || fdatasync(target) ? errno : 0;
    if (target >= 0 && close(target) && !cause)
        cause = errno;
    if (source >= 0)
        close(source);
    errno = cause;
    return cause ? -1 : 0;
}

/* No later writer changes these files, so a link keeps one. A volume may be a disk of its own. */
static int keep_file(struct volume_task *task, const char *name)
{
    const struct keeping *keeping = (struct keeping *)task;
    struct volume_path from = volume_path(task->volume, keeping->directory, name);
    struct volume_path to = volume_path(&keeping->copy, keeping->directory, name);
    struct volume_path draft = volume_path(&keeping->copy, DRAFT, NULL);
    if (!link(from.text, to.text) || errno == EEXIST ||
        (errno == EXDEV && !copy_bytes(from.text, draft.text) && !rename(draft.text, to.text)))
        return 0;
    error_system(task->error, "cannot set %s aside as %s", from.text, to.text);
    int cause = errno;
    unlink(draft.text);
    errno = cause;
    return -1;
}

static int note_file(struct volume_task *task, const char *name)
{
    (void)name;
    ((struct keeping *)task)->has_files = true;
    return 0;
}

static int remove_from_journal(struct volume_task *task, const char *name)
{
    return volume_remove_file(task->volume, JOURNAL_DIRECTORY, name, task->error);
}

/* Two parts of a store that ran apart may each have made a volume of this name. */
static int name_copy(struct keeping *keeping)
{
    struct volume_status own, other;
    struct error ignored; /* one without an identity is what a crash left of this copy */
    uint64_t number = 0;
    volume_parse_name(keeping->task.volume->name, &number);
    if (volume_read_identity(keeping->task.volume, &own, keeping->task.error))
        return -1;
    do
        snprintf(keeping->copy.name, sizeof keeping->copy.name, VOLUME_PREFIX "%" PRIu64, number++);
    while (!volume_read_identity(&keeping->copy, &other, &ignored) &&
           other.label.id != own.label.id);
    return 0;
}

static int make_directory(const char *path, struct error *error)
{
    return mkdir(path, 0700) && errno != EEXIST ? error_system(error, "cannot make %s", path) : 0;
}

static int sync_directory(const char *path, struct error *error)
{
    return volume_sync_directory(path) ? error_system(error, "cannot write %s", path) : 0;
}

/* It only adds, so it can be repeated. The identity comes last, and makes the copy a volume. */
static int make_copy(struct keeping *keeping)
{
    struct volume_task *task = &keeping->task;
    if (make_directory(keeping->copy.store, task->error) || name_copy(keeping))
        return -1;
    struct volume_path top = volume_path(&keeping->copy, NULL, NULL);
    if (make_directory(top.text, task->error))
        return -1;
    for (size_t i = 0; i < COUNT_OF(kept_directories); i++) {
        keeping->directory = kept_directories[i];
        struct volume_path to = volume_path(&keeping->copy, keeping->directory, NULL);
        if (make_directory(to.text, task->error) ||
            volume_visit(volume_path(task->volume, keeping->directory, NULL).text, keep_file,
                         task) ||
            sync_directory(to.text, task->error))
            return -1;
    }
    keeping->directory = NULL;
    return keep_file(task, IDENTITY_FILE) || sync_directory(top.text, task->error) ||
                   sync_directory(keeping->copy.store, task->error) ||
                   sync_directory(task->volume->store, task->error)
               ? -1
               : 0;
}

int volume_set_aside(struct volume_task *task)
{
    const struct volume *volume = task->volume;
    if (volume_check_claim(volume, wire_get(&task->request), task->error))
        return -1;
    struct keeping keeping = {*task, .copy.store = wire_get_string(&task->request)};
    for (size_t i = 0; i < COUNT_OF(kept_directories); i++)
        if (volume_visit(volume_path(volume, kept_directories[i], NULL).text, note_file,
                         &keeping.task))
            return -1;
    wire_put(task->reply, keeping.has_files);
    if (keeping.has_files && make_copy(&keeping))
        return -1;
    if (!wire_get(&task->request))
        return 0;
    struct volume_path journal = volume_path(volume, JOURNAL_DIRECTORY, NULL);
    return volume_visit(journal.text, remove_from_journal, task)
               ? -1
               : sync_directory(journal.text, task->error);
}
