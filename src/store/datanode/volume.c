/* A volume's identity and its claim. */
#include "store/datanode/volume.h"

#include "base/clock.h"
#include "base/system/descriptor.h"
#include "store/client/replica.h"
#include "store/namespace/edit_log.h"
#include "store/namespace/record.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define KIND "Faro volume"
#define VERSION 1
#define DRAFT_PREFIX ".new-"
/* Replicas leave this much for the journal, so that a full store can still remove files. */
#define JOURNAL_ROOM (256 * MIB)
#define CAPACITY_PER_JOURNAL_BYTE 16

static const char *const subdirectories[] = {REPLICA_DIRECTORY, INCOMING_DIRECTORY,
                                             JOURNAL_DIRECTORY};

/* ---- Files ---- */

bool volume_parse_name(const char *name, uint64_t *number)
{
    return !strncmp(name, VOLUME_PREFIX, strlen(VOLUME_PREFIX)) &&
           strlen(name) < sizeof((struct volume *)NULL)->name &&
           parse_count(name + strlen(VOLUME_PREFIX), number) && *number < INT32_MAX;
}

struct volume_path volume_path(const struct volume *volume, const char *directory, const char *name)
{
    struct volume_path path;
    snprintf(path.text, sizeof path.text, "%s/%s%s%s%s%s", volume->store, volume->name,
             directory ? "/" : "", directory ? directory : "", name ? "/" : "", name ? name : "");
    return path;
}

struct volume_path volume_path_in_claim(const struct volume *volume, const char *name)
{
    return volume_path(volume, claim_name(volume->claim).text, name);
}

int volume_check_claim(const struct volume *volume, uint64_t epoch, struct error *error)
{
    if (volume->claim.session && (!epoch || epoch == volume->claim.epoch) &&
        !access(volume_path_in_claim(volume, NULL).text, F_OK))
        return 0;
    error_set(error, "%s has gone, or another writer has taken it",
              volume_path(volume, NULL, NULL).text);
    errno = ESTALE;
    return -1;
}

int volume_fail(const struct volume *volume, const char *verb, const char *path,
                struct error *error)
{
    int cause = errno;
    if (volume_check_claim(volume, 0, error))
        return -1;
    errno = cause;
    return error_system(error, "cannot %s %s", verb, path);
}

static int close_after(int fd, bool failed)
{
    int cause = errno;
    if (close(fd))
        return -1;
    errno = cause;
    return failed ? -1 : 0;
}

int volume_write_file(const char *path, int flags, faro_bytes bytes, uint64_t offset, bool ends)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC | flags, 0600);
    if (fd < 0)
        return -1;
    bool failed = write_all_at(fd, bytes.data, bytes.size, offset);
    if (!failed && ends)
        failed = (offset && ftruncate(fd, (off_t)(offset + bytes.size))) || fdatasync(fd);
    else if (!failed) /* The disk starts now, so that the wait at the end is short. */
        sync_file_range(fd, (off_t)offset, (off_t)bytes.size, SYNC_FILE_RANGE_WRITE);
    return close_after(fd, failed);
}

int volume_sync_directory(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? -1 : close_after(fd, fsync(fd) && errno != EINVAL);
}

int volume_remove_file(const struct volume *volume, const char *directory, const char *name,
                       struct error *error)
{
    struct volume_path path = volume_path(volume, directory, name);
    struct volume_path to_delete = volume_path_in_claim(volume, name);
    if (!rename(path.text, to_delete.text))
        return vfs_remove_tree(to_delete.text, error);
    return errno == ENOENT ? volume_check_claim(volume, 0, error)
                           : volume_fail(volume, "remove", path.text, error);
}

int volume_visit(const char *directory, int (*visit)(struct volume_task *task, const char *name),
                 struct volume_task *task)
{
    DIR *listing = opendir(directory);
    if (!listing)
        return errno == ENOENT ? 0 : error_system(task->error, "cannot list %s", directory);
    int status = 0;
    for (struct dirent *entry; !status && (errno = 0, entry = readdir(listing));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            status = visit(task, entry->d_name);
    if (!status && errno)
        status = error_system(task->error, "cannot list %s", directory);
    int cause = errno;
    closedir(listing);
    errno = cause;
    return status;
}

/* ---- Looking ---- */

int volume_read_identity(const struct volume *volume, struct volume_status *seen,
                         struct error *error)
{
    struct volume_path path = volume_path(volume, IDENTITY_FILE, NULL);
    struct buffer file = {0};
    struct wire body = {FARO_EMPTY, true};
    int status = vfs_read_file(path.text, &file, error);
    faro_bytes bytes = buffer_bytes(&file);
    if (!status && checked_record_take(&bytes, &body) == RECORD_WHOLE &&
        record_check_format(&body, KIND, VERSION, error))
        status = error_prefix(error, "cannot use %s", path.text);
    int cause = errno;
    seen->store_id = wire_get(&body);
    volume_label_decode(&seen->label, &body);
    buffer_free(&file);
    errno = status ? cause : EBADMSG;
    return status || !body.failed ? status : error_set(error, "%s is damaged", path.text);
}

static int note_claim(struct volume_task *task, const char *name)
{
    struct claim claim;
    if (claim_parse(name, &claim) && claim.epoch >= task->volume->claim.epoch)
        task->volume->claim = claim;
    return 0;
}

/* Unlike a signal, this tells a process that has ended but has not been waited for. */
static enum holder find_holder(const struct volume *volume)
{
    const struct claim *claim = &volume->claim;
    char path[48], ignored;
    snprintf(path, sizeof path, "/proc/%" PRIu64 "/exe", claim->pid);
    if (!claim->session)
        return HOLDER_GONE;
    if (!claim->pid_space || claim->pid_space != volume->pid_space)
        return HOLDER_UNSEEN;
    if (claim->pid == (uint64_t)getpid())
        return HOLDER_IS_OBSERVER;
    return readlink(path, &ignored, 1) < 0 && errno == ENOENT ? HOLDER_GONE : HOLDER_ALIVE;
}

static int look_at(struct volume *volume, struct volume_status *seen, struct error *error)
{
    struct volume_path path = volume_path(volume, NULL, NULL);
    struct volume_task listing = {.volume = volume, .error = error};
    struct stat status;
    if (stat(path.text, &status))
        return error_system(error, "cannot use %s", path.text);
    errno = EPERM;
    if (status.st_uid != geteuid())
        return error_set(error, "%s belongs to another user", path.text);
    if (volume_read_identity(volume, seen, error) || volume_visit(path.text, note_claim, &listing))
        return -1;
    seen->device = status.st_dev;
    seen->claim = volume->claim;
    seen->holder = find_holder(volume);
    if (!stat(volume_path_in_claim(volume, NULL).text, &status)) {
        seen->renewed_at = status.st_ctim.tv_sec * SECOND + status.st_ctim.tv_nsec / 1000;
        seen->lease_age = clock_read(CLOCK_REALTIME) - seen->renewed_at;
    }
    return 0;
}

static int report_volume(struct volume_task *task, const char *name)
{
    struct volume volume = {.store = task->volume->store, .pid_space = task->volume->pid_space};
    struct volume_status seen = {0};
    struct error error = {0};
    uint64_t number;
    if (!volume_parse_name(name, &number))
        return 0;
    snprintf(volume.name, sizeof volume.name, "%s", name);
    int code = look_at(&volume, &seen, &error) ? errno : 0;
    memcpy(seen.label.name, volume.name, sizeof volume.name);
    wire_put_string(task->reply, volume_path(&volume, NULL, NULL).text);
    wire_put(task->reply, (uint64_t)code);
    wire_put_string(task->reply, error.message);
    wire_put(task->reply, seen.store_id);
    wire_put(task->reply, seen.device);
    volume_label_encode(&seen.label, task->reply);
    claim_encode(seen.claim, task->reply);
    wire_put(task->reply, seen.holder);
    wire_put(task->reply, (uint64_t)seen.renewed_at);
    wire_put(task->reply, (uint64_t)seen.lease_age);
    return 0;
}

void volume_status_decode(struct volume_status *seen, struct wire *from)
{
    seen->directory = wire_get_string(from);
    seen->code = (int)wire_get(from);
    seen->cause = wire_get_string(from);
    seen->store_id = wire_get(from);
    seen->device = wire_get(from);
    volume_label_decode(&seen->label, from);
    seen->claim = claim_decode(from);
    seen->holder = (enum holder)wire_get(from);
    seen->renewed_at = (int64_t)wire_get(from);
    seen->lease_age = (int64_t)wire_get(from);
}

int volume_survey(struct volume_task *task)
{
    return volume_visit(task->volume->store, report_volume, task);
}

/* ---- Creating ---- */

static int write_first_journal(const struct volume *draft, faro_bytes image, faro_bytes edits)
{
    struct log_name name = {0};
    return volume_write_file(volume_path(draft, JOURNAL_DIRECTORY, image_file_name(name).text).text,
                             O_CREAT, image, 0, true) ||
           volume_write_file(volume_path(draft, JOURNAL_DIRECTORY, edits_file_name(name).text).text,
                             O_CREAT, edits, 0, true) ||
           volume_sync_directory(volume_path(draft, JOURNAL_DIRECTORY, NULL).text);
}

static int fill_draft(const struct volume *draft, struct wire *request)
{
    struct buffer identity = {0};
    struct volume_label label;
    size_t start = checked_record_begin(&identity);
    record_put_format(&identity, KIND, VERSION);
    wire_put(&identity, wire_get(request));
    volume_label_decode(&label, request);
    volume_label_encode(&label, &identity);
    checked_record_end(&identity, start);
    faro_bytes image = wire_get_bytes(request), edits = wire_get_bytes(request);

    bool failed = identity.failed || mkdir(volume_path_in_claim(draft, NULL).text, 0700);
    for (size_t i = 0; !failed && i < COUNT_OF(subdirectories); i++)
        failed = mkdir(volume_path(draft, subdirectories[i], NULL).text, 0700);
    failed = failed || (image.size && write_first_journal(draft, image, edits)) ||
             volume_write_file(volume_path(draft, IDENTITY_FILE, NULL).text, O_CREAT,
                               buffer_bytes(&identity), 0, true) ||
             volume_sync_directory(volume_path(draft, NULL, NULL).text);
    buffer_free(&identity);
    return failed ? -1 : 0;
}

/* Directories that are made on the way must last too. */
static int make_store_directory(const char *store, struct error *error)
{
    if (!access(store, F_OK))
        return 0;
    struct volume_path path;
    snprintf(path.text, sizeof path.text, "%s", store);
    if (vfs_make_directories(store, error))
        return -1;
    for (char *slash; (slash = strrchr(path.text, '/')) && slash > path.text;) {
        *slash = '\0';
        volume_sync_directory(path.text);
    }
    return 0;
}

/* It appears whole, by a rename that fails if another writer was quicker. */
int volume_create(struct volume_task *task)
{
    struct volume draft = {.store = task->volume->store, .name = DRAFT_PREFIX "XXXXXX"};
    struct volume_path from = volume_path(&draft, NULL, NULL);
    struct volume_path to = volume_path(task->volume, NULL, NULL);
    struct stat status;
    if (make_store_directory(draft.store, task->error))
        return -1;
    if (!mkdtemp(from.text))
        return error_system(task->error, "cannot make a volume in %s", draft.store);
    snprintf(draft.name, sizeof draft.name, "%s", strrchr(from.text, '/') + 1);
    if (!fill_draft(&draft, &task->request) && !rename(from.text, to.text) &&
        !volume_sync_directory(draft.store) && !stat(to.text, &status)) {
        wire_put_string(task->reply, to.text);
        wire_put(task->reply, status.st_dev);
        return 0;
    }
    struct error ignored;
    int cause = errno == ENOTEMPTY || errno == EEXIST ? ESTALE : errno;
    error_system(task->error, "cannot make %s", to.text);
    vfs_remove_tree(from.text, &ignored);
    errno = cause;
    return -1;
}

/* ---- Claims ---- */

static int remove_incoming(struct volume_task *task, const char *name)
{
    return volume_remove_file(task->volume, INCOMING_DIRECTORY, name, task->error);
}

static int remove_from_claim(struct volume_task *task, const char *name)
{
    return vfs_remove_tree(volume_path_in_claim(task->volume, name).text, task->error);
}

static int clear_incoming(struct volume_task *task)
{
    return volume_visit(volume_path(task->volume, INCOMING_DIRECTORY, NULL).text, remove_incoming,
                        task);
}

/* A copy of a volume may lack its empty directories. */
static int take_claim(const struct volume *volume, struct claim seen, struct claim wanted,
                      struct error *error)
{
    struct volume_path from = volume_path(volume, claim_name(seen).text, NULL);
    struct volume now = {.store = volume->store};
    struct volume_task listing = {.volume = &now, .error = error};
    struct volume_path path = volume_path(volume, NULL, NULL);
    if (!seen.epoch && !volume_visit(path.text, note_claim, &listing) && !now.claim.epoch)
        mkdir(from.text, 0700);
    if (!rename(from.text, volume_path(volume, claim_name(wanted).text, NULL).text))
        return 0;
    if (errno == ENOENT && !access(path.text, W_OK))
        errno = ESTALE;
    return error_system(error, "cannot write to %s", path.text);
}

int volume_claim(struct volume_task *task)
{
    struct volume *volume = task->volume;
    struct volume_path path = volume_path(volume, NULL, NULL);
    struct claim seen = claim_decode(&task->request), wanted = claim_decode(&task->request);
    wanted.pid_space = volume->pid_space;
    wanted.pid = (uint64_t)getpid();
    if (take_claim(volume, seen, wanted, task->error))
        return -1;
    volume->claim = wanted;
    bool failed = chmod(path.text, 0700);
    for (size_t i = 0; !failed && i < COUNT_OF(subdirectories); i++)
        failed = mkdir(volume_path(volume, subdirectories[i], NULL).text, 0700) && errno != EEXIST;
    if (failed || volume_sync_directory(path.text))
        return volume_fail(volume, "write to", path.text, task->error);
    if (volume_visit(volume_path_in_claim(volume, NULL).text, remove_from_claim, task))
        return -1;
    return seen.session == wanted.session && seen.since == wanted.since ? 0 : clear_incoming(task);
}

int volume_unclaim(struct volume_task *task)
{
    struct volume *volume = task->volume;
    if (volume_check_claim(volume, 0, task->error) || clear_incoming(task))
        return -1;
    struct volume_path held = volume_path_in_claim(volume, NULL);
    volume->claim = (struct claim){.epoch = volume->claim.epoch};
    if (rename(held.text, volume_path_in_claim(volume, NULL).text))
        return error_system(task->error, "cannot release %s", held.text);
    return 0;
}

int volume_measure(const struct volume *volume, uint64_t *capacity, uint64_t *room,
                   struct error *error)
{
    struct volume_path identity = volume_path(volume, IDENTITY_FILE, NULL);
    struct statvfs space;
    if (statvfs(identity.text, &space))
        return error_system(error, "cannot reach %s", identity.text);
    *capacity = (uint64_t)space.f_blocks * space.f_frsize;
    *room = (uint64_t)space.f_bavail * space.f_frsize;
    *room -=
        MIN(*room, MIN(*capacity / CAPACITY_PER_JOURNAL_BYTE, JOURNAL_ROOM) + volume->reserved);
    return 0;
}

int volume_heartbeat(struct volume_task *task)
{
    const struct volume *volume = task->volume;
    uint64_t capacity = 0, room = 0;
    if (volume_measure(volume, &capacity, &room, task->error))
        return -1;
    if (wire_get(&task->request) &&
        utimensat(AT_FDCWD, volume_path_in_claim(volume, NULL).text, NULL, 0))
        return volume_fail(volume, "renew the lease on", volume->name, task->error);
    wire_put(task->reply, capacity);
    wire_put(task->reply, room);
    return 0;
}
