/* A file's bytes as they lie, at any offset, with some read ahead. It owns its file and memory. */
#ifndef FARO_FORMAT_FILE_VIEW_H
#define FARO_FORMAT_FILE_VIEW_H

#include "vfs/vfs.h"

struct file_view {
    struct vfs_file *file;
    uint64_t size, offset; /* of the file, and of the loaded bytes in it */
    size_t read_size;
    struct buffer loaded;
};

/* The caller closes it, also after an error. A file of under `least_size` bytes has shrunk. */
int file_view_open(struct file_view *view, const char *path, uint64_t least_size,
                   struct error *error);
void file_view_close(struct file_view *view);

int file_view_load(struct file_view *view, uint64_t offset, size_t size, struct error *error);

/* Gives fewer bytes only where the file ends. They are valid until the next call. */
static inline int file_view_get(struct file_view *view, uint64_t offset, size_t size,
                                faro_bytes *bytes, struct error *error)
{
    offset = MIN(offset, view->size);
    size = MIN(size, view->size - offset);
    if (UNLIKELY(offset < view->offset || offset + size > view->offset + view->loaded.size) &&
        file_view_load(view, offset, size, error))
        return -1;
    *bytes = bytes_of(buffer_text(&view->loaded) + (offset - view->offset), size);
    return 0;
}

#endif
