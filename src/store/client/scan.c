#include "store/client/scan.h"

#include "store/client/reader.h"

#include <errno.h>

/* All are asked at once, so that all volumes work at once. */
static int verify_replicas(struct store_client *client, struct store_layout *layout,
                           struct error *error)
{
    uint64_t ticket = client->last_ticket;
    int code = 0;
    for (size_t i = 0; i < layout->blocks.count; i++) {
        const struct store_block *block = &layout->blocks.items[i];
        for (size_t place = 0; place < block->replicas.count; place++) {
            struct buffer request = store_request(STORE_VERIFY);
            wire_put_string(&request, block->replicas.items[place].volume);
            wire_put(&request, block->id);
            wire_put(&request, block->size);
            store_send(client, block->replicas.items[place].rank, &request, FARO_EMPTY);
            buffer_free(&request);
        }
    }
    for (size_t i = 0; i < layout->blocks.count; i++) {
        const struct store_block *block = &layout->blocks.items[i];
        for (size_t place = 0; place < block->replicas.count; place++) {
            struct store_replica *replica = &block->replicas.items[place];
            struct error failure;
            if (!store_await(client, ++ticket, NULL, &failure))
                continue;
            if (errno == STORE_RANK_IS_LOST || errno == STORE_CONNECTION_BROKE) {
                code = errno;
                *error = failure;
            } else {
                replica->damaged = true;
                store_report_bad(client, block->id, replica, failure.message);
            }
        }
    }
    errno = code;
    return code ? -1 : 0;
}

static bool can_read(struct store_client *client, struct store_block *block)
{
    for (size_t place = 0; place < block->replicas.count; place++)
        if (!block->replicas.items[place].damaged)
            return true;
    struct block_reader reader;
    struct error ignored;
    char piece[64 * KIB];
    int status = 0;
    block_reader_open(&reader, client, block);
    for (uint64_t at = 0; !status && at < block->size; at += sizeof piece)
        status =
            block_reader_read(&reader, piece, MIN(block->size - at, sizeof piece), at, &ignored);
    block_reader_close(&reader);
    return !status;
}

int store_scan_file(struct store_client *client, const char *path, bool verifies,
                    block_visitor *visit, void *context, struct error *error)
{
    struct store_layout layout = {0};
    uint64_t offset = 0;
    int status;
    do {
        status = store_locate(client, path, offset, &layout, error);
        /* A rank was lost, so its volumes are elsewhere now, or gone. */
        if (!status && verifies && verify_replicas(client, &layout, error))
            continue;
        for (size_t i = 0; !status && i < layout.blocks.count; i++) {
            struct store_block *block = &layout.blocks.items[i];
            visit(context, block, can_read(client, block));
            offset = block->offset + block->size;
        }
    } while (!status && offset < layout.status.size);
    if (status)
        store_fail(error, "check", path);
    store_layout_free(&layout);
    return status;
}
