#include "rank/command_program.h"

#include "rank/state.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static void end(struct program *program, enum exit_status status, const char *cause)
{
    rank_end_program(program->rank, bare_ending(status, cause));
}

/* Unlike a job, a command cannot be resumed. */
static void stop(struct program *base, enum exit_status status, const char *cause)
{
    (void)status;
    end(base, STATUS_FAILED, cause);
}

static void *run_command(void *argument)
{
    struct command_program *program = argument;
    /* As in any other command, a reader that has had enough ends it. A lost peer must not. */
    if (!program->uses_mpi)
        signal(SIGPIPE, SIG_DFL);
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_UNBLOCK, &broken_pipe, NULL);
    store_client_use(&program->client);
    program->status = program->command->run(program->command->context);
    program->is_done = true;
    store_client_close(&program->client);
    return NULL;
}

static int start_thread(struct command_program *program, struct error *error)
{
    struct rank *rank = program->base.rank;
    int fd = store_connect_external(rank->storage.store, error);
    if (fd < 0)
        return -1;
    program->uses_mpi = rank->world.uses_mpi;
    program->client =
        (struct store_client){.channel.fd = fd, .defaults = program->base.settings->store.defaults};
    if ((errno = start_quiet_thread(&program->thread, run_command, program)))
        return error_system(error, "cannot start the command");
    program->has_thread = true;
    return 0;
}

static void lead(struct program *base, bool takes_over)
{
    struct command_program *program = (struct command_program *)base;
    struct error error;
    /* It could not start, and hears why when it joins itself. */
    if (!base->rank->storage.store)
        return;
    const char *alive_fifo = program->command->alive_fifo;
    program->alive_fifo = alive_fifo ? open(alive_fifo, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (program->alive_fifo >= 0)
        return;
    if (takes_over || base->settings->restarted)
        end(base, STATUS_FAILED, "the command was lost with its rank; run it again");
    else if (start_thread(program, &error))
        end(base, STATUS_FAILED, error.message);
}

static size_t watch(struct program *base, struct pollfd *fds)
{
    *fds = (struct pollfd){((struct command_program *)base)->alive_fifo, POLLIN, 0};
    return 1;
}

/* A FIFO that was opened after its last writer left never polls as ready,
 * so it is read each time. */
static bool advance(struct program *base, const struct pollfd *fds)
{
    (void)fds;
    struct command_program *program = (struct command_program *)base;
    char ignored;
    if (program->has_thread && program->is_done) {
        pthread_join(program->thread, NULL);
        program->has_thread = false;
        end(base, (enum exit_status)program->status, "");
    } else if (program->alive_fifo >= 0 && !read(program->alive_fifo, &ignored, 1)) {
        end(base, STATUS_SUCCEEDED, "");
    }
    return false;
}

void command_program_init(struct command_program *program, const struct store_command *command)
{
    *program =
        (struct command_program){{.lead = lead, .stop = stop, .watch = watch, .advance = advance},
                                 command,
                                 .alive_fifo = -1};
}
