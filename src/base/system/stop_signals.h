/* The signals that ask a job to stop in good order: SIGINT, SIGTERM, SIGUSR1 and, unless it was
 * ignored, as under nohup, SIGHUP. */
#ifndef FARO_BASE_SYSTEM_STOP_SIGNALS_H
#define FARO_BASE_SYSTEM_STOP_SIGNALS_H

#include <stdbool.h>

/* Also ignores SIGPIPE, so that a lost peer or reader is an error like any other. */
void stop_signals_catch(void);
/* How many have come. */
int stop_signals_seen(void);
/* Whether the first was a SIGTERM from this process's parent. */
bool stop_signals_end_came_from_parent(void);
/* Whether the first was a SIGINT. */
bool stop_signals_began_with_interrupt(void);
/* For a prompt, which goes on after Ctrl-C. False, and nothing is forgotten, after any other. */
bool stop_signals_forget_interrupts(void);

#endif
