/* A volume's replicas. */
#include "store/datanode/volume.h"

#include "store/client/pipeline.h"
#include "store/client/replica.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define VERIFIED_AT_ONCE (256 * KIB)

struct block_name {
    char text[24];
};

static struct block_name block_name(uint64_t block)
{
    struct block_name name;
    snprintf(name.text, sizeof name.text, BLOCK_NAME_FORMAT, block);
    return name;
}

static int report_block(struct volume_task *task, const char *name)
{
    const char *digits = strchr(name, '_');
    char *end = NULL;
    uint64_t block = digits ? strtoull(digits + 1, &end, 16) : 0;
    char *room = block && !*end && !strcmp(name, block_name(block).text)
                     ? buffer_extend(task->reply_data, sizeof block)
                     : NULL;
    if (room)
        store64(room, block);
    return 0;
}

static int compare_ids(const void *left, const void *right)
{
    uint64_t a = load64(left), b = load64(right);
    return (a > b) - (a < b);
}

int volume_report_blocks(struct volume_task *task)
{
    struct buffer *ids = task->reply_data;
    if (volume_heartbeat(task) ||
        volume_visit(volume_path(task->volume, REPLICA_DIRECTORY, NULL).text, report_block, task))
        return -1;
    /* The one namenode enters sorted ids several times as fast. */
    if (ids->size)
        qsort(ids->data, ids->size / sizeof(uint64_t), sizeof(uint64_t), compare_ids);
    return 0;
}

int volume_delete_blocks(struct volume_task *task)
{
    int status = volume_check_claim(task->volume, wire_get(&task->request), task->error);
    while (!status && task->request.rest.size) {
        struct block_name name = block_name(wire_get(&task->request));
        if (volume_remove_file(task->volume, REPLICA_DIRECTORY, name.text, task->error) ||
            volume_remove_file(task->volume, INCOMING_DIRECTORY, name.text, task->error))
            status = -1;
    }
    return status;
}

static int open_replica(struct volume_task *task, struct replica_file *replica)
{
    uint64_t block = wire_get(&task->request), size = wire_get(&task->request);
    return replica_open(replica, volume_path(task->volume, NULL, NULL).text, block, size,
                        task->error);
}

static int read_into_reply(struct volume_task *task, struct replica_file *replica, uint64_t offset,
                           size_t size)
{
    buffer_truncate(task->reply_data, 0);
    char *room = buffer_extend(task->reply_data, size);
    errno = ENOMEM;
    return room ? replica_read(replica, room, size, offset, task->error)
                : error_no_memory(task->error);
}

int volume_read_block(struct volume_task *task)
{
    struct replica_file replica;
    if (open_replica(task, &replica))
        return -1;
    uint64_t offset = wire_get(&task->request), size = wire_get(&task->request);
    int status = read_into_reply(task, &replica, offset, MIN(size, STORE_CHUNK));
    if (!status)
        wire_put(task->reply, store_data_check(buffer_bytes(task->reply_data)));
    replica_close(&replica);
    return status;
}

int volume_verify_block(struct volume_task *task)
{
    struct replica_file replica;
    int status = open_replica(task, &replica);
    for (uint64_t at = 0; !status && at < replica.size; at += VERIFIED_AT_ONCE)
        status = read_into_reply(task, &replica, at, MIN(replica.size - at, VERIFIED_AT_ONCE));
    buffer_truncate(task->reply_data, 0);
    replica_close(&replica);
    return status;
}

static int finish_replica(struct volume_task *task, const char *draft, struct store_write write)
{
    struct volume_path directory = volume_path(task->volume, REPLICA_DIRECTORY, NULL);
    struct volume_path place =
        volume_path(task->volume, REPLICA_DIRECTORY, block_name(write.block).text);
    /* Without its draft, the last chunk of several can only be a repeated one. */
    if (volume_write_file(draft, write.offset ? 0 : O_CREAT | O_TRUNC, task->data, write.offset,
                          true))
        return errno == ENOENT && write.offset ? access(place.text, F_OK) : -1;
    return rename(draft, place.text) || volume_sync_directory(directory.text) ? -1 : 0;
}

int volume_write_block(struct volume_task *task)
{
    const struct volume *volume = task->volume;
    struct store_write write;
    store_write_decode(&write, &task->request);
    struct volume_path draft =
        volume_path(volume, INCOMING_DIRECTORY, block_name(write.block).text);
    if (volume_check_claim(volume, 0, task->error))
        return -1;
    errno = write.since != volume->claim.since ? ESTALE : ECOMM;
    if (write.since != volume->claim.since)
        return error_set(task->error, "another writer has had the store meanwhile");
    if (write.check != store_data_check(task->data))
        return error_set(task->error, "the bytes were changed on their way to %s", volume->name);
    uint64_t capacity = 0, room = 0;
    if (volume_measure(volume, &capacity, &room, task->error))
        return -1;
    errno = ENOSPC;
    if (room < task->data.size)
        return error_set(task->error, "%s is full", volume->name);
    if (write.is_last ? finish_replica(task, draft.text, write)
                      : volume_write_file(draft.text, O_CREAT, task->data, write.offset, false)) {
        volume_fail(volume, "write", draft.text, task->error);
        return -1;
    }
    /* A writer that came between the first check and the rename has not seen this replica. */
    if (write.is_last && volume_check_claim(volume, 0, task->error))
        return -1;
    wire_put(task->reply, volume->claim.epoch);
    return 0;
}
