/* Of a chain's steps, only the costliest is named for each topic. */
#include "report/findings/advice.h"

#include "base/json_text.h"
#include "base/units.h"
#include "history/outline.h"
#include "report/findings/idle.h"
#include "report/findings/skew.h"

/* Idle slots are worth a word if they cost this much, and this share of the time. */
#define LEAST_IDLE_COST SECOND
#define LEAST_IDLE_SHARE 0.1

struct adviser {
    const struct job_ending *ending;
    struct skew logged; /* of the last job, without times, but with what earlier masters saw */
    json_t *list;
    json_t *last_outline; /* with counts, or NULL */
};

/* Takes the text. */
static void add_advice(json_t *list, const char *topic, struct buffer *text, const char *remedy)
{
    json_array_append_new(list,
                          json_pack("{ss so so}", "topic", topic, "text",
                                    json_text(buffer_text(text)), "remedy", json_text(remedy)));
    buffer_free(text);
}

static const json_t *outline_of(const struct adviser *adviser, uint32_t step)
{
    return step ? outline_field(job_state_step(adviser->ending->state, step))
                : adviser->last_outline;
}

static struct buffer begin_text(const struct adviser *adviser, uint32_t step)
{
    struct buffer text = {0};
    if (outline_of(adviser, step)) {
        buffer_printf(&text, "in ");
        append_stage_name(&text, step, text_field(outline_of(adviser, step), "label"));
        buffer_printf(&text, ", ");
    } else if (step) {
        buffer_printf(&text, "in step %u, ", step);
    }
    return text;
}

static struct skew skew_of(const struct adviser *adviser, const struct timed_step *step)
{
    if (step->partitions.count == step->reducers)
        return skew_find(&step->partitions, adviser->ending->stage_times->slots,
                         outline_of(adviser, step->number));
    return step->number ? (struct skew){0} : adviser->logged;
}

static void advise_on_width(const struct adviser *adviser, enum task_kind kind)
{
    const struct stage_times *times = adviser->ending->stage_times;
    struct narrow_stage worst = {0};
    uint32_t number = 0;
    double cost = 0;
    for (size_t i = 0; i < times->steps.count; i++) {
        const struct timed_step *step = &times->steps.items[i];
        struct skew skew = skew_of(adviser, step);
        if (kind == TASK_REDUCE && skew_defeats_reducers(&skew))
            continue;
        struct narrow_stage stage =
            narrow_stage_of(step->widths, kind, 0, times->slots, step->alone[kind],
                            outline_of(adviser, step->number));
        cost += narrow_stage_cost(&stage);
        if (narrow_stage_cost(&stage) > narrow_stage_cost(&worst)) {
            worst = stage;
            number = step->number;
        }
    }
    if (cost < MAX(LEAST_IDLE_COST, LEAST_IDLE_SHARE * (double)adviser->ending->elapsed))
        return;
    struct buffer text = begin_text(adviser, number);
    narrow_stage_describe(&worst, &text);
    add_advice(adviser->list, narrow_stage_topic(kind), &text, narrow_stage_remedy(&worst));
}

static void advise_on_skew(const struct adviser *adviser)
{
    const struct stage_times *times = adviser->ending->stage_times;
    struct skew worst = adviser->logged;
    uint32_t number = 0;
    for (size_t i = 0; i < times->steps.count; i++) {
        struct skew skew = skew_of(adviser, &times->steps.items[i]);
        if (skew.partition && (!worst.partition ||
                               skew.partition->sizes[BY_TIME] >= worst.partition->sizes[BY_TIME])) {
            worst = skew;
            number = times->steps.items[i].number;
        }
    }
    if (!worst.partition)
        return;
    struct buffer text = begin_text(adviser, number), remedy = {0};
    skew_describe(&worst, &text);
    skew_advise(&worst, &remedy);
    add_advice(adviser->list, "Skew", &text, buffer_text(&remedy));
    buffer_free(&remedy);
}

json_t *advice_as_json(const struct job_ending *ending)
{
    struct adviser adviser = {ending, .list = json_array()};
    if (ending->status != STATUS_SUCCEEDED || !ending->stage_times)
        return adviser.list;
    struct partition_sizes logged = {0};
    for (uint32_t reducer = 0; reducer < ending->state->task_counts[TASK_REDUCE]; reducer++) {
        const struct task_state *task = &ending->state->tasks[TASK_REDUCE][reducer];
        partition_sizes_add(&logged, partition_of_counters(reducer, &task->counters,
                                                           task->part_size, task->hot_key));
    }
    adviser.last_outline = outline_of_state(ending->state);
    adviser.logged = skew_find(&logged, ending->stage_times->slots, adviser.last_outline);
    for (enum task_kind kind = 0; kind < STAGE_KINDS; kind++)
        advise_on_width(&adviser, kind);
    advise_on_skew(&adviser);
    json_decref(adviser.last_outline);
    partition_sizes_free(&logged);
    return adviser.list;
}
