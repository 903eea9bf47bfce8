#include "cli/commands.h"
#include "cli/store_access.h"
#include "shell/shell.h"
#include "shell/spread_copy.h"
#include "store/client/client.h"

#include <unistd.h>

static const struct syntax syntax = {
    .usage =
        "Usage: faro [-np N] fs [options] COMMAND ...\n"
        "\n"
        "Works on files, as hdfs dfs does. A bare path is in the store, and a relative one starts "
        "at\n"
        "/user/NAME; file:///PATH is local, and har:///PATH.har/MEMBER is in an archive. After\n"
        "-fs file:/// a bare path is local too. Paths may be patterns.\n",
    .tables = OPTION_TABLES(store_options, file_options),
    .notes = "Exit status: 0 succeeded, 1 an operand failed or -test is false, 255 bad usage.\n\n",
    .passes_unknown = true,
};

static int run_shell(void *context)
{
    const struct file_request *request = context;
    char *directory = getcwd(NULL, 0);
    if (!directory) {
        perror("faro: cannot find the current directory");
        return SHELL_FAILED;
    }
    const char *home = getenv("HOME");
    struct shell shell = {
        .in = stdin,
        .out = stdout,
        .err = stderr,
        .directory = directory,
        .home = home && *home == '/' ? home : NULL,
        .user = store_user(),
        .params = &request->params,
        .syntax = &syntax,
        .copy_files = store_is_reachable() ? copy_files_on_ranks : NULL,
        .check_path = launcher_view_check,
    };
    int status = shell_run(&shell, request->arguments->operands.items);
    free(directory);
    return status;
}

static int run(const struct invocation *invocation, const struct arguments *arguments)
{
    struct file_request request = {.usage_status = SHELL_USAGE};
    struct error error;
    bool refused = file_request_read(&request, arguments, &error);
    request.may_make_store = shell_may_make_store(arguments->operands.items, &request.params);
    int status = refused ? refuse_usage_of(&fs_command, &error)
                         : run_with_store(invocation, &request, run_shell, &request);
    file_request_free(&request);
    return status;
}

const struct command fs_command = {"fs", "list, copy and change files, as hdfs dfs does", &syntax,
                                   .run = run, .usage_status = SHELL_USAGE};
