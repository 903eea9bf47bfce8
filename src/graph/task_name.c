#include "graph/task_name.h"

#include "base/bytes.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

struct task_name_text task_name_format(struct task_name name)
{
    struct task_name_text result = {""};
    char *end = result.text;
    if (name.step)
        end += sprintf(end, "step:%u,", name.step);
    end += sprintf(end, "%s", task_kind_name(name.kind));
    if (name.kind < STAGE_KINDS)
        end += sprintf(end, ":%u", name.first);
    if (name.splits > 1)
        sprintf(end, "-%u", name.first + name.splits - 1);
    return result;
}

/* If the text starts with the label and a number, it is moved past them. */
static bool take_number(const char **text, const char *label, uint32_t *number)
{
    if (!starts_with(*text, label) || !isdigit((unsigned char)(*text)[strlen(label)]))
        return false;
    char *end;
    unsigned long long found = strtoull(*text + strlen(label), &end, 10);
    if (found > UINT32_MAX)
        return false;
    *number = (uint32_t)found;
    *text = end;
    return true;
}

bool task_name_parse(const char *text, struct task_name *name)
{
    *name = (struct task_name){.kind = TASK_PLAN, .splits = 1};
    if (!strcmp(text, task_kind_name(TASK_PLAN)))
        return true;
    if (take_number(&text, "step:", &name->step) && *text++ != ',')
        return false;
    name->kind = take_number(&text, "reduce:", &name->first) ? TASK_REDUCE : TASK_MAP;
    if (name->kind == TASK_REDUCE)
        return !*text;
    if (!take_number(&text, "map:", &name->first))
        return false;
    uint32_t last = name->first;
    take_number(&text, "-", &last);
    name->splits = last - name->first + 1;
    return !*text && last >= name->first && last - name->first < MAX_SPAN;
}
