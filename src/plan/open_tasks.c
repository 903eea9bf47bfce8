#include "plan/open_tasks.h"

#include "base/json_text.h"
#include "format/files/output_names.h"

static void describe_widths(uint32_t tasks, struct buffer *to)
{
    json_t *event = json_pack("{ss s{sI ss}}", "event", "widths", task_kind_name(TASK_MAP), "slots",
                              (json_int_t)tasks, "limit", "tasks");
    json_append(to, event);
    json_decref(event);
}

static bool encode_plan(struct job_spec *spec, struct open_tasks *tasks, struct buffer *plan)
{
    struct edge edge = {EDGE_ONE_TO_ONE, .argument = FARO_ALL_INPUTS, .partitions = spec->maps};
    struct input_plan input = {.notes = tasks->input.notes};
    bool fits = ARRAY_PUSH(&spec->inputs, edge);
    for (uint32_t i = 0; fits && i < spec->maps; i++) {
        struct input_range name = {tasks->noun, .start = tasks->numbers.items[i]};
        fits = ARRAY_PUSH(&input.ranges, name) &&
               ARRAY_PUSH(&input.splits, (struct input_split){i, 1});
    }
    struct buffer encoded = {0}, widths = {0};
    job_spec_encode(spec, &encoded);
    describe_widths(spec->maps, &widths);
    job_plan_encode(buffer_bytes(&encoded), tasks->fingerprint, FARO_EMPTY, buffer_bytes(&widths),
                    &input, plan);
    fits &= !encoded.failed && !widths.failed && !plan->failed && !tasks->attachment.failed;
    buffer_free(&encoded);
    buffer_free(&widths);
    ARRAY_FREE(&input.ranges);
    ARRAY_FREE(&input.splits);
    return fits;
}

int plan_open_tasks(const struct self_recording *job, const struct job_request *request,
                    struct buffer *plan, struct error *error)
{
    struct open_tasks tasks = {0};
    bool failed = job->plan(request, &tasks, error);
    struct job_spec spec = {.name = request->job,
                            .attachment = buffer_bytes(&tasks.attachment),
                            .output = request->output,
                            .maps = (uint32_t)tasks.numbers.count,
                            .records_itself = true,
                            .needs_finishing = true,
                            .joined_name = RECORDS_SUMMARY};
    failed = failed || params_copy(&spec.params, &request->params, error) ||
             (!encode_plan(&spec, &tasks, plan) && error_no_memory(error));
    job_spec_free(&spec);
    ARRAY_FREE(&tasks.numbers);
    buffer_free(&tasks.attachment);
    input_plan_free(&tasks.input);
    return failed ? -1 : 0;
}
