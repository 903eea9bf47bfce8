/* An output that one job after another can add to, as the batches of --follow do. Beside the
 * records it keeps a *state* for each of the map's keys, from which the next job goes on. */
#ifndef FARO_FORMAT_CONTINUABLE_H
#define FARO_FORMAT_CONTINUABLE_H

#include "format/output.h"

/* Some states are of other code or parameters, so their digests say nothing of this job. */
#define PARAM_MIXED_STATES "faro.states.mixed"

/* How each refusal starts. */
#define CANNOT_BE_FOLLOWED "the job cannot be followed, because "

/* All is empty for a key that is new. */
struct key_state {
    faro_bytes values; /* in the reducer's own encoding */
    uint32_t digest;   /* of the records that were made of them */
    faro_bytes rows;   /* the format's note of those records */
};

/* For a reducer's writer. All reducers of a job see the same states, and none sees a new one. */
struct continuable_output {
    const char *parameter; /* that asks for it */
    /* Before the others. `work` is the job's own directory, and `compare` may be NULL. */
    int (*begin)(struct record_writer *writer, const char *work,
                 int (*compare)(faro_bytes a, faro_bytes b), struct error *error);
    /* Keys come in order. One that ties with an earlier job's is replaced by that. Both results
     * are valid until the next call. */
    int (*recall)(struct record_writer *writer, faro_bytes *key, struct key_state *state,
                  struct error *error);
    /* Goes through all keys that have a state: 1, or 0 at the end, or -1. Valid likewise. */
    int (*next_kept)(struct record_writer *writer, faro_bytes *key, struct key_state *state,
                     struct error *error);
    /* The records between these two take the place of the key's earlier ones. The key and the rows,
     * which are as recalled, are borrowed until then. */
    int (*open_key)(struct record_writer *writer, faro_bytes key, faro_bytes rows,
                    struct error *error);
    int (*close_key)(struct record_writer *writer, faro_bytes values, uint32_t digest,
                     struct error *error);
};

#endif
