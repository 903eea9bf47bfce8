/* One interface to files, wherever they live. A path is a plain one or a file: URI; any other
 * scheme is a permanent error that names it.
 *
 * Errors name the path. After one, errno tells its kind, such as ENOENT or EEXIST. */
#ifndef FARO_VFS_VFS_H
#define FARO_VFS_VFS_H

#include "base/buffer.h"

enum vfs_kind { VFS_FILE, VFS_DIRECTORY, VFS_OTHER };

struct vfs_status {
    enum vfs_kind kind; /* symbolic links are followed */
    uint64_t size;
    int64_t modified_ns;
    uint64_t device, inode; /* together they tell files apart, on this host */
};

static inline bool vfs_same_file(const struct vfs_status *a, const struct vfs_status *b)
{
    return a->device == b->device && a->inode == b->inode;
}

struct vfs_names {
    ARRAY(char *) list;
};

/* The path as any process can use it: absolute, with no file: scheme and no trailing slash. It need
 * not exist. The caller frees it. */
char *vfs_absolute(const char *path, struct error *error);
/* The name inside the directory; an empty directory adds nothing. The caller frees it. */
char *vfs_join(const char *directory, const char *name, struct error *error);

int vfs_stat(const char *path, struct vfs_status *status, struct error *error);
/* A directory's entries, in byte order. The caller frees them, also after an error. */
int vfs_list(const char *path, struct vfs_names *names, struct error *error);
/* Adds a copy; false if memory ran out. */
bool vfs_names_add(struct vfs_names *names, const char *name);
void vfs_names_sort(struct vfs_names *names);
void vfs_names_free(struct vfs_names *names);

/* Exclusive: of several callers, one succeeds and the others get EEXIST. */
int vfs_make_directory(const char *path, struct error *error);
/* Makes the directory and its parents, where they are missing. */
int vfs_make_directories(const char *path, struct error *error);
/* Atomic; replaces a file that is in the way. */
int vfs_rename(const char *from, const char *to, struct error *error);
/* Removes a file or an empty directory. */
int vfs_remove(const char *path, struct error *error);
/* Does not follow links. A missing path is no error. */
int vfs_remove_tree(const char *path, struct error *error);

/* An open file belongs to its opener, who closes it. */
struct vfs_file;

enum vfs_mode {
    VFS_READ,
    VFS_CREATE, /* a new file; EEXIST if there is one */
    VFS_APPEND  /* made if it is missing */
};

/* Anything but a regular file is an error, and a FIFO does not block. */
struct vfs_file *vfs_open(const char *path, enum vfs_mode mode, struct error *error);
/* The size at opening, plus what was written since. */
uint64_t vfs_size(const struct vfs_file *file);
/* Reads exactly `size` bytes; a file that ends before them is an error. */
int vfs_read(struct vfs_file *file, void *data, size_t size, uint64_t offset, struct error *error);
/* Appends, without buffering. */
int vfs_write(struct vfs_file *file, const void *data, size_t size, struct error *error);
int vfs_sync(struct vfs_file *file, struct error *error);
/* Frees the file, also on an error. NULL is fine, and so is a NULL error. */
int vfs_close(struct vfs_file *file, struct error *error);

/* Appends a whole file to a buffer. */
int vfs_read_file(const char *path, struct buffer *to, struct error *error);

#endif
