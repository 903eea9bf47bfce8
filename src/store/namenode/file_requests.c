/* What the namenode does for clients that read and write files. */
#include "store/client/replica.h"
#include "store/namenode/namenode_state.h"
#include "store/rpc/gateway.h"

#include <errno.h>

static int fail_with_code(int code, struct error *error)
{
    return code ? namenode_refuse(code, error, "%s", strerror(code)) : 0;
}

static int take_path(struct namenode *namenode, struct client_request *request,
                     struct inode **inode, struct error *error)
{
    const char *path = wire_get_string(&request->frame.rest);
    return fail_with_code(namespace_find(&namenode->tree, path, inode), error);
}

static void put_status(const struct namenode *namenode, const struct inode *inode,
                       struct buffer *to)
{
    struct vfs_status status;
    namespace_describe(&namenode->tree, inode, &status);
    store_status_encode(&status, to);
}

/* ---- Reading ---- */

int serve_stat(struct namenode *namenode, struct client_request *request, struct error *error)
{
    struct inode *inode;
    if (take_path(namenode, request, &inode, error))
        return -1;
    put_status(namenode, inode, &request->reply);
    return 0;
}

int serve_list(struct namenode *namenode, struct client_request *request, struct error *error)
{
    struct inode *directory;
    if (take_path(namenode, request, &directory, error))
        return -1;
    if (!inode_is_directory(directory))
        return fail_with_code(ENOTDIR, error);
    for (const struct inode *child = directory->first_child; child; child = child->next_sibling) {
        wire_put_string(&request->data, child->name);
        put_status(namenode, child, &request->data);
    }
    return fail_with_code(request->data.size > STORE_MAX_FRAME_PART ? EOVERFLOW : 0, error);
}

int serve_locate(struct namenode *namenode, struct client_request *request, struct error *error)
{
    struct inode *file;
    if (take_path(namenode, request, &file, error))
        return -1;
    if (inode_is_directory(file))
        return fail_with_code(EISDIR, error);
    namenode->has_touched_data = true;
    put_status(namenode, file, &request->reply);
    size_t first = inode_block_at(file, wire_get(&request->frame.rest));
    for (size_t i = first; i < MIN(file->block_count, first + STORE_LOCATE_BATCH); i++) {
        struct block *block = inode_blocks(file)[i];
        namenode->has_met_lost_block |= !block->replica_count;
        replicas_describe(namenode, block, request->frame.header.rank, false, &request->reply);
    }
    return 0;
}

int serve_report_bad(struct namenode *namenode, struct client_request *request, struct error *error)
{
    (void)error;
    struct wire *fields = &request->frame.rest;
    struct block *block = block_map_find(&namenode->tree.blocks, wire_get(fields));
    int rank = (int)wire_get(fields);
    const struct mount *mount = mount_named(namenode, rank, wire_get_string(fields));
    const struct replica *replica =
        block && block->file && mount ? block_replica_on(block, (uint32_t)site_of(namenode, mount))
                                      : NULL;
    if (!replica || (replica->state != REPLICA_GOOD && replica->state != REPLICA_LEAVING))
        return 0;
    replica_enter(namenode, block, replica->site, REPLICA_DAMAGED);
    namenode->damaged++;
    repair_consider(namenode, block);
    struct buffer path = {0};
    inode_path(block->file, &path);
    namenode_notice(namenode,
                    "block " BLOCK_NAME_FORMAT " of " VFS_STORE_PREFIX "%s is damaged in %s: %s",
                    block->id, buffer_text(&path), mount->seen.label.name, wire_get_string(fields));
    buffer_free(&path);
    return 0;
}

/* ---- Reservations ---- */

static struct reservation *find_reservation(const struct namenode *namenode, uint64_t writer)
{
    for (size_t i = 0; i < namenode->reservations.count; i++)
        if (namenode->reservations.items[i].writer == writer)
            return &namenode->reservations.items[i];
    return NULL;
}

/* A namenode that has taken over learns of each writer from its next request. */
static struct reservation *take_reservation(struct namenode *namenode,
                                            struct client_request *request, struct error *error)
{
    const char *path = wire_get_string(&request->frame.rest);
    struct reservation made = {.writer = wire_get(&request->frame.rest)};
    struct reservation *reservation = find_reservation(namenode, made.writer);
    for (size_t i = 0; !reservation && i < namenode->reservations.count; i++) {
        if (!strcmp(namenode->reservations.items[i].path, path)) {
            namenode_refuse(EBUSY, error, "another writer has it open");
            return NULL;
        }
    }
    if (!reservation) {
        if (!(made.path = strdup(path)) || !ARRAY_PUSH(&namenode->reservations, made)) {
            free(made.path);
            fail_with_code(ENOMEM, error);
            return NULL;
        }
        reservation = &namenode->reservations.items[namenode->reservations.count - 1];
    }
    reservation->rank = request->frame.header.rank;
    reservation->port = request->frame.header.port;
    return reservation;
}

/* The last one takes its place. */
static void end_reservation(struct namenode *namenode, struct reservation *reservation)
{
    if (!reservation)
        return;
    for (size_t i = 0; namenode->state == NAMENODE_WRITING && i < reservation->blocks.count; i++)
        namenode->out_of_memory |=
            !ARRAY_PUSH(&namenode->tree.released, reservation->blocks.items[i]);
    free(reservation->path);
    ARRAY_FREE(&reservation->blocks);
    *reservation = namenode->reservations.items[--namenode->reservations.count];
}

void reservations_free(struct namenode *namenode)
{
    while (namenode->reservations.count)
        end_reservation(namenode, namenode->reservations.items);
    ARRAY_FREE(&namenode->reservations);
}

int serve_unreserve(struct namenode *namenode, struct client_request *request, struct error *error)
{
    (void)error;
    end_reservation(namenode, find_reservation(namenode, wire_get(&request->frame.rest)));
    return 0;
}

int serve_client_gone(struct namenode *namenode, struct client_request *request,
                      struct error *error)
{
    (void)error;
    const struct store_header *client = &request->frame.header;
    for (size_t i = namenode->reservations.count; i-- > 0;) {
        struct reservation *reservation = &namenode->reservations.items[i];
        if (reservation->rank == client->rank && reservation->port == client->port)
            end_reservation(namenode, reservation);
    }
    return 0;
}

int serve_rank_lost(struct namenode *namenode, struct client_request *request, struct error *error)
{
    (void)error;
    int rank = (int)wire_get(&request->frame.rest);
    for (size_t i = namenode->reservations.count; i-- > 0;)
        if (namenode->reservations.items[i].rank == rank)
            end_reservation(namenode, &namenode->reservations.items[i]);
    namenode->must_reopen |= mounts_include_rank(namenode, rank);
    return 0;
}

/* ---- Writing ---- */

int namenode_refuse_in_safe_mode(const struct namenode *namenode, struct error *error)
{
    if (!namenode->tree.safe_mode)
        return 0;
    return namenode_refuse(EROFS, error,
                           "the store is in safe mode, which 'faro admin -safemode leave' ends");
}

int serve_reserve(struct namenode *namenode, struct client_request *request, struct error *error)
{
    struct reservation *reservation;
    struct inode *file;
    if (namenode_refuse_in_safe_mode(namenode, error) ||
        !(reservation = take_reservation(namenode, request, error)))
        return -1;
    bool may_exist = wire_get(&request->frame.rest) & (EDIT_REPLACES | EDIT_APPENDS);
    int code = namespace_check_creation(&namenode->tree, reservation->path, may_exist, &file);
    if (code) {
        end_reservation(namenode, reservation);
        return fail_with_code(code, error);
    }
    wire_put(&request->reply, file != NULL);
    if (file)
        put_status(namenode, file, &request->reply);
    return 0;
}

int serve_allocate(struct namenode *namenode, struct client_request *request, struct error *error)
{
    const struct store_header *client = &request->frame.header;
    const struct rank_site *writer = &namenode->setup->sites[client->rank];
    struct reservation *reservation;
    if (namenode_refuse_in_safe_mode(namenode, error) ||
        !(reservation = take_reservation(namenode, request, error)))
        return -1;
    struct holding wish = {.replication = wire_get(&request->frame.rest),
                           .writer_node = client->port & EXTERNAL_PORT ? NO_SITE : writer->node,
                           .writer_host = writer->host};
    uint64_t size = wire_get(&request->frame.rest);
    if (wish.replication > STORE_MAX_REPLICATION || size > STORE_MAX_BLOCK_SIZE)
        return fail_with_code(EINVAL, error);
    /* A new epoch has new ids. */
    if ((namenode->must_reopen |= namenode->last_block == UINT32_MAX))
        return fail_with_code(EAGAIN, error);
    struct block *block =
        block_map_get(&namenode->tree.blocks, namenode->epoch << 32 | ++namenode->last_block);
    if (!block || !ARRAY_PUSH(&reservation->blocks, block->id))
        return fail_with_code(ENOMEM, error);
    block->size = (uint32_t)size;
    replicas_place(namenode, block, wish);
    if (!block->replica_count)
        return namenode_refuse(ENOSPC, error, "no volume of the store has room");
    wire_put(&request->reply, namenode->since);
    replicas_describe(namenode, block, client->rank, true, &request->reply);
    return 0;
}

/* A replica that was finished in an earlier epoch counts only if a block report has shown it. */
static int accept_block(struct namenode *namenode, uint64_t id, uint64_t size, struct wire *receipt,
                        struct error *error)
{
    if (block_epoch(id) < namenode->since)
        return namenode_refuse(ESTALE, error, "another writer has had the store meanwhile");
    struct block *block = block_map_get(&namenode->tree.blocks, id);
    if (!block || block->file || size > STORE_MAX_BLOCK_SIZE)
        return fail_with_code(block ? EINVAL : ENOMEM, error);
    replicas_resize(namenode, block, (uint32_t)size);
    for (size_t left = wire_get_count(receipt); left; left--) {
        int rank = (int)wire_get(receipt);
        const struct mount *mount = mount_named(namenode, rank, wire_get_string(receipt));
        bool is_new = wire_get(receipt) == namenode->epoch;
        const struct replica *known =
            mount ? block_replica_on(block, (uint32_t)site_of(namenode, mount)) : NULL;
        if (mount && is_new && (!known || known->state == REPLICA_ARRIVING))
            replica_enter(namenode, block, site_of(namenode, mount), REPLICA_GOOD);
    }
    bool is_held = false;
    for (size_t i = 0; i < block->replica_count; i++) {
        struct replica *replica = &block_replicas(block)[i];
        if (replica->state == REPLICA_ARRIVING)
            replica_delete(namenode, block, replica);
        is_held |= replica->state == REPLICA_GOOD || replica->state == REPLICA_LEAVING;
    }
    return is_held
               ? 0
               : namenode_refuse(EIO, error,
                                 "the volumes that took block " BLOCK_NAME_FORMAT " have gone", id);
}

static void consider_new_needs(struct namenode *namenode, const struct store_edit *edit)
{
    struct inode *file;
    for (struct wire items = {edit->items, false}; items.rest.size; wire_get(&items))
        repair_consider(namenode, block_map_find(&namenode->tree.blocks, wire_get(&items)));
    if (edit->type == EDIT_SAFE_MODE)
        namenode->must_reopen |= !edit->mode;
    else if (edit->type == EDIT_CHANGE && edit->replication &&
             !namespace_find(&namenode->tree, edit->path, &file))
        for (size_t i = 0; i < file->block_count; i++)
            repair_consider(namenode, inode_blocks(file)[i]);
}

static int carry_out(struct namenode *namenode, const struct store_edit *edit,
                     struct wire *receipts, struct error *error)
{
    bool adds_blocks = edit->type == EDIT_CREATE || edit->type == EDIT_EXTEND;
    if (receipts->failed || edit->type == EDIT_VOLUMES || (edit->items.size && !adds_blocks))
        return fail_with_code(EINVAL, error);
    if (edit->type != EDIT_SAFE_MODE && namenode_refuse_in_safe_mode(namenode, error))
        return -1;
    for (struct wire items = {edit->items, false}; items.rest.size;) {
        uint64_t id = wire_get(&items), size = wire_get(&items);
        if (items.failed ? fail_with_code(EINVAL, error)
                         : accept_block(namenode, id, size, receipts, error))
            return -1;
    }
    int code = journal_add(namenode, edit);
    if (code == ESTALE)
        return namenode_refuse(code, error, "it has been changed since it was opened");
    if (!code)
        consider_new_needs(namenode, edit);
    return fail_with_code(code, error);
}

int serve_edit(struct namenode *namenode, struct client_request *request, struct error *error)
{
    struct wire *fields = &request->frame.rest;
    struct store_edit edit;
    store_edit_decode(&edit, fields);
    struct reservation *reservation = find_reservation(namenode, wire_get(fields));
    bool is_done = wire_get(fields);
    if (!namespace_has_applied(&namenode->tree, edit.token) &&
        carry_out(namenode, &edit, fields, error))
        return -1;
    /* Should this edit miss the log, its writer sends it again, and needs the blocks to be there.
     */
    if (reservation)
        reservation->blocks.count = 0;
    if (is_done)
        end_reservation(namenode, reservation);
    return 0;
}
