#include "graph/task_spec.h"

#include "graph/job_spec.h"

#include <inttypes.h>

void attempt_id_encode(struct attempt_id id, struct buffer *to)
{
    wire_put(to, id.kind);
    wire_put(to, id.task);
    wire_put(to, id.number);
}

struct attempt_id attempt_id_decode(struct wire *from)
{
    struct attempt_id id;
    id.kind = (enum task_kind)(wire_get(from) % (TASK_FINISH + 1));
    id.task = (uint32_t)wire_get(from);
    id.number = (uint32_t)wire_get(from);
    return id;
}

static void place_encode(struct checkpoint_place place, struct buffer *to)
{
    wire_put(to, place.epoch);
    wire_put(to, place.rank);
    wire_put(to, place.slot);
    wire_put(to, place.offset);
}

static struct checkpoint_place place_decode(struct wire *from)
{
    struct checkpoint_place place;
    place.epoch = (uint32_t)wire_get(from);
    place.rank = (uint32_t)wire_get(from);
    place.slot = (uint32_t)wire_get(from);
    place.offset = wire_get(from);
    return place;
}

void task_spec_encode(const struct task_spec *spec, struct buffer *to)
{
    attempt_id_encode(spec->id, to);
    wire_put(to, spec->epoch);
    wire_put(to, (uint64_t)spec->conditions.task_timeout);
    wire_put(to, spec->conditions.family);
    wire_put_string(to, spec->conditions.directory);
    wire_put_bytes(to, spec->conditions.runtime);
    wire_put_bytes(to, spec->input);
    wire_put(to, spec->splits);
    wire_put_bytes(to, spec->later_splits);
    wire_put_bytes(to, spec->partitions);
    wire_put_bytes(to, spec->broadcast);
    wire_put(to, spec->inputs);
    wire_put(to, spec->fan_in);
    wire_put_string(to, spec->checkpoints);
    place_encode(spec->restore, to);
    wire_put(to, spec->syncs);
    wire_put(to, spec->was_interrupted);
    wire_put(to, spec->crash);
    wire_put(to, spec->saves_up_to);
}

void task_spec_decode(struct task_spec *spec, struct wire *from)
{
    spec->id = attempt_id_decode(from);
    spec->epoch = (uint32_t)wire_get(from);
    spec->conditions.task_timeout = (int64_t)wire_get(from);
    spec->conditions.family = wire_get(from);
    spec->conditions.directory = wire_get_string(from);
    spec->conditions.runtime = wire_get_bytes(from);
    spec->input = wire_get_bytes(from);
    spec->splits = (uint32_t)wire_get(from);
    spec->later_splits = wire_get_bytes(from);
    spec->partitions = wire_get_bytes(from);
    spec->broadcast = wire_get_bytes(from);
    spec->inputs = (uint32_t)wire_get(from);
    spec->fan_in = (uint32_t)wire_get(from);
    spec->checkpoints = wire_get_string(from);
    spec->restore = place_decode(from);
    spec->syncs = wire_get(from);
    spec->was_interrupted = wire_get(from);
    spec->crash = wire_get(from);
    spec->saves_up_to = wire_get(from);
}

void task_spec_next_split(struct task_spec *spec)
{
    struct wire later = {spec->later_splits, false};
    spec->id.task++;
    spec->input = wire_get_bytes(&later);
    spec->splits--;
    spec->later_splits = later.rest;
}

void task_result_encode(const struct task_result *result, struct buffer *to)
{
    wire_put(to, result->failed);
    wire_put(to, result->permanent);
    wire_put(to, result->bad_path);
    wire_put(to, result->source_changed);
    wire_put_string(to, result->failed ? result->cause : "");
    wire_put(to, result->fails_job);
    wire_put(to, result->damaged_map);
    wire_put(to, result->splits);
    wire_put_bytes(to, result->digests);
    wire_put(to, result->restored);
    wire_put_string(to, result->transcript ? result->transcript : "");
    wire_put_bytes(to, result->side_inputs);
    wire_put_bytes(to, result->product);
    hot_key_encode(&result->hot_key, to);
    wire_put(to, result->outcome.digest);
    wire_put(to, result->outcome.part_size);
    wire_put(to, result->outcome.has_header);
    place_encode(result->outcome.checkpoint, to);
    counters_encode(&result->outcome.counters, to);
}

void task_result_decode(struct task_result *result, struct wire *from)
{
    struct error ignored;
    *result = (struct task_result){0};
    result->failed = wire_get(from);
    result->permanent = wire_get(from);
    result->bad_path = wire_get(from);
    result->source_changed = wire_get(from);
    result->cause = wire_get_string(from);
    result->fails_job = wire_get(from);
    result->damaged_map = (uint32_t)wire_get(from);
    result->splits = (uint32_t)wire_get(from);
    result->digests = wire_get_bytes(from);
    result->restored = wire_get(from);
    result->transcript = wire_get_string(from);
    result->side_inputs = wire_get_bytes(from);
    result->product = wire_get_bytes(from);
    result->hot_key = hot_key_decode(from);
    result->outcome.digest = wire_get(from);
    result->outcome.part_size = wire_get(from);
    result->outcome.has_header = wire_get(from);
    result->outcome.checkpoint = place_decode(from);
    if (counters_decode(&result->outcome.counters, from, &ignored) || from->failed) {
        counters_free(&result->outcome.counters);
        *result = (struct task_result){
            .failed = true, .cause = "its result arrived damaged", .damaged_map = NO_MAP};
    }
}

void task_status_add_position(const struct task_status *status, faro_bytes splits,
                              struct error *cause)
{
    struct wire later = {splits, false};
    faro_bytes split = FARO_EMPTY;
    for (uint32_t i = span_read(&status->span).begun; i && later.rest.size; i--)
        split = wire_get_bytes(&later);
    struct input_range range = {0};
    uint32_t found = 0;
    while (found < status->range && split_next_range(&split, &range))
        found++;
    if (!found || found < status->range ||
        strstr(cause->message, *range.path ? range.path : "row "))
        return;
    const char *where = status->in_batch ? "in the batch at" : "at";
    if (*range.path)
        error_prefix(cause, "%s %s %" PRIu64 " of %s", where, status->counts_rows ? "row" : "byte",
                     status->position, range.path);
    else
        error_prefix(cause, "%s row %" PRIu64, where, status->position);
}
