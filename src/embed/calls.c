/* The calls of faro/mpi.h, and the engine behind those of faro/chains.h. */
#include "embed/emitted.h"
#include "embed/held.h"
#include "embed/options.h"
#include "embed/step.h"
#include "faro/mpi.h"
#include "hdf5/library.h"
#include "net/guest.h"
#include "plan/param_check.h"
#include "vfs/vfs.h"

#include <locale.h>
#include <stdio.h>

static const struct driver_engine in_lockstep;

/* For faro_error, once the driver is gone. */
static _Thread_local struct error last_closed;

/* NULL for any other task, which then fails. */
static struct embedding *as_embedding(faro_task *task, const char *function)
{
    if (task && task->is_driver && ((struct driver *)task)->engine == &in_lockstep)
        return (struct embedding *)task;
    if (task)
        faro_reject(task, "%s is for a driver that faro_open made", function);
    return NULL;
}

/* ---- Around a collective call ---- */

struct call {
    struct embedding *embedding;
    locale_t locale; /* the program's */
    struct error error;
};

/* A program that checks nothing must not go on in silence with empty results. */
static void report_unless_asked(struct embedding *embedding)
{
    if (!embedding->was_reported && embedding_leads(embedding))
        fprintf(stderr, "faro: %s\n", embedding->driver.task.error.message);
    embedding->was_reported = true;
}

/* False if the call is to do nothing. Otherwise the ranks must meet, even if this one has failed.
 */
static bool enter(struct call *call, struct embedding *embedding, const char *function)
{
    if (!embedding)
        return false;
    faro_task *task = &embedding->driver.task;
    if (embedding->is_busy) {
        faro_reject(task_current(), "%s is collective, so a job's callback cannot call it",
                    function);
        return false;
    }
    if (mpi_has_ended()) {
        faro_reject(task, "%s came after MPI_Finalize", function);
        embedding->all_know = true;
    }
    if (embedding->all_know) {
        report_unless_asked(embedding);
        return false;
    }
    /* Numbers are read and written with a point, whatever the program has chosen for itself. */
    *call = (struct call){embedding, .locale = uselocale(embedding->c_locale)};
    embedding->is_busy = true;
    task_make_current(task);
    hdf5_share_with_program();
    return true;
}

static int meet_for(struct call *call, const char *function, uint64_t details)
{
    const faro_task *task = &call->embedding->driver.task;
    if (task->failed)
        call->error = task->error;
    return lockstep_meet_for(&call->embedding->ranks, task->failed ? -1 : 0,
                             hash_chain(hash_bytes(faro_text(function)), details), &call->error);
}

/* The status is that of all ranks. */
static int leave(struct call *call, int status)
{
    struct embedding *embedding = call->embedding;
    allowance_set(NULL);
    uselocale(call->locale);
    embedding->is_busy = false;
    if (!status)
        return 0;
    embedding->all_know = true;
    embedding->driver.task.error = call->error;
    return task_failed(&embedding->driver.task);
}

/* ---- Jobs ---- */

static uint64_t hash_request(const struct embedding *embedding, const struct job_to_plan *request,
                             const char *directory)
{
    uint64_t hash = hash_chain_text(embedding_hash_options(embedding), request->job->name);
    hash = hash_chain(hash_chain_text(hash, directory ? directory : ""),
                      hash_bytes(request->attachment));
    for (size_t i = 0; i < request->params->list.count; i++)
        hash = hash_chain_text(hash_chain_text(hash, request->params->list.items[i].name),
                               request->params->list.items[i].value);
    for (size_t i = 0; i < request->dataset_count; i++) {
        const struct dataset *dataset = request->datasets[i];
        hash = hash_chain(hash, dataset->step);
        if (!dataset->step && dataset->argument >= 0)
            hash = hash_chain_text(hash, request->arguments[dataset->argument]);
    }
    return hash_chain(hash, request->broadcast ? request->broadcast->step : 0);
}

/* Emitted records have no types of their own, so those of the job must fit them. */
static int check_emitted(const struct held_data *held, const char *name, const faro_job *job,
                         struct error *error)
{
    if (!name)
        return error_set(error, "emitted records need a job, which gives them their types");
    bool wants_other =
        held->has_longs ? job->value_type != FARO_LONG : job->value_type != FARO_DOUBLE;
    if (job->map || !(held->has_longs || held->has_doubles) || !wants_other ||
        job->value_type == FARO_NONE)
        return 0;
    return error_set(
        error, "job %s gets values from faro_emit_%s, so it needs .value_type = %s, or a .map",
        name, held->has_longs ? "long" : "double",
        type_name(held->has_longs ? FARO_LONG : FARO_DOUBLE));
}

static int check_input(struct embedding *embedding, const char *name, const faro_job *job,
                       const faro_data *input, struct error *error)
{
    const faro_data *broadcast = embedding->driver.broadcast;
    if (broadcast && held_check(broadcast, error))
        return error_prefix(error, "job %s cannot have its broadcast", job->name);
    if (broadcast)
        broadcast->held->was_read = true;
    for (size_t i = 0; i < input->members.count; i++) {
        struct held_data *held = input->members.items[i]->held;
        if (held_check(input->members.items[i], error))
            return error_prefix(error, "job %s cannot read its input", job->name);
        if (held && held->is_emitted && check_emitted(held, name, job, error))
            return -1;
        if (held)
            held->was_read = true;
    }
    return 0;
}

/* Its records would be missing from the job's output, and turn up in a later job's input. */
static int refuse_record(struct record_sink *sink, faro_bytes key, faro_bytes value)
{
    (void)sink, (void)key, (void)value;
    return faro_reject(task_current(),
                       "a callback emitted to the driver; it must emit to its task");
}

static void check_path(faro_task *task, const char *function, const char *path)
{
    if (!path || !*path)
        faro_reject(task, "%s needs a path", function);
    else if (vfs_scheme_of(path) == VFS_STORE)
        faro_reject(
            task,
            "%s cannot reach %s: the store is only for Faro's own ranks; copy it with faro fs",
            function, path);
}

static int run_job(struct embedding *embedding, const char *function, const char *name,
                   faro_data *input, const char *directory, faro_data **output)
{
    struct call call;
    if (!enter(&call, embedding, function))
        return -1;
    struct driver *driver = &embedding->driver;
    faro_task *task = &driver->task;
    struct driven_job job;
    job.params = (struct params){0};
    if (!task->failed && (driver_describe_job(driver, name, input,
                                              directory ? OUTPUT_STEP : driver->steps + 1, &job) ||
                          check_input(embedding, name, &job.definition, input, &task->error) ||
                          check_shared_params(&job.definition, &job.params, &task->error) ||
                          embedding_make_room(embedding, &task->error)))
        task_failed(task);
    int status = meet_for(&call, "a job",
                          task->failed ? 0 : hash_request(embedding, &job.request, directory));
    task->out.sink = &(struct record_sink){refuse_record};
    if (!status)
        status = step_run(embedding, &job, input, directory, output, &call.error);
    task->out.sink = &embedding->emitted.sink;
    params_free(&job.params);
    return leave(&call, status);
}

/* The program has one thread for it, so even faro_start runs the job at once. */
static faro_data *start(struct driver *driver, const char *name, faro_data *input, bool waits)
{
    faro_data *output = NULL;
    return run_job(embedding_of(driver), waits ? "faro_run" : "faro_start", name, input, NULL,
                   &output)
               ? NULL
               : output;
}

int faro_save(faro_task *task, const char *name, faro_data *input, const char *directory)
{
    struct embedding *embedding = as_embedding(task, "faro_save");
    if (embedding)
        check_path(task, "faro_save", directory);
    return run_job(embedding, "faro_save", name, input, directory, NULL);
}

static int refuse_finish(struct driver *driver, const char *name, faro_data *input)
{
    (void)name, (void)input;
    return faro_reject(&driver->task,
                       "faro_finish is for a job's .drive; here faro_save writes files");
}

static const struct driver_engine in_lockstep = {start, NULL, refuse_finish, held_read,
                                                 held_release};

/* ---- Input and options ---- */

faro_data *faro_emitted(faro_task *task)
{
    struct call call;
    if (!enter(&call, as_embedding(task, "faro_emitted"), "faro_emitted"))
        return NULL;
    faro_data *data =
        meet_for(&call, "faro_emitted", 0) ? NULL : emitted_take(call.embedding, &call.error);
    leave(&call, data ? 0 : -1);
    return data;
}

faro_data *faro_files(faro_task *task, const char *path)
{
    struct embedding *embedding = as_embedding(task, "faro_files");
    if (embedding)
        check_path(task, "faro_files", path);
    if (!embedding || task->failed)
        return NULL;
    char *copy = strdup(path);
    if (!copy || !ARRAY_PUSH(&embedding->paths, copy)) {
        free(copy);
        return driver_lacks_memory(&embedding->driver);
    }
    embedding->chain.arguments = (const char *const *)embedding->paths.items;
    embedding->chain.argument_count = embedding->paths.count;
    return faro_input(task, (int)embedding->paths.count - 1);
}

int faro_set_option(faro_task *task, const char *name, const char *value)
{
    struct embedding *embedding = as_embedding(task, "faro_set_option");
    if (!embedding || task->failed)
        return -1;
    return embedding_set_option(embedding, name ? name : "", value, &task->error)
               ? task_failed(task)
               : 0;
}

/* ---- The driver's life ---- */

faro_task *faro_open(MPI_Comm comm)
{
    static const faro_job program = {.name = "the program"};
    struct embedding *embedding = calloc(1, sizeof *embedding);
    if (!embedding)
        return NULL;
    struct driver *driver = &embedding->driver;
    faro_task *task = &driver->task;
    struct error error;
    driver->engine = &in_lockstep;
    driver->chain = &embedding->chain;
    if (task_begin(task, &program, &driver->spec, &embedding->drivers_status) ||
        (!(embedding->c_locale = newlocale(LC_ALL_MASK, "C", NULL)) &&
         error_no_memory(&task->error)))
        task_failed(task);
    task->is_driver = true;
    task_make_current(task);
    emitted_begin(embedding);
    if (lockstep_start(&embedding->ranks, comm, &error)) {
        embedding->all_know = true;
        faro_fail(task, "%s", error.message);
    }
    embedding->chain = (struct job_to_plan){.job = &program,
                                            .as_named = program.name,
                                            .code = &embedding->no_code,
                                            .earlier = &embedding->nothing_earlier,
                                            .output = "",
                                            .ranks = (uint32_t)embedding->ranks.world.size};
    return task;
}

static void free_embedding(struct embedding *embedding)
{
    emitted_free(embedding);
    held_free_all(embedding);
    driver_free(&embedding->driver);
    for (size_t i = 0; i < embedding->paths.count; i++)
        free(embedding->paths.items[i]);
    ARRAY_FREE(&embedding->paths);
    params_free(&embedding->options);
    free(embedding->sites);
    run_space_free(&embedding->space);
    if (!embedding->ranks.is_wrecked)
        run_store_close(&embedding->store);
    lockstep_stop(&embedding->ranks);
    if (embedding->c_locale)
        freelocale(embedding->c_locale);
    free(embedding);
}

/* After MPI_Finalize, as from a destructor, there is nobody to meet and nothing amiss. */
int faro_close(faro_task *task)
{
    struct embedding *embedding = as_embedding(task, "faro_close");
    struct call call;
    if (embedding && !mpi_has_ended() && enter(&call, embedding, "faro_close"))
        leave(&call, meet_for(&call, "faro_close", 0));
    if (!embedding || embedding->is_busy)
        return -1;
    bool failed = task->failed;
    last_closed = failed ? task->error : (struct error){0};
    if (failed)
        report_unless_asked(embedding);
    free_embedding(embedding);
    return failed ? -1 : 0;
}

const char *faro_error(faro_task *task)
{
    if (!task)
        return *last_closed.message ? last_closed.message : NULL;
    struct embedding *embedding = as_embedding(task, "faro_error");
    if (embedding && task->failed)
        embedding->was_reported = true;
    return task->failed ? task->error.message : NULL;
}
