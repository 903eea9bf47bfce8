#include "vfs/private_directory.h"

#include "vfs/vfs.h"

#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>

#define NAME_START "/faro-work-"

/* A process is one spawner, or the executor of one of its slots. */
static char (*paths)[PATH_MAX];
static uint32_t own_slot;

bool private_directories_init(uint32_t slots)
{
    paths = mmap(NULL, slots * sizeof *paths, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
                 -1, 0);
    return paths != MAP_FAILED;
}

void private_directory_remove(uint32_t slot)
{
    struct error ignored;
    char *path = paths[slot];
    /* A job's stray pointer could have written here. */
    path[PATH_MAX - 1] = '\0';
    const char *name = strrchr(path, '/');
    if (name && starts_with(name, NAME_START))
        vfs_remove_tree(path, &ignored);
    *path = '\0';
}

void private_directory_choose(uint32_t slot)
{
    own_slot = slot;
}

const char *private_directory_get(const char *parent, struct error *error)
{
    char *path = paths[own_slot];
    if (*path)
        return path;
    char *absolute = vfs_absolute(parent, error);
    if (!absolute)
        return NULL;
    snprintf(path, PATH_MAX, "%s" NAME_START "XXXXXX", absolute);
    free(absolute);
    if (mkdtemp(path))
        return path;
    *path = '\0';
    error_system(error, "cannot make a directory in %s", parent);
    return NULL;
}

void private_directory_discard(void)
{
    private_directory_remove(own_slot);
}
