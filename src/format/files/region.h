/* A file, or a directory with all below it. It goes by identity, because paths may be spelt through
 * different links. */
#ifndef FARO_FORMAT_FILES_REGION_H
#define FARO_FORMAT_FILES_REGION_H

#include "vfs/vfs.h"

/* Its holder frees it. */
struct region {
    bool exists;
    struct vfs_status top;
    char *cleared_directory; /* the last one found to be outside */
};

/* NULL, like a path that is missing, gives one that holds nothing. */
struct region region_at(const char *path);
void region_free(struct region *region);

static inline bool region_is(const struct region *region, const struct vfs_status *status)
{
    return region->exists && vfs_same_file(status, &region->top);
}

/* Both take an absolute path. The second also follows it, if it is a link. */
bool region_holds(struct region *region, const char *path);
bool region_holds_target(struct region *region, const char *path, const struct vfs_status *status);

#endif
