#include "vfs/path.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* A colon alone makes no scheme, because it is common in file names. */
static size_t scheme_length(const char *path)
{
    size_t length = strspn(path, LETTERS) ? strspn(path, LETTERS "0123456789+-.") : 0;
    return strncmp(path + length, "://", 3) ? 0 : length;
}

const char *vfs_local_path(const char *path, struct error *error)
{
    static const char *const local_roots[] = {"file:///", "file://localhost/"};
    for (size_t i = 0; i < COUNT_OF(local_roots); i++)
        if (!strncasecmp(path, local_roots[i], strlen(local_roots[i])))
            return path + strlen(local_roots[i]) - 1;

    bool is_file_uri = !strncasecmp(path, "file:/", strlen("file:/"));
    size_t scheme = scheme_length(path);
    if (!scheme)
        return is_file_uri ? path + strlen("file:") : path;
    if (is_file_uri)
        error_permanent(error, "%s: a file: URI cannot name a host; write file:///PATH", path);
    else
        error_permanent(error, "%s: the scheme '%.*s' is not supported", path, (int)scheme, path);
    errno = EPROTONOSUPPORT;
    return NULL;
}

/* After a symbolic link, ".." is not the parent that the text shows, so it has to stay. */
static bool try_to_step_up(struct buffer *path)
{
    if (!path->size)
        return true;
    struct stat status;
    const char *slash = strrchr(path->data, '/');
    if (!slash || !strcmp(slash, "/..") || lstat(path->data, &status) || !S_ISDIR(status.st_mode))
        return false;
    buffer_truncate(path, (size_t)(slash - path->data));
    return true;
}

static void append_components(struct buffer *path, const char *components)
{
    while (*(components += strspn(components, "/"))) {
        faro_bytes name = bytes_of(components, strcspn(components, "/"));
        components += name.size;
        if (bytes_equal(name, bytes_of(".", 1)) ||
            (bytes_equal(name, bytes_of("..", 2)) && try_to_step_up(path)))
            continue;
        buffer_append(path, "/", 1);
        buffer_append(path, name.data, name.size);
    }
}

char *vfs_absolute(const char *path, struct error *error)
{
    const char *local = vfs_local_path(path, error);
    if (!local)
        return NULL;
    if (!*local) {
        error_permanent(error, "a path cannot be empty");
        errno = ENOENT;
        return NULL;
    }
    struct buffer absolute = {0};
    if (*local != '/') {
        char *current = getcwd(NULL, 0);
        if (!current) {
            error_system(error, "cannot find the current directory, for %s", path);
            return NULL;
        }
        append_components(&absolute, current);
        free(current);
    }
    append_components(&absolute, local);
    if (!absolute.size)
        buffer_append(&absolute, "/", 1);
    if (absolute.failed) {
        buffer_free(&absolute);
        error_no_memory(error);
    }
    return absolute.data;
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
