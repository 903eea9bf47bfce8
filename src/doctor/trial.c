#include "doctor/trial.h"

#include "base/clock.h"
#include "base/json_text.h"
#include "base/system/word_list.h"
#include "doctor/child.h"
#include "doctor/test_directory.h"
#include "history/log_reader.h"
#include "net/forwarding.h"
#include "net/transport.h"
#include "vfs/vfs.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORDS 1000
#define MOST_REPEATS 100
#define WORD_SIZE (sizeof "w000\n" - 1)
#define SPLITS_PER_RANK 4
#define MOST_REDUCERS 1024
/* The job starts, may lose all its ranks, and starts again. */
#define TIMEOUTS_FOR_JOB 3

struct trial {
    const struct doctor_request *request;
    struct placement placement;
    uint64_t ranks;
    bool scratch_exists;
    struct test_directory directory;
    struct buffer input, output;
    struct word_list command;
    /* From the job's log. */
    uint64_t world;
    bool was_killed, was_missed, was_restarted;
};

/* ---- The question and the answer ---- */

static unsigned repeats_of(unsigned word)
{
    return word % MOST_REPEATS + 1;
}

static int write_input(const char *path, struct error *error)
{
    struct buffer text = {0};
    for (unsigned round = 0; round < MOST_REPEATS; round++)
        for (unsigned word = 0; word < WORDS; word++)
            if (round < repeats_of(word))
                buffer_printf(&text, "w%03u\n", word);
    int status = text.failed ? error_no_memory(error)
                             : vfs_write_file(path, buffer_bytes(&text),
                                              &(struct vfs_creation){.skips_sync = true}, error);
    buffer_free(&text);
    return status;
}

static int read_parts(const char *output, struct buffer *to, struct error *error)
{
    struct vfs_names names = {0};
    int status = vfs_list(output, &names, error);
    for (size_t i = 0; !status && i < names.list.count; i++) {
        if (!starts_with(names.list.items[i], "part-"))
            continue;
        char *path = vfs_join(output, names.list.items[i], error);
        status = path ? vfs_read_file(path, to, error) : -1;
        free(path);
    }
    vfs_names_free(&names);
    return status;
}

static int check_answer(const char *output, struct error *error)
{
    struct buffer lines = {0};
    size_t size = 1;
    buffer_printf(&lines, "\n");
    int status = read_parts(output, &lines, error);
    for (unsigned word = 0; !status && word < WORDS; word++) {
        char line[32];
        size += (size_t)snprintf(line, sizeof line, "\nw%03u\t%u\n", word, repeats_of(word)) - 1;
        if (!strstr(buffer_text(&lines), line))
            status = error_set(error, "the answer is wrong: w%03u is not counted %u time%s", word,
                               repeats_of(word), plural(repeats_of(word)));
    }
    if (!status && lines.size != size)
        status = error_set(error, "the answer is wrong: it has lines too many");
    buffer_free(&lines);
    return status;
}

/* ---- The job ---- */

static void add_words(struct word_list *command, const char *words)
{
    faro_bytes rest = faro_text(words);
    for (faro_bytes word; faro_next_word(&rest, &word);)
        word_list_add(command, word);
}

/* Each rank has one slot and a reducer, so the job cannot end without missing the dead one. */
static bool compose(struct trial *trial, bool resumes)
{
    const struct settings *settings = &trial->request->settings;
    struct word_list *command = &trial->command;
    uint64_t reducers = MIN(trial->ranks, MOST_REDUCERS);
    uint64_t input_size = WORD_SIZE * WORDS * (MOST_REPEATS + 1) / 2;
    add_words(command, "faro");
    if (trial->placement.ranks)
        word_list_printf(command, "-np=%" PRIu64, trial->placement.ranks);
    if (trial->placement.hosts)
        word_list_printf(command, "--hosts=%s", trial->placement.hosts);
    if (trial->placement.recovery)
        word_list_printf(command, "--recovery=%s", recovery_wanted(trial->placement));
    add_words(command, "run wordcount --quiet --slots=1 --speculation=off --rank-timeout=2s");
    word_list_printf(command, "--reducers=%" PRIu64, reducers);
    word_list_printf(command, "--split-size=%" PRIu64, input_size / (SPLITS_PER_RANK * reducers));
    if (settings->memory)
        word_list_printf(command, "--memory=%" PRIu64, settings->memory);
    if (settings->scratch || !trial->scratch_exists)
        word_list_printf(command, "--scratch=%s",
                         trial->scratch_exists ? settings->scratch : trial->directory.path);
    if (resumes)
        add_words(command, "--resume");
    else
        word_list_printf(command, "--inject=kill,rank=%" PRIu64 ",at=map:50%%", trial->ranks - 1);
    word_list_add(command, buffer_bytes(&trial->input));
    word_list_add(command, buffer_bytes(&trial->output));
    return word_list_finish(command);
}

static int become_job(void *context)
{
    struct trial *trial = context;
    /* A store may be in use, and is none of this job's business. */
    unsetenv("FARO_STORE");
    if (!trial->placement.ranks)
        forwarding_restore_for_jobs();
    /* Run by its real name, the process is listed as faro. */
    char *program = realpath("/proc/self/exe", NULL);
    execv(program ? program : "/proc/self/exe", trial->command.words.items);
    perror("cannot run faro");
    free(program);
    return EXIT_FAILURE;
}

/* `ending` is the one to expect, as waitpid gives it. */
static int run_job(struct trial *trial, bool resumes, int ending, struct error *error)
{
    struct child child = {0};
    int64_t patience = TIMEOUTS_FOR_JOB * trial->request->timeout;
    int status = compose(trial, resumes) ? child_prepare(&child, become_job, trial, error)
                                         : error_no_memory(error);
    if (!status)
        child_run(&child, patience);
    if (!status && child.timed_out)
        status = error_set(error, "it had not ended after %s", format_duration(patience).text);
    else if (!status && child.ending != ending)
        status = error_set(error, "%s",
                           child.errors.size ? child.errors.data : "it ended without a word");
    child_end(&child);
    word_list_free(&trial->command);
    trial->command = (struct word_list){0};
    return status;
}

/* ---- What happened ---- */

static int take_event(void *context, json_t *event, struct error *error)
{
    (void)error;
    struct trial *trial = context;
    const char *name = text_field(event, "event");
    if (!strcmp(name, "epoch")) {
        trial->was_restarted |= trial->world && trial->world != hash_field(event, "world");
        trial->world = hash_field(event, "world");
    }
    trial->was_killed |= !strcmp(name, "inject");
    trial->was_missed |=
        !strcmp(name, "rank_lost") && (uint64_t)number_field(event, "rank") == trial->ranks - 1;
    return 0;
}

static int run_and_check(struct trial *trial, struct error *error)
{
    struct log_reader reader = {.take = take_event, .context = trial};
    bool is_launched = trial->placement.ranks;
    buffer_printf(&trial->input, "%s/words", trial->directory.path);
    buffer_printf(&trial->output, "%s/counts", trial->directory.path);
    const char *output = buffer_text(&trial->output);
    if (write_input(buffer_text(&trial->input), error) ||
        run_job(trial, false, is_launched ? 0 : W_EXITCODE(0, SIGKILL), error) ||
        (!is_launched && run_job(trial, true, 0, error)) || check_answer(output, error) ||
        log_read_on(&reader, output, error) < 0)
        return -1;
    if (!trial->was_killed || !(trial->was_missed || trial->was_restarted))
        return error_set(error, "its log does not show the death of a rank");
    return 0;
}

json_t *trial_run(const struct doctor_request *request, struct placement placement,
                  bool scratch_exists)
{
    struct trial trial = {request, placement, MAX(placement.ranks, 1),
                          .scratch_exists = scratch_exists};
    struct error error;
    int64_t began = clock_now();
    if (test_directory_make(&trial.directory, request->directory, &error))
        return NULL;
    bool failed = run_and_check(&trial, &error);
    const char *survived = recovery_name(!placement.ranks      ? RECOVERY_BY_HAND
                                         : trial.was_restarted ? RECOVERY_RESTART
                                                               : RECOVERY_IN_PLACE);
    test_directory_remove(&trial.directory);
    buffer_free(&trial.input);
    buffer_free(&trial.output);
    return json_pack("{sI sI sf so}", "ranks", (json_int_t)trial.ranks, "killed_rank",
                     (json_int_t)trial.ranks - 1, "seconds", (double)(clock_now() - began) / SECOND,
                     failed ? "error" : "survived", json_text(failed ? error.message : survived));
}
