/* The ranks of a survey, and how they wait for each other. They do not outlive a rank: after an
 * error from any of these, they are out of step, and MPI keeps the buffers that it was given. */
#ifndef FARO_DOCTOR_PARTY_H
#define FARO_DOCTOR_PARTY_H

#include "net/links.h"

struct party {
    struct world world;
    struct links *links;
    int64_t timeout; /* for each wait */
    int64_t now, waits_since;
    bool is_out_of_step;
};

/* Fills a zeroed party, which is stopped also after an error. */
int party_start(struct party *party, int64_t timeout, struct error *error);
void party_stop(struct party *party, int exit_status);

/* The lowest rank on that one's host, which speaks for the host. */
int party_host_of(const struct party *party, int rank);

/* Begins a wait, and takes one turn of it, without sleeping. */
void party_begin_wait(struct party *party);
int party_turn(struct party *party, struct error *error);

/* All ranks call these. For the second, each has filled its own entry. The third appends each
 * rank's text, with its NUL, on rank 0. */
int party_meet(struct party *party, struct error *error);
int party_share(struct party *party, void *all, size_t size_each, struct error *error);
int party_collect(struct party *party, const struct buffer *text, struct buffer *all,
                  struct error *error);

#endif
