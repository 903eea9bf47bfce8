#include "executor/executor.h"

#include "base/clock.h"
#include "executor/channel.h"
#include "executor/runner.h"
#include "plan/plan_task.h"
#include "store/client/client.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

struct executor {
    struct run_host host;
    struct channel channel;
    struct run_store store;
    struct store_client block_store;
    struct attempt_runner runner;
    struct buffer job_message, task_message;
    bool job_loaded;
};

static int send_number(struct executor *executor, enum channel_message type, uint64_t number)
{
    struct buffer body = {0};
    wire_put(&body, number);
    int status = channel_send(&executor->channel, type, &body);
    buffer_free(&body);
    return status;
}

static int ask_for_grant(struct run_host *host, uint64_t size, struct extent *granted,
                         struct error *error)
{
    struct executor *executor = (struct executor *)host;
    enum channel_message type;
    struct wire reply;
    if (send_number(executor, CHANNEL_GRANT, size) ||
        channel_receive(&executor->channel, &type, &reply) <= 0 || type != CHANNEL_GRANTED)
        return error_set(error, "the executor lost touch with its rank");
    *granted = extent_decode(&reply);
    return granted->size ? 0 : error_set(error, "%s", wire_get_string(&reply));
}

static void trim_grant(struct run_host *host, uint64_t unused)
{
    send_number((struct executor *)host, CHANNEL_TRIM, unused);
}

static int send_result(struct executor *executor, struct task_result *result,
                       const struct buffer *product)
{
    /* What the attempt printed must be in the pipe before the rank hears that it has ended. */
    fflush(NULL);
    struct buffer body = {.failed = product->failed};
    result->product = buffer_bytes(product);
    task_result_encode(result, &body);
    indexes_encode(&executor->runner.output, &body);
    ARRAY_FREE(&executor->runner.output);
    int status = channel_send(&executor->channel, CHANNEL_RESULT, &body);
    buffer_free(&body);
    return status;
}

/* A submitted job's code runs where its client stood. */
static int enter_directory(const char *directory, struct error *error)
{
    return *directory && chdir(directory) ? error_system(error, "cannot enter %s", directory) : 0;
}

struct planning_executor {
    struct planning_host host;
    struct channel *channel;
};

static int ask_master(struct planning_host *host, const struct buffer *question,
                      struct wire *answer)
{
    struct channel *channel = ((struct planning_executor *)host)->channel;
    unsigned type;
    fflush(NULL);
    if (channel_send(channel, answer ? CHANNEL_QUESTION : CHANNEL_NOTICE, question))
        return -1;
    return !answer || (channel_receive(channel, &type, answer) > 0 && type == CHANNEL_ANSWER) ? 0
                                                                                              : -1;
}

static int run_plan(struct executor *executor, const struct task_spec *spec, struct buffer *plan)
{
    faro_task *task = &executor->runner.task;
    struct planning_executor planning = {
        {executor->runner.status, &executor->store, .ask = ask_master}, &executor->channel};
    allow_codecs_afresh(&executor->runner);
    int status = plan_job(spec->input, &planning.host, plan, &task->error);
    task->counters = planning.host.counters;
    return status;
}

/* Done at the first task, so that a failure has an attempt to be reported with. */
static int load_job(struct executor *executor, struct error *error)
{
    struct attempt_runner *runner = &executor->runner;
    if (executor->job_loaded)
        return 0;
    if (runner_load_job(runner, buffer_bytes(&executor->job_message), error) ||
        store_defaults_read(&executor->block_store.defaults, &runner->spec.params, error)) {
        /* It loaded where it was planned, so another host may do. */
        error->permanent = false;
        return -1;
    }
    executor->job_loaded = true;
    return 0;
}

static void crash(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
}

static int64_t cpu_time_so_far(void)
{
    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    return clock_read(CLOCK_PROCESS_CPUTIME_ID) + children.ru_utime.tv_usec +
           children.ru_stime.tv_usec +
           (children.ru_utime.tv_sec + children.ru_stime.tv_sec) * SECOND;
}

static int run_task(struct executor *executor, const struct task_spec *spec,
                    struct task_input *input, struct task_result *result, struct buffer *product)
{
    struct attempt_runner *runner = &executor->runner;
    struct error *error = &runner->task.error;
    if (spec->crash)
        crash();
    if (enter_directory(spec->conditions.directory, error))
        return -1;
    if (spec->id.kind == TASK_PLAN)
        return run_plan(executor, spec, product);
    return load_job(executor, error) ? -1 : runner_run_task(runner, spec, input, result, product);
}

static int serve_task(struct executor *executor)
{
    faro_task *task = &executor->runner.task;
    struct wire message = {buffer_bytes(&executor->task_message), false};
    struct task_spec spec;
    struct task_input input = {0};
    task_spec_decode(&spec, &message);
    segments_decode(&input.own, &message);
    segments_decode(&input.broadcast, &message);

    int64_t cpu_before = cpu_time_so_far();
    struct buffer product = {0}, transcript = {0};
    struct task_result result = {.cause = task->error.message, .damaged_map = NO_MAP};
    *task = (faro_task){0};
    result.failed = (message.failed && error_no_memory(&task->error)) ||
                    run_task(executor, &spec, &input, &result, &product);
    result.permanent = result.failed && task->error.permanent;
    result.bad_path = result.failed && task->error.bad_path;
    result.source_changed = result.failed && task->error.source_changed;
    result.outcome.counters = task->counters;
    executor->runner.status->cpu = cpu_time_so_far() - cpu_before;

    explain_end(task, &transcript);
    result.transcript = result.failed || result.restored ? NULL : transcript.data;
    result.side_inputs = buffer_bytes(&executor->runner.side_inputs);
    product.failed |= transcript.failed || executor->runner.side_inputs.failed;
    int status = send_result(executor, &result, &product);
    buffer_free(&product);
    buffer_free(&transcript);
    task_input_free(&input);
    /* A failure may have left what is cached half made. */
    if (result.failed)
        job_cache_empty(&executor->runner.cache);
    attempt_free(&executor->runner);
    return status;
}

/* The channel's buffer is reused for grants, so what must last is copied. */
static int keep_message(struct buffer *kept, struct wire message)
{
    buffer_truncate(kept, 0);
    buffer_append(kept, message.rest.data, message.rest.size);
    return kept->failed ? -1 : 0;
}

static int serve(struct executor *executor)
{
    enum channel_message type;
    int status = 0;
    for (struct wire message;
         !status && channel_receive(&executor->channel, &type, &message) > 0;) {
        if (type == CHANNEL_JOB) {
            executor->job_loaded = false;
            status = keep_message(&executor->job_message, message);
        } else {
            status = keep_message(&executor->task_message, message) ? -1 : serve_task(executor);
        }
    }
    return status;
}

static int set_up(struct executor *executor, const int *fds, size_t count, struct error *error)
{
    struct attempt_runner *runner = &executor->runner;
    enum channel_message type;
    struct wire setup;
    if (channel_receive(&executor->channel, &type, &setup) <= 0 || type != CHANNEL_SETUP)
        return error_set(error, "the executor got no set-up");
    runner->rank = (uint32_t)wire_get(&setup);
    runner->slot = (uint32_t)wire_get(&setup);
    runner->slot_memory.budget = wire_get(&setup);
    runner->slot_memory.slots = (uint32_t)wire_get(&setup);
    executor->block_store.channel.fd = fds[EXECUTOR_BLOCK_STORE];
    if (wire_get(&setup))
        store_client_use(&executor->block_store);
    runner->status = mmap(NULL, sizeof *runner->status, PROT_READ | PROT_WRITE, MAP_SHARED,
                          fds[EXECUTOR_STATUS], 0);
    if (runner->status == MAP_FAILED)
        return error_system(error, "cannot map the executor's status");
    close(fds[EXECUTOR_STATUS]);
    executor->host = (struct run_host){.store = &executor->store,
                                       .grant = ask_for_grant,
                                       .trim = trim_grant,
                                       .activity = &runner->status->activity};
    runner->host = &executor->host;
    return run_store_attach(&executor->store, fds + EXECUTOR_STORE,
                            (uint32_t)(count - EXECUTOR_STORE), wire_get_string(&setup), error);
}

int executor_main(const int *fds, size_t count)
{
    static struct executor executor;
    struct error error;
    executor.channel.fd = fds[EXECUTOR_CHANNEL];
    /* A line printed just before a crash is the one that its author wants to see. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (!set_up(&executor, fds, count, &error))
        return serve(&executor) ? EXIT_FAILURE : EXIT_SUCCESS;
    fprintf(stderr, "%s\n", error.message);
    return EXIT_FAILURE;
}
