#include "vfs/har_archive.h"

#include <errno.h>
#include <inttypes.h>

/* Lines are counted only here, because that takes the reading of all that comes before. */
static int blame_line(const char *path, uint64_t line_start, struct error *error)
{
    struct error ignored;
    struct vfs_file *file = vfs_open(path, VFS_READ, &ignored);
    char piece[16 * KIB];
    uint64_t line = 1, at = 0;
    for (size_t size; file && at < line_start; at += size) {
        size = MIN(sizeof piece, line_start - at);
        if (vfs_read(file, piece, size, at, &ignored))
            break;
        for (size_t i = 0; i < size; i++)
            line += piece[i] == '\n';
    }
    vfs_close(file, NULL);
    if (at == line_start)
        error_prefix(error, "%s is damaged at line %" PRIu64, path, line);
    else
        error_prefix(error, "%s is damaged at byte %" PRIu64, path, line_start);
    errno = EBADMSG;
    return -1;
}

int har_archive_blame(const struct har_archive *archive, const struct har_member *member,
                      struct error *error)
{
    return blame_line(archive->index_path, member->line_start, error);
}

static void forget_archive(struct har_archive *archive)
{
    free(archive->directory);
    free(archive->index_path);
    har_buckets_free(&archive->buckets);
    *archive = (struct har_archive){0};
}

static int read_master_index(struct har_archive *archive, struct error *error)
{
    struct buffer text = {0};
    uint64_t at;
    char *path = vfs_join(archive->directory, HAR_MASTER_INDEX, error);
    int result = path ? vfs_read_file(path, &text, error) : -1;
    if (!result && har_parse_master(&text, archive->index.size, &archive->buckets, &at, error))
        result = blame_line(path, at, error);
    buffer_free(&text);
    free(path);
    return result;
}

static bool is_still(const struct har_archive *archive, const char *directory)
{
    struct vfs_status now;
    struct error ignored;
    return archive->directory && !strcmp(archive->directory, directory) &&
           !vfs_stat(archive->index_path, &now, &ignored) && vfs_same_file(&now, &archive->index) &&
           now.size == archive->index.size && now.modified_ns == archive->index.modified_ns;
}

int har_archive_open(struct har_archive *archive, const char *directory, struct error *error)
{
    if (is_still(archive, directory))
        return 0;
    forget_archive(archive);
    archive->directory = strdup(directory);
    archive->index_path = vfs_join(directory, HAR_INDEX, error);
    if (!archive->directory || !archive->index_path)
        error_no_memory(error);
    else if (!vfs_stat(archive->index_path, &archive->index, error) &&
             !read_master_index(archive, error))
        return 0;
    forget_archive(archive);
    return -1;
}

static int load_bucket(const struct har_archive *archive, struct har_bucket *bucket,
                       struct error *error)
{
    struct vfs_file *index = vfs_open(archive->index_path, VFS_READ, error);
    if (!index)
        return -1;
    uint64_t at;
    char *text = buffer_extend(&bucket->text, bucket->end - bucket->start);
    int result = text ? vfs_read(index, text, bucket->text.size, bucket->start, error)
                      : error_no_memory(error);
    vfs_close(index, NULL);
    if (!result && har_parse_bucket(bucket, &at, error))
        result = blame_line(archive->index_path, at, error);
    if (result)
        har_bucket_clear(bucket);
    return result;
}

/* The number of the first item in an ordered ARRAY whose field is at least the hash. */
#define FIND_FIRST(first, array, field, hash)                                                      \
    for (size_t end = (array).count; (first) < end;) {                                             \
        size_t middle = (first) + (end - (first)) / 2;                                             \
        if ((array).items[middle].field < (hash))                                                  \
            (first) = middle + 1;                                                                  \
        else                                                                                       \
            end = middle;                                                                          \
    }

static int find_in_bucket(const struct har_archive *archive, const struct har_bucket *bucket,
                          const char *path, uint32_t hash, const struct har_member **found,
                          struct error *error)
{
    size_t i = 0;
    FIND_FIRST(i, bucket->members, hash, hash)
    for (; i < bucket->members.count && bucket->members.items[i].hash == hash; i++) {
        const struct har_member *member = &bucket->members.items[i];
        if (strcmp(member->path, path) != 0)
            continue;
        if (*found) {
            error_permanent(error, "%s has a line already", path);
            return har_archive_blame(archive, member, error);
        }
        *found = member;
    }
    return 0;
}

int har_archive_find(struct har_archive *archive, const char *path,
                     const struct har_member **member, struct error *error)
{
    uint32_t hash = har_hash(path);
    size_t i = 0;
    *member = NULL;
    FIND_FIRST(i, archive->buckets.list, last_hash, hash)
    for (; i < archive->buckets.list.count && archive->buckets.list.items[i].first_hash <= hash;
         i++) {
        struct har_bucket *bucket = &archive->buckets.list.items[i];
        if ((!bucket->members.count && load_bucket(archive, bucket, error)) ||
            find_in_bucket(archive, bucket, path, hash, member, error))
            return -1;
    }
    return 0;
}
