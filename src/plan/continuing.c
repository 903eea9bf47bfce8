#include "plan/continuing.h"

#include "api/job_kind.h"
#include "format/continuable.h"

static bool is_map_only(const faro_job *job, const struct params *params)
{
    const char *asked = params_get(params, PARAM_REDUCERS);
    return asked ? !strcmp(asked, "0") : job->reducers == FARO_MAP_ONLY;
}

static const char *find_obstacle(const struct job_to_plan *request)
{
    const faro_job *job = request->job;
    const struct params *params = request->params;
    if (request->step != OUTPUT_STEP)
        return "it is a chain of jobs, in which the later ones need what the first has made of all "
               "of the input";
    if (job->write)
        return "it writes its output in a form of its own, and a followed job's result is the rows "
               "of a keyed table";
    if (is_map_only(job, params))
        return "it has no reducers, and so no totals to keep in a keyed table";
    if (job->unsorted)
        return "it is .unsorted: its reduce takes all records at once, so all would have to be "
               "read "
               "again for each batch";
    const struct job_kind *kind = job_kind_find(job->name, params);
    if (!job->combine && !(kind && kind->combines && kind->combines(params)))
        return "it has no combiner, which sums up a key's values so far. Without one, all of the "
               "input would have to be read again for each batch";
    if (job->group)
        return "it has .group: its reduce takes the records of several keys together, so all of "
               "them would have to be read again for each batch";
    if (params_get(params, PARAM_SAMPLE) || params_get(params, PARAM_SPLITS_SKIPPED) ||
        params_get(params, PARAM_SPLITS_READ))
        return "--sample would leave some of each batch out of the totals";
    if (params_get(params, PARAM_EXPLAIN))
        return "--explain is for one run over a small input";
    return NULL;
}

/* A chain's steps do not get the parameters of its output. */
int check_can_continue(const struct job_to_plan *job, struct error *error)
{
    if (!job_continues(job->asked ? job->asked : job->params))
        return 0;
    const struct job_kind *kind = job_kind_find(job->job->name, job->params);
    const char *obstacle = find_obstacle(job);
    if (obstacle)
        return error_permanent(error, CANNOT_BE_FOLLOWED "%s", obstacle);
    return kind && kind->check_continuing ? kind->check_continuing(job->params, error) : 0;
}
