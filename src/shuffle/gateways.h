/* The two hops of the hierarchical exchange. It only lays bytes out; its caller moves them.
 *
 * On each node, one rank is the gateway to a given receiver, and the node's ranks share that work
 * evenly. The first hop gathers at each gateway what its node has for its receivers. The second
 * carries that on, as one message for each receiver. A cell is what one rank of the node sends
 * through this rank to one receiver. */
#ifndef FARO_SHUFFLE_GATEWAYS_H
#define FARO_SHUFFLE_GATEWAYS_H

#include "net/collective.h"
#include "net/topology.h"

struct gateways {
    int ranks, nodes;
    int *by_node;         /* all ranks, node after node */
    int *gateway_to_self; /* for each of those, the rank through which it reaches this one */
    int first, size;      /* this rank's node, within `by_node` */
    int place;            /* of this rank, within its node */
    int cells;            /* by receiver, then by sender */
    int *cursors;
    struct portions sent, received; /* of the hop that was laid out last */
};

/* Fills a zeroed one, which the caller frees, also when memory runs out and it returns false. A
 * node is the ranks of one machine and, if there are sites, one rack. */
bool gateways_init(struct gateways *gateways, const struct world *world,
                   const struct rank_site *sites);
void gateways_free(struct gateways *gateways);

/* Given the counts, these set the offsets at which the bytes for or from each rank lie. */
void gateways_place_outgoing(const struct gateways *gateways, struct portions *out);
void gateways_place_incoming(const struct gateways *gateways, struct portions *in);

/* Both hops go from the data of `out` to that of `in`, and each needs room for the cells too. The
 * second begins by copying the cells back, and leaves them in their order at the start of `out`. */
void gateways_first_hop(struct gateways *gateways, const struct portions *out,
                        const struct portions *in, const int *cell_counts);
void gateways_second_hop(struct gateways *gateways, const struct portions *out,
                         const struct portions *in, const int *cell_counts);

#endif
