/* Every decoder, and the guess at a file's codec. A file must decode as its bytes do in memory.
 * Seeds: hadoop/codec/[est]*.txt.* codec/[a-z]* */
#include "codec/codec.h"
#include "fuzz.h"

#define LIMIT (4 * MIB)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct decoder *decoders[CODEC_LZO_DEFLATE + 1];
    static struct buffer from_memory, from_file;
    struct error error;
    const char *path = fuzz_file("", bytes_of(data, size));
    struct vfs_file *file = vfs_open(path, VFS_READ, &error);
    REQUIRE(file);
    REQUIRE(!codec_check_input(path, file, &(struct params){0}, &error) || error.permanent);
    for (unsigned id = 1; id < COUNT_OF(decoders); id++) {
        if (!decoders[id] && !(decoders[id] = decoder_open(codec_by_id(id), &error)))
            continue;
        buffer_truncate(&from_memory, 0);
        buffer_truncate(&from_file, 0);
        if (decode_whole(decoders[id], bytes_of(data, size), LIMIT, &from_memory, &error)) {
            REQUIRE(error.permanent);
            continue;
        }
        decoder_start(decoders[id], path, file);
        for (int status; (status = decoder_next(decoders[id], &from_file, &error));)
            REQUIRE(status > 0);
        REQUIRE(bytes_equal(buffer_bytes(&from_file), buffer_bytes(&from_memory)));
    }
    vfs_close(file, NULL);
    unlink(path);
    return 0;
}
