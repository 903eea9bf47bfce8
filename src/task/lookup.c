/* The job API's look-ups in MapFiles. Each path is opened once in an attempt. */
#include "format/map_file.h"
#include "task/context.h"

struct lookup {
    struct lookup *next;
    struct map_files *files;
    char path[];
};

static struct map_files *open_once(faro_task *task, const char *path)
{
    for (const struct lookup *lookup = task->lookups; lookup; lookup = lookup->next)
        if (!strcmp(lookup->path, path))
            return lookup->files;
    struct lookup *lookup = malloc(sizeof *lookup + strlen(path) + 1);
    if (!lookup) {
        error_no_memory(&task->error);
        return NULL;
    }
    memcpy(lookup->path, path, strlen(path) + 1);
    lookup->files = map_files_open(path, task->record_limit, &task->error);
    lookup->next = task->lookups;
    task->lookups = lookup;
    return lookup->files;
}

bool faro_lookup(faro_task *task, const char *path, faro_bytes key, faro_bytes *value)
{
    struct map_files *files = task->failed ? NULL : open_once(task, path);
    int found = -1;
    if (files) {
        const struct writable *keys = map_files_key_class(files);
        found = is_of_type(key, keys->type)
                    ? map_files_get(files, key, hadoop_hash(key, keys->type), value, &task->error)
                    : error_permanent(&task->error, "%s has keys of %s, so look up a %s", path,
                                      keys->name, type_name(keys->type));
    }
    task->status->activity++;
    if (found < 0)
        task_failed(task);
    return found > 0;
}

void task_close_lookups(faro_task *task)
{
    for (struct lookup *lookup; (lookup = task->lookups); free(lookup)) {
        task->lookups = lookup->next;
        map_files_close(lookup->files);
    }
}
