#include "plan/param_check.h"

#include "api/parameters.h"
#include "api/registry.h"

#include <errno.h>
#include <math.h>

static int check_value(const faro_parameter *parameter, const char *text, struct error *error)
{
    struct option option = parameter_as_option(parameter);
    bool is_integer = !strcmp(option.value, "INTEGER"), overflows;
    char *end;
    errno = 0;
    if (is_integer) {
        (void)strtoll(text, &end, 10);
        overflows = errno;
    } else if (!strcmp(option.value, "NUMBER")) {
        overflows = isinf(strtod(text, &end)) && errno;
    } else {
        return option_parse(&option, option.name, text, &(uint64_t){0}, error);
    }
    if (overflows || end == text || *end)
        return error_permanent(error, "%s takes a %snumber, not '%s'", option.name,
                               is_integer ? "whole " : "", text);
    return 0;
}

static int check_spelling(const faro_job *job, const char *name, struct error *error)
{
    struct spelling spelling = {.typed = name};
    for (const faro_parameter *parameter = job->parameters; parameter->name; parameter++)
        spelling_consider(&spelling, parameter->name);
    if (!spelling.nearest)
        return 0;
    error_permanent(error, "%s has no parameter '%s'", job->name, name);
    return spelling_suggest(&spelling, error);
}

/* Faro's and Hadoop's names have a dot, so such a name is refused only if it is nearly
 * the job's. */
static int check_undeclared(const faro_job *job, const char *as_named, const char *name,
                            struct error *error)
{
    if (check_spelling(job, name, error))
        return -1;
    return strchr(name, '.')
               ? 0
               : error_permanent(error, "%s has no parameter '%s'; see faro run %s --help",
                                 job->name, name, as_named);
}

static bool is_declared_by_any_job(const char *name)
{
    struct error ignored;
    faro_job job;
    for (size_t i = 0; i < registry_count(); i++)
        if (!job_definition_adopt(&job, registry_job(i), &ignored) && job.parameters &&
            parameter_find(job.parameters, name))
            return true;
    return false;
}

int check_shared_params(const faro_job *job, const struct params *params, struct error *error)
{
    for (size_t i = 0; job->parameters && i < params->list.count; i++) {
        const struct param *param = &params->list.items[i];
        const faro_parameter *declared = parameter_find(job->parameters, param->name);
        if (declared
                ? check_value(declared, param->value, error)
                : !is_declared_by_any_job(param->name) && check_spelling(job, param->name, error))
            return -1;
    }
    return check_job_params(job, job->name, &(struct params){0}, error);
}

int check_job_params(const faro_job *job, const char *as_named, const struct params *params,
                     struct error *error)
{
    if (!job->parameters)
        return 0;
    for (const faro_parameter *parameter = job->parameters; parameter->name; parameter++)
        if (parameter->default_value && check_value(parameter, parameter->default_value, error))
            return error_prefix(error, "job %s has a bad default", job->name);
    for (size_t i = 0; i < params->list.count; i++) {
        const struct param *param = &params->list.items[i];
        const faro_parameter *declared = parameter_find(job->parameters, param->name);
        if (declared ? check_value(declared, param->value, error)
                     : check_undeclared(job, as_named, param->name, error))
            return -1;
    }
    return 0;
}
