/* Open files, each served by its path's backend. */
#include "vfs/path.h"

#include <errno.h>
#include <inttypes.h>

static struct vfs_file *new_file(const char *path, const struct vfs_file_operations *operations,
                                 enum vfs_mode mode, struct error *error)
{
    struct vfs_file *file = calloc(1, sizeof *file + strlen(path) + 1);
    if (!file) {
        error_no_memory(error);
        return NULL;
    }
    file->operations = operations;
    file->mode = mode;
    memcpy(file->path, path, strlen(path) + 1);
    return file;
}

static struct vfs_file *open_file(const char *path, enum vfs_mode mode,
                                  const struct vfs_creation *creation, struct error *error)
{
    struct place place;
    if (vfs_find_place(path, &place, error))
        return NULL;
    const struct vfs_file_operations *operations = place.backend->files;
    if (!operations || (mode != VFS_READ && !operations->write)) {
        vfs_unsupported(&place, mode == VFS_READ ? "read" : "write", error);
        return NULL;
    }
    struct vfs_file *file = new_file(place.path, operations, mode, error);
    if (!file || !operations->open(file, creation, error))
        return file;
    free(file);
    return NULL;
}

/* ---- A file that is held open ---- */

static _Thread_local struct vfs_hold *current_hold;

void vfs_hold_open(struct vfs_hold *hold, const char *path)
{
    *hold = (struct vfs_hold){.path = path};
    current_hold = hold;
}

void vfs_release(struct vfs_hold *hold)
{
    vfs_close(hold->file, NULL);
    current_hold = NULL;
}

static int read_held(struct vfs_file *file, void *data, size_t size, uint64_t offset,
                     struct error *error)
{
    return vfs_read(file->state, data, size, offset, error);
}

static int leave_open(struct vfs_file *file, struct error *error)
{
    (void)file, (void)error;
    return 0;
}

static struct vfs_file *open_held(struct vfs_hold *hold, struct error *error)
{
    static const struct vfs_file_operations operations = {.read = read_held, .close = leave_open};
    if (!hold->file && !(hold->file = open_file(hold->path, VFS_READ, NULL, error)))
        return NULL;
    struct vfs_file *file = new_file(hold->file->path, &operations, VFS_READ, error);
    if (file) {
        file->size = hold->file->size;
        file->state = hold->file;
    }
    return file;
}

/* ---- Pins ---- */

static _Thread_local const struct vfs_pin *innermost_pin;

void vfs_pin_size(struct vfs_pin *pin, const char *path, uint64_t size)
{
    *pin = (struct vfs_pin){path, size, innermost_pin};
    innermost_pin = pin;
}

void vfs_unpin(const struct vfs_pin *pin)
{
    innermost_pin = pin->outer;
}

/* ---- Any file ---- */

struct vfs_file *vfs_open(const char *path, enum vfs_mode mode, struct error *error)
{
    bool is_held = mode == VFS_READ && current_hold && !strcmp(current_hold->path, path);
    struct vfs_file *file =
        is_held ? open_held(current_hold, error) : open_file(path, mode, NULL, error);
    for (const struct vfs_pin *pin = innermost_pin; pin && file; pin = pin->outer)
        if (mode == VFS_READ && !strcmp(pin->path, path))
            file->size = MIN(file->size, pin->size);
    return file;
}

struct vfs_file *vfs_create(const char *path, const struct vfs_creation *creation,
                            struct error *error)
{
    return open_file(path, VFS_CREATE, creation, error);
}

uint64_t vfs_size(const struct vfs_file *file)
{
    return file->size;
}

int vfs_ends_early(const struct vfs_file *file, uint64_t end, struct error *error)
{
    error_set(error, "cannot read %s: it ends before byte %" PRIu64, file->path, end);
    errno = ENODATA;
    return -1;
}

int vfs_read(struct vfs_file *file, void *data, size_t size, uint64_t offset, struct error *error)
{
    return file->operations->read(file, data, size, offset, error);
}

int vfs_write(struct vfs_file *file, const void *data, size_t size, struct error *error)
{
    if (file->operations->write(file, data, size, error)) {
        file->write_failed = true;
        return -1;
    }
    file->size += size;
    return 0;
}

int vfs_sync(struct vfs_file *file, struct error *error)
{
    if (!file->operations->sync || !file->operations->sync(file, error))
        return 0;
    file->write_failed = true;
    return -1;
}

int vfs_show(struct vfs_file *file, struct error *error)
{
    if (!file->operations->show)
        return vfs_sync(file, error);
    if (!file->operations->show(file, error))
        return 0;
    file->write_failed = true;
    return -1;
}

int vfs_close(struct vfs_file *file, struct error *error)
{
    if (!file)
        return 0;
    struct error ignored;
    int earlier_cause = errno;
    int result = file->operations->close(file, error ? error : &ignored);
    if (!result || !error)
        errno = earlier_cause;
    free(file);
    return result;
}

void vfs_abandon(struct vfs_file *file)
{
    if (!file || file->mode == VFS_READ) {
        vfs_close(file, NULL);
        return;
    }
    int cause = errno;
    file->operations->abandon(file);
    free(file);
    errno = cause;
}

static int read_whole(struct vfs_file *file, struct buffer *to, struct error *error)
{
    if (file->operations->read_whole)
        return file->operations->read_whole(file, to, error);
    char *room = buffer_extend(to, file->size);
    return room ? vfs_read(file, room, file->size, 0, error) : error_no_memory(error);
}

int vfs_read_file(const char *path, struct buffer *to, struct error *error)
{
    struct vfs_file *file = open_file(path, VFS_READ, NULL, error);
    if (!file)
        return -1;
    int result = read_whole(file, to, error);
    vfs_close(file, NULL);
    return result;
}

int vfs_write_file(const char *path, faro_bytes content, const struct vfs_creation *creation,
                   struct error *error)
{
    struct vfs_file *file = vfs_create(path, creation, error);
    if (file && !vfs_write(file, content.data, content.size, error))
        return vfs_close(file, error);
    vfs_abandon(file);
    return -1;
}
