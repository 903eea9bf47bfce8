#include "api/parameters.h"

#include "api/context.h"
#include "api/registry.h"

#include <strings.h>

const faro_parameter *parameter_find(const faro_parameter *list, const char *name)
{
    for (; list && list->name; list++)
        if (!strcmp(list->name, name))
            return list;
    return NULL;
}

struct option parameter_as_option(const faro_parameter *parameter)
{
    const char *type = parameter->type ? parameter->type : "TEXT";
    return (struct option){parameter->name,
                           type,
                           parameter->help ? parameter->help : "",
                           .type = strchr(type, '|') ? OPTION_CHOICE : OPTION_TEXT,
                           .preset = parameter->default_value,
                           .ignores_case = !strcmp(type, BOOLEAN_TYPE)};
}

/* Of the chain that the task is in. A library's jobs are the last that were registered, and may
 * have the names of linked ones. */
static const faro_parameter *drivers_parameters(const struct job_spec *spec)
{
    const faro_job *driver = NULL;
    for (size_t i = 0; spec->driver && i < registry_count() && (!driver || spec->library.size); i++)
        if (!strcmp(registry_job(i)->name, spec->driver))
            driver = registry_job(i);
    return driver && driver->size > offsetof(faro_job, parameters) ? driver->parameters : NULL;
}

const char *faro_get(faro_task *task, const char *name)
{
    const faro_parameter *declared = parameter_find(drivers_parameters(task->spec), name);
    declared = declared ? declared : parameter_find(task->job->parameters, name);
    if (!declared) {
        faro_reject(task, "job %s asks for the parameter '%s', which is not in its .parameters",
                    task->job->name, name);
        return "";
    }
    const char *value = faro_param(task, name, declared->default_value);
    if (value && parameter_as_option(declared).ignores_case)
        return strcasecmp(value, "true") ? "false" : "true";
    return value;
}

int64_t faro_get_long(faro_task *task, const char *name)
{
    const char *value = faro_get(task, name);
    return faro_param_long(task, name, value ? strtoll(value, NULL, 10) : 0);
}

double faro_get_double(faro_task *task, const char *name)
{
    const char *value = faro_get(task, name);
    return faro_param_double(task, name, value ? strtod(value, NULL) : 0);
}
