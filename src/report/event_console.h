/* A console for a program to read, such as the Python package: a line of JSON on stderr for each
 * thing that the usual one would show. Both ends are of one release, so the lines have no version.
 */
#ifndef FARO_REPORT_EVENT_CONSOLE_H
#define FARO_REPORT_EVENT_CONSOLE_H

#include "report/console.h"

#include <jansson.h>

/* After console_init. */
void console_tell_events(struct console *console);
/* One of the caller's own. It takes the event, whose first member is "event". */
void console_tell_event(struct console *console, json_t *event);

#endif
