/* What a file system supplies to stand behind vfs.h, which gives each operation's meaning. One that
 * is NULL becomes a clear error.
 *
 * The local backend gets the operating system's name for a path. The others get it as vfs_absolute
 * gives it, such as "faro:///a/b". A failing operation names that path and sets errno. */
#ifndef FARO_VFS_BACKEND_H
#define FARO_VFS_BACKEND_H

#include "vfs/vfs.h"

/* vfs allocates and frees it, and counts what is written. */
struct vfs_file {
    const struct vfs_file_operations *operations;
    enum vfs_mode mode;
    bool write_failed;
    uint64_t size; /* open sets it */
    void *state;   /* the backend's own */
    char path[];
};

struct vfs_file_operations {
    /* `creation` is NULL unless the caller is vfs_create.
     * After a failure nothing else is called. */
    int (*open)(struct vfs_file *file, const struct vfs_creation *creation, struct error *error);
    /* The range may reach past the file's end: see vfs_ends_early. */
    int (*read)(struct vfs_file *file, void *data, size_t size, uint64_t offset,
                struct error *error);
    /* Optional: for files whose size says nothing of their content. */
    int (*read_whole)(struct vfs_file *file, struct buffer *to, struct error *error);
    int (*write)(struct vfs_file *file, const void *data, size_t size, struct error *error);
    int (*sync)(struct vfs_file *file, struct error *error);
    /* Optional: where less than `sync` lets other hosts read the file. */
    int (*show)(struct vfs_file *file, struct error *error);
    /* One of these two ends every open file, and frees its state. If a write failed, a file that is
     * to appear whole must not appear. A backend that cannot write needs no `abandon`. */
    int (*close)(struct vfs_file *file, struct error *error);
    void (*abandon)(struct vfs_file *file);
};

struct vfs_backend {
    const char *name; /* for messages: "the store" */
    /* The status comes zeroed. */
    int (*stat)(const char *path, struct vfs_status *status, struct error *error);
    /* NULL if nothing is cached. */
    void (*refresh)(const char *path);
    /* In any order, through vfs_entries_add. Without `with_status`, statuses may be left zeroed. */
    int (*list)(const char *path, bool with_status, struct vfs_entries *entries,
                struct error *error);
    int (*make_directory)(const char *path, bool with_parents, struct error *error);
    int (*rename)(const char *from, const char *to, bool replaces, struct error *error);
    int (*remove)(const char *path, bool whole_tree, struct error *error);
    int (*truncate)(const char *path, uint64_t size, struct error *error);
    /* NULL if all is durable anyway. */
    int (*sync)(const char *path, enum vfs_depth depth, struct error *error);
    int (*change)(const char *path, const struct vfs_change *change, struct error *error);
    int (*space)(const char *path, struct vfs_space *space, struct error *error);
    int (*checksum)(const char *path, uint32_t *crc32c, struct error *error);
    int (*locate)(const char *path, struct vfs_blocks *blocks, struct error *error);
    const struct vfs_file_operations *files;
};

/* Makes store paths work in this process, or with NULL stops them. Call it before other threads use
 * such paths. The table stays the caller's. */
void vfs_set_store(const struct vfs_backend *backend);

/* The error of a read that wanted the bytes up to `end`. Returns -1. */
int vfs_ends_early(const struct vfs_file *file, uint64_t end, struct error *error);

#endif
