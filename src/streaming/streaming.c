/* Hadoop Streaming: a job whose map and reduce are commands that read and write lines. Its
 * parameters are in properties.h. */
#include "api/job_kind.h"
#include "streaming/continuing.h"
#include "streaming/files/code_files.h"
#include "streaming/files/shipping.h"
#include "streaming/table_rows.h"

static int define(const struct params *params, faro_job *job, struct error *error)
{
    struct stream_config config;
    int status = stream_config_read(&config, params, error);
    faro_type written = config.exact_lines ? FARO_NONE : FARO_TEXT;
    *job = (faro_job){
        .name = STREAMING_JOB,
        .map_setup = stream_begin_map,
        .map_cleanup = stream_end_map,
        .partition = stream_partition,
        .combine = faro_sum,
        .reduce_setup = stream_begin_reduce,
        .reduce = stream_reduce,
        .reduce_cleanup = stream_end_reduce,
        .state_size = sizeof(struct stream),
        .key_type = FARO_TEXT,
        .value_type = config.map_only ? written : FARO_LONG,
        .output_key_type = FARO_TEXT,
        .output_value_type = written,
        .reducers = 1,
        .memory_percent = 25,
    };
    if (!status)
        job->output_key_class = job->output_value_class = config.written_class->name;
    stream_config_free(&config);
    return status;
}

static int attach(const struct params *params, struct buffer *attachment, struct code_files *code,
                  struct error *error)
{
    if (shipping_pack(params, attachment, error))
        return -1;
    append_script_hashes(params, attachment);
    return attachment->failed ? error_no_memory(error)
                              : find_code_files(params, buffer_bytes(attachment), code, error);
}

static bool combines(const struct params *params)
{
    return params_get(params, STREAM_COMBINER);
}

static int64_t unpack(faro_task *task, faro_bytes *key, faro_bytes *value)
{
    struct line line;
    if (!stream_read_sort_key(faro_state(task), *key, &line))
        return 0;
    int64_t times = faro_as_long(*value);
    *key = line.key;
    *value = line.value;
    return times;
}

static int check_totals(const struct params *params, const struct counters *totals,
                        struct buffer *notes, struct error *error)
{
    (void)params;
    const char *found[] = {workplace_note(totals), table_rows_note(totals)};
    for (size_t i = 0; i < COUNT_OF(found); i++)
        if (found[i])
            buffer_append(notes, found[i], strlen(found[i]) + 1);
    return table_rows_check_headers(totals, error);
}

static uint32_t revision(const struct params *params)
{
    const char *reducer = params_get(params, STREAM_REDUCER);
    return params_get(params, COMPARATOR_OPTIONS) || params_get(params, KEY_FIELD_SEPARATOR) ||
           (reducer && !strcmp(reducer, AGGREGATE_REDUCER));
}

JOB_KIND(.name = STREAMING_JOB, .mark = STREAM_DIRECTORY, .define = define, .attach = attach,
         .input_form = stream_input_form, .map = stream_map, .end_attempt = stream_end,
         .combines = combines, .unpack = unpack, .largest_group = stream_largest_group,
         .describe_hot_key = stream_describe_hot_key, .check_totals = check_totals,
         .revision = revision, .check_continuing = continuing_check, .continues_itself = true)
