#include "api/job_kind.h"

/* The linker's names for the ends of a section. Both are NULL if there is none. */
extern const struct job_kind *const first_kind[] __asm__("__start_faro_job_kinds")
    __attribute__((weak));
extern const struct job_kind *const end_of_kinds[] __asm__("__stop_faro_job_kinds")
    __attribute__((weak));

const struct job_kind *job_kind_find(const char *name, const struct params *params)
{
    for (const struct job_kind *const *kind = first_kind; kind != end_of_kinds; kind++)
        if (!strcmp((*kind)->name, name) && params_get(params, (*kind)->mark))
            return *kind;
    return NULL;
}
