#include "rank/command_program.h"

#include "rank/leader.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static struct command_program {
    struct program base;
    const struct store_command *command;
    int alive_fifo;
    struct store_client client; /* the thread's */
    pthread_t thread;
    bool has_thread;
    atomic_bool is_done;
    int status;
} program;

static void end(struct rank *rank, enum exit_status status, const char *cause)
{
    static const struct job_state no_job;
    static const struct counters no_counters;
    struct job_ending ending = {.status = status,
                                .cause = cause,
                                .state = &no_job,
                                .counters = &no_counters,
                                .lost_ranks = leader_misses_ranks(rank->leadership)};
    if (rank->leadership->ended)
        return;
    rank->observer->ended(rank->observer, &ending);
    if (!rank->leaving)
        leader_shut_down(rank->leadership, status);
}

/* Unlike a job, a command cannot be resumed. */
static void stop(struct program *base, enum exit_status status, const char *cause)
{
    (void)status;
    end(base->rank, STATUS_FAILED, cause);
}

static void *run_command(void *unused)
{
    /* As in any other command, a reader that has had enough ends it. A lost peer must not. */
    if (!program.base.rank->world.uses_mpi)
        signal(SIGPIPE, SIG_DFL);
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_UNBLOCK, &broken_pipe, NULL);
    store_client_use(&program.client);
    program.status = program.command->run(program.command->context);
    program.is_done = true;
    store_client_close(&program.client);
    return unused;
}

static int start_thread(struct rank *rank, struct error *error)
{
    int fd = store_connect_external(rank->store, error);
    if (fd < 0)
        return -1;
    program.client =
        (struct store_client){.channel.fd = fd, .defaults = rank->settings->store.defaults};
    if ((errno = start_quiet_thread(&program.thread, run_command, NULL)))
        return error_system(error, "cannot start the command");
    program.has_thread = true;
    return 0;
}

static int64_t lead(struct program *base, bool takes_over)
{
    struct rank *rank = base->rank;
    struct error error;
    /* Of two ranks that take over at once, the higher has given the lower up, and must prevail. */
    if (!leader_begin(rank, rank->term + 1 + (uint32_t)rank->world.rank))
        return 0;
    /* It could not start, and hears why when it joins itself. */
    if (!rank->store)
        return 0;
    const char *alive_fifo = program.command->alive_fifo;
    program.alive_fifo = alive_fifo ? open(alive_fifo, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (program.alive_fifo >= 0)
        return 0;
    if (takes_over || rank->settings->restarted)
        end(rank, STATUS_FAILED, "the command was lost with its rank; run it again");
    else if (start_thread(rank, &error))
        end(rank, STATUS_FAILED, error.message);
    return 0;
}

static size_t watch(struct program *base, struct pollfd *fds)
{
    (void)base;
    *fds = (struct pollfd){program.alive_fifo, POLLIN, 0};
    return 1;
}

/* A FIFO that was opened after its last writer left never polls as ready,
 * so it is read each time. */
static bool advance(struct program *base, const struct pollfd *fds)
{
    (void)fds;
    char ignored;
    if (program.has_thread && program.is_done) {
        pthread_join(program.thread, NULL);
        program.has_thread = false;
        end(base->rank, (enum exit_status)program.status, "");
    } else if (program.alive_fifo >= 0 && !read(program.alive_fifo, &ignored, 1)) {
        end(base->rank, STATUS_SUCCEEDED, "");
    }
    return false;
}

struct program *command_program(const struct store_command *command)
{
    program.command = command;
    program.alive_fifo = -1;
    program.base = (struct program){.lead = lead, .stop = stop, .watch = watch, .advance = advance};
    return &program.base;
}

bool command_program_left_its_thread(void)
{
    return program.has_thread;
}
