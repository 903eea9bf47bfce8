#include "api/output/spool.h"

#include "base/system/descriptor.h"
#include "sort/runs/record.h"

#include <unistd.h>

#define SPOOL_MEMORY (2 * MIB)

/* The file holds chunks, each this header and then records. */
struct chunk {
    uint64_t next, size;
};

static int create_file(struct spool *spool, struct error *error)
{
    if ((spool->fd = open_nameless_file(spool->directory, error)) < 0)
        return -1;
    /* No chunk lies at 0, which stands for none. */
    spool->file_size = sizeof(struct chunk);
    return 0;
}

static int write_chunk(struct spool *spool, struct spool_queue *queue)
{
    struct chunk chunk = {0, queue->records.size};
    uint64_t at = spool->file_size;
    if (write_all_at(spool->fd, &chunk, sizeof chunk, at) ||
        write_all_at(spool->fd, queue->records.data, chunk.size, at + sizeof chunk) ||
        (queue->last_link && write_all_at(spool->fd, &at, sizeof at, queue->last_link)))
        return -1;
    if (!queue->first_chunk)
        queue->first_chunk = at;
    queue->last_link = at + offsetof(struct chunk, next);
    spool->file_size += sizeof chunk + chunk.size;
    buffer_free(&queue->records);
    return 0;
}

static int write_chunks(struct spool *spool, struct error *error)
{
    if (!spool->file_size && create_file(spool, error))
        return -1;
    for (size_t i = 0; i < spool->holders.count; i++)
        if (write_chunk(spool, spool->holders.items[i]))
            return error_system(error, "cannot write to scratch in %s", spool->directory);
    spool->holders.count = spool->held = 0;
    return 0;
}

int spool_add(struct spool *spool, struct spool_queue *queue, faro_bytes key, faro_bytes value,
              struct error *error)
{
    struct buffer *records = &queue->records;
    size_t before = records->size;
    char *room = buffer_extend(records, record_size_bound(key, value) + COPY_SLACK);
    /* NOLINTNEXTLINE(bugprone-sizeof-expression) */
    if (!room || (!before && !ARRAY_PUSH(&spool->holders, queue)))
        return error_no_memory(error);
    records->size = (size_t)(record_put(room, key, value) - records->data);
    spool->held += records->size - before;
    return spool->held > SPOOL_MEMORY ? write_chunks(spool, error) : 0;
}

static int replay_records(faro_bytes records,
                          int (*put)(void *context, faro_bytes key, faro_bytes value),
                          void *context)
{
    for (const char *at = records.data; at < records.data + records.size;) {
        struct record record = record_at(at);
        if (put(context, record.key, record.value))
            return -1;
        at = record_end(record);
    }
    return 0;
}

int spool_read_chunk(const struct spool *spool, uint64_t *at, struct buffer *records,
                     struct error *error)
{
    struct chunk chunk;
    buffer_truncate(records, 0);
    if (read_all_at(spool->fd, &chunk, sizeof chunk, *at) || !buffer_extend(records, chunk.size) ||
        read_all_at(spool->fd, records->data, chunk.size, *at + sizeof chunk))
        return error_system(error, "cannot read scratch in %s", spool->directory);
    *at = chunk.next;
    return 0;
}

int spool_replay(const struct spool *spool, const struct spool_queue *queue,
                 int (*put)(void *context, faro_bytes key, faro_bytes value), void *context,
                 struct error *error)
{
    struct buffer records = {0};
    bool failed = false;
    for (uint64_t at = queue->first_chunk; at && !failed;)
        failed = spool_read_chunk(spool, &at, &records, error) ||
                 replay_records(buffer_bytes(&records), put, context);
    buffer_free(&records);
    return failed ? -1 : replay_records(buffer_bytes(&queue->records), put, context);
}

void spool_free(struct spool *spool)
{
    if (spool->file_size)
        close(spool->fd);
    ARRAY_FREE(&spool->holders);
}
