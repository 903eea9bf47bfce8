/* faro -np: runs the ranks through mpirun, starts them again if MPI takes them all down or
 * cannot go on without one, and returns the job's own status. */
#ifndef FARO_LAUNCH_LAUNCHER_H
#define FARO_LAUNCH_LAUNCHER_H

#include "launch/mpirun.h"
#include "report/console.h"

/* `arguments` are the command and what follows it. The console speaks where no master can. */
enum exit_status launch_ranks(struct placement placement, char *const *arguments,
                              struct console *console);

#endif
