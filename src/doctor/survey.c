#include "doctor/survey.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/json_text.h"
#include "doctor/host_facts.h"
#include "doctor/link_rate.h"
#include "doctor/test_directory.h"
#include "doctor/tools.h"
#include "net/transport.h"

#include <signal.h>
#include <stdio.h>

/* The random end of a test directory's name. */
#define MARK_SIZE 6

struct survey {
    struct team *team;
    const struct doctor_request *request;
    struct child tools;
    struct test_directory own; /* on rank 0, if there is no launcher's */
    json_t *site;
    json_t *host; /* NULL unless this rank speaks for one */
};

/* Tells the other ranks its name, which stays empty if it cannot be made. */
static int make_test_directory(struct survey *survey, struct buffer *path, struct error *error)
{
    const struct world *world = &survey->team->world;
    const char *parent = survey->request->directory;
    char(*marks)[MARK_SIZE] = allocate_zeroed((size_t)world->size * sizeof *marks, error);
    if (!marks)
        return team_fall_out_of_step(survey->team);
    if (world->rank == 0 && test_directory_make(&survey->own, parent, error))
        json_object_set_new(survey->site, "directory_error", json_text(error->message));
    else if (world->rank == 0)
        memcpy(marks[0], survey->own.path + strlen(survey->own.path) - MARK_SIZE, MARK_SIZE);
    if (team_share(survey->team, marks, sizeof *marks, error))
        return -1; /* NOLINT(clang-analyzer-unix.Malloc): they stay MPI's */
    if (*marks[0])
        buffer_printf(path, "%s/" TEST_DIRECTORY_PREFIX "%.*s", parent, MARK_SIZE, marks[0]);
    free(marks);
    return 0;
}

/* At some moment all ranks are in the barrier, and each clock then shows a time between these. */
static int read_clock(struct survey *survey, struct error *error)
{
    if (team_meet(survey->team, error))
        return -1;
    json_int_t earliest = clock_read(CLOCK_REALTIME);
    if (team_meet(survey->team, error))
        return -1;
    json_object_set_new(survey->host, "clock",
                        json_pack("{sI sI}", "earliest", earliest, "latest",
                                  (json_int_t)clock_read(CLOCK_REALTIME)));
    return 0;
}

static int try_scratch(struct survey *survey, struct error *error)
{
    struct scratch_visit visit = scratch_look(survey->request);
    if (team_meet(survey->team, error))
        return -1;
    if (survey->host)
        json_object_set_new(survey->host, "scratch", facts_of_scratch(visit));
    int status = team_meet(survey->team, error);
    if (survey->host)
        scratch_restore(visit);
    return status;
}

static void describe_transport(const struct world *world, json_t *host)
{
    /* What a death would lead to is not asked here: the trial shows it. */
    struct transport transport = transport_in_use(world, RECOVERY_BY_HAND);
    json_object_set_new(host, "transport",
                        json_pack("{ss ss so}", "name", transport.name, "components",
                                  transport.components, "idle_device",
                                  json_text(transport.idle_device)));
}

static int examine_host(struct survey *survey, const char *test_directory, struct error *error)
{
    const struct world *world = &survey->team->world;
    if (team_host_of(survey->team, world->rank) == world->rank) {
        survey->host = facts_of_host(world);
        describe_transport(world, survey->host);
        if (*test_directory)
            json_object_set_new(survey->host, "directory",
                                facts_of_directory(test_directory, world));
        /* The other ranks wait for a whole timeout. */
        tools_examine(&survey->tools, survey->request->timeout / 2, survey->host);
    }
    return try_scratch(survey, error) || read_clock(survey, error) ||
                   link_rate_measure(survey->team, survey->host, error)
               ? -1
               : 0;
}

/* The first rank of each host comes before its others. */
static json_t *sort_into_hosts(const struct world *world, const struct buffer *reports)
{
    json_t *hosts = json_array(), *ranks_by_machine = json_object();
    const char *text = reports->data;
    for (int rank = 0; rank < world->size; rank++, text += strlen(text) + 1) {
        json_t *report = json_loads(text, 0, NULL), *host = json_object_get(report, "host");
        char machine[24];
        snprintf(machine, sizeof machine, "%llx", (unsigned long long)world->peers[rank].machine);
        if (host) {
            json_object_set_new(host, "ranks", json_array());
            json_object_set(ranks_by_machine, machine, json_object_get(host, "ranks"));
            json_array_append(hosts, host);
        }
        json_array_append(json_object_get(ranks_by_machine, machine),
                          json_object_get(report, "rank"));
        json_decref(report);
    }
    json_decref(ranks_by_machine);
    return hosts;
}

static int report_to_first_rank(struct survey *survey, struct error *error)
{
    const struct world *world = &survey->team->world;
    struct buffer text = {0}, reports = {0};
    json_t *report =
        json_pack("{so sO*}", "rank", facts_of_rank(survey->request, world), "host", survey->host);
    json_append(&text, report);
    json_decref(report);
    if (team_collect(survey->team, &text, &reports, error))
        return -1;
    if (world->rank == 0)
        json_object_set_new(survey->site, "hosts", sort_into_hosts(world, &reports));
    buffer_free(&text);
    buffer_free(&reports);
    return 0;
}

void survey_run(struct team *team, const struct doctor_request *request, const char *test_directory,
                json_t *site)
{
    struct survey survey = {team, request, .site = site};
    struct buffer path = {0};
    struct error error;
    /* Past a limit on file size, a write should fail like any other. */
    signal(SIGXFSZ, SIG_IGN);
    if (tools_prepare(&survey.tools, &error) || team_start(team, request->timeout, &error) ||
        (!test_directory && make_test_directory(&survey, &path, &error)) ||
        examine_host(&survey, test_directory ? test_directory : buffer_text(&path), &error) ||
        report_to_first_rank(&survey, &error))
        json_object_set_new(site, team->links ? "survey_error" : "start_error",
                            json_text(error.message));
    child_end(&survey.tools);
    test_directory_remove(&survey.own);
    json_decref(survey.host);
    buffer_free(&path);
}
