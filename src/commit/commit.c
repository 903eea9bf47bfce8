#include "commit/commit.h"

#include "commit/file_list.h"
#include "commit/paths.h"
#include "format/files/output_names.h"
#include "format/output.h"
#include "history/event_log.h"
#include "vfs/vfs.h"

#include <errno.h>

static struct path staged_part(const char *output, uint32_t epoch, struct attempt_id attempt)
{
    return path_of("%s/%s-%u.attempt-%u", in_epoch(output, epoch, STAGING).text,
                   task_kind_name(attempt.kind), attempt.task, attempt.number);
}

void staged_part_path(struct buffer *path, const char *output, uint32_t epoch,
                      struct attempt_id attempt)
{
    buffer_printf(path, "%s", staged_part(output, epoch, attempt).text);
}

/* The files of a set are numbered in the order of its list. */
static struct path in_set(const char *output, uint32_t epoch, struct attempt_id attempt,
                          const char *name)
{
    return path_of("%s" SET_SUFFIX "/%s", staged_part(output, epoch, attempt).text, name);
}

static struct path set_member(const char *output, uint32_t epoch, struct attempt_id attempt,
                              size_t index)
{
    return path_of("%s%zu", in_set(output, epoch, attempt, "").text, index);
}

bool is_output_name(faro_bytes name)
{
    if (name.size > MAX_OUTPUT_NAME || memchr(name.data, '\0', name.size))
        return false;
    for (bool is_first = true;; is_first = false) {
        const char *slash = memchr(name.data, '/', name.size);
        faro_bytes step = {name.data, slash ? (size_t)(slash - name.data) : name.size};
        if (!step.size || step.size > NAME_MAX || bytes_equal(step, faro_text(".")) ||
            bytes_equal(step, faro_text("..")) ||
            (is_first && (bytes_equal(step, faro_text(SUCCESS_MARK)) ||
                          bytes_equal(step, faro_text(LOG_DIRECTORY)))))
            return false;
        if (!slash)
            return true;
        name = bytes_after(name, step.size + 1);
    }
}

/* Only one level is ever made here: remaking a staging directory would undo its fence. */
static int begin_set(struct staged_set *set, struct error *error)
{
    if (set->list.size)
        return 0;
    buffer_append(&set->list, LIST_HEADER, sizeof LIST_HEADER);
    return vfs_make_directory(in_set(set->output, set->epoch, set->attempt, "").text, error);
}

int staged_set_add(struct staged_set *set, const char *name, struct buffer *path,
                   struct error *error)
{
    if (!is_output_name(faro_text(name)))
        return error_permanent(error, "a task cannot publish a file named '%s'", name);
    if (begin_set(set, error))
        return -1;
    buffer_append(&set->list, name, strlen(name) + 1);
    buffer_truncate(path, 0);
    buffer_printf(path, "%s", set_member(set->output, set->epoch, set->attempt, set->count++).text);
    return set->list.failed || path->failed ? error_no_memory(error) : 0;
}

int staged_set_adopt(struct staged_set *set, const char *name, const char *path,
                     struct error *error)
{
    struct buffer member = {0};
    bool failed = staged_set_add(set, name, &member, error) || vfs_rename(path, member.data, error);
    buffer_free(&member);
    return failed ? -1 : 0;
}

int staged_set_finish(const struct staged_set *set, struct error *error)
{
    struct vfs_file *file =
        vfs_open(in_set(set->output, set->epoch, set->attempt, "list").text, VFS_CREATE, error);
    if (file && !vfs_write(file, set->list.data, set->list.size, error))
        return vfs_close(file, error);
    vfs_close(file, NULL);
    return -1;
}

int staged_files_sync(const char *output, uint32_t epoch, struct attempt_id attempt,
                      struct error *error)
{
    return vfs_sync_path(staged_part(output, epoch, attempt).text, VFS_WHOLE_TREE, error) ||
                   vfs_sync_path(in_set(output, epoch, attempt, "").text, VFS_WHOLE_TREE, error)
               ? -1
               : 0;
}

bool output_is_in_store(const char *output)
{
    return vfs_scheme_of(output) == VFS_STORE;
}

int output_inspect(const char *output, enum output_state *state, struct error *error)
{
    struct vfs_status status;
    vfs_refresh(output);
    if (vfs_stat(output, &status, error)) {
        *state = OUTPUT_ABSENT;
        return errno == ENOENT ? 0 : -1;
    }
    *state = OUTPUT_FOREIGN;
    if (status.kind != VFS_DIRECTORY)
        return 0;
    struct vfs_names names = {0};
    int listed = vfs_list(output, &names, error);
    bool logged = false, finished = false;
    for (size_t i = 0; i < names.list.count; i++) {
        logged |= !strcmp(names.list.items[i], LOG_DIRECTORY);
        finished |= !strcmp(names.list.items[i], SUCCESS_MARK);
    }
    if (logged)
        *state = finished ? OUTPUT_FINISHED : OUTPUT_UNFINISHED;
    else if (!names.list.count)
        *state = OUTPUT_EMPTY;
    vfs_names_free(&names);
    return listed;
}

int output_create(const char *output, bool exclusive, struct error *error)
{
    struct path parent = path_of("%.*s/", (int)(strrchr(output, '/') - output), output);
    if (vfs_make_directories(parent.text, error) ||
        (exclusive && vfs_make_directory(output, error)))
        return -1;
    return vfs_make_directories(path_of("%s/" LOG_DIRECTORY, output).text, error);
}

static void refresh_tree(const char *directory)
{
    struct vfs_entries entries = {0};
    vfs_list_entries(directory, &entries, &(struct error){0});
    for (size_t i = 0; i < entries.list.count; i++) {
        const struct vfs_entry *entry = &entries.list.items[i];
        if (entry->status.kind == VFS_DIRECTORY && !entry->status.is_link)
            refresh_tree(path_of("%s/%s", directory, entry->name).text);
    }
    vfs_entries_free(&entries);
}

/* Only sets make directories, so other outputs need not be searched for any. */
void output_refresh(const char *output)
{
    struct vfs_status status;
    struct path lists = path_of("%s/" LISTS_DIRECTORY, output);
    vfs_refresh(lists.text);
    if (!vfs_stat(lists.text, &status, &(struct error){0}))
        refresh_tree(output);
}

static struct path parent_of(const char *path)
{
    return path_of("%.*s", (int)(strrchr(path, '/') - path), path);
}

/* By rename, so that a master which is fenced off cannot do it. */
static int retract(const char *output, uint32_t epoch, const char *name, struct error *error)
{
    struct path path = path_of("%s/%s", output, name);
    struct path bin = in_epoch(output, epoch, STAGING "/retracted");
    if (vfs_rename(path.text, bin.text, error))
        return errno == ENOENT ? 0 : -1;
    struct error still_in_use;
    do
        path = parent_of(path.text);
    while (strlen(path.text) > strlen(output) && !vfs_remove(path.text, &still_in_use));
    return vfs_remove_tree(bin.text, error);
}

/* Others read typed parts by a pattern such as ** and their extension, which must not find this. */
static struct path list_name_of(const char *part)
{
    const struct output_format *format = output_format_of_file(part);
    bool is_typed = format && format->typed_rows != TYPED_ROWS_AS_FIELDS;
    return path_of(LISTS_DIRECTORY "/%s%s", part,
                   is_typed && starts_with(part, PART_PREFIX) ? ".list" : "");
}

/* Another attempt of the task may have published other names, or some of them before it died. */
static int retract_set(const char *output, uint32_t epoch, const char *part, struct error *error)
{
    struct path list_name = list_name_of(part);
    struct buffer list = {0};
    int status = file_list_read(path_of("%s/%s", output, list_name.text).text, &list, error);
    for (const char *name = NULL; !status && (name = file_list_next(&list, name));)
        status = retract(output, epoch, name, error);
    if (!status && list.size)
        status = retract(output, epoch, list_name.text, error);
    buffer_free(&list);
    return status;
}

static int move_into_output(const char *from, const char *output, const char *name,
                            struct error *error)
{
    struct path to = path_of("%s/%s", output, name);
    struct vfs_status status;
    if (!vfs_rename(from, to.text, error))
        return 0;
    if (errno != ENOENT || vfs_stat(from, &status, error) ||
        vfs_make_directories(parent_of(to.text).text, error))
        return -1;
    return vfs_rename(from, to.text, error);
}

static int refuse_taken_names(const char *output, const struct buffer *list, struct error *error)
{
    struct vfs_status status;
    for (const char *name = NULL; (name = file_list_next(list, name));)
        if (!vfs_stat(path_of("%s/%s", output, name).text, &status, error))
            return error_permanent(error, "two tasks wrote %s/%s; give each its own name", output,
                                   name);
    return 0;
}

/* The list goes first, so that it always covers whatever the task has in the output. */
static int publish_set(const char *output, uint32_t epoch, struct attempt_id attempt,
                       const char *part, const struct buffer *list, struct error *error)
{
    if (retract(output, epoch, part, error) || refuse_taken_names(output, list, error) ||
        move_into_output(in_set(output, epoch, attempt, "list").text, output,
                         list_name_of(part).text, error))
        return -1;
    size_t index = 0;
    for (const char *name = NULL; (name = file_list_next(list, name));)
        if (move_into_output(set_member(output, epoch, attempt, index++).text, output, name, error))
            return -1;
    return 0;
}

static int publish(const char *output, uint32_t epoch, struct attempt_id attempt, const char *part,
                   bool has_part, struct error *error)
{
    struct buffer list = {0};
    int status = 0;
    if (file_list_read(in_set(output, epoch, attempt, "list").text, &list, error) ||
        retract_set(output, epoch, part, error))
        status = -1;
    else if (list.size)
        status = publish_set(output, epoch, attempt, part, &list, error);
    else if (has_part)
        status = move_into_output(staged_part(output, epoch, attempt).text, output, part, error);
    else if (!(status = retract(output, epoch, part, error)))
        status = output_confirm_epoch(output, epoch, error);
    buffer_free(&list);
    return status;
}

int output_publish_part(const char *output, uint32_t epoch, struct attempt_id attempt,
                        const char *name, struct error *error)
{
    return publish(output, epoch, attempt, name, true, error);
}

int output_retract_part(const char *output, uint32_t epoch, struct attempt_id attempt,
                        const char *name, struct error *error)
{
    return publish(output, epoch, attempt, name, false, error);
}

/* A directory stands for the files in it. False if the path is not there. */
static bool add_size(const char *path, uint64_t *size)
{
    struct vfs_status status;
    struct vfs_names names = {0};
    struct error ignored;
    if (vfs_stat(path, &status, &ignored))
        return false;
    bool found = status.kind != VFS_DIRECTORY || !vfs_list(path, &names, &ignored);
    *size += status.kind == VFS_FILE ? status.size : 0;
    for (size_t i = 0; found && i < names.list.count; i++) {
        found = !vfs_stat(path_of("%s/%s", path, names.list.items[i]).text, &status, &ignored);
        *size += found ? status.size : 0;
    }
    vfs_names_free(&names);
    return found;
}

bool output_has_part(const char *output, const char *name, uint64_t size)
{
    struct buffer list = {0};
    struct error ignored;
    uint64_t total = 0;
    bool found =
        !file_list_read(path_of("%s/%s", output, list_name_of(name).text).text, &list, &ignored) &&
        (list.size || add_size(path_of("%s/%s", output, name).text, &total));
    for (const char *listed = NULL; found && (listed = file_list_next(&list, listed));)
        found = add_size(path_of("%s/%s", output, listed).text, &total);
    buffer_free(&list);
    return found && total == size;
}

int output_publish_success(const char *output, uint32_t epoch, struct error *error)
{
    struct path staged = in_epoch(output, epoch, STAGING "/" SUCCESS_MARK);
    struct vfs_file *file = vfs_open(staged.text, VFS_CREATE, error);
    if (!file || vfs_close(file, error) || output_confirm_epoch(output, epoch, error))
        return -1;
    return vfs_rename(staged.text, path_of("%s/" SUCCESS_MARK, output).text, error);
}

/* Only sets make directories, so other outputs need not be searched for any. */
int output_sync(const char *output, uint32_t epoch, const char *outermost, struct error *error)
{
    struct vfs_status status;
    struct path segment = path_of(SEGMENT_FORMAT, output, epoch);
    if (vfs_sync_path(segment.text, VFS_ITSELF, error) ||
        (!vfs_stat(path_of("%s/" LISTS_DIRECTORY, output).text, &status, error) &&
         vfs_sync_path(output, VFS_ALL_DIRECTORIES, error)))
        return -1;
    for (; strlen(segment.text) >= strlen(outermost); segment = parent_of(segment.text))
        if (vfs_sync_name(segment.text, error))
            return -1;
    return 0;
}

int output_sync_earlier_logs(const char *output, uint32_t epoch, struct error *error)
{
    for (uint32_t earlier = 1; earlier < epoch; earlier++) {
        struct path segment = path_of(SEGMENT_FORMAT, output, earlier);
        if (vfs_sync_path(segment.text, VFS_ITSELF, error) || vfs_sync_name(segment.text, error))
            return -1;
    }
    return 0;
}

int output_sync_success(const char *output, struct error *error)
{
    struct path mark = path_of("%s/" SUCCESS_MARK, output);
    return vfs_sync_path(mark.text, VFS_ITSELF, error) ? -1 : vfs_sync_name(mark.text, error);
}

void output_discard_part(const char *output, uint32_t epoch, struct attempt_id attempt)
{
    struct error ignored;
    vfs_remove_tree(staged_part(output, epoch, attempt).text, &ignored);
    vfs_remove_tree(in_set(output, epoch, attempt, "").text, &ignored);
}

void output_discard_pieces(const char *output)
{
    vfs_remove_tree(path_of("%s/" PIECES_DIRECTORY, output).text, &(struct error){0});
}
