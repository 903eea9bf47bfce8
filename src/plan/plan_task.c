#include "plan/plan_task.h"

#include "api/job_kind.h"
#include "attempt/explain.h"
#include "format/files/region.h"
#include "plan/chain.h"
#include "plan/job_library.h"
#include "plan/open_tasks.h"
#include "plan/param_check.h"
#include "plan/planner.h"

struct loaded_job {
    faro_job job;
    struct buffer library, attachment;
    bool added_debugging;
    struct code_files code;
};

/* A source compiles to other bytes once faro_job has grown. A job of the first release keeps the
 * library that it had, since its fingerprints and checkpoints carry that one's hash. */
static void rebuild_as_at_first(const struct job_request *request,
                                const struct earlier_plan *earlier, struct buffer *library)
{
    if (earlier->sizing != SIZING_OF_FIRST_RELEASE || !ends_with(request->job, ".c"))
        return;
    if (job_library_build(request->job, FIRST_FIELDS, library, &(struct error){0}) ||
        (earlier->library &&
         hash_chain(request->program, hash_bytes(buffer_bytes(library))) != earlier->library))
        buffer_truncate(library, 0);
}

static int refuse_shipped_output(const struct code_files *code, const char *destination,
                                 struct error *error)
{
    struct region replaced = region_at(destination);
    int status = 0;
    for (size_t i = 0; !status && replaced.exists && i < code->list.count; i++) {
        const struct code_file *file = &code->list.items[i];
        struct vfs_status found;
        if (file->is_shipped && !vfs_stat(file->path, &found, &(struct error){0}) &&
            region_holds_target(&replaced, file->path, &found))
            status = error_permanent(
                error, "the shipped file %s is also the output, which the job would replace",
                file->path);
    }
    region_free(&replaced);
    return status;
}

static int load_job(const struct job_request *request, const struct earlier_plan *earlier,
                    struct loaded_job *loaded, struct error *error)
{
    const char *job = request->job;
    const struct params *params = &request->params;
    const struct job_kind *kind = job_kind_find(job, params);
    if ((kind && kind->attach && kind->attach(params, &loaded->attachment, &loaded->code, error)) ||
        refuse_shipped_output(&loaded->code, request->destination, error))
        return -1;
    const char *given = params_get(params, PARAM_GIVEN_LIBRARY);
    if (!given)
        rebuild_as_at_first(request, earlier, &loaded->library);
    loaded->added_debugging = !loaded->library.size && is_job_file(job) && !ends_with(job, ".so");
    if (given && vfs_read_file(given, &loaded->library, error))
        return -1;
    return job_library_open(job, params, &loaded->library, &loaded->job, error);
}

static int take_given_input(const struct params *params, struct planned_files *files,
                            struct error *error)
{
    const char *given = params_get(params, PARAM_GIVEN_INPUT);
    struct buffer list = {0};
    if (!given)
        return 0;
    bool failed = vfs_read_file(given, &list, error) ||
                  planned_files_decode(files, buffer_bytes(&list), error);
    files->are_all = true;
    buffer_free(&list);
    return failed ? -1 : 0;
}

static int plan_request(const struct job_request *request, struct planning_host *host,
                        struct buffer *plan, struct error *error)
{
    struct loaded_job loaded = {0};
    struct earlier_plan earlier = {0};
    const struct dataset all_inputs = {.argument = FARO_ALL_INPUTS}, *datasets = &all_inputs;
    bool failed = earlier_plan_decode(&earlier, request->earlier, error) ||
                  take_given_input(&request->params, &earlier.files, error) ||
                  load_job(request, &earlier, &loaded, error) ||
                  check_job_params(&loaded.job, request->job, &request->params, error) ||
                  explain_check_job(&loaded.job, &request->params, error);
    struct job_to_plan job = {.job = &loaded.job,
                              .library = buffer_bytes(&loaded.library),
                              .attachment = buffer_bytes(&loaded.attachment),
                              .added_debugging = loaded.added_debugging,
                              .program = request->program,
                              .as_named = request->job,
                              .code = &loaded.code,
                              .earlier = &earlier,
                              .arguments = request->inputs.items,
                              .argument_count = request->inputs.count,
                              .datasets = &datasets,
                              .dataset_count = 1,
                              .source = &(struct partition_source){.store = host->store},
                              .output = request->output,
                              .destination = request->destination,
                              .params = &request->params,
                              .asked = &request->params};
    failed = failed || (loaded.job.drive ? drive_chain(&job, host, plan, error)
                                         : plan_loaded_job(&job, host->status, plan, error));
    buffer_free(&loaded.library);
    buffer_free(&loaded.attachment);
    code_files_free(&loaded.code);
    planned_files_free(&earlier.files);
    return failed ? -1 : 0;
}

int plan_job(faro_bytes encoded, struct planning_host *host, struct buffer *plan,
             struct error *error)
{
    struct job_request request = {0};
    int status = job_request_decode(&request, encoded, error);
    const struct job_kind *kind = status ? NULL : job_kind_find(request.job, &request.params);
    if (kind && kind->self_recording)
        status = plan_open_tasks(kind->self_recording, &request, plan, error);
    else if (!status)
        status = plan_request(&request, host, plan, error);
    job_request_free(&request);
    return status;
}
