/* Names: looking them up, listing, making, moving and removing them. */
#include "vfs/path.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

int vfs_stat(const char *path, struct vfs_status *status, struct error *error)
{
    const char *local = vfs_local_path(path, error);
    if (!local)
        return -1;
    struct stat found;
    if (stat(local, &found))
        return error_system(error, "cannot access %s", path);
    *status = (struct vfs_status){
        .kind = S_ISREG(found.st_mode)   ? VFS_FILE
                : S_ISDIR(found.st_mode) ? VFS_DIRECTORY
                                         : VFS_OTHER,
        .size = (uint64_t)found.st_size,
        /* Unsigned, so that a date past the year 2262 wraps around and does not overflow. */
        .modified_ns = (int64_t)((uint64_t)found.st_mtim.tv_sec * 1000000000 +
                                 (uint64_t)found.st_mtim.tv_nsec),
        .device = found.st_dev,
        .inode = found.st_ino,
    };
    return 0;
}

static int read_names(DIR *directory, struct vfs_names *names)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (!entry)
            return errno ? -1 : 0;
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            !vfs_names_add(names, entry->d_name))
            return -1;
    }
}

int vfs_list(const char *path, struct vfs_names *names, struct error *error)
{
    *names = (struct vfs_names){0};
    const char *local = vfs_local_path(path, error);
    if (!local)
        return -1;
    DIR *directory = opendir(local);
    if (!directory)
        return error_system(error, "cannot list %s", path);
    int result = read_names(directory, names) ? error_system(error, "cannot list %s", path) : 0;
    closedir(directory);
    vfs_names_sort(names);
    return result;
}

bool vfs_names_add(struct vfs_names *names, const char *name)
{
    char *copy = strdup(name);
    if (copy && ARRAY_PUSH(&names->list, copy))
        return true;
    free(copy);
    return false;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void vfs_names_sort(struct vfs_names *names)
{
    if (names->list.count)
        qsort(names->list.items, names->list.count, sizeof(char *), compare_names);
}

void vfs_names_free(struct vfs_names *names)
{
    for (size_t i = 0; i < names->list.count; i++)
        free(names->list.items[i]);
    ARRAY_FREE(&names->list);
}

int vfs_make_directory(const char *path, struct error *error)
{
    const char *local = vfs_local_path(path, error);
    if (!local)
        return -1;
    return mkdir(local, 0777) ? error_system(error, "cannot make the directory %s", path) : 0;
}

static int make_if_missing(const char *local, struct error *error)
{
    if (!mkdir(local, 0777))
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

int vfs_make_directories(const char *path, struct error *error)
{
    char *absolute = vfs_absolute(path, error);
    int result = absolute ? make_with_parents(absolute, error) : -1;
    free(absolute);
    return result;
}

int vfs_rename(const char *from, const char *to, struct error *error)
{
    const char *local_from = vfs_local_path(from, error);
    const char *local_to = local_from ? vfs_local_path(to, error) : NULL;
    if (!local_to)
        return -1;
    if (rename(local_from, local_to))
        return error_system(error, "cannot rename %s to %s", from, to);
    return 0;
}

int vfs_remove(const char *path, struct error *error)
{
    const char *local = vfs_local_path(path, error);
    if (!local)
        return -1;
    return remove(local) ? error_system(error, "cannot remove %s", path) : 0;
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

int vfs_remove_tree(const char *path, struct error *error)
{
    /* This also drops a trailing slash, which would lead through a link. */
    char *absolute = vfs_absolute(path, error);
    int result = absolute ? remove_local_tree(absolute, error) : -1;
    free(absolute);
    return result;
}
