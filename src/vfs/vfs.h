/* One interface to files, wherever they live. A plain path or a file: URI is the ordinary file
 * system, faro:///PATH and hdfs:///PATH are the store, and har:// leads into an archive. Any other
 * scheme is a permanent error that names it.
 *
 * Errors name the path. After one, errno tells its kind, such as ENOENT or EEXIST; it is ENOTSUP
 * where the path's file system lacks the operation. */
#ifndef FARO_VFS_VFS_H
#define FARO_VFS_VFS_H

#include "base/buffer.h"

enum vfs_kind { VFS_FILE, VFS_DIRECTORY, VFS_OTHER };

enum vfs_scheme { VFS_LOCAL, VFS_STORE, VFS_ARCHIVE, VFS_UNKNOWN };

#define VFS_STORE_PREFIX "faro://"
#define VFS_OWNER_SIZE 64

struct vfs_status {
    enum vfs_kind kind; /* symbolic links are followed */
    bool is_link;
    uint64_t size;
    int64_t modified_ns, accessed_ns;
    int64_t changed_ns;     /* of a local file's content or status, which no program can set */
    uint64_t device, inode; /* together they tell files apart, on this host */
    uint32_t mode;          /* the permission bits, 07777 */
    uint32_t replication;
    uint64_t block_size;
    uint32_t owner_id, group_id;                       /* local files only */
    char owner[VFS_OWNER_SIZE], group[VFS_OWNER_SIZE]; /* see vfs_name_owners */
};

/* Fills in a local file's owner and group, which start empty because it may take a directory
 * service to name them. */
void vfs_name_owners(struct vfs_status *status);

static inline bool vfs_same_file(const struct vfs_status *a, const struct vfs_status *b)
{
    return a->device == b->device && a->inode == b->inode;
}

struct vfs_names {
    ARRAY(char *) list;
};

struct vfs_entry {
    char *name;
    struct vfs_status status;
};

struct vfs_entries {
    ARRAY(struct vfs_entry) list;
};

enum vfs_scheme vfs_scheme_of(const char *path);
/* The length of a URI's scheme and host, as in "faro://", or 0 for a plain path. */
size_t vfs_prefix_length(const char *path);
/* The path as any process can use it: absolute, with no trailing slash, and with no scheme if it is
 * local. A store path starts with VFS_STORE_PREFIX. It need not exist. The caller frees it. */
char *vfs_absolute(const char *path, struct error *error);
/* The name inside the directory; an empty directory adds nothing. The caller frees it. */
char *vfs_join(const char *directory, const char *name, struct error *error);
/* A new name beside the path, which jobs skip, for something unfinished. The caller frees it. */
char *vfs_draft_name(const char *path, struct error *error);

/* An NFS client answers from its cache for up to a minute. This makes it ask the server about the
 * path and each directory on the way there. Listing does so for the one directory, and opening a
 * file or making a single directory does so before it gives ENOENT. errno is kept. */
void vfs_refresh(const char *path);

/* A link that leads nowhere is an error, after which the status is that of the link itself. */
int vfs_stat(const char *path, struct vfs_status *status, struct error *error);
/* The same, but never from what an NFS client has cached of the file. It also gives the time at
 * which the file was made, which tells it from an earlier one with its inode; or 0 if the file
 * system does not say. */
int vfs_stat_afresh(const char *path, struct vfs_status *status, int64_t *born_ns,
                    struct error *error);
/* False also if that cannot be told. */
static inline bool vfs_exists(const char *path)
{
    return !vfs_stat(path, &(struct vfs_status){0}, &(struct error){0});
}

/* A directory's entries, in byte order. The caller frees them, also after an error. */
int vfs_list(const char *path, struct vfs_names *names, struct error *error);
/* Adds a copy; false if memory ran out. */
bool vfs_names_add(struct vfs_names *names, const char *name);
void vfs_names_sort(struct vfs_names *names);
bool vfs_names_have(const struct vfs_names *sorted, const char *name);
void vfs_names_free(struct vfs_names *names);
/* As vfs_list, with each entry's status. A link that leads nowhere is a VFS_OTHER. */
int vfs_list_entries(const char *path, struct vfs_entries *entries, struct error *error);
/* Adds a copy; false if memory ran out. */
bool vfs_entries_add(struct vfs_entries *entries, const char *name,
                     const struct vfs_status *status);
void vfs_entries_sort(struct vfs_entries *entries);
void vfs_entries_free(struct vfs_entries *entries);

/* Exclusive: of several callers, one succeeds and the others get EEXIST. */
int vfs_make_directory(const char *path, struct error *error);
/* Makes the directory and its parents, where they are missing. */
int vfs_make_directories(const char *path, struct error *error);
/* Adds to the umask, for the local directories that this thread makes from now on. */
void vfs_mask_directories(uint32_t mask);
/* Whether a local path leads onto a file system that is mounted with noexec. */
bool vfs_is_noexec(const char *path);
/* Atomic; replaces a file that is in the way. */
int vfs_rename(const char *from, const char *to, struct error *error);
/* Atomic; EEXIST if anything is in the way. Both renames give EXDEV between file systems. */
int vfs_rename_exclusive(const char *from, const char *to, struct error *error);
/* Removes a file or an empty directory. */
int vfs_remove(const char *path, struct error *error);
/* Does not follow links. A missing path is no error. */
int vfs_remove_tree(const char *path, struct error *error);
/* Shortens a file. A size past its end is EINVAL. */
int vfs_truncate(const char *path, uint64_t size, struct error *error);

enum vfs_depth { VFS_ITSELF, VFS_ALL_DIRECTORIES, VFS_WHOLE_TREE };

/* Makes a closed file, or a directory's names, last through a power cut; and as much below it as
 * `depth` says. What is missing is no error. It does nothing in the store, where all is durable
 * once it shows. Any thread may call these two. */
int vfs_sync_path(const char *path, enum vfs_depth depth, struct error *error);
/* The same for the directory that holds the path's own name. */
int vfs_sync_name(const char *path, struct error *error);
/* Whether the files that this thread writes start on their way to the disk at once, so that a sync
 * has little left to do. They do, unless this says otherwise. */
void vfs_set_write_behind(bool is_on);
/* Whether the files that vfs_sync_path has synced leave the page cache. They stay, unless this says
 * otherwise. */
void vfs_set_drop_behind(bool is_on);

/* What is zero, NULL or false stays as it is. */
struct vfs_change {
    bool sets_mode, sets_modified, sets_accessed;
    uint32_t mode;
    int64_t modified_ns, accessed_ns;
    const char *owner, *group;
    uint32_t replication;    /* of a file; only the store heeds it */
    bool waits_for_replicas; /* until every block has that many */
};

int vfs_change(const char *path, const struct vfs_change *change, struct error *error);

struct vfs_space {
    uint64_t capacity, used, available;
};

/* Of the file system that holds the path. */
int vfs_space(const char *path, struct vfs_space *space, struct error *error);
/* The CRC32C of a file's whole content, where its file system knows it without reading. */
int vfs_checksum(const char *path, uint32_t *crc32c, struct error *error);

#define VFS_MAX_LOCATIONS 8

struct vfs_block {
    uint64_t offset, size;
    uint32_t rank_count;
    int ranks[VFS_MAX_LOCATIONS]; /* that hold a replica */
};

struct vfs_blocks {
    ARRAY(struct vfs_block) list;
};

/* A file's blocks in order, or none where no rank is nearer than another. The caller frees the list
 * with ARRAY_FREE, also after an error. */
int vfs_locate(const char *path, struct vfs_blocks *blocks, struct error *error);

/* An open file belongs to its opener, who closes it. */
struct vfs_file;

enum vfs_mode {
    VFS_READ,
    VFS_CREATE, /* a new file; EEXIST if there is one */
    VFS_APPEND  /* made if it is missing */
};

/* Anything but a regular file is an error, and a FIFO does not block. */
struct vfs_file *vfs_open(const char *path, enum vfs_mode mode, struct error *error);

/* While it holds, this thread opens the file for reading as if it ended at `size`. Pins nest. Each
 * is its maker's, and must outlive its release, as must the path. vfs_read_file heeds none. */
struct vfs_pin {
    const char *path;
    uint64_t size;
    const struct vfs_pin *outer;
};

void vfs_pin_size(struct vfs_pin *pin, const char *path, uint64_t size);
void vfs_unpin(const struct vfs_pin *pin);

/* Until the release, this thread's readers of the path share its first opening, with the size that
 * it had then, and they must close before. Opening is what costs most on a cluster's file system.
 * Holds do not nest. Each is its maker's, and must outlive its release, as must the path. */
struct vfs_hold {
    const char *path;
    struct vfs_file *file;
};

void vfs_hold_open(struct vfs_hold *hold, const char *path);
void vfs_release(struct vfs_hold *hold);

/* Zero stands for the default. Only the store heeds the replication and the block size. */
struct vfs_creation {
    bool replaces; /* a file that is in the way; otherwise that is EEXIST, now or at vfs_close */
    bool skips_sync;
    uint32_t mode; /* before the umask */
    uint32_t replication;
    uint64_t block_size;
};

/* A file that appears whole and durable at vfs_close, or not at all. In the store, VFS_CREATE does
 * so too. */
struct vfs_file *vfs_create(const char *path, const struct vfs_creation *creation,
                            struct error *error);
/* The size at opening, plus what was written since. */
uint64_t vfs_size(const struct vfs_file *file);
/* Reads exactly `size` bytes; a file that ends before them is an error. */
int vfs_read(struct vfs_file *file, void *data, size_t size, uint64_t offset, struct error *error);
/* Appends, without buffering. */
int vfs_write(struct vfs_file *file, const void *data, size_t size, struct error *error);
int vfs_sync(struct vfs_file *file, struct error *error);
/* Lets other hosts read what was written, without waiting for a local disk. */
int vfs_show(struct vfs_file *file, struct error *error);
/* Frees the file, also on an error. NULL is fine, and so is a NULL error. A file that is to appear
 * whole does not appear after a failed write. */
int vfs_close(struct vfs_file *file, struct error *error);
/* Frees the file and takes back what was written to it. NULL is fine; errno is kept. */
void vfs_abandon(struct vfs_file *file);

/* Appends a whole file to a buffer. */
int vfs_read_file(const char *path, struct buffer *to, struct error *error);
/* Makes a whole file, as vfs_create does. */
int vfs_write_file(const char *path, faro_bytes content, const struct vfs_creation *creation,
                   struct error *error);

#endif
