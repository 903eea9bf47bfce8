/* Which node and rack each rank is in. */
#ifndef FARO_NET_TOPOLOGY_H
#define FARO_NET_TOPOLOGY_H

#include "base/buffer.h"
#include "net/world.h"

#define DEFAULT_RACK "/default-rack"
#define RACK_NAME_SIZE 128
#define MAX_RACKS 1000000

/* At most one is set. With neither, racks come from Slurm's topology, if it has one. */
struct topology_options {
    const char *file; /* lines of a host, a pattern for hosts or a rank's number, and its rack */
    uint64_t racks;   /* deals the ranks into this many pretend racks */
};

struct rank_site {
    /* Each is the lowest rank that shares it. A node is a host, except that a rank in a pretend
     * rack is a node by itself. */
    int host, node, rack;
    enum { RACK_UNKNOWN, RACK_PRETENDED, RACK_OF_HOST } rack_is;
    char rack_name[RACK_NAME_SIZE]; /* starts with a slash */
};

/* Gives a site for each rank, which the caller frees, or NULL. It is not collective. */
struct rank_site *topology_find(const struct world *world, struct topology_options options,
                                struct error *error);
/* Checks the options before there are ranks. */
int topology_check(struct topology_options options, struct error *error);

#endif
