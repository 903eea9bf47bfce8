#include "plan/inputs.h"

#include "plan/first_records.h"

#include <stdio.h>

bool reads_files(const struct job_to_plan *job)
{
    for (size_t i = 0; i < job->dataset_count; i++)
        if (!job->datasets[i]->step)
            return true;
    return false;
}

bool reads_drivers_splits(const struct job_to_plan *job)
{
    for (size_t i = 0; i < job->dataset_count; i++)
        if (job->datasets[i]->splits)
            return true;
    return false;
}

struct input_request input_request_of(const struct job_to_plan *job, const struct dataset *files,
                                      const struct params *params)
{
    bool is_all = files->argument == FARO_ALL_INPUTS;
    uint32_t first = is_all ? 0 : (uint32_t)files->argument;
    return (struct input_request){job->arguments + first,
                                  is_all ? job->argument_count : 1,
                                  job->output,
                                  params,
                                  first,
                                  &job->earlier->files,
                                  job->destination};
}

/* Moves all of `more` to the end of the plan. False if memory ran out. */
static bool append_plan(struct input_plan *plan, struct input_plan *more)
{
    bool fits = true;
    for (size_t i = 0; fits && i < more->splits.count; i++) {
        more->splits.items[i].first += plan->ranges.count;
        fits = ARRAY_PUSH(&plan->splits, more->splits.items[i]);
    }
    for (size_t i = 0; fits && i < more->ranges.count; i++)
        fits = ARRAY_PUSH(&plan->ranges, more->ranges.items[i]);
    for (size_t i = 0; fits && i < more->files.count; i++)
        if ((fits = ARRAY_PUSH(&plan->files, more->files.items[i])))
            more->files.items[i].path = NULL;
    for (size_t i = 0; fits && i < more->referred.count; i++)
        if ((fits = ARRAY_PUSH(&plan->referred, more->referred.items[i])))
            more->referred.items[i].path = NULL;
    buffer_append(&plan->notes, more->notes.data, more->notes.size);
    plan->revision = MAX(plan->revision, more->revision);
    plan->total_bytes += more->total_bytes;
    plan->assumed_growth += more->assumed_growth;
    return fits && !more->notes.failed;
}

static int keep_wanted_splits(struct input_plan *plan, const struct params *params,
                              struct error *error)
{
    uint64_t skipped = 0, read = UINT64_MAX;
    if (params_get_count(params, PARAM_SPLITS_SKIPPED, &skipped, error) ||
        params_get_count(params, PARAM_SPLITS_READ, &read, error))
        return -1;
    skipped = MIN(skipped, plan->splits.count);
    plan->splits.count = MIN(read, plan->splits.count - skipped);
    for (size_t i = 0; skipped && i < plan->splits.count; i++)
        plan->splits.items[i] = plan->splits.items[skipped + i];
    return 0;
}

static struct input_plan empty_plan_like(const struct input_plan *plan)
{
    return (struct input_plan){.sizing = plan->sizing,
                               .samples_each_argument = plan->samples_each_argument,
                               .setup_bytes = plan->setup_bytes};
}

static int add_files(const struct job_to_plan *job, const struct dataset *files,
                     const struct input_format *format, const struct job_spec *spec,
                     struct input_plan *plan, struct error *error)
{
    const struct params *params = &spec->params;
    struct input_request request = input_request_of(job, files, params);
    struct input_plan more = empty_plan_like(plan);
    bool failed = format->plan(&request, &more, error) ||
                  keep_first_records(job->job, spec, format, &more, error) ||
                  keep_wanted_splits(&more, params, error) ||
                  (!append_plan(plan, &more) && error_no_memory(error));
    input_plan_free(&more);
    return failed ? -1 : 0;
}

/* The log lists an argument's files as a step has them, so those that it has twice, as in a join of
 * a table with itself, go under another number the second time. */
static int add_drivers_splits(const struct dataset *files, struct input_plan *plan,
                              struct error *error)
{
    struct input_plan more;
    int status = input_plan_copy(&more, files->splits, error);
    bool is_repeated = false;
    for (size_t i = 0; more.files.count && i < plan->files.count; i++)
        is_repeated |= plan->files.items[i].argument == more.files.items[0].argument;
    for (size_t i = 0; is_repeated && i < more.files.count; i++)
        more.files.items[i].argument = (uint32_t)files->argument;
    if (!status && !append_plan(plan, &more))
        status = error_no_memory(error);
    input_plan_free(&more);
    return status;
}

static bool add_edge(struct job_spec *spec, enum edge_kind kind, const struct dataset *from,
                     size_t partitions)
{
    return ARRAY_PUSH(&spec->inputs,
                      (struct edge){kind, from->step, from->argument, from->key_type,
                                    from->value_type, (uint32_t)partitions, spec->maps});
}

int plan_inputs(const struct job_to_plan *job, const struct input_format *format,
                struct input_plan *plan, struct job_spec *spec, struct error *error)
{
    for (size_t i = 0; i < job->dataset_count; i++) {
        const struct dataset *dataset = job->datasets[i];
        if (dataset->splits ? add_drivers_splits(dataset, plan, error)
                            : !dataset->step && add_files(job, dataset, format, spec, plan, error))
            return -1;
        for (size_t partition = 0; partition < dataset->sizes.count; partition++)
            if (!ARRAY_PUSH(&plan->splits, (struct input_split){.first = plan->ranges.count}))
                return error_no_memory(error);
        if (plan->splits.count > MAX_SPLITS)
            return error_permanent(error, "a job can have at most %d maps", MAX_SPLITS);
        if (!add_edge(spec, EDGE_ONE_TO_ONE, dataset, plan->splits.count - spec->maps))
            return error_no_memory(error);
        spec->maps = (uint32_t)plan->splits.count;
    }
    return !job->broadcast ||
                   add_edge(spec, EDGE_BROADCAST, job->broadcast, job->broadcast->sizes.count)
               ? 0
               : error_no_memory(error);
}

int plan_inputs_again(const struct job_to_plan *job, const struct input_format *format,
                      struct input_plan *plan, struct job_spec *spec, struct error *error)
{
    struct input_plan again = empty_plan_like(plan);
    spec->inputs.count = spec->maps = 0;
    int status = plan_inputs(job, format, &again, spec, error);
    /* The first plan's notes are the same, and .check has added to them. */
    struct buffer notes = again.notes;
    again.notes = plan->notes;
    plan->notes = notes;
    input_plan_free(plan);
    *plan = again;
    return status;
}

uint64_t bytes_in_memory(const struct job_to_plan *job)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < job->dataset_count; i++)
        bytes += dataset_size(job->datasets[i]);
    return bytes;
}

/* Stopped jobs have these hashes in their logs and checkpoints, so their form is fixed. */
static void fingerprint_partitions(const struct dataset *dataset, struct fingerprint *print)
{
    for (uint32_t partition = 0; partition < dataset->sizes.count; partition++) {
        char name[64];
        uint64_t size = dataset->sizes.items[partition];
        snprintf(name, sizeof name, PARTITION_NAME, dataset->step, partition);
        print->input = hash_chain_text(print->input, name);
        print->input = hash_chain(hash_chain(print->input, size), dataset->digest);
        print->params = hash_chain(print->params, size);
    }
}

void fingerprint_datasets(const struct job_to_plan *job, struct fingerprint *print)
{
    for (size_t i = 0; i < job->dataset_count; i++) {
        fingerprint_partitions(job->datasets[i], print);
        if (job->dataset_count > 1)
            print->params = hash_chain(hash_chain(print->params, job->datasets[i]->step),
                                       (uint64_t)job->datasets[i]->argument);
    }
    if (job->broadcast)
        print->params =
            hash_chain(hash_chain(print->params, job->broadcast->step), job->broadcast->digest);
}
