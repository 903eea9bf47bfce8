#include "store/client/reader.h"

#include "base/crc32c.h"

#include <errno.h>

#define SMALLEST_FETCH (64 * KIB)
#define LOCATING_TRIES 3

void block_reader_open(struct block_reader *reader, struct store_client *client,
                       struct store_block *block)
{
    reader->client = client;
    reader->block = block;
    reader->direct.fd = -1;
    reader->fetched = (struct store_frame){0};
    reader->fetched_offset = reader->ahead_ticket = 0;
}

static void drop_fetch_ahead(struct block_reader *reader)
{
    struct error ignored;
    if (reader->ahead_ticket)
        store_await(reader->client, reader->ahead_ticket, NULL, &ignored);
    reader->ahead_ticket = 0;
}

void block_reader_close(struct block_reader *reader)
{
    if (!reader->block)
        return;
    drop_fetch_ahead(reader);
    replica_close(&reader->direct);
    store_frame_free(&reader->fetched);
    reader->block = NULL;
}

static uint64_t ask_for(struct block_reader *reader, uint64_t offset, uint64_t size)
{
    const struct store_block *block = reader->block;
    struct buffer request = store_request(STORE_READ);
    wire_put_string(&request, block->replicas.items->volume);
    wire_put(&request, block->id);
    wire_put(&request, block->size);
    wire_put(&request, offset);
    wire_put(&request, MIN(size, block->size - offset));
    uint64_t ticket = store_send(reader->client, block->replicas.items->rank, &request, FARO_EMPTY);
    buffer_free(&request);
    return ticket;
}

/* Fetches grow while the reading is in order, and then the next is asked for early. Of a damaged
 * replica no more is asked than is wanted, since the rest may be the bad part. */
static int fetch(struct block_reader *reader, uint64_t offset, size_t wanted, struct error *error)
{
    size_t last = reader->fetched.data.size;
    bool in_order = last && offset == reader->fetched_offset + last;
    bool sparing = reader->block->replicas.items->damaged;
    size_t size = sparing ? wanted : MAX(wanted, in_order ? 2 * last : SMALLEST_FETCH);
    if (!in_order)
        drop_fetch_ahead(reader);
    uint64_t ticket = reader->ahead_ticket ? reader->ahead_ticket
                                           : ask_for(reader, offset, MIN(size, STORE_CHUNK));
    reader->ahead_ticket = 0;
    store_frame_free(&reader->fetched);
    if (store_await(reader->client, ticket, &reader->fetched, error))
        return -1;
    faro_bytes data = buffer_bytes(&reader->fetched.data);
    if (!data.size || wire_get(&reader->fetched.rest) != store_data_check(data)) {
        store_frame_free(&reader->fetched);
        errno = ECOMM;
        return error_system(error, "the bytes were changed on their way");
    }
    reader->fetched_offset = offset;
    if (!sparing && data.size == STORE_CHUNK && offset + data.size < reader->block->size)
        reader->ahead_ticket = ask_for(reader, offset + data.size, STORE_CHUNK);
    return 0;
}

static int read_through_rank(struct block_reader *reader, char *data, size_t size, uint64_t offset,
                             struct error *error)
{
    while (size) {
        if (offset - reader->fetched_offset >= reader->fetched.data.size &&
            fetch(reader, offset, size, error))
            return -1;
        faro_bytes held =
            bytes_after(buffer_bytes(&reader->fetched.data), offset - reader->fetched_offset);
        size_t taken = MIN(size, held.size);
        memcpy(data, held.data, taken);
        data += taken;
        offset += taken;
        size -= taken;
    }
    return 0;
}

/* If the file cannot be opened from here, its rank will say whether that is the replica's fault. */
static int read_first_replica(struct block_reader *reader, char *data, size_t size, uint64_t offset,
                              struct error *error)
{
    const struct store_block *block = reader->block;
    struct store_replica *replica = block->replicas.items;
    if (*replica->directory && reader->direct.fd < 0 &&
        replica_open(&reader->direct, replica->directory, block->id, block->size, error))
        replica->directory = "";
    return *replica->directory ? replica_read(&reader->direct, data, size, offset, error)
                               : read_through_rank(reader, data, size, offset, error);
}

static void pass_over_first_replica(struct block_reader *reader, const char *cause)
{
    struct store_block *block = reader->block;
    struct store_replica *replicas = block->replicas.items, failed = *replicas;
    if (replica_is_to_blame(errno) && !failed.damaged) {
        failed.damaged = true;
        store_report_bad(reader->client, block->id, &failed, cause);
    }
    drop_fetch_ahead(reader);
    replica_close(&reader->direct);
    memmove(replicas, replicas + 1, (block->replicas.count - 1) * sizeof *replicas);
    replicas[block->replicas.count - 1] = failed;
}

/* Twice round, because the first failure of each may have been past the range. */
static int read_any_replica(struct block_reader *reader, char *data, size_t size, uint64_t offset,
                            struct error *error)
{
    const struct store_block *block = reader->block;
    error_set(error, "no volume that holds it is here");
    for (size_t tries = 2 * block->replicas.count; tries; tries--) {
        const char *volume = block->replicas.items->volume;
        if (!read_first_replica(reader, data, size, offset, error))
            return 0;
        pass_over_first_replica(reader, error->message);
        error_prefix(error, "%s", volume);
    }
    return -1;
}

int block_reader_read(struct block_reader *reader, char *data, size_t size, uint64_t offset,
                      struct error *error)
{
    if (!read_any_replica(reader, data, size, offset, error))
        return 0;
    /* Each replica may be damaged in another place. */
    for (size_t taken; size; data += taken, offset += taken, size -= taken) {
        taken = MIN(size, CRC32C_PAGE - offset % CRC32C_PAGE);
        if (read_any_replica(reader, data, taken, offset, error)) {
            error_prefix(error, "block " BLOCK_NAME_FORMAT ", at byte %" PRIu64 ", is missing",
                         reader->block->id, reader->block->offset);
            errno = EIO;
            return -1;
        }
    }
    return 0;
}

/* ---- Files ---- */

int store_reader_open(struct store_reader *reader, struct store_client *client, const char *path,
                      struct error *error)
{
    *reader = (struct store_reader){.client = client, .path = path};
    if (store_locate(client, path, 0, &reader->layout, error))
        return -1;
    reader->status = reader->layout.status;
    return 0;
}

void store_reader_close(struct store_reader *reader)
{
    block_reader_close(&reader->current);
    store_layout_free(&reader->layout);
}

static bool holds(const struct store_block *block, uint64_t offset)
{
    return offset - block->offset < block->size;
}

static struct store_block *known_block_at(struct store_reader *reader, uint64_t offset)
{
    for (size_t i = 0; i < reader->layout.blocks.count; i++)
        if (holds(&reader->layout.blocks.items[i], offset))
            return &reader->layout.blocks.items[i];
    return NULL;
}

static int turn_to(struct store_reader *reader, uint64_t offset, struct error *error)
{
    if (reader->current.block && holds(reader->current.block, offset))
        return 0;
    block_reader_close(&reader->current);
    if (!known_block_at(reader, offset) &&
        store_locate(reader->client, reader->path, offset, &reader->layout, error))
        return -1;
    struct store_block *block = known_block_at(reader, offset);
    if (!block || reader->layout.status.inode != reader->status.inode) {
        store_layout_free(&reader->layout);
        error_set(error, "it has been replaced or truncated since it was opened");
        errno = ESTALE;
        return -1;
    }
    block_reader_open(&reader->current, reader->client, block);
    return 0;
}

int store_reader_read(struct store_reader *reader, char *data, size_t size, uint64_t offset,
                      struct error *error)
{
    for (int failures = 0; size;) {
        if (turn_to(reader, offset, error))
            return -1;
        const struct store_block *block = reader->current.block;
        size_t taken = MIN(size, block->offset + block->size - offset);
        if (block_reader_read(&reader->current, data, taken, offset - block->offset, error)) {
            /* The block may have moved since it was located. */
            store_reader_close(reader);
            errno = EIO;
            if (++failures == LOCATING_TRIES)
                return -1;
            continue;
        }
        data += taken;
        offset += taken;
        size -= taken;
        failures = 0;
    }
    return 0;
}
