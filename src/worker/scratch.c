#include "worker/scratch.h"

#include "vfs/network.h"
#include "vfs/vfs.h"

#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

enum scratch_medium scratch_medium(const char *directory)
{
    char path[PATH_MAX];
    struct statfs status = {0};
    snprintf(path, sizeof path, "%s", directory);
    for (char *slash; statfs(path, &status) && (slash = strrchr(path, '/'));)
        *slash = '\0';
    if (is_on_network(path))
        return SCRATCH_ON_NETWORK;
    return status.f_type == TMPFS_MAGIC || (uint32_t)status.f_type == RAMFS_MAGIC
               ? SCRATCH_IN_MEMORY
               : SCRATCH_ON_DISK;
}

/* The first of the best. Some sites give each job a local directory in SLURM_TMPDIR. */
static const char *default_scratch(void)
{
    const char *const places[] = {getenv("SLURM_TMPDIR"), getenv("TMPDIR"), "/tmp", "/var/tmp"};
    const char *best = NULL;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (places[i] && *places[i] &&
            (!best ||
             (scratch_medium(places[i]) < scratch_medium(best) && !access(places[i], W_OK))))
            best = places[i];
    return best;
}

const char *scratch_choose(const char *asked)
{
    return asked ? asked : default_scratch();
}

int scratch_make(const char *directory, struct error *error)
{
    vfs_mask_directories(S_IRWXG | S_IRWXO);
    int status = vfs_make_directories(directory, error);
    vfs_mask_directories(0);
    return status ? error_prefix(error, "cannot use %s for scratch", directory) : 0;
}
