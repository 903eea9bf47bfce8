#include "graph/job_spec.h"

#include "format/continuable.h"
#include "format/files/output_names.h"
#include <inttypes.h>
#include <stdio.h>

static int check_decoded(const struct wire *from, struct error *error)
{
    return from->failed ? error_set(error, "the job's description arrived damaged") : 0;
}

void job_request_encode(const struct job_request *request, struct buffer *to)
{
    wire_put_string(to, request->job);
    wire_put(to, request->program);
    wire_put_string(to, request->output);
    wire_put_string(to, request->destination ? request->destination : "");
    wire_put_bytes(to, request->earlier);
    wire_put(to, request->launch);
    wire_put(to, request->starts_afresh);
    wire_put_bytes(to, request->runtime);
    wire_put(to, request->skips_sync);
    wire_put(to, request->inputs.count);
    for (size_t i = 0; i < request->inputs.count; i++)
        wire_put_string(to, request->inputs.items[i]);
    params_encode(&request->params, to);
}

int job_request_decode(struct job_request *request, faro_bytes message, struct error *error)
{
    struct wire from = {message, false};
    request->job = wire_get_string(&from);
    request->program = wire_get(&from);
    request->output = wire_get_string(&from);
    const char *destination = wire_get_string(&from);
    request->destination = *destination ? destination : NULL;
    request->earlier = wire_get_bytes(&from);
    request->launch = wire_get(&from);
    request->starts_afresh = wire_get(&from);
    request->runtime = wire_get_bytes(&from);
    request->skips_sync = wire_get(&from);
    for (size_t left = wire_get_count(&from); left > 0; left--)
        if (!ARRAY_PUSH(&request->inputs, wire_get_string(&from)))
            return error_no_memory(error);
    return params_decode(&request->params, &from, error);
}

void job_request_free(struct job_request *request)
{
    ARRAY_FREE(&request->inputs);
    params_free(&request->params);
}

void job_spec_encode(const struct job_spec *spec, struct buffer *to)
{
    wire_put_string(to, spec->name);
    wire_put_bytes(to, spec->library);
    wire_put_bytes(to, spec->attachment);
    wire_put_string(to, spec->output);
    wire_put(to, spec->maps);
    wire_put(to, spec->reducers);
    wire_put(to, spec->unsorted);
    wire_put(to, spec->layout);
    wire_put_bytes(to, spec->tables);
    wire_put_bytes(to, spec->watched);
    wire_put_string(to, spec->driver ? spec->driver : "");
    wire_put(to, spec->step);
    edges_encode(&spec->inputs, to);
    wire_put(to, spec->records_itself);
    wire_put(to, spec->needs_finishing);
    wire_put_string(to, spec->joined_name ? spec->joined_name : "");
    wire_put(to, spec->boundaries.count);
    for (size_t i = 0; i < spec->boundaries.count; i++)
        wire_put_bytes(to, spec->boundaries.items[i]);
    wire_put(to, spec->schemas.count);
    for (size_t i = 0; i < spec->schemas.count; i++) {
        wire_put(to, (uint32_t)spec->schemas.items[i].input);
        wire_put_string(to, spec->schemas.items[i].argument);
        wire_put_bytes(to, spec->schemas.items[i].names);
        wire_put_bytes(to, spec->schemas.items[i].types);
    }
    params_encode(&spec->params, to);
}

int job_spec_decode(struct job_spec *spec, faro_bytes message, struct error *error)
{
    struct wire from = {message, false};
    spec->name = wire_get_string(&from);
    spec->library = wire_get_bytes(&from);
    spec->attachment = wire_get_bytes(&from);
    spec->output = wire_get_string(&from);
    spec->maps = (uint32_t)wire_get(&from);
    spec->reducers = (uint32_t)wire_get(&from);
    spec->unsorted = wire_get(&from);
    spec->layout = wire_get(&from);
    spec->tables = wire_get_bytes(&from);
    spec->watched = wire_get_bytes(&from);
    spec->driver = wire_get_string(&from);
    spec->step = (uint32_t)wire_get(&from);
    if (!edges_decode(&spec->inputs, &from))
        return error_no_memory(error);
    spec->records_itself = wire_get(&from);
    spec->needs_finishing = wire_get(&from);
    spec->joined_name = wire_get_string(&from);
    for (size_t left = wire_get_count(&from); left > 0; left--)
        if (!ARRAY_PUSH(&spec->boundaries, wire_get_bytes(&from)))
            return error_no_memory(error);
    for (size_t left = wire_get_count(&from); left > 0; left--) {
        struct table_schema schema = {.input = (int)wire_get(&from)};
        schema.argument = wire_get_string(&from);
        schema.names = wire_get_bytes(&from);
        schema.types = wire_get_bytes(&from);
        if (!ARRAY_PUSH(&spec->schemas, schema))
            return error_no_memory(error);
    }
    return params_decode(&spec->params, &from, error);
}

void job_spec_free(struct job_spec *spec)
{
    ARRAY_FREE(&spec->boundaries);
    ARRAY_FREE(&spec->schemas);
    ARRAY_FREE(&spec->inputs);
    params_free(&spec->params);
    *spec = (struct job_spec){0};
}

const struct input_format *job_input_format(const struct params *params, struct error *error)
{
    const char *name = params_get(params, PARAM_INPUT_FORMAT);
    return name ? input_format_find(name, error) : input_format_default(DATA_LINES);
}

const char *job_format_of_file(const struct params *params)
{
    const char *file = params_get(params, PARAM_SINGLE_FILE);
    const struct output_format *format = output_format_needing_file(params);
    if (!format && file)
        format = output_format_of_file(file);
    return format ? format->name : NULL;
}

const struct output_format *job_output_format(const struct params *params, struct error *error)
{
    const char *name = params_get(params, PARAM_OUTPUT_FORMAT);
    name = name ? name : job_format_of_file(params);
    return name ? output_format_find(name, error) : output_format_default(DATA_LINES);
}

struct output_request job_output_request(const faro_job *job, const struct job_spec *spec)
{
    faro_type keys = spec->reducers ? job->output_key_type : job->key_type;
    faro_type values = spec->reducers ? job->output_value_type : job->value_type;
    /* A job's own writer gives bytes. */
    return (struct output_request){.key_type = job->write ? FARO_TEXT : keys,
                                   .value_type = job->write ? FARO_TEXT : values,
                                   .params = &spec->params};
}

bool job_writes_elsewhere(const struct params *params)
{
    const struct output_format *format = job_output_format(params, &(struct error){0});
    return format && format->writes_elsewhere;
}

bool job_continues(const struct params *params)
{
    const struct output_format *format = job_output_format(params, &(struct error){0});
    return format && format->continuable && params_is_on(params, format->continuable->parameter);
}

bool job_makes_single_file(const struct job_spec *spec)
{
    return params_get(&spec->params, PARAM_SINGLE_FILE);
}

struct part_name job_part_name(const struct job_spec *spec, uint32_t task)
{
    struct part_name name;
    if (job_makes_single_file(spec)) {
        snprintf(name.text, sizeof name.text, PIECES_DIRECTORY "/%05u", task);
        return name;
    }
    const char *kind = params_is_on(&spec->params, PARAM_PLAIN_PART_NAMES) ? ""
                       : spec->reducers                                    ? "r-"
                                                                           : "m-";
    const char *extension = params_get(&spec->params, PARAM_PART_EXTENSION);
    snprintf(name.text, sizeof name.text, "part-%s%05u%s", kind, task, extension ? extension : "");
    return name;
}

bool job_has_part_named(const struct job_spec *spec, const char *name)
{
    unsigned long task = strtoul(name + strcspn(name, "0123456789"), NULL, 10);
    struct part_name part = job_part_name(spec, (uint32_t)task);
    size_t size = strcspn(name, "/");
    return task < (spec->reducers ? spec->reducers : spec->maps) &&
           bytes_equal(bytes_of(name, size), faro_text(part.text));
}

bool job_keeps_part(const struct job_spec *spec, const struct counters *counters)
{
    return !spec->records_itself &&
           (!params_is_on(&spec->params, PARAM_LAZY_OUTPUT) || counters->values[BYTES_WRITTEN] ||
            job_makes_single_file(spec));
}

void job_plan_encode(faro_bytes spec, struct fingerprint fingerprint, faro_bytes sources,
                     faro_bytes widths, const struct input_plan *input, struct buffer *to)
{
    wire_put_bytes(to, spec);
    wire_put(to, fingerprint.code);
    wire_put(to, fingerprint.input);
    wire_put(to, fingerprint.params);
    wire_put(to, input->total_bytes);
    wire_put_bytes(to, buffer_bytes(&input->notes));
    wire_put_bytes(to, sources);
    wire_put_bytes(to, widths);
    wire_put(to, input->splits.count);
    struct buffer split = {0};
    size_t place = 0;
    for (size_t i = 0; i < input->splits.count; i++) {
        buffer_truncate(&split, 0);
        for (size_t r = 0; r < input->splits.items[i].count; r++) {
            const struct input_range *range =
                &input->ranges.items[input->splits.items[i].first + r];
            wire_put_string(&split, range->path);
            wire_put(&split, range->start);
            wire_put(&split, range->length);
            const struct input_file *file = input_plan_file(input, range, &place);
            wire_put(&split, file->argument);
            stamp_encode(&file->stamp, &split);
            wire_put(&split, file->sample_end.start == range->start ? file->sample_end.records : 0);
        }
        wire_put_bytes(to, buffer_bytes(&split));
    }
    to->failed |= split.failed || input->notes.failed;
    buffer_free(&split);
}

int job_plan_decode(struct job_plan *plan, faro_bytes message, struct error *error)
{
    struct wire from = {message, false};
    plan->spec = wire_get_bytes(&from);
    plan->fingerprint.code = wire_get(&from);
    plan->fingerprint.input = wire_get(&from);
    plan->fingerprint.params = wire_get(&from);
    plan->input_bytes = wire_get(&from);
    plan->notes = wire_get_bytes(&from);
    plan->sources = wire_get_bytes(&from);
    plan->widths = wire_get_bytes(&from);
    for (size_t left = wire_get_count(&from); left > 0; left--)
        if (!ARRAY_PUSH(&plan->splits, wire_get_bytes(&from)))
            return error_no_memory(error);
    return check_decoded(&from, error);
}

void job_plan_free(struct job_plan *plan)
{
    ARRAY_FREE(&plan->splits);
}

bool split_next_range(faro_bytes *split, struct input_range *range)
{
    struct input_file file;
    return split_next_input(split, range, &file);
}

bool split_next_input(faro_bytes *split, struct input_range *range, struct input_file *file)
{
    struct wire from = {*split, false};
    range->path = wire_get_string(&from);
    range->start = wire_get(&from);
    range->length = wire_get(&from);
    *file = (struct input_file){.argument = (uint32_t)wire_get(&from)};
    file->stamp = stamp_decode(&from);
    file->sample_end = (struct sample_end){range->start, wire_get(&from)};
    *split = from.rest;
    return !from.failed;
}

void split_describe(faro_bytes split, size_t most, struct buffer *to)
{
    size_t count = 0;
    for (struct input_range range; split_next_range(&split, &range); count++)
        if (count < most)
            buffer_printf(to, "%s%s:%" PRIu64 "+%" PRIu64, count ? ", " : "",
                          *range.path ? range.path : "rows", range.start, range.length);
    if (count > most)
        buffer_printf(to, " and %zu more", count - most);
}
