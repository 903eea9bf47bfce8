#include "task/part_writer.h"

#include "task/commit.h"

static int put_record(struct record_sink *sink, faro_bytes key, faro_bytes value)
{
    struct part_writer *part = (struct part_writer *)sink;
    return part->format->write(part->writer, key, value, &part->task->error);
}

int part_writer_open(struct part_writer *part, faro_task *task, const struct task_spec *spec)
{
    const struct params *params = &task->spec->params;
    *part = (struct part_writer){.sink = {put_record}, .task = task};
    part->format = output_format_find(params_get(params, PARAM_OUTPUT_FORMAT), &task->error);
    if (!part->format)
        return -1;
    task_emit_to_sink(task, &part->sink, spec->id.kind == TASK_MAP);

    struct buffer path = {0};
    staged_part_path(&path, task->spec->output, spec->epoch, spec->id);
    if (path.failed)
        return error_no_memory(&task->error);
    part->writer = part->format->open(path.data, task->out.key_type, task->out.value_type, params,
                                      &task->error);
    buffer_free(&path);
    return part->writer ? 0 : -1;
}

int part_writer_close(struct part_writer *part, int status, struct task_result *result)
{
    if (!part->writer)
        return status;
    struct error later;
    if (part->format->close(part->writer, &result->outcome.part_size,
                            status ? &later : &part->task->error))
        return -1;
    part->task->counters.values[BYTES_WRITTEN] = (int64_t)result->outcome.part_size;
    return status;
}
