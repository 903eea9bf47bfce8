#include "plan/driver.h"

#include "attempt/kept_input.h"
#include "base/units.h"
#include "format/listing.h"
#include "plan/job_library.h"

#define MAX_STEPS 1000000
#define MAX_RECORDS_READ (256 * MIB)
#define MAX_SHARED (256 * MIB)

struct faro_data {
    faro_values records; /* first, so that the iterator finds the rest */
    struct driver *driver;
    int argument; /* of the command line, or FARO_ALL_INPUTS, if `step` is 0 */

    uint32_t step;
    faro_type key_type, value_type;
    uint64_t digest;
    struct counters counters;
    ARRAY(uint64_t) part_sizes;
    struct buffer read; /* its records, once the driver has asked for them */
    size_t read_to;
};

struct driver {
    faro_task task;
    struct part_source source;
    const struct job_to_plan *chain;
    struct planning_host *host;
    struct job_spec spec; /* for its parameters */
    struct buffer shared;
    ARRAY(faro_data *) data;
    uint32_t steps;
    struct buffer *last_plan;
};

static struct driver *as_driver(faro_task *task, const char *function)
{
    if (!task->is_driver)
        faro_reject(task, "%s is for a job's .drive", function);
    else if (((struct driver *)task)->last_plan->size)
        faro_reject(task, "%s came after faro_finish, which ends a chain", function);
    task_step(task);
    return task->failed ? NULL : (struct driver *)task;
}

static void *fail(struct driver *driver, bool lacks_memory)
{
    if (lacks_memory)
        error_no_memory(&driver->task.error);
    task_failed(&driver->task);
    return NULL;
}

static faro_data *new_data(struct driver *driver)
{
    faro_data *data = calloc(1, sizeof *data);
    if (!data || !ARRAY_PUSH(&driver->data, data)) { /* NOLINT(bugprone-sizeof-expression) */
        free(data);
        return fail(driver, true);
    }
    data->driver = driver;
    return data;
}

faro_data *faro_input(faro_task *task, int argument)
{
    struct driver *driver = as_driver(task, "faro_input");
    if (!driver || argument < FARO_ALL_INPUTS || argument >= (int)driver->chain->input_count)
        return NULL;
    faro_data *data = new_data(driver);
    if (data)
        data->argument = argument;
    return data;
}

void faro_set_param(faro_task *task, const char *name, const char *value)
{
    struct driver *driver = as_driver(task, "faro_set_param");
    if (driver && params_set(&driver->spec.params, name, value, &task->error))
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
        fail(driver, true);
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

static void take_input(struct job_to_plan *job, const faro_data *input)
{
    if (input->argument != FARO_ALL_INPUTS) {
        job->inputs += input->argument;
        job->input_count = 1;
        job->first_argument = (uint32_t)input->argument;
    }
    job->input = (struct step_input){input->step, input->key_type, input->value_type};
}

static int find_job(const struct driver *driver, const char *name, const faro_data *input,
                    faro_job *job, struct error *error)
{
    struct job_spec spec = {.name = name ? name : COPYING_JOB,
                            .library = driver->chain->library,
                            .input = {input->step, input->key_type, input->value_type}};
    if (!name && !input->step)
        return error_permanent(error, "the driver names no job for its input files");
    if (job_of_spec(&spec, job, error))
        return -1;
    return strcmp(job->name, spec.name) ? error_permanent(error, "there is no job named %s", name)
                                        : 0;
}

/* With `step` 0, it is the last job. */
static int plan_link(struct driver *driver, const char *name, const faro_data *input, uint32_t step,
                     faro_job *job, struct buffer *plan)
{
    struct error *error = &driver->task.error;
    if (!input)
        return faro_reject(&driver->task, "the driver gave job %s no input", name ? name : "NULL");
    struct job_to_plan link = *driver->chain;
    struct params params = {0};
    struct input_plan parts = {0};
    link.job = job;
    link.driver = driver->chain->job->name;
    link.attachment = driver->spec.attachment;
    link.params = &params;
    link.step = step;
    link.parts = input->step ? &parts : NULL;
    take_input(&link, input);
    bool failed =
        find_job(driver, name, input, job, error) || choose_params(driver, &link, &params, error) ||
        (input->step && plan_kept_input(input->step, input->digest, input->part_sizes.items,
                                        input->part_sizes.count, &parts, error));
    if (!failed) {
        kept_input_begin(&driver->source, driver->host->store, input->part_sizes.count);
        failed = plan_loaded_job(&link, driver->host->status, plan, error);
        kept_input_end();
    }
    input_plan_free(&parts);
    params_free(&params);
    return failed ? task_failed(&driver->task) : 0;
}

/* Frees the question. */
static int ask(struct driver *driver, struct buffer *question, struct wire *answer)
{
    int status = driver->host->ask(driver->host, question, answer);
    buffer_free(question);
    return status ? faro_fail(&driver->task, "the driver lost touch with its rank") : 0;
}

faro_data *faro_run(faro_task *task, const char *name, faro_data *input)
{
    struct driver *driver = as_driver(task, "faro_run");
    if (driver && driver->steps == MAX_STEPS)
        faro_reject(task, "a chain can have at most %d jobs", MAX_STEPS);
    struct buffer question = {0};
    struct wire answer;
    faro_job job = {0};
    wire_put(&question, DRIVER_RUN);
    bool failed = task->failed ||
                  plan_link(driver, name, input, driver->steps + 1, &job, &question) ||
                  ask(driver, &question, &answer);
    buffer_free(&question);
    faro_data *data = failed ? NULL : new_data(driver);
    if (!data)
        return NULL;
    bool is_map_only = job.reducers == FARO_MAP_ONLY;
    data->step = ++driver->steps;
    data->argument = FARO_ALL_INPUTS;
    data->key_type = is_map_only ? job.key_type : job.output_key_type;
    data->value_type = is_map_only ? job.value_type : job.output_value_type;
    data->digest = wire_get(&answer);
    if (counters_decode(&data->counters, &answer, &task->error))
        return fail(driver, false);
    while (answer.rest.size)
        if (!ARRAY_PUSH(&data->part_sizes, wire_get(&answer)))
            return fail(driver, true);
    return data;
}

int faro_finish(faro_task *task, const char *name, faro_data *input)
{
    struct driver *driver = as_driver(task, "faro_finish");
    faro_job job = {0};
    return driver ? plan_link(driver, name, input, 0, &job, driver->last_plan) : -1;
}

/* ---- What a job left ---- */

int64_t faro_data_counter(const faro_data *data, const char *group, const char *name)
{
    json_t *groups = data ? counters_to_json(&data->counters, false) : NULL;
    int64_t value = json_integer_value(json_object_get(json_object_get(groups, group), name));
    json_decref(groups);
    return value;
}

static uint64_t size_of_files(const faro_data *data)
{
    struct driver *driver = data->driver;
    struct job_to_plan files = *driver->chain;
    take_input(&files, data);
    struct input_request request = input_request_of(&files, &driver->spec.params);
    struct input_plan listed = {0};
    if (list_input_files(&request, NULL, &listed, &driver->task.error))
        task_failed(&driver->task);
    uint64_t size = listed.total_bytes;
    input_plan_free(&listed);
    return size;
}

int64_t faro_data_size(const faro_data *data)
{
    if (!data || data->driver->task.failed)
        return 0;
    uint64_t size = data->step ? 0 : size_of_files(data);
    for (size_t i = 0; i < data->part_sizes.count; i++)
        size += data->part_sizes.items[i];
    return (int64_t)size;
}

static int fetch_part(struct part_source *source, uint32_t step, uint32_t part,
                      segment_list *segments, struct error *error)
{
    struct driver *driver = (struct driver *)((char *)source - offsetof(struct driver, source));
    struct wire answer;
    do {
        struct buffer question = {0};
        wire_put(&question, DRIVER_FETCH);
        wire_put(&question, step);
        wire_put(&question, part);
        if (ask(driver, &question, &answer))
            return error_set(error, "the driver lost touch with its rank");
    } while (wire_get(&answer));
    const char *refusal = wire_get_string(&answer);
    if (*refusal)
        return error_set(error, "cannot fetch the output of step %u: %s", step, refusal);
    segments_decode(segments, &answer);
    return answer.failed ? error_no_memory(error) : 0;
}

static int read_records(faro_data *data, struct error *error)
{
    struct driver *driver = data->driver;
    int status = 0;
    kept_input_begin(&driver->source, driver->host->store, 0);
    for (uint32_t part = 0; !status && part < data->part_sizes.count; part++) {
        if (!data->part_sizes.items[part] || (status = kept_input_open(data->step, part, error)))
            continue;
        for (struct record record; (status = kept_input_next(&record, error)) > 0;) {
            wire_put_bytes(&data->read, record.key);
            wire_put_bytes(&data->read, record.value);
        }
    }
    kept_input_end();
    return !status && data->read.failed ? error_no_memory(error) : status;
}

static bool next_record(faro_values *values)
{
    faro_data *data = (faro_data *)values;
    struct wire rest = {bytes_after(buffer_bytes(&data->read), data->read_to), false};
    values->current.key = wire_get_bytes(&rest);
    values->current.value = wire_get_bytes(&rest);
    data->read_to = data->read.size - (rest.failed ? 0 : rest.rest.size);
    return !rest.failed;
}

faro_values *faro_data_records(faro_data *data)
{
    static faro_data nothing = {.records.next = next_record};
    faro_task *task = data ? &data->driver->task : NULL;
    if (!task || task->failed)
        return &nothing.records;
    if (!data->step)
        faro_reject(task, "faro_data_records reads a job's output, not files; run a job over them");
    else if (faro_data_size(data) > (int64_t)MAX_RECORDS_READ)
        faro_reject(task, "faro_data_records reads at most %s, and step %u left %s",
                    format_size(MAX_RECORDS_READ).text, data->step,
                    format_size((uint64_t)faro_data_size(data)).text);
    else if (!data->read.size && read_records(data, &task->error))
        task_failed(task);
    data->records.next = next_record;
    data->read_to = 0;
    return task->failed ? &nothing.records : &data->records;
}

void faro_release(faro_data *data)
{
    if (!data || !data->step)
        return;
    struct buffer notice = {0};
    wire_put(&notice, DRIVER_RELEASE);
    wire_put(&notice, data->step);
    ask(data->driver, &notice, NULL);
    buffer_free(&data->read);
    data->read_to = 0;
}

/* ---- The driver's life ---- */

static void free_driver(struct driver *driver)
{
    for (size_t i = 0; i < driver->data.count; i++) {
        faro_data *data = driver->data.items[i];
        counters_free(&data->counters);
        ARRAY_FREE(&data->part_sizes);
        buffer_free(&data->read);
        free(data);
    }
    ARRAY_FREE(&driver->data);
    buffer_free(&driver->shared);
    job_spec_free(&driver->spec);
    task_end(&driver->task);
}

int drive_chain(const struct job_to_plan *chain, struct planning_host *host, struct buffer *plan,
                struct error *error)
{
    struct driver driver = {
        .source = {fetch_part}, .chain = chain, .host = host, .last_plan = plan};
    faro_task *task = &driver.task;
    bool failed = params_copy(&driver.spec.params, chain->params, &task->error) ||
                  task_begin(task, chain->job, &driver.spec, host->status);
    task->is_driver = true;
    task_step(task);
    failed = failed || task_call(task, "check", chain->job->check) ||
             task_call(task, "drive", chain->job->drive) ||
             (!plan->size && faro_reject(task, "the driver %s returned without calling faro_finish",
                                         chain->job->name));
    if (failed)
        *error = task->error;
    host->counters = task->counters;
    task->counters = (struct counters){0};
    free_driver(&driver);
    return failed ? -1 : 0;
}
