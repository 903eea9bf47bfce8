/* What the leader and the workers say to each other. A message is its type, the sender's term, and
 * the fields given here; one about a step of a job has the step's tag before them. Messages of
 * another term are ignored, except for a LEAD of a later one. */
#ifndef FARO_WORKER_PROTOCOL_H
#define FARO_WORKER_PROTOCOL_H

#include "base/units.h"
#include "base/wire.h"

/* The topics of the links. Exchanges have theirs from TOPIC_EXCHANGES on. */
enum { TOPIC_RANKS, TOPIC_STORE, TOPIC_EXCHANGES };

enum message_type {
    /* From the leader. */
    ORDER_LEAD,      /* the lost ranks: I lead now; stop what you are doing, and join */
    ORDER_RANK_LOST, /* a rank */
    ORDER_FAULT,     /* a fault's action and amount */
    ORDER_SHUTDOWN,  /* the exit status, and whether every rank is there to leave together */
    ORDER_PROGRAM,   /* whatever the program has to tell its standbys */

    /* From a job's master, which runs on the leader. Ranks trade data only while they agree on the
     * term and the round, so none takes in what the master has discarded. */
    ORDER_BEGIN_STEP, /* a round, the exchange's name, whether to prefetch, a job_spec */
    ORDER_LAUNCH,     /* a task_spec */
    ORDER_CUT,        /* an attempt, and the millionths of what it has left that its span keeps */
    ORDER_KILL,       /* an attempt */
    ORDER_SERVE,      /* a holding, an attempt, and whether its output was offered */
    ORDER_FORGET,     /* the first map of a span */
    ORDER_REFETCH,    /* a round */
    ORDER_MAPS_DONE,  /* nothing */
    ORDER_END_STEP,   /* whether to keep the maps' output, for making a partition again */
    ORDER_HOLD,       /* a round, a layout and a number of partitions: hold the step's dataset */
    ORDER_DROP,       /* nothing: drop the step's dataset and its maps' output */
    ORDER_ANSWER,     /* for the job's driver */
    ORDER_FETCH,      /* a partition_place: answer the driver with that partition */
    ORDER_CLOSE,      /* nothing: drop all that belongs to any step of the job */

    /* To the leader. */
    REPORT_JOIN,        /* slots, memory, why it cannot work or "", then for all that it holds: a
                         * tag and, as bytes, the holding, its layout, and for each output its task,
                         * digest and splits */
    REPORT_BEAT,        /* for each attempt: a tag, its id, the splits done in millionths, and
                         * whether it has input */
    REPORT_UNREACHABLE, /* a rank */
    REPORT_STOP,        /* nothing: a signal has asked the ranks to stop */
    REPORT_PROGRAM,     /* whatever the program has to tell its leader */

    /* To a job's master. */
    REPORT_REQUEST, /* a driver's attempt, what it printed, and its request */
    REPORT_CUT,     /* an attempt, the splits that its span now has, and how many it has begun */
    REPORT_RESULT,  /* an attempt, what it printed, its attempt_facts, a task_result */

    /* To any rank, only to see that it replies. */
    MESSAGE_PING,
};

/* What a rank can hold of a step. */
enum holding { HOLDING_MAP_OUTPUT, HOLDING_DATASET };

/* Begins the cause of a planning attempt whose executor died. */
#define DEATH_IN_PLANNING "while loading, checking or driving the job, or sampling its keys"

#define PROGRESS_SCALE 1000000

/* The longest that a healthy worker leaves the leader without a word. */
static inline int64_t idle_beat(int64_t rank_timeout)
{
    return MIN(rank_timeout / 5, SECOND);
}

/* A job keeps its number under every master. */
struct step_tag {
    uint64_t job;
    uint32_t step;
};

static inline bool step_tag_equal(struct step_tag a, struct step_tag b)
{
    return a.job == b.job && a.step == b.step;
}

static inline void step_tag_encode(struct step_tag tag, struct buffer *to)
{
    wire_put(to, tag.job);
    wire_put(to, tag.step);
}

static inline struct step_tag step_tag_decode(struct wire *from)
{
    uint64_t job = wire_get(from);
    return (struct step_tag){job, (uint32_t)wire_get(from)};
}

/* The caller fills the message, and frees it. */
static inline struct buffer message_begin(uint32_t term, enum message_type type)
{
    struct buffer message = {0};
    wire_put(&message, type);
    wire_put(&message, term);
    return message;
}

static inline struct buffer step_message_begin(uint32_t term, enum message_type type,
                                               struct step_tag tag)
{
    struct buffer message = message_begin(term, type);
    step_tag_encode(tag, &message);
    return message;
}

#endif
