#include "vfs/path.h"

#include "vfs/har.h"
#include "vfs/local.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static const struct {
    const char *start;
    enum vfs_scheme scheme;
} schemes[] = {
    {"file:/", VFS_LOCAL},
    {"faro:/", VFS_STORE},
    {"hdfs:/", VFS_STORE},
    {"har:/", VFS_ARCHIVE},
};

static const struct vfs_backend *backends[VFS_UNKNOWN + 1] = {
    [VFS_LOCAL] = &local_backend,
    [VFS_ARCHIVE] = &har_backend,
};

void vfs_set_store(const struct vfs_backend *backend)
{
    backends[VFS_STORE] = backend;
}

bool vfs_has_store(void)
{
    return backends[VFS_STORE];
}

/* A colon alone makes no scheme, because it is common in file names. */
static bool has_scheme_and_host(const char *path)
{
    return *path != '/' && strspn(path, LETTERS) &&
           starts_with(path + strspn(path, LETTERS "0123456789+-."), "://");
}

enum vfs_scheme vfs_scheme_of(const char *path)
{
    if (*path == '/')
        return VFS_LOCAL;
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (!strncasecmp(path, schemes[i].start, strlen(schemes[i].start)))
            return schemes[i].scheme;
    return has_scheme_and_host(path) ? VFS_UNKNOWN : VFS_LOCAL;
}

size_t vfs_prefix_length(const char *path)
{
    if (*path == '/')
        return 0;
    size_t colon = strcspn(path, ":");
    if (has_scheme_and_host(path))
        return colon + strlen("://") + strcspn(path + colon + strlen("://"), "/");
    bool is_plain = vfs_scheme_of(path) == VFS_LOCAL && strncasecmp(path, "file:/", 6) != 0;
    return is_plain ? 0 : colon + 1;
}

static faro_bytes host_of(const char *path)
{
    if (!has_scheme_and_host(path))
        return FARO_EMPTY;
    const char *host = strchr(path, ':') + strlen("://");
    return bytes_of(host, strcspn(host, "/"));
}

static int check_scheme_and_host(const char *path, struct error *error)
{
    enum vfs_scheme scheme = vfs_scheme_of(path);
    faro_bytes host = host_of(path);
    int length = (int)strcspn(path, ":");
    bool is_here = !host.size || (scheme == VFS_LOCAL && !strncasecmp(host.data, "localhost/", 10));
    if (scheme == VFS_UNKNOWN)
        error_permanent(error, "%s: the scheme '%.*s' is not supported", path, length, path);
    else if (scheme != VFS_ARCHIVE && !is_here)
        error_permanent(error, "%s: a %.*s: URI cannot name a host; write %.*s:///PATH", path,
                        length, path, length, path);
    else
        return 0;
    errno = EPROTONOSUPPORT;
    return -1;
}

/* After a symbolic link, ".." is not the parent that the text shows, so it has to stay. */
static bool try_to_step_up(struct buffer *path, size_t root)
{
    if (path->size == root)
        return true;
    struct stat status;
    const char *slash = strrchr(path->data, '/');
    bool is_local = !root;
    if (!slash || (is_local && (!strcmp(slash, "/..") || lstat(path->data, &status) ||
                                !S_ISDIR(status.st_mode))))
        return false;
    buffer_truncate(path, (size_t)(slash - path->data));
    return true;
}

/* The path's first `root` bytes are its scheme and host. */
static void append_components(struct buffer *path, size_t root, const char *components)
{
    while (*(components += strspn(components, "/"))) {
        faro_bytes name = bytes_of(components, strcspn(components, "/"));
        components += name.size;
        if (bytes_equal(name, bytes_of(".", 1)) ||
            (bytes_equal(name, bytes_of("..", 2)) && try_to_step_up(path, root)))
            continue;
        buffer_append(path, "/", 1);
        buffer_append(path, name.data, name.size);
    }
}

char *vfs_absolute(const char *path, struct error *error)
{
    if (check_scheme_and_host(path, error))
        return NULL;
    if (!*path) {
        error_permanent(error, "a path cannot be empty");
        errno = ENOENT;
        return NULL;
    }
    struct buffer absolute = {0};
    size_t prefix = vfs_prefix_length(path);
    if (vfs_scheme_of(path) == VFS_STORE)
        buffer_printf(&absolute, VFS_STORE_PREFIX);
    if (vfs_scheme_of(path) == VFS_ARCHIVE)
        buffer_printf(&absolute, "har://%.*s", (int)host_of(path).size, host_of(path).data);
    size_t root = absolute.size;
    if (!prefix && *path != '/') {
        char *current = getcwd(NULL, 0);
        if (!current) {
            error_system(error, "cannot find the current directory, for %s", path);
            return NULL;
        }
        append_components(&absolute, root, current);
        free(current);
    }
    append_components(&absolute, root, path + prefix);
    if (absolute.size == root)
        buffer_append(&absolute, "/", 1);
    if (absolute.failed) {
        buffer_free(&absolute);
        error_no_memory(error);
    }
    return absolute.data;
}

int vfs_find_place(const char *path, struct place *place, struct error *error)
{
    if (check_scheme_and_host(path, error))
        return -1;
    place->backend = backends[vfs_scheme_of(path)];
    if (place->backend == &local_backend) {
        place->path = path + vfs_prefix_length(path);
        return 0;
    }
    if (!place->backend) {
        error_permanent(error,
                        "%s is in the store, but no store is named: pass --store DIR or "
                        "set FARO_STORE",
                        path);
        errno = ENODEV;
        return -1;
    }
    char *absolute = vfs_absolute(path, error);
    if (!absolute)
        return -1;
    size_t length = (size_t)snprintf(place->room, sizeof place->room, "%s", absolute);
    free(absolute);
    place->path = place->room;
    if (length < sizeof place->room)
        return 0;
    errno = ENAMETOOLONG;
    return error_system(error, "cannot access %.200s...", path);
}

int vfs_unsupported(const struct place *place, const char *verb, struct error *error)
{
    error_permanent(error, "cannot %s %s: %s does not allow it", verb, place->path,
                    place->backend->name);
    errno = ENOTSUP;
    return -1;
}

char *vfs_join(const char *directory, const char *name, struct error *error)
{
    size_t length = strlen(directory);
    const char *slash = length && directory[length - 1] != '/' ? "/" : "";
    char *path;
    if (asprintf(&path, "%s%s%s", directory, slash, name) >= 0)
        return path;
    error_no_memory(error);
    return NULL;
}

char *vfs_draft_name(const char *path, struct error *error)
{
    const char *name = basename(path);
    uint64_t unique;
    char *draft;
    if (getrandom(&unique, sizeof unique, 0) == sizeof unique &&
        asprintf(&draft, "%.*s.%.200s.%016" PRIx64 "._COPYING_", (int)(name - path), path, name,
                 unique) >= 0)
        return draft;
    error_system(error, "cannot make a temporary name for %s", path);
    return NULL;
}
