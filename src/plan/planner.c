#include "plan/planner.h"

#include "api/job_kind.h"
#include "api/registry.h"
#include "attempt/explain.h"
#include "attempt/map_input.h"
#include "codec/codec.h"
#include "commit/commit.h"
#include "format/formats.h"
#include "plan/continuing.h"
#include "plan/first_records.h"
#include "plan/inputs.h"
#include "plan/job_library.h"
#include "plan/sampler.h"
#include "plan/setup_cost.h"
#include "plan/table_schemas.h"
#include "plan/widths.h"

#include <stdio.h>

/* Their code is the release's own. This is no lower than any format's. */
#define BUILT_IN_CHAINS_REVISION 1

struct planning {
    const struct job_to_plan *request;
    faro_job job;
    const struct input_format *format;
    struct input_plan input;
    uint64_t input_bytes; /* in files and in memory */
    struct job_spec spec;
    struct planned_tables tables;
    struct buffer sampled_keys, watched, sources, widths;
    uint32_t format_revision; /* the later of its input's and its output's */
    struct fingerprint fingerprint;
};

static int set_default(struct params *params, const char *name, const char *value,
                       struct error *error)
{
    return params_get(params, name) ? 0 : params_set(params, name, value, error);
}

static int set_default_number(struct params *params, const char *name, uint64_t value,
                              struct error *error)
{
    char text[24];
    snprintf(text, sizeof text, "%llu", (unsigned long long)value);
    return set_default(params, name, text, error);
}

/* The default map has only a record's text and its offset to emit. */
static bool default_map_fits(const faro_job *job)
{
    if (job->value_type == FARO_NONE)
        return job->key_type == FARO_TEXT;
    return job->value_type == FARO_TEXT && job->key_type != FARO_DOUBLE;
}

/* A job that reads CSV by default reads other tables too, where their names tell them. */
static bool goes_by_names(const faro_job *job, const struct params *params)
{
    return !params_get(params, PARAM_INPUT_FORMAT) && job->input_format &&
           !strcmp(job->input_format, input_format_default(DATA_TABLE)->name);
}

const struct input_format *choose_input_format(const faro_job *job, struct params *params,
                                               struct error *error)
{
    bool is_by_names = goes_by_names(job, params);
    if (set_default(params, PARAM_INPUT_FORMAT,
                    job->input_format ? job->input_format : input_format_default(DATA_LINES)->name,
                    error) ||
        (job->record_size &&
         set_default_number(params, PARAM_RECORD_SIZE, job->record_size, error)))
        return NULL;
    return is_by_names ? &table_input_format : map_input_format(job, params, error);
}

/* Without such files it keeps its own format, which is what stopped jobs have in their logs. */
static int settle_format_by_names(struct planning *planning, struct error *error)
{
    for (size_t i = 0; i < planning->input.files.count; i++)
        if (input_format_of_file(planning->input.files.items[i].path))
            return params_set(&planning->spec.params, PARAM_INPUT_FORMAT, planning->format->name,
                              error);
    return 0;
}

/* The format that all of the job's files are marked with, or NULL. */
static const struct input_format *format_of_directories(const struct job_to_plan *job)
{
    const struct input_format *marked = NULL;
    for (size_t d = 0; d < job->dataset_count; d++) {
        struct input_request request = input_request_of(job, job->datasets[d], job->params);
        for (size_t i = 0; !job->datasets[d]->step && i < request.argument_count; i++)
            if (!(marked = input_format_of_directory(request.arguments[i])))
                return NULL;
    }
    return marked;
}

static int plan_input(struct planning *planning, struct error *error)
{
    const faro_job *job = &planning->job;
    struct params *params = &planning->spec.params;
    const struct job_to_plan *request = planning->request;
    for (size_t i = 0; job->map_slab && i < request->dataset_count; i++)
        if (request->datasets[i]->step)
            return error_permanent(error, "job %s has .map_slab, so its input must be HDF5 files",
                                   job->name);
    if (!reads_files(request) || reads_drivers_splits(request))
        return plan_inputs(request, NULL, &planning->input, &planning->spec, error);
    if (job->read && params_get(params, PARAM_INPUT_FORMAT))
        return error_permanent(error, "job %s has its own reader, and takes no --input-format",
                               job->name);
    const struct input_format *marked = job->read ? NULL : format_of_directories(request);
    if (marked && set_default(params, PARAM_INPUT_FORMAT, marked->name, error))
        return -1;
    bool is_by_names = goes_by_names(job, params);
    const struct input_format *format = planning->format = choose_input_format(job, params, error);
    if (!format || input_format_check_choice(format, params, error))
        return -1;
    const char *given = params_get(params, PARAM_GIVEN_FORMAT);
    if (given && strcmp(given, format->name ? format->name : "") != 0)
        return error_permanent(error,
                               "job %s reads its input in another format than its driver names; "
                               "for --follow, say --input-format",
                               job->name);
    if (job->map_slab && format->kind != DATA_ARRAYS)
        return error_permanent(error, "job %s reads HDF5, and takes no other --input-format",
                               job->name);
    if (params_get(params, PARAM_TABLE_COLUMNS) && format->kind != DATA_TABLE)
        return error_permanent(error, "-D %s needs --input-format " TABLE_FORMATS,
                               PARAM_TABLE_COLUMNS);
    if (params_get(params, PARAM_RECORD_LINES) && format->kind != DATA_LINES)
        return error_permanent(error, "--record-lines needs --input-format text");
    if (comes_in_blocks(format->kind) && !job->map && !job->map_batch && !job->map_slab &&
        !default_map_fits(job) && !job_kind_find(job->name, params))
        return error_permanent(error, "job %s needs a .map to make keys and values of its types",
                               job->name);
    planning->format_revision = format->revision;
    if (plan_inputs(request, format, &planning->input, &planning->spec, error) ||
        (is_by_names && settle_format_by_names(planning, error)))
        return -1;
    return format->kind == DATA_TABLE
               ? plan_table_schemas(format, request, &planning->input, &planning->tables,
                                    &planning->spec, error)
               : 0;
}

/* Gives the number of reducers that the job itself names, or 0, or FARO_MAP_ONLY. */
static int reducers_of_job(struct planning *planning, struct task_status *status, int *named,
                           struct error *error)
{
    const faro_job *job = &planning->job;
    *named = job->reducers;
    if (job->reducers || !job->needs_one_reducer ||
        planning->input.sizing == SIZING_OF_FIRST_RELEASE)
        return 0;
    faro_task task;
    *named = !task_begin(&task, job, &planning->spec, status) && job->needs_one_reducer(&task);
    /* A bad parameter is for .check to refuse. */
    bool failed = task.failed && !task.error.permanent;
    if (failed)
        *error = task.error;
    task_end(&task);
    return failed ? -1 : 0;
}

static uint64_t reducers_for_input(const struct planning *planning)
{
    uint32_t ranks = planning->spec.step ? planning->request->ranks : 0;
    uint64_t bytes = planning->input_bytes + planning->input.assumed_growth;
    uint64_t reducers = default_reducers(planning->input.sizing, bytes, planning->spec.step);
    if (!planning->spec.step && planning->job.combine && job_adds_version(&planning->spec.params))
        reducers = reducers_for_costly_parts(reducers, bytes);
    if (params_is_on(&planning->spec.params, PARAM_SLOW_CODE))
        reducers = reducers_for_slow_code(reducers, planning->spec.maps);
    const struct job_kind *kind = job_kind_find(planning->job.name, &planning->spec.params);
    if (kind && kind->least_per_reducer)
        reducers = MIN(reducers, 1 + bytes / kind->least_per_reducer);
    if (!ranks)
        return reducers;
    reducers = MAX(reducers, reducers_for_records(planning->request->held_records));
    /* A job's own partitioner then names a rank, whatever the input's size. */
    return MIN(planning->job.partition ? ranks : roundup(reducers, ranks), MAX_REDUCERS);
}

static int choose_reducers(struct planning *planning, struct task_status *status,
                           struct error *error)
{
    const faro_job *job = &planning->job;
    int named;
    if (reducers_of_job(planning, status, &named, error))
        return -1;
    struct params *params = &planning->spec.params;
    /* A hash of the whole key would scatter the keys that the job's comparators tie. */
    bool groups_may_split = job->group && !job->partition && !job->total_order;
    bool ties_may_split = job->compare && !job->partition && !job->total_order;
    uint64_t reducers = named == FARO_MAP_ONLY               ? 0
                        : named                              ? (uint64_t)named
                        : groups_may_split || ties_may_split ? 1
                                                             : reducers_for_input(planning);
    const char *limit = params_get(params, PARAM_REDUCERS)   ? "option"
                        : job_kind_find(job->name, params)   ? job->name
                        : named                              ? "job"
                        : groups_may_split || ties_may_split ? "comparator"
                                                             : "input";
    /* The earlier keys are kept in the comparator's order, which only one reducer can add to. */
    if (job->compare && job_continues(params) && params_set(params, PARAM_REDUCERS, "1", error))
        return -1;
    if (set_default_number(params, PARAM_REDUCERS, reducers, error) ||
        params_get_count(params, PARAM_REDUCERS, &reducers, error))
        return -1;
    if (reducers > MAX_REDUCERS)
        return error_permanent(error, "a job can have at most %d reducers", MAX_REDUCERS);
    if (groups_may_split && reducers > 1)
        return error_permanent(error,
                               "job %s has .group, so with several reducers it needs .partition or "
                               ".total_order to keep each group together",
                               job->name);
    planning->spec.reducers = (uint32_t)reducers;
    planning->spec.unsorted = job->unsorted && reducers;
    widths_describe(planning->request, &planning->input, planning->spec.reducers, limit,
                    &planning->widths);
    return 0;
}

static int set_output_defaults(const faro_job *job, struct params *params, struct error *error)
{
    if (job->write && params_get(params, PARAM_OUTPUT_FORMAT))
        return error_permanent(error, "job %s has its own writer, and takes no --output-format",
                               job->name);
    const char *of_file = job->write ? NULL : job_format_of_file(params);
    const char *format = of_file ? of_file
                         : job->output_format
                             ? job->output_format
                             : output_format_default(job->write ? DATA_BYTES : DATA_LINES)->name;
    const char *file = params_get(params, PARAM_SINGLE_FILE);
    const struct codec *codec = file ? codec_for_path(file) : NULL;
    return (of_file && !params_get(params, PARAM_OUTPUT_FORMAT) &&
            params_set(params, PARAM_FORMAT_BY_NAME, "true", error)) ||
                   set_default(params, PARAM_OUTPUT_FORMAT, format, error) ||
                   (codec &&
                    (set_default(params, PARAM_COMPRESS, "true", error) ||
                     set_default(params, PARAM_COMPRESS_CODEC, codec->hadoop_class, error))) ||
                   (job->output_key_class &&
                    set_default(params, PARAM_KEY_CLASS, job->output_key_class, error)) ||
                   (job->output_value_class &&
                    set_default(params, PARAM_VALUE_CLASS, job->output_value_class, error))
               ? -1
               : 0;
}

static int check_single_file(const char *name, const struct output_format *format,
                             const struct codec *codec, bool by_key, struct error *error)
{
    const struct codec *named = codec_for_path(name);
    if (!format->open || format->makes_directory || by_key)
        return error_permanent(error, "--single-file cannot hold %s%s",
                               by_key ? "the many files of --output-by-key" : "the format ",
                               by_key ? "" : format->name);
    if (named && (named != codec || format->compresses_inside))
        return error_permanent(error, "%s would not be the %s file that its name promises", name,
                               named->name);
    const struct output_format *promised = output_format_of_file(name);
    /* Lines of text may well be a table. */
    bool are_texts = promised && !promised->compresses_inside && !format->compresses_inside;
    if (promised && promised != format &&
        !(are_texts && (format->kind == DATA_TABLE || format->kind == DATA_LINES)))
        return error_permanent(error, "%s would not be the %s file that its name promises", name,
                               promised->name);
    return is_output_name(faro_text(name))
               ? 0
               : error_permanent(error, "a job cannot write a file named '%s'", name);
}

/* Types and codecs are checked now, so that a job does not run all its maps only to be refused. */
static int plan_output(struct planning *planning, struct error *error)
{
    const faro_job *job = &planning->job;
    struct params *params = &planning->spec.params;
    const struct output_format *format;
    const struct codec *codec;
    bool by_key = false;
    if (set_output_defaults(job, params, error) || !(format = job_output_format(params, error)) ||
        codec_for_map_output(params, &codec, error) || codec_for_output(params, &codec, error) ||
        params_get_bool(params, PARAM_OUTPUT_BY_KEY, &by_key, error))
        return -1;
    char extension[32];
    snprintf(extension, sizeof extension, "%s%s", format->extension ? format->extension : "",
             codec && !format->compresses_inside ? codec->extension : "");
    if ((*extension && params_set(params, PARAM_PART_EXTENSION, extension, error)) ||
        ((by_key || !format->open) && params_set(params, PARAM_LAZY_OUTPUT, "true", error)))
        return -1;
    planning->format_revision = MAX(planning->format_revision, format->revision);
    if (by_key && format->adds_version)
        return error_permanent(error,
                               "a keyed table cannot hold the many files of --output-by-key");
    const char *file = params_get(params, PARAM_SINGLE_FILE);
    if (file && check_single_file(file, format, codec, by_key, error))
        return -1;
    if (!file && output_needs_single_file(format, params))
        return error_permanent(error,
                               "the job's %s output cannot be cut into parts, so it needs "
                               "--single-file",
                               format->name);
    planning->spec.joined_name = file ? file : format->joined_name;
    const struct job_kind *kind = job_kind_find(job->name, params);
    planning->spec.needs_finishing =
        planning->spec.joined_name ||
        (kind && kind->check_totals &&
         (!kind->has_totals_to_check || kind->has_totals_to_check(params)));
    faro_type keys = planning->spec.reducers ? job->output_key_type : job->key_type;
    if (planning->spec.unsorted && format->needs_sorted_keys)
        return error_permanent(error, "job %s is .unsorted, and the format %s needs keys in order",
                               job->name, format->name);
    if (by_key && keys != FARO_TEXT)
        return error_permanent(error, "--output-by-key needs keys of text, but the job's are %s",
                               type_name(keys));
    if (params_get(params, PARAM_OUTPUT_NAMES) && format->open && format->kind != DATA_TABLE)
        return error_permanent(error, "-D %s needs --output-format " TABLE_FORMATS,
                               PARAM_OUTPUT_NAMES);
    if (params_get(params, PARAM_OUTPUT_TYPES) && format->open && !format->check_header)
        return error_permanent(error, "-D %s needs --output-format parquet or jsonl",
                               PARAM_OUTPUT_TYPES);
    struct output_request request = job_output_request(job, &planning->spec);
    return format->check ? format->check(&request, error) : 0;
}

/* A join would find nothing in a sample that ends in its first table. */
static int sample_inputs_apart(struct planning *planning, faro_task *task)
{
    if (!params_get(&planning->spec.params, PARAM_SAMPLE) || !task_tells_inputs_apart(task))
        return 0;
    planning->input.samples_each_argument = true;
    int status = plan_inputs_again(planning->request, planning->format, &planning->input,
                                   &planning->spec, &task->error);
    planning->input_bytes = planning->input.total_bytes + bytes_in_memory(planning->request);
    return status;
}

static int call_job(struct planning *planning, struct task_status *status, struct error *error)
{
    const faro_job *job = &planning->job;
    faro_task task;
    status->activity++;
    bool failed = task_begin(&task, job, &planning->spec, status);
    task.plan = &planning->input;
    failed = failed || task_call(&task, "check", job->check) || task_review_keys(&task) ||
             sample_inputs_apart(planning, &task);
    if (!failed) {
        task_end(&task);
        failed = task_begin(&task, job, &planning->spec, status) ||
                 fit_splits_to_setup(&task, planning->request, planning->format, &planning->input,
                                     &planning->spec);
    }
    if (!failed && job_partitions_by_range(job, &planning->spec.params) &&
        planning->spec.reducers > 1) {
        task_end(&task);
        failed = task_begin(&task, job, &planning->spec, status) ||
                 sample_boundaries(&task, planning->request, planning->format, &planning->input,
                                   &planning->spec, &planning->sampled_keys);
    }
    if (failed)
        *error = task.error;
    task_end(&task);
    return failed ? -1 : 0;
}

static uint64_t hash_library(const struct job_to_plan *job)
{
    return hash_chain(job->program, job->added_debugging ? job_library_hash_code(job->library)
                                                         : hash_bytes(job->library));
}

static uint64_t hash_params(const struct params *params)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < params->list.count; i++) {
        const struct param *param = &params->list.items[i];
        if (!starts_with(param->name, PARAM_PRIVATE))
            hash = hash_chain_text(hash_chain_text(hash, param->name), param->value);
    }
    return hash;
}

static int take_fingerprint(struct planning *planning, struct error *error)
{
    const struct earlier_plan *earlier = planning->request->earlier;
    struct fingerprint *print = &planning->fingerprint;
    const struct input_plan *input = &planning->input;
    struct job_spec *spec = &planning->spec;
    print->code = hash_chain_text(
        spec->driver && earlier->library ? earlier->library : hash_library(planning->request),
        spec->name);
    if (spec->attachment.size)
        print->code = hash_chain(print->code, hash_bytes(spec->attachment));
    if (!spec->driver && earlier->code)
        print->code = earlier->code;

    print->input = hash_chain(1, planning->input_bytes);
    for (size_t i = 0; i < input->files.count; i++) {
        const struct input_file *file = &input->files.items[i];
        print->input = hash_chain(hash_chain_text(print->input, file->path), file->size);
        print->input = hash_chain(print->input, (uint64_t)file->modified_ns);
    }

    struct params hashed = {0};
    bool failed =
        params_copy(&hashed, &spec->params, error) || schemas_for_fingerprint(spec, &hashed, error);
    const struct job_kind *kind = job_kind_find(spec->name, &spec->params);
    if (kind && kind->code_parameter)
        params_remove(&hashed, kind->code_parameter);
    params_remove(&hashed, PARAM_EXPLAIN);
    print->params = hash_params(&hashed);
    params_free(&hashed);
    for (size_t i = 0; i < input->ranges.count; i++)
        print->params = hash_chain(print->params, input->ranges.items[i].length);
    /* Only a chain's first job is asked for its revision, so the others must differ in this. */
    if (spec->driver && input->revision)
        print->params = hash_chain(print->params, input->revision);
    fingerprint_datasets(planning->request, print);

    spec->layout = hash_chain(hash_chain(print->code, print->input), print->params);
    for (size_t i = 0; i < spec->boundaries.count; i++)
        spec->layout = hash_chain(spec->layout, hash_bytes(spec->boundaries.items[i]));
    /* All else that its driver has set follows from the moment, which is judged by itself. */
    if (planning->request->asked && params_get(&spec->params, PARAM_MOMENT))
        print->params = hash_params(planning->request->asked);
    return failed ? -1 : 0;
}

/* It goes up when a release changes what such a job makes of the same input, so that --resume never
 * joins the work of two releases into an answer that neither would give. */
static uint32_t job_revision(const struct planning *planning)
{
    const struct params *params = &planning->spec.params;
    const struct job_kind *kind = job_kind_find(planning->spec.name, params);
    const struct job_to_plan *job = planning->request;
    if (job->driver && !job->library.size && !job->program && !kind)
        return BUILT_IN_CHAINS_REVISION;
    return planning->format_revision || !kind || !kind->revision ? planning->format_revision
                                                                 : kind->revision(params);
}

static int describe_sources(struct planning *planning, struct error *error)
{
    const struct job_to_plan *job = planning->request;
    struct job_sources sources = {
        job->as_named, hash_library(job), MAX(job_revision(planning), planning->input.revision),
        job->code,     &planning->input,  job->earlier};
    sources_describe(&sources, &planning->sources);
    if (watched_files_encode(&sources, &planning->watched, error))
        return -1;
    planning->spec.watched = buffer_bytes(&planning->watched);
    return job->driver && reads_files(job)
               ? planned_files_add_plan(&job->earlier->files, &planning->input, error)
               : 0;
}

static int make_plan(struct planning *planning, struct task_status *status, struct buffer *plan,
                     struct error *error)
{
    struct job_spec *spec = &planning->spec;
    if (check_can_continue(planning->request, error) ||
        params_copy(&spec->params, planning->request->params, error) || plan_input(planning, error))
        return -1;
    planning->input_bytes = planning->input.total_bytes + bytes_in_memory(planning->request);
    if (choose_reducers(planning, status, error) ||
        (spec->step == OUTPUT_STEP && plan_output(planning, error)) ||
        explain_check_size(spec, planning->input_bytes, error) ||
        call_job(planning, status, error) || describe_sources(planning, error))
        return -1;
    if (reads_files(planning->request))
        note_sample(&planning->input, &spec->params);
    if (planning->format && !job_kind_find(spec->name, &spec->params))
        note_directory_columns(&planning->input, spec);
    if (planning->request->notes.size)
        buffer_append(&planning->input.notes, planning->request->notes.data,
                      planning->request->notes.size);
    if (take_fingerprint(planning, error) ||
        set_default_number(&spec->params, PARAM_SYNC_SEED, spec->layout, error))
        return -1;

    struct buffer encoded = {0};
    job_spec_encode(spec, &encoded);
    planning->input.total_bytes = planning->input_bytes;
    job_plan_encode(buffer_bytes(&encoded), planning->fingerprint, buffer_bytes(&planning->sources),
                    buffer_bytes(&planning->widths), &planning->input, plan);
    bool failed =
        encoded.failed || planning->sources.failed || planning->widths.failed || plan->failed;
    buffer_free(&encoded);
    return failed ? error_no_memory(error) : 0;
}

int plan_loaded_job(const struct job_to_plan *job, struct task_status *status, struct buffer *plan,
                    struct error *error)
{
    struct planning planning = {.request = job,
                                .job = *job->job,
                                .input = {.sizing = job->earlier->sizing},
                                .spec = {.name = job->job->name,
                                         .library = job->library,
                                         .attachment = job->attachment,
                                         .output = job->output,
                                         .driver = job->driver,
                                         .step = job->step}};
    int result = make_plan(&planning, status, plan, error);
    job_spec_free(&planning.spec);
    input_plan_free(&planning.input);
    buffer_free(&planning.sampled_keys);
    planned_tables_free(&planning.tables);
    buffer_free(&planning.watched);
    buffer_free(&planning.sources);
    buffer_free(&planning.widths);
    return result;
}
