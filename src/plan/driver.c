#include "plan/driver.h"

#include "base/units.h"
#include "format/continuable.h"
#include "format/files/listing.h"
#include "history/events.h"
#include "plan/inputs.h"
#include "plan/job_library.h"

#define MAX_SHARED (256 * MIB)

static bool is_driver(faro_task *task, const char *function)
{
    if (!task->is_driver)
        faro_reject(task, "%s is for a job's .drive", function);
    else if (((struct driver *)task)->has_finished)
        faro_reject(task, "%s came after faro_finish, which ends a chain", function);
    task_step(task);
    return task->is_driver;
}

/* NULL after a failure. */
static struct driver *as_driver(faro_task *task, const char *function)
{
    return is_driver(task, function) && !task->failed ? (struct driver *)task : NULL;
}

void *driver_lacks_memory(struct driver *driver)
{
    faro_fail(&driver->task, "out of memory");
    return NULL;
}

/* NOLINTBEGIN(bugprone-sizeof-expression) */
/* NULL after failing the task. */
static faro_data *driver_add_data(struct driver *driver, struct dataset dataset)
{
    faro_data *data = calloc(1, sizeof *data);
    if (!data || !ARRAY_PUSH(&driver->data, data)) {
        free(data);
        return driver_lacks_memory(driver);
    }
    data->driver = driver;
    data->dataset = dataset;
    return ARRAY_PUSH(&data->members, data) ? data : driver_lacks_memory(driver);
}

faro_data *faro_input(faro_task *task, int argument)
{
    struct driver *driver = as_driver(task, "faro_input");
    if (!driver || argument < FARO_ALL_INPUTS || argument >= (int)driver->chain->argument_count ||
        !driver->chain->argument_count)
        return NULL;
    return driver_add_data(driver, (struct dataset){.argument = argument});
}

static uint32_t number_arguments(struct driver *driver, size_t count)
{
    uint32_t first = (uint32_t)driver->chain->argument_count + driver->own_arguments;
    driver->own_arguments += (uint32_t)count;
    return first;
}

const char *driver_argument(const faro_task *task, size_t number)
{
    return ((const struct driver *)task)->chain->arguments[number];
}

struct input_request driver_request_files(faro_task *task, const char *const *arguments,
                                          size_t count, const struct params *params)
{
    struct driver *driver = (struct driver *)task;
    const struct job_to_plan *chain = driver->chain;
    return (struct input_request){arguments,
                                  count,
                                  chain->output,
                                  params,
                                  number_arguments(driver, count),
                                  &chain->earlier->files,
                                  chain->destination};
}

faro_data *driver_input_of_splits(faro_task *task, const struct input_plan *splits)
{
    struct driver *driver = (struct driver *)task;
    return driver_add_data(
        driver, (struct dataset){.argument = (int)number_arguments(driver, 1), .splits = splits});
}

static bool have_files_in_common(const struct dataset *a, const struct dataset *b)
{
    return !a->step && !b->step &&
           (a->argument == b->argument || MIN(a->argument, b->argument) == FARO_ALL_INPUTS);
}

faro_data *faro_union(faro_task *task, faro_data *first, faro_data *second)
{
    struct driver *driver = as_driver(task, "faro_union");
    if (!driver || !first || !second) {
        faro_reject(task, "the driver gave faro_union no data");
        return NULL;
    }
    if (first->driver != driver || second->driver != driver)
        faro_reject(task, "faro_union was given another driver's data");
    if (first->members.count + second->members.count > MAX_UNION)
        faro_reject(task, "a union can have at most %d members", MAX_UNION);
    for (size_t a = 0; !task->failed && a < first->members.count; a++)
        for (size_t b = 0; b < second->members.count; b++)
            if (have_files_in_common(&first->members.items[a]->dataset,
                                     &second->members.items[b]->dataset))
                faro_reject(task, "a union cannot have an INPUT argument twice");
    faro_data *data = task->failed ? NULL : driver_add_data(driver, (struct dataset){0});
    if (!data)
        return NULL;
    data->members.count = 0;
    for (size_t i = 0, split = first->members.count; i < split + second->members.count; i++)
        if (!ARRAY_PUSH(&data->members,
                        i < split ? first->members.items[i] : second->members.items[i - split]))
            return driver_lacks_memory(driver);
    return data;
}
/* NOLINTEND(bugprone-sizeof-expression) */

void faro_broadcast(faro_task *task, faro_data *data)
{
    struct driver *driver = as_driver(task, "faro_broadcast");
    if (driver && data && !data->dataset.step)
        faro_reject(
            task,
            "faro_broadcast takes one job's output, not files or a union; run a job over them");
    else if (driver)
        driver->broadcast = data;
}

void faro_set_param(faro_task *task, const char *name, const char *value)
{
    struct driver *driver = as_driver(task, "faro_set_param");
    if (driver && !value)
        params_remove(&driver->spec.params, name);
    if (driver && ((value && params_set(&driver->spec.params, name, value, &task->error)) ||
                   record_limit(&driver->spec.params, &task->record_limit, &task->error)))
        task_failed(task);
}

void faro_share(faro_task *task, faro_bytes bytes)
{
    struct driver *driver = as_driver(task, "faro_share");
    if (driver && bytes.size > MAX_SHARED)
        faro_reject(task, "faro_share takes at most %s", format_size(MAX_SHARED).text);
    if (task->failed)
        return;
    struct buffer shared = {0};
    shared_data_wrap(bytes, &shared);
    buffer_free(&driver->shared);
    driver->shared = shared;
    driver->spec.attachment = buffer_bytes(&shared);
    if (shared.failed)
        driver_lacks_memory(driver);
}

void driver_note(faro_task *task, const char *text)
{
    struct driver *driver = (struct driver *)task;
    buffer_append(&driver->notes, text, strlen(text) + 1);
    if (driver->notes.failed)
        driver_lacks_memory(driver);
}

void driver_remark(faro_task *task, const char *text)
{
    buffer_append(&((struct driver *)task)->notes, &(char){REMARK_MARK}, 1);
    driver_note(task, text);
}

int64_t driver_first_launch(const faro_task *task)
{
    return ((const struct driver *)task)->chain->earlier->first_launch;
}

const char *driver_earlier_moment(const faro_task *task)
{
    return ((const struct driver *)task)->chain->earlier->moment;
}

/* ---- Planning a job of the chain ---- */

static bool is_about_output(const char *name)
{
    static const char *const families[] = {"faro.output.", "mapreduce.output."};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (starts_with(name, families[i]))
            return true;
    return false;
}

/* --reducers is for the jobs that leave their number open,
 * and the output's options for the last. */
static int choose_params(const struct driver *driver, const struct job_to_plan *job,
                         struct params *params, struct error *error)
{
    for (size_t i = 0; i < driver->spec.params.list.count; i++) {
        const struct param *param = &driver->spec.params.list.items[i];
        bool is_reducers = !strcmp(param->name, PARAM_REDUCERS);
        if (is_reducers && !strcmp(param->value, "0"))
            return error_permanent(error, "%s is a chain of jobs, and cannot do with --reducers 0",
                                   driver->chain->job->name);
        if (!(is_reducers && job->job->reducers) && !(job->step && is_about_output(param->name)) &&
            params_set(params, param->name, param->value, error))
            return -1;
    }
    return 0;
}

/* Without a name, it is the job that passes records on as they are. */
static int find_job(const struct driver *driver, const char *name, const faro_data *input,
                    faro_job *job, struct error *error)
{
    const struct dataset *first = &input->members.items[0]->dataset;
    struct edge types = {.key_type = first->key_type, .value_type = first->value_type};
    struct job_spec spec = {.name = name ? name : COPYING_JOB,
                            .library = driver->chain->library,
                            .params = driver->spec.params,
                            .inputs = {&types, 1, 1}};
    for (size_t i = 0; !name && i < input->members.count; i++) {
        const struct dataset *dataset = &input->members.items[i]->dataset;
        if (!dataset->step)
            return error_permanent(
                error,
                "the driver must name a job for input files; NULL passes on only a step's records");
        if (dataset->key_type != first->key_type || dataset->value_type != first->value_type)
            return error_permanent(
                error, "the driver must name a job for a union whose members' types differ");
    }
    if (job_of_spec(&spec, job, error))
        return -1;
    return strcmp(job->name, spec.name) ? error_permanent(error, "there is no job named %s", name)
                                        : 0;
}

int driver_describe_job(struct driver *driver, const char *name, const faro_data *input,
                        uint32_t step, struct driven_job *job)
{
    struct error *error = &driver->task.error;
    job->params = (struct params){0};
    if (!input)
        return faro_reject(&driver->task, "the driver gave job %s no input", name ? name : "NULL");
    if (input->driver != driver || (driver->broadcast && driver->broadcast->driver != driver))
        return faro_reject(&driver->task, "job %s was given another driver's data",
                           name ? name : "NULL");
    if (!driver_wait(input) || (driver->broadcast && !driver_wait(driver->broadcast)))
        return -1;
    for (size_t i = 0; i < input->members.count; i++)
        job->datasets[i] = &input->members.items[i]->dataset;
    struct job_to_plan *request = &job->request;
    *request = *driver->chain;
    request->job = &job->definition;
    request->driver = driver->chain->job->name;
    request->attachment = driver->spec.attachment;
    request->params = &job->params;
    request->step = step;
    request->notes = buffer_bytes(&driver->notes);
    request->datasets = job->datasets;
    request->dataset_count = input->members.count;
    request->broadcast = driver->broadcast ? &driver->broadcast->dataset : NULL;
    return find_job(driver, name, input, &job->definition, error) ||
                   choose_params(driver, request, &job->params, error)
               ? task_failed(&driver->task)
               : 0;
}

faro_data *driver_add_output(struct driver *driver, const faro_job *job)
{
    bool is_map_only = job->reducers == FARO_MAP_ONLY;
    return driver_add_data(
        driver,
        (struct dataset){++driver->steps, FARO_ALL_INPUTS,
                         is_map_only ? job->key_type : job->output_key_type,
                         .value_type = is_map_only ? job->value_type : job->output_value_type});
}

faro_data *faro_run(faro_task *task, const char *name, faro_data *input)
{
    struct driver *driver = (struct driver *)task;
    return is_driver(task, "faro_run") ? driver->engine->start(driver, name, input, true) : NULL;
}

faro_data *faro_start(faro_task *task, const char *name, faro_data *input)
{
    struct driver *driver = (struct driver *)task;
    return is_driver(task, "faro_start") ? driver->engine->start(driver, name, input, false) : NULL;
}

int faro_finish(faro_task *task, const char *name, faro_data *input)
{
    struct driver *driver = as_driver(task, "faro_finish");
    return driver ? driver->engine->finish(driver, name, input) : -1;
}

/* ---- What a job left ---- */

bool driver_wait(const faro_data *data)
{
    for (size_t i = 0; data && !data->driver->task.failed && i < data->members.count; i++)
        if (data->members.items[i]->is_running)
            data->driver->engine->wait(data->members.items[i]);
    return data && !data->driver->task.failed;
}

int64_t faro_data_counter(const faro_data *data, const char *group, const char *name)
{
    if (!driver_wait(data))
        return 0;
    int64_t total = 0;
    for (size_t i = 0; i < data->members.count; i++) {
        const struct counters *counters = data->members.items[i]->counters;
        json_t *groups = counters ? counters_to_json(counters, false) : NULL;
        total += json_integer_value(json_object_get(json_object_get(groups, group), name));
        json_decref(groups);
    }
    return total;
}

static uint64_t size_of_files(struct driver *driver, const struct dataset *files)
{
    struct input_request request = input_request_of(driver->chain, files, &driver->spec.params);
    struct input_plan listed = {0};
    if (faro_continues(&driver->task))
        faro_reject(&driver->task, CANNOT_BE_FOLLOWED
                    "its driver goes by the size of the input, which differs from batch to batch");
    else if (list_input_files(&request, NULL, &listed, &driver->task.error))
        task_failed(&driver->task);
    uint64_t size = listed.total_bytes;
    input_plan_free(&listed);
    return size;
}

int64_t faro_data_size(const faro_data *data)
{
    if (!driver_wait(data))
        return 0;
    uint64_t size = 0;
    for (size_t i = 0; !data->driver->task.failed && i < data->members.count; i++) {
        const struct dataset *dataset = &data->members.items[i]->dataset;
        size += dataset->step     ? dataset_size(dataset)
                : dataset->splits ? dataset->splits->total_bytes
                                  : size_of_files(data->driver, dataset);
    }
    return (int64_t)size;
}

faro_values *faro_data_records(faro_data *data)
{
    if (!driver_wait(data))
        return no_values();
    for (size_t i = 0; i < data->members.count; i++)
        if (!data->members.items[i]->dataset.step)
            faro_reject(&data->driver->task,
                        "faro_data_records reads a job's output, not files; run a job over them");
    faro_values *records = data->driver->task.failed ? NULL : data->driver->engine->read(data);
    return records ? records : no_values();
}

void faro_release(faro_data *data)
{
    if (data)
        data->driver->engine->release(data);
}

void data_forget_counters(faro_data *data)
{
    if (data->counters)
        counters_free(data->counters);
    free(data->counters);
    data->counters = NULL;
}

void driver_free(struct driver *driver)
{
    for (size_t i = 0; i < driver->data.count; i++) {
        faro_data *data = driver->data.items[i];
        data_forget_counters(data);
        ARRAY_FREE(&data->members);
        ARRAY_FREE(&data->dataset.sizes);
        free(data);
    }
    ARRAY_FREE(&driver->data);
    buffer_free(&driver->shared);
    buffer_free(&driver->notes);
    job_spec_free(&driver->spec);
    task_end(&driver->task);
}
