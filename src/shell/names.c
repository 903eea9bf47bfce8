/* -mkdir, -rmdir, -rm, -touch, -touchz and -truncate: making and removing paths. */
#include "base/clock.h"
#include "shell/items.h"
#include "shell/trash.h"

#include <errno.h>
#include <inttypes.h>

static void make_directory(struct call *call, struct item *item)
{
    struct error error;
    bool with_parents = has_flag(call, "p");
    if (item->exists) {
        if (!with_parents || !is_directory(item))
            fail_at(call, item->shown, is_directory(item) ? EEXIST : ENOTDIR);
        return;
    }
    if (!(with_parents ? vfs_make_directories : vfs_make_directory)(item->path, &error))
        return;
    char *parent = errno == ENOENT ? parent_of(item->path) : NULL;
    if (parent)
        fail(call, "`%s%s': No such file or directory", *parent == '/' ? "file:" : "", parent);
    else
        fail_with(call, &error);
    free(parent);
}

void shell_mkdir(struct call *call)
{
    visit_operands(call, MAY_BE_MISSING | IS_TARGET, make_directory);
}

static void remove_directory(struct call *call, struct item *item)
{
    struct error error;
    if (!is_directory(item) || item->status.is_link)
        fail_at(call, item->shown, ENOTDIR);
    else if (!vfs_remove(item->path, &error))
        return;
    else if (errno != ENOTEMPTY)
        fail_with(call, &error);
    else if (!has_flag(call, "-ignore-fail-on-non-empty"))
        fail_at(call, item->shown, ENOTEMPTY);
}

void shell_rmdir(struct call *call)
{
    visit_operands(call, MUST_EXIST, remove_directory);
}

static void remove_item(struct call *call, struct item *item)
{
    struct error error;
    bool is_tree = is_directory(item) && !item->status.is_link;
    const char *name = basename(item->path);
    if (!item->exists)
        return;
    if (is_tree && !has_flag(call, "r") && !has_flag(call, "R"))
        fail_at(call, item->shown, EISDIR);
    else if (vfs_scheme_of(item->path) != VFS_ARCHIVE && (!*name || !strcmp(name, "..")))
        fail(call, "`%s': Refusing to remove %s", item->shown, *name ? "'..'" : "the root");
    else if (!has_flag(call, "skipTrash") && try_trash(call, item) != TRASH_UNUSED)
        return;
    else if (!(is_tree ? vfs_remove_tree : vfs_remove)(item->path, &error))
        fprintf(call->out, "Deleted %s\n", item->shown);
    else if (errno != ENOENT || !has_flag(call, "f"))
        fail_with(call, &error);
}

void shell_rm(struct call *call)
{
    visit_operands(call, has_flag(call, "f") ? MAY_BE_MISSING : MUST_EXIST, remove_item);
}

static int create_empty(struct call *call, const struct item *item)
{
    struct error error;
    if (check_parent(call, item))
        return -1;
    struct vfs_file *file = vfs_create(item->path, &call->creation, &error);
    /* If an earlier operand or another process made it meanwhile, so much the better. */
    return finish_file(file, false, &error) && errno != EEXIST ? fail_with(call, &error) : 0;
}

static void touch_item(struct call *call, struct item *item)
{
    struct error error;
    if (!item->exists && (has_flag(call, "c") || create_empty(call, item) || !has_flag(call, "t")))
        return;
    if (vfs_change(item->path, call->state, &error))
        fail_with(call, &error);
}

static bool parse_timestamp(const char *text, int64_t *nanoseconds)
{
    struct tm parts = {.tm_isdst = -1};
    const char *end = strptime(text, "%Y%m%d:%H%M%S", &parts);
    int day = parts.tm_mday;
    return end && !*end && strlen(text) == strlen("yyyyMMdd:HHmmss") &&
           !__builtin_mul_overflow(mktime(&parts), 1000 * SECOND, nanoseconds) &&
           parts.tm_mday == day;
}

static struct vfs_change change_of_times(const struct call *call, int64_t nanoseconds)
{
    return (struct vfs_change){
        .sets_modified = has_flag(call, "m") || !has_flag(call, "a"),
        .sets_accessed = has_flag(call, "a") || !has_flag(call, "m"),
        .modified_ns = nanoseconds,
        .accessed_ns = nanoseconds,
    };
}

void shell_touch(struct call *call)
{
    int64_t nanoseconds = clock_read(CLOCK_REALTIME) * 1000;
    const char *timestamp = flag_value(call, "t");
    if (timestamp && !parse_timestamp(timestamp, &nanoseconds)) {
        misuse(call,
               "Unable to parse the specified timestamp %s. The expected format is "
               "yyyyMMdd:HHmmss",
               timestamp);
        return;
    }
    struct vfs_change change = change_of_times(call, nanoseconds);
    call->state = &change;
    visit_operands(call, MAY_BE_MISSING | IS_TARGET, touch_item);
}

static void touch_if_empty(struct call *call, struct item *item)
{
    if (!require_file(call, item))
        return;
    if (item->exists && item->status.size)
        fail(call, "`%s': Not a zero-length file", item->shown);
    else
        touch_item(call, item);
}

void shell_touchz(struct call *call)
{
    struct vfs_change change = change_of_times(call, clock_read(CLOCK_REALTIME) * 1000);
    call->state = &change;
    visit_operands(call, MAY_BE_MISSING | IS_TARGET, touch_if_empty);
}

static void truncate_item(struct call *call, struct item *item)
{
    uint64_t size = *(const uint64_t *)call->state;
    struct error error;
    if (!require_file(call, item))
        return;
    if (size > item->status.size)
        misuse(call,
               "Cannot truncate to a larger file size. Current size: %" PRIu64
               ", truncate size: %" PRIu64 ".",
               item->status.size, size);
    else if (vfs_truncate(item->path, size, &error))
        fail_with(call, &error);
    else
        fprintf(call->out, "Truncated %s to length: %" PRIu64 "\n", item->shown, size);
}

void shell_truncate(struct call *call)
{
    uint64_t size;
    call->state = &size;
    if (parse_count(shift_operand(call), &size))
        visit_operands(call, MUST_EXIST, truncate_item);
    else
        misuse(call, "Illegal length, a non-negative integer expected");
}
