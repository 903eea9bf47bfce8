#include "vfs/private_directory.h"

#include "vfs/vfs.h"

#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>

enum purpose { WORK, PROGRAMS, PURPOSES };

/* That for programs may lie among the user's own files, so it is hidden. */
static const char *const name_starts[] = {[WORK] = "/faro-work-", [PROGRAMS] = "/.faro-programs-"};

/* A process is one spawner, or the executor of one of its slots. */
static char (*paths)[PURPOSES][PATH_MAX];
static uint32_t own_slot;

bool private_directories_init(uint32_t slots)
{
    paths = mmap(NULL, slots * sizeof *paths, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
                 -1, 0);
    return paths != MAP_FAILED;
}

static void remove_one(uint32_t slot, enum purpose purpose)
{
    struct error ignored;
    char *path = paths[slot][purpose];
    /* A job's stray pointer could have written here. */
    path[PATH_MAX - 1] = '\0';
    const char *name = strrchr(path, '/');
    if (name && starts_with(name, name_starts[purpose]))
        vfs_remove_tree(path, &ignored);
    *path = '\0';
}

void private_directory_remove(uint32_t slot)
{
    remove_one(slot, PROGRAMS);
    remove_one(slot, WORK);
}

void private_directory_choose(uint32_t slot)
{
    own_slot = slot;
}

static const char *get(enum purpose purpose, const char *parent, struct error *error)
{
    char *path = paths[own_slot][purpose];
    if (*path)
        return path;
    char *absolute = vfs_absolute(parent, error);
    if (!absolute)
        return NULL;
    snprintf(path, PATH_MAX, "%s%sXXXXXX", absolute, name_starts[purpose]);
    free(absolute);
    if (mkdtemp(path))
        return path;
    *path = '\0';
    error_system(error, "cannot make a directory in %s", parent);
    return NULL;
}

const char *private_directory_get(const char *parent, struct error *error)
{
    return get(WORK, parent, error);
}

void private_directory_discard(void)
{
    remove_one(own_slot, WORK);
}

const char *private_programs_get(const char *parent, struct error *error)
{
    return get(PROGRAMS, parent, error);
}

void private_programs_discard(void)
{
    remove_one(own_slot, PROGRAMS);
}
