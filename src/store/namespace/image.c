#include "store/namespace/image.h"

#include "store/namespace/record.h"

#include <errno.h>

#define KIND "Faro image"
#define VERSION 1

static uint64_t first_remembered(const struct namespace *tree)
{
    return tree->edit_count - MIN(tree->edit_count, REMEMBERED_TOKENS);
}

static void write_header(const struct namespace *tree, struct buffer *to)
{
    struct buffer volumes = {0};
    volume_table_encode(&tree->volumes, &volumes);
    size_t start = checked_record_begin(to);
    record_put_format(to, KIND, VERSION);
    wire_put(to, tree->inode_count);
    wire_put(to, tree->edit_count);
    wire_put(to, tree->safe_mode);
    wire_put_bytes(to, buffer_bytes(&volumes));
    for (uint64_t edit = first_remembered(tree); edit < tree->edit_count; edit++)
        wire_put(to, tree->tokens[edit % REMEMBERED_TOKENS]);
    checked_record_end(to, start);
    to->failed |= volumes.failed;
    buffer_free(&volumes);
}

/* An owner or group that is the directory's is left empty. */
static void write_entry(const struct image_writer *writer, struct buffer *blocks, struct buffer *to)
{
    struct inode *inode = writer->next, *parent = inode->parent;
    char *const *names = writer->tree->names.items;
    wire_put(to, writer->depth);
    wire_put_string(to, inode->name);
    wire_put(to, inode->id);
    wire_put_string(to, parent && parent->owner == inode->owner ? "" : names[inode->owner]);
    wire_put_string(to, parent && parent->group == inode->group ? "" : names[inode->group]);
    wire_put(to, inode->mode);
    wire_put(to, (uint64_t)inode->modified_ns);
    wire_put(to, (uint64_t)inode->accessed_ns);
    wire_put(to, inode->replication);
    if (inode_is_directory(inode))
        return;
    buffer_truncate(blocks, 0);
    for (size_t i = 0; i < inode->block_count; i++) {
        wire_put(blocks, inode_blocks(inode)[i]->id);
        wire_put(blocks, inode_blocks(inode)[i]->size);
    }
    wire_put(to, inode->block_size);
    wire_put_bytes(to, buffer_bytes(blocks));
    to->failed |= blocks->failed;
}

bool image_write_piece(struct image_writer *writer, struct buffer *to)
{
    if (!writer->has_begun) {
        writer->has_begun = true;
        writer->next = writer->tree->root;
        write_header(writer->tree, to);
    }
    struct buffer blocks = {0};
    size_t start = checked_record_begin(to);
    while (writer->next && to->size - start < STORE_CHUNK) {
        write_entry(writer, &blocks, to);
        writer->next = inode_walk(writer->next, writer->tree->root, &writer->depth);
    }
    checked_record_end(to, start);
    if (!writer->next)
        checked_record_end(to, checked_record_begin(to));
    buffer_free(&blocks);
    return writer->next != NULL;
}

static int damaged(struct error *error, const char *how)
{
    error_set(error, "%s", how);
    errno = EBADMSG;
    return -1;
}

static int read_header(struct image_reader *reader, struct wire *body, struct error *error)
{
    struct namespace *tree = reader->tree;
    reader->has_begun = true;
    if (record_check_format(body, KIND, VERSION, error))
        return -1;
    if (!tree)
        return 0;
    reader->entries_left = wire_get(body);
    tree->edit_count = wire_get(body);
    tree->safe_mode = wire_get(body);
    body->failed |= !volume_table_decode(&tree->volumes, wire_get_bytes(body));
    for (uint64_t edit = first_remembered(tree); edit < tree->edit_count; edit++)
        tree->tokens[edit % REMEMBERED_TOKENS] = wire_get(body);
    return body->failed || !reader->entries_left ? damaged(error, "its header is malformed") : 0;
}

static int read_entry(struct image_reader *reader, struct wire *body)
{
    uint64_t depth = wire_get(body);
    struct store_edit entry = {.path = wire_get_string(body)};
    entry.token = wire_get(body);
    entry.owner = wire_get_string(body);
    entry.group = wire_get_string(body);
    entry.mode = wire_get(body);
    entry.modified_ns = (int64_t)wire_get(body);
    entry.accessed_ns = (int64_t)wire_get(body);
    if ((entry.replication = wire_get(body))) {
        entry.block_size = wire_get(body);
        entry.items = wire_get_bytes(body);
    }
    /* `last` is at reader->depth - 1. */
    if (body->failed || depth > reader->depth || !reader->entries_left--)
        return EINVAL;
    struct inode *parent = reader->last;
    for (; reader->depth > depth; reader->depth--)
        parent = parent->parent;
    if (parent && !*entry.owner)
        entry.owner = reader->tree->names.items[parent->owner];
    reader->depth++;
    return namespace_restore(reader->tree, parent, &entry, &reader->last);
}

static int read_record(struct image_reader *reader, struct wire *body, struct error *error)
{
    if (!reader->has_begun)
        return read_header(reader, body, error);
    reader->has_ended = !body->rest.size;
    while (reader->tree && body->rest.size)
        if ((errno = read_entry(reader, body)))
            return errno == ENOMEM ? error_no_memory(error)
                                   : damaged(error, "an entry is malformed");
    return 0;
}

int image_read_piece(struct image_reader *reader, struct buffer *bytes, struct error *error)
{
    faro_bytes rest = buffer_bytes(bytes);
    enum record_state state = RECORD_WHOLE;
    for (struct wire body;
         !reader->has_ended && (state = checked_record_take(&rest, &body)) == RECORD_WHOLE;)
        if (read_record(reader, &body, error))
            return -1;
    buffer_drop_front(bytes, bytes->size - rest.size);
    return state == RECORD_DAMAGED ? damaged(error, "it does not match its checksums") : 0;
}

int image_read_end(const struct image_reader *reader, const struct buffer *bytes,
                   struct error *error)
{
    if (!reader->has_ended || reader->entries_left)
        return damaged(error, "it is cut short");
    return bytes->size ? damaged(error, "something follows its end") : 0;
}
