/* Ends the process when a call into MPI does not return, as can happen after a peer has died. */
#ifndef FARO_NET_WATCHDOG_H
#define FARO_NET_WATCHDOG_H

#include "base/error.h"

#include <stdint.h>

int watchdog_start(struct error *error);
/* From now on, a call that lasts this long ends the process with this status. */
void watchdog_set(int64_t limit, int exit_status);

/* These bracket calls into MPI. */
void watchdog_enter(void);
void watchdog_leave(void);

#endif
