#include "plan/chain.h"

#include "attempt/partition_input.h"
#include "base/units.h"
#include "plan/driver.h"
#include "plan/planner.h"

#define MAX_RECORDS_READ (256 * MIB)

struct chain_driver {
    struct driver base;
    struct partition_source source;
    struct planning_host *host;
    struct buffer *last_plan;
};

static struct chain_driver *as_chain(struct driver *driver)
{
    return (struct chain_driver *)driver;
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
    struct planning_host *host = as_chain(driver)->host;
    int status = host->ask(host, request, answer);
    buffer_free(request);
    return status ? faro_fail(&driver->task, "the driver lost touch with its rank") : 0;
}

static void take_outcome(faro_data *data, struct wire answer)
{
    faro_task *task = &data->driver->task;
    data->is_running = false;
    data->dataset.digest = wire_get(&answer);
    if (!(data->counters = allocate_zeroed(sizeof *data->counters, &task->error)) ||
        counters_decode(data->counters, &answer, &task->error))
        task_failed(task);
    while (!task->failed && answer.rest.size && !answer.failed)
        if (!ARRAY_PUSH(&data->dataset.sizes, wire_get(&answer)))
            driver_lacks_memory(data->driver);
}

static void wait_for_step(faro_data *data)
{
    struct buffer request = begin_request(DRIVER_WAIT, data->dataset.step);
    struct wire answer;
    if (!ask(data->driver, &request, &answer))
        take_outcome(data, answer);
}

static int fetch(struct partition_source *source, uint32_t step, uint32_t partition,
                 segment_list *segments, struct error *error)
{
    struct driver *driver =
        (struct driver *)((char *)source - offsetof(struct chain_driver, source));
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

/* ---- Steps ---- */

static int plan_step(struct driver *driver, const char *name, const faro_data *input, uint32_t step,
                     struct driven_job *job, struct buffer *plan)
{
    int status = driver_describe_job(driver, name, input, step, job);
    job->request.source = &as_chain(driver)->source;
    if (!status && plan_loaded_job(&job->request, driver->task.status, plan, &driver->task.error))
        status = task_failed(&driver->task);
    params_free(&job->params);
    return status;
}

static faro_data *start_step(struct driver *driver, const char *name, faro_data *input, bool waits)
{
    if (driver->steps == MAX_STEPS)
        faro_reject(&driver->task, "a chain can have at most %d jobs", MAX_STEPS);
    struct buffer request = begin_request(DRIVER_START, waits);
    struct wire answer;
    struct driven_job job;
    bool failed = driver->task.failed ||
                  plan_step(driver, name, input, driver->steps + 1, &job, &request) ||
                  ask(driver, &request, &answer);
    buffer_free(&request);
    faro_data *data = failed ? NULL : driver_add_output(driver, &job.definition);
    if (data && waits)
        take_outcome(data, answer);
    else if (data)
        data->is_running = true;
    return driver->task.failed ? NULL : data;
}

/* A job that nobody has waited for still counts, and may still fail. */
static int finish(struct driver *driver, const char *name, faro_data *input)
{
    struct driven_job job;
    for (size_t i = 0; i < driver->data.count; i++)
        driver_wait(driver->data.items[i]);
    driver->has_finished = !driver->task.failed && !plan_step(driver, name, input, OUTPUT_STEP,
                                                              &job, as_chain(driver)->last_plan);
    return driver->has_finished ? 0 : -1;
}

int driver_start_last_job(faro_task *task)
{
    struct driver *driver = (struct driver *)task;
    const struct buffer *plan = as_chain(driver)->last_plan;
    struct buffer request = begin_request(DRIVER_START, true);
    buffer_append(&request, plan->data, plan->size);
    return ask(driver, &request, NULL);
}

/* ---- What a step left ---- */

struct fetched_records {
    faro_values values;
    struct buffer all;
    size_t read_to;
};

static int fetch_records(struct partition_source *source, const struct dataset *dataset,
                         struct buffer *to, struct error *error)
{
    int status = 0;
    for (uint32_t i = 0; !status && i < dataset->sizes.count; i++) {
        segment_list segments = {0};
        struct partition_reader reader;
        partition_reader_open(&reader, source->store, &segments);
        if (dataset->sizes.items[i] &&
            !(status = fetch(source, dataset->step, i, &segments, error))) {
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
    struct fetched_records *records = (struct fetched_records *)values;
    struct wire rest = {bytes_after(buffer_bytes(&records->all), records->read_to), false};
    values->current.key = wire_get_bytes(&rest);
    values->current.value = wire_get_bytes(&rest);
    records->read_to = records->all.size - (rest.failed ? 0 : rest.rest.size);
    return !rest.failed;
}

static faro_values *read_data(faro_data *data)
{
    faro_task *task = &data->driver->task;
    uint64_t size = 0;
    for (size_t i = 0; i < data->members.count; i++)
        size += dataset_size(&data->members.items[i]->dataset);
    if (size > MAX_RECORDS_READ)
        faro_reject(task, "faro_data_records reads at most %s, and step %u left %s",
                    format_size(MAX_RECORDS_READ).text, data->members.items[0]->dataset.step,
                    format_size(size).text);
    struct fetched_records *records = (struct fetched_records *)data->records;
    if (!records && !(records = calloc(1, sizeof *records)))
        return driver_lacks_memory(data->driver);
    data->records = &records->values;
    for (size_t i = 0, left = records->all.size ? 0 : data->members.count;
         !task->failed && i < left; i++)
        if (fetch_records(&as_chain(data->driver)->source, &data->members.items[i]->dataset,
                          &records->all, &task->error))
            task_failed(task);
    records->values.next = next_record;
    records->read_to = 0;
    return task->failed ? NULL : &records->values;
}

/* A pass that is under way finds no more. */
static void drop_records(faro_data *data)
{
    struct fetched_records *records = (struct fetched_records *)data->records;
    if (records) {
        buffer_free(&records->all);
        records->read_to = 0;
    }
}

static void release(faro_data *data)
{
    for (size_t i = 0; i < data->members.count; i++) {
        struct buffer request = begin_request(DRIVER_RELEASE, data->members.items[i]->dataset.step);
        if (data->members.items[i]->dataset.step)
            ask(data->driver, &request, NULL);
        buffer_free(&request);
    }
    drop_records(data);
}

/* ---- The driver's life ---- */

static const struct driver_engine through_master = {start_step, wait_for_step, finish, read_data,
                                                    release};

int drive_chain(const struct job_to_plan *chain, struct planning_host *host, struct buffer *plan,
                struct error *error)
{
    struct chain_driver whole = {
        {.engine = &through_master, .chain = chain}, {host->store, .fetch = fetch}, host, plan};
    struct driver *driver = &whole.base;
    faro_task *task = &driver->task;
    bool failed = params_copy(&driver->spec.params, chain->params, &task->error) ||
                  task_begin(task, chain->job, &driver->spec, host->status);
    task->is_driver = true;
    task->scratch = host->store->scratch_directory;
    task_step(task);
    failed = failed || task_call(task, "check", chain->job->check) ||
             task_call(task, "drive", chain->job->drive) ||
             (!plan->size && faro_reject(task, "the driver %s returned without calling faro_finish",
                                         chain->job->name));
    if (failed)
        *error = task->error;
    host->counters = task->counters;
    task->counters = (struct counters){0};
    for (size_t i = 0; i < driver->data.count; i++) {
        drop_records(driver->data.items[i]);
        free(driver->data.items[i]->records);
    }
    driver_free(driver);
    return failed ? -1 : 0;
}
