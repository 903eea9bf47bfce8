/* Times the transport, over the links that a job's shuffle uses. The hosts form a ring, in which
 * all fetch from the one before at once. On one host, two of its ranks do. */
#ifndef FARO_DOCTOR_LINK_RATE_H
#define FARO_DOCTOR_LINK_RATE_H

#include "net/team.h"

#include <jansson.h>

/* All ranks call it. It sets "link" in `host`, which is NULL unless this rank speaks for one: the
 * host that it comes "from", its "rate" and the ring's "usual_rate" in bytes a second, and whether
 * the data was "damaged". */
int link_rate_measure(struct team *team, json_t *host, struct error *error);

/* A link below this is slow: a quarter of gigabit Ethernet's rate, or an eighth of the usual one.
 * One that seems so is timed for longer, since its hosts may just have been busy. */
static inline uint64_t link_rate_expected(uint64_t usual_rate)
{
    return MAX(30 * MIB, usual_rate / 8);
}

#endif
