/* The program that keeps the store open for one command, such as faro fs.
 *
 * Where it can, the command runs beside the launcher as an external client, and so outlives the
 * leader. It holds a FIFO open, and the ranks end when nobody does. Otherwise the
 * command runs in a thread of the first rank. */
#ifndef FARO_RANK_COMMAND_PROGRAM_H
#define FARO_RANK_COMMAND_PROGRAM_H

#include "rank/program.h"

struct store_command {
    int (*run)(void *context); /* returns the exit status */
    void *context;
    const char *alive_fifo; /* NULL unless the command is an external client */
};

/* The command is borrowed. There is one such program in a process. */
struct program *command_program(const struct store_command *command);
/* The ranks have ended without the command's thread, which may still use what it was given. */
bool command_program_left_its_thread(void);

#endif
