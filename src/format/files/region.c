#include "format/files/region.h"

struct region region_at(const char *path)
{
    struct region region = {0};
    region.exists = path && !vfs_stat(path, &region.top, &(struct error){0});
    return region;
}

void region_free(struct region *region)
{
    free(region->cleared_directory);
}

static bool is_top(const struct region *region, const char *path)
{
    struct vfs_status status;
    return !vfs_stat(path, &status, &(struct error){0}) && region_is(region, &status);
}

static bool is_below_top(struct region *region, const char *path)
{
    faro_bytes parent = bytes_of(path, (size_t)(strrchr(path, '/') - path));
    if (region->cleared_directory && bytes_equal(faro_text(region->cleared_directory), parent))
        return false;
    char *directory = strdup(path);
    bool below = false;
    for (char *slash; !below && directory && (slash = strrchr(directory, '/'));) {
        *slash = '\0';
        below = is_top(region, directory);
    }
    free(directory);
    free(region->cleared_directory);
    region->cleared_directory = below ? NULL : strndup(parent.data, parent.size);
    return below;
}

bool region_holds(struct region *region, const char *path)
{
    return region->exists && (is_below_top(region, path) || is_top(region, path));
}

bool region_holds_target(struct region *region, const char *path, const struct vfs_status *status)
{
    if (!region->exists)
        return false;
    char *target = status->is_link ? realpath(path, NULL) : NULL;
    bool holds = region_is(region, status) || is_below_top(region, path) ||
                 (target && is_below_top(region, target));
    free(target);
    return holds;
}
