#include "cli/options/replay_option.h"

#include "base/system/shell_words.h"
#include "cli/server_client.h"
#include "cli/store_access.h"
#include "commit/commit.h"
#include "history/secrets.h"
#include "net/world.h"
#include "plan/job_library.h"
#include "replay/replay.h"

#include <ctype.h>
#include <unistd.h>

/* ---- Replaying ---- */

static bool reads_store(const struct job_request *request)
{
    for (size_t i = 0; i < request->inputs.count; i++)
        if (output_is_in_store(request->inputs.items[i]))
            return true;
    return false;
}

/* The caller frees it. NULL unless a server is named, and has a store. */
static char *find_store_socket(const struct invocation *invocation)
{
    const char *server = invocation->submission ? invocation->submission->socket : NULL;
    char *socket =
        choose_socket(&server, &(struct error){0}) ? NULL : store_socket_of_server(server);
    if (socket && !access(socket, W_OK))
        return socket;
    free(socket);
    return NULL;
}

bool leaves_input_to_preparer(const struct run_options *options)
{
    return argument_is_given(options->arguments, "--replay") && !replay_is_preparer();
}

int run_replay(const struct invocation *invocation, const struct run_options *options)
{
    const char *task = argument_text(options->arguments, "--replay");
    char *store_socket = find_store_socket(invocation);
    struct replay_request request = {&options->settings, .store_socket = store_socket,
                                     .words = invocation->words};
    struct error error = {0};
    if (!task_name_parse(task, &request.task))
        error_set(&error,
                  "--replay takes a task such as map:3, reduce:0, step:2,map:3 or plan, not '%s'",
                  task);
    else if (invocation->placement.ranks || !world_is_first_rank())
        error_set(&error, "--replay runs in one process; leave out -np, mpirun or srun's tasks");
    else if (!store_socket && reads_store(&options->settings.request))
        error_set(&error, "--replay reads the store through a server: start 'faro serve --store "
                          "DIR --socket PATH', and set FARO_SOCKET=PATH");
    int status = *error.message ? refuse_usage(&error) : replay_run(&request);
    free(store_socket);
    return status;
}

/* ---- The command ---- */

/* Its name alone, if the shell would find it by that. */
static void append_program(struct buffer *to)
{
    char *program = realpath("/proc/self/exe", NULL), *found = NULL;
    const char *name = program ? strrchr(program, '/') + 1 : "faro";
    struct buffer path = {0};
    for (const char *rest = getenv("PATH"); !found && rest && *rest; rest += *rest == ':') {
        int size = (int)strcspn(rest, ":");
        buffer_truncate(&path, 0);
        buffer_printf(&path, "%.*s/%s", size, rest, name);
        found = access(buffer_text(&path), X_OK) ? NULL : realpath(buffer_text(&path), NULL);
        rest += size;
    }
    append_shell_word(to, !program || (found && !strcmp(found, program)) ? name : program);
    buffer_free(&path);
    free(found);
    free(program);
}

static void append_request_for(struct buffer *to, const char *name)
{
    name += starts_with(name, "-D") ? strlen("-D") : strspn(name, "-");
    buffer_printf(to, "\"${%s", isdigit((unsigned char)*name) ? "_" : "");
    for (; *name; name++)
        buffer_printf(to, "%c", isalnum((unsigned char)*name) ? *name : '_');
    buffer_printf(to, "?set it to the value that the job had}\"");
}

/* A console is often a batch job's file, so the shell is left to ask for a password. It may be the
 * value of NAME=VALUE after an option or in one, or follow a script's --NAME. */
static void append_word(struct buffer *to, const char *word, const char *before)
{
    size_t name_size = strcspn(word, "=");
    char *name = strndup(word, name_size);
    bool is_setting = name && word[name_size] && (*word == '-' || *before == '-') &&
                      !strchr(name, ' ') && strlen(word + name_size + 1) >= SHORT_PIECE;
    if (is_setting && is_name_of_password(name)) {
        append_shell_word(to, name);
        buffer_printf(to, "=");
        append_request_for(to, name);
    } else if (starts_with(before, "--") && !strchr(before, '=') && is_name_of_password(before) &&
               *word != '-' && strlen(word) >= SHORT_PIECE) {
        append_request_for(to, before);
    } else if (name) {
        append_shell_word(to, word);
    }
    to->failed |= !name;
    free(name);
}

void compose_replay_command(const struct invocation *invocation, struct run_options *options)
{
    const char *job = options->settings.request.job;
    if (!options->is_streaming && !invocation->is_users_program && !is_job_file(job) &&
        !is_python_script(job))
        return;
    struct buffer *to = &options->replay_command;
    char *const *words = invocation->words;
    size_t before_options = count_leading_words(invocation);
    append_program(to);
    for (size_t i = 0; words[i]; i++) {
        buffer_printf(to, "%s ", i == before_options ? " --replay " REPLAYED_TASK : "");
        append_word(to, words[i], i ? words[i - 1] : "");
    }
    if (to->failed)
        buffer_free(to);
}
