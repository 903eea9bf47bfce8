/* Open files and their bytes. */
#include "base/descriptor.h"
#include "vfs/path.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

struct vfs_file {
    int fd;
    uint64_t size;
    char path[];
};

static const int open_flags[] = {
    [VFS_READ] = O_RDONLY,
    [VFS_CREATE] = O_RDWR | O_CREAT | O_EXCL,
    [VFS_APPEND] = O_RDWR | O_CREAT | O_APPEND,
};

/* O_NONBLOCK keeps a FIFO from hanging open(). It is dropped afterwards, because tape-backed file
 * systems would otherwise refuse to wait for a file that is offline. */
static int open_regular(struct vfs_file *file, const char *local, enum vfs_mode mode,
                        struct error *error)
{
    struct stat status;
    file->fd = open(local, open_flags[mode] | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    if (file->fd < 0 || fstat(file->fd, &status) ||
        fcntl(file->fd, F_SETFL, open_flags[mode] & O_APPEND))
        return error_system(error, "cannot %s %s", mode == VFS_CREATE ? "create" : "open",
                            file->path);
    if (!S_ISREG(status.st_mode)) {
        error_permanent(error, "cannot open %s: it is not a regular file", file->path);
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return -1;
    }
    file->size = (uint64_t)status.st_size;
    return 0;
}

struct vfs_file *vfs_open(const char *path, enum vfs_mode mode, struct error *error)
{
    const char *local = vfs_local_path(path, error);
    if (!local)
        return NULL;
    struct vfs_file *file = malloc(sizeof *file + strlen(path) + 1);
    if (!file) {
        error_no_memory(error);
        return NULL;
    }
    memcpy(file->path, path, strlen(path) + 1);
    if (open_regular(file, local, mode, error)) {
        vfs_close(file, NULL);
        return NULL;
    }
    return file;
}

uint64_t vfs_size(const struct vfs_file *file)
{
    return file->size;
}

int vfs_read(struct vfs_file *file, void *data, size_t size, uint64_t offset, struct error *error)
{
    if (!read_all_at(file->fd, data, size, offset))
        return 0;
    if (errno == ENODATA)
        return error_set(error, "cannot read %s: it ends before byte %" PRIu64, file->path,
                         offset + size);
    return error_system(error, "cannot read %s at byte %" PRIu64, file->path, offset);
}

int vfs_write(struct vfs_file *file, const void *data, size_t size, struct error *error)
{
    if (write_all(file->fd, data, size))
        return error_system(error, "cannot write %s", file->path);
    file->size += size;
    return 0;
}

int vfs_sync(struct vfs_file *file, struct error *error)
{
    return fdatasync(file->fd) ? error_system(error, "cannot write %s", file->path) : 0;
}

int vfs_close(struct vfs_file *file, struct error *error)
{
    if (!file)
        return 0;
    int earlier_cause = errno;
    int result = file->fd < 0 ? 0 : close(file->fd);
    /* NFS may report a full disk only now. */
    if (result && error)
        error_system(error, "cannot write %s", file->path);
    else
        errno = earlier_cause;
    free(file);
    return result;
}

int vfs_read_file(const char *path, struct buffer *to, struct error *error)
{
    struct vfs_file *file = vfs_open(path, VFS_READ, error);
    if (!file)
        return -1;
    int result = read_to_end(file->fd, to) ? error_system(error, "cannot read %s", path) : 0;
    vfs_close(file, NULL);
    return result;
}
