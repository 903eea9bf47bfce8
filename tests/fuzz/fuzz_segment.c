/* The reader of map output, plain and compressed. The segment's checksum is right, so that all of
 * it is parsed. */
#include "fuzz.h"
#include "sort/runs/segment_reader.h"

#define ARENA_SIZE MIB

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct run_store store;
    struct error error;
    REQUIRE(store.media || !run_store_create(&store, ARENA_SIZE, ".", 1, &error));
    for (uint32_t medium = 0; medium < store.media && size && size <= ARENA_SIZE; medium++) {
        struct segment segment = {.extent = {medium, 0, size}, .checksum = XXH3_64bits(data, size)};
        struct unpacker unpacker = {0};
        struct segment_reader reader;
        REQUIRE(!run_store_write(&store, segment.extent, data, &error));
        REQUIRE(!segment_reader_open(&reader, &store, &segment, 64, &unpacker, &error));
        uint64_t read = 0, measured = 0;
        int status;
        while ((status = segment_reader_next(&reader, &error)) > 0) {
            read += 2 + reader.record.key.size + reader.record.value.size;
            REQUIRE(segment_reader_consumed(&reader) <= size);
        }
        REQUIRE(status ? reader.damaged
                       : !segment_reader_measure(&reader, &measured, &error) && measured >= read);
        segment_reader_close(&reader);
        unpacker_free(&unpacker);
    }
    return 0;
}
