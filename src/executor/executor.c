#include "executor/executor.h"

#include "api/job_kind.h"
#include "attempt/attempt.h"
#include "attempt/kept_input.h"
#include "base/clock.h"
#include "executor/channel.h"
#include "plan/job_library.h"
#include "plan/planner.h"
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
    uint64_t memory; /* for sorting and for the job's codecs */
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

static int send_result(struct executor *executor, const struct task_result *result,
                       const struct buffer *product)
{
    /* What the attempt printed must be in the pipe before the rank hears that it has ended. */
    fflush(NULL);
    struct buffer body = {.failed = product->failed};
    task_result_encode(result, &body);
    buffer_append(&body, product->data, product->size);
    int status = channel_send(&executor->channel, CHANNEL_RESULT, &body);
    buffer_free(&body);
    return status;
}

/* A submitted job's code runs where its client stood. */
static int enter_directory(struct wire *message, struct error *error)
{
    const char *directory = wire_get_string(message);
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

static int serve_plan(struct executor *executor)
{
    struct wire request = {buffer_bytes(&executor->task_message), false};
    struct planning_executor planning = {
        {executor->runner.status, &executor->store, .ask = ask_master}, &executor->channel};
    struct buffer plan = {0};
    struct error error = {0};
    struct task_result result = {.cause = error.message, .damaged_map = NO_MAP};
    result.failed =
        enter_directory(&request, &error) || plan_job(request.rest, &planning.host, &plan, &error);
    result.permanent = error.permanent;
    result.bad_path = error.bad_path;
    result.outcome.counters = planning.host.counters;
    int status = send_result(executor, &result, &plan);
    counters_free(&planning.host.counters);
    buffer_free(&plan);
    return status;
}

static int choose_codecs(struct executor *executor, struct error *error)
{
    const struct params *params = &executor->runner.spec.params;
    const struct codec *of_output;
    if (codec_for_map_output(params, &executor->host.codec, error) ||
        codec_for_output(params, &of_output, error))
        return -1;
    uint64_t for_codecs = codec_block_memory(executor->host.codec) + codec_file_memory(of_output);
    executor->runner.memory = executor->memory - MIN(for_codecs, executor->memory / 2);
    return 0;
}

/* Done at the first task, so that a failure has an attempt to be reported with. */
static int load_job(struct executor *executor, struct error *error)
{
    struct attempt_runner *runner = &executor->runner;
    if (executor->job_loaded)
        return 0;
    release_collector(runner);
    job_spec_free(&runner->spec);
    struct wire message = {buffer_bytes(&executor->job_message), false};
    if (enter_directory(&message, error) || job_spec_decode(&runner->spec, message.rest, error) ||
        job_of_spec(&runner->spec, &runner->job, error) || choose_codecs(executor, error) ||
        store_defaults_read(&executor->block_store.defaults, &runner->spec.params, error)) {
        /* It loaded where it was planned, so another host may do. */
        error->permanent = false;
        return -1;
    }
    shared_data_align(&runner->spec);
    executor->job_loaded = true;
    return 0;
}

static void crash(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
}

/* A map's input from an earlier step comes with its orders. */
struct given_part {
    struct part_source source;
    segment_list segments;
};

static int give_part(struct part_source *source, uint32_t step, uint32_t part,
                     segment_list *segments, struct error *error)
{
    (void)step, (void)part, (void)error;
    struct given_part *given = (struct given_part *)source;
    *segments = given->segments;
    given->segments = (segment_list){0};
    return 0;
}

static int run_attempt(struct attempt_runner *runner, const struct task_spec *spec,
                       struct task_result *result, segment_list *segments)
{
    faro_task *task = &runner->task;
    const struct job_kind *kind = job_kind_find(runner->spec.name, &runner->spec.params);
    if (task_begin(task, &runner->job, &runner->spec, runner->status))
        return -1;
    vfs_set_write_behind(spec->syncs);
    task->attempt = spec;
    task->scratch = runner->host->store->scratch_directory;
    task->spare_memory = kind ? runner->memory / 4 : 0;
    explain_begin(&runner->explanation, task, runner->host, runner->rank);
    struct given_part given = {.source = {give_part}};
    if (spec->source) {
        given.segments = *segments;
        *segments = (segment_list){0};
    }
    kept_input_begin(&given.source, runner->host->store, 0);
    int status = (spec->id.kind == TASK_MAP ? run_map : run_reduce)(runner, spec, result, segments);
    kept_input_end();
    ARRAY_FREE(&given.segments);
    if (kind)
        kind->end_attempt(task);
    /* A changed file may also be why the attempt failed. */
    struct error change;
    if (!watched_files_check(runner->spec.watched, spec->id.kind, &change) ||
        (status && !change.source_changed))
        return status;
    task->error = change;
    segments->count = 0;
    return -1;
}

static int64_t cpu_time_so_far(void)
{
    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    return clock_read(CLOCK_PROCESS_CPUTIME_ID) + children.ru_utime.tv_usec +
           children.ru_stime.tv_usec +
           (children.ru_utime.tv_sec + children.ru_stime.tv_sec) * SECOND;
}

static int serve_task(struct executor *executor)
{
    struct attempt_runner *runner = &executor->runner;
    faro_task *task = &runner->task;
    struct wire message = {buffer_bytes(&executor->task_message), false};
    struct task_spec spec;
    segment_list segments = {0};
    task_spec_decode(&spec, &message);
    segments_decode(&segments, &message);
    if (spec.crash)
        crash();

    int64_t cpu_before = cpu_time_so_far();
    struct task_result result = {.cause = task->error.message, .damaged_map = NO_MAP};
    result.failed = (message.failed && error_no_memory(&task->error)) ||
                    load_job(executor, &task->error) ||
                    run_attempt(runner, &spec, &result, &segments);
    result.permanent = result.failed && task->error.permanent;
    result.source_changed = result.failed && task->error.source_changed;
    result.outcome.counters = task->counters;
    runner->status->cpu = cpu_time_so_far() - cpu_before;

    struct buffer product = {0}, transcript = {0};
    explain_end(task, &transcript);
    result.transcript = result.failed || result.restored ? NULL : transcript.data;
    task_describe_side_inputs(task);
    result.side_inputs = buffer_bytes(&task->side_inputs);
    product.failed = transcript.failed || task->side_inputs.failed;
    segments_encode(&segments, &product);
    int status = send_result(executor, &result, &product);
    buffer_free(&product);
    buffer_free(&transcript);
    ARRAY_FREE(&segments);
    task_end(task);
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
        if (type == CHANNEL_PLAN) {
            status = keep_message(&executor->task_message, message) ? -1 : serve_plan(executor);
        } else if (type == CHANNEL_JOB) {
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
    executor->memory = wire_get(&setup);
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
    dup2(fds[EXECUTOR_PRINTED], STDOUT_FILENO);
    dup2(fds[EXECUTOR_PRINTED], STDERR_FILENO);
    close(fds[EXECUTOR_PRINTED]);
    /* A line printed just before a crash is the one that its author wants to see. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (!set_up(&executor, fds, count, &error))
        return serve(&executor) ? EXIT_FAILURE : EXIT_SUCCESS;
    fprintf(stderr, "%s\n", error.message);
    return EXIT_FAILURE;
}
