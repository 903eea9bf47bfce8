#include "report/findings/idle.h"

#include "base/json_text.h"
#include "base/units.h"

struct narrow_stage narrow_stage_of(const json_t *widths, enum task_kind kind, uint32_t tasks,
                                    uint32_t slots, int64_t alone, const json_t *outline)
{
    const json_t *width = json_object_get(widths, task_kind_name(kind));
    return (struct narrow_stage){.kind = kind,
                                 .width = width ? (uint32_t)number_field(width, "slots") : tasks,
                                 .tasks = width ? (uint32_t)number_field(width, "tasks") : tasks,
                                 .slots = slots,
                                 .limit = text_field(width, "limit"),
                                 .file = text_field(width, "file"),
                                 .alone = alone,
                                 .outline = outline};
}

double narrow_stage_cost(const struct narrow_stage *stage)
{
    return stage->width && stage->width < stage->slots
               ? (double)stage->alone * (1 - (double)stage->width / stage->slots)
               : 0;
}

void narrow_stage_describe(const struct narrow_stage *stage, struct buffer *to)
{
    const char *slash = strrchr(stage->file, '/');
    if (*stage->file)
        buffer_printf(to, "the file %s cannot be split, which", slash ? slash + 1 : stage->file);
    else if (!strcmp(stage->limit, "tasks"))
        buffer_printf(to, "only %s case%s to run", format_count(stage->width).text,
                      plural(stage->width));
    else if (stage->tasks > stage->width)
        buffer_printf(to, "%s maps of unequal size", format_count(stage->tasks).text);
    else if (stage->kind == TASK_MAP)
        buffer_printf(to, "input for only %s map%s", format_count(stage->width).text,
                      plural(stage->width));
    else
        buffer_printf(to, "%s reducer%s", format_count(stage->width).text, plural(stage->width));
    buffer_printf(to, " left %s of the %s slots idle for %s",
                  format_count(stage->slots - stage->width).text, format_count(stage->slots).text,
                  format_duration(stage->alone).text);
}

/* NULL where a query is like any job. */
static const char *remedy_for_query(const struct narrow_stage *stage)
{
    const json_t *maps = json_object_get(stage->outline, "maps");
    const json_t *group = stage->kind == TASK_REDUCE   ? json_object_get(stage->outline, "reduce")
                          : json_array_size(maps) == 1 ? json_array_get(maps, 0)
                                                       : NULL;
    if (json_is_true(json_object_get(group, "single")))
        return "This part of the query needs all its rows in one task, as `EXPLAIN` shows. Only "
               "fewer rows make it quicker.";
    if (stage->kind == TASK_MAP && !strcmp(stage->limit, "partitions"))
        return "Each map reads what one task of an earlier stage left. A smaller `--split-size` or "
               "more `--reducers` make more of those.";
    if (stage->kind == TASK_MAP && !strcmp(stage->limit, "split_size"))
        return "A smaller `--split-size` makes more maps, though a row group of Parquet is never "
               "divided.";
    return NULL;
}

const char *narrow_stage_remedy(const struct narrow_stage *stage)
{
    static const struct {
        const char *limit, *remedy;
    } remedies[] = {
        {"codec", "Compress it with `bgzip` or `bzip2`, which are read in parallel, or make it "
                  "several files."},
        {"format", "This job cannot read it in pieces: make it several smaller files."},
        {"partitions",
         "Each map reads a partition of an earlier step; more `--reducers` make more."},
        {"tasks", "A sweep runs each case in one slot, so fewer ranks would do."},
        {"streaming", "Streaming has one reducer unless `-numReduceTasks` asks for more."},
        {"job", "The job's own `.reducers` says so; a combiner leaves less for them to do."},
        {"comparator", "With `.compare` or `.group`, a job needs `.partition` or `.total_order` to "
                       "get more."},
    };
    const char *own = stage->outline ? remedy_for_query(stage) : NULL;
    if (own)
        return own;
    for (size_t i = 0; i < COUNT_OF(remedies); i++)
        if (!strcmp(stage->limit, remedies[i].limit))
            return remedies[i].remedy;
    return stage->kind == TASK_MAP ? "A smaller `--split-size` makes more maps."
                                   : "Raise `--reducers` to the number of slots, or more.";
}

const char *narrow_stage_topic(enum task_kind kind)
{
    return kind == TASK_MAP ? "Few maps" : "Few reducers";
}
