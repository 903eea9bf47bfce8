#include "python/parts.h"

#define FORMS "Python parts"

void python_declare_form(faro_task *task, const char *form)
{
    faro_count(task, FORMS, form, 1);
}

bool python_parts_may_differ(const struct params *params)
{
    return params_get(params, PYTHON_FORM_ADVICE);
}

int python_check_forms(const struct params *params, const struct counters *totals,
                       struct buffer *notes, struct error *error)
{
    (void)notes;
    const char *first = NULL;
    for (size_t i = 0; i < totals->user.count; i++) {
        const struct user_counter *counter = &totals->user.items[i];
        if (strcmp(counter->group, FORMS) != 0)
            continue;
        if (first)
            return error_permanent(error, "the records disagree: some have %s, and others %s. %s",
                                   first, counter->name, params_get(params, PYTHON_FORM_ADVICE));
        first = counter->name;
    }
    return 0;
}
