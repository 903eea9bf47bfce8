/* The ordinary file system: its names. */
#include "vfs/local.h"

#include "vfs/owners.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define BILLION 1000000000

/* Unsigned, so that a date past the year 2262 wraps around and does not overflow. */
static int64_t nanoseconds_of(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * BILLION + (uint64_t)time.tv_nsec);
}

/* If a link leads nowhere, this fails but leaves the status of the link itself. */
static int status_at(int directory, const char *name, struct vfs_status *status)
{
    struct stat found, target;
    if (fstatat(directory, name, &found, AT_SYMLINK_NOFOLLOW))
        return -1;
    bool is_link = S_ISLNK(found.st_mode);
    int result = is_link ? fstatat(directory, name, &target, 0) : 0;
    if (is_link && !result)
        found = target;
    *status = (struct vfs_status){
        .kind = S_ISREG(found.st_mode)   ? VFS_FILE
                : S_ISDIR(found.st_mode) ? VFS_DIRECTORY
                                         : VFS_OTHER,
        .is_link = is_link,
        .size = (uint64_t)found.st_size,
        .modified_ns = nanoseconds_of(found.st_mtim),
        .accessed_ns = nanoseconds_of(found.st_atim),
        .changed_ns = nanoseconds_of(found.st_ctim),
        .device = found.st_dev,
        .inode = found.st_ino,
        .mode = found.st_mode & 07777,
        .replication = 1,
        .block_size = 32 * MIB, /* what Hadoop says of a local file */
        .owner_id = found.st_uid,
        .group_id = found.st_gid,
    };
    return result;
}

static int local_stat(const char *path, struct vfs_status *status, struct error *error)
{
    return status_at(AT_FDCWD, path, status) ? error_system(error, "cannot access %s", path) : 0;
}

/* A client that finds a directory changed no longer trusts the names in it. Opening asks too, but
 * not on a mount with nocto. */
static int ask_server(int directory, const char *name)
{
    struct statx ignored;
    return statx(directory, name, AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &ignored);
}

int64_t local_ask_for_birth(const char *path, uint64_t *inode)
{
    struct statx found;
    if (statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, STATX_BASIC_STATS | STATX_BTIME, &found) ||
        !(found.stx_mask & STATX_BTIME))
        return 0;
    *inode = found.stx_ino;
    return nanoseconds_of((struct timespec){found.stx_btime.tv_sec, found.stx_btime.tv_nsec});
}

void local_refresh(const char *path)
{
    char way[PATH_MAX];
    snprintf(way, sizeof way, "%s", path);
    if (*way != '/')
        ask_server(AT_FDCWD, "");
    for (char *slash = way; (slash = strchr(slash, '/')); slash++) {
        char next = slash[1];
        slash[1] = '\0';
        if (ask_server(AT_FDCWD, way) && errno == ENOENT)
            return;
        slash[1] = next;
    }
    ask_server(AT_FDCWD, way);
}

static int read_entries(DIR *directory, bool with_status, struct vfs_entries *entries)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (!entry)
            return errno ? -1 : 0;
        if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
            continue;
        struct vfs_status status = {0};
        if (with_status && status_at(dirfd(directory), entry->d_name, &status) && !status.is_link) {
            if (errno == ENOENT)
                continue;
            return -1;
        }
        if (!vfs_entries_add(entries, entry->d_name, &status))
            return -1;
    }
}

static int local_list(const char *path, bool with_status, struct vfs_entries *entries,
                      struct error *error)
{
    DIR *directory = opendir(path);
    if (!directory)
        return error_system(error, "cannot list %s", path);
    ask_server(dirfd(directory), "");
    int result = read_entries(directory, with_status, entries)
                     ? error_system(error, "cannot list %s", path)
                     : 0;
    closedir(directory);
    return result;
}

/* For each thread, since the umask is the whole process's. */
static _Thread_local mode_t directory_mode = 0777;

bool vfs_is_noexec(const char *path)
{
    struct statvfs status;
    return !statvfs(path, &status) && status.f_flag & ST_NOEXEC;
}

void vfs_mask_directories(uint32_t mask)
{
    directory_mode = 0777 & ~mask;
}

static int make_if_missing(const char *local, struct error *error)
{
    if (!mkdir(local, directory_mode))
        return 0;
    int cause = errno;
    struct stat status;
    if (!stat(local, &status) && S_ISDIR(status.st_mode))
        return 0;
    errno = cause == EEXIST ? ENOTDIR : cause;
    return error_system(error, "cannot make the directory %s", local);
}

/* From the leaf up, so that the usual case is one request to a shared file system. */
static int make_with_parents(char *absolute, struct error *error)
{
    if (!make_if_missing(absolute, error))
        return 0;
    char *slash = strrchr(absolute, '/');
    if (errno != ENOENT || slash == absolute)
        return -1;
    *slash = '\0';
    int result = make_with_parents(absolute, error);
    *slash = '/';
    return result ? -1 : make_if_missing(absolute, error);
}

static int local_make_directory(const char *path, bool with_parents, struct error *error)
{
    if (!with_parents) {
        int failed = mkdir(path, directory_mode);
        if (failed && errno == ENOENT) {
            local_refresh(path);
            failed = mkdir(path, directory_mode);
        }
        return failed ? error_system(error, "cannot make the directory %s", path) : 0;
    }
    char *absolute = vfs_absolute(path, error);
    int result = absolute ? make_with_parents(absolute, error) : -1;
    free(absolute);
    return result;
}

/* NFS and Lustre lack RENAME_NOREPLACE. There a link does as well for a file, and a directory can
 * replace nothing but an empty one. */
static int rename_exclusively(const char *from, const char *to)
{
    if (!renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE))
        return 0;
    if (errno != EINVAL && errno != ENOSYS)
        return -1;
    if (!link(from, to))
        return unlink(from);
    struct stat status;
    if (lstat(to, &status))
        return rename(from, to);
    errno = EEXIST;
    return -1;
}

int local_rename(const char *from, const char *to, bool replaces, struct error *error)
{
    if (replaces ? rename(from, to) : rename_exclusively(from, to))
        return error_system(error, "cannot rename %s to %s", from, to);
    return 0;
}

/* Another process may be removing the same tree, so whatever vanishes counts as removed. */
static int remove_local_tree(const char *local, struct error *error)
{
    struct stat status;
    struct vfs_names names = {0};
    int result = 0;
    if (!lstat(local, &status) && S_ISDIR(status.st_mode))
        result = vfs_list(local, &names, error) && errno != ENOENT ? -1 : 0;
    for (size_t i = 0; !result && i < names.list.count; i++) {
        char *child = vfs_join(local, names.list.items[i], error);
        result = child ? remove_local_tree(child, error) : -1;
        free(child);
    }
    vfs_names_free(&names);
    return result || (vfs_remove(local, error) && errno != ENOENT) ? -1 : 0;
}

static int local_remove(const char *path, bool whole_tree, struct error *error)
{
    if (!whole_tree)
        return remove(path) ? error_system(error, "cannot remove %s", path) : 0;
    /* This also drops a trailing slash, which would lead through a link. */
    char *absolute = vfs_absolute(path, error);
    int result = absolute ? remove_local_tree(absolute, error) : -1;
    free(absolute);
    return result;
}

static int local_truncate(const char *path, uint64_t size, struct error *error)
{
    struct stat status;
    if (!stat(path, &status) && size > (uint64_t)status.st_size) {
        error_permanent(error, "cannot truncate %s: it has only %jd bytes", path,
                        (intmax_t)status.st_size);
        errno = EINVAL;
        return -1;
    }
    return truncate(path, (off_t)size) ? error_system(error, "cannot truncate %s", path) : 0;
}

static _Thread_local bool drops_behind;

void vfs_set_drop_behind(bool is_on)
{
    drops_behind = is_on;
}

/* A directory that may be written but not read cannot be opened, and some file systems have no
 * sync for one. Neither leaves anything to do. */
static int sync_one(const char *path, bool *is_directory, struct error *error)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0 &&
        (errno == ENOENT || (errno == EACCES && !stat(path, &status) && S_ISDIR(status.st_mode))))
        return 0;
    bool failed = fd < 0 || fstat(fd, &status);
    *is_directory = !failed && S_ISDIR(status.st_mode);
    failed = failed || (fsync(fd) && !(*is_directory && errno == EINVAL));
    int result = failed ? error_system(error, "cannot write %s", path) : 0;
    if (!failed && drops_behind)
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    if (fd >= 0)
        close(fd);
    return result;
}

static int local_sync(const char *path, enum vfs_depth depth, struct error *error)
{
    bool is_directory = false;
    int result = sync_one(path, &is_directory, error);
    if (result || !is_directory || depth == VFS_ITSELF)
        return result;
    struct vfs_entries entries = {0};
    result = local_list(path, true, &entries, error) && errno != ENOENT ? -1 : 0;
    for (size_t i = 0; !result && i < entries.list.count; i++) {
        const struct vfs_entry *entry = &entries.list.items[i];
        if (entry->status.is_link ||
            (entry->status.kind != VFS_DIRECTORY && depth != VFS_WHOLE_TREE))
            continue;
        char *child = vfs_join(path, entry->name, error);
        result = child ? local_sync(child, depth, error) : -1;
        free(child);
    }
    vfs_entries_free(&entries);
    return result;
}

static struct timespec time_to_set(bool is_set, int64_t nanoseconds)
{
    if (!is_set)
        return (struct timespec){.tv_nsec = UTIME_OMIT};
    int64_t fraction = (nanoseconds % BILLION + BILLION) % BILLION;
    return (struct timespec){(nanoseconds - fraction) / BILLION, fraction};
}

static int local_change(const char *path, const struct vfs_change *change, struct error *error)
{
    uint32_t owner = UINT32_MAX, group = UINT32_MAX;
    if ((change->owner && find_owner_id(change->owner, false, &owner, error)) ||
        (change->group && find_owner_id(change->group, true, &group, error)))
        return -1;
    if ((change->owner || change->group) && chown(path, owner, group))
        return error_system(error, "cannot change the owner of %s", path);
    if (change->sets_mode && chmod(path, change->mode))
        return error_system(error, "cannot change the mode of %s", path);
    struct timespec times[] = {time_to_set(change->sets_accessed, change->accessed_ns),
                               time_to_set(change->sets_modified, change->modified_ns)};
    if ((change->sets_accessed || change->sets_modified) && utimensat(AT_FDCWD, path, times, 0))
        return error_system(error, "cannot change the times of %s", path);
    return 0;
}

static int local_space(const char *path, struct vfs_space *space, struct error *error)
{
    struct statvfs found;
    if (statvfs(path, &found))
        return error_system(error, "cannot tell the free space of %s", path);
    *space = (struct vfs_space){
        .capacity = (uint64_t)found.f_blocks * found.f_frsize,
        .used = (uint64_t)(found.f_blocks - found.f_bfree) * found.f_frsize,
        .available = (uint64_t)found.f_bavail * found.f_frsize,
    };
    return 0;
}

const struct vfs_backend local_backend = {
    .name = "the local file system",
    .stat = local_stat,
    .refresh = local_refresh,
    .list = local_list,
    .make_directory = local_make_directory,
    .rename = local_rename,
    .remove = local_remove,
    .truncate = local_truncate,
    .sync = local_sync,
    .change = local_change,
    .space = local_space,
    .files = &local_files,
};
