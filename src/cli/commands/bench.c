#include "base/json_text.h"
#include "base/system/descriptor.h"
#include "base/units.h"
#include "bench/results.h"
#include "bench/show.h"
#include "bench/sweep.h"
#include "cli/commands.h"
#include "launch/launcher.h"

#include <fcntl.h>
#include <unistd.h>

#define MAX_RUNS 100000
/* The launcher waits for this many rank timeouts of silence. */
#define TIMEOUTS_OF_SILENCE 5

static const struct option run_options[] = {
    {"--repeat", "N", "timed runs of each", .type = OPTION_COUNT, .least = 1, .most = MAX_RUNS,
     .preset = "5"},
    {"--warmup", "N", "runs before those", .type = OPTION_COUNT, .most = MAX_RUNS, .preset = "1"},
    {"--memory", "SIZE", "budget of each rank; default: its share of the machine or job",
     .type = OPTION_SIZE, .least = 1},
    {"--scratch", "DIR", "where runs go past the budget; default: $TMPDIR or /tmp",
     .type = OPTION_TEXT},
    {"--racks", "N", "deal the ranks into pretend racks", .type = OPTION_COUNT, .least = 1,
     .most = MAX_RACKS},
    {"--topology", "FILE", "lines of a host and its rack", .type = OPTION_TEXT},
    {"--timeout", "T", "give up on a step that takes longer", .type = OPTION_TIME, .least = 1000,
     .preset = "10m"},
    {0},
};

static const struct option output_options[] = {
    {"--json", NULL, "print one JSON object in place of the table", .type = OPTION_FLAG},
    {"--csv", "FILE", "also write the results as CSV", .type = OPTION_TEXT},
    {"--hdf5", "FILE", "also write them as HDF5", .type = OPTION_TEXT},
    {"--per-rank", NULL, "add a row for each rank to the table and the CSV", .type = OPTION_FLAG},
    {"--quiet", NULL, "print no progress", .type = OPTION_FLAG},
    HELP_OPTION,
    MISPLACED_OPTION("-np"),
    MISPLACED_OPTION("--hosts"),
    MISPLACED_OPTION("--recovery"),
    {0},
};

static const struct syntax syntax = {
    .usage =
        "Usage: faro [-np N] [--hosts LIST] bench shuffle [options]\n"
        "\n"
        "Times the exchanges that jobs use, on generated records, beside a bare MPI_Alltoallv.\n"
        "Every run is checked. The options up to --shuffle take lists, such as 1M,16M, and all\n"
        "combinations run.\n",
    .tables = OPTION_TABLES(axis_options, run_options, output_options),
    .notes = "Exit status: 0 if every run was valid, 1 if not, 2 for bad usage.\n"
             "\n"
             "Example:\n"
             "  faro -np 4 bench shuffle --bytes 1M,16M,256M --keys uniform,zipf --csv sweep.csv\n",
};

struct bench {
    struct console console;
    struct settings settings; /* for the launcher */
    struct plan plan;
    const char *csv, *hdf5;
    bool per_rank;
    json_t *document;
};

/* ---- Options ---- */

static int read_plan(struct plan *plan, const struct arguments *arguments, struct error *error)
{
    for (size_t i = 0; i < arguments->given.count; i++) {
        const struct given_option *given = &arguments->given.items[i];
        if (given->table == axis_options &&
            plan_add_values(plan, (enum axis)(given->option - axis_options), given->value, error))
            return -1;
    }
    plan->repeat = argument_number(arguments, "--repeat");
    plan->warmup = argument_number(arguments, "--warmup");
    plan->memory = argument_number(arguments, "--memory");
    plan->scratch = argument_text(arguments, "--scratch");
    plan->timeout = (int64_t)argument_number(arguments, "--timeout") * MILLISECOND;
    plan->topology.racks = argument_number(arguments, "--racks");
    plan->topology.file = argument_text(arguments, "--topology");
    return budget_check_option(plan->memory, 1, error) ? -1 : topology_check(plan->topology, error);
}

static int parse(struct bench *bench, const struct arguments *arguments, struct error *error)
{
    char *const *operands = arguments->operands.items;
    if (!*operands)
        return error_set(error, "bench needs a benchmark's name, as in: faro -np 2 bench shuffle");
    if (strcmp(*operands, "shuffle") != 0)
        return error_set(error, "there is no benchmark named '%s'; there is: shuffle", *operands);
    if (operands[1])
        return error_set(error, "'%s' follows no option; a list has commas and no spaces",
                         operands[1]);
    bench->console.json = argument_is_given(arguments, "--json");
    bench->console.quiet = argument_is_given(arguments, "--quiet");
    bench->per_rank = argument_is_given(arguments, "--per-rank");
    bench->csv = argument_text(arguments, "--csv");
    bench->hdf5 = argument_text(arguments, "--hdf5");
    if (bench->csv && bench->hdf5 && !strcmp(bench->csv, bench->hdf5))
        return error_set(error, "--csv and --hdf5 name the same file");
    return read_plan(&bench->plan, arguments, error);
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

static int measure(struct bench *bench, struct bench_rank *self, struct error *error)
{
    if (bench_rank_start(self, error))
        return -1;
    plan_complete(&bench->plan, self->team.world.size);
    bool unwritable = self->team.world.rank == 0 &&
                      (check_writable(bench->csv, error) || check_writable(bench->hdf5, error));
    if (team_agree(&self->team, unwritable, error))
        return -1;
    int status = sweep_run(self, bench->document, error);
    set_status(bench, status ? error->message : NULL);
    struct error later;
    return (has_results(bench) && save_files(bench, status ? &later : error)) || status ? -1 : 0;
}

static enum exit_status run_rank(struct bench *bench)
{
    struct observer *observer = &bench->console.observer;
    struct error error;
    struct bench_rank *self = allocate_zeroed(sizeof *self, &error);
    if (!self) {
        struct job_ending ending = bare_ending(STATUS_FAILED, error.message);
        observer->ended(observer, &ending);
        return STATUS_FAILED;
    }
    *self = (struct bench_rank){.plan = &bench->plan, .observer = observer};
    bool failed = measure(bench, self, &error);
    struct job_ending ending = {.status = failed ? STATUS_FAILED : STATUS_SUCCEEDED,
                                .cause = failed ? error.message : NULL,
                                .lost_ranks = self->team.is_out_of_step};
    bool speaks = world_is_first_rank();
    if (speaks)
        observer->ended(observer, &ending);
    /* The first rank gives the status, unless it may be the one that was lost. */
    enum exit_status status =
        speaks || self->team.is_out_of_step ? ending.status : STATUS_SUCCEEDED;
    bench_rank_stop(self, status);
    /* After a loss, MPI keeps pointers into it until the process ends. */
    if (!self->team.is_out_of_step)
        free(self);
    return status;
}

static int run(const struct invocation *invocation, const struct arguments *arguments)
{
    struct bench bench = {0};
    struct error error;
    if (parse(&bench, arguments, &error))
        return refuse_usage_of(&bench_command, &error);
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
            ? launch_ranks(invocation->placement, invocation->words, &bench.console)
            : run_rank(&bench);
    json_decref(bench.document);
    /* The launcher has the status already, and mpirun would only make a fuss. */
    if (invocation->relayed)
        return STATUS_SUCCEEDED;
    return status == STATUS_STOPPED ? STATUS_FAILED : (int)status; /* nothing can be resumed */
}

const struct command bench_command = {
    "bench", "time the shuffle's exchanges beside a bare MPI_Alltoallv", &syntax, .run = run};
