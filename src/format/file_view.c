#include "format/file_view.h"

/* Reads grow from the first size to the second while they follow one another. */
#define FIRST_READ_SIZE (8 * KIB)
#define FULL_READ_SIZE (256 * KIB)

int file_view_open(struct file_view *view, const char *path, uint64_t least_size,
                   struct error *error)
{
    *view = (struct file_view){.file = vfs_open(path, VFS_READ, error)};
    if (!view->file)
        return -1;
    view->size = vfs_size(view->file);
    return view->size < least_size ? error_set(error, "%s has shrunk since the job started", path)
                                   : 0;
}

void file_view_close(struct file_view *view)
{
    vfs_close(view->file, NULL);
    view->file = NULL;
    buffer_free(&view->loaded);
}

int file_view_load(struct file_view *view, uint64_t offset, size_t size, struct error *error)
{
    struct buffer *loaded = &view->loaded;
    bool follows = offset >= view->offset && offset <= view->offset + loaded->size;
    view->read_size = follows ? MIN(2 * view->read_size, FULL_READ_SIZE) : 0;
    view->read_size = MAX(view->read_size, FIRST_READ_SIZE);
    buffer_drop_front(loaded, follows ? offset - view->offset : loaded->size);
    view->offset = offset;

    size_t kept = loaded->size;
    size_t wanted = MIN(MAX(size, kept + view->read_size), view->size - offset) - kept;
    char *room = buffer_extend(loaded, wanted);
    if (!room)
        return error_no_memory(error);
    if (!vfs_read(view->file, room, wanted, offset + kept, error))
        return 0;
    buffer_truncate(loaded, kept);
    return -1;
}
