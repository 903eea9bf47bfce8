#include "sort/run_writer.h"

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
    ARRAY_FREE(&writer->segments);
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

static void give_back_room(struct run_writer *writer)
{
    if (writer->room.size)
        writer->host->trim(writer->host, writer->room.size);
    writer->room.size = 0;
}

/* A segment is contiguous, so new room starts a new one. That is harmless between two records. */
static int ensure_room(struct run_writer *writer, uint64_t size)
{
    if (size <= writer->room.size)
        return 0;
    if (close_segment(writer))
        return -1;
    give_back_room(writer);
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
    if (run_store_write(writer->host->store, extent_slice(writer->room, 0, bytes.size), bytes.data,
                        writer->error))
        return -1;
    writer->open.extent.size += bytes.size;
    writer->room = extent_slice(writer->room, bytes.size, writer->room.size - bytes.size);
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
    if (writer->staged + records.size > RUN_WRITER_STAGE && flush(writer))
        return -1;
    writer->records += count;
    if (records.size > RUN_WRITER_STAGE)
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
    if (flush(writer) || close_segment(writer))
        return -1;
    give_back_room(writer);
    return 0;
}
