#include "streaming/streaming.h"

#include "streaming/shipping.h"
#include "streaming/stream.h"
#include "vfs/vfs.h"

#define SCRIPT_MAX (4 * MIB)

static int define(const struct params *params, faro_job *job, struct error *error)
{
    struct stream_config config;
    int status = stream_config_read(&config, params, error);
    faro_type written = config.exact_lines ? FARO_NONE : FARO_TEXT;
    *job = (faro_job){
        .name = STREAMING_JOB,
        .map_setup = stream_begin_map,
        .map = config.reads_lines ? NULL : stream_map_record,
        .map_batch = config.reads_lines ? stream_map_lines : NULL,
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
    };
    if (!status)
        job->output_key_class = job->output_value_class = config.written_class->name;
    stream_config_free(&config);
    return status;
}

/* The scripts that a command names are the job's code, so --resume must notice a change in them. */
static void append_script_hashes(const char *command, const char *directory, struct buffer *to)
{
    struct word_list words = {0};
    struct buffer path = {0}, script = {0};
    split_command(command, &words);
    to->failed |= !word_list_finish(&words);
    for (char **word = words.words.items; !to->failed && *word; word++) {
        struct vfs_status status;
        struct error ignored;
        buffer_truncate(&path, 0);
        buffer_truncate(&script, 0);
        buffer_printf(&path, "%s/%s", **word == '/' ? "" : directory, *word);
        /* Later words may be files that the command writes,
         * so only a program and its script count. */
        if (word < words.words.items + 2 && !vfs_stat(buffer_text(&path), &status, &ignored) &&
            status.kind == VFS_FILE && status.size <= SCRIPT_MAX &&
            !vfs_read_file(path.data, &script, &ignored))
            wire_put(to, hash_bytes(buffer_bytes(&script)));
    }
    word_list_free(&words);
    buffer_free(&path);
    buffer_free(&script);
}

static int attach(const struct params *params, struct buffer *attachment, struct error *error)
{
    static const char *const commands[] = {STREAM_MAPPER, STREAM_COMBINER, STREAM_PARTITIONER,
                                           STREAM_REDUCER};
    if (shipping_pack(params, attachment, error))
        return -1;
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (params_get(params, commands[i]))
            append_script_hashes(params_get(params, commands[i]),
                                 params_get(params, STREAM_DIRECTORY), attachment);
    return attachment->failed ? error_no_memory(error) : 0;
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

const struct job_kind streaming_kind = {STREAMING_JOB, define,   attach,
                                        stream_end,    combines, unpack};
