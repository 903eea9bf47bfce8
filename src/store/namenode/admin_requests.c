/* What the namenode does for the store as a whole. */
#include "base/units.h"
#include "store/namenode/namenode_state.h"

#include <errno.h>
#include <inttypes.h>

static struct store_volume describe_volume(const struct namenode *namenode,
                                           const struct volume_label *label)
{
    const struct mount *mount = mount_with_id(namenode, label->id);
    if (mount)
        label = &mount->seen.label;
    struct store_volume volume = {label->name,
                                  label->host,
                                  label->rack,
                                  .rank = mount ? mount->rank : -1,
                                  .keeps_log = label->flags & VOLUME_KEEPS_LOG,
                                  .retired = label->flags & VOLUME_RETIRED};
    if (mount) {
        const struct site *site = &namenode->map.sites[site_of(namenode, mount)];
        volume.capacity = site->capacity;
        volume.used = site->used;
        volume.room = site->room / mount->volumes_on_disk;
        volume.replicas = mount->replicas;
    }
    return volume;
}

int serve_overview(struct namenode *namenode, struct client_request *request, struct error *error)
{
    (void)error;
    const struct namespace *tree = &namenode->tree;
    struct store_overview overview = {
        .directory = namenode->setup->directory,
        .safe_mode = tree->safe_mode,
        .is_stale = namenode->is_stale,
        .read_only = buffer_text(&namenode->read_only),
        .ranks = (uint64_t)namenode->setup->world->size,
        .files = tree->file_count,
        .directories = tree->inode_count - tree->file_count,
        .edits = tree->edit_count,
        .logged_edits = tree->edit_count - namenode->journal.name.image_edits,
        .damaged = namenode->damaged,
        .copied = namenode->copied,
        .erased = namenode->erased,
    };
    replicas_recount(namenode);
    for (struct block *block = NULL; (block = block_map_next(&tree->blocks, block));)
        overview.blocks += block->file != NULL;
    for (size_t i = 0; i < tree->volumes.count; i++)
        request->reply.failed |=
            !ARRAY_PUSH(&overview.volumes, describe_volume(namenode, &tree->volumes.items[i]));
    EACH_MOUNT (mount, namenode)
        if (!volume_table_find(&tree->volumes, mount->seen.label.id))
            request->reply.failed |=
                !ARRAY_PUSH(&overview.volumes, describe_volume(namenode, &mount->seen.label));
    store_overview_encode(&overview, &request->reply);
    ARRAY_FREE(&overview.volumes);
    return 0;
}

int serve_nothing(struct namenode *namenode, struct client_request *request, struct error *error)
{
    (void)namenode, (void)request, (void)error;
    return 0;
}

static int check_replicas(struct namenode *namenode, struct client_request *request,
                          struct error *error)
{
    struct inode *file;
    int code = namespace_find(&namenode->tree, wire_get_string(&request->frame.rest), &file);
    if (code)
        return namenode_refuse(code, error, "%s", strerror(code));
    size_t fewest = file->replication, volumes = namenode->map.open_sites;
    for (size_t i = 0; i < file->block_count; i++) {
        struct block *block = inode_blocks(file)[i];
        size_t good = 0;
        for (size_t place = 0; place < block->replica_count; place++)
            good += block_replicas(block)[place].state == REPLICA_GOOD;
        fewest = MIN(fewest, good);
    }
    if (fewest == file->replication)
        return 0;
    if (fewest == volumes)
        return namenode_refuse(ENOSPC, error,
                               "it has only %zu of its %u replicas, one on each volume; it gains "
                               "the rest when the store has more volumes",
                               fewest, file->replication);
    return namenode_refuse(ENOSPC, error, "a block has only %zu of its %u replicas, because %s",
                           fewest, file->replication,
                           fewest ? "no other volume could take a copy" : "no sound one is here");
}

int serve_settle(struct namenode *namenode, struct client_request *request, struct error *error)
{
    (void)namenode, (void)error;
    request->when_settled = check_replicas;
    return 0;
}

int serve_checkpoint(struct namenode *namenode, struct client_request *request, struct error *error)
{
    (void)request;
    return journal_checkpoint(namenode, error);
}

/* Describes the loss, which takes an opening for reading, and accepts it if it is told to. */
static int offer_force(struct namenode *namenode, struct client_request *request,
                       struct error *error)
{
    struct buffer loss = {0};
    struct buffer cause = {0};
    buffer_printf(&cause, "%s", buffer_text(&namenode->read_only));
    int status = namenode_open(namenode, OPEN_TO_READ, error);
    if (!status)
        recovery_describe_loss(namenode, &loss);
    bool is_forced = wire_get(&request->frame.rest);
    if (!status && is_forced)
        status = namenode_open(namenode, OPEN_BY_FORCE, error);
    wire_put_string(&request->reply, buffer_text(&cause));
    wire_put_string(&request->reply, buffer_text(&loss));
    wire_put_string(&request->reply,
                    is_forced ? recovery_directory(namenode, namenode->recovery).text : "");
    request->reply.failed |= loss.failed || cause.failed;
    buffer_free(&loss);
    buffer_free(&cause);
    return status;
}

int serve_recover(struct namenode *namenode, struct client_request *request, struct error *error)
{
    namenode->failed.count = 0;
    if (namenode_open(namenode, OPEN_TO_WRITE, error) &&
        (!namenode->read_only.size || offer_force(namenode, request, error)))
        return -1;
    request->when_settled = serve_nothing;
    return 0;
}

/* ---- Balancing ---- */

static int balance_further(struct namenode *namenode, struct client_request *request,
                           struct error *error)
{
    namenode->is_balancing = false;
    return namenode->has_moved ? serve_balance(namenode, request, error) : 0;
}

int serve_balance(struct namenode *namenode, struct client_request *request, struct error *error)
{
    if (namenode_refuse_in_safe_mode(namenode, error))
        return -1;
    replicas_recount(namenode);
    namenode->mean_fill = placement_mean_fill(&namenode->map);
    namenode->is_balancing = true;
    namenode->has_moved = false;
    repair_consider_all(namenode, 0);
    request->when_settled = balance_further;
    return 0;
}

/* ---- Decommissioning ---- */

static int check_emptied(struct namenode *namenode, struct client_request *request,
                         struct error *error)
{
    const char *name = wire_get_string(&request->frame.rest);
    EACH_MOUNT (mount, namenode)
        if (!strcmp(mount->seen.label.name, name) && mount->replicas)
            return namenode_refuse(ENOSPC, error,
                                   "%s takes nothing new, but %" PRIu64
                                   " of its replicas have nowhere to go",
                                   name, mount->replicas);
    return 0;
}

/* A volume that is missing is struck from the table. */
static int retire(struct namenode *namenode, const struct volume_label *retired,
                  struct error *error)
{
    const volume_table *recorded = &namenode->tree.volumes;
    volume_table table = {0};
    for (const struct volume_label *label = recorded->items;
         label < recorded->items + recorded->count; label++) {
        struct volume_label kept = *label;
        kept.flags |= label == retired ? VOLUME_RETIRED : 0;
        if (label != retired || mount_with_id(namenode, label->id))
            namenode->out_of_memory |= !ARRAY_PUSH(&table, kept);
    }
    int status = journal_set_volumes(namenode, &table, error);
    ARRAY_FREE(&table);
    return status;
}

int serve_decommission(struct namenode *namenode, struct client_request *request,
                       struct error *error)
{
    const volume_table *table = &namenode->tree.volumes;
    const char *name = wire_get_string(&(struct wire){request->frame.rest.rest, false});
    const struct volume_label *label = table->items;
    while (label < table->items + table->count && strcmp(label->name, name) != 0)
        label++;
    if (namenode_refuse_in_safe_mode(namenode, error))
        return -1;
    if (label == table->items + table->count)
        return namenode_refuse(
            ENOENT, error, "the store has no volume '%s'; 'faro admin -report' lists them", name);
    const struct mount *mount = mount_with_id(namenode, label->id);
    if (mount && namenode->map.sites[site_of(namenode, mount)].is_open &&
        namenode->map.open_sites == 1)
        return namenode_refuse(EINVAL, error, "%s is the last volume that can take its data", name);
    if (retire(namenode, label, error) || (mount && namenode_open(namenode, OPEN_TO_WRITE, error)))
        return -1;
    request->when_settled = check_emptied;
    return 0;
}

/* ---- Closing ---- */

/* The log ends in an empty batch, so that a copy which loses its very end has lost no edit. */
static int let_go(struct namenode *namenode, struct client_request *request, struct error *error)
{
    (void)request;
    if (namenode->state == NAMENODE_WRITING) {
        journal_flush(namenode, error);
        namenode_let_go(namenode);
    }
    repair_forget(namenode);
    namenode->state = NAMENODE_CLOSED;
    return 0;
}

/* A command that has read blocks repairs what it finds lacking, if the store is free. */
int serve_close(struct namenode *namenode, struct client_request *request, struct error *error)
{
    if (!wire_get(&request->frame.rest))
        return let_go(namenode, request, error);
    if (namenode->state == NAMENODE_READING && namenode->has_touched_data &&
        !namenode->read_only.size && !namenode->tree.safe_mode &&
        (recovery_has_volumes_to_take_back(namenode) || repair_is_needed(namenode)))
        namenode_open(namenode, OPEN_TO_REPAIR, error);
    if (namenode->state == NAMENODE_WRITING)
        repair_consider_all(namenode, UINT64_MAX);
    if (namenode->unsettled.count && !namenode->tree.safe_mode)
        namenode_notice(namenode, "restoring the replicas of %zu block%s",
                        namenode->unsettled.count, plural(namenode->unsettled.count));
    request->when_settled = let_go;
    return 0;
}
