#include "base/descriptor.h"
#include "base/units.h"
#include "bench/results.h"
#include "bench/show.h"
#include "bench/sweep.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "history/json_text.h"
#include "launch/launcher.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define MAX_RUNS 100000
/* The launcher waits for this many rank timeouts of silence. */
#define TIMEOUTS_OF_SILENCE 5

static const char usage[] =
    "Usage: faro [-np N] [--hosts LIST] bench shuffle [options]\n"
    "\n"
    "Times the exchanges that jobs use, on generated records, beside a bare MPI_Alltoallv.\n"
    "Every run is checked. These options take lists, such as 1M,16M, and all combinations run:\n"
    "\n"
    "  --shuffle S         pull, alltoall, hierarchical or mpi; default: all four\n"
    "  --bytes SIZE        of records on each rank; default 64M\n"
    "  --record-size SIZE  with a key of 8 bytes; default 100\n"
    "  --partitions N      default: 4 for each rank\n"
    "  --keys K            uniform (the default), zipf or one\n"
    "  --codec C           compress the runs, as with lz4; default none\n"
    "  --chunk-size SIZE   the unit of transfer; default 512K\n"
    "\n"
    "  --repeat N          timed runs of each; default 5\n"
    "  --warmup N          runs before those; default 1\n"
    "  --memory SIZE       budget of each rank; default: its share of the machine or job\n"
    "  --scratch DIR       where runs go past the budget; default: $TMPDIR or /tmp\n"
    "  --racks N           deal the ranks into pretend racks\n"
    "  --topology FILE     lines of a host and its rack\n"
    "  --timeout T         give up on a step that takes longer; default 10m\n"
    "\n"
    "  --json              print one JSON object in place of the table\n"
    "  --csv FILE          also write the results as CSV\n"
    "  --hdf5 FILE         also write them as HDF5\n"
    "  --per-rank          add a row for each rank to the table and the CSV\n"
    "  --quiet             print no progress\n"
    "\n"
    "Exit status: 0 if every run was valid, 1 if not, 2 for bad usage.\n"
    "\n"
    "Example:\n"
    "  faro -np 4 bench shuffle --bytes 1M,16M,256M --keys uniform,zipf --csv sweep.csv\n";

struct bench {
    struct console console;
    struct settings settings; /* for the launcher */
    struct plan plan;
    const char *csv, *hdf5;
    bool per_rank, help;
    json_t *document;
};

/* ---- Options ---- */

/* The values of options that are not axes, as they were typed; NULL where they were not. */
struct typed {
    const char *repeat, *warmup, *racks, *memory, *timeout;
};

static int read_count(const char *flag, const char *text, uint64_t least, uint64_t most,
                      uint64_t *count, struct error *error)
{
    if (!text || (parse_count(text, count) && *count >= least && *count <= most))
        return 0;
    return error_set(error, "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                     flag, least, most, text);
}

static int read_values(struct plan *plan, struct typed typed, struct error *error)
{
    if (read_count("--repeat", typed.repeat, 1, MAX_RUNS, &plan->repeat, error) ||
        read_count("--warmup", typed.warmup, 0, MAX_RUNS, &plan->warmup, error) ||
        read_count("--racks", typed.racks, 1, MAX_RACKS, &plan->topology.racks, error))
        return -1;
    if (typed.memory &&
        (!parse_size(typed.memory, &plan->memory) || plan->memory < budget_minimum(1)))
        return error_set(error, "--memory takes a size of at least %s, not '%s'",
                         format_size(budget_minimum(1)).text, typed.memory);
    if (typed.timeout && (!parse_duration(typed.timeout, &plan->timeout) || plan->timeout < SECOND))
        return error_set(error, "--timeout takes a time from 1s, such as 10m, not '%s'",
                         typed.timeout);
    return topology_check(plan->topology, error);
}

static bool *find_switch(struct bench *bench, const char *flag)
{
    return !strcmp(flag, "--json")       ? &bench->console.json
           : !strcmp(flag, "--quiet")    ? &bench->console.quiet
           : !strcmp(flag, "--per-rank") ? &bench->per_rank
           : asks_for_help(flag)         ? &bench->help
                                         : NULL;
}

/* Takes the option at **next, and moves on to its last argument. */
static int take_option(struct bench *bench, struct typed *typed, char *const **next,
                       struct error *error)
{
    const char *argument = **next;
    if (find_switch(bench, argument)) {
        *find_switch(bench, argument) = true;
        return 0;
    }
    for (enum axis axis = 0; axis < AXES; axis++) {
        const char *list;
        int taken =
            take_text_option((struct text_option[]){{axis_flag(axis), &list}, {0}}, next, error);
        if (taken)
            return taken < 0 ? -1 : plan_add_values(&bench->plan, axis, list, error);
    }
    const struct text_option options[] = {
        {"--repeat", &typed->repeat},   {"--warmup", &typed->warmup},
        {"--memory", &typed->memory},   {"--scratch", &bench->plan.scratch},
        {"--racks", &typed->racks},     {"--topology", &bench->plan.topology.file},
        {"--timeout", &typed->timeout}, {"--csv", &bench->csv},
        {"--hdf5", &bench->hdf5},       {0}};
    int taken = take_text_option(options, next, error);
    if (taken)
        return MIN(taken, 0);
    if (!strcmp(argument, "-np") || !strcmp(argument, "--hosts"))
        return error_set(error, "%s goes before the command, as in: faro -np 4 bench ...",
                         argument);
    return error_set(error, "unknown option %s", argument);
}

static int parse(struct bench *bench, char **arguments, struct error *error)
{
    bool named = false;
    struct typed typed = {0};
    for (char *const *next = arguments; *next; next++) {
        if (**next == '-') {
            if (take_option(bench, &typed, &next, error))
                return -1;
        } else if (named) {
            return error_set(error, "'%s' follows no option; a list has commas and no spaces",
                             *next);
        } else if (!strcmp(*next, "shuffle")) {
            named = true;
        } else {
            return error_set(error, "there is no benchmark named '%s'; there is: shuffle", *next);
        }
    }
    if (bench->help)
        return 0;
    if (!named)
        return error_set(error, "bench needs a benchmark's name, as in: faro -np 2 bench shuffle");
    if (bench->csv && bench->hdf5 && !strcmp(bench->csv, bench->hdf5))
        return error_set(error, "--csv and --hdf5 name the same file");
    return read_values(&bench->plan, typed, error);
}

/* ---- Output ---- */

/* A long sweep should not find out at its end. It leaves the file as it was. */
static int check_writable(const char *path, struct error *error)
{
    if (!path)
        return 0;
    bool existed = !access(path, F_OK);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0)
        return error_system(error, "cannot write %s", path);
    close(fd);
    if (!existed)
        unlink(path);
    return 0;
}

/* Frees the content. */
static int save(const char *path, struct buffer *content, struct error *error)
{
    int fd = content->failed ? -1 : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    int status = fd < 0 ? -1 : write_all(fd, content->data, content->size);
    if ((fd >= 0 && close(fd)) || status)
        status = error_system(error, "cannot write %s", path);
    buffer_free(content);
    return status;
}

static void set_status(struct bench *bench, const char *cause)
{
    json_object_set_new(bench->document, "status", json_string(cause ? "failed" : "succeeded"));
    if (cause)
        json_object_set_new(bench->document, "error", json_text(cause));
}

static bool has_results(const struct bench *bench)
{
    return json_array_size(json_object_get(bench->document, "results"));
}

static int save_files(const struct bench *bench, struct error *error)
{
    struct buffer content = {0};
    int status = 0;
    if (bench->csv) {
        show_as_csv(bench->document, bench->per_rank, &content);
        status = save(bench->csv, &content, error);
    }
    if (bench->hdf5 &&
        (show_as_hdf5(bench->document, &content, error) || save(bench->hdf5, &content, error)))
        status = -1;
    buffer_free(&content);
    return status;
}

/* On the first rank, or in the launcher if that rank never got so far. */
static void show_ending(struct observer *observer, const struct job_ending *ending)
{
    struct bench *bench = (struct bench *)observer;
    struct buffer text = {0};
    set_status(bench, ending->cause);
    if (bench->console.json) {
        char *dumped = json_dumps(bench->document, JSON_REAL_PRECISION(9));
        buffer_printf(&text, "%s\n", dumped ? dumped : "");
        free(dumped);
    } else if (has_results(bench)) {
        show_as_table(bench->document, bench->per_rank, &text);
    }
    bench->console.write(&bench->console, stdout, buffer_text(&text));
    buffer_truncate(&text, 0);
    if (ending->cause)
        buffer_printf(&text, "faro: the benchmark failed: %s\n", ending->cause);
    bench->console.write(&bench->console, stderr, buffer_text(&text));
    buffer_free(&text);
}

static void show_notice(struct observer *observer, const char *notice)
{
    struct console *console = (struct console *)observer;
    struct buffer text = {0};
    buffer_printf(&text, "faro: %s\n", notice);
    if (!console->quiet && !console->json)
        console->write(console, stderr, buffer_text(&text));
    buffer_free(&text);
}

/* ---- The ranks ---- */

static int measure(struct bench *bench, struct team *team, struct error *error)
{
    if (team_start(team, error))
        return -1;
    plan_complete(&bench->plan, team->world.size);
    bool unwritable = team->world.rank == 0 &&
                      (check_writable(bench->csv, error) || check_writable(bench->hdf5, error));
    if (team_agree(team, unwritable, error))
        return -1;
    int status = sweep_run(team, bench->document, error);
    set_status(bench, status ? error->message : NULL);
    struct error later;
    return (has_results(bench) && save_files(bench, status ? &later : error)) || status ? -1 : 0;
}

static enum exit_status run_rank(struct bench *bench)
{
    /* Static, because after a loss MPI keeps pointers into it until the process ends. */
    static struct team team;
    struct observer *observer = &bench->console.observer;
    struct error error;
    team = (struct team){.plan = &bench->plan, .observer = observer};
    bool failed = measure(bench, &team, &error);
    struct job_ending ending = {.status = failed ? STATUS_FAILED : STATUS_SUCCEEDED,
                                .cause = failed ? error.message : NULL,
                                .lost_ranks = team.broken};
    bool speaks = world_is_first_rank();
    if (speaks)
        observer->ended(observer, &ending);
    /* The first rank gives the status, unless it may be the one that was lost. */
    enum exit_status status = speaks || team.broken ? ending.status : STATUS_SUCCEEDED;
    team_stop(&team, status);
    return status;
}

int bench_command(const struct invocation *invocation, char **arguments)
{
    struct bench bench = {.plan = {.warmup = 1, .repeat = 5, .timeout = 600 * SECOND}};
    struct error error;
    if (parse(&bench, arguments, &error))
        return refuse_usage(&error);
    if (bench.help)
        return say_help(usage);
    bench.settings.rank_timeout = bench.plan.timeout / TIMEOUTS_OF_SILENCE;
    bench.settings.launch_once = true;
    bench.console.settings = &bench.settings;
    console_init(&bench.console);
    bench.console.observer.notice = show_notice;
    bench.console.observer.ended = show_ending;
    bench.document = json_pack("{si ss ss}", "version", RESULTS_VERSION, "benchmark", "shuffle",
                               "status", "failed");
    if (invocation->relayed)
        relay_console(&bench.console);
    enum exit_status status =
        invocation->placement.ranks
            ? launch_ranks(invocation->placement, invocation->command, &bench.console)
            : run_rank(&bench);
    json_decref(bench.document);
    /* The launcher has the status already, and mpirun would only make a fuss. */
    if (invocation->relayed)
        return STATUS_SUCCEEDED;
    return status == STATUS_STOPPED ? STATUS_FAILED : (int)status; /* nothing can be resumed */
}
