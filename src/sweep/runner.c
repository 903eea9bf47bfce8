#include "sweep/runner.h"

#include "base/clock.h"
#include "base/system/process.h"
#include "commit/fence.h"
#include "commit/writers.h"
#include "sweep/agenda.h"
#include "sweep/case_directory.h"
#include "sweep/case_process.h"
#include "sweep/record_index.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define ERROR_LINES 5
/* mpirun takes a second or two to end the ranks of a launcher that has died. */
#define TIME_TO_BE_ENDED (10 * SECOND)

/* What an executor keeps for as long as it runs the job's cases without a fault. */
struct case_runner {
    struct sweep_config config;
    struct agenda agenda;
    struct command_template command;
    struct word_list environment;
    char host[HOST_NAME_MAX + 1];
    struct case_directory directory;
    struct case_process process;
    struct buffer program;

    struct record_index recorded; /* of what has been recorded since planning */
    bool has_read_records, is_in_span;
    struct record_file records;
    struct buffer records_path;
    struct writer_sign sign; /* up during a span */
    bool has_synced_name;

    struct buffer failure, last_line, last_errors, outcome; /* of the latest case */
};

static void release_runner(void *made)
{
    struct case_runner *runner = made;
    case_process_close(&runner->process);
    case_directory_close(&runner->directory);
    template_free(&runner->command);
    sweep_config_free(&runner->config);
    word_list_free(&runner->environment);
    record_index_free(&runner->recorded);
    record_file_close(&runner->records);
    writer_withdraw(&runner->sign);
    struct buffer *buffers[] = {&runner->program,   &runner->records_path, &runner->failure,
                                &runner->last_line, &runner->last_errors,  &runner->outcome};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    free(runner);
}

static int list_environment(struct case_runner *runner, struct error *error)
{
    for (char **variable = environ; *variable; variable++)
        if (!starts_with(*variable, "PWD="))
            word_list_add(&runner->environment, faro_text(*variable));
    word_list_printf(&runner->environment, "PWD=%s", runner->directory.path.data);
    return word_list_finish(&runner->environment) ? 0 : error_no_memory(error);
}

static void *make_runner(faro_task *task)
{
    const struct job_spec *job = task_job_spec(task);
    struct error *error = task_error(task);
    struct case_runner *runner = allocate_zeroed(sizeof *runner, error);
    if (runner) {
        runner->agenda = agenda_of(job);
        const char *node = getenv("SLURMD_NODENAME");
        if (node)
            snprintf(runner->host, sizeof runner->host, "%s", node);
        else
            gethostname(runner->host, sizeof runner->host - 1);
    }
    if (!runner || case_process_open(&runner->process, task_scratch(task), error) ||
        sweep_config_read(&runner->config, &job->params, error) ||
        template_parse(&runner->command, &runner->config, runner->agenda.names, error) ||
        case_directory_open(&runner->directory, &runner->config, &runner->command,
                            task_scratch(task), error) ||
        list_environment(runner, error) ||
        record_index_decode_marks(&runner->recorded, runner->agenda.marks, error))
        task_failed(task);
    return runner;
}

/* ---- Running ---- */

static void describe_ending(const struct case_runner *runner, struct buffer *to)
{
    const struct case_process *process = &runner->process;
    const char *changed = case_directory_find_change(&runner->directory);
    if (process->start_errno)
        buffer_printf(to, "could not start: %s", strerror(process->start_errno));
    else if (process->timed_out)
        buffer_printf(to, "was killed after %s", format_duration(runner->config.timeout).text);
    else if (WIFSIGNALED(process->ending))
        buffer_printf(to, "died of signal %d (%s)", WTERMSIG(process->ending),
                      strsignal(WTERMSIG(process->ending)));
    else if (WEXITSTATUS(process->ending))
        buffer_printf(to, "exited with %d", WEXITSTATUS(process->ending));
    else if (changed)
        buffer_printf(to,
                      "ran while %s changed, which lies in your directory and is shared by all "
                      "cases; if cases write it, %s",
                      changed,
                      strchr(changed, '/') ? "put a placeholder into its name"
                                           : "move it away, and each will keep its own");
}

/* A program that all cases need is the host's trouble if it cannot run, and another host may do. */
static int start_and_wait(struct case_runner *runner, faro_task *task, char **words,
                          struct outcome *outcome)
{
    struct case_process *process = &runner->process;
    struct spawning spawning = {words, runner->environment.words.items,
                                .directory = runner->directory.path.data};
    if (case_process_run(process, task, &spawning, runner->config.timeout))
        return -1;
    errno = process->start_errno;
    if (errno && errno != E2BIG && !runner->command.program_varies)
        return error_system(task_error(task), "cannot start %s", words[1]);
    describe_ending(runner, &runner->failure);
    if (process->left_processes)
        faro_count(task, CASES_GROUP, CASES_LEFT_PROCESSES, 1);
    if (!process->start_errno && !process->timed_out && WIFEXITED(process->ending))
        outcome->exit_status = WEXITSTATUS(process->ending);
    outcome->started = process->started;
    outcome->duration = process->duration;
    return 0;
}

/* The master learns of either only after a while, and a successor may be at work by then. */
static int confirm_turn(struct case_runner *runner, faro_task *task)
{
    const char *output = task_job_spec(task)->output;
    uint32_t epoch = task_attempt(task)->epoch;
    if (process_launcher_is_gone()) {
        writer_withdraw(&runner->sign);
        clock_sleep(TIME_TO_BE_ENDED);
        return error_set(task_error(task), "the sweep's launcher is gone");
    }
    return writer_announce(&runner->sign, output, epoch, task_error(task))
               ? -1
               : output_confirm_epoch(output, epoch, task_error(task));
}

static int try_case(struct case_runner *runner, faro_task *task, char *const *command,
                    struct outcome *outcome)
{
    struct error *error = task_error(task);
    outcome->tries++;
    outcome->exit_status = NO_EXIT_STATUS;
    buffer_truncate(&runner->failure, 0);
    for (size_t i = 0; i < COUNT_OF(runner->process.streams); i++)
        capture_clear(&runner->process.streams[i]);
    if (runner->command.program_varies)
        buffer_truncate(&runner->program, 0);
    if (!runner->program.size &&
        sweep_find_program(&runner->config, *command, &runner->program, error)) {
        if (!runner->command.program_varies)
            return -1;
        buffer_printf(&runner->failure, "could not start: %s", error->message);
    }
    struct word_list words = {0};
    word_list_add(&words, faro_text("sh"));
    word_list_add(&words, buffer_bytes(&runner->program));
    bool failed =
        case_directory_prepare(&runner->directory, command + 1, &words, error) ||
        (!word_list_finish(&words) && error_no_memory(error)) ||
        (!runner->failure.size && start_and_wait(runner, task, words.words.items, outcome)) ||
        case_directory_list(&runner->directory, error);
    word_list_free(&words);
    return failed ? -1 : 0;
}

static int run_case(struct case_runner *runner, faro_task *task, const struct sweep_case *which,
                    struct outcome *outcome)
{
    struct word_list command = {0};
    template_fill(&runner->command, which, &command);
    int status = word_list_finish(&command) ? 0 : error_no_memory(task_error(task));
    while (!status &&
           (!outcome->tries || (runner->failure.size && outcome->tries <= runner->config.retries)))
        status =
            confirm_turn(runner, task) ? -1 : try_case(runner, task, command.words.items, outcome);
    word_list_free(&command);
    return status;
}

/* ---- Recording ---- */

/* It is made before its first case runs, so that an output which cannot be written costs no work.
 * The executor of a master that is shut out begins no file, since the output may be another's. */
static int open_records(struct case_runner *runner, faro_task *task)
{
    const struct task_spec *attempt = task_attempt(task);
    const char *output = task_job_spec(task)->output;
    struct buffer *path = &runner->records_path;
    struct error *error = task_error(task);
    buffer_printf(path, "%s/" RECORDS_DIRECTORY, output);
    if (output_confirm_epoch(output, attempt->epoch, error) ||
        (vfs_make_directory(buffer_text(path), error) && errno != EEXIST))
        return -1;
    buffer_printf(path, "/%s", record_file_name(attempt->epoch, attempt->id).text);
    return path->failed ? error_no_memory(error)
                        : record_file_create(&runner->records, path->data, error);
}

static int complete_outcome(struct case_runner *runner, struct outcome *outcome,
                            struct error *error)
{
    struct buffer *made[] = {&runner->last_line, &runner->last_errors, &runner->outcome};
    for (size_t i = 0; i < COUNT_OF(made); i++)
        buffer_truncate(made[i], 0);
    capture_last_lines(&runner->process.streams[ENTRY_STDOUT], 1, &runner->last_line);
    if (runner->failure.size)
        capture_last_lines(&runner->process.streams[ENTRY_STDERR], ERROR_LINES,
                           &runner->last_errors);
    outcome->files = runner->directory.files;
    outcome->host = runner->host;
    outcome->failure = buffer_text(&runner->failure);
    outcome->last_line = buffer_text(&runner->last_line);
    outcome->last_errors = buffer_text(&runner->last_errors);
    outcome_encode(outcome, &runner->outcome);
    return runner->failure.failed || runner->last_line.failed || runner->last_errors.failed ||
                   runner->outcome.failed
               ? error_no_memory(error)
               : 0;
}

static int record_case(struct case_runner *runner, bool syncs, struct error *error)
{
    const struct capture *streams = runner->process.streams;
    struct record_file *to = &runner->records;
    uint64_t size = 0;
    for (enum entry_kind kind = ENTRY_STDOUT; kind <= ENTRY_STDERR; kind++) {
        struct entry entry = capture_entry(&streams[kind], kind);
        size += entry_measure(&entry);
    }
    for (size_t i = 0; i < runner->directory.entries.count; i++)
        size += entry_measure(&runner->directory.entries.items[i]);
    record_begin(to, size, buffer_bytes(&runner->outcome));
    return capture_record(&streams[ENTRY_STDOUT], ENTRY_STDOUT, to, error) ||
                   capture_record(&streams[ENTRY_STDERR], ENTRY_STDERR, to, error) ||
                   case_directory_record(&runner->directory, to, error) ||
                   record_finish(to, buffer_bytes(&runner->outcome), syncs, error)
               ? -1
               : 0;
}

/* ---- Tasks ---- */

/* Reading all executors' files is costly on many ranks, so it is done only after a fault. */
static int learn_of_new_records(struct case_runner *runner, faro_task *task)
{
    const struct task_spec *attempt = task_attempt(task);
    uint32_t live = runner->agenda.first_live_epoch;
    bool is_due =
        !runner->is_in_span && (attempt->was_interrupted || (live && !runner->has_read_records));
    runner->is_in_span = true;
    const char *output = task_job_spec(task)->output;
    if (is_due && live && !runner->has_read_records &&
        output_await_writers(output, live, attempt->epoch, task_error(task)))
        return -1;
    runner->has_read_records |= is_due;
    return is_due ? record_index_read_on(&runner->recorded, output, live ? live : attempt->epoch,
                                         task_error(task))
                  : 0;
}

int sweep_run_case(faro_task *task)
{
    struct case_runner *runner = faro_cached(task, make_runner, release_runner);
    if (!runner)
        return -1;
    if (learn_of_new_records(runner, task))
        return task_failed(task);
    const struct task_spec *attempt = task_attempt(task);
    struct sweep_case which = agenda_case_of_map(&runner->agenda, attempt->id.task);
    if (record_index_has_settled(&runner->recorded, which.key, runner->agenda.run))
        return 0;
    struct error *error = task_error(task);
    struct outcome outcome = {which.key, runner->agenda.run, .number = which.number};
    if ((runner->records.file || !open_records(runner, task)) &&
        !run_case(runner, task, &which, &outcome) && !complete_outcome(runner, &outcome, error) &&
        !record_case(runner, attempt->syncs, error))
        return 0;
    writer_withdraw(&runner->sign);
    return task_failed(task);
}

int sweep_sync_records(faro_task *task)
{
    struct case_runner *runner = faro_cached(task, make_runner, release_runner);
    struct error *error = task_error(task);
    if (!runner)
        return -1;
    runner->is_in_span = false;
    writer_withdraw(&runner->sign);
    if (!runner->records.file || !task_attempt(task)->syncs)
        return 0;
    if (vfs_sync(runner->records.file, error) ||
        (!runner->has_synced_name && vfs_sync_name(runner->records_path.data, error)))
        return task_failed(task);
    runner->has_synced_name = true;
    return 0;
}
