#include "sort/runs/segment_reader.h"

/* Summing just ahead of the merge brings into the cache what the merge is about to read. */
#define IN_PLACE_STEP (4 * KIB)

int segment_reader_open(struct segment_reader *reader, const struct run_store *store,
                        const struct segment *segment, size_t buffer_size,
                        struct unpacker *unpacker, struct error *error)
{
    *reader = (struct segment_reader){.store = store, .segment = *segment, .unpacker = unpacker};
    reader->usual_capacity = MIN(buffer_size, segment->extent.size);
    if (!run_store_contains(store, segment->extent))
        return error_set(error, "the output of map %u lies outside the run store", segment->map);
    reader->next =
        segment->extent.medium == MEDIUM_ARENA ? store->arena + segment->extent.offset : "";
    reader->end = reader->next;
    reader->checksum = XXH3_createState();
    if (!reader->checksum)
        return error_no_memory(error);
    XXH3_64bits_reset(reader->checksum);
    return 0;
}

void segment_reader_close(struct segment_reader *reader)
{
    XXH3_freeState(reader->checksum);
    free(reader->buffer);
    *reader = (struct segment_reader){0};
}

static int report_damage(struct segment_reader *reader, struct error *error)
{
    reader->damaged = true;
    return error_set(error, "the output of map %u is damaged in %s", reader->segment.map,
                     reader->segment.extent.medium == MEDIUM_ARENA
                         ? "memory"
                         : reader->store->scratch_directory);
}

/* Moves the window to the front of a buffer that has room for `needed` bytes. */
static int make_buffer_room(struct segment_reader *reader, size_t needed, struct error *error)
{
    size_t kept = (size_t)(reader->end - reader->next);
    size_t capacity = MAX(needed, reader->usual_capacity);
    char *buffer = capacity == reader->capacity ? reader->buffer : malloc(MAX(capacity, 1));
    if (!buffer)
        return error_no_memory(error);
    memmove(buffer, reader->next, kept);
    if (buffer != reader->buffer)
        free(reader->buffer);
    reader->buffer = buffer;
    reader->capacity = capacity;
    reader->next = buffer;
    reader->end = buffer + kept;
    return 0;
}

static int add_to_checksum(struct segment_reader *reader, const char *bytes, size_t size,
                           struct error *error)
{
    XXH3_64bits_update(reader->checksum, bytes, size);
    reader->loaded += size;
    if (reader->loaded == reader->segment.extent.size &&
        XXH3_64bits_digest(reader->checksum) != reader->segment.checksum)
        return report_damage(reader, error);
    return 0;
}

static int read_stored(struct segment_reader *reader, uint64_t offset, size_t size, char *to,
                       struct error *error)
{
    if (size > reader->segment.extent.size - offset)
        return report_damage(reader, error);
    reader->damaged = run_store_read(reader->store,
                                     extent_slice(reader->segment.extent, offset, size), to, error);
    return reader->damaged ? -1 : 0;
}

static int read_header(struct segment_reader *reader, uint64_t offset, char *bytes,
                       struct packed_header *header, struct error *error)
{
    if (read_stored(reader, offset, PACKED_HEADER_SIZE, bytes, error))
        return -1;
    return packed_header_read(bytes, header) ? 0 : report_damage(reader, error);
}

/* Widens the window by a block, towards `needed` bytes. */
static int load_block(struct segment_reader *reader, size_t needed, struct error *error)
{
    struct packed_header *block = &reader->block;
    struct buffer *stored = &reader->unpacker->stored;
    if (!stored->size && !buffer_extend(stored, PACKED_HEADER_SIZE + PACKED_BLOCK_SIZE))
        return error_no_memory(error);
    char *body = stored->data + PACKED_HEADER_SIZE;
    if (read_header(reader, reader->loaded, stored->data, block, error) ||
        read_stored(reader, reader->loaded + PACKED_HEADER_SIZE, block->stored_size, body, error) ||
        add_to_checksum(reader, stored->data, PACKED_HEADER_SIZE + block->stored_size, error))
        return -1;
    faro_bytes plain;
    if (unpack_block(reader->unpacker, block, body, &plain, error))
        return error->permanent ? report_damage(reader, error) : -1;

    /* The size of a long record may be damaged, so its room grows only as its bytes come. */
    size_t kept = (size_t)(reader->end - reader->next), room = kept + plain.size;
    if (needed > reader->usual_capacity)
        room =
            room <= reader->capacity ? reader->capacity : MIN(2 * room, needed + PACKED_BLOCK_SIZE);
    if (make_buffer_room(reader, room, error))
        return -1;
    reader->end = mempcpy(reader->buffer + kept, plain.data, plain.size);
    return 0;
}

/* Widens the window to at least `needed` bytes, or to the end of the segment, or by a block. */
static int load(struct segment_reader *reader, size_t needed, struct error *error)
{
    if (reader->block.stored_size)
        return load_block(reader, needed, error);
    struct extent extent = reader->segment.extent;
    size_t kept = (size_t)(reader->end - reader->next);
    uint64_t size = extent.size - reader->loaded;
    if (extent.medium == MEDIUM_ARENA) {
        size = MIN(size, MAX(needed - kept, IN_PLACE_STEP));
    } else {
        if (make_buffer_room(reader, needed, error))
            return -1;
        size = MIN(size, reader->capacity - kept);
        if (read_stored(reader, reader->loaded, size, reader->buffer + kept, error))
            return -1;
    }
    if (!reader->loaded && starts_packed_block(bytes_of(reader->end, size))) {
        reader->usual_capacity = PACKED_BLOCK_SIZE + PACKED_BLOCK_SIZE / 4;
        return load_block(reader, needed, error);
    }
    reader->end += size;
    return add_to_checksum(reader, reader->end - size, size, error);
}

int segment_reader_next_slowly(struct segment_reader *reader, struct error *error)
{
    for (;;) {
        size_t available = (size_t)(reader->end - reader->next);
        uint64_t unloaded = reader->segment.extent.size - reader->loaded;
        if (!available && !unloaded)
            return 0;

        uint64_t key_size = 0, value_size = 0;
        const char *key = varint_get(reader->next, reader->end, &key_size);
        key = key ? varint_get(key, reader->end, &value_size) : NULL;
        if (key_size > GIB || value_size > GIB || (!key && available >= RECORD_HEADER_MAX))
            return report_damage(reader, error);

        size_t needed = key ? (size_t)(key - reader->next) + key_size + value_size : available + 1;
        if (key && needed <= available) {
            reader->record = (struct record){{key, key_size}, {key + key_size, value_size}};
            reader->next += needed;
            return 1;
        }
        if (reader->block.stored_size ? !unloaded : needed - available > unloaded)
            return report_damage(reader, error);
        if (load(reader, needed, error))
            return -1;
    }
}

int segment_reader_verify(struct segment_reader *reader, struct error *error)
{
    while (reader->loaded < reader->segment.extent.size) {
        reader->next = reader->end;
        if (load(reader, 1, error))
            return -1;
    }
    return 0;
}

uint64_t segment_reader_consumed(const struct segment_reader *reader)
{
    uint64_t waiting = (uint64_t)(reader->end - reader->next);
    if (reader->block.plain_size)
        waiting =
            MIN(waiting * reader->block.stored_size / reader->block.plain_size, reader->loaded);
    return reader->loaded - waiting;
}

int segment_reader_measure(struct segment_reader *reader, uint64_t *total, struct error *error)
{
    uint64_t size = reader->segment.extent.size;
    if (!reader->block.stored_size) {
        *total += size;
        return 0;
    }
    struct packed_header block;
    for (uint64_t offset = 0; offset < size; offset += PACKED_HEADER_SIZE + block.stored_size) {
        char bytes[PACKED_HEADER_SIZE];
        if (read_header(reader, offset, bytes, &block, error))
            return -1;
        *total += block.plain_size;
    }
    return 0;
}
