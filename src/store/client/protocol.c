#include "store/client/protocol.h"

#include "base/crc32c.h"

#include <stdio.h>
#include <sys/socket.h>

int store_message_send(struct channel *channel, struct store_header header, faro_bytes fields)
{
    struct buffer body = {0};
    header.version = STORE_PROTOCOL_VERSION;
    buffer_append(&body, fields.data, fields.size);
    buffer_append(&body, &header, sizeof header);
    int status = channel_send(channel, 0, &body);
    buffer_free(&body);
    return status;
}

int store_message_receive(struct channel *channel, struct store_header *header,
                          struct buffer *fields)
{
    unsigned type;
    struct wire body;
    int status = channel_receive(channel, &type, &body);
    if (status <= 0)
        return status;
    if (body.rest.size <= sizeof *header)
        return -1;
    size_t size = body.rest.size - sizeof *header;
    memcpy(header, body.rest.data + size, sizeof *header);
    if (header->version != STORE_PROTOCOL_VERSION)
        return -1;
    *fields = channel->incoming;
    channel->incoming = (struct buffer){0};
    buffer_truncate(fields, size);
    return 1;
}

void store_widen_socket(int fd)
{
    int size = STORE_CHUNK;
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof size);
}

struct buffer store_request(enum store_operation operation)
{
    struct buffer request = {0};
    wire_put(&request, operation);
    return request;
}

struct buffer store_failure(int code, const char *cause)
{
    struct buffer reply = {0};
    wire_put(&reply, (uint64_t)code);
    wire_put_string(&reply, cause);
    return reply;
}

uint32_t store_data_check(faro_bytes data)
{
    uint32_t check = 0, sums[64];
    while (data.size) {
        size_t size = MIN(data.size, COUNT_OF(sums) * CRC32C_PAGE);
        crc32c_pages(data.data, size, sums);
        check = crc32c(check, sums, divide_up(size, CRC32C_PAGE) * sizeof *sums);
        data = bytes_after(data, size);
    }
    return check;
}

void store_status_encode(const struct vfs_status *status, struct buffer *to)
{
    wire_put(to, status->kind);
    wire_put(to, status->inode);
    wire_put(to, status->size);
    wire_put(to, (uint64_t)status->modified_ns);
    wire_put(to, (uint64_t)status->accessed_ns);
    wire_put(to, status->mode);
    wire_put(to, status->replication);
    wire_put(to, status->block_size);
    wire_put_string(to, status->owner);
    wire_put_string(to, status->group);
}

void store_status_decode(struct vfs_status *status, struct wire *from)
{
    *status = (struct vfs_status){.kind = (enum vfs_kind)wire_get(from), .device = UINT64_MAX};
    status->inode = wire_get(from);
    status->size = wire_get(from);
    status->modified_ns = (int64_t)wire_get(from);
    status->accessed_ns = (int64_t)wire_get(from);
    status->mode = (uint32_t)wire_get(from);
    status->replication = (uint32_t)wire_get(from);
    status->block_size = wire_get(from);
    snprintf(status->owner, sizeof status->owner, "%s", wire_get_string(from));
    snprintf(status->group, sizeof status->group, "%s", wire_get_string(from));
}

static void put_optional_string(struct buffer *to, const char *string)
{
    wire_put_string(to, string ? string : "");
}

void store_edit_encode(const struct store_edit *edit, struct buffer *to)
{
    wire_put(to, edit->type);
    wire_put(to, edit->flags);
    wire_put(to, edit->token);
    wire_put(to, (uint64_t)edit->time_ns);
    put_optional_string(to, edit->path);
    put_optional_string(to, edit->target);
    put_optional_string(to, edit->owner);
    put_optional_string(to, edit->group);
    wire_put(to, edit->mode);
    wire_put(to, edit->replication);
    wire_put(to, edit->block_size);
    wire_put(to, (uint64_t)edit->modified_ns);
    wire_put(to, (uint64_t)edit->accessed_ns);
    wire_put(to, edit->file);
    wire_put(to, edit->size);
    wire_put(to, edit->kept);
    wire_put_bytes(to, edit->items);
}

void store_edit_decode(struct store_edit *edit, struct wire *from)
{
    edit->type = (enum store_edit_type)wire_get(from);
    edit->flags = (uint32_t)wire_get(from);
    edit->token = wire_get(from);
    edit->time_ns = (int64_t)wire_get(from);
    edit->path = wire_get_string(from);
    edit->target = wire_get_string(from);
    edit->owner = wire_get_string(from);
    edit->group = wire_get_string(from);
    edit->mode = wire_get(from);
    edit->replication = wire_get(from);
    edit->block_size = wire_get(from);
    edit->modified_ns = (int64_t)wire_get(from);
    edit->accessed_ns = (int64_t)wire_get(from);
    edit->file = wire_get(from);
    edit->size = wire_get(from);
    edit->kept = wire_get(from);
    edit->items = wire_get_bytes(from);
}

void store_block_encode(const struct store_block *block, struct buffer *to)
{
    wire_put(to, block->id);
    wire_put(to, block->offset);
    wire_put(to, block->size);
    wire_put(to, block->replicas.count);
    for (size_t i = 0; i < block->replicas.count; i++) {
        const struct store_replica *replica = &block->replicas.items[i];
        wire_put(to, (uint64_t)replica->rank);
        wire_put_string(to, replica->volume);
        wire_put_string(to, replica->directory);
        wire_put(to, replica->damaged);
    }
}

void store_block_decode(struct store_block *block, struct wire *from)
{
    *block = (struct store_block){.id = wire_get(from)};
    block->offset = wire_get(from);
    block->size = wire_get(from);
    for (size_t left = wire_get_count(from); left; left--) {
        struct store_replica replica = {.rank = (int)wire_get(from)};
        replica.volume = wire_get_string(from);
        replica.directory = wire_get_string(from);
        replica.damaged = wire_get(from);
        from->failed |= !ARRAY_PUSH(&block->replicas, replica);
    }
}

void store_overview_encode(const struct store_overview *overview, struct buffer *to)
{
    wire_put_string(to, overview->directory);
    wire_put(to, overview->safe_mode);
    wire_put(to, overview->is_stale);
    wire_put_string(to, overview->read_only);
    const uint64_t counts[] = {overview->ranks,   overview->files,  overview->directories,
                               overview->blocks,  overview->edits,  overview->logged_edits,
                               overview->damaged, overview->copied, overview->erased};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        wire_put(to, counts[i]);
    wire_put(to, overview->volumes.count);
    for (size_t i = 0; i < overview->volumes.count; i++) {
        const struct store_volume *volume = &overview->volumes.items[i];
        wire_put_string(to, volume->name);
        wire_put_string(to, volume->host);
        wire_put_string(to, volume->rack);
        wire_put(to, (uint64_t)volume->rank);
        wire_put(to, volume->keeps_log);
        wire_put(to, volume->retired);
        wire_put(to, volume->capacity);
        wire_put(to, volume->used);
        wire_put(to, volume->room);
        wire_put(to, volume->replicas);
    }
}

void store_overview_decode(struct store_overview *overview, struct wire *from)
{
    *overview = (struct store_overview){.directory = wire_get_string(from)};
    overview->safe_mode = wire_get(from);
    overview->is_stale = wire_get(from);
    overview->read_only = wire_get_string(from);
    uint64_t *const counts[] = {&overview->ranks,   &overview->files,  &overview->directories,
                                &overview->blocks,  &overview->edits,  &overview->logged_edits,
                                &overview->damaged, &overview->copied, &overview->erased};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        *counts[i] = wire_get(from);
    for (size_t left = wire_get_count(from); left; left--) {
        struct store_volume volume = {.name = wire_get_string(from)};
        volume.host = wire_get_string(from);
        volume.rack = wire_get_string(from);
        volume.rank = (int)wire_get(from);
        volume.keeps_log = wire_get(from);
        volume.retired = wire_get(from);
        volume.capacity = wire_get(from);
        volume.used = wire_get(from);
        volume.room = wire_get(from);
        volume.replicas = wire_get(from);
        from->failed |= !ARRAY_PUSH(&overview->volumes, volume);
    }
}
