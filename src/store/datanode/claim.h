/* Who may write to a volume. Each volume has one directory whose name says so. A writer claims the
 * volume by renaming it, which only one can do, and moves through it whatever it deletes or puts in
 * the journal. So an earlier writer that wakes up can harm nothing. Its change time is the lease.
 */
#ifndef FARO_STORE_DATANODE_CLAIM_H
#define FARO_STORE_DATANODE_CLAIM_H

#include "base/wire.h"

struct claim {
    uint64_t epoch;
    /* The rest is zero once it is released. */
    uint64_t session; /* the set of ranks */
    uint64_t since;   /* the epoch from which that session has had the store without a break */
    uint64_t pid_space, pid;
};

struct claim_name {
    char text[120];
};

struct claim_name claim_name(struct claim claim);
bool claim_parse(const char *name, struct claim *claim);
void claim_encode(struct claim claim, struct buffer *to);
struct claim claim_decode(struct wire *from);

#endif
