/* The namenode's record of which volumes hold each block. */
#include "store/namenode/namenode_state.h"

#include <assert.h>

static void count_in(struct namenode *namenode, const struct block *block, struct replica replica,
                     bool adds)
{
    assert(replica.site < namenode->mounts.count);
    struct site *site = &namenode->map.sites[replica.site];
    uint64_t size = replica.state <= REPLICA_ARRIVING ? block->size : 0;
    site->used = adds ? site->used + size : site->used - MIN(site->used, size);
    namenode->mounts.items[replica.site].replicas += adds ? 1 : (uint64_t)-1;
}

void replica_enter(struct namenode *namenode, struct block *block, int site,
                   enum replica_state state)
{
    struct replica entered = {(uint32_t)site & MAX_SITE, state};
    struct replica *known = block_replica_on(block, entered.site);
    if (known) {
        count_in(namenode, block, *known, false);
        *known = entered;
    } else if (!block_add_replica(block, entered)) {
        namenode->out_of_memory = true;
        return;
    }
    count_in(namenode, block, entered, true);
}

void replica_forget(struct namenode *namenode, struct block *block, struct replica *replica)
{
    count_in(namenode, block, *replica, false);
    block_remove_replica(block, replica);
}

void replicas_resize(struct namenode *namenode, struct block *block, uint32_t size)
{
    for (size_t i = 0; i < block->replica_count; i++)
        count_in(namenode, block, block_replicas(block)[i], false);
    block->size = size;
    for (size_t i = 0; i < block->replica_count; i++)
        count_in(namenode, block, block_replicas(block)[i], true);
}

/* Truncating a file shortens a block behind the counts' back. */
void replicas_recount(struct namenode *namenode)
{
    EACH_MOUNT (mount, namenode)
        mount->replicas = namenode->map.sites[site_of(namenode, mount)].used = 0;
    for (struct block *block = NULL; (block = block_map_next(&namenode->tree.blocks, block));)
        for (size_t i = 0; i < block->replica_count; i++)
            count_in(namenode, block, block_replicas(block)[i], true);
}

void replica_delete(struct namenode *namenode, struct block *block, struct replica *replica)
{
    struct mount *mount = &namenode->mounts.items[replica->site];
    if (replica->state == REPLICA_DELETING || !mount->is_claimed)
        return;
    replica_enter(namenode, block, replica->site, REPLICA_DELETING);
    wire_put(&mount->to_delete, block->id);
}

void replicas_discard(struct namenode *namenode, struct block *block)
{
    if (!block || block->file)
        return;
    for (size_t i = 0; i < block->replica_count; i++)
        replica_delete(namenode, block, &block_replicas(block)[i]);
    if (!block->replica_count)
        block_map_remove(&namenode->tree.blocks, block);
}

/* A block may end long before its limit, so where none would fit whole, a start is made. */
void replicas_place(struct namenode *namenode, struct block *block, struct holding wish)
{
    int held[STORE_MAX_REPLICATION];
    wish.held = held;
    for (wish.held_count = 0; wish.held_count < wish.replication; wish.held_count++) {
        wish.size = block->size;
        int site = placement_next(&namenode->map, &wish);
        wish.size = MIN(block->size, STORE_CHUNK);
        if (site == NO_SITE && (site = placement_next(&namenode->map, &wish)) == NO_SITE)
            return;
        held[wish.held_count] = site;
        replica_enter(namenode, block, site, REPLICA_ARRIVING);
    }
}

enum { SAME_RANK, SAME_NODE, SAME_RACK, OTHER_RACK, DAMAGED, DISTANCES };

static int distance(const struct namenode *namenode, struct replica replica, int reader)
{
    int holder = namenode->mounts.items[replica.site].rank;
    const struct rank_site *here = &namenode->setup->sites[reader];
    const struct rank_site *there = &namenode->setup->sites[holder];
    return replica.state == REPLICA_DAMAGED ? DAMAGED
           : holder == reader               ? SAME_RANK
           : here->node == there->node      ? SAME_NODE
           : here->rack == there->rack      ? SAME_RACK
                                            : OTHER_RACK;
}

void replicas_describe(struct namenode *namenode, struct block *block, int reader, bool arriving,
                       struct buffer *to)
{
    const struct rank_site *sites = namenode->setup->sites;
    struct store_block described = {block->id, block->offset, .size = block->size};
    for (int wanted = 0; wanted < (arriving ? 1 : DISTANCES); wanted++) {
        for (size_t i = 0; i < block->replica_count; i++) {
            struct replica replica = block_replicas(block)[i];
            const struct mount *mount = &namenode->mounts.items[replica.site];
            if ((replica.state == REPLICA_ARRIVING) != arriving ||
                replica.state == REPLICA_DELETING ||
                (!arriving && distance(namenode, replica, reader) != wanted))
                continue;
            bool is_near = !arriving && sites[mount->rank].host == sites[reader].host;
            struct store_replica place = {mount->rank, mount->seen.label.name,
                                          is_near ? mount->seen.directory : "",
                                          replica.state == REPLICA_DAMAGED};
            to->failed |= !ARRAY_PUSH(&described.replicas, place);
        }
    }
    store_block_encode(&described, to);
    ARRAY_FREE(&described.replicas);
}
