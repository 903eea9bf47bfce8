/* Opening the store: the volumes are found and, for writing, claimed; the namespace is loaded; and
 * each volume reports its blocks. Until then it is in safe mode, and answers nobody. */
#include "base/clock.h"
#include "store/namenode/namenode_state.h"
#include "store/namespace/image.h"

#include <errno.h>
#include <inttypes.h>

/* A writer that has not renewed its claims for this long is taken for dead. But its disk may only
 * have stalled, so it still gets a grace, for which only the time counts that the disks answer. */
#define LEASE (10 * SECOND)
#define LEASE_GRACE (2 * SECOND)
#define LEASE_POLL (50 * MILLISECOND)
#define LONGEST_COUNTED_POLL (500 * MILLISECOND)
#define MAX_TRIES 20
/* An opening by force takes at least the seconds since then for its epoch, so that of two parts of
 * a store that were each recovered, the later prevails. */
#define FORCED_EPOCHS_FROM 1700000000

/* ---- Claims ---- */

/* The volume on which another writer, which is not known to be gone, last renewed its claim. */
static const struct mount *find_other_writer(const struct namenode *namenode, bool *has_lease)
{
    const struct mount *latest = NULL;
    *has_lease = false;
    EACH_MOUNT (mount, namenode) {
        const struct volume_status *seen = &mount->seen;
        if ((seen->holder != HOLDER_ALIVE && seen->holder != HOLDER_UNSEEN) ||
            seen->claim.session == namenode->setup->world->id)
            continue;
        *has_lease |= seen->lease_age < LEASE;
        if (!latest || seen->renewed_at > latest->seen.renewed_at)
            latest = mount;
    }
    return latest;
}

/* Only a renewal tells a writer that lives from one that has just died on another host. */
static int survey_when_free(struct namenode *namenode, bool waits, struct error *error)
{
    int64_t renewed_at = 0, watched = 0;
    for (int64_t polled_at = clock_now();; clock_sleep(LEASE_POLL)) {
        if (mounts_survey(namenode, error))
            return -1;
        watched += MIN(clock_now() - polled_at, LONGEST_COUNTED_POLL);
        polled_at = clock_now();
        bool has_lease;
        const struct mount *held = find_other_writer(namenode, &has_lease);
        if (held && ((has_lease && !waits) || (renewed_at && held->seen.renewed_at > renewed_at)))
            return namenode_refuse(EROFS, error,
                                   "another writer, process %" PRIu64
                                   ", has the store in %s; wait for it to end, or "
                                   "share the store through 'faro serve'",
                                   held->seen.claim.pid, namenode->setup->directory);
        if (!held || watched > (has_lease ? LEASE : LEASE_GRACE))
            return 0;
        renewed_at = held->seen.renewed_at;
    }
}

static void choose_epoch(struct namenode *namenode, enum opening opening)
{
    struct claim latest = {0};
    EACH_MOUNT (mount, namenode) {
        struct claim claim = mount->seen.claim;
        if (claim.epoch > latest.epoch ||
            (claim.epoch == latest.epoch && claim.session != namenode->setup->world->id))
            latest = claim;
    }
    namenode->epoch = MAX(latest.epoch, namenode->epoch) + 1;
    int64_t by_clock = seconds_now() - FORCED_EPOCHS_FROM;
    if (opening == OPEN_BY_FORCE)
        namenode->epoch = (uint64_t)MAX((int64_t)namenode->epoch + RECOVERY_LEAP, by_clock);
    namenode->since = latest.session == namenode->setup->world->id ? latest.since : namenode->epoch;
    /* Parts of a store that run apart may meet in an epoch, and must not share blocks' ids. */
    namenode->last_block = store_random() % (UINT32_MAX / 2);
}

/* The first goes alone, so that of two writers who start together one gets all. */
static void claim_mounts(struct namenode *namenode)
{
    struct claim wanted = {namenode->epoch, namenode->setup->world->id, .since = namenode->since};
    bool has_one = false;
    EACH_MOUNT (mount, namenode) {
        const struct failed_volume *failure = mount_failure(namenode, mount);
        has_one |= mount->is_claimed;
        if (mount->is_claimed || namenode->must_reopen || (failure && !failure->is_only_full))
            continue;
        struct buffer request = mount_request(mount, STORE_CLAIM);
        claim_encode(mount->seen.claim, &request);
        claim_encode(wanted, &request);
        mount_send(namenode, mount, &request, FARO_EMPTY);
        if (!has_one)
            has_one = mount->is_claimed = !mount_await(namenode, mount, NULL);
    }
    EACH_MOUNT (mount, namenode)
        mount->is_claimed |= !mount_await(namenode, mount, NULL);
}

void namenode_let_go(struct namenode *namenode)
{
    struct error ignored; /* the lease runs out by itself */
    EACH_MOUNT (mount, namenode) {
        if (!mount->is_claimed && mount->seen.claim.session != namenode->setup->world->id)
            continue;
        struct buffer request = mount_request(mount, STORE_UNCLAIM);
        mount_send(namenode, mount, &request, FARO_EMPTY);
    }
    EACH_MOUNT (mount, namenode) {
        if (mount->ticket)
            store_await(&namenode->client, mount->ticket, NULL, &ignored);
        mount->ticket = 0;
        mount->is_claimed = false;
    }
}

/* ---- The namespace ---- */

static int begin_empty(struct namenode *namenode, struct error *error)
{
    namespace_free(&namenode->tree);
    namenode->journal.name = (struct log_name){0};
    namenode->journal.image_size = 0;
    if (namespace_begin(&namenode->tree, store_user(), clock_read(CLOCK_REALTIME) * 1000))
        return namenode_refuse(ENOMEM, error, "out of memory");
    return 0;
}

/* One volume, which appears whole with an empty namespace, is a store. */
static int create_store(struct namenode *namenode, struct error *error)
{
    struct volume_label label = mounts_new_label(namenode, namenode->setup->world->rank);
    struct buffer image = {0}, edits = {0}, request = store_request(STORE_CREATE_VOLUME);
    wire_put_string(&request, label.name);
    wire_put(&request, store_random());
    volume_label_encode(&label, &request);
    label.flags = VOLUME_KEEPS_LOG;
    request.failed |= !ARRAY_PUSH(&namenode->tree.volumes, label);
    image_write_piece(&(struct image_writer){.tree = &namenode->tree}, &image);
    edit_log_put_header(&edits, (struct log_name){0}, 0);
    wire_put_bytes(&request, buffer_bytes(&image));
    wire_put_bytes(&request, buffer_bytes(&edits));
    request.failed |= image.failed || edits.failed;
    buffer_free(&image);
    buffer_free(&edits);
    if (!store_call(&namenode->client, STORE_GATEWAY, &request, NULL, error))
        namenode_warn(namenode, "made a new store in %s", namenode->setup->directory);
    else if (errno != ESTALE)
        return -1;
    namenode->must_reopen = true;
    return 0;
}

static int open_without_volumes(struct namenode *namenode, bool writes, struct error *error)
{
    const char *directory = namenode->setup->directory;
    if (namenode->next_volume_number)
        return namenode_refuse(STORE_IS_ABSENT, error, "none of the volumes in %s can be used",
                               directory);
    if (namenode->has_existed)
        return namenode_refuse(STORE_IS_ABSENT, error, "all the volumes in %s have gone",
                               directory);
    if (!namenode->setup->may_be_made)
        return namenode_refuse(STORE_IS_ABSENT, error,
                               "there is no store in %s; check --store or FARO_STORE, or make one "
                               "with 'faro fs -put' or '-mkdir'",
                               directory);
    return begin_empty(namenode, error) || (writes && create_store(namenode, error)) ? -1 : 0;
}

/* ---- Blocks ---- */

/* Volumes report only that they have a replica, so the knowledge of damage is carried over. */
static void note_damage(struct namenode *namenode, struct buffer *damage)
{
    struct block_map *blocks = &namenode->tree.blocks;
    for (struct block *block = NULL;
         namenode->damaged && (block = block_map_next(blocks, block));) {
        for (size_t i = 0; i < block->replica_count; i++) {
            struct replica replica = block_replicas(block)[i];
            if (replica.state == REPLICA_DAMAGED && replica.site < namenode->mounts.count) {
                wire_put(damage, block->id);
                wire_put(damage, namenode->mounts.items[replica.site].seen.label.id);
            }
        }
    }
}

static void recall_damage(struct namenode *namenode, struct wire damage)
{
    while (damage.rest.size && !damage.failed) {
        struct block *block = block_map_find(&namenode->tree.blocks, wire_get(&damage));
        const struct mount *mount = mount_with_id(namenode, wire_get(&damage));
        if (block && mount && block_replica_on(block, (uint32_t)site_of(namenode, mount)))
            replica_enter(namenode, block, site_of(namenode, mount), REPLICA_DAMAGED);
    }
}

static void forget_replicas(struct namespace *tree)
{
    for (struct block *next, *block = block_map_next(&tree->blocks, NULL); block; block = next) {
        next = block_map_next(&tree->blocks, block);
        while (block->replica_count)
            block_remove_replica(block, block_replicas(block));
        block->is_queued = false;
        block->failed_copies = 0;
        if (!block->file)
            block_map_remove(&tree->blocks, block);
    }
    tree->released.count = 0;
}

static void take_block_reports(struct namenode *namenode)
{
    EACH_MOUNT (mount, namenode) {
        struct buffer request = mount_request(mount, STORE_BLOCK_REPORT);
        wire_put(&request, mount->is_claimed);
        mount_send(namenode, mount, &request, FARO_EMPTY);
    }
    EACH_MOUNT (mount, namenode) {
        struct store_frame report;
        if (mount_await(namenode, mount, &report))
            continue;
        mount_note_space(namenode, mount, &report.rest);
        enum replica_state state =
            mount->seen.label.flags & VOLUME_RETIRED ? REPLICA_LEAVING : REPLICA_GOOD;
        for (size_t at = 0; at < report.data.size; at += sizeof(uint64_t)) {
            struct block *block =
                block_map_get(&namenode->tree.blocks, load64(report.data.data + at));
            if (block)
                replica_enter(namenode, block, site_of(namenode, mount), state);
            namenode->out_of_memory |= !block;
        }
        store_frame_free(&report);
    }
}

/* ---- All of it ---- */

/* The log is read only after the claims, so no earlier writer can add to it unseen. */
static int try_to_open(struct namenode *namenode, enum opening opening, struct error *error)
{
    bool writes = opening != OPEN_TO_READ;
    buffer_truncate(&namenode->read_only, 0);
    namenode->is_stale = false;
    if (writes ? survey_when_free(namenode, opening != OPEN_TO_REPAIR, error)
               : mounts_survey(namenode, error))
        return -1;
    if (!namenode->mounts.count)
        return open_without_volumes(namenode, writes, error);
    namenode->has_existed = true;
    if (writes) {
        choose_epoch(namenode, opening);
        claim_mounts(namenode);
    }
    int loaded = namenode->must_reopen ? 0 : journal_load(namenode, writes, error);
    if (loaded < 0 || namenode->must_reopen)
        return loaded;
    if (loaded)
        forget_replicas(&namenode->tree);
    /* A copy of a volume may have lost its claim, and with it the count. */
    if (writes && namenode->epoch <= namenode->journal.name.epoch) {
        namenode->epoch = namenode->journal.name.epoch;
        namenode->must_reopen = true;
        return 0;
    }
    if (opening != OPEN_BY_FORCE)
        recovery_judge(namenode);
    if (writes && namenode->read_only.size)
        return recovery_refuse_writing(namenode, error);
    if (opening == OPEN_BY_FORCE)
        recovery_set_all_aside(namenode);
    if (writes && !namenode->tree.safe_mode) {
        mounts_complete(namenode);
        claim_mounts(namenode);
    }
    if (writes)
        recovery_take_back(namenode);
    mounts_make_map(namenode);
    if (namenode->out_of_memory)
        return namenode_refuse(ENOMEM, error, "out of memory");
    take_block_reports(namenode);
    return writes && !namenode->must_reopen
               ? journal_begin(namenode, opening == OPEN_BY_FORCE, error)
               : 0;
}

int namenode_open(struct namenode *namenode, enum opening opening, struct error *error)
{
    struct buffer damage = {0};
    int64_t began = clock_now();
    int status, tries = 0;
    if (namenode->map.count)
        note_damage(namenode, &damage);
    repair_forget(namenode);
    buffer_truncate(&namenode->journal.batch, 0);
    do {
        namenode->must_reopen = false;
        status = try_to_open(namenode, opening, error);
    } while (namenode->must_reopen && namenode->client.channel.fd >= 0 && ++tries < MAX_TRIES);
    if (namenode->must_reopen && status >= 0)
        status = namenode_refuse(EIO, error, "the volumes in %s keep changing",
                                 namenode->setup->directory);
    int cause = errno;
    buffer_free(&namenode->journal.inherited);
    namenode->opened_at = clock_now();
    namenode->opening_took = namenode->opened_at - began;
    if (status < 0) {
        namenode_let_go(namenode);
        mounts_free(namenode);
        /* A disk may have room again by the next try. */
        namenode->failed.count = 0;
        namenode->state = NAMENODE_UNOPENED;
    } else {
        recall_damage(namenode, (struct wire){buffer_bytes(&damage), false});
        namenode->state = opening == OPEN_TO_READ ? NAMENODE_READING : NAMENODE_WRITING;
    }
    namenode->must_reopen = false;
    if (namenode->state == NAMENODE_WRITING)
        repair_consider_all(namenode, namenode->since);
    buffer_free(&damage);
    errno = cause == STORE_RANK_IS_LOST ? EIO : cause;
    return status < 0 ? -1 : 0;
}
