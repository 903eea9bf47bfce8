#include "format/piece.h"

#include "base/hash.h"
#include "base/wire.h"
#include "format/part_file.h"
#include "vfs/vfs.h"

#define MAGIC "FAROPCE1"
#define MAGIC_SIZE (sizeof MAGIC - 1)
#define BLOCK_HEADER_SIZE 16
/* The finisher holds a block of every piece. */
#define BLOCK_SIZE (16 * KIB)

enum item_kind {
    ITEM_RECORD,
    ITEM_RECORD_AT_OWN_KEY,
    ITEM_PLACE,
    ITEM_AFTER_KEYS,
    ITEM_HEADER,
    ITEM_TYPES,
    ITEM_END,
    ITEM_HEADER_TYPES,
};

#define KIND_BITS 3

/* ---- Writing ---- */

struct record_writer {
    struct part_file file;
    struct buffer block;
    struct place place;
    struct buffer place_key;
    bool place_is_new, is_out_of_order;
};

static void add_item(struct record_writer *writer, enum item_kind kind, faro_bytes bytes)
{
    wire_put(&writer->block, bytes.size << KIND_BITS | kind);
    buffer_append(&writer->block, bytes.data, bytes.size);
}

static int end_block(struct record_writer *writer, struct error *error)
{
    faro_bytes block = buffer_bytes(&writer->block);
    char header[BLOCK_HEADER_SIZE];
    if (writer->block.failed || writer->place_key.failed)
        return error_no_memory(error);
    store64(header, block.size);
    store64(header + 8, hash_bytes(block));
    writer->block.size = 0;
    return part_file_append(&writer->file, bytes_of(header, sizeof header), error)
               ? -1
               : part_file_append(&writer->file, block, error);
}

static struct record_writer *open_piece(const struct output_request *request, struct error *error)
{
    struct record_writer *writer = allocate_zeroed(sizeof *writer, error);
    if (!writer || part_file_create(&writer->file, request->path, error)) {
        free(writer);
        return NULL;
    }
    char types[] = {(char)request->key_type, (char)request->value_type};
    part_file_append(&writer->file, faro_text(MAGIC), error);
    add_item(writer, ITEM_TYPES, bytes_of(types, sizeof types));
    return writer;
}

static int write_header(struct record_writer *writer, struct table_header header,
                        struct error *error)
{
    add_item(writer, ITEM_HEADER, header.names);
    if (header.types.size)
        add_item(writer, ITEM_HEADER_TYPES, header.types);
    return end_block(writer, error);
}

void piece_set_place(struct record_writer *writer, struct place place, place_comparator *compare)
{
    int order = places_compare(writer->place, place, compare);
    if (!order)
        return;
    writer->is_out_of_order |= order > 0;
    writer->place_is_new = true;
    writer->place_key.size = 0;
    buffer_append_quickly(&writer->place_key, place.key);
    writer->place = (struct place){place.kind, buffer_bytes(&writer->place_key)};
}

static int write_record(struct record_writer *writer, faro_bytes key, faro_bytes value,
                        struct error *error)
{
    enum item_kind kind = ITEM_RECORD;
    if (writer->place_is_new && writer->place.kind == PLACE_AFTER_KEYS)
        add_item(writer, ITEM_AFTER_KEYS, FARO_EMPTY);
    else if (writer->place_is_new && bytes_equal(writer->place.key, key))
        kind = ITEM_RECORD_AT_OWN_KEY;
    else if (writer->place_is_new)
        add_item(writer, ITEM_PLACE, writer->place.key);
    writer->place_is_new = false;
    add_item(writer, kind, key);
    wire_put_bytes(&writer->block, value);
    return writer->block.size < BLOCK_SIZE ? 0 : end_block(writer, error);
}

static int close_piece(struct record_writer *writer, uint64_t *size, struct error *error)
{
    char is_in_order = (char)!writer->is_out_of_order;
    add_item(writer, ITEM_END, bytes_of(&is_in_order, 1));
    int status = end_block(writer, error);
    if (part_file_close(&writer->file, size, status ? NULL : error))
        status = -1;
    buffer_free(&writer->block);
    buffer_free(&writer->place_key);
    free(writer);
    return status;
}

const struct output_format piece_format = {
    .open = open_piece,
    .write_header = write_header,
    .write = write_record,
    .close = close_piece,
};

/* ---- Reading ---- */

static int refuse_damage(const struct piece_reader *reader, struct error *error)
{
    return error_permanent(error, "%s is damaged; remove it, and --resume makes it again",
                           reader->path);
}

/* Makes `blocks` at least so long. */
static int read_ahead(struct piece_reader *reader, uint64_t wanted, struct error *error)
{
    size_t held = reader->blocks.size;
    uint64_t left = reader->size - reader->offset;
    if (wanted <= held)
        return 0;
    if (wanted - held > left)
        return refuse_damage(reader, error);
    size_t more = MIN(MAX(wanted, reader->read_size) - held, left);
    buffer_drop_front(&reader->bytes, reader->bytes.size - held);
    char *room = buffer_extend(&reader->bytes, more);
    if (!room)
        return error_no_memory(error);
    struct vfs_file *file = vfs_open(reader->path, VFS_READ, error);
    int status = file ? vfs_read(file, room, more, reader->offset, error) : -1;
    vfs_close(file, NULL);
    reader->offset += more;
    reader->blocks = buffer_bytes(&reader->bytes);
    return status;
}

static int next_block(struct piece_reader *reader, struct error *error)
{
    if (read_ahead(reader, BLOCK_HEADER_SIZE, error))
        return -1;
    uint64_t size = load64(reader->blocks.data), sum = load64(reader->blocks.data + 8);
    reader->blocks = bytes_after(reader->blocks, BLOCK_HEADER_SIZE);
    if (read_ahead(reader, size, error))
        return -1;
    reader->items = bytes_of(reader->blocks.data, size);
    reader->blocks = bytes_after(reader->blocks, size);
    return hash_bytes(reader->items) == sum ? 0 : refuse_damage(reader, error);
}

static int take_place(struct piece_reader *reader, faro_bytes key, struct error *error)
{
    reader->place_key.size = 0;
    buffer_append_quickly(&reader->place_key, key);
    reader->place = (struct place){PLACE_AT_KEY, buffer_bytes(&reader->place_key)};
    return reader->place_key.failed ? error_no_memory(error) : 0;
}

static int take_item(struct piece_reader *reader, enum item_kind kind, faro_bytes bytes,
                     struct error *error)
{
    if (kind == ITEM_PLACE || kind == ITEM_RECORD_AT_OWN_KEY)
        return take_place(reader, bytes, error);
    if (kind == ITEM_AFTER_KEYS) {
        reader->place.kind = PLACE_AFTER_KEYS;
    } else if (kind == ITEM_TYPES && bytes.size == 2) {
        reader->key_type = (faro_type)bytes.data[0];
        reader->value_type = (faro_type)bytes.data[1];
    } else if (kind == ITEM_HEADER) {
        reader->has_header = true;
        buffer_append(&reader->header, bytes.data, bytes.size);
    } else if (kind == ITEM_HEADER_TYPES) {
        buffer_append(&reader->header_types, bytes.data, bytes.size);
    }
    return reader->header.failed || reader->header_types.failed ? error_no_memory(error) : 0;
}

int piece_next(struct piece_reader *reader, struct error *error)
{
    for (;;) {
        if (!reader->items.size && next_block(reader, error))
            return -1;
        struct wire from = {reader->items, false};
        uint64_t tag = wire_get(&from), size = tag >> KIND_BITS;
        enum item_kind kind = (enum item_kind)(tag % (1 << KIND_BITS));
        if (size > from.rest.size)
            return refuse_damage(reader, error);
        reader->key = bytes_of(from.rest.data, size);
        from.rest = bytes_after(from.rest, size);
        reader->has_record = kind == ITEM_RECORD || kind == ITEM_RECORD_AT_OWN_KEY;
        if (reader->has_record)
            reader->value = wire_get_bytes(&from);
        if (from.failed)
            return refuse_damage(reader, error);
        reader->items = from.rest;
        if (take_item(reader, kind, reader->key, error))
            return -1;
        if (reader->has_record || kind == ITEM_END)
            return 0;
    }
}

/* The last byte is believed now, and checked when its block is read. */
static int read_ends(struct piece_reader *reader, struct error *error)
{
    char magic[MAGIC_SIZE], last = 0;
    struct vfs_file *file = vfs_open(reader->path, VFS_READ, error);
    reader->size = file ? vfs_size(file) : 0;
    bool failed = !file || (reader->size < MAGIC_SIZE && refuse_damage(reader, error)) ||
                  vfs_read(file, magic, MAGIC_SIZE, 0, error) ||
                  vfs_read(file, &last, 1, reader->size - 1, error) ||
                  (memcmp(magic, MAGIC, MAGIC_SIZE) != 0 && refuse_damage(reader, error));
    vfs_close(file, NULL);
    reader->is_in_order = last;
    return failed ? -1 : 0;
}

int piece_open(struct piece_reader *reader, const char *path, size_t read_size, struct error *error)
{
    *reader =
        (struct piece_reader){.path = strdup(path), .offset = MAGIC_SIZE, .read_size = read_size};
    if (!reader->path)
        return error_no_memory(error);
    return read_ends(reader, error) ? -1 : piece_next(reader, error);
}

void piece_close(struct piece_reader *reader)
{
    free(reader->path);
    buffer_free(&reader->header);
    buffer_free(&reader->header_types);
    buffer_free(&reader->bytes);
    buffer_free(&reader->place_key);
}
