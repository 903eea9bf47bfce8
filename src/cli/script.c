#include "cli/script.h"

#include "cli/server_client.h"
#include "cli/serving.h"
#include "net/world.h"

#include <errno.h>
#include <unistd.h>

/* Tells the ranks of the launcher's session. */
#define SESSION_VARIABLE "FARO_SESSION"

/* From the program's directory: in the build tree, installed, and in a wheel. */
static const char *const package_places[] = {"python/faro", "../lib/faro/python/faro",
                                             "../lib64/faro/python/faro", ".."};

static int add_boot_file(struct word_list *command, struct error *error)
{
    char *program = realpath("/proc/self/exe", NULL);
    struct buffer path = {0};
    bool found = false;
    for (size_t i = 0; program && !found && i < COUNT_OF(package_places); i++) {
        buffer_truncate(&path, 0);
        buffer_printf(&path, "%.*s/%s/_boot.py", (int)(strrchr(program, '/') - program), program,
                      package_places[i]);
        found = !access(buffer_text(&path), R_OK);
    }
    word_list_add(command, buffer_bytes(&path));
    buffer_free(&path);
    free(program);
    return found ? 0
                 : error_set(error, "this Faro was built without the Python package; configure "
                                    "needs Python.h for it, which python3-dev has");
}

static void add_option(struct word_list *command, const char *name, const char *value)
{
    if (value)
        word_list_printf(command, "%s%s%s", name, *value && strcmp(name, "-D") != 0 ? "=" : "",
                         value);
}

/* Then the ranks are the script's own, which the Ctrl-C that is meant for pdb does not reach. */
static bool replays_alone(const struct invocation *invocation, const struct run_options *options)
{
    return argument_is_given(options->arguments, "--replay") && !invocation->submission &&
           !invocation->placement.ranks && !world_is_launched();
}

/* As python/faro/_run.py takes it: a word for each option of the jobs, "--", and the script's. */
static int compose(struct word_list *command, const struct invocation *invocation,
                   const struct run_options *options, struct error *error)
{
    const struct submit_options *submit = invocation->submission;
    const struct arguments *arguments = options->arguments;
    word_list_add(command, faro_text("python3"));
    if (add_boot_file(command, error))
        return -1;
    word_list_add(command, faro_text("_run"));
    for (size_t i = 0; i < arguments->given.count; i++) {
        const struct given_option *given = &arguments->given.items[i];
        if (replays_alone(invocation, options) ||
            (given->table != rank_options && given->table != store_options))
            add_option(command, given->option->name, given->value);
    }
    add_option(command, "--replay-command", options->replay_command.data);
    add_option(command, "--queue", submit ? submit->queue : NULL);
    add_option(command, "--priority", submit ? submit->priority : NULL);
    word_list_add(command, faro_text("--"));
    for (char *const *word = arguments->operands.items; *word; word++)
        word_list_add(command, faro_text(*word));
    return word_list_finish(command) ? 0 : error_no_memory(error);
}

/* Replaces this process by the script, or says why not and returns an exit status. */
static int become_script(void *words, const char *socket, bool was_restarted)
{
    const struct word_list *command = words;
    /* Then a script that is resumed goes through its sets in the same order as before. */
    setenv("PYTHONHASHSEED", "0", false);
    setenv("FARO_SOCKET", socket, true);
    if (was_restarted)
        setenv("FARO_RESTARTED", "1", true);
    execvp(command->text.data, command->words.items);
    fprintf(stderr, "faro: cannot run %s from the PATH: %s\n", command->text.data, strerror(errno));
    return STATUS_FAILED;
}

static int run_as_client(const struct submit_options *submit, const struct run_options *options,
                         struct word_list *command)
{
    const char *socket = submit->socket;
    struct error error;
    if ((submit->detach &&
         error_set(&error, "a Python script runs in this process, and so cannot be detached; "
                           "leave it running with 'nohup faro submit run ... &'")) ||
        refuse_options_of_ranks(options, &error) || choose_socket(&socket, &error))
        return refuse_usage(&error);
    return become_script(command, socket, false);
}

int serve_script(const struct invocation *invocation, struct run_options *options,
                 const struct script *script)
{
    struct session session = {.is_of_command = true};
    struct queues queues;
    struct error error;
    queues_init_default(&queues);
    bool launcher_has_it = invocation->relayed && session_find(&session, getenv(SESSION_VARIABLE));
    unsetenv(SESSION_VARIABLE);
    pid_t keeper = 0;
    if (!launcher_has_it && world_is_first_rank() &&
        (keeper = script_keeper_start(&session, script, invocation->relayed, &error)) < 0) {
        fprintf(stderr, "faro: %s\n", error.message);
        return STATUS_FAILED;
    }
    if (invocation->placement.ranks)
        setenv(SESSION_VARIABLE, session.directory.text, true);
    int status = run_server(invocation, options,
                            (struct serving){session.socket.text, "fifo", POOL_FIFO, &queues,
                                             &session, .starts_afresh = !launcher_has_it});
    if (keeper) {
        script_keeper_end(keeper);
        session_remove(&session);
    }
    return status;
}

int run_script(const struct invocation *invocation, struct run_options *options)
{
    struct word_list command = {0};
    struct error error;
    int status = compose(&command, invocation, options, &error) ? refuse_usage(&error)
                 : replays_alone(invocation, options)           ? become_script(&command, "", false)
                 : invocation->submission
                     ? run_as_client(invocation->submission, options, &command)
                     : serve_script(invocation, options,
                                    &(struct script){become_script, &command, "script"});
    word_list_free(&command);
    return status;
}
