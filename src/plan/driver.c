#include "plan/driver.h"

#include "attempt/partition_input.h"
#include "base/units.h"
#include "format/listing.h"
#include "plan/inputs.h"
#include "plan/job_library.h"
#include "plan/planner.h"

#define MAX_UNION 1000
#define MAX_RECORDS_READ (256 * MIB)
#define MAX_SHARED (256 * MIB)

struct faro_data {
    faro_values records; /* first, so that the iterator finds the rest */
    struct driver *driver;
    ARRAY(faro_data *) members; /* of a union, those that it is made of; of any other, itself */

    struct dataset dataset;
    bool is_running; /* as far as the driver knows; until then it has no sizes or counters */
    struct counters counters;
    struct buffer read; /* its records, once the driver has asked for them */
    size_t read_to;
};

struct driver {
    faro_task task;
    struct partition_source source;
    const struct job_to_plan *chain;
    struct planning_host *host;
    struct job_spec spec; /* for its parameters */
    struct buffer shared;
    faro_data *broadcast;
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

/* NOLINTBEGIN(bugprone-sizeof-expression) */
static faro_data *new_data(struct driver *driver, struct dataset dataset)
{
    faro_data *data = calloc(1, sizeof *data);
    if (!data || !ARRAY_PUSH(&driver->data, data)) {
        free(data);
        return fail(driver, true);
    }
    data->driver = driver;
    data->dataset = dataset;
    return ARRAY_PUSH(&data->members, data) ? data : fail(driver, true);
}

faro_data *faro_input(faro_task *task, int argument)
{
    struct driver *driver = as_driver(task, "faro_input");
    if (!driver || argument < FARO_ALL_INPUTS || argument >= (int)driver->chain->argument_count)
        return NULL;
    return new_data(driver, (struct dataset){.argument = argument});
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
    if (first->members.count + second->members.count > MAX_UNION)
        faro_reject(task, "a union can have at most %d members", MAX_UNION);
    for (size_t a = 0; !task->failed && a < first->members.count; a++)
        for (size_t b = 0; b < second->members.count; b++)
            if (have_files_in_common(&first->members.items[a]->dataset,
                                     &second->members.items[b]->dataset))
                faro_reject(task, "a union cannot have an INPUT argument twice");
    faro_data *data = task->failed ? NULL : new_data(driver, (struct dataset){0});
    if (!data)
        return NULL;
    data->members.count = 0;
    for (size_t i = 0, split = first->members.count; i < split + second->members.count; i++)
        if (!ARRAY_PUSH(&data->members,
                        i < split ? first->members.items[i] : second->members.items[i - split]))
            return fail(driver, true);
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

/* ---- Talking to the master ---- */

static struct buffer begin_request(enum driver_request type, uint32_t number)
{
    struct buffer request = {0};
    wire_put(&request, type);
    wire_put(&request, number);
    return request;
}

/* Frees the request. */
static int ask(struct driver *driver, struct buffer *request, struct wire *answer)
{
    int status = driver->host->ask(driver->host, request, answer);
    buffer_free(request);
    return status ? faro_fail(&driver->task, "the driver lost touch with its rank") : 0;
}

static void take_outcome(faro_data *data, struct wire answer)
{
    data->is_running = false;
    data->dataset.digest = wire_get(&answer);
    if (counters_decode(&data->counters, &answer, &data->driver->task.error))
        fail(data->driver, false);
    while (answer.rest.size && !answer.failed)
        if (!ARRAY_PUSH(&data->dataset.sizes, wire_get(&answer)))
            fail(data->driver, true);
}

/* For the jobs that make it. False if there is no data, or the driver has failed. */
static bool wait_for(const faro_data *data)
{
    for (size_t i = 0; data && !data->driver->task.failed && i < data->members.count; i++) {
        faro_data *member = data->members.items[i];
        if (!member->is_running)
            continue;
        struct buffer request = begin_request(DRIVER_WAIT, member->dataset.step);
        struct wire answer;
        if (!ask(data->driver, &request, &answer))
            take_outcome(member, answer);
    }
    return data && !data->driver->task.failed;
}

static int fetch(struct partition_source *source, uint32_t step, uint32_t partition,
                 segment_list *segments, struct error *error)
{
    struct driver *driver = (struct driver *)((char *)source - offsetof(struct driver, source));
    struct wire answer;
    do {
        struct buffer request = begin_request(DRIVER_FETCH, step);
        wire_put(&request, partition);
        if (ask(driver, &request, &answer))
            return error_set(error, "the driver lost touch with its rank");
    } while (wire_get(&answer));
    const char *refusal = wire_get_string(&answer);
    if (*refusal)
        return error_set(error, "cannot fetch the output of step %u: %s", step, refusal);
    segments_decode(segments, &answer);
    return answer.failed ? error_no_memory(error) : 0;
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

static int plan_step(struct driver *driver, const char *name, const faro_data *input, uint32_t step,
                     faro_job *job, struct buffer *plan)
{
    struct error *error = &driver->task.error;
    if (!input)
        return faro_reject(&driver->task, "the driver gave job %s no input", name ? name : "NULL");
    if (!wait_for(input) || (driver->broadcast && !wait_for(driver->broadcast)))
        return -1;
    const struct dataset *datasets[MAX_UNION];
    for (size_t i = 0; i < input->members.count; i++)
        datasets[i] = &input->members.items[i]->dataset;
    struct params params = {0};
    struct job_to_plan link = *driver->chain;
    link.job = job;
    link.driver = driver->chain->job->name;
    link.attachment = driver->spec.attachment;
    link.params = &params;
    link.step = step;
    link.datasets = datasets;
    link.dataset_count = input->members.count;
    link.broadcast = driver->broadcast ? &driver->broadcast->dataset : NULL;
    link.source = &driver->source;
    bool failed = find_job(driver, name, input, job, error) ||
                  choose_params(driver, &link, &params, error) ||
                  plan_loaded_job(&link, driver->host->status, plan, error);
    params_free(&params);
    return failed ? task_failed(&driver->task) : 0;
}

static faro_data *start_step(faro_task *task, const char *name, faro_data *input, bool waits)
{
    struct driver *driver = as_driver(task, waits ? "faro_run" : "faro_start");
    if (driver && driver->steps == MAX_STEPS)
        faro_reject(task, "a chain can have at most %d jobs", MAX_STEPS);
    struct buffer request = begin_request(DRIVER_START, waits);
    struct wire answer;
    faro_job job = {0};
    bool failed = task->failed ||
                  plan_step(driver, name, input, driver->steps + 1, &job, &request) ||
                  ask(driver, &request, &answer);
    buffer_free(&request);
    if (failed)
        return NULL;
    bool is_map_only = job.reducers == FARO_MAP_ONLY;
    faro_data *data =
        new_data(driver, (struct dataset){++driver->steps, FARO_ALL_INPUTS,
                                          is_map_only ? job.key_type : job.output_key_type,
                                          .value_type = is_map_only ? job.value_type
                                                                    : job.output_value_type});
    if (data && waits)
        take_outcome(data, answer);
    else if (data)
        data->is_running = true;
    return task->failed ? NULL : data;
}

faro_data *faro_run(faro_task *task, const char *name, faro_data *input)
{
    return start_step(task, name, input, true);
}

faro_data *faro_start(faro_task *task, const char *name, faro_data *input)
{
    return start_step(task, name, input, false);
}

/* A job that nobody has waited for still counts, and may still fail. */
int faro_finish(faro_task *task, const char *name, faro_data *input)
{
    struct driver *driver = as_driver(task, "faro_finish");
    faro_job job = {0};
    for (size_t i = 0; driver && i < driver->data.count; i++)
        wait_for(driver->data.items[i]);
    return task->failed ? -1 : plan_step(driver, name, input, OUTPUT_STEP, &job, driver->last_plan);
}

/* ---- What a job left ---- */

int64_t faro_data_counter(const faro_data *data, const char *group, const char *name)
{
    if (!wait_for(data))
        return 0;
    int64_t total = 0;
    for (size_t i = 0; i < data->members.count; i++) {
        json_t *groups = counters_to_json(&data->members.items[i]->counters, false);
        total += json_integer_value(json_object_get(json_object_get(groups, group), name));
        json_decref(groups);
    }
    return total;
}

static uint64_t size_of_files(struct driver *driver, const struct dataset *files)
{
    struct input_request request = input_request_of(driver->chain, files, &driver->spec.params);
    struct input_plan listed = {0};
    if (list_input_files(&request, NULL, &listed, &driver->task.error))
        task_failed(&driver->task);
    uint64_t size = listed.total_bytes;
    input_plan_free(&listed);
    return size;
}

int64_t faro_data_size(const faro_data *data)
{
    if (!wait_for(data))
        return 0;
    uint64_t size = 0;
    for (size_t i = 0; !data->driver->task.failed && i < data->members.count; i++) {
        const struct dataset *dataset = &data->members.items[i]->dataset;
        size += dataset->step ? dataset_size(dataset) : size_of_files(data->driver, dataset);
    }
    return (int64_t)size;
}

static int read_records(struct driver *driver, const struct dataset *dataset, struct buffer *to,
                        struct error *error)
{
    if (!dataset->step)
        return error_permanent(
            error, "faro_data_records reads a job's output, not files; run a job over them");
    int status = 0;
    for (uint32_t i = 0; !status && i < dataset->sizes.count; i++) {
        segment_list segments = {0};
        struct partition_reader reader;
        partition_reader_open(&reader, driver->source.store, &segments);
        if (dataset->sizes.items[i] &&
            !(status = fetch(&driver->source, dataset->step, i, &segments, error))) {
            for (struct record record;
                 (status = partition_reader_next(&reader, &record, error)) > 0;) {
                wire_put_bytes(to, record.key);
                wire_put_bytes(to, record.value);
            }
        }
        partition_reader_close(&reader);
        ARRAY_FREE(&segments);
    }
    return !status && to->failed ? error_no_memory(error) : status;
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
    if (!wait_for(data))
        return no_values();
    faro_task *task = &data->driver->task;
    uint64_t size = 0;
    for (size_t i = 0; i < data->members.count; i++)
        size += dataset_size(&data->members.items[i]->dataset);
    if (size > MAX_RECORDS_READ)
        faro_reject(task, "faro_data_records reads at most %s, and step %u left %s",
                    format_size(MAX_RECORDS_READ).text, data->members.items[0]->dataset.step,
                    format_size(size).text);
    for (size_t i = 0, left = data->read.size ? 0 : data->members.count; !task->failed && i < left;
         i++)
        if (read_records(data->driver, &data->members.items[i]->dataset, &data->read, &task->error))
            task_failed(task);
    data->records.next = next_record;
    data->read_to = 0;
    return task->failed ? no_values() : &data->records;
}

void faro_release(faro_data *data)
{
    if (!data)
        return;
    for (size_t i = 0; i < data->members.count; i++) {
        struct buffer request = begin_request(DRIVER_RELEASE, data->members.items[i]->dataset.step);
        if (data->members.items[i]->dataset.step)
            ask(data->driver, &request, NULL);
        buffer_free(&request);
    }
    buffer_free(&data->read);
    data->read_to = 0;
}

/* ---- The driver's life ---- */

static void free_driver(struct driver *driver)
{
    for (size_t i = 0; i < driver->data.count; i++) {
        faro_data *data = driver->data.items[i];
        counters_free(&data->counters);
        ARRAY_FREE(&data->members);
        ARRAY_FREE(&data->dataset.sizes);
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
        .source = {host->store, fetch}, .chain = chain, .host = host, .last_plan = plan};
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
