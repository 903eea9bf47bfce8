#include "report/stage_table.h"

#include "base/json_text.h"
#include "report/findings/finding.h"

#define LINE "\n%5s %7s %15s %15s %9s  "

/* From the start of a group's first attempt to the end of its last. */
struct period {
    int64_t start, end;
};

/* One for each group. The caller frees them. */
static struct period *find_periods(const struct profile *profile)
{
    struct period *periods = calloc(profile->group_count + 1, sizeof *periods);
    for (size_t i = 0; periods && i < profile->attempts.count; i++) {
        const struct profile_attempt *attempt = &profile->attempts.items[i];
        struct period *period = &periods[attempt->group];
        if (attempt->remakes)
            continue;
        period->start = period->end ? period->start : attempt->start;
        period->end = MAX(period->end, attempt->start + attempt_duration(profile, attempt));
    }
    return periods;
}

/* Such as "broadcast to stage 3". */
static json_t *readers_of(const struct profile *profile, uint32_t number)
{
    struct buffer words = {0};
    for (size_t i = 0; number && i < profile->steps.count; i++) {
        const struct profile_step *reader = &profile->steps.items[i];
        const char *edge = NULL;
        for (size_t k = 0; !reader->repeated && k < json_array_size(reader->inputs); k++)
            if (number_field(json_array_get(reader->inputs, k), "step") == number)
                edge = text_field(json_array_get(reader->inputs, k), "edge");
        if (!edge)
            continue;
        buffer_printf(&words, "%s%sto ", words.size ? ", " : "",
                      strcmp(edge, "broadcast") ? "" : "broadcast ");
        if (reader->number)
            buffer_printf(&words, "stage %u", reader->number);
        else
            buffer_printf(&words, "the last stage");
    }
    json_t *text = json_text(number ? buffer_text(&words) : "to the output");
    buffer_free(&words);
    return text;
}

/* Takes the fields. */
static bool add_fields(json_t *object, json_t *fields)
{
    bool whole = !json_object_update(object, fields);
    json_decref(fields);
    return whole;
}

static json_t *describe_stage(const struct profile *profile, const struct profile_step *step,
                              const struct period *periods)
{
    json_t *stage = counted_outline(profile, step);
    bool whole = true;
    int64_t end = step->end;
    for (struct task_group group = {0}; outline_next_group(stage, step->task_counts, &group);) {
        struct period period = periods[group_number(step, group)];
        end = MAX(end, period.end);
        whole &=
            !group.outline ||
            add_fields(group.outline, json_pack("{sI sI}", "first", (json_int_t)group.first, "time",
                                                (json_int_t)period.end - period.start));
    }
    whole &= add_fields(
        stage, json_pack("{sI sI sI so}", "step", (json_int_t)(step - profile->steps.items),
                         "number", (json_int_t)step->number, "time", (json_int_t)end - step->start,
                         "readers", readers_of(profile, step->number)));
    if (whole)
        return stage;
    json_decref(stage);
    return NULL;
}

static uint32_t order_of(int64_t number)
{
    return number ? (uint32_t)number : UINT32_MAX;
}

json_t *stage_table(const struct profile *profile)
{
    struct period *periods = find_periods(profile);
    json_t *stages = periods ? json_array() : NULL;
    for (size_t i = 0; stages && i < profile->steps.count; i++) {
        const struct profile_step *step = &profile->steps.items[i];
        if (!step->outline || step->repeated)
            continue;
        size_t place = json_array_size(stages);
        while (place && order_of(number_field(json_array_get(stages, place - 1), "number")) >
                            order_of(step->number))
            place--;
        if (json_array_insert_new(stages, place, describe_stage(profile, step, periods))) {
            json_decref(stages);
            stages = NULL;
        }
    }
    free(periods);
    return stages;
}

/* ---- As text ---- */

static void append_numbers(const char *name, const json_t *counted, struct buffer *to)
{
    int64_t tasks = number_field(counted, "tasks"), finished = number_field(counted, "finished");
    struct buffer done = {0};
    if (finished < tasks)
        buffer_printf(&done, "%s/", COUNT(finished));
    buffer_printf(&done, "%s", COUNT(tasks));
    buffer_printf(to, LINE, name, buffer_text(&done), COUNT(number_field(counted, "rows_in")),
                  COUNT(number_field(counted, "rows_out")),
                  DURATION(number_field(counted, "time")));
    buffer_free(&done);
}

static void append_group(const json_t *group, struct buffer *to)
{
    const char *work = text_field(group, "work");
    append_numbers("", group, to);
    if (json_object_get(group, "table"))
        buffer_printf(to, "  scan %s", text_field(group, "table"));
    else if (json_object_get(group, "stage"))
        buffer_printf(to, "  read stage %lld", (long long)number_field(group, "stage"));
    else
        buffer_printf(to, "  reducers");
    buffer_printf(to, "%s%s", *work ? ": " : "", work);
    if (json_object_get(group, "exchange"))
        buffer_printf(to, "; %s", text_field(group, "exchange"));
}

void stage_table_as_text(const struct profile *profile, struct buffer *to)
{
    json_t *stages = stage_table(profile);
    if (json_array_size(stages))
        buffer_printf(to, LINE "Work", "Stage", "Tasks", "Rows in", "Rows out", "Time");
    for (size_t i = 0; i < json_array_size(stages); i++) {
        json_t *stage = json_array_get(stages, i);
        json_t *maps = json_object_get(stage, "maps"), *reduce = json_object_get(stage, "reduce");
        const char *readers = text_field(stage, "readers");
        int64_t number = number_field(stage, "number");
        append_numbers(number ? COUNT(number) : "last", stage, to);
        buffer_printf(to, "%s%s%s", text_field(stage, "label"), *readers ? "; " : "", readers);
        if (json_array_size(maps) + !!reduce < 2)
            continue;
        for (size_t group = 0; group < json_array_size(maps); group++)
            append_group(json_array_get(maps, group), to);
        if (reduce)
            append_group(reduce, to);
    }
    json_decref(stages);
}
