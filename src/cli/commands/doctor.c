#include "attempt/slot_memory.h"
#include "base/system/stop_signals.h"
#include "cli/commands.h"
#include "doctor/judge.h"
#include "doctor/launched_survey.h"
#include "doctor/show.h"
#include "doctor/visit.h"
#include "executor/spawner.h"
#include "vfs/vfs.h"

#include <inttypes.h>

static const struct option options[] = {
    {"--slots", "N", "as jobs will be given; default: a rank's share of the cores",
     .type = OPTION_COUNT, .least = 1, .most = MAX_SLOTS},
    {"--memory", "SIZE", "as jobs will be given; default: a rank's share of the machine or job",
     .type = OPTION_SIZE, .least = 1, .most = 16384 * GIB},
    {"--scratch", "DIR", "as jobs will be given; default: $TMPDIR or /tmp", .type = OPTION_TEXT},
    {"--timeout", "T", "give up on hosts that take longer to answer", .type = OPTION_TIME,
     .least = 1000, .most = 3600000, .preset = "20s"},
    {"--json", NULL, "print one JSON object, with every finding and host", .type = OPTION_FLAG},
    {SURVEY_OPTION, .type = OPTION_TEXT, .value_is_optional = true},
    HELP_OPTION,
    MISPLACED_OPTION("-np"),
    MISPLACED_OPTION("--hosts"),
    {0},
};

static const struct syntax syntax = {
    .usage =
        "Usage: faro [-np N] [--hosts LIST] doctor [options] [DIRECTORY]\n"
        "\n"
        "Checks every host that a job would use: versions, the launcher, the transport and its\n"
        "rate, binding, slots, memory, scratch, whether DIRECTORY (or the current one) is shared,\n"
        "libraries, compilers and clocks. Then it runs a tiny job, kills one of its ranks, and\n"
        "checks the answer. Each problem comes with its cure. It leaves no files behind.\n",
    .tables = OPTION_TABLES(options),
    .notes = "Exit status: 0 if jobs will run, perhaps with warnings, 1 after a problem, 2 for bad "
             "usage.\n"
             "\n"
             "Example:\n"
             "  faro -np 4 --hosts a,b,c,d doctor /shared/work\n",
};

/* Returns the directory, which the caller frees and the request borrows, or NULL. */
static char *read_request(struct doctor_request *request, const struct arguments *arguments,
                          struct error *error)
{
    struct settings *settings = &request->settings;
    const char *directory = arguments->operands.count ? *arguments->operands.items : ".";
    settings->slots = argument_number(arguments, "--slots");
    settings->memory = argument_number(arguments, "--memory");
    settings->scratch = argument_text(arguments, "--scratch");
    request->timeout = (int64_t)argument_number(arguments, "--timeout") * MILLISECOND;
    if (arguments->operands.count > 1)
        error_set(error, "doctor checks one directory at a time");
    else if (!*directory || vfs_scheme_of(directory) != VFS_LOCAL)
        error_set(error, "'%s' is not a plain directory; faro fsck checks the store", directory);
    else if (!budget_check_option(settings->memory, settings->slots, error))
        return vfs_absolute(directory, error);
    return NULL;
}

static void show_step(const char *step)
{
    if (terminal_columns())
        fprintf(stderr, "\r\033[K%s", step);
}

static enum exit_status give_verdict(const json_t *site, bool as_json)
{
    struct findings findings = {0};
    struct buffer text = {0};
    judge_site(site, &findings);
    show_findings_as_text(site, &findings, &text);
    const char *failure = stop_signals_seen()              ? "stopped by a signal"
                          : findings.failed || text.failed ? "out of memory"
                                                           : NULL;
    if (failure) {
        fprintf(stderr, "faro: %s\n", failure);
    } else if (as_json) {
        json_t *fields = show_findings_as_json(site, &findings);
        print_versioned(fields);
        json_decref(fields);
    } else {
        fputs(buffer_text(&text), stdout);
    }
    bool is_well = !fflush(stdout) && !failure && !findings_count(&findings, LEVEL_PROBLEM);
    findings_free(&findings);
    buffer_free(&text);
    return is_well ? STATUS_SUCCEEDED : STATUS_FAILED;
}

static enum exit_status examine(const struct doctor_request *request, struct placement placement,
                                bool as_json)
{
    json_t *site = json_object();
    enum exit_status status = STATUS_SUCCEEDED;
    if (placement.ranks) {
        visit_as_launcher(request, placement, show_step, site);
        show_step("");
        status = give_verdict(site, as_json);
    } else {
        struct team team = {0};
        if (visit_as_rank(request, &team, site))
            status = give_verdict(site, as_json);
        team_stop(&team, (int)status);
    }
    json_decref(site);
    return status;
}

static int run(const struct invocation *invocation, const struct arguments *arguments)
{
    struct doctor_request request = {0};
    struct error error;
    enum exit_status status = STATUS_SUCCEEDED;
    char *directory = read_request(&request, arguments, &error);
    if (!directory)
        return refuse_usage_of(&doctor_command, &error);
    request.directory = directory;
    stop_signals_catch();
    if (invocation->relayed && argument_is_given(arguments, SURVEY_OPTION))
        launched_survey_take_part(&request, argument_text(arguments, SURVEY_OPTION));
    else
        status = examine(&request, invocation->placement, argument_is_given(arguments, "--json"));
    free(directory);
    return (int)status;
}

const struct command doctor_command = {
    "doctor", "check that the hosts are fit for jobs, and say what would cure them", &syntax,
    .run = run};
