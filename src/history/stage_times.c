#include "history/stage_times.h"

#include "history/json_text.h"

static struct timed_step *find_step(struct stage_times *times, uint32_t number)
{
    for (size_t i = times->steps.count; i-- > 0;)
        if (times->steps.items[i].number == number)
            return &times->steps.items[i];
    return NULL;
}

/* The time between two events is a stage's own if both are. */
static void note_attempt(struct stage_times *times, struct timed_step *step, enum task_kind kind,
                         int64_t time)
{
    if (step && step == times->step && kind == times->kind)
        step->alone[kind] += time - times->time;
    times->step = step;
    times->kind = kind;
    times->time = time;
}

bool stage_times_note(struct stage_times *times, json_t *event, int64_t time)
{
    const char *name = text_field(event, "event");
    uint32_t number = (uint32_t)number_field(event, "step");
    if (!strcmp(name, "start") || !strcmp(name, "done")) {
        note_attempt(times, find_step(times, number), kind_field(event), time);
    } else if (!strcmp(name, "rank_joined")) {
        times->slots += (uint32_t)number_field(event, "slots");
    } else if (!strcmp(name, "widths")) {
        times->step = NULL;
        if (!ARRAY_PUSH(&times->steps, (struct timed_step){number, .widths = event}))
            return false;
        json_incref(event);
    }
    return true;
}

void stage_times_free(struct stage_times *times)
{
    for (size_t i = 0; i < times->steps.count; i++)
        json_decref(times->steps.items[i].widths);
    ARRAY_FREE(&times->steps);
}
