#include "streaming/process/workplace.h"

#include "base/clock.h"
#include "streaming/config/properties.h"
#include "streaming/files/shipping.h"
#include "streaming/process/children.h"
#include "streaming/process/side_files.h"
#include "vfs/vfs.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define KILLED_GROUP "Streaming"
#define KILLED_COUNTER "Tasks whose background processes were killed"

/* Sets a variable under the property's name and its older one, with _ for all but letters and
 * digits. */
static int export_property(struct params *variables, const char *name, const char *value,
                           struct error *error)
{
    for (; name; name = property_older_name(name)) {
        char *variable = strdup(name);
        if (!variable)
            return error_no_memory(error);
        for (char *letter = variable; *letter; letter++)
            if (!isalnum((unsigned char)*letter))
                *letter = '_';
        int status = params_set(variables, variable, value, error);
        free(variable);
        if (status)
            return -1;
    }
    return 0;
}

PRINTF_LIKE(4, 5)
static int export_formatted(struct params *variables, struct error *error, const char *name,
                            const char *format, ...)
{
    struct buffer value = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&value, format, arguments);
    va_end(arguments);
    int status = value.failed ? error_no_memory(error)
                              : export_property(variables, name, buffer_text(&value), error);
    buffer_free(&value);
    return status;
}

static int export_path(struct params *variables, struct error *error, const char *name,
                       const char *path)
{
    return export_formatted(variables, error, name, "%s%s",
                            vfs_prefix_length(path) ? "" : "file:", path);
}

static bool export_task(struct params *variables, const faro_task *task, struct error *error)
{
    const struct job_spec *job = task_job_spec(task);
    const struct task_spec *attempt = task_attempt(task);
    struct attempt_id id = attempt->id;
    /* Hadoop has the cluster's start time here: 13 digits that tell jobs apart. */
    uint64_t cluster =
        hash_chain(job->layout, hash_bytes(faro_text(job->output))) % 9000000000000 + 1000000000000;
    char kind = id.kind == TASK_MAP ? 'm' : 'r';
    /* As in Hadoop, each new master numbers its attempts from the next thousand. */
    uint32_t number = (attempt->epoch - 1) * 1000 + id.number;
    faro_bytes split = attempt->input;
    struct input_range range;
    if (split_next_range(&split, &range) &&
        (export_path(variables, error, "mapreduce.map.input.file", range.path) ||
         export_formatted(variables, error, "mapreduce.map.input.start", "%" PRIu64, range.start) ||
         export_formatted(variables, error, "mapreduce.map.input.length", "%" PRIu64,
                          range.length)))
        return false;
    return !(
        export_formatted(variables, error, "mapreduce.job.id", "job_%" PRIu64 "_0001", cluster) ||
        export_formatted(variables, error, "mapreduce.task.id", "task_%" PRIu64 "_0001_%c_%06u",
                         cluster, kind, id.task) ||
        export_formatted(variables, error, "mapreduce.task.attempt.id",
                         "attempt_%" PRIu64 "_0001_%c_%06u_%u", cluster, kind, id.task, number) ||
        export_formatted(variables, error, "mapreduce.task.partition", "%u", id.task) ||
        export_formatted(variables, error, "mapreduce.task.ismap",
                         id.kind == TASK_MAP ? "true" : "false") ||
        export_path(variables, error, "mapreduce.output.fileoutputformat.outputdir", job->output) ||
        export_formatted(variables, error, PARAM_MAPS, "%u", job->maps) ||
        export_formatted(variables, error, PARAM_REDUCERS, "%u", job->reducers));
}

/* Later ones win: the job's properties, the task's, then -cmdenv. */
static int gather_variables(struct params *variables, const faro_task *task,
                            const struct workplace *workplace, struct error *error)
{
    const struct params *params = &task_job_spec(task)->params;
    for (size_t i = 0; i < params->list.count; i++) {
        const struct param *param = &params->list.items[i];
        if (!starts_with(param->name, "faro.") &&
            export_property(variables, param->name, param->value, error))
            return -1;
    }
    if (!export_task(variables, task, error) ||
        export_path(variables, error, "mapreduce.task.output.dir",
                    workplace->output_directory.data) ||
        params_set(variables, "PWD", workplace->directory.data, error))
        return -1;
    for (size_t i = 0, skipped = strlen(STREAM_ENVIRONMENT); i < params->list.count; i++) {
        const struct param *param = &params->list.items[i];
        if (!strncmp(param->name, STREAM_ENVIRONMENT, skipped) &&
            params_set(variables, param->name + skipped, param->value, error))
            return -1;
    }
    return 0;
}

static bool list_environment(struct word_list *environment, const struct params *variables)
{
    struct buffer name = {0};
    for (char **inherited = environ; *inherited; inherited++) {
        buffer_truncate(&name, 0);
        buffer_append(&name, *inherited, strcspn(*inherited, "="));
        if (!params_get(variables, buffer_text(&name)))
            word_list_add(environment, faro_text(*inherited));
    }
    buffer_free(&name);
    for (size_t i = 0; i < variables->list.count; i++)
        word_list_printf(environment, "%s=%s", variables->list.items[i].name,
                         variables->list.items[i].value);
    return word_list_finish(environment);
}

int workplace_prepare(struct workplace *workplace, faro_task *task)
{
    if (workplace->ready)
        return 0;
    struct params variables = {0};
    bool failed = shipping_prepare_directory(task, &workplace->directory) ||
                  side_files_prepare(task, &workplace->output_directory) ||
                  gather_variables(&variables, task, workplace, task_error(task)) ||
                  (!list_environment(&workplace->environment, &variables) &&
                   error_no_memory(task_error(task)));
    params_free(&variables);
    workplace->ready = !failed;
    return failed ? task_failed(task) : 0;
}

static bool has_side_files(const struct workplace *workplace)
{
    struct vfs_entries entries = {0};
    struct error ignored; /* collecting them meets it again */
    vfs_list_entries(workplace->output_directory.data, &entries, &ignored);
    bool has_any = entries.list.count;
    vfs_entries_free(&entries);
    return has_any;
}

static void end_background_processes(struct workplace *workplace, faro_task *task)
{
    struct patience patience = {0};
    while (children_reap(&workplace->children) &&
           patience_lasts(&patience, task, has_side_files(workplace)))
        clock_sleep(CHILDREN_INTERVAL);
    if (!children_kill_all(&workplace->children) && !workplace->gave_up_processes)
        return;
    faro_count(task, KILLED_GROUP, KILLED_COUNTER, 1);
}

const char *workplace_note(const struct counters *totals)
{
    return counters_have(totals, KILLED_GROUP, KILLED_COUNTER)
               ? "Faro killed what a command left running in the background; a script whose "
                 "output comes from there must end with 'wait'"
               : NULL;
}

int workplace_collect(struct workplace *workplace, faro_task *task)
{
    if (!workplace->ready)
        return 0;
    end_background_processes(workplace, task);
    return side_files_collect(task, workplace->output_directory.data);
}

void workplace_free(struct workplace *workplace)
{
    if (workplace->ready)
        children_kill_all(&workplace->children);
    buffer_free(&workplace->output_directory);
    buffer_free(&workplace->directory);
    word_list_free(&workplace->environment);
}
