#include "python/job.h"

#include "api/output/continued_groups.h"
#include "python/driver.h"
#include "python/kept_counts.h"
#include "python/parts.h"

/* Of a slot's memory, for the values of a group and for the table that combines. */
#define INTERPRETER_PERCENT 25

static const struct python_interpreter *interpreter;

void python_use_interpreter(const struct python_interpreter *given)
{
    interpreter = given;
}

/* ---- Tasks ---- */

static enum python_input input_of(faro_task *task)
{
    return (enum python_input)faro_param(task, PYTHON_INPUTS, "")[faro_union_index(task)];
}

static enum batch_form input_form(faro_task *task)
{
    return input_of(task) == PYTHON_READS_SLABS ? BATCH_AS_SLAB : BATCH_OF_RECORDS;
}

static int refuse_without_interpreter(faro_task *task)
{
    return faro_reject(task, "this job can run only from a Python script");
}

static int map(faro_task *task, struct batch_feed *batches)
{
    if (input_of(task) != PYTHON_PASSES_ON)
        return interpreter ? interpreter->map(task, batches) : refuse_without_interpreter(task);
    for (const struct batch *batch; (batch = batches->next(batches));)
        task_emit_batch(task, batch);
    return 0;
}

static int reduce(faro_task *task, struct group_feed *groups)
{
    if (!interpreter)
        return refuse_without_interpreter(task);
    if (!faro_continues(task))
        return interpreter->reduce(task, groups);
    struct own_reducer own = {interpreter->combine, interpreter->reduce};
    return !strcmp(faro_param(task, PYTHON_SHUFFLE, ""), "counts")
               ? reduce_kept_counts(task, groups, interpreter->reduce)
               : reduce_continued_groups(task, groups, &own);
}

static bool name_key(faro_bytes key, struct buffer *name)
{
    return interpreter && interpreter->name_key(key, name);
}

static void end_attempt(faro_task *task)
{
    if (interpreter)
        interpreter->end_attempt(task);
}

static const char *describe_hot_key(faro_task *task, faro_bytes key, struct buffer *name)
{
    return interpreter ? interpreter->describe_hot_key(task, key, name) : NULL;
}

static int partition(faro_task *task, faro_bytes key, int reducers)
{
    (void)task;
    key = canonical_part(key);
    return (int)(XXH3_64bits(key.data, key.size) % (uint64_t)reducers);
}

/* ---- Defining ---- */

static bool says(const struct params *params, const char *name, const char *value)
{
    return params_get(params, name) && !strcmp(params_get(params, name), value);
}

faro_type python_type_named(const char *name)
{
    return !name                     ? FARO_TEXT
           : !strcmp(name, "long")   ? FARO_LONG
           : !strcmp(name, "double") ? FARO_DOUBLE
           : !strcmp(name, "none")   ? FARO_NONE
                                     : FARO_TEXT;
}

static faro_type type_of(const struct params *params, const char *name)
{
    return python_type_named(params_get(params, name));
}

static int define(const struct params *params, faro_job *job, struct error *error)
{
    (void)error;
    *job = (faro_job){.name = PYTHON_JOB,
                      .state_size = sizeof(void *),
                      .key_type = FARO_TEXT,
                      .value_type = FARO_TEXT,
                      .output_key_type = type_of(params, PYTHON_KEY_TYPE),
                      .output_value_type = type_of(params, PYTHON_VALUE_TYPE),
                      .memory_percent = INTERPRETER_PERCENT};
    if (!params_get(params, PYTHON_STEP)) {
        job->drive = python_drive;
    } else if (says(params, PYTHON_SHUFFLE, "none")) {
        job->reducers = FARO_MAP_ONLY;
        job->key_type = job->output_key_type;
        job->value_type = job->output_value_type;
    } else if (says(params, PYTHON_SHUFFLE, "sorted")) {
        job->total_order = true;
    } else {
        job->partition = partition;
    }
    if (says(params, PYTHON_SHUFFLE, "counts")) {
        job->value_type = FARO_LONG;
        job->combine = faro_sum;
    }
    return 0;
}

/* The package lets no pairs be followed that it does not combine. */
static bool combines(const struct params *params)
{
    return params_get(params, PYTHON_FINGERPRINT) || says(params, PYTHON_SHUFFLE, "counts");
}

static int attach(const struct params *params, struct buffer *attachment, struct code_files *code,
                  struct error *error)
{
    (void)attachment;
    const char *fingerprint = params_get(params, PYTHON_FINGERPRINT);
    struct code_file program = {
        strdup("a function of the script, or a value that it uses,"),
        strtoull(fingerprint ? fingerprint : params_get(params, PYTHON_PROGRAM), NULL, 16),
        .runs = true, .is_copied = true};
    if (program.path && ARRAY_PUSH(&code->list, program))
        return 0;
    free(program.path);
    return error_no_memory(error);
}

JOB_KIND(.name = PYTHON_JOB, .mark = PYTHON_PROGRAM, .code_parameter = PYTHON_PROGRAM,
         .define = define, .attach = attach, .input_form = input_form, .map = map, .reduce = reduce,
         .end_attempt = end_attempt, .describe_hot_key = describe_hot_key,
         .check_totals = python_check_forms, .has_totals_to_check = python_parts_may_differ,
         .combines = combines, .continues_itself = true, .name_key = name_key)
