#include "store/client/writer.h"

#include "store/client/reader.h"

#include <errno.h>

#define FILE_MODE 0666
#define UMASK 022
/* Blocks never change, so appending either writes a short last block anew or leaves it short. */
#define LONGEST_REWRITTEN_BLOCK (4 * MIB)

static uint64_t first_of(uint64_t wish, uint64_t usual, uint64_t otherwise)
{
    return wish ? wish : usual ? usual : otherwise;
}

static struct buffer request_about(const struct store_writer *writer,
                                   enum store_operation operation)
{
    struct buffer request = store_request(operation);
    wire_put_string(&request, writer->edit.path);
    wire_put(&request, writer->token);
    return request;
}

int store_writer_open(struct store_writer *writer, struct store_client *client, const char *path,
                      struct vfs_creation creation, bool appends, struct error *error)
{
    *writer = (struct store_writer){.client = client, .path = path, .token = store_random()};
    struct store_edit *edit = &writer->edit;
    *edit = (struct store_edit){
        .type = EDIT_CREATE,
        .flags = creation.replaces ? EDIT_REPLACES : 0,
        .path = store_bare_path(path),
        .mode = (creation.mode ? creation.mode : FILE_MODE) & ~UMASK,
        .replication =
            first_of(creation.replication, client->defaults.replication, STORE_DEFAULT_REPLICATION),
        .block_size =
            first_of(creation.block_size, client->defaults.block_size, STORE_DEFAULT_BLOCK_SIZE),
    };
    if (edit->replication > STORE_MAX_REPLICATION || edit->block_size < STORE_MIN_BLOCK_SIZE ||
        edit->block_size > STORE_MAX_BLOCK_SIZE) {
        writer->token = 0;
        errno = EINVAL;
        return error_system(error, "its replication or block size is out of range");
    }
    struct store_frame reply;
    struct buffer request = request_about(writer, STORE_RESERVE);
    wire_put(&request, edit->flags | (appends ? EDIT_APPENDS : 0));
    if (store_call(client, STORE_NAMENODE, &request, &reply, error)) {
        writer->token = 0;
        return -1;
    }
    if (appends && wire_get(&reply.rest)) {
        struct vfs_status status;
        store_status_decode(&status, &reply.rest);
        edit->type = EDIT_EXTEND;
        edit->file = status.inode;
        edit->size = writer->size = status.size;
        edit->replication = status.replication;
        edit->block_size = status.block_size;
    }
    store_frame_free(&reply);
    return 0;
}

/* Waits until a chunk is ready, so that a small file asks only for the room that it needs. */
static int allocate_if_needed(struct store_writer *writer, uint64_t size, struct error *error)
{
    if (writer->pipeline.block)
        return 0;
    struct store_frame reply;
    struct store_block block;
    struct buffer request = request_about(writer, STORE_ALLOCATE);
    wire_put(&request, writer->edit.replication);
    wire_put(&request, size);
    if (store_call(writer->client, STORE_NAMENODE, &request, &reply, error))
        return -1;
    uint64_t since = wire_get(&reply.rest);
    store_block_decode(&block, &reply.rest);
    int status = pipeline_aim(&writer->pipeline, writer->client, since, &block, error);
    ARRAY_FREE(&block.replicas);
    store_frame_free(&reply);
    return status;
}

static uint64_t size_of_open_block(struct store_writer *writer)
{
    return writer->pipeline.sent + pipeline_chunk(&writer->pipeline)->size;
}

static int finish_block(struct store_writer *writer, struct error *error)
{
    uint64_t size = size_of_open_block(writer);
    if (!size)
        return 0;
    if (allocate_if_needed(writer, size, error))
        return -1;
    wire_put(&writer->blocks, writer->pipeline.block);
    wire_put(&writer->blocks, size);
    return pipeline_finish(&writer->pipeline, &writer->receipts, error);
}

static int add_bytes(struct store_writer *writer, faro_bytes bytes, struct error *error)
{
    uint64_t block_size = writer->edit.block_size;
    while (bytes.size) {
        struct buffer *chunk = pipeline_chunk(&writer->pipeline);
        size_t taken = MIN(STORE_CHUNK - chunk->size, block_size - size_of_open_block(writer));
        taken = MIN(taken, bytes.size);
        buffer_append(chunk, bytes.data, taken);
        bytes = bytes_after(bytes, taken);
        errno = ENOMEM;
        if (chunk->failed)
            return error_no_memory(error);
        if (size_of_open_block(writer) == block_size) {
            if (finish_block(writer, error))
                return -1;
        } else if (chunk->size == STORE_CHUNK && (allocate_if_needed(writer, block_size, error) ||
                                                  pipeline_push(&writer->pipeline, error))) {
            return -1;
        }
    }
    return 0;
}

static int take_over_short_last_block(struct store_writer *writer, struct error *error)
{
    struct store_edit *edit = &writer->edit;
    struct store_layout layout = {0};
    struct buffer bytes = {0};
    edit->kept = edit->size;
    if (!edit->size)
        return 0;
    int status = store_locate(writer->client, writer->path, edit->size - 1, &layout, error);
    struct store_block *last = layout.blocks.items;
    if (!status && last && last->size < MIN(edit->block_size, LONGEST_REWRITTEN_BLOCK)) {
        struct block_reader reader;
        block_reader_open(&reader, writer->client, last);
        edit->kept = last->offset;
        status = buffer_extend(&bytes, last->size)
                     ? block_reader_read(&reader, bytes.data, bytes.size, 0, error)
                     : error_no_memory(error);
        block_reader_close(&reader);
    }
    if (!status)
        status = add_bytes(writer, buffer_bytes(&bytes), error);
    buffer_free(&bytes);
    store_layout_free(&layout);
    return status;
}

int store_writer_write(struct store_writer *writer, faro_bytes bytes, struct error *error)
{
    if (!bytes.size)
        return 0;
    if (!writer->has_begun && take_over_short_last_block(writer, error))
        return -1;
    writer->has_begun = true;
    writer->size += bytes.size;
    return add_bytes(writer, bytes, error);
}

int store_writer_publish(struct store_writer *writer, bool is_done, struct error *error)
{
    struct store_edit *edit = &writer->edit;
    if (edit->type == EDIT_EXTEND && !writer->has_begun)
        return 0;
    if (finish_block(writer, error))
        return -1;
    store_stamp_edit(edit);
    edit->items = buffer_bytes(&writer->blocks);
    struct buffer request = store_request(STORE_EDIT);
    store_edit_encode(edit, &request);
    wire_put(&request, writer->token);
    wire_put(&request, is_done);
    buffer_append(&request, writer->receipts.data, writer->receipts.size);
    request.failed |= writer->blocks.failed || writer->receipts.failed;
    if (store_call(writer->client, STORE_NAMENODE, &request, NULL, error))
        return -1;
    if (edit->type == EDIT_CREATE)
        edit->file = edit->token;
    if (is_done)
        writer->token = 0;
    edit->type = EDIT_EXTEND;
    edit->size = writer->size;
    writer->has_begun = false;
    buffer_truncate(&writer->blocks, 0);
    buffer_truncate(&writer->receipts, 0);
    return 0;
}

void store_writer_close(struct store_writer *writer)
{
    int cause = errno;
    pipeline_free(&writer->pipeline);
    if (writer->token) {
        struct error ignored;
        struct buffer request = store_request(STORE_UNRESERVE);
        wire_put(&request, writer->token);
        store_call(writer->client, STORE_NAMENODE, &request, NULL, &ignored);
    }
    buffer_free(&writer->blocks);
    buffer_free(&writer->receipts);
    errno = cause;
}
