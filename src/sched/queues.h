/* The queues of a shared allocation, and the text of --queues that docs/serve.md describes. */
#ifndef FARO_SCHED_QUEUES_H
#define FARO_SCHED_QUEUES_H

#include "base/bytes.h"
#include "base/error.h"

enum { MAX_QUEUES = 256, MAX_QUEUE_NAME = 63 };

struct queue {
    char name[MAX_QUEUE_NAME + 1];
    double share;       /* positive; only the ratios between queues matter */
    double max_percent; /* of the living ranks' slots; 100 for no limit */
};

/* Plain data, with at least one queue. */
struct queues {
    size_t count;
    struct queue items[MAX_QUEUES];
};

/* What there is without a file: the one queue "default". */
void queues_init_default(struct queues *queues);

/* An error reads "line 3: ...", and the caller puts the file's name before it. */
int queues_parse(struct queues *queues, faro_bytes text, struct error *error);

/* Finds a queue by name, in any letter case. NULL or "" means the queue "default", or the first if
 * there is none. The error lists the queues. */
int queues_find(const struct queues *queues, const char *name, size_t *index, struct error *error);

#endif
