/* The same command works in the same directory of a table, so a second run would take the job away
 * from the first. Runs therefore take turns: each leaves a file, named after its process, and waits
 * while there is another's. This only saves work; the job's fence is what keeps the table right. */
#ifndef FARO_CLI_KV_TURNS_H
#define FARO_CLI_KV_TURNS_H

#include "base/buffer.h"

/* Starts zeroed. */
struct turn {
    struct buffer directory, mark;
};

/* For the job in `work`. It prints the notice on stderr before it first waits. Where it
 * may not write, it does nothing. */
void turn_take(struct turn *turn, const char *work, bool waits, const char *notice);
/* Also frees it. */
void turn_end(struct turn *turn);

#endif
