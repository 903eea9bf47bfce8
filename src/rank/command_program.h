/* The program that keeps the store open for one command, such as faro fs.
 *
 * Where it can, the command runs beside the launcher as an external client, and so outlives the
 * leader. It holds a FIFO open, and the ranks end when nobody does. Otherwise the
 * command runs in a thread of the first rank. */
#ifndef FARO_RANK_COMMAND_PROGRAM_H
#define FARO_RANK_COMMAND_PROGRAM_H

#include "rank/program.h"

#include <pthread.h>
#include <stdatomic.h>

struct store_command {
    int (*run)(void *context); /* returns the exit status */
    void *context;
    const char *alive_fifo; /* NULL unless the command is an external client */
};

struct command_program {
    struct program base;
    const struct store_command *command;
    int alive_fifo;
    struct store_client client; /* the thread's */
    pthread_t thread;
    /* If the ranks end without it, it may still use what it was given, and this program. */
    bool has_thread;
    atomic_bool is_done;
    bool uses_mpi;
    int status;
};

/* The command is borrowed. */
void command_program_init(struct command_program *program, const struct store_command *command);

#endif
