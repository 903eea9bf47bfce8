#include "streaming/process/side_files.h"

#include "vfs/private_directory.h"
#include "vfs/vfs.h"

int side_files_prepare(faro_task *task, struct buffer *directory)
{
    const char *home = private_directory_get(task_scratch(task), task_error(task));
    if (!home)
        return -1;
    buffer_printf(directory, "%s/output", home);
    if (directory->failed)
        return error_no_memory(task_error(task));
    return vfs_remove_tree(directory->data, task_error(task))
               ? -1
               : vfs_make_directory(directory->data, task_error(task));
}

static int collect_file(faro_task *task, const char *name, const char *path)
{
    if (task_writes_files(task))
        return task_publish_copy(task, name, path);
    return error_permanent(task_error(task),
                           "a map wrote %s into mapreduce_task_output_dir, but only reducers and "
                           "the maps of a map-only job can publish files",
                           name);
}

/* A file's name in the output is its path without the first `root_size` bytes. */
static int collect_tree(faro_task *task, const char *directory, size_t root_size)
{
    struct vfs_entries entries = {0};
    int status = vfs_list_entries(directory, &entries, task_error(task));
    for (size_t i = 0; !status && i < entries.list.count; i++) {
        const struct vfs_entry *entry = &entries.list.items[i];
        char *path = vfs_join(directory, entry->name, task_error(task));
        status = !path ? -1
                 : entry->status.kind == VFS_DIRECTORY && !entry->status.is_link
                     ? collect_tree(task, path, root_size)
                     : collect_file(task, path + root_size, path);
        free(path);
    }
    vfs_entries_free(&entries);
    return status;
}

int side_files_collect(faro_task *task, const char *directory)
{
    return collect_tree(task, directory, strlen(directory) + 1) ? task_failed(task) : 0;
}
