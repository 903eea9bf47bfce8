/* A job as a client sends it. The client has parsed its command line, so this is plain data. */
#ifndef FARO_SERVE_SUBMISSION_H
#define FARO_SERVE_SUBMISSION_H

#include "graph/settings.h"
#include "sched/pool.h"

/* After decoding, strings point into the message. Its holder then frees it, also after an error. */
struct submission {
    uint64_t token; /* names the command, so that a repeat is not taken for a second job */
    const char *queue, *directory;
    enum pool_priority priority;
    uint32_t umask;
    bool quiet, json, tells_events;
    const char *replay_command; /* for its console */
    int columns;
    struct settings settings; /* without those of the ranks */
};

void submission_encode(const struct submission *submission, struct buffer *to);
int submission_decode(struct submission *submission, faro_bytes message, struct error *error);
void submission_free(struct submission *submission);

#endif
