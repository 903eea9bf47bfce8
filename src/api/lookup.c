/* The job API's look-ups in MapFiles, and its reads of other files. Each path is opened once in an
 * attempt. */
#include "api/context.h"
#include "format/file_view.h"
#include "format/hadoop/map_file.h"
#include "format/input.h"
#include "history/side_inputs.h"

struct lookup {
    struct lookup *next;
    struct map_files *files;
    struct file_view view;
    bool is_watched;
    char path[];
};

/* NULL once the attempt has failed. */
static struct lookup *find_or_add(faro_task *task, const char *path)
{
    struct lookup *lookup = task->lookups;
    if (task->failed)
        return NULL;
    size_t count = 0;
    for (; lookup && strcmp(lookup->path, path) != 0; count++)
        lookup = lookup->next;
    if (lookup)
        return lookup;
    if (!(lookup = allocate_zeroed(sizeof *lookup + strlen(path) + 1, &task->error)))
        return NULL;
    memcpy(lookup->path, path, strlen(path) + 1);
    /* The map's own file has a check of its own, and may grow. */
    lookup->is_watched = task->attempt && count < SIDE_INPUTS_OF_ATTEMPT &&
                         !(task->input_file && !strcmp(task->input_file, path));
    if (lookup->is_watched)
        side_input_describe(path, task->spec->step, &task->side_inputs);
    lookup->next = task->lookups;
    return task->lookups = lookup;
}

static int read_file(faro_task *task, struct lookup *lookup, int64_t offset, size_t size,
                     faro_bytes *bytes)
{
    struct file_view *view = &lookup->view;
    if (offset < 0)
        return error_permanent(&task->error, "faro_read_file takes no negative offset");
    if (!view->file && file_view_open(view, lookup->path, 0, &task->error))
        return -1;
    if (MIN(size, view->size - MIN(view->size, (uint64_t)offset)) > task->record_limit)
        return error_permanent(&task->error,
                               "%s: the job asked for more at once than the limit; -D %s raises it",
                               lookup->path, PARAM_RECORD_LIMIT);
    return file_view_get(view, (uint64_t)offset, size, bytes, &task->error);
}

faro_bytes faro_read_file(faro_task *task, const char *path, int64_t offset, size_t size)
{
    struct lookup *lookup = find_or_add(task, path);
    faro_bytes bytes = FARO_EMPTY;
    task->status->activity++;
    if (!lookup || read_file(task, lookup, offset, size, &bytes))
        task_failed(task);
    return bytes;
}

bool faro_lookup(faro_task *task, const char *path, faro_bytes key, faro_bytes *value)
{
    struct lookup *lookup = find_or_add(task, path);
    if (lookup && !lookup->files)
        lookup->files = map_files_open(path, task->record_limit, &task->error);
    struct map_files *files = lookup ? lookup->files : NULL;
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

void task_describe_side_inputs(faro_task *task)
{
    for (const struct lookup *lookup = task->lookups; lookup; lookup = lookup->next)
        if (lookup->is_watched)
            side_input_describe(lookup->path, task->spec->step, &task->side_inputs);
}

void task_close_lookups(faro_task *task)
{
    buffer_free(&task->side_inputs);
    for (struct lookup *lookup; (lookup = task->lookups); free(lookup)) {
        task->lookups = lookup->next;
        map_files_close(lookup->files);
        file_view_close(&lookup->view);
    }
}
