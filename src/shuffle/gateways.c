#include "shuffle/gateways.h"

struct places {
    const struct world *world;
    const struct rank_site *sites;
};

/* Racks count too, so that pretend racks cut one machine into several nodes. */
static int compare_nodes(const struct places *places, int a, int b)
{
    uint64_t left = places->world->peers[a].machine, right = places->world->peers[b].machine;
    if (left != right)
        return left < right ? -1 : 1;
    return places->sites ? places->sites[a].rack - places->sites[b].rack : 0;
}

static int compare_ranks(const void *left, const void *right, void *places)
{
    int a = *(const int *)left, b = *(const int *)right;
    int order = compare_nodes(places, a, b);
    return order ? order : a - b;
}

/* Receivers are dealt to a node's ranks in turn, so that each of those is its own gateway. */
static int gateway_place(int first, int size, int receiver_index)
{
    return ((receiver_index - first) % size + size) % size;
}

/* The index of a gateway's first receiver. The others follow at steps of the node's size. */
static int first_receiver(const struct gateways *gateways, int place)
{
    return (gateways->first + place) % gateways->size;
}

static void find_nodes(struct gateways *gateways, const struct places *places)
{
    const struct world *world = places->world;
    const int *by_node = gateways->by_node;
    int self = 0;
    while (by_node[self] != world->rank)
        self++;
    for (int first = 0, past = 0; first < world->size; first = past, gateways->nodes++) {
        while (past < world->size && !compare_nodes(places, by_node[first], by_node[past]))
            past++;
        int gateway = by_node[first + gateway_place(first, past - first, self)];
        for (int i = first; i < past; i++)
            gateways->gateway_to_self[i] = gateway;
        if (first <= self && self < past) {
            gateways->first = first;
            gateways->size = past - first;
            gateways->place = self - first;
        }
    }
    for (int i = first_receiver(gateways, gateways->place); i < world->size; i += gateways->size)
        gateways->cells += gateways->size;
}

bool gateways_init(struct gateways *gateways, const struct world *world,
                   const struct rank_site *sites)
{
    struct places places = {world, sites};
    int **arrays[] = {&gateways->by_node,         &gateways->gateway_to_self,
                      &gateways->cursors,         &gateways->sent.counts,
                      &gateways->sent.offsets,    &gateways->received.counts,
                      &gateways->received.offsets};
    size_t ranks = (size_t)world->size;
    int *all = calloc(COUNT_OF(arrays) * ranks, sizeof *all);
    if (!all)
        return false;
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        *arrays[i] = all + i * ranks;
    gateways->ranks = world->size;
    for (int rank = 0; rank < world->size; rank++)
        gateways->by_node[rank] = rank;
    qsort_r(gateways->by_node, ranks, sizeof(int), compare_ranks, &places);
    find_nodes(gateways, &places);
    return true;
}

void gateways_free(struct gateways *gateways)
{
    free(gateways->by_node);
    *gateways = (struct gateways){0};
}

void gateways_place_outgoing(const struct gateways *gateways, struct portions *out)
{
    for (int place = 0, at = 0; place < gateways->size; place++) {
        for (int i = first_receiver(gateways, place); i < gateways->ranks; i += gateways->size) {
            out->offsets[gateways->by_node[i]] = at;
            at += out->counts[gateways->by_node[i]];
        }
    }
}

void gateways_place_incoming(const struct gateways *gateways, struct portions *in)
{
    for (int i = 0, at = 0; i < gateways->ranks; i++) {
        in->offsets[gateways->by_node[i]] = at;
        at += in->counts[gateways->by_node[i]];
    }
}

static void begin_hop(struct gateways *gateways, const struct portions *out,
                      const struct portions *in)
{
    gateways->sent.data = out->data;
    gateways->received.data = in->data;
    memset(gateways->sent.counts, 0, (size_t)gateways->ranks * sizeof(int));
    memset(gateways->received.counts, 0, (size_t)gateways->ranks * sizeof(int));
}

/* Adds to the message for or from a peer the bytes that follow those it has. */
static void extend(struct portions *messages, int peer, int offset, int count)
{
    if (!messages->counts[peer])
        messages->offsets[peer] = offset;
    messages->counts[peer] += count;
}

void gateways_first_hop(struct gateways *gateways, const struct portions *out,
                        const struct portions *in, const int *cell_counts)
{
    begin_hop(gateways, out, in);
    for (int place = 0, at = 0; place < gateways->size; place++) {
        int neighbour = gateways->by_node[gateways->first + place];
        for (int i = first_receiver(gateways, place); i < gateways->ranks; i += gateways->size)
            extend(&gateways->sent, neighbour, out->offsets[gateways->by_node[i]],
                   out->counts[gateways->by_node[i]]);
        gateways->cursors[place] = at;
        for (int cell = place; cell < gateways->cells; cell += gateways->size) {
            extend(&gateways->received, neighbour, at, cell_counts[cell]);
            at += cell_counts[cell];
        }
    }
}

void gateways_second_hop(struct gateways *gateways, const struct portions *out,
                         const struct portions *in, const int *cell_counts)
{
    begin_hop(gateways, out, in);
    const int *receivers = gateways->by_node + first_receiver(gateways, gateways->place);
    for (int cell = 0, at = 0; cell < gateways->cells; at += cell_counts[cell++]) {
        int sender = cell % gateways->size;
        memcpy(out->data + at, in->data + gateways->cursors[sender], (size_t)cell_counts[cell]);
        gateways->cursors[sender] += cell_counts[cell];
        extend(&gateways->sent, receivers[cell - sender], at, cell_counts[cell]);
    }
    for (int i = 0; i < gateways->ranks; i++)
        extend(&gateways->received, gateways->gateway_to_self[i], in->offsets[gateways->by_node[i]],
               in->counts[gateways->by_node[i]]);
}
