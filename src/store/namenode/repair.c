/* What a writer does in the background: heartbeats, copies and deletions. */
#include "base/clock.h"
#include "store/client/replica.h"
#include "store/namenode/namenode_state.h"

#include <assert.h>
#include <errno.h>

#define HEARTBEAT_INTERVAL (500 * MILLISECOND)
#define COPIES_PER_VOLUME 2
#define MAX_FAILED_COPIES 3
/* More than this, and a block's further replicas are only ever dropped. */
#define MAX_COUNTED (2 * STORE_MAX_REPLICATION)

/* ---- What a block needs ---- */

struct census {
    struct holding holding;
    int held[MAX_COUNTED], barred[MAX_COUNTED];
    size_t readable, unwanted;
    bool is_being_copied;
};

/* A damaged replica bars nothing, since a new one can replace it. */
static void take_census(struct block *block, struct census *census)
{
    struct holding *holding = &census->holding;
    *holding = (struct holding){.held = census->held,
                                .barred = census->barred,
                                .replication = block->file->replication,
                                .size = block->size,
                                .writer_node = NO_SITE,
                                .writer_host = NO_SITE};
    census->readable = census->unwanted = 0;
    census->is_being_copied = false;
    for (size_t i = 0; i < MIN(block->replica_count, MAX_COUNTED); i++) {
        struct replica replica = block_replicas(block)[i];
        if (replica.state == REPLICA_GOOD)
            census->held[holding->held_count++] = replica.site;
        else if (replica.state != REPLICA_DAMAGED)
            census->barred[holding->barred_count++] = replica.site;
        census->readable += replica.state != REPLICA_DELETING;
        census->unwanted += replica.state == REPLICA_LEAVING || replica.state == REPLICA_DAMAGED;
        census->is_being_copied |= replica.state == REPLICA_ARRIVING;
    }
}

static bool is_a_step(struct placement_step step)
{
    return step.add != NO_SITE || step.drop != NO_SITE;
}

static bool needs_repair(const struct namenode *namenode, const struct census *census)
{
    return census->readable &&
           (census->unwanted || is_a_step(placement_repair(&namenode->map, &census->holding)));
}

void repair_consider(struct namenode *namenode, struct block *block)
{
    struct census census;
    if (!block->file || block->is_queued || namenode->state != NAMENODE_WRITING)
        return;
    take_census(block, &census);
    if (namenode->is_balancing || needs_repair(namenode, &census))
        namenode->out_of_memory |=
            !(block->is_queued = ARRAY_PUSH(&namenode->unsettled, block->id));
}

void repair_consider_all(struct namenode *namenode, uint64_t orphans_before)
{
    struct block_map *blocks = &namenode->tree.blocks;
    for (struct block *next, *block = block_map_next(blocks, NULL); block; block = next) {
        next = block_map_next(blocks, block);
        if (block->file)
            repair_consider(namenode, block);
        else if (block_epoch(block->id) < orphans_before && !namenode->tree.safe_mode)
            replicas_discard(namenode, block);
    }
}

bool repair_is_needed(struct namenode *namenode)
{
    bool could_grow = mounts_leave_a_rank_out(namenode);
    struct census census;
    for (struct block *block = NULL; (block = block_map_next(&namenode->tree.blocks, block));) {
        if (!block->file)
            continue;
        take_census(block, &census);
        if (needs_repair(namenode, &census) ||
            (could_grow && census.readable && census.readable < block->file->replication))
            return true;
    }
    return false;
}

/* ---- Orders ---- */

/* Frees the request. */
static void give_order(struct namenode *namenode, struct order order, struct buffer *request)
{
    order.ticket =
        store_send(&namenode->client, namenode->mounts.items[order.site].rank, request, FARO_EMPTY);
    namenode->out_of_memory |= !ARRAY_PUSH(&namenode->orders, order);
    buffer_free(request);
}

/* The volume's own rank fetches the block, from the nearest replica that it can read. */
static void order_copy(struct namenode *namenode, struct block *block, struct placement_step step)
{
    struct order order = {.operation = STORE_COPY_BLOCK,
                          .site = step.add,
                          .left_site = step.drop,
                          .block = block->id,
                          .overwrites = block_replica_on(block, (uint32_t)step.add)};
    int rank = namenode->mounts.items[step.add].rank;
    struct buffer request = store_request(STORE_COPY_BLOCK);
    wire_put(&request, namenode->since);
    replicas_describe(namenode, block, rank, false, &request);
    replica_enter(namenode, block, step.add, REPLICA_ARRIVING);
    if (step.drop != NO_SITE)
        replica_enter(namenode, block, step.drop, REPLICA_LEAVING);
    replicas_describe(namenode, block, rank, true, &request);
    namenode->copies++;
    give_order(namenode, order, &request);
}

/* Nothing is deleted until the block has all the good replicas that it can have. */
static void mend(struct namenode *namenode, struct block *block)
{
    struct census census;
    take_census(block, &census);
    const struct holding *holding = &census.holding;
    if (census.is_being_copied || !census.readable)
        return;
    struct placement_step step = placement_repair(&namenode->map, holding);
    if (!is_a_step(step) && namenode->is_balancing && !census.unwanted)
        step = placement_balance(&namenode->map, holding, namenode->mean_fill);
    if (step.add != NO_SITE) {
        if (block->failed_copies < MAX_FAILED_COPIES)
            order_copy(namenode, block, step);
        return;
    }
    if (holding->held_count < placement_goal(&namenode->map, holding->replication))
        return;
    for (size_t i = 0; i < block->replica_count; i++) {
        struct replica *replica = &block_replicas(block)[i];
        if (replica->state != REPLICA_GOOD || replica->site == step.drop)
            replica_delete(namenode, block, replica);
    }
}

static void order_deletions(struct namenode *namenode)
{
    struct namespace *tree = &namenode->tree;
    while (tree->released.count)
        replicas_discard(
            namenode, block_map_find(&tree->blocks, tree->released.items[--tree->released.count]));
    EACH_MOUNT (mount, namenode) {
        if (!mount->to_delete.size)
            continue;
        struct buffer request = mount_request(mount, STORE_DELETE);
        wire_put(&request, namenode->epoch);
        buffer_append(&request, mount->to_delete.data, mount->to_delete.size);
        struct order order = {.operation = STORE_DELETE,
                              .site = site_of(namenode, mount),
                              .blocks = mount->to_delete};
        mount->to_delete = (struct buffer){0};
        give_order(namenode, order, &request);
    }
}

static void order_heartbeats(struct namenode *namenode)
{
    if (clock_now() - namenode->beat_at < HEARTBEAT_INTERVAL)
        return;
    namenode->beat_at = clock_now();
    EACH_MOUNT (mount, namenode) {
        if (!mount->is_claimed || mount->awaits_heartbeat)
            continue;
        struct buffer request = mount_request(mount, STORE_HEARTBEAT);
        wire_put(&request, true);
        mount->awaits_heartbeat = true;
        give_order(namenode,
                   (struct order){.operation = STORE_HEARTBEAT, .site = site_of(namenode, mount)},
                   &request);
    }
}

void repair_advance(struct namenode *namenode)
{
    /* A replica goes only once the edit that freed it is on disk. */
    assert(namenode->state == NAMENODE_WRITING && !namenode->journal.batch.size);
    while (namenode->unsettled.count && !namenode->tree.safe_mode &&
           namenode->copies < COPIES_PER_VOLUME * namenode->mounts.count) {
        uint64_t id = namenode->unsettled.items[--namenode->unsettled.count];
        struct block *block = block_map_find(&namenode->tree.blocks, id);
        if (!block || !block->file)
            continue;
        block->is_queued = false;
        mend(namenode, block);
    }
    order_deletions(namenode);
    order_heartbeats(namenode);
}

/* ---- Replies ---- */

static void end_copy(struct namenode *namenode, const struct order *order, const char *failure)
{
    struct block *block = block_map_find(&namenode->tree.blocks, order->block);
    assert(namenode->copies);
    namenode->copies--;
    if (!block || !block->file) {
        /* The file went meanwhile, and the deletion may have come before the copy. */
        wire_put(&namenode->mounts.items[order->site].to_delete, order->block);
        return;
    }
    replica_enter(namenode, block, order->site, failure ? REPLICA_DAMAGED : REPLICA_GOOD);
    if (!failure) {
        namenode->copied++;
        namenode->has_moved = true;
        repair_consider(namenode, block);
        return;
    }
    const struct replica *left =
        order->left_site == NO_SITE ? NULL : block_replica_on(block, (uint32_t)order->left_site);
    if (left && left->state == REPLICA_LEAVING)
        replica_enter(namenode, block, order->left_site, REPLICA_GOOD);
    if (!order->overwrites)
        replica_delete(namenode, block, block_replica_on(block, (uint32_t)order->site));
    if (++block->failed_copies == MAX_FAILED_COPIES) {
        struct buffer path = {0};
        inode_path(block->file, &path);
        namenode_notice(namenode, "cannot replicate " VFS_STORE_PREFIX "%s: %s", buffer_text(&path),
                        failure);
        buffer_free(&path);
    }
    repair_consider(namenode, block);
}

static void end_deletion(struct namenode *namenode, const struct order *order)
{
    for (struct wire ids = {buffer_bytes(&order->blocks), false}; ids.rest.size;) {
        struct block *block = block_map_find(&namenode->tree.blocks, wire_get(&ids));
        struct replica *replica = block ? block_replica_on(block, (uint32_t)order->site) : NULL;
        if (!replica)
            continue;
        replica_forget(namenode, block, replica);
        namenode->erased++;
        if (block->file)
            repair_consider(namenode, block);
        else if (!block->replica_count)
            block_map_remove(&namenode->tree.blocks, block);
    }
}

void repair_take_reply(struct namenode *namenode, struct store_frame *reply)
{
    size_t index = 0;
    while (index < namenode->orders.count &&
           namenode->orders.items[index].ticket != reply->header.ticket)
        index++;
    if (index < namenode->orders.count) {
        struct order order = namenode->orders.items[index];
        struct mount *mount = &namenode->mounts.items[order.site];
        struct error error;
        namenode->orders.items[index] = namenode->orders.items[--namenode->orders.count];
        bool failed = store_check_reply(reply, &error);
        mount->awaits_heartbeat &= order.operation != STORE_HEARTBEAT;
        if (order.operation == STORE_COPY_BLOCK)
            end_copy(namenode, &order, failed ? error.message : NULL);
        else if (failed)
            mount_has_failed(namenode, mount, &error);
        else if (order.operation == STORE_DELETE)
            end_deletion(namenode, &order);
        else
            mount_note_space(namenode, mount, &reply->rest);
        buffer_free(&order.blocks);
    }
    store_frame_free(reply);
}

bool repair_is_settled(const struct namenode *namenode)
{
    for (size_t i = 0; i < namenode->orders.count; i++)
        if (namenode->orders.items[i].operation != STORE_HEARTBEAT)
            return false;
    return !namenode->unsettled.count || namenode->tree.safe_mode;
}

void repair_forget(struct namenode *namenode)
{
    for (size_t i = 0; i < namenode->orders.count; i++)
        buffer_free(&namenode->orders.items[i].blocks);
    ARRAY_FREE(&namenode->orders);
    ARRAY_FREE(&namenode->unsettled);
    namenode->copies = 0;
    namenode->is_balancing = false;
}
