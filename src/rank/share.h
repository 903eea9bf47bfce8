/* One job, as a rank that works on it sees it: its attempts that wait, the output of its maps, and
 * its exchange. A step of a chain has a second share, which only holds its output. Shares belong to
 * the worker. */
#ifndef FARO_RANK_SHARE_H
#define FARO_RANK_SHARE_H

#include "shuffle/exchange.h"
#include "worker/protocol.h"
#include "worker/slots.h"

struct worker;

struct waiting_attempt {
    struct buffer order;
    struct task_spec spec; /* points into the order */
    int64_t waits_since;   /* for its input, or 0 */
};

struct share {
    struct slot_job work;
    struct worker *worker;
    struct job_tag tag;
    struct buffer job_message, planning;
    struct job_spec spec;                  /* points into the message */
    ARRAY(struct waiting_attempt) waiting; /* for input or for an executor */
    struct exchange exchange;
    struct kept_part {
        uint64_t share; /* 0 for none */
        uint32_t part;
        int holder;
    } for_driver;
    bool maps_done; /* and the exchange has yet to hear it */
};

/* NULL if memory ran out. It may be destroyed once it is closed and its exchange is quiet. */
struct share *share_create(struct worker *worker, uint64_t number);
void share_close(struct share *share);
void share_destroy(struct share *share);

void share_on_order(struct share *share, enum message_type type, struct wire order);
/* For a new leader: stops all work, and appends what the share can offer. */
void share_offer(struct share *share, struct buffer *offers);
/* True if anything started. */
bool share_start_waiting(struct share *share);

#endif
