/* A model of planning, and of a driver that runs in it: it makes a job's calls one by one, and
 * talks to the master as plan/driver.c does. */
#include "base/hash.h"
#include "parts.h"

static void encode_plan(struct sim *sim, const struct model_attempt *attempt, uint32_t number,
                        struct buffer *to)
{
    const struct sim_job *job = job_of(sim, attempt->tag);
    const struct model_job *model = job->model;
    struct model_step step = model->steps[number];
    uint64_t shared = value_digest(sim, attempt->driver.shared);
    struct fingerprint fingerprint = {.code = number + 1, .params = shared};
    for (uint32_t i = 0; i < step.edge_count; i++)
        fingerprint.input =
            hash_chain(fingerprint.input, attempt->driver.digests[step.edges[i].step]);
    struct job_spec spec = {
        .name = "model",
        .attachment = {(const char *)&shared, sizeof shared},
        .output = job->output,
        .maps = step.maps,
        .reducers = step.reducers,
        .layout = hash_chain(hash_chain(fingerprint.code, fingerprint.input), fingerprint.params),
        .driver = model->last_step ? "driver" : "",
        .step = number,
        .inputs = {step.edges, .count = step.edge_count},
        .needs_finishing = number == OUTPUT_STEP && model->needs_finishing,
        .joined_name = number == OUTPUT_STEP && model->joins_parts ? JOINED_NAME : ""};
    if (number == OUTPUT_STEP && model->empty_parts)
        must(!params_set(&spec.params, PARAM_LAZY_OUTPUT, "true", &(struct error){0}));
    struct input_plan input = {.splits.count = step.maps};
    must((input.splits.items = calloc(MAX_TASKS, sizeof *input.splits.items)));
    struct buffer encoded = {0}, sources = {0};
    buffer_printf(&sources,
                  "{\"revision\":%d,\"sizing\":0,"
                  "\"code\":{\"job\":{\"hash\":\"01\"}},\"inputs\":{}}%c",
                  sim->scenario->is_revised && job->settings.resume, 0);
    job_spec_encode(&spec, &encoded);
    job_plan_encode(buffer_bytes(&encoded), fingerprint, buffer_bytes(&sources),
                    faro_text("{\"event\":\"widths\"}"), &input, to);
    buffer_free(&encoded);
    buffer_free(&sources);
    free(input.splits.items);
    params_free(&spec.params);
}

static void ask(struct rank *rank, struct model_attempt *attempt, enum driver_request type,
                uint32_t step)
{
    static const char *const verbs[] = {"starts", "waits for", "fetches from", "releases"};
    struct model_driver *driver = &attempt->driver;
    struct buffer request = step_message_begin(rank->worker.term, REPORT_REQUEST, attempt->tag);
    trace(rank, "job %d: the driver %s step %u", (int)attempt->tag.job, verbs[type], step);
    attempt_id_encode(attempt->spec.id, &request);
    wire_put_string(&request, "");
    wire_put(&request, type);
    wire_put(&request, type == DRIVER_START ? driver->awaits == AWAITS_OUTCOME : step);
    if (type == DRIVER_START)
        encode_plan(rank->sim, attempt, step, &request);
    else if (type == DRIVER_FETCH)
        wire_put(&request, driver->partition);
    driver->awaited_step = step;
    link_send(rank, rank->worker.leader, &request);
    buffer_free(&request);
}

void driver_take_answer(struct rank *rank, struct model_attempt *attempt, struct wire answer)
{
    struct model_driver *driver = &attempt->driver;
    require(rank->sim, (driver->awaits == AWAITS_OUTCOME) == (answer.rest.size > 0),
            "the driver gets the wrong kind of answer");
    if (driver->awaits == AWAITS_OUTCOME)
        driver->digests[driver->awaited_step] = wire_get(&answer);
    driver->awaits = AWAITS_NOTHING;
}

/* A partition that is lost on the way is asked for again. */
static void fetch(struct rank *rank, struct model_attempt *attempt)
{
    struct model_driver *driver = &attempt->driver;
    struct partition_place place = driver->fetches;
    uint64_t digest = worker_fetch(rank, attempt->tag.job, place);
    if (digest) {
        value_add(&driver->shared, value_of(rank->sim, digest));
        driver->partition++;
    } else if (rank->links[place.holder].is_abandoned ||
               !rank->worker.steps[attempt->tag.job - 1][place.step]
                    .holdings[HOLDING_DATASET]
                    .is_open) {
        remark(rank, "the driver asks again");
    } else {
        return;
    }
    driver->fetches.step = 0;
    driver->awaits = AWAITS_NOTHING;
}

/* True if it has had to ask. */
static bool wait_for(struct rank *rank, struct model_attempt *attempt, uint32_t step)
{
    if (!step || attempt->driver.digests[step])
        return false;
    attempt->driver.awaits = AWAITS_OUTCOME;
    ask(rank, attempt, DRIVER_WAIT, step);
    return true;
}

/* False if the call is to be taken up again once the master has answered. */
static bool make_call(struct rank *rank, struct model_attempt *attempt, struct driver_call call)
{
    struct model_driver *driver = &attempt->driver;
    const struct model_step *step = &job_of(rank->sim, attempt->tag)->model->steps[call.step];
    switch (call.type) {
    case CALL_START:
    case CALL_RUN:
        for (uint32_t i = 0; i < step->edge_count; i++)
            if (wait_for(rank, attempt, step->edges[i].step))
                return false;
        driver->awaits = call.type == CALL_RUN ? AWAITS_OUTCOME : AWAITS_START;
        ask(rank, attempt, DRIVER_START, call.step);
        break;
    case CALL_WAIT:
        wait_for(rank, attempt, call.step);
        break;
    case CALL_READ:
        if (wait_for(rank, attempt, call.step))
            return false;
        if (driver->partition < model_partitions(step)) {
            driver->awaits = AWAITS_PARTITION;
            ask(rank, attempt, DRIVER_FETCH, call.step);
            return false;
        }
        driver->partition = 0;
        break;
    case CALL_RELEASE:
        rank->jobs[attempt->tag.job - 1].is_released[call.step] = true;
        ask(rank, attempt, DRIVER_RELEASE, call.step);
        break;
    case CALL_THINK:
        attempt->ends = rank->now + call.duration;
        break;
    }
    return true;
}

static bool finish(struct rank *rank, struct model_attempt *attempt)
{
    const struct model_job *model = job_of(rank->sim, attempt->tag)->model;
    for (uint32_t step = 1; step <= model->last_step; step++)
        if (wait_for(rank, attempt, step))
            return false;
    struct buffer plan = {0};
    encode_plan(rank->sim, attempt, OUTPUT_STEP, &plan);
    struct task_result result = {.damaged_map = NO_MAP, .product = buffer_bytes(&plan)};
    if (model->last_step)
        must(!counters_add_user(&result.outcome.counters, COUNTER_GROUP, "driver", 1,
                                &(struct error){0}));
    worker_report_result(rank, attempt, &result);
    buffer_free(&plan);
    return true;
}

bool driver_go_on(struct rank *rank, struct model_attempt *attempt)
{
    struct sim *sim = rank->sim;
    struct sim_job *job = job_of(sim, attempt->tag);
    struct model_driver *driver = &attempt->driver;
    if (driver->fetches.step)
        fetch(rank, attempt);
    while (!driver->awaits && rank->now >= attempt->ends) {
        if (job->driver_crashes < MAX_ATTEMPTS - 1 &&
            random_chance(&sim->random, sim->scenario->driver_crash_percent)) {
            job->driver_crashes++;
            remark(rank, "the driver crashes");
            worker_report_result(
                rank, attempt,
                &(struct task_result){.failed = true, .cause = "crashed", .damaged_map = NO_MAP});
            return true;
        }
        if (driver->call == job->model->call_count)
            return finish(rank, attempt);
        driver->call += make_call(rank, attempt, job->model->calls[driver->call]);
    }
    return false;
}
