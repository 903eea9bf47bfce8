#include "cli/store_access.h"

#include "net/world.h"
#include "rank/command_program.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Names the launcher's private directory, which holds the store's socket and the FIFO. */
#define RENDEZVOUS_VARIABLE "FARO_RENDEZVOUS"
#define RENDEZVOUS_TEMPLATE "/tmp/faro-command-XXXXXX"

/* ---- As an external client ---- */

char *store_socket_of_server(const char *socket)
{
    char *socket_path;
    return asprintf(&socket_path, "%s.store", socket) < 0 ? NULL : socket_path;
}

int enter_store_of_server(struct external_client *store, const char *socket,
                          struct store_defaults defaults, struct error *error)
{
    return (store->socket_path = store_socket_of_server(socket))
               ? external_client_connect(store, defaults, error)
               : error_no_memory(error);
}

void leave_store_of_server(struct external_client *store)
{
    if (store->client.channel.fd >= 0) {
        store_client_close(&store->client);
        store_client_use(NULL);
    }
    free((char *)store->socket_path);
}

bool store_is_reachable(void)
{
    return store_client_in_use()->channel.fd >= 0;
}

int describe_store(struct store_overview *overview, struct store_frame *frame)
{
    struct error error;
    if (!store_is_reachable())
        error_set(&error, "no store is named: pass --store DIR or set FARO_STORE");
    else if (!store_ask_overview(store_client_in_use(), overview, frame, &error))
        return 0;
    fprintf(stderr, "faro: %s\n", error.message);
    return -1;
}

static int run_as_client(struct external_client *external, const struct store_command *command)
{
    int status = command->run(command->context);
    store_client_close(&external->client);
    store_client_use(NULL);
    return status;
}

static void warn(const char *text)
{
    fprintf(stderr, "faro: %s\n", text);
}

/* Returns the exit status, or -1 if no server has a store there. */
static int run_on_server(const char *socket, const struct settings *settings,
                         const struct store_command *command, struct error *error)
{
    char *socket_path = store_socket_of_server(socket);
    struct external_client external = {.socket_path = socket_path};
    int status = socket_path ? external_client_connect(&external, settings->store.defaults, error)
                             : error_no_memory(error);
    if (!status) {
        /* These ranks have settings of their own, and another console. */
        external.client.allows_stale = settings->store.allows_stale;
        external.client.warn = warn;
        status = run_as_client(&external, command);
    }
    if (status < 0 && !error->permanent)
        error_set(error,
                  "no server with a store listens at %s on this host; 'faro serve --store DIR' "
                  "starts one",
                  socket);
    free(socket_path);
    return status;
}

/* ---- On ranks ---- */

struct rendezvous {
    char directory[sizeof RENDEZVOUS_TEMPLATE];
    char socket_path[sizeof RENDEZVOUS_TEMPLATE + 16], alive_fifo[sizeof RENDEZVOUS_TEMPLATE + 16];
};

static void name_rendezvous(struct rendezvous *rendezvous, const char *directory)
{
    snprintf(rendezvous->directory, sizeof rendezvous->directory, "%s", directory);
    snprintf(rendezvous->socket_path, sizeof rendezvous->socket_path, "%s/socket",
             rendezvous->directory);
    snprintf(rendezvous->alive_fifo, sizeof rendezvous->alive_fifo, "%s/alive",
             rendezvous->directory);
}

/* The child alone holds the FIFO, so the ranks notice however it ends. */
static pid_t start_child(const struct rendezvous *rendezvous, const struct settings *settings,
                         const struct store_command *command)
{
    int alive_fifo = mkfifo(rendezvous->alive_fifo, 0600)
                         ? -1
                         : open(rendezvous->alive_fifo, O_RDWR | O_CLOEXEC);
    if (alive_fifo < 0)
        return -1;
    fflush(NULL);
    signal(SIGCHLD, SIG_DFL);
    pid_t launcher = getpid(), child = fork();
    if (child) {
        close(alive_fifo);
        return child;
    }
    struct external_client external = {.socket_path = rendezvous->socket_path, .is_patient = true};
    struct error error;
    int status = STATUS_FAILED;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != launcher)
        _exit(status);
    if (external_client_connect(&external, settings->store.defaults, &error))
        fprintf(stderr, "faro: %s\n", error.message);
    else
        status = run_as_client(&external, command);
    fflush(NULL);
    _exit(status);
}

static int launch_beside_child(const struct invocation *invocation, struct settings *settings,
                               const struct store_command *command)
{
    struct console console = {0};
    struct rendezvous rendezvous;
    struct error ignored;
    char directory[] = RENDEZVOUS_TEMPLATE;
    pid_t child = -1;
    if (mkdtemp(directory)) {
        name_rendezvous(&rendezvous, directory);
        child = setenv(RENDEZVOUS_VARIABLE, directory, true)
                    ? -1
                    : start_child(&rendezvous, settings, command);
    }
    int status = STATUS_FAILED, ending = 0;
    bool child_ran = false;
    if (child < 0) {
        fprintf(stderr, "faro: cannot start the command in %s: %s\n", directory, strerror(errno));
    } else {
        struct command_program program;
        command_program_init(&program, command);
        status = run_program(invocation, settings, &console, &program.base);
        /* If it lives, the ranks have failed, or have run the command themselves. */
        int alive_fifo = open(rendezvous.alive_fifo, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        child_ran = !read(alive_fifo, &ending, 1);
        close(alive_fifo);
        if (!child_ran)
            kill(child, SIGKILL);
        waitpid(child, &ending, 0);
    }
    vfs_remove_tree(directory, &ignored);
    if (status || !child_ran)
        return status == STATUS_STOPPED ? STATUS_FAILED : status;
    return WIFEXITED(ending) ? WEXITSTATUS(ending) : 128 + WTERMSIG(ending);
}

static int launch(const struct invocation *invocation, struct settings *settings,
                  const struct store_command *command)
{
    struct invocation described = *invocation;
    struct word_list words = {0};
    struct error error;
    int status = STATUS_FAILED;
    if (launcher_view_describe(invocation->words, count_leading_words(invocation), &words,
                               &error)) {
        warn(error.message);
    } else {
        described.words = words.words.items;
        status = launch_beside_child(&described, settings, command);
    }
    word_list_free(&words);
    return status;
}

/* The launcher is on another host, and what the command prints must travel to it. */
static int run_far_from_launcher(void *context)
{
    const struct store_command *command = context;
    int status = relay_standard_streams() ? STATUS_FAILED : command->run(command->context);
    fflush(stdout);
    return status;
}

static int run_as_rank(const struct invocation *invocation, const struct file_request *request,
                       struct settings *settings, struct store_command *command)
{
    struct console console = {0};
    struct store_command far = {run_far_from_launcher, command, NULL};
    struct rendezvous rendezvous;
    const char *directory = invocation->relayed ? from_environment(RENDEZVOUS_VARIABLE) : NULL;
    if (directory) {
        name_rendezvous(&rendezvous, directory);
        if (!access(rendezvous.alive_fifo, R_OK)) {
            settings->store.socket_path = rendezvous.socket_path;
            far.alive_fifo = rendezvous.alive_fifo;
        }
    }
    if (invocation->relayed)
        launcher_view_enforce(&request->launcher_sees);
    struct command_program program;
    command_program_init(&program, invocation->relayed ? &far : command);
    int status = run_program(invocation, settings, &console, &program.base);
    if (program.has_thread)
        _exit(status);
    return status;
}

int run_with_store(const struct invocation *invocation, const struct file_request *request,
                   int (*run)(void *context), void *context)
{
    struct store_command command = {run, context, NULL};
    /* No task runs, so the ranks need the least that they can have. */
    struct settings settings = {
        .slots = 1,
        .store = {.allows_stale = request->allows_stale, .may_be_made = request->may_make_store}};
    struct error error = {0};
    const char *named = argument_text(request->arguments, "--socket");
    bool needs_no_server = invocation->placement.ranks || world_is_launched() ||
                           argument_is_given(request->arguments, "--store");
    if (named && needs_no_server)
        error_set(&error, "--socket uses a server's ranks and store; leave out -np and --store");
    if (*error.message ||
        store_settings_read(&settings, request->arguments, &request->params, &error))
        return refuse_usage(&error) ? MAX(request->usage_status, STATUS_USAGE) : 0;
    const char *socket = named || needs_no_server ? named : from_environment("FARO_SOCKET");
    int status = socket ? run_on_server(socket, &settings, &command, &error) : -1;
    if (status < 0 && named) {
        fprintf(stderr, "faro: %s\n", error.message);
        status = STATUS_FAILED;
    } else if (status < 0) {
        status = !settings.store.directory ? (world_is_first_rank() ? run(context) : 0)
                 : invocation->placement.ranks
                     ? launch(invocation, &settings, &command)
                     : run_as_rank(invocation, request, &settings, &command);
    }
    free(settings.store.directory);
    return status;
}
