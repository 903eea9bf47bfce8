#include "api/job_kind.h"

/* A process runs one command, and so has one at most. */
static const struct job_kind *registered;

void job_kind_register(const struct job_kind *kind)
{
    registered = kind;
}

const struct job_kind *job_kind_find(const char *name)
{
    return registered && !strcmp(registered->name, name) ? registered : NULL;
}
