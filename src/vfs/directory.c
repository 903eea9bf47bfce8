/* Operations on names, each handed to the path's backend. */
#include "vfs/local.h"
#include "vfs/path.h"

#include <errno.h>

/* Finds the path's place and calls an operation there, if its backend has it. */
#define CALL(place, text, operation, verb, ...)                                                    \
    (vfs_find_place(text, &(place), error) ? -1                                                    \
     : (place).backend->operation          ? (place).backend->operation((place).path, __VA_ARGS__) \
                                           : vfs_unsupported(&(place), verb, error))

int vfs_stat(const char *path, struct vfs_status *status, struct error *error)
{
    struct place place;
    *status = (struct vfs_status){0};
    return CALL(place, path, stat, "access", status, error);
}

int vfs_stat_afresh(const char *path, struct vfs_status *status, int64_t *born_ns,
                    struct error *error)
{
    uint64_t inode = 0;
    *born_ns = vfs_scheme_of(path) == VFS_LOCAL ? local_ask_for_birth(path, &inode) : 0;
    int result = vfs_stat(path, status, error);
    if (status->inode != inode)
        *born_ns = 0;
    return result;
}

void vfs_refresh(const char *path)
{
    struct place place;
    int cause = errno;
    if (!vfs_find_place(path, &place, &(struct error){0}) && place.backend->refresh)
        place.backend->refresh(place.path);
    errno = cause;
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const struct vfs_entry *)a)->name, ((const struct vfs_entry *)b)->name);
}

void vfs_entries_sort(struct vfs_entries *entries)
{
    if (entries->list.count)
        qsort(entries->list.items, entries->list.count, sizeof(struct vfs_entry), compare_entries);
}

int vfs_list_entries(const char *path, struct vfs_entries *entries, struct error *error)
{
    struct place place;
    *entries = (struct vfs_entries){0};
    if (CALL(place, path, list, "list", true, entries, error))
        return -1;
    vfs_entries_sort(entries);
    return 0;
}

int vfs_list(const char *path, struct vfs_names *names, struct error *error)
{
    struct place place;
    struct vfs_entries entries = {0};
    *names = (struct vfs_names){0};
    int result = CALL(place, path, list, "list", false, &entries, error);
    for (size_t i = 0; !result && i < entries.list.count; i++) {
        if (ARRAY_PUSH(&names->list, entries.list.items[i].name))
            entries.list.items[i].name = NULL;
        else
            result = error_no_memory(error);
    }
    vfs_entries_free(&entries);
    vfs_names_sort(names);
    return result;
}

bool vfs_entries_add(struct vfs_entries *entries, const char *name, const struct vfs_status *status)
{
    char *copy = strdup(name);
    if (copy && ARRAY_PUSH(&entries->list, (struct vfs_entry){copy, *status}))
        return true;
    free(copy);
    return false;
}

void vfs_entries_free(struct vfs_entries *entries)
{
    for (size_t i = 0; i < entries->list.count; i++)
        free(entries->list.items[i].name);
    ARRAY_FREE(&entries->list);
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

bool vfs_names_have(const struct vfs_names *sorted, const char *name)
{
    return sorted->list.count && bsearch((void *)&name, (void *)sorted->list.items,
                                         sorted->list.count, sizeof name, compare_names);
}

void vfs_names_free(struct vfs_names *names)
{
    for (size_t i = 0; i < names->list.count; i++)
        free(names->list.items[i]);
    ARRAY_FREE(&names->list);
}

int vfs_make_directory(const char *path, struct error *error)
{
    struct place place;
    return CALL(place, path, make_directory, "make the directory", false, error);
}

int vfs_make_directories(const char *path, struct error *error)
{
    struct place place;
    return CALL(place, path, make_directory, "make the directory", true, error);
}

int vfs_sync_path(const char *path, enum vfs_depth depth, struct error *error)
{
    struct place place;
    if (vfs_find_place(path, &place, error))
        return -1;
    return place.backend->sync ? place.backend->sync(place.path, depth, error) : 0;
}

int vfs_sync_name(const char *path, struct error *error)
{
    char *directory = vfs_absolute(path, error);
    if (!directory)
        return -1;
    strrchr(directory, '/')[1] = '\0';
    int result = vfs_sync_path(directory, VFS_ITSELF, error);
    free(directory);
    return result;
}

static int rename_path(const char *from, const char *to, bool replaces, struct error *error)
{
    struct place source, target;
    if (vfs_find_place(to, &target, error))
        return -1;
    if (vfs_scheme_of(from) != vfs_scheme_of(to)) {
        error_permanent(error, "cannot rename %s to %s: they are on different file systems", from,
                        to);
        errno = EXDEV;
        return -1;
    }
    return CALL(source, from, rename, "rename", target.path, replaces, error);
}

int vfs_rename(const char *from, const char *to, struct error *error)
{
    return rename_path(from, to, true, error);
}

int vfs_rename_exclusive(const char *from, const char *to, struct error *error)
{
    return rename_path(from, to, false, error);
}

int vfs_remove(const char *path, struct error *error)
{
    struct place place;
    return CALL(place, path, remove, "remove", false, error);
}

int vfs_remove_tree(const char *path, struct error *error)
{
    struct place place;
    return CALL(place, path, remove, "remove", true, error);
}

int vfs_truncate(const char *path, uint64_t size, struct error *error)
{
    struct place place;
    return CALL(place, path, truncate, "truncate", size, error);
}

int vfs_change(const char *path, const struct vfs_change *change, struct error *error)
{
    struct place place;
    return CALL(place, path, change, "change", change, error);
}

int vfs_space(const char *path, struct vfs_space *space, struct error *error)
{
    struct place place;
    return CALL(place, path, space, "tell the free space of", space, error);
}

int vfs_checksum(const char *path, uint32_t *crc32c, struct error *error)
{
    struct place place;
    return CALL(place, path, checksum, "tell the checksum of", crc32c, error);
}

int vfs_locate(const char *path, struct vfs_blocks *blocks, struct error *error)
{
    struct place place;
    *blocks = (struct vfs_blocks){0};
    if (vfs_find_place(path, &place, error))
        return -1;
    return place.backend->locate ? place.backend->locate(place.path, blocks, error) : 0;
}
