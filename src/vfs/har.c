#include "vfs/har.h"

#include "base/hash.h"
#include "vfs/har_archive.h"
#include "vfs/path.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <strings.h>

/* The archive used last stays open, because the next path is mostly in it too. */
static struct har_archive archive;
static pthread_mutex_t archive_lock = PTHREAD_MUTEX_INITIALIZER;

/* ---- From a URI to a member ---- */

/* Hadoop writes the underlying file system as SCHEME-HOST:PORT. Gives the start of a path there. */
static const char *underlying_prefix(const char *uri, struct error *error)
{
    faro_bytes host = bytes_after(bytes_of(uri, vfs_prefix_length(uri)), strlen("har://"));
    faro_bytes scheme = bytes_of(host.data, strcspn(host.data, "-/"));
    faro_bytes rest = bytes_after(host, MIN(host.size, scheme.size + 1));
    if (bytes_spell(scheme, "file") &&
        (!rest.size || bytes_spell(bytes_of(rest.data, strcspn(rest.data, ":/")), "localhost")))
        return "";
    if ((bytes_spell(scheme, "faro") || bytes_spell(scheme, "hdfs")) && !rest.size)
        return VFS_STORE_PREFIX;
    if (host.size) {
        error_permanent(error,
                        "%s: an archive is local or in the store; write har:///PATH, "
                        "har://file/PATH or har://faro/PATH",
                        uri);
        errno = EPROTONOSUPPORT;
        return NULL;
    }
    return "";
}

/* Gives the name outside archives, and the status, of the first `length` bytes of a URI. Without a
 * host, what is not local is sought in the store. */
static int find_underlying(const char *uri, size_t length, struct buffer *path,
                           struct vfs_status *status, struct error *error)
{
    const char *prefix = underlying_prefix(uri, error);
    if (!prefix)
        return -1;
    size_t start = vfs_prefix_length(uri);
    buffer_truncate(path, 0);
    buffer_printf(path, "%s%.*s", prefix, (int)(length - start), uri + start);
    if (path->failed)
        return error_no_memory(error);
    if (!vfs_stat(path->data, status, error))
        return 0;
    if (errno != ENOENT || start > strlen("har://") || !vfs_has_store())
        return -1;
    buffer_truncate(path, 0);
    buffer_printf(path, VFS_STORE_PREFIX "%.*s", (int)(length - start), uri + start);
    return path->failed ? error_no_memory(error) : vfs_stat(path->data, status, error);
}

/* The end of the next name that could be an archive's, or NULL. */
static const char *next_archive_end(const char *from)
{
    while ((from = strstr(from, HAR_SUFFIX))) {
        from += strlen(HAR_SUFFIX);
        if (!*from || *from == '/')
            return from;
    }
    return NULL;
}

/* Opens the first archive on the URI's path, and returns the rest of the path. */
static const char *enter_archive(const char *uri, struct error *error)
{
    struct buffer path = {0};
    struct vfs_status status;
    const char *end = next_archive_end(uri + vfs_prefix_length(uri));
    if (!end && !find_underlying(uri, strlen(uri), &path, &status, error)) {
        error_permanent(error, "%s is in no archive: no name in it ends in " HAR_SUFFIX, uri);
        errno = EINVAL;
    }
    for (; end; end = next_archive_end(end)) {
        if (find_underlying(uri, (size_t)(end - uri), &path, &status, error))
            break;
        if (!har_archive_open(&archive, path.data, error)) {
            buffer_free(&path);
            return *end ? end : "/";
        }
        if (errno != ENOENT && errno != ENOTDIR)
            break;
        error_prefix(error, "%s is not a Hadoop archive", path.data);
        error->permanent = true;
        errno = EINVAL;
    }
    buffer_free(&path);
    return NULL;
}

static int fail_with(int cause, const char *verb, const char *uri, struct error *error)
{
    errno = cause;
    error_system(error, "cannot %s %s", verb, uri);
    return -1;
}

typedef int member_action(const char *uri, const struct har_member *member, void *result,
                          struct error *error);

static int find_and_act(const char *uri, member_action *act, void *result, struct error *error)
{
    const struct har_member *member;
    const char *path = enter_archive(uri, error);
    if (!path || har_archive_find(&archive, path, &member, error))
        return -1;
    if (member)
        return act(uri, member, result, error);
    if (strcmp(path, "/") != 0)
        return fail_with(ENOENT, "access", uri, error);
    error_permanent(error, "%s is damaged: it has no line for the root", archive.index_path);
    errno = EBADMSG;
    return -1;
}

static int with_member(const char *uri, member_action *act, void *result, struct error *error)
{
    pthread_mutex_lock(&archive_lock);
    int outcome = find_and_act(uri, act, result, error);
    pthread_mutex_unlock(&archive_lock);
    return outcome;
}

/* ---- Names ---- */

static struct vfs_status status_of(const struct har_member *member)
{
    struct vfs_status status = {
        .kind = member->part ? VFS_FILE : VFS_DIRECTORY,
        .size = member->part ? member->size : 0,
        .modified_ns = member->modified_ms * 1000000,
        .accessed_ns = member->modified_ms * 1000000,
        .device = hash_words(archive.index.device, archive.index.inode),
        .inode = member->line_start,
        .mode = member->mode,
        .replication = archive.index.replication,
        .block_size = archive.index.block_size,
    };
    snprintf(status.owner, sizeof status.owner, "%s", *member->owner ? member->owner : "-");
    snprintf(status.group, sizeof status.group, "%s", *member->group ? member->group : "-");
    return status;
}

static int stat_member(const char *uri, const struct har_member *member, void *status,
                       struct error *error)
{
    (void)uri, (void)error;
    *(struct vfs_status *)status = status_of(member);
    return 0;
}

static int har_stat(const char *uri, struct vfs_status *status, struct error *error)
{
    return with_member(uri, stat_member, status, error);
}

static int list_child(const struct har_member *directory, const char *name,
                      struct vfs_entries *entries, struct error *error)
{
    const struct har_member *child = NULL;
    char *path = vfs_join(directory->path, name, error);
    int result = path ? har_archive_find(&archive, path, &child, error) : -1;
    free(path);
    if (result)
        return -1;
    if (!child) {
        error_permanent(error, "the directory's entry '%s' has no line of its own", name);
        return har_archive_blame(&archive, directory, error);
    }
    struct vfs_status status = status_of(child);
    return vfs_entries_add(entries, name, &status) ? 0 : error_no_memory(error);
}

static int list_member(const char *uri, const struct har_member *member, void *result,
                       struct error *error)
{
    struct vfs_entries *entries = result;
    if (member->part)
        return fail_with(ENOTDIR, "list", uri, error);
    const char *name = member->children;
    for (size_t i = 0; i < member->child_count; i++, name += strlen(name) + 1)
        if (list_child(member, name, entries, error))
            return -1;
    vfs_entries_sort(entries);
    for (size_t i = 1; i < entries->list.count; i++) {
        if (!strcmp(entries->list.items[i - 1].name, entries->list.items[i].name)) {
            error_permanent(error, "the directory lists '%s' twice", entries->list.items[i].name);
            return har_archive_blame(&archive, member, error);
        }
    }
    return 0;
}

/* Every entry is looked up even for bare names, so that a glob cannot pass over a damaged one. */
static int har_list(const char *uri, bool with_status, struct vfs_entries *entries,
                    struct error *error)
{
    (void)with_status;
    if (next_archive_end(uri + vfs_prefix_length(uri)))
        return with_member(uri, list_member, entries, error);
    /* The way to the archives, for a pattern that matches several. */
    struct buffer path = {0};
    struct vfs_status status;
    bool failed = find_underlying(uri, strlen(uri), &path, &status, error) ||
                  vfs_list_entries(path.data, entries, error);
    buffer_free(&path);
    return failed ? -1 : 0;
}

/* ---- Content ---- */

/* Where a member's bytes lie. */
struct extent {
    struct vfs_file *part;
    uint64_t offset, size;
};

static int open_extent(const char *uri, const struct har_member *member, void *result,
                       struct error *error)
{
    struct extent *extent = result;
    if (!member->part)
        return fail_with(EISDIR, "open", uri, error);
    char *path = vfs_join(archive.directory, member->part, error);
    *extent = (struct extent){path ? vfs_open(path, VFS_READ, error) : NULL, member->offset,
                              member->size};
    free(path);
    if (!extent->part) {
        errno = errno == ENOENT ? EBADMSG : errno;
        return error_prefix(error, "cannot read %s", uri);
    }
    if (member->offset + member->size <= vfs_size(extent->part))
        return 0;
    error_permanent(error, "%s ends at byte %" PRIu64 " of %s, which has only %" PRIu64 " bytes",
                    member->path, member->offset + member->size, member->part,
                    vfs_size(extent->part));
    vfs_close(extent->part, NULL);
    return har_archive_blame(&archive, member, error);
}

static int har_open(struct vfs_file *file, const struct vfs_creation *creation, struct error *error)
{
    (void)creation;
    struct extent *extent = file->state = calloc(1, sizeof *extent);
    if (!extent)
        return error_no_memory(error);
    if (with_member(file->path, open_extent, extent, error)) {
        free(extent);
        return -1;
    }
    file->size = extent->size;
    return 0;
}

static int har_read(struct vfs_file *file, void *data, size_t size, uint64_t offset,
                    struct error *error)
{
    const struct extent *extent = file->state;
    if (offset > extent->size || size > extent->size - offset)
        return vfs_ends_early(file, offset + size, error);
    return vfs_read(extent->part, data, size, extent->offset + offset, error);
}

static int har_close(struct vfs_file *file, struct error *error)
{
    struct extent *extent = file->state;
    int result = vfs_close(extent->part, error);
    free(extent);
    return result;
}

/* The part's blocks, cut to the member. */
static int har_locate(const char *uri, struct vfs_blocks *blocks, struct error *error)
{
    struct extent extent = {0};
    if (with_member(uri, open_extent, &extent, error) || !extent.part)
        return -1;
    int result = vfs_locate(extent.part->path, blocks, error);
    vfs_close(extent.part, NULL);
    size_t kept = 0;
    for (size_t i = 0; i < blocks->list.count; i++) {
        struct vfs_block block = blocks->list.items[i];
        uint64_t start = MAX(block.offset, extent.offset);
        uint64_t end = MIN(block.offset + block.size, extent.offset + extent.size);
        block.offset = start - extent.offset;
        block.size = end - start;
        if (start < end)
            blocks->list.items[kept++] = block;
    }
    blocks->list.count = kept;
    return result;
}

static const struct vfs_file_operations har_files = {
    .open = har_open,
    .read = har_read,
    .close = har_close,
};

const struct vfs_backend har_backend = {
    .name = "an archive",
    .stat = har_stat,
    .list = har_list,
    .locate = har_locate,
    .files = &har_files,
};
