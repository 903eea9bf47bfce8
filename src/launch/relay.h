/* How a launcher and its ranks speak through mpirun, whose own exit status cannot be trusted.
 *
 * The launcher sets one variable. The master writes records to stdout, so that its last words and
 * the job's status arrive in order. */
#ifndef FARO_LAUNCH_RELAY_H
#define FARO_LAUNCH_RELAY_H

#include "launch/relay_record.h"
#include "report/console.h"

#define RELAY_VARIABLE "FARO_LAUNCH"

/* What the variable holds. */
struct launch {
    uint64_t id;
    int64_t time;
    int restarts, columns;
    enum recovery offered;
    bool mode_is_guess;
    size_t ledger_size; /* of what the first rank finds on its stdin */
};

int relay_export(const struct launch *launch, struct error *error);
/* False if no launcher started this process. It removes the variable, so children do not see it.
 * If MPI turns out to have been started in the wrong mode, the process exits as the ranks meet. */
bool relay_import(struct launch *launch);
/* Appends a restarted server's ledger on its first rank, and elsewhere nothing. */
int relay_read_ledger(const struct launch *launch, struct buffer *to, struct error *error);

/* mpirun would act on some arguments. The first appends one in a form that it leaves alone, and the
 * second restores them all. */
void relay_escape_argument(const char *argument, struct buffer *to);
void relay_unescape_arguments(char **arguments);

/* Sends all that an initialised console says to the launcher, along with the job's status. */
void relay_console(struct console *console);
/* Replaces stdout and stderr by streams to the launcher, and stdin by one that fails. A process
 * does so at most once, after relay_console. */
int relay_standard_streams(void);
/* For the launcher: turns the text of a RELAY_BYTES or a RELAY_ENTRY into its bytes, in place. */
faro_bytes relay_unspell(char *text);

#endif
