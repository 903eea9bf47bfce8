#include "follow/job.h"

#include "api/job_kind.h"
#include "base/hash.h"
#include "base/json_text.h"
#include "format/continuable.h"
#include "format/formats.h"
#include "kv/continuing.h"
#include "kv/parameters.h"
#include "plan/job_library.h"
#include "plan/param_check.h"
#include "plan/planner.h"
#include "vfs/private_directory.h"

/* ---- Identity ---- */

/* By content alone, so that the scripts may move. */
static int hash_code(const struct followed_job_code *job, uint64_t *hash, struct error *error)
{
    const struct job_request *request = job->request;
    const struct job_kind *kind = job_kind_find(request->job, &request->params);
    struct buffer attachment = {0};
    struct code_files code = {0};
    int status =
        kind && kind->attach ? kind->attach(&request->params, &attachment, &code, error) : 0;
    *hash = job->library.size ? job_library_hash_code(buffer_bytes(&job->library))
                              : hash_chain_text(request->program, request->job);
    for (size_t i = 0; i < code.list.count; i++)
        if (code.list.items[i].runs && code.list.items[i].hash != EMPTY_CODE_HASH)
            *hash += code.list.items[i].hash;
    buffer_free(&attachment);
    code_files_free(&code);
    return status;
}

static bool can_change_answer(const struct job_kind *kind, const char *name)
{
    const char *const others[] = {PARAM_REDUCERS,
                                  PARAM_MAPS,
                                  PARAM_SPLIT_MAX,
                                  PARAM_SPLIT_MIN,
                                  PARAM_KV_KEEP,
                                  PARAM_KV_RANGE_SIZE,
                                  PARAM_RECORD_LIMIT,
                                  PARAM_OUTPUT_FORMAT,
                                  kind ? kind->mark : NULL,
                                  kind ? kind->code_parameter : NULL};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (others[i] && !strcmp(name, others[i]))
            return false;
    return !starts_with(name, PARAM_PRIVATE);
}

static uint64_t hash_inputs(const struct job_request *request)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < request->inputs.count; i++) {
        char *absolute = vfs_absolute(request->inputs.items[i], &(struct error){0});
        hash = hash_chain_text(hash, absolute ? absolute : request->inputs.items[i]);
        free(absolute);
    }
    return hash;
}

/* Only hashes, since a value may be a command with a secret. */
static int take_identity(struct followed_job_code *job, struct error *error)
{
    const struct job_request *request = job->request;
    const struct job_kind *kind = job_kind_find(request->job, &request->params);
    const char *format = params_get(&job->of_batch, PARAM_OUTPUT_FORMAT);
    uint64_t code;
    if (hash_code(job, &code, error))
        return -1;
    json_t *parameters = json_object();
    bool fits = true;
    for (size_t i = 0; i < request->params.list.count; i++) {
        const struct param *param = &request->params.list.items[i];
        json_t *name = json_text(param->name);
        if (can_change_answer(kind, param->name))
            fits &= !json_object_set_new(parameters, json_string_value(name),
                                         json_hash(hash_bytes(faro_text(param->value))));
        json_decref(name);
    }
    job->identity = json_pack("{so so ss so}", "code", json_hash(code), "input",
                              json_hash(hash_inputs(request)), "format", format ? format : "",
                              "parameters", parameters);
    return fits && job->identity ? 0 : error_no_memory(error);
}

int followed_job_check_code(const struct followed_job_code *job, struct error *error)
{
    uint64_t code;
    if (job->library.size)
        return 0;
    if (hash_code(job, &code, error))
        return -1;
    return code == hash_field(job->identity, "code")
               ? 0
               : error_permanent(error,
                                 "the job's code has changed; --resume=force carries on with "
                                 "the new code, and --overwrite starts anew");
}

static const char *find_other_value(json_t *parameters, const json_t *others)
{
    const char *name;
    json_t *value;
    json_object_foreach (parameters, name, value)
        if (!json_equal(value, json_object_get(others, name)))
            return name;
    return NULL;
}

void followed_job_compare(const struct followed_job_code *job, json_t *earlier,
                          struct buffer *difference)
{
    json_t *then = json_object_get(earlier, "parameters");
    json_t *now = json_object_get(job->identity, "parameters");
    const char *name = find_other_value(now, then);
    name = name ? name : find_other_value(then, now);
    if (hash_field(earlier, "code") != hash_field(job->identity, "code"))
        buffer_printf(difference, "other code");
    else if (name)
        buffer_printf(difference, "another value of %s", name);
    else if (hash_field(earlier, "input") != hash_field(job->identity, "input"))
        buffer_printf(difference, "another INPUT");
    else if (!json_equal(earlier, job->identity))
        buffer_printf(difference, "another --output-format");
}

/* ---- What it makes ---- */

static int prepare_totals(struct params *params, const char *asked, struct error *error)
{
    if (asked && strcmp(asked, KV_FORMAT) != 0)
        return error_permanent(error,
                               "a job with reducers keeps its totals in a keyed table while it "
                               "follows, and cannot write %s; 'faro kv scan' prints the table",
                               asked);
    return params_set(params, PARAM_OUTPUT_FORMAT, KV_FORMAT, error)
               ? -1
               : params_set(params, PARAM_KV_CONTINUES, "true", error);
}

/* Only then does the table not depend on where batches end. */
static int prepare_rows(struct params *params, struct error *error)
{
    if (params_get(params, PARAM_KV_DUPLICATES) &&
        kv_duplicates_asked(params) != KV_DUPLICATES_LAST)
        return error_permanent(error,
                               "with --follow, the last row of a key counts, so -D %s can "
                               "only be last",
                               PARAM_KV_DUPLICATES);
    return params_set(params, PARAM_KV_DUPLICATES, "last", error);
}

static int prepare_parts(struct params *params, const char *name, struct error *error)
{
    const struct output_format *format = name ? output_format_find(name, error) : NULL;
    if (name && !format)
        return -1;
    if (format && (format->joined_name || format->makes_directory))
        return error_permanent(error, "--follow cannot add parts of the format %s", name);
    return params_set(params, PARAM_LAZY_OUTPUT, "true", error);
}

static int choose_result(struct followed_job_code *job, const faro_job *code, struct error *error)
{
    struct params *params = &job->of_batch;
    const char *asked = params_get(&job->request->params, PARAM_OUTPUT_FORMAT);
    uint64_t reducers = code->reducers != FARO_MAP_ONLY;
    if (params_copy(params, &job->request->params, error) ||
        params_get_count(params, PARAM_REDUCERS, &reducers, error))
        return -1;
    job->result = reducers                             ? RESULT_TOTALS
                  : asked && !strcmp(asked, KV_FORMAT) ? RESULT_ROWS
                                                       : RESULT_PARTS;
    if (job->result == RESULT_PARTS)
        return prepare_parts(params, asked ? asked : code->output_format, error);
    return params_set(params, PARAM_VERSIONED_OUTPUT, job->request->output, error) ? -1
           : job->result == RESULT_TOTALS ? prepare_totals(params, asked, error)
                                          : prepare_rows(params, error);
}

/* ---- Loading ---- */

int followed_job_load(struct followed_job_code *job, const struct job_request *request,
                      struct error *error)
{
    faro_job code;
    job->request = request;
    job->is_slow = job_kind_find(request->job, &request->params);
    /* The compiler works in one, as it would for an executor. */
    if (!private_directories_init(1))
        return error_no_memory(error);
    if (job_library_open(request->job, &request->params, &job->library, &code, error) ||
        check_job_params(&code, request->job, &request->params, error))
        return -1;
    if (params_copy(&job->reading, &request->params, error) ||
        !(job->format = choose_input_format(&code, &job->reading, error)))
        return -1;
    if (job->format->marker || job->format == &rows_input_format)
        return error_permanent(error, "--follow follows files, and not input of the format %s",
                               job->format->name);
    if (choose_result(job, &code, error) ||
        params_set(&job->of_batch, PARAM_GIVEN_FORMAT, job->format->name ? job->format->name : "",
                   error))
        return -1;
    /* With reducers, planning sees whether the chain has more than one job. */
    if (code.drive && !job->is_slow && job->result != RESULT_TOTALS)
        return error_permanent(error, CANNOT_BE_FOLLOWED
                               "it is a chain of jobs, in which the later ones "
                               "need what the first has made of all of the input");
    return take_identity(job, error);
}

void followed_job_unload(struct followed_job_code *job)
{
    buffer_free(&job->library);
    params_free(&job->reading);
    params_free(&job->of_batch);
    json_decref(job->identity);
}
