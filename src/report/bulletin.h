/* What a command tells its live pages, because no log can: which log is its own, and how it ended.
 * A refused job has no log, and its output may hold another job's.
 *
 * The news are JSON objects, one a line, in a file in memory, so that posting never waits. Their
 * fields are `launch`; `status`, `error` and `wrote_log`; and a server's last list of `jobs`. */
#ifndef FARO_REPORT_BULLETIN_H
#define FARO_REPORT_BULLETIN_H

#include "history/secrets.h"
#include "report/console.h"

struct bulletin {
    /* Set by its holder, who zeroes the rest. */
    int file;                      /* from bulletin_open; -1 if the pages are another process's */
    const struct secrets *secrets; /* or NULL */

    void (*relay)(struct console *console, const char *line); /* to a launcher, or NULL */
    void (*ended)(struct observer *observer, const struct job_ending *ending); /* the console's */
};

/* Returns the file, which the caller closes, or -1. */
int bulletin_open(struct error *error);
/* Has an initialised console post the launch and the ending. */
void bulletin_attach(struct console *console);

/* Both do nothing for a console without a bulletin. The first takes the news. */
void bulletin_post(struct console *console, json_t *news);
void bulletin_post_line(struct console *console, const char *line);

/* Adds what has been posted since `offset` to an object, and moves the offset on. */
void bulletin_read_on(int file, uint64_t *offset, json_t *news);

#endif
