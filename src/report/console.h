/* Tells the user how a job goes: a bar on a terminal or plain lines in a log,
 * and then a summary. */
#ifndef FARO_REPORT_CONSOLE_H
#define FARO_REPORT_CONSOLE_H

#include "master/observer.h"

#include <stdio.h>

/* Stands for the task's name in a replay command. No other control character is in one. */
#define REPLAYED_TASK "\001"

struct console {
    struct observer observer;

    /* Set by the caller before console_init. */
    const struct settings *settings;
    bool quiet, json;
    const char *replay_command; /* for a shell; NULL or "" if none is to be offered */
    int columns;                /* of the terminal, or 0 if stderr is not one */
    struct bulletin *bulletin;  /* NULL without live pages */

    /* It may be replaced after console_init. */
    void (*write)(struct console *console, FILE *stream, const char *text);
    struct observer plain; /* for one who replaces some of the observer's functions: as they were */
    FILE *launcher;        /* see relay_console */
    int64_t said_alive_at;
    uint64_t said_finished;
    /* NULL without a launcher. It keeps an encoded entry of a server's ledger across restarts. */
    void (*keep_entry)(struct console *console, faro_bytes entry);

    bool bar_shown, said_it_waits;
    int64_t line_at;
    uint32_t line_step;
    int line_percents[STAGE_KINDS];
    size_t notices, printed_bytes;
};

void console_init(struct console *console);
/* Shows text from elsewhere, such as another console, in place of the bar. */
void console_relay(struct console *console, const char *text);

#endif
