/* A server's jobs: those that wait or run, and the latest that have ended. Every rank keeps a copy,
 * so any can take over. */
#ifndef FARO_SERVE_LEDGER_H
#define FARO_SERVE_LEDGER_H

#include "report/console.h"
#include "serve/submission.h"

#define MAX_OPEN_JOBS 10000
#define MAX_ENDED_JOBS 1000
/* Of the latest this many, the closing words are kept too, for a client that was cut off, and
 * more of the cause than a list shows, for a page whose job has no log. */
#define MAX_CLOSING_WORDS 64
#define MAX_CAUSE (16 * KIB)
#define MAX_BRIEF_CAUSE 300

enum job_stage { JOB_QUEUED, JOB_RUNNING, JOB_SUCCEEDED, JOB_FAILED, JOB_KILLED, JOB_STOPPED };

struct entry {
    /* What all ranks know. */
    uint64_t number, token;
    enum job_stage stage;
    struct pool_terms terms;
    int64_t submitted_at, ended_at; /* microseconds since 1970 */
    enum exit_status status;
    bool wrote_log;
    double done[STAGE_KINDS]; /* from 0 to 1: how far it is, or came */
    struct buffer name, cause;
    struct buffer output, directory; /* OUTPUT; where it works and logs, which may be the same */
    struct buffer request;           /* an encoded submission, until the job ends */
    struct buffer said, result;      /* its closing words on stderr and stdout */

    struct running_job *running; /* the leader's, while the job has a master */
    bool recovering;
};

/* A zeroed one is empty. It owns its entries, which do not move. */
struct ledger {
    ARRAY(struct entry *) entries; /* by number */
    uint64_t latest_number;
};

static inline bool entry_has_ended(const struct entry *entry)
{
    return entry->stage > JOB_RUNNING;
}

/* How much of its cause a list of jobs shows. */
size_t entry_brief_cause_size(const struct entry *entry);

/* The entry of that number, which is made if it is new. NULL if memory ran out. */
struct entry *ledger_open(struct ledger *ledger, uint64_t number);
struct entry *ledger_find(const struct ledger *ledger, uint64_t number);
struct entry *ledger_find_token(const struct ledger *ledger, uint64_t token);
size_t ledger_count_open(const struct ledger *ledger);
void ledger_free(struct ledger *ledger);
/* Forgets what is past the limits above. */
void ledger_trim(struct ledger *ledger);

void entry_encode(const struct entry *entry, struct buffer *to);
/* False if memory ran out. */
bool ledger_take_entry(struct ledger *ledger, struct wire from);
/* All entries, and the same back into an empty ledger. */
void ledger_encode(const struct ledger *ledger, struct buffer *to);
bool ledger_decode(struct ledger *ledger, faro_bytes encoded);

#endif
