#include "base/system/descriptor.h"
#include "cli/commands.h"
#include "cli/commands/run.h"
#include "cli/options/database_options.h"
#include "cli/options/job_command.h"
#include "cli/options/streaming_options.h"
#include "cli/options/sweep_options.h"
#include "cli/pipes/inputs.h"
#include "cli/sql/request.h"
#include "database/url.h"
#include "format/files/listing.h"
#include "launch/batch_script.h"
#include "net/task_variables.h"
#include "sweep/agenda.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

static const struct option own_options[] = {
    {"--dry-run", NULL, "print the script, and submit nothing", .type = OPTION_FLAG},
    HELP_OPTION,
    {0},
};

static const struct syntax syntax = {
    .usage =
        "Usage: faro sbatch [--dry-run] [Slurm options] -- COMMAND ...\n"
        "\n"
        "Writes a batch script for a command of Faro's, and submits it. There is one rank on each\n"
        "node, or one for each of --ntasks. Shortly before the time limit, a job stops and "
        "requeues\n"
        "itself, and then resumes. Slurm's options are as sbatch takes them; --exclusive or -c N "
        "gives\n"
        "a rank more than one core.\n",
    .tables = OPTION_TABLES(own_options),
    .notes = "Example:\n"
             "  faro sbatch -N 4 --exclusive -t 30 -- run wordcount books/ counts\n",
    .passes_unknown = true,
};

struct sbatch {
    ARRAY(char *) words; /* sbatch's own command line */
    bool dry_run;
    struct batch_job job;
    struct buffer checkpoint;
};

/* sbatch would take a word that is no option's value for the script's name. */
static int check_slurm_word(const char *word, const char *previous, struct error *error)
{
    if (strpbrk(word, "\r\n"))
        return error_set(error, "a Slurm option cannot hold a line break");
    if (*word != '-' && (*previous != '-' || strchr(previous, '=')))
        return error_set(error, "'%s' is no Slurm option; Faro's command goes after --", word);
    if (starts_with(word, "--wrap"))
        return error_set(error, "--wrap would replace the script; Faro's command goes after --");
    if (!strcmp(word, "-np"))
        return error_set(error, "Slurm's -N or -n sets the ranks, in place of -np");
    return 0;
}

static int take_slurm_options(struct sbatch *sbatch, char **arguments, struct error *error)
{
    const char *previous = "";
    bool fits = ARRAY_PUSH(&sbatch->words, "sbatch");
    for (; *arguments && strcmp(*arguments, "--") != 0; previous = *arguments++) {
        if (check_slurm_word(*arguments, previous, error))
            return -1;
        fits &= ARRAY_PUSH(&sbatch->words, *arguments);
    }
    if (!fits || !ARRAY_PUSH(&sbatch->words, NULL))
        return error_no_memory(error);
    sbatch->job.slurm_options = sbatch->words.items + 1;
    sbatch->job.command = arguments + (*arguments != NULL);
    return 0;
}

static int check_command_name(const char *name, struct error *error)
{
#define COMMAND_NAME(name) #name,
    static const char *const all[] = {COMMANDS(COMMAND_NAME)};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (!strcmp(name, all[i]) && strcmp(name, "sbatch") != 0)
            return 0;
    return error_set(error, "'%s' is not a command to put after --; try 'run' or 'streaming'",
                     name);
}

/* An earlier job in the queue may be yet to write the file of parameters. */
static int examine_sweep(struct sbatch *sbatch, struct error *error)
{
    char *const *command = sbatch->job.command;
    struct run_options options = {0};
    const struct job_request *request = &options.settings.request;
    struct arguments arguments;
    sbatch->job.resumes = sbatch->job.names_its_run = true;
    bool failed = arguments_scan(&arguments, &sweep_syntax, command + 1, error) ||
                  sweep_options_read(&options, &arguments, command, error) ||
                  (!access(*request->inputs.items, F_OK) && agenda_check(request, error));
    run_options_free(&options);
    arguments_free(&arguments);
    return failed ? -1 : 0;
}

/* An earlier job in the queue may be yet to write the file of statements. */
static int check_statements(struct sql_request *request, struct error *error)
{
    if (request->is_prompt ||
        (request->file && (!strcmp(request->file, "-") || names_a_descriptor(request->file))))
        return error_set(error,
                         "a batch job starts later, and elsewhere, so give sql a query or -f "
                         "FILE");
    if (request->file && access(request->file, F_OK)) {
        fprintf(stderr, "faro: warning: %s does not exist yet\n", request->file);
        return 0;
    }
    return sql_request_load(request, error) ? -1 : sql_request_check(request, error);
}

static int examine_sql(struct sbatch *sbatch, struct error *error)
{
    struct sql_request request = {0};
    const struct run_options *options = &request.job.options;
    struct arguments arguments;
    sbatch->job.resumes = true;
    bool failed = arguments_scan(&arguments, &sql_syntax, sbatch->job.command + 1, error) ||
                  (argument_is_given(&arguments, HELP) &&
                   error_set(error, "there is no job to submit; see 'faro sql --help'")) ||
                  sql_request_read(&request, &arguments, error) ||
                  check_statements(&request, error);
    if (!failed && !options->settings.checkpoint) {
        if (sql_request_is_one_job(&request))
            buffer_printf(&sbatch->checkpoint, "%s/.faro",
                          options->destination ? options->output : request.output);
        else
            buffer_printf(&sbatch->checkpoint, ".");
        sbatch->job.checkpoint = buffer_text(&sbatch->checkpoint);
    }
    sql_request_free(&request);
    arguments_free(&arguments);
    return failed ? -1 : 0;
}

/* This takes a password out of the command, and so of the script. An import would gain nothing by
 * being requeued, since it starts again from another snapshot. */
static int examine_transfer(struct sbatch *sbatch, const struct command *command,
                            struct error *error)
{
    struct run_options options = {0};
    struct arguments arguments;
    sbatch->job.resumes = command == &export_command;
    bool failed = arguments_scan(&arguments, command->syntax, sbatch->job.command + 1, error) ||
                  database_options_read(&options, &arguments, false, error) ||
                  refuse_piped_inputs(&options.settings.request,
                                      "a batch job starts later, and elsewhere", error);
    if (!failed && sbatch->dry_run && getenv(url_secrets->variable))
        fprintf(stderr, "faro: the script has no password; give it one by PGPASSWORD, ~/.pgpass or "
                        "--password-file\n");
    run_options_free(&options);
    arguments_free(&arguments);
    return failed ? -1 : 0;
}

/* A mistake in a job's options should not take a wait in the queue to come out. */
static int examine_command(struct sbatch *sbatch, struct error *error)
{
    char *const *command = sbatch->job.command;
    if (!*command)
        return error_set(error,
                         "sbatch needs a command after --, such as: -- run wordcount IN OUT");
    if (check_command_name(*command, error))
        return -1;
    if (!strcmp(*command, sweep_command.name))
        return examine_sweep(sbatch, error);
    if (!strcmp(*command, sql_command.name))
        return examine_sql(sbatch, error);
    if (!strcmp(*command, import_command.name))
        return examine_transfer(sbatch, &import_command, error);
    if (!strcmp(*command, export_command.name))
        return examine_transfer(sbatch, &export_command, error);
    bool is_streaming = !strcmp(*command, "streaming");
    sbatch->job.resumes = is_streaming || !strcmp(*command, "run");
    if (!sbatch->job.resumes)
        return 0;
    struct run_options options = {0};
    struct word_list paths = {0};
    const struct settings *settings = &options.settings;
    struct arguments arguments;
    int status = arguments_scan(&arguments, is_streaming ? &streaming_syntax : &run_syntax,
                                command + 1, error);
    if (!status && !argument_is_given(&arguments, HELP))
        status = is_streaming ? streaming_options_read(&options, &arguments, &paths, error)
                              : run_options_read(&options, NULL, &arguments, error);
    if (!status && !options.output)
        status = error_set(error, "there is no job to submit; see 'faro %s --help'", *command);
    if (!status && !is_streaming)
        status = check_job_name(settings->request.job, error);
    if (!status)
        status = refuse_piped_inputs(&settings->request, "a batch job starts later, and elsewhere",
                                     error);
    sbatch->job.is_endless = options.follows && !*argument_text(&arguments, "--follow");
    /* A job whose maps take longer than the time limit would otherwise never get past them. */
    if (!status && !settings->checkpoint && !options.follows) {
        buffer_printf(&sbatch->checkpoint,
                      is_python_script(settings->request.job) ? "%s" : "%s/.faro",
                      options.destination ? options.output : settings->output_as_typed);
        sbatch->job.checkpoint = buffer_text(&sbatch->checkpoint);
    }
    run_options_free(&options);
    arguments_free(&arguments);
    word_list_free(&paths);
    return status;
}

/* The options are in the script, but are given here too, where they outrank SBATCH_ variables.
 * Returns only on an error. */
static void become_sbatch(const struct sbatch *sbatch, const struct buffer *script,
                          struct error *error)
{
    int fd = memfd_create("script", MFD_CLOEXEC);
    if (fd < 0 || write_all_at(fd, script->data, script->size, 0) || dup2(fd, STDIN_FILENO) < 0) {
        error_system(error, "cannot hand the script to sbatch");
        return;
    }
    /* sbatch exports all that it has, and Slurm replaces only what the new job has a value for. */
    variables_forget_job();
    execvp("sbatch", sbatch->words.items);
    if (errno == ENOENT)
        error_set(error, "Slurm's sbatch is not on the PATH; --dry-run prints the script");
    else
        error_system(error, "cannot run sbatch");
}

static int print_or_submit(struct sbatch *sbatch)
{
    struct buffer script = {0};
    struct error error;
    char *program = realpath("/proc/self/exe", NULL);
    sbatch->job.program = program;
    if (program)
        batch_script_write(&sbatch->job, &script);
    bool printed = false;
    if (!program)
        error_system(&error, "cannot find this program's file");
    else if (script.failed || sbatch->checkpoint.failed)
        error_no_memory(&error);
    else if (!sbatch->dry_run)
        become_sbatch(sbatch, &script, &error);
    else if (!(printed = !write_all(STDOUT_FILENO, script.data, script.size)))
        error_system(&error, "cannot print the script");
    if (!printed)
        fprintf(stderr, "faro: %s\n", error.message);
    free(program);
    buffer_free(&script);
    return printed ? STATUS_SUCCEEDED : STATUS_FAILED;
}

static int run(const struct invocation *invocation, const struct arguments *arguments)
{
    char **words = arguments->operands.items;
    struct sbatch sbatch = {
        .dry_run = argument_is_given(arguments, "--dry-run"),
        .job = {.recovery = recovery_wanted(invocation->placement), .command = words}};
    struct error error;
    bool refused = (invocation->placement.ranks && check_slurm_word("-np", "", &error)) ||
                   take_slurm_options(&sbatch, words, &error) || examine_command(&sbatch, &error);
    int status = refused ? refuse_usage_of(&sbatch_command, &error) : print_or_submit(&sbatch);
    ARRAY_FREE(&sbatch.words);
    buffer_free(&sbatch.checkpoint);
    return status;
}

const struct command sbatch_command = {
    "sbatch", "submit a command to Slurm, to be resumed if its time runs out", &syntax, .run = run};
