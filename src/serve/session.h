/* A session is a server for one Python script, which ends when the script does.
 *
 * They meet in a private directory on the script's host. It has the server's socket, and a FIFO
 * that is held open for as long as the script lives. python/faro/_ranks.py makes one too. */
#ifndef FARO_SERVE_SESSION_H
#define FARO_SERVE_SESSION_H

#include "base/error.h"

#include <limits.h>

struct session_path {
    char text[PATH_MAX];
};

/* A zeroed one lies on another host. */
struct session {
    struct session_path directory, socket;
    bool is_of_command; /* faro run, whose exit status is then the script's */
};

/* Makes a directory, and returns the FIFO's descriptor, or -1. */
int session_make(struct session *session, struct error *error);
/* False, and then it is left as it was, unless the directory is on this host. It may be NULL. */
bool session_find(struct session *session, const char *directory);
/* Also removes the directory of the script's files, if that is linked from it. */
void session_remove(const struct session *session);

/* For the leader: a descriptor that polls as ready once the script has ended, or -1. */
int session_watch_script(const struct session *session);
bool session_script_has_ended(int watched);

/* What the script and the server leave for each other. A command without a status has failed. */
void session_note_status(const struct session *session, int status);
int session_status(const struct session *session);
void session_note_ready(const struct session *session);
bool session_is_ready(const struct session *session);
void session_note_restart(const struct session *session);
bool session_was_restarted(const struct session *session);

#endif
