/* Where replicas and the edit log go. Pure.
 *
 * A block's first replica is on its writer's node, the second on another node of that rack, and the
 * third in another rack. Before those wishes come two rules: several replicas never lie in one rack
 * while there is another, nor two on a host while one is unused. The emptiest volume breaks ties.
 */
#ifndef FARO_STORE_NAMENODE_PLACEMENT_H
#define FARO_STORE_NAMENODE_PLACEMENT_H

#include "base/bytes.h"

enum { NO_SITE = -1, JOURNAL_NODES = 5 };

/* A volume that is there. Sites with equal numbers share that node, host or rack. */
struct site {
    int node, host, rack;
    uint64_t capacity, used, room;
    bool is_open; /* it takes new replicas, room permitting */
};

struct site_map {
    struct site *sites;
    size_t count;
    size_t open_sites, open_hosts, open_racks; /* set by site_map_survey */
};

void site_map_survey(struct site_map *map);

/* What is known of one block. */
struct holding {
    const int *held; /* sites with a replica that counts */
    size_t held_count;
    const int *barred; /* other sites that cannot take one */
    size_t barred_count;
    size_t replication;
    uint64_t size;
    int writer_node, writer_host; /* or NO_SITE */
};

/* How many replicas the block can have. */
static inline size_t placement_goal(const struct site_map *map, size_t replication)
{
    return MAX(MIN(replication, map->open_sites), 1);
}

/* The site for one more replica, or NO_SITE. */
int placement_next(const struct site_map *map, const struct holding *holding);

struct placement_step {
    int add, drop; /* sites, or NO_SITE; with both, the drop follows the copy */
};

/* What brings a block nearer to its goal and to the rules. Repeated, it comes to an end. */
struct placement_step placement_repair(const struct site_map *map, const struct holding *holding);
/* A move that keeps the rules and makes the volumes more even, if either of the two is more than a
 * twentieth from `mean_fill`. Repeated, it comes to an end. */
struct placement_step placement_balance(const struct site_map *map, const struct holding *holding,
                                        double mean_fill);
double placement_mean_fill(const struct site_map *map);

/* Chooses up to JOURNAL_NODES open sites, spread over racks and then hosts. `keeps` says which keep
 * the log now, since those are preferred, and gets the answer. */
void placement_choose_journal_nodes(const struct site_map *map, bool *keeps);

#endif
