#include "sort/segment_reader.h"

/* Summing just ahead of the merge brings into the cache what the merge is about to read. */
#define IN_PLACE_STEP (4 * KIB)

int segment_reader_open(struct segment_reader *reader, const struct run_store *store,
                        const struct segment *segment, size_t buffer_size, struct error *error)
{
    *reader = (struct segment_reader){.store = store, .segment = *segment};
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
    char *buffer = capacity == reader->capacity ? reader->buffer : malloc(capacity);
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

/* Widens the window to at least `needed` bytes, or to the end of the segment. */
static int load(struct segment_reader *reader, size_t needed, struct error *error)
{
    struct extent extent = reader->segment.extent;
    size_t kept = (size_t)(reader->end - reader->next);
    uint64_t size = extent.size - reader->loaded;
    if (extent.medium == MEDIUM_ARENA) {
        size = MIN(size, MAX(needed - kept, IN_PLACE_STEP));
    } else {
        if (make_buffer_room(reader, needed, error))
            return -1;
        size = MIN(size, reader->capacity - kept);
        if (run_store_read(reader->store, extent_slice(extent, reader->loaded, size),
                           reader->buffer + kept, error)) {
            reader->damaged = true;
            return -1;
        }
    }
    XXH3_64bits_update(reader->checksum, reader->end, size);
    reader->end += size;
    reader->loaded += size;
    if (reader->loaded == extent.size &&
        XXH3_64bits_digest(reader->checksum) != reader->segment.checksum)
        return report_damage(reader, error);
    return 0;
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
        if (needed - available > unloaded)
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
