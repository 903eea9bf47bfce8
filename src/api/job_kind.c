#include "api/job_kind.h"

/* Of the program itself, so it does not change after its start. */
static const struct job_kind *kinds;

void job_kind_add(struct job_kind *kind)
{
    kind->next = kinds;
    kinds = kind;
}

const struct job_kind *job_kind_find(const char *name, const struct params *params)
{
    const struct job_kind *kind = kinds;
    while (kind && (strcmp(kind->name, name) != 0 || !params_get(params, kind->mark)))
        kind = kind->next;
    return kind;
}
