/* The ordinary file system: its open files. */
#include "base/system/descriptor.h"
#include "vfs/local.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define WRITE_BEHIND_STEP (4 * MIB)

struct local_file {
    int fd;
    uint64_t size_at_opening;
    char *draft;  /* where a file that is to appear whole is written, or NULL */
    char *linked; /* what the draft replaces, if the path is a link to that */
    bool replaces, skips_sync;
    uint64_t sent; /* to the disk, as far as this offset */
};

/* The thread's, since calls of vfs.h take only a path. */
static _Thread_local bool writes_behind = true;

void vfs_set_write_behind(bool is_on)
{
    writes_behind = is_on;
}

static const int open_flags[] = {
    [VFS_READ] = O_RDONLY,
    [VFS_CREATE] = O_RDWR | O_CREAT | O_EXCL,
    [VFS_APPEND] = O_RDWR | O_CREAT | O_APPEND,
};

static void release(struct local_file *local)
{
    int cause = errno;
    if (local->fd >= 0)
        close(local->fd);
    free(local->draft);
    free(local->linked);
    free(local);
    errno = cause;
}

static int refuse_irregular(const struct vfs_file *file, mode_t mode, struct error *error)
{
    error_permanent(error, "cannot open %s: it is not a regular file", file->path);
    errno = S_ISDIR(mode) ? EISDIR : EINVAL;
    return -1;
}

/* Another host may have made the file, or its directory, since this one last looked. */
static int open_afresh(const char *path, int flags, mode_t mode)
{
    int fd = open(path, flags, mode);
    if (fd >= 0 || errno != ENOENT)
        return fd;
    local_refresh(path);
    return open(path, flags, mode);
}

/* O_NONBLOCK keeps a FIFO from hanging open(). It is dropped afterwards, because tape-backed file
 * systems would otherwise refuse to wait for a file that is offline. */
static int open_regular(struct vfs_file *file, struct local_file *local, struct error *error)
{
    struct stat status;
    int flags = open_flags[file->mode];
    local->fd = open_afresh(file->path, flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    if (local->fd < 0 || fstat(local->fd, &status) || fcntl(local->fd, F_SETFL, flags & O_APPEND))
        return error_system(error, "cannot %s %s", file->mode == VFS_CREATE ? "create" : "open",
                            file->path);
    if (!S_ISREG(status.st_mode))
        return refuse_irregular(file, status.st_mode, error);
    file->size = local->size_at_opening = local->sent = (uint64_t)status.st_size;
    return 0;
}

static const char *final_name(const struct vfs_file *file)
{
    const struct local_file *local = file->state;
    return local->linked ? local->linked : file->path;
}

static int open_draft(struct vfs_file *file, struct local_file *local,
                      const struct vfs_creation *creation, struct error *error)
{
    struct stat status;
    bool exists = !lstat(file->path, &status);
    if (exists && !creation->replaces) {
        errno = EEXIST;
        return error_system(error, "cannot create %s", file->path);
    }
    if (exists && S_ISLNK(status.st_mode) &&
        (!(local->linked = realpath(file->path, NULL)) || stat(local->linked, &status)))
        return error_system(error, "cannot write through the link %s", file->path);
    if (exists && !S_ISREG(status.st_mode))
        return refuse_irregular(file, status.st_mode, error);
    local->replaces = creation->replaces;
    local->skips_sync = creation->skips_sync;
    if (!(local->draft = vfs_draft_name(final_name(file), error)))
        return -1;
    local->fd = open_afresh(local->draft, open_flags[VFS_CREATE] | O_CLOEXEC,
                            creation->mode ? creation->mode : 0666);
    return local->fd < 0 ? error_system(error, "cannot create %s", file->path) : 0;
}

static int local_open(struct vfs_file *file, const struct vfs_creation *creation,
                      struct error *error)
{
    struct local_file *local = file->state = calloc(1, sizeof *local);
    if (!local)
        return error_no_memory(error);
    local->fd = -1;
    if (!(creation ? open_draft(file, local, creation, error) : open_regular(file, local, error)))
        return 0;
    release(local);
    return -1;
}

static int descriptor_of(const struct vfs_file *file)
{
    return ((const struct local_file *)file->state)->fd;
}

static int local_read(struct vfs_file *file, void *data, size_t size, uint64_t offset,
                      struct error *error)
{
    if (!read_all_at(descriptor_of(file), data, size, offset))
        return 0;
    if (errno == ENODATA)
        return vfs_ends_early(file, offset + size, error);
    return error_system(error, "cannot read %s at byte %" PRIu64, file->path, offset);
}

static int local_read_whole(struct vfs_file *file, struct buffer *to, struct error *error)
{
    return read_to_end(descriptor_of(file), to) ? error_system(error, "cannot read %s", file->path)
                                                : 0;
}

/* It does not wait, and leaves any error for the sync to find. */
static void send_to_disk(struct local_file *local, uint64_t end)
{
    if (!writes_behind || local->skips_sync || end <= local->sent)
        return;
    sync_file_range(local->fd, (off_t)local->sent, (off_t)(end - local->sent),
                    SYNC_FILE_RANGE_WRITE);
    local->sent = end;
}

static int local_write(struct vfs_file *file, const void *data, size_t size, struct error *error)
{
    if (write_all(descriptor_of(file), data, size))
        return error_system(error, "cannot write %s", file->path);
    send_to_disk(file->state, (file->size + size) / WRITE_BEHIND_STEP * WRITE_BEHIND_STEP);
    return 0;
}

static int local_sync(struct vfs_file *file, struct error *error)
{
    return fdatasync(descriptor_of(file)) ? error_system(error, "cannot write %s", file->path) : 0;
}

/* NFS sends a file's writes whenever one of its descriptors is closed. */
static int local_show(struct vfs_file *file, struct error *error)
{
    int twin = fcntl(descriptor_of(file), F_DUPFD_CLOEXEC, 0);
    if (twin < 0)
        return local_sync(file, error);
    return close(twin) ? error_system(error, "cannot write %s", file->path) : 0;
}

static int local_close(struct vfs_file *file, struct error *error)
{
    struct local_file *local = file->state;
    bool syncs = local->draft && !local->skips_sync && !file->write_failed;
    send_to_disk(local, file->size);
    int result = syncs ? local_sync(file, error) : 0;
    /* NFS may report a full disk only now. */
    if (close(local->fd) && !result)
        result = error_system(error, "cannot write %s", file->path);
    local->fd = -1;
    if (local->draft && !result)
        result = file->write_failed
                     ? error_set(error, "cannot create %s: a write failed", file->path)
                     : local_rename(local->draft, final_name(file), local->replaces, error);
    if (local->draft && result) {
        int cause = errno;
        unlink(local->draft);
        errno = cause;
    }
    if (syncs && !result)
        result = vfs_sync_name(final_name(file), error);
    release(local);
    return result;
}

static void local_abandon(struct vfs_file *file)
{
    struct local_file *local = file->state;
    struct error ignored;
    if (file->mode == VFS_CREATE)
        unlink(local->draft ? local->draft : file->path);
    else if (file->size > local->size_at_opening || file->write_failed)
        vfs_truncate(file->path, local->size_at_opening, &ignored);
    release(local);
}

const struct vfs_file_operations local_files = {
    .open = local_open,
    .read = local_read,
    .read_whole = local_read_whole,
    .write = local_write,
    .sync = local_sync,
    .show = local_show,
    .close = local_close,
    .abandon = local_abandon,
};
