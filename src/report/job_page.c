#include "report/job_page.h"

#include "base/clock.h"
#include "base/json_text.h"
#include "report/findings/findings.h"
#include "report/stage_table.h"
#include "report/summary.h"

#include <inttypes.h>

static const char script[] = {
#include "src/report/page/timeline.js.inc"

#include "src/report/page/charts.js.inc"

#include "src/report/page/graph.js.inc"

#include "src/report/page/query.js.inc"

#include "src/report/page/job.js.inc"
    0};

static json_t *steps_as_json(const struct profile *profile)
{
    json_t *steps = json_array();
    for (size_t i = 0; i < profile->steps.count; i++) {
        const struct profile_step *step = &profile->steps.items[i];
        json_array_append_new(
            steps,
            json_pack("{sb si ss sO? sb s[ii] sI sI sI sI sI sO*}", "repeated", step->repeated,
                      "number", (int)step->number, "name", profile_text(profile, step->name),
                      "inputs", step->inputs, "unsorted", step->unsorted, "tasks",
                      (int)step->task_counts[TASK_MAP], (int)step->task_counts[TASK_REDUCE],
                      "remade", (json_int_t)step->remade, "restored", (json_int_t)step->restored,
                      "bytes", (json_int_t)step->input_bytes, "start", (json_int_t)step->start,
                      "end", (json_int_t)step->end, "label",
                      json_object_get(step->outline, "label")));
    }
    return steps;
}

static json_t *ranks_as_json(const struct profile *profile)
{
    json_t *ranks = json_array();
    for (size_t i = 0; i < profile->ranks.count; i++) {
        const struct profile_rank *rank = &profile->ranks.items[i];
        json_array_append_new(ranks,
                              json_pack("{ss si si sI}", "host", profile_text(profile, rank->host),
                                        "slots", (int)rank->slots, "used", (int)rank->running.count,
                                        "memory", (json_int_t)rank->memory));
    }
    return ranks;
}

static json_t *marks_as_json(const struct profile *profile)
{
    static const char *const types[] = {
        [MARK_LOST] = "lost",       [MARK_BANNED] = "banned",  [MARK_MASTER] = "master",
        [MARK_RESTART] = "restart", [MARK_RESUME] = "resume",  [MARK_INJECT] = "inject",
        [MARK_REMAKE] = "remake",   [MARK_RESTORE] = "restore"};
    json_t *marks = json_array();
    for (size_t i = 0; i < profile->marks.count; i++) {
        const struct profile_mark *mark = &profile->marks.items[i];
        json_array_append_new(marks, json_pack("{ss sI sI si ss}", "type", types[mark->type],
                                               "time", (json_int_t)mark->time, "silence",
                                               (json_int_t)mark->silence, "rank", (int)mark->rank,
                                               "text", profile_text(profile, mark->text)));
    }
    return marks;
}

static json_t *traffic_as_json(const struct profile *profile)
{
    uint32_t group_size = ranks_per_group(profile->world_size);
    uint64_t groups = divide_up(profile->world_size, group_size);
    json_t *rows = json_array();
    for (uint32_t from = 0; from < groups; from++) {
        json_t *row = json_array();
        for (uint32_t to = 0; to < groups; to++)
            json_array_append_new(row, json_integer((json_int_t)profile->traffic[from][to]));
        json_array_append_new(rows, row);
    }
    return json_pack("{si so}", "groupSize", (int)group_size, "bytes", rows);
}

/* As text, because a script's numbers would round the large ones. */
static json_t *counters_as_rows(const struct profile *profile)
{
    struct counters counters = {0};
    struct error error;
    json_t *ended = json_object_get(profile->ending, "counters");
    json_t *groups = ended ? json_incref(ended)
                     : job_state_counters(&profile->state, &counters, &error)
                         ? NULL
                         : counters_to_json(&counters, false);
    json_t *rows = groups ? json_array() : NULL, *members, *value;
    const char *group, *name;
    json_object_foreach (groups, group, members) {
        json_object_foreach (members, name, value) {
            json_array_append_new(rows, json_pack("[sss]", group, name,
                                                  format_count(json_integer_value(value)).text));
        }
    }
    json_decref(groups);
    counters_free(&counters);
    return rows;
}

/* Rows of numbers, written directly: as JSON values they would take ten times the memory. */
static void append_attempts(const struct profile *profile, struct buffer *to)
{
    buffer_printf(to, "\"attempts\":[");
    for (size_t i = 0; i < profile->attempts.count; i++) {
        const struct profile_attempt *a = &profile->attempts.items[i];
        buffer_printf(to,
                      "%s[%u,%d,%u,%u,%u,%u,%d,%d,%d,%d,%" PRId64 ",%" PRId64 ",%" PRId64
                      ",%" PRId64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64
                      ",%u,%u,%u,%u]",
                      i ? ",\n" : "", a->step, a->id.kind, a->id.task, a->id.number, a->rank,
                      a->slot, a->outcome, a->nearness, a->backup, a->remakes, a->start,
                      attempt_duration(profile, a), a->cpu, a->waited, a->bytes, a->records,
                      a->keys, a->scratch, a->written, a->input, a->cause, a->printed, a->splits);
    }
    buffer_printf(to, "]");
}

void job_page_begin(struct page *page)
{
    *page = (struct page){.title = "Job", .view = "job", .script = script};
}

int job_page(const struct profile *profile, const char *output, json_t *overrides,
             struct buffer *data, struct page *page, struct error *error)
{
    const int64_t *spent = profile->spent;
    int64_t silence =
        profile_has_begun(profile) ? clock_read(CLOCK_REALTIME) - profile->logged_at : 0;
    json_t *job = json_pack(
        "{ss so ss ss ss si sI sI sI s[IIIII] sb sb so so so so so so so sO? sO? sO? sb so}",
        "name", profile_name(profile), "output", json_text(output), "status",
        profile_status(profile), "cause", text_field(profile->ending, "cause"), "shuffle",
        text_field(profile->options, "shuffle"), "worldSize", (int)profile->world_size, "started",
        (json_int_t)profile->started, "duration", (json_int_t)profile->now, "silence",
        (json_int_t)MAX(silence, 0), "spent", (json_int_t)spent[SPENT_STARTING],
        (json_int_t)spent[TASK_MAP], (json_int_t)spent[TASK_REDUCE], (json_int_t)spent[SPENT_IDLE],
        (json_int_t)spent[SPENT_QUEUED], "isServed", profile->is_served, "awaitsSlot",
        profile_awaits_slot(profile), "findings", profile_findings(profile), "steps",
        steps_as_json(profile), "ranks", ranks_as_json(profile), "marks", marks_as_json(profile),
        "traffic", traffic_as_json(profile), "counters", counters_as_rows(profile), "skipped",
        skipped_as_json(&profile->state), "arguments", profile->arguments, "texts", profile->texts,
        "transports", profile->transports, "isSweep", profile->state.records_itself, "stages",
        stage_table(profile));
    data->failed |= overrides && json_object_update(job, overrides);
    json_append(data, job);
    json_decref(job);
    if (data->failed)
        return error_no_memory(error);
    data->data[data->size - 1] = ',';
    append_attempts(profile, data);
    buffer_printf(data, "}");
    job_page_begin(page);
    page->title = profile_name(profile);
    page->data = buffer_text(data);
    return data->failed ? error_no_memory(error) : 0;
}
