#include "sort/runs/run_writer.h"

#include <assert.h>

/* Scratch is written in aligned steps of this size, however small the segments are. */
#define SCRATCH_STEP (256 * KIB)
#define ENOUGH_TO_INDEX 4096

static int put_record(struct record_sink *sink, faro_bytes key, faro_bytes value)
{
    return run_writer_put((struct run_writer *)sink, key, value);
}

int run_writer_init(struct run_writer *writer, struct run_host *host, uint32_t map,
                    struct error *error)
{
    *writer = (struct run_writer){.sink = {put_record}, .host = host, .error = error};
    writer->open.map = map;
    writer->stage = malloc(RUN_WRITER_STAGE + COPY_SLACK);
    writer->checksum = XXH3_createState();
    if (host->codec && !(writer->encoder = encoder_open(host->codec, error)))
        return -1;
    return writer->stage && writer->checksum ? 0 : error_no_memory(error);
}

void run_writer_free(struct run_writer *writer)
{
    encoder_close(writer->encoder);
    buffer_free(&writer->block);
    free(writer->stage);
    XXH3_freeState(writer->checksum);
    free(writer->unwritten);
    ARRAY_FREE(&writer->segments);
    ARRAY_FREE(&writer->indexes);
    *writer = (struct run_writer){0};
}

void run_writer_expect(struct run_writer *writer, uint64_t size)
{
    /* Records that will not shrink grow by their blocks' headers, which is far less than this. */
    writer->expected = writer->encoder ? size + size / 256 + KIB : size;
}

static int close_segment(struct run_writer *writer)
{
    if (!writer->open.extent.size)
        return 0;
    writer->open.checksum = XXH3_64bits_digest(writer->checksum);
    if (!ARRAY_PUSH(&writer->segments, writer->open))
        return error_no_memory(writer->error);
    writer->open.sequence++;
    writer->open.extent.size = 0;
    return 0;
}

static int write_unwritten(struct run_writer *writer)
{
    struct extent place = {writer->room.medium, writer->room.offset - writer->unwritten_size,
                           writer->unwritten_size};
    writer->unwritten_size = 0;
    return place.size
               ? run_store_write(writer->host->store, place, writer->unwritten, writer->error)
               : 0;
}

static void pass_room(struct run_writer *writer, uint64_t size)
{
    writer->room = extent_slice(writer->room, size, writer->room.size - size);
}

static int fill_room(struct run_writer *writer, faro_bytes bytes)
{
    if (writer->room.medium == MEDIUM_ARENA) {
        struct extent place = extent_slice(writer->room, 0, bytes.size);
        pass_room(writer, bytes.size);
        return run_store_write(writer->host->store, place, bytes.data, writer->error);
    }
    if (!writer->unwritten && !(writer->unwritten = malloc(SCRATCH_STEP)))
        return error_no_memory(writer->error);
    for (size_t size; bytes.size; bytes = bytes_after(bytes, size)) {
        size = MIN(bytes.size, SCRATCH_STEP - writer->room.offset % SCRATCH_STEP);
        memcpy(writer->unwritten + writer->unwritten_size, bytes.data, size);
        writer->unwritten_size += size;
        pass_room(writer, size);
        if (writer->room.offset % SCRATCH_STEP == 0 && write_unwritten(writer))
            return -1;
    }
    return 0;
}

static int leave_room(struct run_writer *writer)
{
    if (close_segment(writer) || write_unwritten(writer))
        return -1;
    if (writer->room.size)
        writer->host->trim(writer->host, writer->room.size);
    writer->room.size = 0;
    return 0;
}

/* A segment is contiguous, so new room starts a new one. That is harmless between two records. */
static int ensure_room(struct run_writer *writer, uint64_t size)
{
    if (size <= writer->room.size)
        return 0;
    if (leave_room(writer))
        return -1;
    /* A combiner can write more than it was given. */
    uint64_t wanted = writer->expected >= size ? writer->expected : MAX(size, MIB);
    return writer->host->grant(writer->host, wanted, &writer->room, writer->error);
}

static int store(struct run_writer *writer, faro_bytes bytes)
{
    if (!bytes.size)
        return 0;
    if (!writer->open.extent.size) {
        writer->open.extent = extent_slice(writer->room, 0, 0);
        XXH3_64bits_reset(writer->checksum);
    }
    XXH3_64bits_update(writer->checksum, bytes.data, bytes.size);
    if (fill_room(writer, bytes))
        return -1;
    writer->open.extent.size += bytes.size;
    writer->expected -= MIN(writer->expected, bytes.size);
    writer->bytes += bytes.size;
    ++*writer->host->activity;
    return 0;
}

/* Makes room for records that are then stored in up to three parts. */
static int ensure_room_for_records(struct run_writer *writer, uint64_t size)
{
    uint64_t blocks = writer->encoder && size ? size / PACKED_BLOCK_SIZE + 3 : 0;
    return ensure_room(writer, size + blocks * PACKED_HEADER_SIZE);
}

static int store_records(struct run_writer *writer, faro_bytes bytes)
{
    if (!writer->encoder)
        return store(writer, bytes);
    while (bytes.size) {
        faro_bytes plain = bytes_of(bytes.data, MIN(bytes.size, PACKED_BLOCK_SIZE));
        if (pack_block(writer->host->codec, writer->encoder, plain, &writer->block,
                       writer->error) ||
            store(writer, buffer_bytes(&writer->block)))
            return -1;
        bytes = bytes_after(bytes, plain.size);
    }
    return 0;
}

static int flush(struct run_writer *writer)
{
    faro_bytes staged = {writer->stage, writer->staged};
    writer->staged = 0;
    return ensure_room_for_records(writer, staged.size) || store_records(writer, staged) ? -1 : 0;
}

int run_writer_put_slowly(struct run_writer *writer, faro_bytes key, faro_bytes value)
{
    if (flush(writer))
        return -1;
    writer->records++;
    if (record_size_bound(key, value) <= RUN_WRITER_STAGE) {
        writer->staged = (size_t)(record_put(writer->stage, key, value) - writer->stage);
        return 0;
    }
    char sizes[2 * VARINT_MAX_SIZE];
    faro_bytes header = {sizes,
                         (size_t)(varint_put(varint_put(sizes, key.size), value.size) - sizes)};
    if (ensure_room_for_records(writer, header.size + key.size + value.size))
        return -1;
    return store_records(writer, header) || store_records(writer, key) ||
                   store_records(writer, value)
               ? -1
               : 0;
}

int run_writer_put_encoded(struct run_writer *writer, faro_bytes records, size_t count)
{
    /* Only a codec gains by having them gathered first. */
    size_t most_staged = writer->encoder ? RUN_WRITER_STAGE : 0;
    if (writer->staged + records.size > most_staged && flush(writer))
        return -1;
    writer->records += count;
    if (records.size > most_staged)
        return ensure_room_for_records(writer, records.size) ? -1 : store_records(writer, records);
    memcpy(writer->stage + writer->staged, records.data, records.size);
    writer->staged += records.size;
    return 0;
}

int run_writer_put_alone(struct run_writer *writer, uint32_t partition, faro_bytes key,
                         faro_bytes value)
{
    run_writer_expect(writer, record_size_bound(key, value));
    if (run_writer_begin_segment(writer, partition, true) || run_writer_put(writer, key, value))
        return -1;
    return run_writer_end_run(writer);
}

int run_writer_begin_segment(struct run_writer *writer, uint32_t partition, bool sorted)
{
    if (flush(writer) || close_segment(writer))
        return -1;
    writer->open.partition = partition;
    writer->open.sorted = sorted;
    return 0;
}

int run_writer_put_segment(struct run_writer *writer, uint64_t size,
                           int (*read)(void *context, void *data, size_t size), void *context)
{
    if (ensure_room(writer, size))
        return -1;
    for (uint64_t left = size; left > 0;) {
        size_t piece = MIN(left, RUN_WRITER_STAGE);
        if (read(context, writer->stage, piece) || store(writer, bytes_of(writer->stage, piece)))
            return -1;
        left -= piece;
    }
    return close_segment(writer);
}

int run_writer_end_run(struct run_writer *writer)
{
    if (flush(writer) || leave_room(writer))
        return -1;
    return writer->indexes_early && writer->segments.count >= ENOUGH_TO_INDEX
               ? run_writer_index(writer)
               : 0;
}

int run_writer_index(struct run_writer *writer)
{
    assert(!writer->staged && !writer->room.size);
    uint64_t size = writer->segments.count * INDEX_ENTRY_SIZE;
    struct extent place;
    if (!size)
        return 0;
    if (writer->host->grant(writer->host, size, &place, writer->error))
        return -1;
    char *entries = malloc(size);
    bool is_built =
        entries && ARRAY_PUSH(&writer->indexes, index_build(&writer->segments, place, entries));
    int status = is_built ? run_store_write(writer->host->store, place, entries, writer->error)
                          : error_no_memory(writer->error);
    free(entries);
    writer->segments.count = 0;
    return status;
}
