#include "follow/parts.h"

#include "format/files/hidden.h"
#include "format/files/output_names.h"
#include "vfs/vfs.h"

#include <errno.h>
#include <inttypes.h>

#define BATCH_DIGITS 10

/* part-m-00003.gz becomes part-0000000012-00003.gz, and any other name gets the number before it.
 */
static void append_name_in_batch(struct buffer *to, const char *name, uint64_t batch)
{
    if (starts_with(name, PART_PREFIX)) {
        buffer_printf(to, PART_PREFIX);
        name += strlen(PART_PREFIX);
        name += starts_with(name, "m-") ? strlen("m-") : 0;
    }
    buffer_printf(to, "%0*" PRIu64 "-%s", BATCH_DIGITS, batch, name);
}

/* 0 for any other name. */
static uint64_t batch_of_name(const char *name)
{
    name += starts_with(name, PART_PREFIX) ? strlen(PART_PREFIX) : 0;
    return strspn(name, "0123456789") == BATCH_DIGITS && name[BATCH_DIGITS] == '-'
               ? strtoull(name, NULL, 10)
               : 0;
}

uint64_t batch_of_part(const char *name)
{
    return starts_with(name, PART_PREFIX) ? batch_of_name(name) : 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): the length of an output's name bounds it */
int move_parts(const char *work, const char *output, uint64_t batch, bool syncs,
               struct error *error)
{
    struct vfs_entries entries = {0};
    bool failed = vfs_list_entries(work, &entries, error) && errno != ENOENT;
    for (size_t i = 0; !failed && i < entries.list.count; i++) {
        const struct vfs_entry *entry = &entries.list.items[i];
        bool is_directory = entry->status.kind == VFS_DIRECTORY;
        struct buffer from = {0}, to = {0};
        if (!strcmp(entry->name, LOG_DIRECTORY) || !strcmp(entry->name, SUCCESS_MARK))
            continue;
        buffer_printf(&from, "%s/%s", work, entry->name);
        buffer_printf(&to, "%s/%s", output, is_directory ? entry->name : "");
        if (!is_directory)
            append_name_in_batch(&to, entry->name, batch);
        if (from.failed || to.failed)
            failed = error_no_memory(error);
        else if (is_directory)
            failed = vfs_make_directories(to.data, error) ||
                     move_parts(from.data, to.data, batch, syncs, error);
        else
            failed = vfs_rename(from.data, to.data, error) && vfs_exists(from.data);
        buffer_free(&from);
        buffer_free(&to);
    }
    /* Whoever has moved them may have died before that lasted. */
    failed = failed || (syncs && vfs_sync_path(output, VFS_ITSELF, error));
    vfs_entries_free(&entries);
    return failed ? -1 : 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): as above */
int remove_parts_before(const char *output, uint64_t batch, bool syncs, struct error *error)
{
    struct vfs_entries entries = {0};
    bool failed = vfs_list_entries(output, &entries, error) && errno != ENOENT;
    for (size_t i = 0; !failed && i < entries.list.count; i++) {
        const struct vfs_entry *entry = &entries.list.items[i];
        uint64_t of_name = batch_of_name(entry->name);
        char *path = vfs_join(output, entry->name, error);
        if (!path) {
            failed = true;
        } else if (entry->status.kind == VFS_FILE) {
            failed = of_name && of_name < batch && vfs_remove(path, error) && errno != ENOENT;
        } else if (entry->status.kind == VFS_DIRECTORY && !entry->status.is_link &&
                   !is_job_marker(path)) {
            failed = remove_parts_before(path, batch, syncs, error);
            vfs_remove(path, &(struct error){0});
        }
        free(path);
    }
    failed = failed || (syncs && vfs_sync_path(output, VFS_ITSELF, error));
    vfs_entries_free(&entries);
    return failed ? -1 : 0;
}
