#include "doctor/judge.h"

#include "base/json_text.h"
#include "base/units.h"
#include "doctor/judge_host.h"
#include "doctor/link_rate.h"
#include "doctor/start_failure.h"
#include "net/transport.h"

#define CLOCK_TOLERANCE (2 * SECOND)

#define CURE_FOR_NETWORK                                                                           \
    "Let the hosts reach each other on any TCP port. If they have several networks, name the "     \
    "right one in OMPI_MCA_btl_tcp_if_include and OMPI_MCA_oob_tcp_if_include. Or raise "          \
    "--timeout, if they are just slow."

static size_t count_of(const json_t *site, const char *list)
{
    return json_array_size(json_object_get(site, list));
}

static const json_t *item_of(const json_t *site, const char *list, size_t index)
{
    return json_array_get(json_object_get(site, list), index);
}

static bool is_launched_by(const json_t *site, const char *launcher)
{
    return !strcmp(text_field(site, "launcher"), launcher);
}

/* ---- The start ---- */

static const struct start_failure *find_cause(const json_t *failure, bool is_of_one_host)
{
    static const struct start_failure
        silence = {.text = "no answer came in time",
                   .cure =
                       "Try ssh HOST true, and see that no firewall keeps the host from calling "
                       "mpirun back. Leave out a host that is down, or raise --timeout."},
        refusal = {.text = "mpirun cannot start a rank",
                   .cure =
                       "Check the host's name, and that ssh HOST mpirun --version works without "
                       "a question. Leave out a host that is down."},
        unknown = {.text = "mpirun did not start the ranks",
                   .cure =
                       "Try mpirun -np 2 hostname, and look at the OMPI_MCA_ variables that are "
                       "set. If the start is just slow, raise --timeout."};
    const struct start_failure *known = start_failure_find(text_field(failure, "said"));
    if (json_is_true(json_object_get(failure, "other_build")))
        return &failure_of_other_build;
    if (known || !is_of_one_host)
        return known ? known : &unknown;
    return json_is_true(json_object_get(failure, "timed_out")) ? &silence : &refusal;
}

/* `host` is NULL for all ranks together. */
static void judge_failure(const json_t *failure, const char *host, struct findings *findings)
{
    const struct start_failure *cause = find_cause(failure, host);
    findings_add(findings,
                 (struct remark){cause == &failure_of_other_build ? CHECK_VERSIONS : CHECK_LAUNCHER,
                                 LEVEL_PROBLEM, host, cause->cure,
                                 .detail = text_field(failure, "said")},
                 "%s", cause->text);
}

static void judge_failed_start(const json_t *site, struct findings *findings)
{
    const json_t *failure = json_object_get(site, "launch_failure");
    for (size_t i = 0; i < count_of(site, "absent"); i++)
        judge_failure(item_of(site, "absent", i), text_field(item_of(site, "absent", i), "name"),
                      findings);
    const struct start_failure *known = start_failure_find(text_field(failure, "said"));
    if (failure && count_of(site, "working_alone") > 1 && (!known || known == &failure_of_mpi))
        findings_add(findings,
                     (struct remark){CHECK_TRANSPORT, LEVEL_PROBLEM, NULL, CURE_FOR_NETWORK,
                                     .detail = text_field(failure, "said")},
                     "ranks start on each host alone, but do not work together");
    else if (failure && (!count_of(site, "absent") || count_of(site, "working_alone")))
        judge_failure(failure, NULL, findings);
    if (json_object_get(site, "start_error"))
        findings_add(findings,
                     (struct remark){CHECK_LAUNCHER, LEVEL_PROBLEM,
                                     .cure = "Let Faro start its own ranks: faro -np N doctor.",
                                     .detail = text_field(site, "start_error")},
                     "the ranks could not start");
    if (json_object_get(site, "survey_error"))
        findings_add(findings,
                     (struct remark){CHECK_TRANSPORT, LEVEL_PROBLEM, NULL, CURE_FOR_NETWORK,
                                     .detail = text_field(site, "survey_error")},
                     "the ranks started, but do not work together");
}

static void judge_launcher(const json_t *site, struct findings *findings)
{
    struct remark remark = {CHECK_LAUNCHER, .level = LEVEL_OK};
    size_t hosts = count_of(site, "hosts"), offered = (size_t)number_field(site, "offered_hosts");
    if (hosts < offered)
        findings_add(findings,
                     (struct remark){CHECK_LAUNCHER, LEVEL_WARNING,
                                     .cure = "Give faro -np N with a rank for each host, or for "
                                             "each of the slots in --hosts."},
                     "only %zu of the %zu hosts got a rank, and the rest were not checked", hosts,
                     offered);
    if (is_launched_by(site, "faro")) {
        findings_add(findings, remark, "faro -np, through %s", text_field(site, "mpirun"));
    } else if (is_launched_by(site, "none")) {
        remark.level = LEVEL_SKIPPED;
        findings_add(
            findings, remark,
            "one rank on this host needs none; faro -np N doctor checks MPI and other hosts");
    } else {
        remark.level = LEVEL_WARNING;
        remark.cure =
            "Start jobs with faro -np N, which outlives a rank. Or run them with --resume.";
        findings_add(findings, remark, "under plain %s, a job may end with any rank that dies",
                     text_field(site, "launcher"));
    }
}

/* ---- Hosts beside each other ---- */

/* The value that more than half of the hosts have, if there is one; else that of any of them. */
static const char *usual_text(const json_t *site, const char *list, const char *field)
{
    const char *usual = "";
    size_t lead = 0;
    for (size_t i = count_of(site, list); i--;) {
        const char *text = text_field(item_of(site, list, i), field);
        usual = lead ? usual : text;
        lead = strcmp(usual, text) ? lead - 1 : lead + 1;
    }
    return usual;
}

static void judge_versions(const json_t *site, const char *list, struct findings *findings)
{
    const char *usual_mpi = usual_text(site, list, "mpi");
    for (size_t i = 0; i < count_of(site, list); i++) {
        const json_t *host = item_of(site, list, i);
        const char *mpi = text_field(host, "mpi");
        struct remark remark = {CHECK_VERSIONS, LEVEL_PROBLEM, .host = text_field(host, "name")};
        if (hash_field(host, "build") != hash_field(site, "build")) {
            remark.cure = failure_of_other_build.cure;
            findings_add(findings, remark, "%s", failure_of_other_build.text);
        } else if (strcmp(mpi, usual_mpi) != 0) {
            remark.cure = "Install the same Open MPI on every host, or load the same module.";
            findings_add(findings, remark, "%s, where others have %s", mpi, usual_mpi);
        } else {
            remark.level = LEVEL_OK;
            findings_add(findings, remark, "Faro %s, %s, %s, Linux %s on %s",
                         text_field(host, "faro"), mpi, text_field(host, "libc"),
                         text_field(host, "kernel"), text_field(host, "processor"));
        }
    }
}

static void judge_transport(const json_t *host, struct findings *findings)
{
    const json_t *transport = json_object_get(host, "transport");
    const json_t *link = json_object_get(host, "link");
    const char *name = text_field(transport, "name");
    struct remark remark = {CHECK_TRANSPORT, LEVEL_WARNING, .host = text_field(host, "name")};
    if (*text_field(transport, "idle_device")) {
        remark.cure = "Build Faro on an Open MPI with UCX or libfabric, and unset OMPI_MCA_pml and "
                      "OMPI_MCA_btl if they choose TCP.";
        findings_add(findings, remark, "the fabric of %s is not used",
                     text_field(transport, "idle_device"));
    }
    remark.size = (uint64_t)number_field(link, "rate");
    remark.is_rate = true;
    if (!link) {
        findings_add(findings, (struct remark){CHECK_TRANSPORT, .level = LEVEL_SKIPPED},
                     "one rank needs none");
    } else if (json_is_true(json_object_get(link, "damaged"))) {
        remark.level = LEVEL_PROBLEM;
        remark.cure = "Leave both hosts out, and have their memory and network cards tested.";
        findings_add(findings, remark, "data from %s arrived damaged", text_field(link, "from"));
    } else if (remark.size < link_rate_expected((uint64_t)number_field(link, "usual_rate"))) {
        /* Where the whole network is slow, it is no help to name each link. */
        bool stands_out = (uint64_t)number_field(link, "usual_rate") >= link_rate_expected(0);
        remark.cure =
            "Have the link checked. If the hosts have a faster network, name it in "
            "OMPI_MCA_btl_tcp_if_include. Meanwhile, -D mapreduce.map.output.compress=true "
            "makes a shuffle smaller.";
        remark.after = "";
        findings_add(findings, remark, "%s%s%s carries only ", name, stands_out ? " from " : "",
                     stands_out ? text_field(link, "from") : "");
    } else {
        remark.level = LEVEL_OK;
        remark.cure = NULL;
        remark.after = "";
        findings_add(findings, remark, "%s (%s), at ", name, text_field(transport, "components"));
    }
}

static const json_t *clock_of(const json_t *site, size_t host)
{
    return json_object_get(item_of(site, "hosts", host), "clock");
}

/* The median one; of two, the first host's. */
static const json_t *usual_clock(const json_t *site)
{
    size_t count = count_of(site, "hosts"), host = 0;
    for (; host + 1 < count; host++) {
        int64_t own = number_field(clock_of(site, host), "latest");
        size_t behind = 0, ahead = 0;
        for (size_t other = 0; other < count; other++) {
            behind += number_field(clock_of(site, other), "latest") < own;
            ahead += number_field(clock_of(site, other), "latest") > own;
        }
        if (MAX(behind, ahead) <= count / 2)
            break;
    }
    return clock_of(site, host);
}

static void judge_clocks(const json_t *site, struct findings *findings)
{
    const json_t *usual = usual_clock(site);
    for (size_t i = 0; count_of(site, "hosts") > 1 && i < count_of(site, "hosts"); i++) {
        int64_t ahead = number_field(clock_of(site, i), "earliest") - number_field(usual, "latest");
        int64_t behind =
            number_field(usual, "earliest") - number_field(clock_of(site, i), "latest");
        struct remark remark = {CHECK_CLOCKS, LEVEL_OK,
                                .host = text_field(item_of(site, "hosts", i), "name")};
        if (MAX(ahead, behind) <= CLOCK_TOLERANCE) {
            findings_add(findings, remark, "within %d s of each other",
                         (int)(CLOCK_TOLERANCE / SECOND));
            continue;
        }
        remark.level = LEVEL_WARNING;
        remark.cure = "Have NTP or chrony keep the hosts' clocks.";
        findings_add(findings, remark, "%s s %s the others, so a job's times may be wrong",
                     format_count((MAX(ahead, behind) + SECOND / 2) / SECOND).text,
                     ahead > behind ? "ahead of" : "behind");
    }
}

/* ---- The job ---- */

static void judge_job(const json_t *site, struct findings *findings)
{
    const json_t *job = json_object_get(site, "job");
    const char *survived = text_field(job, "survived");
    struct remark remark = {CHECK_JOB, .level = LEVEL_OK};
    int killed = (int)number_field(job, "killed_rank");
    if (!job) {
        remark.level = LEVEL_SKIPPED;
        findings_add(findings, remark, "it cannot run until the problems above are cured");
    } else if (!*survived) {
        remark.level = LEVEL_PROBLEM;
        remark.detail = text_field(job, "error");
        remark.cure = findings_count(findings, LEVEL_PROBLEM)
                          ? "Cure the problems above first."
                          : "If those words name no cause, run a small job with and without "
                            "--inject kill,rank=1. If only the first fails, try OMPI_MCA_pml=ob1.";
        findings_add(findings, remark, "a word count in which a rank is killed failed");
    } else if (!strcmp(survived, recovery_name(RECOVERY_BY_HAND))) {
        findings_add(findings, remark,
                     "a word count %s got SIGKILL, and --resume gave the right answer",
                     is_launched_by(site, "none") ? "on one rank" : "on a separate rank");
    } else {
        findings_add(findings, remark,
                     "a word count survived SIGKILL to rank %d %s, with the right answer", killed,
                     !strcmp(survived, recovery_name(RECOVERY_RESTART)) ? "by a restart"
                                                                        : "in place");
    }
}

void judge_site(const json_t *site, struct findings *findings)
{
    size_t hosts = count_of(site, "hosts");
    judge_failed_start(site, findings);
    if (hosts && !count_of(site, "absent"))
        judge_launcher(site, findings);
    judge_versions(site, hosts ? "hosts" : "working_alone", findings);
    for (size_t i = 0; i < hosts; i++) {
        judge_transport(item_of(site, "hosts", i), findings);
        judge_host(site, item_of(site, "hosts", i), findings);
    }
    if (json_object_get(site, "directory_error"))
        findings_add(findings,
                     (struct remark){CHECK_DIRECTORY, LEVEL_PROBLEM,
                                     .cure = "Name a directory for jobs' output, in which you may "
                                             "write: faro doctor DIRECTORY."},
                     "%s", text_field(site, "directory_error"));
    judge_clocks(site, findings);
    judge_job(site, findings);
}
