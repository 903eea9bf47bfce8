/* What a client and a server say to each other, over a channel. The client sends one request, which
 * starts with SERVE_PROTOCOL, and the server's last reply is a status. A client that loses its
 * server sends the request again, so every request is safe to repeat. */
#ifndef FARO_SERVE_PROTOCOL_H
#define FARO_SERVE_PROTOCOL_H

#include "net/channel.h"

/* Both ends must be of one release. */
#define SERVE_PROTOCOL "faro " PACKAGE_VERSION
#define MAX_REQUEST_SIZE (4 * MIB)

enum serve_message {
    REQUEST_SUBMIT = 'A', /* whether it is a repeat, whether to detach, a submission */
    REQUEST_INTERRUPT,    /* nothing; it follows a REQUEST_SUBMIT, to stop that job */
    REQUEST_LIST,         /* a job's number, or 0 for all */
    REQUEST_KILL,         /* a job's number */

    REPLY_ALIVE,  /* the server's --rank-timeout; at once, and then every second */
    REPLY_STDOUT, /* text */
    REPLY_STDERR, /* text */
    REPLY_STATUS, /* the exit status */

    /* As REQUEST_LIST, for live pages. Each job also has its `launch`, `wrote_log`, more of its
     * `error`, and the `places` of its log: its work directory and its output, by json_path. */
    REQUEST_DETAILS,

    /* For live pages: a follower's news, as a JSON object; and a request for
     * the list of those objects, each with the seconds for which it has been `silent`. */
    REQUEST_NOTE_FOLLOWER,
    REQUEST_FOLLOWERS,
};

#endif
