#include "shell/trash.h"

#include "base/clock.h"
#include "shell/items.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

#define PARAM_INTERVAL "fs.trash.interval"
#define CURRENT "Current"
#define CHECKPOINT_DIGITS 12
#define MAX_TRIES 1000

/* In minutes, which may have a fraction. */
static int read_interval(struct call *call, double *minutes)
{
    const char *text = params_get(call->shell->params, PARAM_INTERVAL);
    char *end = NULL;
    *minutes = text ? strtod(text, &end) : 0;
    if (text && (end == text || *end || !(*minutes >= 0)))
        return misuse(call, PARAM_INTERVAL " takes a number of minutes, not '%s'", text);
    return 0;
}

/* The caller frees it. */
static char *find_trash(const struct call *call, const char *for_path, struct error *error)
{
    const char *home = vfs_scheme_of(for_path) == VFS_LOCAL ? call->shell->home : call->store_home;
    if (home)
        return vfs_join(home, ".Trash", error);
    error_permanent(error, "HOME is not set");
    return NULL;
}

/* Appends a name, which the time tells from something of that name that is in the way. */
static void append_name(struct buffer *path, faro_bytes name, int tries)
{
    buffer_printf(path, "/%.*s", (int)MIN(name.size, tries ? 240 : name.size), name.data);
    if (tries)
        buffer_printf(path, "%" PRId64, clock_read(CLOCK_REALTIME) / MILLISECOND + tries - 1);
}

/* Extends the path by a name: a directory or, with `from`, what is moved there. */
static int step_into(struct buffer *path, faro_bytes name, const char *from, struct error *error)
{
    size_t size = path->size;
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        buffer_truncate(path, size);
        append_name(path, name, tries);
        if (path->failed)
            return error_no_memory(error);
        if (!(from ? vfs_rename_exclusive(from, path->data, error)
                   : vfs_make_directory(path->data, error)))
            return 0;
        if (errno != EEXIST)
            break;
        struct vfs_status status;
        struct error ignored;
        if (!from && !vfs_stat(path->data, &status, &ignored) && status.kind == VFS_DIRECTORY &&
            !status.is_link)
            return 0;
    }
    return -1;
}

/* Leaves the item's new path in `to`. */
static int move_to_trash(const char *trash, const char *from, struct buffer *to,
                         struct error *error)
{
    struct vfs_status status;
    if (vfs_stat(trash, &status, error) &&
        (vfs_make_directories(trash, error) ||
         vfs_change(trash, &(struct vfs_change){.sets_mode = true, .mode = 0700}, error)))
        return -1;
    buffer_printf(to, "%s", trash);
    int result = step_into(to, bytes_of(CURRENT, strlen(CURRENT)), NULL, error);
    for (const char *rest = from + vfs_prefix_length(from); !result && *rest++;) {
        faro_bytes name = bytes_of(rest, strcspn(rest, "/"));
        rest += name.size;
        /* Left in a path after a link, it would lead out of the trash. */
        if (!bytes_equal(name, bytes_of("..", 2)))
            result = step_into(to, name, *rest ? NULL : from, error);
    }
    return result;
}

static bool is_in_trash(const struct item *item, const char *trash)
{
    struct vfs_status status;
    struct error ignored;
    if (vfs_stat(trash, &status, &ignored))
        return false;
    char *parent = parent_of(item->path);
    bool inside = !strcmp(item->path, trash) || (parent && lies_within(parent, &status));
    free(parent);
    return inside;
}

static enum trash_outcome use_trash(struct call *call, const struct item *item, const char *trash,
                                    struct error *error)
{
    if (is_in_trash(item, trash))
        return TRASH_UNUSED;
    if (!item->status.is_link && lies_within(trash, &item->status)) {
        error_permanent(error, "it contains the trash");
        return TRASH_FAILED;
    }
    struct buffer moved = {0};
    int result = move_to_trash(trash, item->path, &moved, error);
    if (!result)
        fprintf(call->out, "Moved: '%s' to trash at: %s\n", item->path, moved.data);
    buffer_free(&moved);
    return result ? TRASH_FAILED : TRASH_MOVED;
}

enum trash_outcome try_trash(struct call *call, const struct item *item)
{
    double minutes;
    struct error error;
    if (read_interval(call, &minutes))
        return TRASH_FAILED;
    if (minutes <= 0 || vfs_scheme_of(item->path) == VFS_ARCHIVE)
        return TRASH_UNUSED;
    char *trash = find_trash(call, item->path, &error);
    enum trash_outcome outcome = trash ? use_trash(call, item, trash, &error) : TRASH_FAILED;
    if (outcome == TRASH_FAILED)
        fail(call, "Failed to move to trash: %s: %s. Consider using -skipTrash option", item->path,
             error.message);
    free(trash);
    return outcome;
}

/* A checkpoint is named for its local time, as yyMMddHHmmss, with -N after it if that was taken. */
static bool is_expired(const char *name, double minutes)
{
    struct tm parts = {.tm_isdst = -1};
    const char *end = strptime(name, "%y%m%d%H%M%S", &parts);
    return end == name + CHECKPOINT_DIGITS && (!*end || *end == '-') &&
           difftime(time(NULL), mktime(&parts)) >= minutes * 60;
}

static int make_checkpoint(const char *trash, const char *current, struct error *error)
{
    char stamp[32];
    struct tm parts;
    strftime(stamp, sizeof stamp, "%Y%m%d%H%M%S", localtime_r(&(time_t){time(NULL)}, &parts));
    struct buffer path = {0};
    int result = -1;
    for (int tries = 0; result && tries < MAX_TRIES && (!tries || errno == EEXIST); tries++) {
        buffer_truncate(&path, 0);
        buffer_printf(&path, "%s/%s", trash, stamp + strlen("20"));
        if (tries)
            buffer_printf(&path, "-%d", tries);
        result =
            path.failed ? error_no_memory(error) : vfs_rename_exclusive(current, path.data, error);
    }
    buffer_free(&path);
    return result;
}

static int expunge(const char *trash, double minutes, bool at_once, struct error *error)
{
    struct vfs_names names;
    int result = vfs_list(trash, &names, error) && errno != ENOENT ? -1 : 0;
    for (size_t i = 0; !result && i < names.list.count; i++) {
        const char *name = names.list.items[i];
        bool is_current = !strcmp(name, CURRENT);
        char *path = vfs_join(trash, name, error);
        if (!path)
            result = -1;
        else if (is_current ? at_once : is_expired(name, at_once ? -INFINITY : minutes))
            result = vfs_remove_tree(path, error);
        else if (is_current)
            result = make_checkpoint(trash, path, error);
        free(path);
    }
    vfs_names_free(&names);
    return result;
}

void shell_expunge(struct call *call)
{
    double minutes;
    struct error error;
    struct item root = {0};
    const char *where = flag_value(call, "fs");
    if (!read_interval(call, &minutes) && !find_target(call, where ? where : "/", 0, &root)) {
        char *trash = find_trash(call, root.path, &error);
        if (!trash || expunge(trash, minutes, has_flag(call, "immediate"), &error))
            fail_with(call, &error);
        free(trash);
    }
    item_free(&root);
}
