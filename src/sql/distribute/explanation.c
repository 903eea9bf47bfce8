/* Stages in words. */
#include "base/units.h"
#include "sql/distribute/stages.h"

static void add_line(struct planner *planner, const char *line)
{
    APPEND(planner, &planner->stages->explanation, line);
}

static void explain_operations(struct planner *planner, const struct fragment *fragment)
{
    EACH (operation, fragment->operations) {
        bool is_reason = !strcmp(operation->kind, IN_ONE_TASK);
        bool is_sql = !is_reason && strcmp(operation->kind, "scan") != 0;
        const char *detail = is_sql ? readable(planner, operation->detail) : operation->detail;
        add_line(planner,
                 text_of(planner, "    %s%s%s", operation->kind, *detail ? " " : "", detail));
        if (is_reason && !planner->stages->only_explains)
            driver_note(planner->driver,
                        text_of(planner, "a part of the query ran " IN_ONE_TASK " %s", detail));
    }
}

static const char *tasks_in_words(struct planner *planner, size_t tasks)
{
    return text_of(planner, "%s task%s", format_count((int64_t)tasks).text, plural(tasks));
}

void explain_stage(struct planner *planner, const struct stage *stage)
{
    add_line(planner, stage->number ? text_of(planner, "Stage %u", stage->number) : "Last stage");
    EACH (member, stage->members) {
        add_line(planner, text_of(planner, "  Map, %s", tasks_in_words(planner, member->tasks)));
        explain_operations(planner, member->fragment);
        if (member->destination)
            add_line(planner, text_of(planner, "  Exchange: %s",
                                      readable(planner, member->destination->exchange)));
    }
    if (!stage->reducers)
        return;
    add_line(planner, text_of(planner, "  Reduce, %s", tasks_in_words(planner, stage->reducers)));
    explain_operations(planner, stage->relation.fragments.items);
}

void explain_rows_left(struct planner *planner, double rows)
{
    int64_t count = (int64_t)MIN(rows + 0.5, 1e18);
    add_line(planner, text_of(planner, "  Leaves %s%s row%s",
                              planner->stages->only_explains ? "an estimated " : "",
                              format_count(count).text, plural((uint64_t)count)));
}

void explain_collecting(struct planner *planner, stored_list broadcasts)
{
    text_list numbers = {0};
    EACH (stored, broadcasts)
        APPEND(planner, &numbers, text_of(planner, "%u", (*stored)->stage));
    add_line(planner, text_of(planner, "Stage %u", planner->stages->steps));
    add_line(planner, text_of(planner, "  Collects the broadcasts of stages %s",
                              joined(planner, numbers, ", ")));
}
