#include "doctor/visit.h"

#include "base/json_text.h"
#include "base/system/process.h"
#include "base/system/stop_signals.h"
#include "doctor/host_facts.h"
#include "doctor/launched_survey.h"
#include "doctor/survey.h"
#include "doctor/trial.h"
#include "net/origin.h"

/* Those of --hosts, which may be NULL, or else of the Slurm job. 0 if there are neither. */
static json_int_t count_offered_hosts(const char *list)
{
    const char *nodes = getenv("SLURM_JOB_NUM_NODES");
    if (!list)
        return nodes ? strtol(nodes, NULL, 10) : 0;
    json_t *names = json_object();
    for (char name[256]; *list; list += strcspn(list, ","), list += *list == ',') {
        snprintf(name, sizeof name, "%.*s", (int)strcspn(list, ":,"), list);
        json_object_set_new(names, name, json_null());
    }
    json_int_t count = (json_int_t)json_object_size(names);
    json_decref(names);
    return count;
}

static void begin(const struct doctor_request *request, const char *launcher, const char *hosts,
                  json_t *site)
{
    json_object_set_new(site, "offered_hosts", json_integer(count_offered_hosts(hosts)));
    const struct settings *settings = &request->settings;
    json_t *facts = json_pack("{ss so so so sb sb}", "launcher", launcher, "mpirun",
                              json_text(world_mpirun()), "build", json_hash(hash_of_this_program()),
                              "directory", json_text(request->directory), "slots_are_given",
                              settings->slots != 0, "memory_is_given", settings->memory != 0);
    json_object_update(site, facts);
    json_decref(facts);
}

static bool holds_everywhere(const json_t *site, const char *topic, const char *fact)
{
    const json_t *hosts = json_object_get(site, "hosts");
    bool holds = json_array_size(hosts);
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        const json_t *facts = json_object_get(json_array_get(hosts, i), topic);
        holds &= json_is_true(json_object_get(facts, fact)) && !json_object_get(facts, "error");
    }
    return holds;
}

void visit_as_launcher(const struct doctor_request *request, struct placement placement,
                       void (*progress)(const char *step), json_t *site)
{
    struct roll_call call = {0};
    begin(request, "faro", placement.hosts, site);
    progress("starting the ranks, and looking at their hosts");
    launched_survey_run(request, &placement, &call, site);
    if (holds_everywhere(site, "directory", "shared") && !stop_signals_seen()) {
        progress("running a job, and killing one of its ranks");
        json_object_set_new(
            site, "job",
            trial_run(request, placement, holds_everywhere(site, "scratch", "existed")));
    }
    roll_call_free(&call);
}

/* The death of one of the launcher's own ranks could take the doctor with it. */
bool visit_as_rank(const struct doctor_request *request, struct team *team, json_t *site)
{
    static const char *const launchers[] = {[ORIGIN_NONE] = "none",
                                            [ORIGIN_MPIRUN] = "mpirun",
                                            [ORIGIN_SRUN] = "srun",
                                            [ORIGIN_SRUN_WITHOUT_PMIX] = "srun",
                                            [ORIGIN_OTHER] = "mpiexec"};
    const struct origin *origin = origin_find();
    bool is_first = origin->kind == ORIGIN_NONE || origin->rank == 0;
    if (is_first) {
        begin(request, launchers[origin->kind], NULL, site);
        json_object_set_new(site, "job", trial_run(request, (struct placement){0}, false));
    }
    survey_run(team, request, NULL, site);
    return is_first;
}
