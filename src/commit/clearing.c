/* Making room for another job: what in an output is its job's own, and removing that. */
#include "base/clock.h"
#include "commit/commit.h"
#include "commit/file_list.h"
#include "commit/paths.h"
#include "format/output.h"
#include "history/event_log.h"
#include "vfs/vfs.h"

#include <errno.h>

/* A part may have its time from another host's clock than _SUCCESS. */
#define CLOCK_TOLERANCE_NS (2 * SECOND * 1000)

struct search {
    const char *output;
    struct vfs_names listed; /* sorted */
    struct replayed_log log;
    struct vfs_status success; /* zeroed if there is none */
    struct buffer *reason;
    struct error *error;
};

static int read_lists(struct search *search)
{
    struct path directory = path_of("%s/" LISTS_DIRECTORY, search->output);
    struct vfs_names lists = {0};
    int status = vfs_list(directory.text, &lists, search->error) && errno != ENOENT ? -1 : 0;
    for (size_t i = 0; !status && i < lists.list.count; i++) {
        struct buffer list = {0};
        status = file_list_read(path_of("%s/%s", directory.text, lists.list.items[i]).text, &list,
                                search->error);
        for (const char *name = NULL; !status && (name = file_list_next(&list, name));)
            status = vfs_names_add(&search->listed, name) ? 0 : error_no_memory(search->error);
        buffer_free(&list);
    }
    vfs_names_free(&lists);
    vfs_names_sort(&search->listed);
    return status;
}

/* The first listed name that is not below this one in byte order, or "". */
static const char *listed_from(const struct search *search, const char *name)
{
    size_t low = 0, count = search->listed.list.count;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (strcmp(search->listed.list.items[middle], name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count ? search->listed.list.items[low] : "";
}

static bool is_of_records(const struct search *search, const char *name)
{
    struct vfs_status status;
    return (!strcmp(name, RECORDS_DIRECTORY) || !strcmp(name, RECORDS_SUMMARY)) &&
           !vfs_stat(path_of("%s/" RECORDS_DIRECTORY, search->output).text, &status,
                     &(struct error){0});
}

/* An unfinished job may have published a part that it never logged. */
static bool is_logged_part(const struct search *search, const struct vfs_entry *entry)
{
    const struct job_state *job = &search->log.state;
    enum task_kind kind = final_kind(job->task_counts[TASK_REDUCE]);
    uint32_t task;
    if (!is_part_name(entry->name, &task) || task >= job->task_counts[kind])
        return false;
    const struct task_state *logged = &job->tasks[kind][task];
    return logged->state == TASK_DONE ? logged->part_size == entry->status.size
                                      : !search->success.modified_ns;
}

/* It is written last but for _SUCCESS, on the same host. */
static bool is_joined_file(const struct search *search, const struct vfs_entry *entry)
{
    return is_joined_name(entry->name) &&
           (!search->success.modified_ns ||
            entry->status.modified_ns <= search->success.modified_ns);
}

static bool was_edited(const struct search *search, const struct vfs_status *file)
{
    return file->kind == VFS_FILE && search->success.modified_ns &&
           file->modified_ns - search->success.modified_ns > CLOCK_TOLERANCE_NS;
}

static bool is_jobs_own(const struct search *search, const char *inside,
                        const struct vfs_entry *entry)
{
    struct path name = path_of("%s%s", inside, entry->name);
    return !strcmp(name.text, LOG_DIRECTORY) || !strcmp(name.text, SUCCESS_MARK) ||
           !strcmp(listed_from(search, name.text), name.text) || is_of_records(search, name.text) ||
           (!*inside && (is_logged_part(search, entry) || is_joined_file(search, entry)));
}

/* `inside` is empty, or ends in a slash. */
/* NOLINTNEXTLINE(misc-no-recursion): the length of a listed name bounds it */
static int search_directory(struct search *search, const char *inside)
{
    struct vfs_entries entries = {0};
    int status =
        vfs_list_entries(path_of("%s/%s", search->output, inside).text, &entries, search->error);
    for (size_t i = 0; !status && !search->reason->size && i < entries.list.count; i++) {
        struct path name = path_of("%s%s", inside, entries.list.items[i].name);
        struct path below = path_of("%s/", name.text);
        if (is_jobs_own(search, inside, &entries.list.items[i]) &&
            !was_edited(search, &entries.list.items[i].status))
            continue;
        if (starts_with(listed_from(search, below.text), below.text))
            status = search_directory(search, below.text);
        else
            buffer_printf(search->reason, "it holds %s, which was added or changed after the job",
                          name.text);
    }
    vfs_entries_free(&entries);
    return status || (search->reason->failed && error_no_memory(search->error)) ? -1 : 0;
}

int output_find_stray(const char *output, struct buffer *reason, struct error *error)
{
    struct search search = {output, .reason = reason, .error = error};
    if (vfs_stat(path_of("%s/" SUCCESS_MARK, output).text, &search.success, error))
        search.success = (struct vfs_status){0};
    bool failed = log_replay(&search.log, output, error) || read_lists(&search) ||
                  search_directory(&search, "");
    replayed_log_free(&search.log);
    vfs_names_free(&search.listed);
    return failed ? -1 : 0;
}

/* ---- Clearing ---- */

/* The receipts stay, since their file does until the new job has succeeded. */
static bool stays(const char *name, uint32_t epoch)
{
    static const char prefix[] = LOG_DIRECTORY "/" EPOCH_PREFIX;
    return !strcmp(name, LOG_DIRECTORY) || !strcmp(name, RECEIPTS_DIRECTORY) ||
           (starts_with(name, prefix) && strtoul(name + strlen(prefix), NULL, 10) >= epoch);
}

/* By way of the staging directory, so that a master which is fenced off cannot do it. */
static int discard(const char *output, uint32_t epoch, const char *name, struct error *error)
{
    struct path bin = in_epoch(output, epoch, STAGING "/discarded");
    return vfs_rename(path_of("%s/%s", output, name).text, bin.text, error)
               ? -1
               : vfs_remove_tree(bin.text, error);
}

static int clear_directory(const char *output, uint32_t epoch, const char *inside,
                           struct error *error)
{
    struct vfs_names names = {0};
    int status = vfs_list(path_of("%s/%s", output, inside).text, &names, error);
    for (size_t i = 0; !status && i < names.list.count; i++) {
        struct path name = path_of("%s%s", inside, names.list.items[i]);
        if (!stays(name.text, epoch))
            status = discard(output, epoch, name.text, error);
    }
    vfs_names_free(&names);
    return status;
}

/* The log goes last, so that parts which a crash leaves are still known as another job's. */
int output_clear(const char *output, uint32_t epoch, struct error *error)
{
    return clear_directory(output, epoch, "", error) ||
                   clear_directory(output, epoch, LOG_DIRECTORY "/", error)
               ? -1
               : 0;
}
